"""Where each layer lies in a network's flat parameters, and in the rows of a batch.

A layer's parameters are one matrix: its weights W, with its biases b as a last row. A last row of
ones under its inputs then makes z = aW + b a single product, and the gradient of W and b another.
"""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from nnexp.engine.compilation import Floats, Integers, kernel
from nnexp.engine.native import view


class Net(NamedTuple):
    """A network as the engine sees it. Layer 0 is the input."""

    parameters: Floats  # every layer's matrix, end to end
    parameter_ends: Integers  # where each layer's matrix ends in `parameters`
    unit_starts: Integers  # where each layer's rows start in a batch, and where the last ones end
    sizes: Integers  # units in each layer
    head: int
    takes_sparse: bool  # then the inputs have no rows in a batch: see `sparse_inputs`
    is_residual: bool


def _parameter_ends(sizes: tuple[int, ...]) -> list[int]:
    return [0, *accumulate((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(sizes))]


def count_parameters(sizes: tuple[int, ...]) -> int:
    return _parameter_ends(sizes)[-1]


def matrices(buffer: Floats, sizes: tuple[int, ...]) -> list[Floats]:
    """Every layer's `matrix`, for Python."""
    spans = zip(pairwise(_parameter_ends(sizes)), sizes[1:], strict=True)
    return [buffer[start:end].reshape(-1, size) for (start, end), size in spans]


@lru_cache(maxsize=256)
def layout(sizes: tuple[int, ...], takes_sparse: bool) -> tuple[Integers, Integers, Integers]:
    """The `parameter_ends`, `unit_starts` and `sizes` of a `Net`."""
    units = np.array(sizes, np.int64)
    batch_rows = [0 if takes_sparse else units[0] + 1, *units[1:] + 1]
    return np.array(_parameter_ends(sizes), np.int64), np.cumsum([0, *batch_rows]), units


@kernel
def matrix(net: Net, buffer: Floats, layer: int) -> Floats:
    """The part of the parameters, or of their gradients, that leads into `layer`."""
    shape = net.sizes[layer - 1] + 1, net.sizes[layer]
    return view(buffer, net.parameter_ends[layer - 1], shape)


@kernel
def flat_weights(net: Net, buffer: Floats, layer: int) -> Floats:
    """The same part, without the biases."""
    return view(buffer, net.parameter_ends[layer - 1], (net.sizes[layer - 1] * net.sizes[layer],))


@kernel
def units(net: Net, rows: Floats, layer: int) -> Floats:
    return view(rows, net.unit_starts[layer] * rows.shape[1], (net.sizes[layer], rows.shape[1]))


@kernel
def units_and_one(net: Net, rows: Floats, layer: int) -> Floats:
    return view(rows, net.unit_starts[layer] * rows.shape[1], (net.sizes[layer] + 1, rows.shape[1]))


@kernel
def outputs(net: Net, rows: Floats) -> Floats:
    return units(net, rows, net.sizes.size - 1)
