"""The command line. Nothing else in nnexp imports Hydra."""
