"""Operations on C-ordered matrices that write into memory they are given."""

import numpy as np

from nnexp.engine.compilation import Floats, Integers, kernel
from nnexp.engine.native import TILE, reshaped, tiled_dot, tiled_gather

BLAS_WORK = 2**21  # from this many multiplications on, BLAS's copying pays for itself


@kernel
def dot(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b"""
    if a.size * b.shape[1] >= BLAS_WORK:
        np.dot(a, b, out)
    else:
        tiled_dot(a, b, out)


@kernel
def dot_transposed(a: Floats, b: Floats, out: Floats, spare: Floats, positions: Integers) -> None:
    """out = a @ b.T, with room for b.T in `spare`, and 0, 1, 2, … in `positions`."""
    if a.size * b.shape[0] >= BLAS_WORK:
        np.dot(a, b.T, out)
    else:
        tiled_dot(a, transposed(b, spare, positions), out)


@kernel
def transposed(matrix: Floats, room: Floats, positions: Integers) -> Floats:
    """A C-ordered copy of matrix.T, at the start of `room`."""
    copy = reshaped(room[: matrix.size], (matrix.shape[1], matrix.shape[0]))
    gather(flat(matrix), positions[: matrix.shape[0]], copy)
    return copy


@kernel
def gather(values: Floats, rows: Integers, out: Floats) -> None:
    """out = table[rows].T, for a table stored row after row in `values`."""
    width = out.shape[0]
    if width >= TILE and rows.size >= TILE:
        tiled_gather(reshaped(values, (values.size // width, width)), rows, out)
        return
    for field in range(width):
        for column in range(rows.size):  # unsigned indices spare the test for a negative one
            out[np.uint64(field), column] = values[np.uint64(rows[column] * width + field)]


@kernel
def flat(matrix: Floats) -> Floats:
    return reshaped(matrix, matrix.size)


@kernel
def fill(values: Floats, value: float) -> None:
    for i in range(values.size):
        values[i] = value


@kernel
def add(totals: Floats, values: Floats) -> None:
    for i in range(totals.size):
        totals[i] += values[i]
