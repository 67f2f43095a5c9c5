"""Arrays in, arrays out: the network's arithmetic, written once and compiled by Numba.

Read `propagation` first, then `losses`, `optimizers` and `training`. Inside the engine a batch
has one column for each example, so that every element-wise loop runs along the batch however few
units a layer has. `NUMBA_DISABLE_JIT=1` runs the same source as ordinary Python.
"""
