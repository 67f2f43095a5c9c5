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
Cause = Literal["capacity", "epochs", "stalled", "overtrained", "data"]
Advice = dict[str, list[Any]]  # the values to try for each key

CURVE_NAMES = ("train_loss", "val_loss", "train_score", "val_score")
LINEAR = "a linear model"  # among the references


@dataclass(frozen=True, slots=True)
class DataFacts:
    name: str
    digest: str
    setting: str  # equal for results on the same splits
    score_name: str  # accuracy or r2
    n_rows: int
    n_train: int
    n_val: int
    n_test: int
    n_inputs: int  # after encoding
    n_classes: int  # 0 for a regression
    linear_width: int  # a layer this wide loses nothing that a linear model could use
    chance: float  # the score of always giving the same answer
    references: dict[str, list[float]]  # scikit-learn models' validation scores, by repeat


@dataclass(frozen=True, slots=True)
class Result:
    """One configuration, over all its repeats."""

    fingerprint: str
    config: dict[str, Any]  # as stored; `Entry.trial` has it typed
    data: DataFacts
    widths: list[int]
    n_parameters: int
    final: dict[str, list[float]]  # each curve's value for the finished network, by repeat
    epochs: list[int]  # where `mean` and `deviation` are given
    mean: dict[str, list[float]]
    deviation: dict[str, list[float]]
    diverged_at: list[int]  # an epoch for each repeat that diverged
    measures: dict[str, Any]  # gradients, bias_variance, boundary: see `diagnostics`
    versions: dict[str, str]

    def average(self, curve: str) -> float:
        return fmean(self.final[curve]) if self.final[curve] else float("nan")

    def spread(self, curve: str) -> float:
        return stdev(self.final[curve]) if len(self.final[curve]) > 1 else 0.0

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
                "gap": self.average("train_score") - self.average("val_score"),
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


@dataclass(eq=False)
class Entry:
    """A result in its sweep."""

    trial: "Trial"
    result: Result
    curves_csv: str = ""  # every repeat and epoch; a store may take it over
    run_id: str = ""  # once it is in MLflow
    verdict: Verdict = Verdict("inconclusive", None, "It is not judged yet.", 0, {})
    winner: Winner | None = None
    pipeline: Any = None  # a winner's, fitted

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

    def ranked(self) -> list[Entry]:
        """Winners first, then by validation score."""

        def rank(entry: Entry) -> tuple[bool, float]:
            result = entry.result
            return not entry.winner, inf if result.diverged_at else -result.average("val_score")

        return sorted(self.entries, key=rank)

    def by_setting(self) -> list[list[Entry]]:
        """The entries that share their splits."""
        groups: dict[str, list[Entry]] = {}
        for entry in self.entries:
            groups.setdefault(entry.result.data.setting, []).append(entry)
        return list(groups.values())

    def why_no_winner(self) -> str:
        n_done = len(self.entries) + len(self.failures)
        n_diverged = sum(bool(entry.result.diverged_at) for entry in self.entries)
        if n_done < self.n_planned or n_diverged < len(self.entries):
            planned = f" of {self.n_planned:,}" if self.n_planned else ""
            return f"The sweep stopped after {n_done:,}{planned} configurations. Resume it."
        counts = {"diverged": n_diverged, "failed": len(self.failures)}
        return " ".join(f"{n:,} of {n_done:,} networks {what}." for what, n in counts.items() if n)
