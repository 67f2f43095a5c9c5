"""The forward and the backward pass."""

import numpy as np

from nnexp.engine.activations import Activate
from nnexp.engine.compilation import Floats, Integers, kernel, shared
from nnexp.engine.examples import Batch, batch_in
from nnexp.engine.layout import Net, flat_weights, matrix, units, units_and_one
from nnexp.engine.losses import activate_outputs
from nnexp.engine.matrices import add, dot, dot_transposed, fill, flat, transposed_dot
from nnexp.engine.native import view
from nnexp.engine.randomness import RANGE, draw


@kernel
def new_batch(net: Net, scratch: Floats, n_examples: int) -> Batch:
    return batch_in(scratch, net.unit_starts[-1], net.sizes[-1], n_examples)


@kernel
def adds_input(net: Net, layer: int) -> bool:
    """Whether a = input + g(z) / depth. Undivided, the sum would grow with every layer."""
    is_hidden = layer < net.sizes.size - 1
    return net.is_residual and is_hidden and net.sizes[layer] == net.sizes[layer - 1]


@shared
def forward(
    net: Net, activate: Activate, batch: Batch, dropout: float, seed: int, positions: Integers
) -> None:
    """z = aW + b, then a = g(z), layer by layer from the inputs in `batch.a`."""
    last = net.sizes.size - 1
    for layer in range(1, last + 1):
        z, a = units(net, batch.z, layer), units(net, batch.a, layer)
        if layer > 1 or not net.takes_sparse:
            inputs = units_and_one(net, batch.a, layer - 1)
            fill(view(inputs, inputs.size - a.shape[1], (a.shape[1],)), 1.0)
            transposed_dot(matrix(net, net.parameters, layer), inputs, z, flat(a), positions)
        if layer == last:
            activate_outputs(net.head, z, a, batch.spare, batch.losses)
        else:
            slopes = flat(units(net, batch.slopes, layer))
            activate(flat(z), flat(a), slopes)
            if dropout > 0:
                _drop_units(flat(a), slopes, dropout, draw(seed, layer))
            if adds_input(net, layer):
                is_apart = layer == 1 and net.takes_sparse  # `passes` has spread them out there
                added = units(net, batch.deltas, 1) if is_apart else units(net, batch.a, layer - 1)
                _add_input(flat(a), slopes, flat(added), 1 / (last - 1))


@kernel
def backward(net: Net, batch: Batch, gradients: Floats, positions: Integers) -> None:
    """From the output deltas: each layer's gradient, and the deltas of the layer before it.

    z is no longer needed, so its memory serves as scratch space. In a residual network, a
    layer's slopes are replaced once used, by how the loss moves with its a.
    """
    for layer in range(net.sizes.size - 1, 0, -1):
        deltas = units(net, batch.deltas, layer)
        if layer > 1 or not net.takes_sparse:
            inputs, gradient = units_and_one(net, batch.a, layer - 1), matrix(net, gradients, layer)
            dot_transposed(inputs, deltas, gradient, flat(batch.z), positions)
        if layer > 1:  # delta = g'(z) * (next delta · Wᵀ)
            earlier = units(net, batch.deltas, layer - 1)
            weights = view(matrix(net, net.parameters, layer), 0, (len(earlier), len(deltas)))
            dot(weights, deltas, earlier)
            slopes = flat(units(net, batch.slopes, layer - 1))
            if adds_input(net, layer):
                add(flat(earlier), flat(units(net, batch.slopes, layer)))
            if net.is_residual:
                _multiply_and_keep(flat(earlier), slopes)
            else:
                _multiply(flat(earlier), slopes)


@kernel
def add_penalty_gradient(net: Net, l2: float, gradients: Floats) -> None:
    """Add the gradient of l2 / 2 * (the sum of squared weights). Biases go free."""
    strength = gradients.dtype.type(l2)
    for layer in range(1, net.sizes.size):
        weights = flat_weights(net, net.parameters, layer)
        weight_gradients = flat_weights(net, gradients, layer)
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
def _add_input(a: Floats, slopes: Floats, inputs: Floats, share: float) -> None:
    factor = a.dtype.type(share)
    for i in range(a.size):
        a[i] = inputs[i] + factor * a[i]
        slopes[i] *= factor


@kernel
def _multiply_and_keep(values: Floats, factors: Floats) -> None:
    """The old `values` end up in `factors`."""
    for i in range(values.size):
        values[i], factors[i] = values[i] * factors[i], values[i]


@kernel
def _multiply(values: Floats, factors: Floats) -> None:
    for i in range(values.size):
        values[i] *= factors[i]
