"""Scores on published tables, in the folder that NNEXP_PUBLIC_TABLES names."""

import os
import sys
from pathlib import Path

import nnexp
from benchmarks.timing import header, row


def folder() -> Path:
    if "NNEXP_PUBLIC_TABLES" not in os.environ:
        print("Skipped: NNEXP_PUBLIC_TABLES names no folder. docs/tables.md lists the files.")
        sys.exit()
    return Path(os.environ["NNEXP_PUBLIC_TABLES"])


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
