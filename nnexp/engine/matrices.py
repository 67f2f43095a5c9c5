"""Operations on C-ordered matrices that write into memory they are given."""

import numpy as np

from nnexp.engine.compilation import Floats, Integers, kernel
from nnexp.engine.native import TILE, reshaped, short_tiled_dot, tiled_dot, tiled_gather

BLAS_WORK = 2**21  # from this many multiplications on, BLAS's copying pays for itself
FEW_COLUMNS = 8


@kernel
def dot(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b"""
    if a.size * b.shape[1] >= BLAS_WORK:
        np.dot(a, b, out)
    else:
        tiled_dot(a, b, out)


@kernel
def transposed_dot(a: Floats, b: Floats, out: Floats, spare: Floats, positions: Integers) -> None:
    """out = a.T @ b, with room for `out` in `spare`."""
    n_rows, n_columns = out.shape
    if n_columns > FEW_COLUMNS or 2 * n_columns > n_rows or a.size * n_columns >= BLAS_WORK:
        dot(a.T, b, out)
    else:  # so few columns would leave the vectors nearly empty, so compute out.T = b.T @ a
        product = reshaped(
            (flat(out) if n_columns == 1 else spare)[: out.size], (n_columns, n_rows)
        )
        short_tiled_dot(b.T, a, product)
        if n_columns > 1:
            transposed(product, flat(out), positions)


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
    out = reshaped(room[: matrix.size], (matrix.shape[1], matrix.shape[0]))
    gather(flat(matrix), positions[: matrix.shape[0]], out)
    return out


@kernel
def gather(values: Floats, rows: Integers, out: Floats) -> None:
    """out = table[rows].T, for a table stored row after row in `values`."""
    width = out.shape[0]
    if width >= TILE and rows.size >= TILE:
        tiled_gather(reshaped(values, (values.size // width, width)), rows, out)
        return
    if rows.size == 1:
        copy(values[rows[0] * width :], flat(out))
        return
    for column in range(rows.size):
        start = rows[column] * width
        for field in range(width):  # an unsigned index spares the test for a negative one
            out[field, column] = values[np.uint64(start + field)]


@kernel
def flat(matrix: Floats) -> Floats:
    return reshaped(matrix, matrix.size)


@kernel
def fill(values: Floats, value: float) -> None:
    for i in range(values.size):
        values[i] = value


@kernel
def copy(values: Floats, out: Floats) -> None:
    for i in range(out.size):
        out[i] = values[i]


@kernel
def add(totals: Floats, values: Floats) -> None:
    for i in range(totals.size):
        totals[i] += values[i]
