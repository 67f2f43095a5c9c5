"""Read a sweep and its models back from MLflow."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from nnexp.study.results import Entry, Sweep
from nnexp.tracking import formats
from nnexp.tracking.records import StoredRun
from nnexp.verdicts.rule import judge

if TYPE_CHECKING:
    from nnexp.tracking.client import Client


def read_sweep(client: "Client", sweep_id: str, *, with_curves: bool = False) -> Sweep:
    runs = client.runs(sweep=sweep_id)
    tags = runs[0].tags if runs else {}
    sweep = Sweep(tags.get("nnexp.command", ""), int(tags.get("nnexp.planned", 0)), sweep_id)
    for run in sorted(
        runs, key=lambda it: (float(it.tags.get("nnexp.position", "inf")), it.start_time)
    ):
        if run.status == "FINISHED":
            sweep.entries.append(read_entry(client, run, with_curves=with_curves))
        elif run.status == "FAILED":
            sweep.failures.append((run.tags["mlflow.runName"], run.tags["error"]))
    if not all("nnexp.verdict" in run.tags for run in runs if run.status == "FINISHED"):
        judge(sweep)
        by_id = {run.id: run for run in runs if run.tags["nnexp.format"] == "1"}
        for entry in sweep.entries:
            if entry.run_id in by_id:
                entry.verdict = formats.verdict_from_format_1(by_id[entry.run_id], entry.verdict)
    return sweep


def read_entry(client: "Client", run: StoredRun, *, with_curves: bool = False) -> Entry:
    entry = formats.entry_of(run, partial(client.read_file, run.id))
    if with_curves:
        entry.curves_csv = client.read_file(run.id, "curves.csv")
    return entry


def download_model(client: "Client", entry: Entry, folder: Path) -> None:
    """With `winner.json`, which a model of format 1 needs to read a table."""
    winner = entry.winner
    assert winner is not None
    client.download_model(winner.model_uri, folder)
    (folder / "winner.json").write_text(json.dumps(asdict(winner)))


@contextmanager
def model_folder(client: "Client", entry: Entry) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        download_model(client, entry, Path(folder))
        yield Path(folder)
