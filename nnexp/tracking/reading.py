"""Read a sweep and its models back from MLflow."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pandas as pd

from nnexp.study.results import Entry, Failure, Origin, Reference, Sweep
from nnexp.tracking import formats
from nnexp.tracking.records import StoredRun

if TYPE_CHECKING:
    from nnexp.tracking.client import Client


def read_sweep(client: Client, sweep_id: str, *, with_curves: bool = False) -> Sweep:
    """As it is stored: the runs of an unfinished sweep have no verdicts."""
    runs = client.runs(sweep=sweep_id)
    entries, failures = [], []
    references: dict[str, Sequence[Reference]] = {}
    for run in sorted(runs, key=_place):
        if run.status == "FINISHED":
            entry, others = formats.entry_of(run, partial(client.read_file, run.id))
            entries.append(with_its_curves(client, entry) if with_curves else entry)
            if others:
                references[entry.result.data.setting] = others
        elif run.status == "FAILED":
            swept = json.loads(run.tags.get("nnexp.swept", "{}"))
            failures.append(Failure(run.tags["mlflow.runName"], run.tags["error"], swept))
    origin = formats.origin_of(runs[0]) if runs else Origin("")
    n_planned = int(runs[0].tags.get("nnexp.planned", 0)) if runs else 0
    return Sweep(
        origin, n_planned, sweep_id, entries=entries, failures=failures, references=references
    )


def read_entry(client: Client, run: StoredRun) -> Entry:
    return formats.entry_of(run, partial(client.read_file, run.id))[0]


def with_its_curves(client: Client, entry: Entry) -> Entry:
    text = client.read_file(entry.run_id, "curves.csv")
    return replace(entry, curves=pd.read_csv(io.StringIO(text)))


def _place(run: StoredRun) -> tuple[float, float]:
    return float(run.tags.get("nnexp.position", "inf")), run.start_time


def download_model(client: Client, entry: Entry, folder: Path) -> None:
    """With `winner.json`, which a model of format 1 needs to read a table."""
    winner = entry.winner
    assert winner is not None
    client.download_model(winner.model_uri, folder)
    (folder / "winner.json").write_text(json.dumps(asdict(winner)))


@contextmanager
def model_folder(client: Client, entry: Entry) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        download_model(client, entry, Path(folder))
        yield Path(folder)
