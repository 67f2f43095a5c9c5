"""Find the winner that suits a table, and predict for its rows."""

import sys
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from sklearn.pipeline import Pipeline

from nnexp.checks import InputError
from nnexp.data.predicting import predict_file, upgraded
from nnexp.data.settings import FileFormat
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
            predictions, notes = predict_file(_pipeline_of(store, entry), path, form)
        except InputError as refusal:
            refusals.append(refusal)
        else:
            terminal.warn(
                *notes,
                f"Predicted by {entry.name} on {entry.result.data.name} (run {entry.run_id}).",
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


def _pipeline_of(store: "Store", entry: Entry) -> Pipeline:
    winner = entry.winner
    assert winner is not None
    pipeline = unpack(store.read_pipeline(winner))
    return upgraded(pipeline, winner.target, winner.columns, winner.file_columns)
