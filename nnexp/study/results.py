"""What a sweep found, as plain data. `Result` and `Winner` are also what MLflow stores as JSON."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import inf
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, Literal
from uuid import uuid4

if TYPE_CHECKING:
    from nnexp.study.trial import Trial

Label = Literal["underfit", "good", "overfit", "diverged", "inconclusive"]
Cause = Literal["capacity", "epochs", "stalled", "imbalance", "overtrained", "data", "drift"]
Advice = dict[str, list[Any]]  # the values to try for each key

CURVE_NAMES = ("train_loss", "val_loss", "train_score", "val_score")
BOOSTING = "gradient boosting"  # among the references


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
    needs_weights: bool  # whether the classes are uneven, and the metric counts them alike
    n_effective: float  # so many validation rows in even classes would give as steady a score
    n_compared: int  # the repeats that references and remedies are tried on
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
    references: dict[str, list[float]]  # scikit-learn models' validation scores, by repeat

    @property
    def best_reference(self) -> tuple[str, list[float]] | None:
        """Its name and scores. One that was tried on fewer splits does not compare."""
        most = max(map(len, self.references.values()), default=0)
        whole = [pair for pair in self.references.items() if len(pair[1]) == most]
        return max(whole, key=lambda pair: self.sign * fmean(pair[1]), default=None)

    def shown_reference(self, name: str) -> str:
        scores = self.references[name]
        is_partial = len(scores) < self.n_compared
        splits = f" on {len(scores)} of {self.n_compared} splits" if is_partial else ""
        return self.shown(fmean(scores)) + splits

    @property
    def curve_label(self) -> str:
        return "accuracy" if self.n_classes else "R²"

    @property
    def perfect(self) -> float:
        """The highest merit that there is."""
        return 0 if self.sign < 0 else 1 if self.is_share or self.metric == "r2" else inf

    def shown(self, score: float) -> str:
        is_plain = 0.01 <= abs(score) < 100 or (self.perfect == 1 and abs(score) < 1)
        return (
            f"{score:z.3f}"
            if is_plain
            else f"{score:,.0f}"
            if 100 <= score < 1e9
            else f"{score:.3g}"
        )


@dataclass(frozen=True, slots=True)
class Result:
    """One configuration, over all its repeats."""

    fingerprint: str
    config: dict[str, Any]  # as stored; `Entry.trial` has it typed
    data: DataFacts
    widths: list[int]
    n_parameters: int
    final: dict[str, list[float]]  # the finished network's losses and scores, by repeat
    epochs: list[int]  # where `mean` and `deviation` are given
    mean: dict[str, list[float]]
    deviation: dict[str, list[float]]
    diverged_at: list[int]  # an epoch for each repeat that diverged
    measures: dict[str, Any]  # gradients, bias_variance: see `diagnostics`
    versions: dict[str, str]

    def average(self, curve: str) -> float:
        return fmean(self.final[curve]) if self.final[curve] else float("nan")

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
        return float("inf") if self.diverged_at else self.average("val_loss")

    @property
    def best_epoch(self) -> int:
        """Where the mean validation loss is lowest."""
        return min(zip(self.mean["val_loss"], self.epochs, strict=True))[1]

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
        return summaries | {"n_parameters": self.n_parameters}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Result":
        parts: dict[str, Any] = stored | {"data": DataFacts(**stored["data"])}
        return cls(**parts)


@dataclass(frozen=True, slots=True)
class Verdict:
    label: Label
    cause: Cause | None
    reason: str  # the figures behind it
    agreeing: int  # how many repeats, each judged alone, point the same way
    n_compared: int  # of how many
    advice: Advice
    remark: str | None = None

    def __str__(self) -> str:
        return f"{self.label}, {self.cause}" if self.cause else self.label


@dataclass(frozen=True, slots=True)
class Winner:
    """A winner after its refit."""

    n_fitted: int
    test_score: float | None  # None where the user's own validation rows leave no test rows
    held_out: dict[str, Any]  # a confusion matrix, or actual and predicted values
    target: str
    columns: list[str]  # what the model takes
    file_columns: list[str]  # all that the training data had, in order
    model_uri: str = ""
    interval: list[float] | None = None  # 95%, around the test score
    baseline: float | None = None  # the test score of always giving the same answer
    importances: dict[str, float] = field(default_factory=dict)  # by column, the most first
    group_name: str = ""  # the columns whose groups were held out
    known_groups_score: float | None = None  # on one split that does not hold them out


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


@dataclass(eq=False)
class Entry:
    """A result in its sweep."""

    trial: "Trial"
    result: Result
    curves_csv: str = ""  # every repeat and epoch; a store may take it over
    run_id: str = ""  # once it is in MLflow
    verdict: Verdict = Verdict("inconclusive", None, "It is not judged yet.", 0, 0, {})
    winner: Winner | None = None
    pipeline: Any = None  # a winner's, fitted
    playback: Playback | None = None

    @property
    def name(self) -> str:
        return self.trial.name

    @property
    def swept(self) -> dict[str, Any]:
        return self.trial.swept


@dataclass(slots=True)
class Sweep:
    command: str  # or the call, in Python
    n_planned: int  # 0 where it is not known
    id: str = field(default_factory=lambda: f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:4]}")
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat("T", "microseconds"))
    entries: list[Entry] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # (name, error)

    @property
    def is_python(self) -> bool:
        return self.command.startswith("nnexp.sweep(")

    @property
    def keys(self) -> list[str]:
        return list({key: None for entry in self.entries for key in entry.swept})

    @property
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
        groups: dict[str, list[Entry]] = {}
        for entry in self.entries:
            groups.setdefault(entry.result.data.setting, []).append(entry)
        return list(groups.values())

    def why_no_winner(self, entries: list[Entry] | None = None) -> str:
        """Among `entries`, by default all."""
        entries = self.entries if entries is None else entries
        n_done = len(self.entries) + len(self.failures)
        n_diverged = sum(bool(entry.result.diverged_at) for entry in entries)
        if n_done < self.n_planned or (n_diverged < len(entries) and not self.failures):
            planned = f" of {self.n_planned:,}" if self.n_planned else ""
            return f"The sweep stopped after {n_done:,}{planned} configurations. Resume it."
        counts = {"diverged": n_diverged, "failed": len(self.failures)}
        n_all = len(entries) + len(self.failures)
        return " ".join(f"{n:,} of {n_all:,} networks {what}." for what, n in counts.items() if n)


def examples_of(entries: list[Entry], most: int) -> list[Entry]:
    """All of them if they fit; else a winner, one of each finding, and an even spread."""
    if len(entries) <= most:
        return entries
    best = max(
        range(len(entries)), key=lambda at: (bool(entries[at].winner), entries[at].result.merit)
    )
    by_finding = {str(entry.verdict): at for at, entry in enumerate(entries)}
    spread = [round(n * (len(entries) - 1) / max(most - 1, 1)) for n in range(most)]
    wishes = dict.fromkeys([best, *by_finding.values(), 0, len(entries) - 1, *spread])
    return [entries[at] for at in sorted(list(wishes)[:most])]
