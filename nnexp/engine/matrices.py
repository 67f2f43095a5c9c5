"""Operations on C-ordered matrices that write into memory they are given."""

import numpy as np
from numba.core.codegen import get_host_cpu_features

from nnexp.engine.compilation import Floats, Integers, kernel, shared
from nnexp.engine.native import TILE, short_tiled_dot, tiled_dot, tiled_gather, view

# From this many multiplications on, BLAS's copying pays for itself. It does so sooner with AVX-512.
BLAS_WORK = 2**21 if "+avx512f" in get_host_cpu_features() else 2**25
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
        product = view(flat(out) if n_columns == 1 else spare, 0, (n_columns, n_rows))
        short_tiled_dot(b.T, a, product)
        if n_columns > 1:
            transpose(product, out, positions)


@kernel
def dot_transposed(a: Floats, b: Floats, out: Floats, spare: Floats, positions: Integers) -> None:
    """out = a @ b.T, with room for b.T in `spare`, and 0, 1, 2, … in `positions`."""
    if a.size * b.shape[0] >= BLAS_WORK:
        np.dot(a, b.T, out)
    else:
        tiled_dot(a, transposed(b, spare, positions), out)


@kernel
def transposed(matrix: Floats, room: Floats, positions: Integers) -> Floats:
    """matrix.T in C order: a copy at the start of `room`, unless it is a single column."""
    n_rows, n_columns = matrix.shape
    if n_columns == 1:
        return view(matrix, 0, (1, n_rows))
    out = view(room, 0, (n_columns, n_rows))
    transpose(matrix, out, positions)
    return out


@kernel
def transpose(matrix: Floats, out: Floats, positions: Integers) -> None:
    gather(flat(matrix), positions, out)


@shared
def gather(values: Floats, rows: Integers, out: Floats) -> None:
    """out = table[rows].T, for a table stored row after row in `values`. Extra rows are ignored."""
    width, n_columns = out.shape
    if width >= TILE and n_columns >= TILE:
        tiled_gather(view(values, 0, (values.size // width, width)), rows, out)
    elif n_columns == 1:
        copy(view(values, rows[0] * width, (width,)), flat(out))
    elif n_columns < width:  # the longer loop goes inside
        for column in range(n_columns):
            row = view(values, rows[column] * width, (width,))
            for field in range(width):
                out[field, column] = row[field]
    else:
        for field in range(width):
            for column in range(n_columns):  # an unsigned index spares the test for a negative one
                out[field, column] = values[np.uint64(rows[column] * width + field)]


@kernel
def flat(matrix: Floats) -> Floats:
    return view(matrix, 0, (matrix.size,))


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
