"""What a sweep found, as frozen values. `Result` and `Winner` are what MLflow stores as JSON."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from math import inf, nan
from statistics import fmean, median, stdev
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import numpy as np
import pandas as pd

from nnexp.config import Config
from nnexp.models.protocol import Course, Sides
from nnexp.verdicts.differences import Scale
from nnexp.verdicts.evidence import Cause
from nnexp.verdicts.rules import Label

if TYPE_CHECKING:
    from nnexp.study.trial import Trial


@dataclass(frozen=True, slots=True)
class DataFacts:
    name: str
    digest: str
    setting: str  # equal for results on the same splits
    score_name: str  # of the curves: accuracy or r2
    metric: str  # of every other score
    metric_label: str
    sign: int  # 1 where a higher score is better, and -1 where a lower one is
    is_share: bool  # whether the metric runs from 0 to 1
    n_effective: float  # so many validation rows in even classes would give as steady a score
    target: str
    columns: list[str]
    notes: list[str]  # what was understood of a table
    n_rows: int
    n_train: int
    n_val: int
    n_test: int
    n_inputs: int  # after encoding
    n_classes: int  # 0 for a regression
    chance: float  # the score of always giving the same answer

    @property
    def curve_label(self) -> str:
        if not self.n_classes:
            return "R²"
        return "plain accuracy" if self.metric == "balanced_accuracy" else "accuracy"

    @property
    def perfect(self) -> float:
        """The highest merit that there is."""
        if self.sign < 0:
            return 0
        return 1 if self.is_share or self.metric == "r2" else inf

    def to_beat(self, baseline: float) -> float:
        """As a merit. Under a trend the baseline's R² is below 0, which is still no skill."""
        return max(baseline, 0) if self.metric == "r2" else self.sign * baseline

    def shown(self, score: float) -> str:
        if 0.01 <= abs(score) < 100 or (self.perfect == 1 and abs(score) < 1):
            return f"{score:z.3f}"
        return f"{score:,.0f}" if 100 <= score < 1e9 else f"{score:.3g}"


@dataclass(frozen=True, slots=True)
class Result:
    """One configuration, over all its repeats."""

    fingerprint: str
    config: dict[str, Any]  # as stored; `Entry.trial` has it typed
    data: DataFacts
    n_parameters: int | None  # only a network's are counted
    final: dict[str, list[float]]  # the finished model's losses and scores, by repeat
    halves: list[list[float]]  # the score on each half of the validation rows, by repeat
    epochs: list[int]  # where `mean` and `deviation` are given; a model may have no curves
    mean: dict[str, list[float]]
    deviation: dict[str, list[float]]
    diverged_at: list[int]  # an epoch for each repeat that diverged
    measures: dict[str, Any]  # gradients, bias_variance: see `diagnostics`
    versions: dict[str, str]

    def average(self, curve: str) -> float:
        return fmean(self.final[curve]) if self.final[curve] else nan

    def spread(self, curve: str) -> float:
        return stdev(self.final[curve]) if len(self.final[curve]) > 1 else 0.0

    def merits(self, side: str) -> list[float]:
        """The `train` or `val` scores, turned so that higher is better."""
        return [self.data.sign * score for score in self.final[f"{side}_score"]]

    @property
    def merit(self) -> float:
        return -inf if self.diverged_at else self.data.sign * self.average("val_score")

    @property
    def val_loss(self) -> float:
        """What a Hydra sweeper minimises."""
        return inf if self.diverged_at else self.average("val_loss")

    @property
    def best_epoch(self) -> int:
        """Where the mean validation loss is lowest; 0 without curves."""
        return min(zip(self.mean["val_loss"], self.epochs, strict=True), default=(0, 0))[1]

    def course(self) -> Course:
        peak_epoch = self.best_epoch
        if self.epochs and self.data.metric == self.data.score_name:  # it often peaks later
            window = 1 + len(self.epochs) // 20
            smooth = pd.Series(self.mean["val_score"]).rolling(window, 1, center=True).mean()
            peak_epoch = self.epochs[int(np.argmax(smooth))]
        losses = Sides(*(median(self.final[f"{side}_loss"] or [nan]) for side in Sides._fields))
        last_epoch = max(self.epochs, default=0)
        return Course(self.data.n_train, last_epoch, self.best_epoch, peak_epoch, losses)

    def summaries(self) -> dict[str, float]:
        summaries: dict[str, float] = {}
        if not self.diverged_at:
            summaries |= {
                "train_score": self.average("train_score"),
                "val_score": self.average("val_score"),
                "val_score_std": self.spread("val_score"),
                "gap": fmean(self.merits("train")) - self.merit,
            }
        if self.epochs:
            summaries |= {
                "best_epoch": self.best_epoch,
                "best_val_loss": min(self.mean["val_loss"]),
            }
        if self.n_parameters is not None:
            summaries["n_parameters"] = self.n_parameters
        return summaries

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Result:
        parts: dict[str, Any] = stored | {"data": DataFacts(**stored["data"])}
        return cls(**parts)


@dataclass(frozen=True, slots=True)
class Verdict:
    label: Label
    cause: Cause | None
    reason: str  # the figures behind it
    agreeing: int  # how many repeats, each judged alone, point the same way
    n_compared: int  # of how many
    advice: Config  # the changes that were measured to help, if any
    remark: str | None = None
    needless_keys: Sequence[str] = ()  # those that the advice leaves without a use

    def __str__(self) -> str:
        return f"{self.label}, {self.cause}" if self.cause else self.label


UNJUDGED = Verdict("inconclusive", None, "It is not judged yet.", 0, 0, {})


@dataclass(frozen=True, slots=True)
class Reference:
    """Another kind of model, on a data setting's splits."""

    name: str
    scores: list[float]  # on the validation rows of the first repeats, or of all
    changes: Config  # a sweep with these gives these scores


class Failure(NamedTuple):
    name: str
    error: str
    swept: Mapping[str, Any] = {}


@dataclass(frozen=True, slots=True)
class Winner:
    """A winner after its refit."""

    n_fitted: int  # the rows of the model that was tested
    test_score: float | None  # None where the user's own validation rows leave no test rows
    held_out: dict[str, Any]  # a confusion matrix and reliability, or actual and predicted values
    target: str
    columns: list[str]  # what the model takes
    file_columns: list[str]  # all that the training data had, in order
    model_uri: str = ""
    interval: list[float] | None = None  # 95%, around the test score
    baseline: float | None = None  # the test score of always giving the same answer
    importances: dict[str, float] = field(default_factory=dict)  # by column, the most first
    group_name: str = ""  # the columns whose groups were held out
    known_groups_score: float | None = None  # on one split that does not hold them out
    threshold: float | None = None  # of two classes, the rarer is the answer above this probability
    n_saved: int | None = None  # the rows of the saved model, where it was fitted again on all


@dataclass(frozen=True, slots=True)
class Playback:
    """What a network computes as it learns. A picture is a data URI; a line is its heights."""

    kind: str  # line, plane or images
    names: list[str] = field(default_factory=list)  # of the two axes
    extent: list[float] = field(default_factory=list)  # each input's lowest and highest value
    classes: list[str] = field(default_factory=list)
    points: list[list[float]] = field(default_factory=list)  # some training rows, by input
    labels: list[Any] = field(default_factory=list)  # their targets, or their classes' numbers
    truth: list[float] = field(default_factory=list)
    epochs: list[int] = field(default_factory=list)
    frames: list[Any] = field(default_factory=list)  # a picture, or lines, for each of `epochs`
    units: list[list[Any]] = field(default_factory=list)  # of the first and the last hidden layer
    dates: list[str] = field(default_factory=list)  # the `names` that count days since 1970


@dataclass(frozen=True, eq=False)
class Entry:
    """A result in its sweep."""

    trial: Trial
    result: Result
    curves: pd.DataFrame | None = None  # every repeat and epoch, unless only the store has them
    run_id: str = ""  # of the run in MLflow
    verdict: Verdict = UNJUDGED
    winner: Winner | None = None
    pipeline: Any = None  # a winner's, fitted
    playback: Playback | None = None

    @property
    def name(self) -> str:
        return self.trial.name

    @property
    def full_name(self) -> str:
        """With the data set's, unless it holds that already."""
        data = self.result.data.name
        return self.name if data in self.name else f"{self.name} on {data}"

    @property
    def swept(self) -> dict[str, Any]:
        return self.trial.swept

    @property
    def beats_baseline(self) -> bool:
        """On the test rows, where it is a winner and has any."""
        winner, data = self.winner, self.result.data
        if not winner or winner.test_score is None or winner.baseline is None:
            return True
        return data.sign * winner.test_score > data.to_beat(winner.baseline)


class Origin(NamedTuple):
    """How a sweep was asked for."""

    command: str  # or the call
    is_python: bool = False
    experiment: str | None = None  # if a command can name it in place of its keys
    typed_keys: Sequence[str] = ()  # those that were set beside the experiment


@dataclass(frozen=True)
class Sweep:
    origin: Origin
    n_planned: int  # 0 where it is not known
    id: str = field(default_factory=lambda: f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:4]}")
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat("T", "microseconds"))
    entries: Sequence[Entry] = ()
    failures: Sequence[Failure] = ()
    references: Mapping[str, Sequence[Reference]] = field(default_factory=dict)  # by data setting
    n_earlier_tests: int = 0  # other sweeps in the store that scored the same test rows

    @cached_property
    def keys(self) -> list[str]:
        return list({key: None for entry in self.entries for key in entry.swept})

    @cached_property
    def winners(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.winner]

    def ranks(self) -> dict[Entry, int]:
        """From 1, within each data setting: scores on other data do not compare."""
        return {
            entry: rank
            for entries in self.by_setting()
            for rank, entry in enumerate(sorted(entries, key=lambda e: -e.result.merit), 1)
        }

    def ranked(self) -> list[Entry]:
        """Winners first, then by rank."""
        ranks = self.ranks()
        return sorted(self.entries, key=lambda entry: (not entry.winner, ranks[entry]))

    def by_setting(self) -> list[list[Entry]]:
        """The entries that share their splits."""
        return list(self._settings.values())

    def beside(self, entry: Entry) -> list[Entry]:
        """The entries of its data setting, itself among them."""
        return self._settings[entry.result.data.setting]

    def references_for(self, entry: Entry) -> Sequence[Reference]:
        return self.references.get(entry.result.data.setting, ())

    @cached_property
    def _settings(self) -> dict[str, list[Entry]]:
        groups: dict[str, list[Entry]] = {}
        for entry in self.entries:
            groups.setdefault(entry.result.data.setting, []).append(entry)
        return groups


def scale_of(entries: Sequence[Entry], references: Sequence[Reference] = ()) -> Scale:
    """For the entries of one data setting."""
    data = entries[0].result.data
    if data.metric == "r2":
        unit = 1.0
    elif data.is_share:  # where the baseline is nearly perfect, small differences are all there is
        unit = min(1, max(5 * (1 - data.chance), 0.01))
    else:
        best = 0.0
        if data.sign > 0:  # the user's own scorer, which may have any range
            merits = [entry.result.merit for entry in entries if not entry.result.diverged_at]
            best = max([*merits, *(fmean(each.scores) for each in references)], default=0.0)
        unit = max(abs(data.chance), abs(best - data.chance), 1e-12) * (2 if data.n_classes else 1)
    overlap = data.n_val / (data.n_rows - data.n_test - data.n_val) if data.n_test else 0.0
    baseline, n_rows = data.to_beat(data.chance), data.n_effective
    return Scale(baseline, n_rows, overlap, unit, data.perfect, data.is_share, data.n_classes)


def best_reference(references: Sequence[Reference], entry: Entry) -> Reference | None:
    """Of those that were scored on all the entry's splits, and are not its own model."""
    config, sign = entry.result.config, entry.result.data.sign
    others = [
        reference
        for reference in references
        if len(reference.scores) == config["repeats"]
        and any(config[key] != value for key, value in reference.changes.items())
    ]
    return max(others, key=lambda reference: sign * fmean(reference.scores), default=None)
