"""The rows that a network learns from, and the scratch space that a batch of them fills."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nnexp.engine.compilation import Floats, Integers, kernel
from nnexp.engine.native import view

CACHE_LINE = 64  # bytes


class Examples(NamedTuple):
    """Dense or sparse (CSR) inputs with their targets. Make one with `as_examples`."""

    n_rows: int
    values: Floats  # the inputs, row after row
    columns: Integers  # sparse only: each value's column
    row_starts: Integers  # sparse only, else empty
    targets: Floats  # (rows, outputs)
    loss_weights: Floats  # (rows,) with mean 1
    score_weights: Floats  # (rows,) with mean 1


def is_sparse(examples: Examples) -> bool:
    return examples.row_starts.size > 0


class Batch(NamedTuple):
    """One column for each example. `z`, `a`, `slopes` and `deltas` have a row for each unit."""

    z: Floats
    a: Floats
    slopes: Floats  # g'(z)
    deltas: Floats  # how the loss moves with z
    targets: Floats  # a row for each output
    losses: Floats  # each example's loss
    weights: Floats  # each example's share in the batch's loss
    spare: Floats


def as_examples(
    inputs: Any,
    dtype: np.dtype[Any],
    targets: Floats | None = None,
    loss_weights: Floats | None = None,
    score_weights: Floats | None = None,
) -> Examples:
    """Give every kind of input the same types, so that the engine is compiled only once."""
    n_rows = inputs.shape[0]
    if isinstance(inputs, np.ndarray):
        values = _read_only(inputs, dtype).reshape(-1)
        columns = row_starts = _NO_INDICES
    else:
        matrix = sparse.csr_array(inputs)
        matrix.check_format(full_check=True)  # compiled code trusts the indices
        values = _read_only(matrix.data, dtype)
        columns = _read_only(matrix.indices, np.int64)
        row_starts = _read_only(matrix.indptr, np.int64)
    if targets is None:
        return Examples(n_rows, values, columns, row_starts, values[:0, None], values, values)
    shares = (
        _read_only(np.ones(n_rows, dtype) if weights is None else weights, dtype)
        for weights in (loss_weights, score_weights)
    )
    return Examples(n_rows, values, columns, row_starts, _read_only(targets, dtype), *shares)


def _read_only(array: Any, dtype: Any) -> Any:
    view = np.asarray(array, dtype, order="C")
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view


_NO_INDICES = _read_only([], np.int64)


def aligned_empty(size: int, dtype: np.dtype[Any]) -> Floats:
    """It starts on a cache line, or vectors would straddle two."""
    memory = np.empty(size + CACHE_LINE // dtype.itemsize, dtype)
    start = -memory.ctypes.data % CACHE_LINE // dtype.itemsize
    return memory[start : start + size]


def allocate_scratch(n_units: int, n_columns: int, dtype: np.dtype[Any]) -> Floats:
    """Room for the parts of a `Batch` of up to `n_columns` examples."""
    line = CACHE_LINE // dtype.itemsize
    size = (max(n_units, 3) * n_columns // line + 1) * line
    return aligned_empty(6 * size, dtype).reshape(6, size)


@kernel
def batch_in(scratch: Floats, n_units: int, n_outputs: int, n_columns: int) -> Batch:
    size, shape = scratch.shape[1], (n_units, n_columns)
    return Batch(
        view(scratch, 0, shape),
        view(scratch, size, shape),
        view(scratch, 2 * size, shape),
        view(scratch, 3 * size, shape),
        view(scratch, 4 * size, (n_outputs, n_columns)),
        view(scratch, 5 * size, (n_columns,)),
        view(scratch, 5 * size + n_columns, (n_columns,)),
        view(scratch, 5 * size + 2 * n_columns, (n_columns,)),
    )
