"""The forward and the backward pass.

A layer's parameters are one matrix: its weights W, with its biases b as a last row. A last row of
ones under its inputs then makes z = aW + b a single product, and the gradient of W and b another.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nnexp.engine.activations import Activate
from nnexp.engine.compilation import Floats, Integers, kernel
from nnexp.engine.examples import Batch, batch_in
from nnexp.engine.losses import activate_outputs
from nnexp.engine.matrices import dot, dot_transposed, fill, flat
from nnexp.engine.native import reshaped
from nnexp.engine.randomness import RANGE, draw


class Net(NamedTuple):
    """A network as the engine sees it. Layer 0 is the input."""

    parameters: Floats  # every layer's matrix, end to end
    parameter_ends: Integers  # where each layer's matrix ends in `parameters`
    unit_starts: Integers  # where each layer's rows start in a batch, and where the last ones end
    sizes: Integers  # units in each layer
    head: int
    takes_sparse: (
        bool  # then the inputs have no rows in a batch, and `sparse_inputs` does their part
    )


@lru_cache(maxsize=256)
def layout(
    sizes: tuple[int, ...], takes_sparse: bool = False
) -> tuple[Integers, Integers, Integers]:
    """The `parameter_ends`, `unit_starts` and `sizes` of a `Net`."""
    units = np.array(sizes, np.int64)
    batch_rows = [0 if takes_sparse else units[0] + 1, *units[1:] + 1]
    return np.cumsum([0, *(units[:-1] + 1) * units[1:]]), np.cumsum([0, *batch_rows]), units


@kernel
def matrix(net: Net, buffer: Floats, layer: int) -> Floats:
    """The part of the parameters, or of their gradients, that leads into `layer`."""
    part = buffer[net.parameter_ends[layer - 1] : net.parameter_ends[layer]]
    return reshaped(part, (net.sizes[layer - 1] + 1, net.sizes[layer]))


@kernel
def units(net: Net, rows: Floats, layer: int) -> Floats:
    return rows[net.unit_starts[layer] : net.unit_starts[layer + 1] - 1]


@kernel
def units_and_one(net: Net, rows: Floats, layer: int) -> Floats:
    return rows[net.unit_starts[layer] : net.unit_starts[layer + 1]]


@kernel
def outputs(net: Net, rows: Floats) -> Floats:
    return units(net, rows, net.sizes.size - 1)


@kernel
def new_batch(net: Net, scratch: Floats, n_examples: int) -> Batch:
    return batch_in(scratch, net.unit_starts[-1], net.sizes[-1], n_examples)


@kernel
def forward(net: Net, activate: Activate, batch: Batch, dropout: float, seed: int) -> None:
    """z = aW + b, then a = g(z), layer by layer from the inputs in `batch.a`."""
    last = net.sizes.size - 1
    for layer in range(1, last + 1):
        z, a = units(net, batch.z, layer), units(net, batch.a, layer)
        if layer > 1 or not net.takes_sparse:
            inputs = units_and_one(net, batch.a, layer - 1)
            fill(inputs[-1], 1.0)
            dot(matrix(net, net.parameters, layer).T, inputs, z)
        if layer == last:
            activate_outputs(net.head, z, a, batch.spare, batch.losses)
        else:
            slopes = flat(units(net, batch.slopes, layer))
            activate(flat(z), flat(a), slopes)
            if dropout > 0:
                _drop_units(flat(a), slopes, dropout, draw(seed, layer))


@kernel
def backward(net: Net, batch: Batch, gradients: Floats, positions: Integers) -> None:
    """From the output deltas: each layer's gradient, and the deltas of the layer before it.

    z is no longer needed, so its memory serves as scratch space.
    """
    for layer in range(net.sizes.size - 1, 0, -1):
        deltas = units(net, batch.deltas, layer)
        if layer > 1 or not net.takes_sparse:
            inputs, gradient = units_and_one(net, batch.a, layer - 1), matrix(net, gradients, layer)
            dot_transposed(inputs, deltas, gradient, flat(batch.z), positions)
        if layer > 1:  # delta = g'(z) * (next delta · Wᵀ)
            earlier = units(net, batch.deltas, layer - 1)
            dot(matrix(net, net.parameters, layer)[:-1], deltas, earlier)
            _multiply(flat(earlier), flat(units(net, batch.slopes, layer - 1)))


@kernel
def add_penalty_gradient(net: Net, l2: float, gradients: Floats) -> None:
    """Add the gradient of l2 / 2 * (the sum of squared weights). Biases go free."""
    strength = gradients.dtype.type(l2)
    for layer in range(1, net.sizes.size):
        weights = flat(matrix(net, net.parameters, layer)[:-1])
        weight_gradients = flat(matrix(net, gradients, layer))
        for i in range(weights.size):
            weight_gradients[i] += strength * weights[i]


@kernel
def _drop_units(a: Floats, slopes: Floats, dropout: float, seed: int) -> None:
    """Silence a random share of the units, and scale up the rest to keep the mean."""
    real = a.dtype.type
    threshold, gain = np.uint32(dropout * RANGE), real(1 / (1 - dropout))
    for i in range(a.size):
        keep = gain if np.uint32(draw(seed, i)) >= threshold else real(0)
        a[i] *= keep
        slopes[i] *= keep


@kernel
def _multiply(values: Floats, factors: Floats) -> None:
    for i in range(values.size):
        values[i] *= factors[i]
