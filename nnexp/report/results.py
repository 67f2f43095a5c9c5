"""A sweep's results as a DataFrame."""

from typing import Any

import pandas as pd

from nnexp.study.results import Entry, Sweep, Verdict, as_typed
from nnexp.study.verdict import judge_sweep
from nnexp.tracking.location import Location


def load_results(
    sweep: str | None = None, *, uri: str | None = None, experiment: str = "nnexp"
) -> pd.DataFrame:
    """A row for each configuration of a sweep, by default the latest, as in its `results.csv`.

    `uri` and `experiment` are the command line's `tracking.uri` and `tracking.experiment`.
    """
    from nnexp.tracking.store import Store  # slow to import

    store = Store(Location.of(uri, experiment))
    stored = store.sweep(store.find_sweep(sweep))
    return results_table(stored, judge_sweep(stored))


def results_table(sweep: Sweep, verdicts: dict[str, Verdict]) -> pd.DataFrame:
    rows = [_row(entry, verdicts[entry.run_id]) for entry in sweep.entries]
    rows += [{"name": name, "winner": False, "error": error} for name, error in sweep.failures]
    return pd.DataFrame(rows).assign(sweep=sweep.id)


def _row(entry: Entry, verdict: Verdict) -> dict[str, Any]:
    return {
        "name": entry.name,
        **{
            key: as_typed(value) if isinstance(value, list | dict) else value
            for key, value in entry.swept.items()
        },
        **entry.result.summaries(),
        "train_score_std": entry.result.spread("train_score"),
        "test_score": entry.winner.test_score if entry.winner else None,
        "verdict": verdict.label,
        "cause": verdict.cause,
        "repeats_agreeing": verdict.agreeing,
        "winner": entry.winner is not None,
        "reason": verdict.reason,
        "remark": verdict.remark,
        "next_command": verdict.next_command,
        "run_id": entry.run_id,
    }
