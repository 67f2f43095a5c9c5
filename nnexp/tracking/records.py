"""Plain values that go to and from the store. They need no MLflow."""

import json
from dataclasses import dataclass
from typing import Any

PIPELINE_FILE = "model.skops"


@dataclass(frozen=True, slots=True)
class Label:
    """What ties a run to its sweep."""

    sweep: str
    command: str
    name: str
    swept: dict[str, Any]

    def tags(self) -> dict[str, str]:
        return {
            "sweep": self.sweep,
            "mlflow.runName": self.name,
            "nnexp.command": self.command,
            "nnexp.swept": json.dumps(self.swept),
        }


@dataclass(frozen=True, slots=True)
class StoredRun:
    id: str
    status: str
    tags: dict[str, str]

    @property
    def fingerprint(self) -> str:
        return self.tags["nnexp.fingerprint"]


@dataclass(frozen=True, slots=True)
class PackedModel:
    """A pipeline with all that describes it, since whoever logs it does not import scikit-learn."""

    content: bytes
    trusted_types: list[str]
    format: int
    name: str
    description: str
    task: str  # classifier or regressor
    columns: list[str | None]  # None where they go by position
    code_columns: list[str]  # their categories look like numbers
    example: Any
    example_output: Any
    code_paths: list[str]  # the user's own activation
