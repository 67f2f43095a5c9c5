"""What a sweep found, as plain data. `Result` and `Winner` are also what MLflow stores as JSON."""

import json
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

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
    config: dict[str, Any]
    overrides: dict[str, str]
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
    def is_constrained(self) -> bool:
        """Whether the penalty or the dropout is strong enough to hold a network back."""
        return bool(self.config["l2"] >= 0.003 or self.config["dropout"] >= 0.3)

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
    label: str  # underfit, good, overfit, diverged or inconclusive
    cause: str | None
    reason: str  # the figures behind it
    agreeing: int  # how many repeats, each judged alone, point the same way
    next_command: str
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


@dataclass(slots=True)
class Entry:
    """A result in its sweep."""

    run_id: str
    name: str
    swept: dict[str, Any]
    result: Result
    winner: Winner | None = None


@dataclass(slots=True)
class Sweep:
    id: str
    command: str
    entries: list[Entry] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # (name, error)

    @property
    def keys(self) -> list[str]:
        return list({key: None for entry in self.entries for key in entry.swept})

    def by_setting(self, *keys: str) -> list[list[Entry]]:
        """The entries that share their splits, and their values for `keys`."""
        groups: dict[str, list[Entry]] = {}
        for entry in self.entries:
            values = [as_typed(entry.result.config[key]) for key in keys]
            groups.setdefault(str([entry.result.data.setting, values]), []).append(entry)
        return list(groups.values())


def as_typed(value: Any) -> str:
    """A value as the command line spells it."""
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{as_typed(item)}" for key, item in value.items()) + "}"
    return value if isinstance(value, str) else json.dumps(value)


def as_shown(value: Any) -> str:
    """Like `as_typed`, but without the sixteen digits of a number that a sweeper drew."""
    return f"{value:.6g}" if isinstance(value, float) and len(repr(value)) > 12 else as_typed(value)
