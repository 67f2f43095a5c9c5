"""Which stored sweep a user means, and which ones there are."""

import time
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from nnexp.tracking.location import StoreError
from nnexp.tracking.records import StoredRun

if TYPE_CHECKING:
    from nnexp.tracking.client import Client


class Listed(NamedTuple):
    id: str
    date: str
    user: str
    command: str
    winners: list[StoredRun]  # the best first
    state: str


def find_sweep(client: Client, sweep_id: str | None = None) -> str:
    """`sweep_id` if it exists; without one, the sweep that the user last started or resumed."""
    if sweep_id and (runs := client.runs(1, sweep=sweep_id)):
        return runs[0].sweep
    if not sweep_id and (run := latest(client)):
        return run.sweep
    known = ", ".join(list(by_sweep(client.runs()))[:5])
    if not known:
        raise StoreError(f"There are no sweeps at {client.location} yet.")
    wanted = repr(sweep_id) if sweep_id else f"by {client.location.user}"
    raise StoreError(f"There is no sweep {wanted} at {client.location}. The latest are {known}.")


def latest(client: Client, **tags: str) -> StoredRun | None:
    """The user's own. In a file, which may have been handed over, anyone's if there is none."""
    user, newest = client.location.user, client.runs(1, **tags)
    if not newest or newest[0].belongs_to(user):
        return next(iter(newest), None)
    own = client.runs(1, **tags, **{"mlflow.user": user})
    unnamed = (run for run in client.runs(**tags) if run.belongs_to(user))
    return own[0] if own else next(unnamed, newest[0] if client.location.file else None)


def find_winners(client: Client, wanted: str | None) -> list[StoredRun]:
    """The winners of the wanted sweep or run, by default of the latest sweep; best first."""
    name = wanted or find_sweep(client)
    if runs := [run for run in client.runs(winner="true") if name in (run.id, run.sweep)]:
        return _best_first(runs)
    for run in client.deleted_runs(winner="true"):
        if run.id == wanted:
            raise StoreError(
                f"The run {wanted} is in MLflow's bin: it was deleted, or a resume replaced it. "
                f"Restore it, or name its sweep, {run.sweep}."
            )
    remedy = "Finish a sweep first."
    if other := latest(client, winner="true"):
        remedy = f"The last sweep that has one is {other.sweep}: to use it, add that id."
    which = wanted or f"The latest sweep, {name},"
    raise StoreError(f"{which} has no winner. {remedy}")


def list_sweeps(client: Client) -> list[Listed]:
    """The latest first."""
    return [_listed(runs) for runs in by_sweep(client.runs()).values()]


def by_sweep(runs: list[StoredRun]) -> dict[str, list[StoredRun]]:
    sweeps = defaultdict(list)
    for run in runs:
        sweeps[run.sweep].append(run)
    return sweeps


def _listed(runs: list[StoredRun]) -> Listed:
    tags, finished = runs[0].tags, [run for run in runs if run.status == "FINISHED"]
    n_failed = sum(run.status == "FAILED" for run in runs)
    n_planned = int(tags.get("nnexp.planned", 0)) or len(runs)
    is_whole = len(finished) + n_failed >= n_planned and all("verdict" in r.tags for r in finished)
    state = "finished" if is_whole else f"unfinished, {len(finished):,} of {n_planned:,}"
    return Listed(
        runs[0].sweep,
        time.strftime("%Y-%m-%d %H:%M", time.localtime(max(run.start_time for run in runs))),
        tags.get("mlflow.user", ""),
        tags["nnexp.command"],
        _best_first([run for run in runs if run.is_winner]),
        f"{state}, {n_failed:,} failed" if n_failed else state,
    )


def _best_first(winners: list[StoredRun]) -> list[StoredRun]:
    return sorted(
        winners,
        key=lambda run: -float(run.tags.get("nnexp.merit", run.metrics["summary/val_score"])),
    )
