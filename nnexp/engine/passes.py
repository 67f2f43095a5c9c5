"""Passes over many rows, a chunk at a time so that the work stays in the processor's cache."""

from typing import NamedTuple

import numpy as np

from nnexp.engine import scores
from nnexp.engine.activations import Activate
from nnexp.engine.compilation import Floats, Integers, entry_point, kernel
from nnexp.engine.examples import Batch, Examples, aligned_empty, allocate_scratch
from nnexp.engine.layout import Net, matrix, outputs, units
from nnexp.engine.losses import OwnLoss, example_losses, output_deltas
from nnexp.engine.matrices import add, flat, gather
from nnexp.engine.parts import Numbers
from nnexp.engine.propagation import add_penalty_gradient, adds_input, backward, forward, new_batch
from nnexp.engine.randomness import draw
from nnexp.engine.sparse_inputs import sparse_gradient, sparse_z, spread_out

LARGEST_CHUNK = 272  # holds a batch of 256; a power of two would crowd a few cache sets
LARGEST_CHUNK_VALUES = 2**21  # keeps a chunk of very wide input small


class Workspace(NamedTuple):
    """All the memory that a pass needs, so that it allocates nothing."""

    chunk: int  # rows at a time
    scratch: Floats
    gradients: Floats
    chunk_gradients: Floats
    positions: Integers  # 0, 1, 2, …
    halt: Integers  # another thread sets halt[0] to end the pass early
    has_own_loss: bool = False
    loss_numbers: Numbers = np.empty(0)  # the values of its keywords


def new_workspace(net: Net, n_rows: int) -> Workspace:
    n_units = int(net.unit_starts[-1])
    chunk = max(1, min(n_rows, LARGEST_CHUNK, LARGEST_CHUNK_VALUES // n_units))
    return Workspace(
        chunk,
        allocate_scratch(n_units, chunk, net.parameters.dtype),
        aligned_empty(net.parameters.size, net.parameters.dtype),
        np.empty_like(net.parameters),
        np.arange(max(n_rows, n_units), dtype=np.int64),
        np.zeros(1, np.int64),
    )


@kernel
def compute_gradients(
    net: Net,
    activate: Activate,
    own_loss: OwnLoss,
    examples: Examples,
    rows: Integers,
    work: Workspace,
    l2: float,
    dropout: float,
    seed: int,
) -> float:
    """Backpropagate `rows` into `work.gradients`. Returns their mean loss, without the penalty."""
    loss = 0.0
    for start in range(0, rows.size, work.chunk):
        if work.halt[0]:
            break
        chunk = rows[start : start + work.chunk]
        gradients = work.chunk_gradients if start else work.gradients
        batch = new_batch(net, work.scratch, chunk.size)
        _load_inputs(net, examples, chunk, batch, work.positions)

        forward(net, activate, batch, dropout, draw(seed, start), work.positions)
        loss += _measure_loss(net, own_loss, examples, chunk, batch, work, 1 / rows.size)
        a, deltas = outputs(net, batch.a), outputs(net, batch.deltas)
        if work.has_own_loss:
            _weigh(deltas, batch.weights)
        else:
            output_deltas(net.head, a, batch.targets, batch.weights, deltas)
        backward(net, batch, gradients, work.positions)

        if net.takes_sparse:
            deltas, first = units(net, batch.deltas, 1), matrix(net, gradients, 1)
            sparse_gradient(examples, chunk, deltas, first, flat(batch.z), work.positions)
        if start:
            add(work.gradients, work.chunk_gradients)
    if l2 > 0:
        add_penalty_gradient(net, l2, work.gradients)
    return loss


@kernel
def evaluate(
    net: Net,
    activate: Activate,
    own_loss: OwnLoss,
    examples: Examples,
    work: Workspace,
    metric: int,
    variances: Floats,
) -> tuple[float, float]:
    """The mean loss and the score of all `examples`, without dropout or penalty."""
    loss = score = 0.0
    for start in range(0, examples.n_rows, work.chunk):
        if work.halt[0]:
            break
        chunk, batch = _forward_chunk(net, activate, examples, work, start)
        loss += _measure_loss(net, own_loss, examples, chunk, batch, work, 1 / examples.n_rows)

        z, a, row_scores = outputs(net, batch.z), outputs(net, batch.a), batch.losses
        if metric == scores.LARGEST_OUTPUT:
            scores.score_largest_output(z, batch.targets, batch.spare, row_scores)
        elif metric == scores.EVERY_LABEL:
            scores.score_every_label(z, batch.targets, row_scores)
        else:
            scores.score_r_squared(a, batch.targets, variances, row_scores)
        score += _weighted_sum(row_scores, examples.score_weights[start:])
    return loss, score / examples.n_rows


@entry_point
def predict(
    net: Net, activate: Activate, examples: Examples, work: Workspace, activated: bool, out: Floats
) -> None:
    """Fill `out` with a row for each example: the output layer's a if `activated`, else its z."""
    for start in range(0, examples.n_rows, work.chunk):
        chunk, batch = _forward_chunk(net, activate, examples, work, start)
        values = outputs(net, batch.a if activated else batch.z)
        for i in range(chunk.size):
            for k in range(values.shape[0]):
                out[start + i, k] = values[k, i]


@entry_point
def full_gradients(
    net: Net, activate: Activate, own_loss: OwnLoss, examples: Examples, work: Workspace, l2: float
) -> float:
    """`compute_gradients` for all the rows, without dropout."""
    rows = work.positions[: examples.n_rows]
    return compute_gradients(net, activate, own_loss, examples, rows, work, l2, 0.0, 0)


@entry_point
def apply(activate: Activate, z: Floats, a: Floats, slopes: Floats) -> None:
    activate(z, a, slopes)


@kernel
def _forward_chunk(
    net: Net, activate: Activate, examples: Examples, work: Workspace, start: int
) -> tuple[Integers, Batch]:
    chunk = work.positions[start : min(start + work.chunk, examples.n_rows)]
    batch = new_batch(net, work.scratch, chunk.size)
    _load_inputs(net, examples, chunk, batch, work.positions)
    forward(net, activate, batch, 0.0, start, work.positions)
    return chunk, batch


@kernel
def _load_inputs(
    net: Net, examples: Examples, rows: Integers, batch: Batch, positions: Integers
) -> None:
    if net.takes_sparse:
        first, z = matrix(net, net.parameters, 1), units(net, batch.z, 1)
        sparse_z(examples, rows, first, z, flat(batch.deltas), positions)
        if adds_input(net, 1):
            spread_out(examples, rows, units(net, batch.deltas, 1))
    else:
        gather(examples.values, rows, units(net, batch.a, 0))


@kernel
def _measure_loss(
    net: Net,
    own_loss: OwnLoss,
    examples: Examples,
    rows: Integers,
    batch: Batch,
    work: Workspace,
    share: float,
) -> float:
    """Load the targets and weights of `rows`; return their weighted loss, each row at `share`."""
    gather(flat(examples.targets), rows, batch.targets)
    row_share = batch.weights.dtype.type(share)
    for i in range(rows.size):
        batch.weights[i] = examples.loss_weights[np.uint64(rows[i])] * row_share
    z, a = outputs(net, batch.z), outputs(net, batch.a)
    if work.has_own_loss:  # it gives its derivative too
        own_loss(z, batch.targets, batch.losses, outputs(net, batch.deltas), work.loss_numbers)
    else:
        example_losses(net.head, z, a, batch.targets, batch.spare, batch.losses)
    return _weighted_sum(batch.losses, batch.weights)


@kernel
def _weigh(deltas: Floats, weights: Floats) -> None:
    for k in range(deltas.shape[0]):
        for i in range(deltas.shape[1]):
            deltas[k, i] *= weights[i]


@kernel
def _weighted_sum(values: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(values.size):
        total += values[i] * weights[i]
    return total
