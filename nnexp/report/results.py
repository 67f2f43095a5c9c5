"""A sweep as DataFrames."""

import io
from statistics import fmean
from typing import Any

import pandas as pd

from nnexp.config import RUN_KEYS, as_typed, flatten
from nnexp.study.results import CURVE_NAMES, Entry, Sweep
from nnexp.verdicts.advice import next_step

# After the name and the swept keys. They are all there even if every network diverged.
COLUMNS = [
    *("train_score", "val_score", "val_score_std", "gap", "best_epoch", "best_val_loss"),
    *("n_parameters", "train_score_std", "test_score", "verdict", "cause", "repeats_agreeing"),
    *("winner", "reason", "remark", "next_command", "run_id"),
]


def results_table(sweep: Sweep) -> pd.DataFrame:
    """Each row carries every setting, so that the tables of several sweeps can be joined."""
    rows = [_row(entry, sweep) for entry in sweep.entries]
    rows += [{"name": name, "winner": False, "error": error} for name, error in sweep.failures]
    first = ["name", *sweep.keys, *COLUMNS, *(["error"] if sweep.failures else []), "sweep"]
    columns = dict.fromkeys([*first, *(key for row in rows for key in row)])
    table = pd.DataFrame(rows, columns=list(columns)).assign(sweep=sweep.id)
    return table.astype({"test_score": float})


def curves_table(sweep: Sweep) -> pd.DataFrame:
    tables = [
        pd.DataFrame(_identity(entry), range(len(curves))).join(curves)
        for entry in sweep.entries
        if len(curves := pd.read_csv(io.StringIO(entry.curves_csv)))
    ]
    empty = pd.DataFrame(columns=["name", "repeat", "epoch", *CURVE_NAMES])
    return pd.concat(tables or [empty], ignore_index=True)


def references_table(sweep: Sweep) -> pd.DataFrame:
    rows = []
    for first, *others in sweep.by_setting():
        swept, data = _identity(first), first.result.data
        shared = {k: v for k, v in swept.items() if all(_identity(e)[k] == v for e in others)}
        shared.pop("name", None)
        rows += [
            shared
            | {"dataset": data.name, "model": model, "metric": data.metric}
            | {"val_score": fmean(scores), "val_score_std": pd.Series(scores).std()}
            | {"repeats": len(data.references.get(model, range(data.n_compared)))}
            for model, scores in ({"the trivial baseline": [data.chance]} | data.references).items()
        ]
    return pd.DataFrame(rows)


def _identity(entry: Entry) -> dict[str, Any]:
    return {"name": entry.name, **_as_cells(entry.swept)}


def _as_cells(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: as_typed(value) if isinstance(value, list | dict) else value
        for key, value in settings.items()
        if not key.startswith(RUN_KEYS)
    }


def _row(entry: Entry, sweep: Sweep) -> dict[str, Any]:
    result, verdict = entry.result, entry.verdict
    return {
        **_as_cells(flatten(result.config)),
        "dataset": result.data.name,
        **_identity(entry),
        "metric": result.data.metric,
        **result.summaries(),
        "train_score_std": result.spread("train_score"),
        "test_score": entry.winner.test_score if entry.winner else None,
        "verdict": verdict.label,
        "cause": verdict.cause,
        "repeats_agreeing": verdict.agreeing,
        "winner": entry.winner is not None,
        "reason": verdict.reason,
        "remark": verdict.remark,
        "next_command": next_step(entry, sweep),
        "run_id": entry.run_id or None,
    }
