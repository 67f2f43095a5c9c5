"""Find what earlier attempts at a sweep have finished, in the store or waiting on disk."""

import io
import json
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nnexp.study.fingerprints import is_complete
from nnexp.study.results import Entry, Result
from nnexp.study.trial import Trial
from nnexp.tracking.finding import by_sweep
from nnexp.tracking.formats import as_csv
from nnexp.tracking.records import StoredRun

UNSAVED = "nnexp-unsaved"  # the folder where results wait while the store cannot take them


class Earlier(NamedTuple):
    sweep_id: str | None  # the sweep to go on with
    finished: dict[str, StoredRun]  # by fingerprint, from any sweep
    unfinished: list[StoredRun]


def find_earlier(runs: list[StoredRun], fingerprints: Collection[str], user: str) -> Earlier:
    """A sweep of the user's own goes on, if all that it finished belongs to this one.

    Any other stays as it is, with its own winner and report, and its matching runs are copied.
    """
    fingerprints = set(filter(is_complete, fingerprints))
    sweeps = by_sweep(runs)
    matching = [run for run in runs if run.fingerprint in fingerprints]
    progress = Counter[str]()
    for run in matching:
        if run.belongs_to(user):
            progress[run.sweep] += run.status == "FINISHED"

    def fits(sweep_id: str) -> bool:
        finished = (run for run in sweeps[sweep_id] if run.status == "FINISHED")
        return all(run.fingerprint in fingerprints for run in finished)

    sweep_id = next((each for each, _ in progress.most_common() if fits(each)), None)
    matching.sort(key=lambda run: run.sweep == sweep_id)  # so that its own runs win
    unfinished = [
        run
        for each in progress
        for run in sweeps[each]
        if run.status != "FINISHED" and (each == sweep_id or run.fingerprint in fingerprints)
    ]
    finished = {run.fingerprint: run for run in matching if run.status == "FINISHED"}
    return Earlier(sweep_id, finished, unfinished)


def keep_unsaved(folder: Path, entry: Entry) -> bool:
    """Whether the disk took what the store would not."""
    with suppress(OSError):
        file = _unsaved_file(folder, entry.trial)
        file.parent.mkdir(exist_ok=True)
        draft = file.with_suffix(".draft")
        draft.write_text(json.dumps([asdict(entry.result), as_csv(entry.curves)]))
        draft.replace(file)
        return True
    return False


def read_unsaved(folder: Path, trial: Trial) -> Entry | None:
    file = _unsaved_file(folder, trial)
    if not (is_complete(trial.fingerprint) and file.exists()):
        return None
    result, curves_csv = json.loads(file.read_text())
    return Entry(trial, Result.from_dict(result), pd.read_csv(io.StringIO(curves_csv)))


def forget_unsaved(folder: Path, trial: Trial) -> None:
    with suppress(OSError):  # it was never there, or others are still waiting
        (file := _unsaved_file(folder, trial)).unlink()
        file.parent.rmdir()


def _unsaved_file(folder: Path, trial: Trial) -> Path:
    return folder / UNSAVED / f"{trial.fingerprint}.json"
