"""Scores on published tables, in the folder that NNEXP_PUBLIC_TABLES names."""

import os
import sys
from pathlib import Path

import pandas as pd

import nnexp
from benchmarks.timing import header, row

TABLES = (
    "automobile blood cancer diamond electrical_grid employee energy forest heart_disease "
    "insurance juice nba satellite telescope"
)
TARGETS = {"cancer": "Class", "juice": "Purchase"}
DROPPED = {"energy": ["Heating Load"]}


def folder() -> Path:
    if "NNEXP_PUBLIC_TABLES" not in os.environ:
        print("Skipped: NNEXP_PUBLIC_TABLES names no folder. docs/tables.md lists the files.")
        sys.exit()
    return Path(os.environ["NNEXP_PUBLIC_TABLES"])


def tables(most_rows: int | None = None) -> dict[str, tuple[pd.DataFrame, str]]:
    """PyCaret's, from the folder's `tables/`, each with its target. Rows stay in their order."""
    found = {}
    for name in os.environ.get("NNEXP_TABLES", TABLES).split():
        frame = pd.read_csv(folder() / "tables" / f"{name}.csv")
        frame = frame.drop(columns=DROPPED.get(name, []))
        target = TARGETS.get(name, frame.columns[-1])
        frame = frame.dropna(subset=target)
        if most_rows and len(frame) > most_rows:
            frame = frame.sample(most_rows, random_state=0).sort_index()
        found[name] = frame.reset_index(drop=True), target
    return found


def scores() -> None:
    files = {
        "penguins.csv": {"target": "species"},
        "car.data": {},
        "winequality-red.csv": {"task": "regression"},
    }
    found = {
        name: nnexp.sweep(folder() / name, learning_rate=0.001, tracking=False, **keys).results
        for name, keys in files.items()
    }
    textbook = nnexp.sweep(
        folder() / "pendigits.tra",
        val_path=folder() / "pendigits.tes",
        experiment="textbook",
        width=[5, 10, 25, 40],
        tracking=False,
    )
    header("File", "Validation score")
    for name, results in (found | {"pendigits, by width": textbook.results}).items():
        row(name, ", ".join(f"{score:.3f}" for score in results.val_score))
