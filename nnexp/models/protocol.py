"""What a sweep asks of a model, and what a fit gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from nnexp.data.preparing import Prepared
from nnexp.engine.compilation import Floats
from nnexp.verdicts.evidence import Evidence, Remedy

CURVE_NAMES = ("train_loss", "val_loss", "train_score", "val_score")
WORST = 1e30


class Sides(NamedTuple):
    train: float
    val: float


@dataclass(frozen=True, slots=True)
class Fit:
    """One model on one split."""

    estimator: Any  # None where training diverged
    n_inputs: int
    curves: Floats = field(default_factory=lambda: np.empty((0, len(CURVE_NAMES))))  # by epoch
    losses: Sides | None = None
    scores: Sides | None = None  # a model gives accuracy or R² if it has them, and else None
    snapshots: Sequence[tuple[int, Any]] = ()  # the epoch and the estimator at each pause
    halves: Sequence[float] = ()  # the score on each half of the validation rows
    measures: dict[str, Any] = field(default_factory=dict)


class Course(NamedTuple):
    """How training went, over a configuration's repeats."""

    n_train: int
    last_epoch: int
    best_epoch: int  # by the validation loss
    peak_epoch: int  # by the validation score
    losses: Sides  # the medians


class Model(Protocol):
    """One configuration's model, for one data set."""

    epochs: int  # 0 where the sweep does not set them

    def family(self) -> Any:
        """Equal for models that are one fit, read at different `epochs` or at the same."""

    def code(self) -> Any:
        """What it runs that is the user's own, for the fingerprint."""

    def check(self) -> list[str]:
        """Refuse now whatever would go wrong for a reason that the user can see. Gives warnings."""

    def fit(
        self, rows: Prepared, *, with_curves: bool, earlier: Fit | None, pauses: Sequence[int]
    ) -> Fit:
        """`earlier` is of the same family, and has fewer epochs: training goes on from there."""

    def refit(self, rows: Prepared, course: Course) -> Any:
        """The estimator for a winner. `rows` has no validation rows."""

    def steps(self, estimator: Any) -> list[tuple[str, Any]]:
        """The end of a pipeline that prepares rows for it."""

    def relabel(self, estimator: Any, classes: Any) -> Any:
        """Have it answer with these in place of its `classes_`. Returns their new order."""

    def size(self, n_inputs: int) -> int | None:
        """A network's parameters."""

    def remedies(self, evidence: Evidence, course: Course) -> list[Remedy]:
        """The changes that are worth trying."""


def bounded(curves: Any) -> Floats:
    """One extreme validation row can overflow a loss, though training is sound."""
    curves = np.asarray(curves, float).reshape(-1, len(CURVE_NAMES))
    return np.where(abs(curves) < WORST, curves, [WORST, WORST, -WORST, -WORST])
