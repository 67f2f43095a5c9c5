"""The epoch loop."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nnexp.engine.activations import Activate
from nnexp.engine.compilation import Floats, Integers, entry_point, kernel
from nnexp.engine.examples import Examples, aligned_empty
from nnexp.engine.layout import Net
from nnexp.engine.losses import OwnLoss
from nnexp.engine.matrices import copy
from nnexp.engine.native import swap_float_mode
from nnexp.engine.optimizers import Optimizer, Step, update
from nnexp.engine.passes import Workspace, compute_gradients, evaluate
from nnexp.engine.randomness import draw, fill_shuffled

# The columns of `State.curves`. The first is the mean over an epoch's batches, as they were met.
CURVES = ("running_loss", "train_loss", "val_loss", "train_score", "val_score")
RUNNING_LOSS, TRAIN_LOSS, VAL_LOSS, TRAIN_SCORE, VAL_SCORE = range(5)

TRAINING, OUT_OF_PATIENCE, DIVERGED = range(3)
BLOW_UP = 1e9  # a loss this many times the very first one has diverged, finite or not
PLATEAU_EPOCHS, PLATEAU_TOLERANCE = 10, 1e-4
# x86's default mode, with subnormal numbers taken as zero. A dead unit's moments decay through
# them, and arithmetic on them is many times slower.
FLUSH_SUBNORMALS = 0x9FC0

# The positions in `State.counts` and `State.marks`.
STATUS, EPOCHS, STEPS, BEST_EPOCH, STALE_EPOCHS, PLATEAUS = range(6)
FIRST_LOSS, BEST_VAL_LOSS, LOWEST_LOSS = range(3)


class Plan(NamedTuple):
    last_epoch: int
    batch_size: int
    shuffle: bool
    l2: float
    dropout: float
    patience: int  # 0 never stops early
    seed: int
    metric: int
    after_a_plateau: float  # the factor on the rate
    measures_train: bool  # with validation rows: whether the training rows get curves too


class Data(NamedTuple):
    train: Examples
    val: Examples  # without `has_val`, a few training rows to check the last update on
    has_val: bool
    variances: Floats  # (2, outputs): of the training and of the validation targets, for R²


class State(NamedTuple):
    """What training remembers. With the same state it goes on as if it had never paused."""

    counts: Integers
    marks: NDArray[np.float64]
    curves: NDArray[np.float64]  # a row for each epoch
    moments: Floats
    best_parameters: Floats


def new_state(parameters: Floats) -> State:
    moments = aligned_empty(2 * parameters.size, parameters.dtype).reshape(2, -1)
    moments[:] = 0
    return State(
        np.zeros(6, np.int64),
        np.full(3, np.inf),
        np.empty((0, len(CURVES))),
        moments,
        np.zeros(parameters.size, parameters.dtype),
    )


@entry_point
def train(
    net: Net,
    activate: Activate,
    own_loss: OwnLoss,
    take_step: Step,
    data: Data,
    plan: Plan,
    optimizer: Optimizer,
    rates: Floats,
    state: State,
    work: Workspace,
    shuffled: Integers,
) -> None:
    """Train until `plan.last_epoch`, or until the status changes or `work.halt` is set.

    `rates` ends with that epoch's.
    """
    counts, n_rows = state.counts, data.train.n_rows
    order = shuffled if plan.shuffle else work.positions[:n_rows]
    while counts[EPOCHS] < plan.last_epoch and counts[STATUS] == TRAINING and not work.halt[0]:
        if plan.shuffle:
            fill_shuffled(order, draw(plan.seed, -1 - counts[EPOCHS]))
        rate = rates[counts[EPOCHS] - plan.last_epoch] * plan.after_a_plateau ** counts[PLATEAUS]
        total_loss = 0.0
        for start in range(0, n_rows, plan.batch_size):
            rows = order[start : start + plan.batch_size]
            seed = draw(plan.seed, counts[STEPS])
            loss = compute_gradients(
                net, activate, own_loss, data.train, rows, work, plan.l2, plan.dropout, seed
            )
            total_loss += loss * rows.size
            if work.halt[0] or not math.isfinite(loss):
                break
            if counts[STEPS] == 0:
                state.marks[FIRST_LOSS] = loss
            counts[STEPS] += 1
            update(net, work.gradients, state.moments, take_step, optimizer, rate, counts[STEPS])
        _close_epoch(net, activate, own_loss, data, plan, state, work, total_loss / n_rows)


@entry_point
def set_float_mode(mode: int) -> int:
    """Returns the old one."""
    return swap_float_mode(mode)


@entry_point
def close_epoch(
    net: Net,
    activate: Activate,
    own_loss: OwnLoss,
    data: Data,
    plan: Plan,
    state: State,
    work: Workspace,
    loss: float,
) -> None:
    """The end of an epoch, for an optimizer that is driven from Python."""
    _close_epoch(net, activate, own_loss, data, plan, state, work, loss)


@kernel
def _close_epoch(
    net: Net,
    activate: Activate,
    own_loss: OwnLoss,
    data: Data,
    plan: Plan,
    state: State,
    work: Workspace,
    loss: float,
) -> None:
    """Write the epoch's row of the curves, and decide whether training goes on."""
    counts, marks = state.counts, state.marks
    row = state.curves[counts[EPOCHS]]
    row[RUNNING_LOSS] = worst_loss = loss
    is_last = counts[EPOCHS] + 1 == plan.last_epoch
    first_side = int(data.has_val and not plan.measures_train)
    for side in range(first_side, 2 if data.has_val else int(is_last)):
        examples = data.train if data.has_val and side == 0 else data.val
        mean, score = evaluate(
            net, activate, own_loss, examples, work, plan.metric, data.variances[side]
        )
        if side == 0:
            worst_loss += mean
        if data.has_val:
            row[TRAIN_LOSS + side], row[TRAIN_SCORE + side] = mean, score
    if work.halt[0]:
        return
    if not (worst_loss < BLOW_UP * max(marks[FIRST_LOSS], 1) and _all_finite(net.parameters)):
        counts[STATUS] = DIVERGED
        return
    counts[EPOCHS] += 1
    _watch_for_plateau(state, loss)

    if plan.patience and row[VAL_LOSS] < marks[BEST_VAL_LOSS]:
        marks[BEST_VAL_LOSS], counts[BEST_EPOCH] = row[VAL_LOSS], counts[EPOCHS]
        copy(net.parameters, state.best_parameters)
    elif plan.patience and counts[EPOCHS] - counts[BEST_EPOCH] >= plan.patience:
        counts[STATUS] = OUT_OF_PATIENCE


@kernel
def _watch_for_plateau(state: State, loss: float) -> None:
    """Count the plateaus in the training loss, for the adaptive schedule."""
    counts, marks = state.counts, state.marks
    improved = loss < marks[LOWEST_LOSS] - PLATEAU_TOLERANCE
    marks[LOWEST_LOSS] = min(marks[LOWEST_LOSS], loss)
    counts[STALE_EPOCHS] = 0 if improved else counts[STALE_EPOCHS] + 1
    if counts[STALE_EPOCHS] == PLATEAU_EPOCHS:
        counts[STALE_EPOCHS] = 0
        counts[PLATEAUS] += 1


@kernel
def _all_finite(values: Floats) -> Any:
    finite = True
    for i in range(values.size):
        finite &= math.isfinite(values[i])
    return finite
