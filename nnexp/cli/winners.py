"""Find the winner that suits a table, and predict for its rows."""

import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nnexp.checks import InputError
from nnexp.data.preparing import transform
from nnexp.data.settings import FileFormat
from nnexp.data.tables.columns import TableCleaner
from nnexp.data.tables.further import read_like
from nnexp.report import terminal
from nnexp.report.spreadsheet import write_csv
from nnexp.study.results import Entry
from nnexp.study.trial import expand_home
from nnexp.tracking.packing import unpack

if TYPE_CHECKING:
    from nnexp.tracking.store import Store


def write_predictions(store: "Store", reading: Any, file: str, wanted: str | None = None) -> None:
    """`reading` is the config's `dataset` block, and `wanted` a sweep or a run."""
    path = expand_home(file)
    form = FileFormat(**{field.name: reading[field.name] for field in fields(FileFormat)})
    refusals = []
    for entry in _winners(store, wanted):
        try:
            predictions = _predict(store, entry, path, form)
        except InputError as refusal:
            refusals.append(refusal)
        else:
            terminal.warn(
                f"Predicted by {entry.name} on {entry.result.data.name} (run {entry.run_id})."
            )
            write_csv(predictions, sys.stdout.buffer)
            return
    raise refusals[0]


def _winners(store: "Store", wanted: str | None) -> list[Entry]:
    """The winners of the wanted sweep or run, or of the latest sweep that has any; best first."""
    runs = [run for run in store.runs(winner="true") if wanted in (None, run.id, run.tags["sweep"])]
    if not runs:
        raise InputError(f"{wanted or 'The store'} has no winner. Finish a sweep first.")
    entries = [store.entry(run) for run in runs if run.tags["sweep"] == runs[0].tags["sweep"]]
    return sorted(entries, key=lambda entry: -entry.result.average("val_score"))


def _predict(store: "Store", entry: Entry, path: Path, form: FileFormat) -> pd.DataFrame:
    winner = entry.winner
    assert winner is not None
    pipeline = unpack(store.read_pipeline(winner))
    cleaner = pipeline.named_steps.get("clean")
    layouts = [winner.file_columns, [name for name in winner.file_columns if name != winner.target]]
    rows, _, notes = read_like(path, form, cleaner or TableCleaner(winner.columns), layouts)
    terminal.warn(*notes)
    if cleaner is None and (gaps := rows.index[rows.isna().any(axis=1)]).size:
        raise InputError(
            f"Line {gaps[0]} of {path} has a gap, and this model was trained without any."
        )
    X = transform(pipeline["prepare"], rows if cleaner else rows.to_numpy())

    network = pipeline["network"]
    predicted = network.predict(X)
    if predicted.ndim == 2:
        return pd.DataFrame(predicted).add_prefix(f"{winner.target}_")
    columns = {winner.target: predicted}
    if hasattr(network, "classes_"):
        probabilities = np.round(network.predict_proba(X).T.astype(float), 7)
        columns |= {
            f"p({label})": p for label, p in zip(network.classes_, probabilities, strict=True)
        }
    return pd.DataFrame(columns)
