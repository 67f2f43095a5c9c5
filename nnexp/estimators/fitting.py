"""Drive the engine's loop from Python: memory, Ctrl-C, the progress bar and divergence."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nnexp.checks import InputError
from nnexp.engine import parts, training
from nnexp.engine.compilation import IS_COMPILED, Floats, Integers
from nnexp.engine.layout import count_parameters
from nnexp.engine.lbfgs import train_lbfgs
from nnexp.engine.optimizers import compile_optimizer
from nnexp.engine.schedules import AFTER_A_PLATEAU, SCHEDULES, constant
from nnexp.engine.training import (
    CURVES,
    DIVERGED,
    EPOCHS,
    OUT_OF_PATIENCE,
    STATUS,
    TRAINING,
    Data,
    Plan,
    State,
)
from nnexp.estimators.probing import bound
from nnexp.estimators.settings import NetworkSettings, own_parts
from nnexp.network import NeuralNetwork, prepare_loss

BRIEF_WORK = 2e8  # parameters × rows × epochs that are over in about a tenth of a second
EPOCHS_AT_A_TIME = 2**16  # so that `epochs=10**9, patience=10` asks for no memory in advance
_VALIDATED = pd.Index(CURVES[1:])  # made once, as every toy fit of a sweep needs it
COPIES_OF_PARAMETERS, COPIES_FOR_LBFGS = 8, 64
HALT: ContextVar[Integers] = ContextVar("halt")  # setting its one element ends this thread's fits


class Pauses(NamedTuple):
    epochs: Sequence[int]  # rising
    look: Callable[[Any], object]


NO_PAUSES = Pauses((), id)
PAUSES = ContextVar("pauses", default=NO_PAUSES)


@contextmanager
def pausing(epochs: Sequence[int], look: Callable[[Any], object]) -> Iterator[None]:
    """A fit in this block gives `look` a copy of the estimator after `epochs` and at its end.

    That changes no weight. L-BFGS cannot pause, and an ensemble shows its first member.
    """
    token = PAUSES.set(Pauses(epochs, look))
    try:
        yield
    finally:
        PAUSES.reset(token)


class DivergenceError(ValueError):
    """Training blew up at `epoch`. `history` holds the curves up to the epoch before."""

    def __init__(self, message: str, epoch: int = 0, history: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.epoch, self.history = epoch, history


def check_memory(sizes: tuple[int, ...], itemsize: int, settings: NetworkSettings) -> None:
    n_parameters, n_members = count_parameters(sizes), int(settings.ensemble)
    # An ensemble keeps its first member's state, and the others' weights.
    n_copies = COPIES_FOR_LBFGS if settings.optimizer == "lbfgs" else COPIES_OF_PARAMETERS
    n_copies += n_members + 2 if n_members > 1 else 0
    needed = n_parameters * itemsize * n_copies
    if needed > 2**28:
        import psutil  # only large networks pay for the import

        if needed > (available := psutil.virtual_memory().available):
            keys = "ensemble, width or hidden" if n_members > 1 else "width or hidden"
            raise MemoryError(
                f"A network of {n_parameters * n_members:,} parameters needs {needed / 1e9:,.0f} "
                f"GB of memory to train, and {available / 1e9:,.0f} GB are free. Lower {keys}."
            )


def history_of(curves: Floats) -> pd.DataFrame:
    epochs = pd.RangeIndex(1, len(curves) + 1, name="epoch")
    if len(curves) and np.isnan(curves[:, training.VAL_LOSS]).all():
        return pd.DataFrame({"train_loss": curves[:, training.RUNNING_LOSS]}, epochs)
    return pd.DataFrame(curves[:, 1:], epochs, _VALIDATED.copy(), copy=True)


def run_epochs(
    network: NeuralNetwork,
    data: Data,
    plan: Plan,
    settings: NetworkSettings,
    state: State,
    pauses: Pauses = NO_PAUSES,
) -> State:
    """Train `network` in place up to `plan.last_epoch`, and return the state with its curves.

    With patience, the network ends with its best weights. `pauses.look` gets the state.
    """
    net, activate = network.for_engine(data.train)
    most_rows = max(data.train.n_rows, data.val.n_rows)
    own_loss, work = prepare_loss(net, most_rows, settings.loss, settings.params)
    if (halt := HALT.get(None)) is not None:
        work = work._replace(halt=halt)
    shuffled = np.zeros(data.train.n_rows, np.int64)
    counts = state.counts
    stops = [] if settings.optimizer == "lbfgs" else pauses.epochs

    def descend(piece: Plan, grown: State, rates: Floats) -> None:
        keywords = (settings.params or {}) if parts.is_own(settings.optimizer) else vars(settings)
        dtype, decay = net.parameters.dtype, float(settings.weight_decay)
        step, optimizer = compile_optimizer(settings.optimizer, dtype, keywords, decay)
        float_mode = training.set_float_mode(training.FLUSH_SUBNORMALS)
        try:
            training.train(
                net, activate, own_loss, step, data, piece, optimizer, rates, grown, work, shuffled
            )
        finally:  # a user's part may raise
            training.set_float_mode(float_mode)

    def run() -> State:
        grown = state
        if parts.is_own(settings.optimizer) or work.has_own_loss:
            parts.seed_random((plan.seed + int(counts[EPOCHS])) % 2**32)
        while counts[EPOCHS] < plan.last_epoch and counts[STATUS] == TRAINING and not work.halt[0]:
            n_done = int(counts[EPOCHS])
            pause = next((epoch for epoch in stops if epoch > n_done), plan.last_epoch + 1)
            end = min(plan.last_epoch, pause, n_done + EPOCHS_AT_A_TIME)
            blank = np.full((end - n_done, len(CURVES)), np.nan)
            grown = grown._replace(curves=np.concatenate([grown.curves, blank]))
            piece = plan._replace(last_epoch=len(grown.curves))
            if settings.optimizer == "lbfgs":
                train_lbfgs(net, activate, own_loss, data, piece, grown, work)
            else:
                descend(piece, grown, _rates(settings, range(n_done, end)))
            has_ended = counts[EPOCHS] == plan.last_epoch or counts[STATUS] == OUT_OF_PATIENCE
            if pauses.epochs and (counts[EPOCHS] == pause or has_ended):
                pauses.look(grown._replace(curves=grown.curves[: counts[EPOCHS]]))
        return grown._replace(curves=grown.curves[: counts[EPOCHS]].copy())

    n_rows = data.train.n_rows + data.val.n_rows
    cost = (net.parameters.size + 1000) * n_rows * (plan.last_epoch - int(counts[EPOCHS]))
    gets_ctrl_c = IS_COMPILED and threading.current_thread() is threading.main_thread()
    if settings.verbose or (gets_ctrl_c and cost > BRIEF_WORK):
        # Compiled code cannot be interrupted, so it runs in a thread while this one waits.
        pool = ThreadPoolExecutor(1)
        try:
            future = pool.submit(run)
            with _progress_bar(settings.verbose, plan.last_epoch) as show:
                while not wait([future], timeout=0.1).done:
                    show(counts[EPOCHS])
                show(counts[EPOCHS])
        finally:
            work.halt[0] = not future.done()
            pool.shutdown(wait=False)
        state = future.result()
    else:
        state = run()

    if work.halt[0]:
        raise CancelledError
    if counts[STATUS] == DIVERGED:
        epoch = len(state.curves) + 1
        own = " Or a part of your own gave NaN." if own_parts(vars(settings)) else ""
        raise DivergenceError(
            f"Training diverged at epoch {epoch}: the loss blew up. Lower learning_rate (it is "
            f"{settings.learning_rate:g}), or scale the inputs, for instance with StandardScaler."
            + own,
            epoch,
            history_of(state.curves),
        )
    if data.has_val and len(state.curves) and np.isnan(state.curves[:, training.VAL_LOSS]).all():
        raise InputError(
            "The validation loss is NaN in every epoch, with validation inputs as large as "
            f"{abs(data.val.values).max(initial=0):.3g}. Scale them like the training rows."
        )
    if plan.patience and np.isfinite(state.marks[training.BEST_VAL_LOSS]):
        network.parameters[:] = state.best_parameters
    return state


def plan_of(settings: NetworkSettings, n_rows: int, seed: int, metric: int) -> Plan:
    return Plan(
        last_epoch=int(settings.epochs),
        batch_size=int(min(settings.batch_size or n_rows, n_rows)),
        shuffle=bool(settings.shuffle),
        l2=float(settings.l2),
        dropout=float(settings.dropout),
        patience=int(settings.patience or 0),
        seed=seed,
        metric=metric,
        after_a_plateau=AFTER_A_PLATEAU if settings.schedule == "adaptive" else 1.0,
        measures_train=True,
    )


def _rates(settings: NetworkSettings, epochs: range) -> Floats:
    given, rate = settings.schedule, float(settings.learning_rate)
    factor = (
        bound("schedule", given, settings.params) if parts.is_own(given) else SCHEDULES[str(given)]
    )
    if factor is constant:
        return np.full(len(epochs), rate)
    return np.array([rate * factor(epoch, settings.epochs) for epoch in epochs])


@contextmanager
def _progress_bar(is_shown: bool, n_epochs: int) -> Iterator[Callable[[int], object]]:
    if not is_shown:
        yield lambda _epochs: None
        return
    from tqdm.auto import tqdm  # slow to import in a notebook

    with tqdm(total=n_epochs, unit="epoch") as bar:
        yield lambda epochs: bar.update(int(epochs) - bar.n)
