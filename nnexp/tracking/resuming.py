"""Find what earlier attempts at a sweep have finished."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from nnexp.study.results import Entry, Result
from nnexp.tracking.records import Label, StoredRun

if TYPE_CHECKING:
    from nnexp.tracking.store import Store

UNSAVED = "nnexp-unsaved"  # the folder where results wait while the store cannot take them


@dataclass(slots=True)
class Earlier:
    """The finished runs that match, by fingerprint; and the sweep to go on with, if any."""

    finished: dict[str, StoredRun] = field(default_factory=dict)
    sweep_id: str | None = None
    unfinished: list[StoredRun] = field(default_factory=list)


def find_earlier(store: "Store", fingerprints: Collection[str]) -> Earlier:
    """An earlier sweep goes on only if all that it finished belongs to this one.

    Otherwise it stays as it is, with its own winner and report, and its matching runs are copied.
    """
    sweeps: dict[str, list[StoredRun]] = defaultdict(list)
    for run in store.runs():
        sweeps[run.tags["sweep"]].append(run)
    matching = [run for runs in sweeps.values() for run in runs if run.fingerprint in fingerprints]
    progress = Counter[str]()
    for run in matching:
        progress[run.tags["sweep"]] += run.status == "FINISHED"

    def belongs(sweep_id: str) -> bool:
        return all(
            run.fingerprint in fingerprints for run in sweeps[sweep_id] if run.status == "FINISHED"
        )

    sweep_id = next((each for each, _ in progress.most_common() if belongs(each)), None)
    matching.sort(key=lambda run: run.tags["sweep"] == sweep_id)  # so that its own runs win
    unfinished = [
        run
        for each in progress
        for run in sweeps[each]
        if run.status != "FINISHED" and (each == sweep_id or run.fingerprint in fingerprints)
    ]
    return Earlier(
        {run.fingerprint: run for run in matching if run.status == "FINISHED"}, sweep_id, unfinished
    )


def clear_unfinished(store: "Store", earlier: Earlier) -> None:
    for run in earlier.unfinished:
        if run.tags["sweep"] == earlier.sweep_id:
            store.retire(run)
        else:
            store.mark_killed(run)


def take_over(store: "Store", run: StoredRun, label: Label) -> Entry:
    entry = store.entry(run)
    if run.tags["sweep"] != label.sweep:
        return copy_run(store, entry, label)
    entry.name, entry.swept = label.name, label.swept
    if label.tags().items() - run.tags.items():  # a wider sweep names its runs by more keys
        store.annotate(run.id, label.tags())
    if "cause" in run.tags:  # the verdict may change with the company
        store.remove_tag(run.id, "cause")
    return entry


def copy_run(store: "Store", entry: Entry, label: Label) -> Entry:
    return store.save(label, entry.result, store.read_file(entry.run_id, "curves.csv"))


def keep_unsaved(folder: Path, result: Result, curves_csv: str) -> bool:
    """Whether the disk took what the store would not."""
    with suppress(OSError):
        (folder / UNSAVED).mkdir(exist_ok=True)
        draft = folder / UNSAVED / f"{result.fingerprint}.draft"
        draft.write_text(json.dumps([asdict(result), curves_csv]))
        draft.replace(draft.with_suffix(".json"))
        return True
    return False


def unsaved_file(folder: Path, fingerprint: str) -> Path:
    return folder / UNSAVED / f"{fingerprint}.json"


def save_unsaved(store: "Store", file: Path, label: Label) -> Entry:
    result, curves_csv = json.loads(file.read_text())
    entry = store.save(label, Result.from_dict(result), curves_csv)
    file.unlink()
    with suppress(OSError):  # others are still waiting
        file.parent.rmdir()
    return entry
