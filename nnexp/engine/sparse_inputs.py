"""The first layer's two products for sparse inputs, which visit only the values that are stored."""

from nnexp.engine.compilation import Floats, Integers, Real, kernel
from nnexp.engine.examples import Examples
from nnexp.engine.matrices import fill, flat, transpose, transposed
from nnexp.engine.native import view


@kernel
def sparse_z(
    examples: Examples, rows: Integers, layer: Floats, z: Floats, spare: Floats, positions: Integers
) -> None:
    """z = aW + b, where b is the last row of `layer`."""
    by_example = view(spare, 0, (rows.size, z.shape[0]))
    fill(flat(by_example), 0.0)
    for i in range(rows.size):
        _add_scaled(by_example, i, z.dtype.type(1), layer, len(layer) - 1)
        for entry in range(examples.row_starts[rows[i]], examples.row_starts[rows[i] + 1]):
            _add_scaled(by_example, i, examples.values[entry], layer, examples.columns[entry])
    transpose(by_example, z, positions)


@kernel
def sparse_gradient(
    examples: Examples,
    rows: Integers,
    deltas: Floats,
    gradient: Floats,
    spare: Floats,
    positions: Integers,
) -> None:
    """The gradient of W and b."""
    by_example = transposed(deltas, spare, positions)
    fill(flat(gradient), 0.0)
    for i in range(rows.size):
        _add_scaled(gradient, len(gradient) - 1, deltas.dtype.type(1), by_example, i)
        for entry in range(examples.row_starts[rows[i]], examples.row_starts[rows[i] + 1]):
            _add_scaled(gradient, examples.columns[entry], examples.values[entry], by_example, i)


@kernel
def _add_scaled(totals: Floats, to: int, factor: Real, values: Floats, source: int) -> None:
    """totals[to] += factor * values[source]"""
    for k in range(totals.shape[1]):
        totals[to, k] += factor * values[source, k]


@kernel
def spread_out(examples: Examples, rows: Integers, out: Floats) -> None:
    """out = inputs[rows].T, with the zeros."""
    fill(flat(out), 0.0)
    for i in range(rows.size):
        for at in range(examples.row_starts[rows[i]], examples.row_starts[rows[i] + 1]):
            out[examples.columns[at], i] += examples.values[at]
