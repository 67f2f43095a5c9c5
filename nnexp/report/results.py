"""A sweep as DataFrames."""

import math
from math import nan
from statistics import fmean
from typing import Any

import pandas as pd

from nnexp.config import as_typed
from nnexp.models.protocol import CURVE_NAMES
from nnexp.report.advice import next_step
from nnexp.study.results import Entry, Sweep

# After the name and the swept keys. They are all there even if every network diverged.
COLUMNS = [
    *("verdict", "cause", "winner", "val_score", "train_score", "test_score", "test_low"),
    *("test_high", "val_score_std", "train_score_std", "gap", "best_epoch", "best_val_loss"),
    *("n_parameters", "repeats_agreeing", "reason", "remark", "next_command", "run_id"),
]


def results_table(sweep: Sweep) -> pd.DataFrame:
    """Each row carries every setting, so that the tables of several sweeps can be joined."""
    rows = [_row(entry, sweep) for entry in sweep.entries]
    rows += [
        {"name": it.name, **it.swept, "winner": False, "error": it.error} for it in sweep.failures
    ]
    first = ["name", *sweep.keys, *COLUMNS, *(["error"] if sweep.failures else []), "sweep"]
    columns = dict.fromkeys([*first, *(key for row in rows for key in row)])
    table = pd.DataFrame(rows, columns=list(columns)).assign(sweep=sweep.id)
    return table.astype(dict.fromkeys(["test_score", "test_low", "test_high"], float))


def scores_table(sweep: Sweep) -> pd.DataFrame:
    """A configuration that diverged has its rows too, without scores."""
    rows = []
    for entry in sweep.entries:
        final, n_repeats = entry.result.final, entry.trial.data.repeats
        train, val = (final[f"{side}_score"] or [nan] * n_repeats for side in ("train", "val"))
        rows += [
            _identity(entry) | {"repeat": at, "train_score": train[at], "val_score": val[at]}
            for at in range(n_repeats)
        ]
    return pd.DataFrame(rows, columns=["name", *sweep.keys, "repeat", "train_score", "val_score"])


def curves_table(sweep: Sweep) -> pd.DataFrame:
    tables = [
        pd.DataFrame(_identity(entry), entry.curves.index).join(entry.curves)
        for entry in sweep.entries
        if entry.curves is not None and len(entry.curves)
    ]
    empty = pd.DataFrame(columns=["name", "repeat", "epoch", *CURVE_NAMES])
    return pd.concat(tables or [empty], ignore_index=True)


def references_table(sweep: Sweep) -> pd.DataFrame:
    rows = []
    for first, *others in sweep.by_setting():
        data, own = first.result.data, _as_cells(first.swept)
        shared = {k: v for k, v in own.items() if all(_identity(e).get(k) == v for e in others)}
        shared |= {"dataset": data.name, "metric": data.metric}
        baseline = {
            "model": "the trivial baseline",
            "val_score": data.chance,
            "val_score_std": math.nan,
        }
        rows.append(shared | baseline | {"repeats": min(first.trial.data.repeats, 5)})
        rows += [
            shared
            | {"model": other.name, "val_score": fmean(other.scores), "repeats": len(other.scores)}
            | {"val_score_std": pd.Series(other.scores).std()}
            for other in sweep.references_for(first)
        ]
    return pd.DataFrame(rows)


def _identity(entry: Entry) -> dict[str, Any]:
    return {"name": entry.name, **_as_cells(entry.swept)}


def _as_cells(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: as_typed(value) if isinstance(value, list | dict) else value
        for key, value in settings.items()
    }


def _row(entry: Entry, sweep: Sweep) -> dict[str, Any]:
    result, verdict = entry.result, entry.verdict
    low, high = (entry.winner and entry.winner.interval) or (None, None)
    return {
        **_as_cells(entry.trial.settings),
        "dataset": result.data.name,
        **_identity(entry),
        "metric": result.data.metric,
        **result.summaries(),
        "train_score_std": result.spread("train_score"),
        "test_score": entry.winner.test_score if entry.winner else None,
        "test_low": low,
        "test_high": high,
        "verdict": verdict.label,
        "cause": verdict.cause,
        "repeats_agreeing": verdict.agreeing,
        "winner": entry.winner is not None,
        "reason": verdict.reason,
        "remark": verdict.remark,
        "next_command": next_step(entry, sweep) or None,
        "run_id": entry.run_id or None,
    }
