"""Plain values that go to and from MLflow's process."""

from dataclasses import dataclass, field
from typing import Any

LONGEST_VALUE = 5000  # of a tag or a parameter
Point = tuple[str, float, int]  # key, value, step


@dataclass(frozen=True, slots=True)
class NewRun:
    status: str
    tags: dict[str, str]
    parameters: dict[str, str]
    metrics: list[Point] = field(default_factory=list)  # each key's in the order of their steps
    files: dict[str, str] = field(default_factory=dict)  # name: text


@dataclass(frozen=True, slots=True)
class StoredRun:
    id: str
    status: str
    tags: dict[str, str]
    metrics: dict[str, float]
    start_time: float  # seconds since 1970

    @property
    def fingerprint(self) -> str:
        return self.tags["nnexp.fingerprint"]

    @property
    def sweep(self) -> str:
        return self.tags["sweep"]

    @property
    def is_winner(self) -> bool:
        return self.tags.get("winner") == "true"

    def belongs_to(self, user: str) -> bool:
        return self.tags.get("mlflow.user", user) == user  # format 1 names no user


@dataclass(frozen=True, slots=True)
class Comparison:
    """Runs that share their charts in MLflow's UI."""

    key: str
    label: str  # tells it from its sweep's other comparisons
    command: str
    tags: dict[str, str]  # that its runs have
    keys: dict[str, bool]  # those swept, and whether each is a number
    curves: list[str]  # accuracy or r2
    metrics: list[str]
    is_lower_better: bool
    winners: dict[str, str]  # name and verdict by run id, the best first


@dataclass(frozen=True, slots=True)
class PackedModel:
    """A pipeline with all that describes it, since whoever logs it does not import scikit-learn."""

    content: bytes
    serialization: str  # skops or cloudpickle
    trusted_types: list[str]
    format: int
    name: str
    description: str
    task: str  # classifier or regressor
    columns: list[str | None]  # None where they go by position
    code_columns: list[str]  # their categories, such as 1.50, would be lost as numbers
    example: Any
    example_output: Any
    code_paths: list[str]  # the user's own modules that it needs
    libraries: list[str]  # the distributions that it needs, beyond nnexp's own
