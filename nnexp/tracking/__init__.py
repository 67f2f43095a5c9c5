"""The store on MLflow. Nothing else in nnexp imports MLflow.

`client` and the modules that it imports call MLflow, usually in a process of their own. `store` and
`reading` work on sweeps, and import no MLflow. `records` pass between the two.
"""
