"""A sweep's results as a DataFrame."""

from typing import Any

import pandas as pd

from nnexp.study.results import Entry, Sweep, Verdict, as_typed
from nnexp.study.verdict import judge_sweep
from nnexp.tracking.location import Location

# After the name and the swept keys. They are all there even if every network diverged.
COLUMNS = [
    *("train_score", "val_score", "val_score_std", "gap", "best_epoch", "best_val_loss"),
    *("n_parameters", "train_score_std", "test_score", "verdict", "cause", "repeats_agreeing"),
    *("winner", "reason", "remark", "next_command", "run_id"),
]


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
    columns = ["name", *sweep.keys, *COLUMNS, *(["error"] if sweep.failures else [])]
    return pd.DataFrame(rows, columns=columns).assign(sweep=sweep.id)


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
