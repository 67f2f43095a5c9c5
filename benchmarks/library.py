"""`nnexp.sweep` in Python: against GridSearchCV, and with each feature on small and large data."""

import io
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_classification, make_friedman1, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import nnexp
from benchmarks.commands import NNEXP, empty_folder, run
from benchmarks.peers import mlp_settings
from benchmarks.timing import best_times, header, row
from nnexp.data.preparing import prepare
from nnexp.data.splitting import draw_split


def _quietly(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return call(*arguments, **keywords)


def _seconds(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> str:
    start = time.perf_counter()
    _quietly(call, *arguments, **keywords)
    return f"{time.perf_counter() - start:.1f} s"


def against_grid_search() -> None:
    X, y = load_digits(return_X_y=True)
    sweep = partial(_quietly, nnexp.sweep, hidden=[1, 2, 3], width=[8, 64], tracking=False)
    trial = sweep("digits")._sweep.entries[0].trial
    splits = [draw_split(trial.dataset, trial.data, repeat) for repeat in range(5)]
    shapes = [(width,) * depth for depth in (1, 2, 3) for width in (8, 64)]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), MLPClassifier(**mlp_settings(100))),
        {"mlpclassifier__hidden_layer_sizes": shapes},
        cv=[(split.train, split.val) for split in splits],
        n_jobs=2,
    )
    contenders = {
        "GridSearchCV": lambda: search.fit(X.astype(np.float32), y),
        '`nnexp.sweep("digits")`': lambda: sweep("digits"),
        "`nnexp.sweep(X, y)`, which adds gradient boosting": lambda: sweep(X, y),
    }
    times = best_times(contenders, rounds=2)
    header("Six networks on digits", "time", "ratio")
    for name, seconds in times.items():
        row(name, f"{seconds:.2f} s", f"{times['GridSearchCV'] / seconds:.1f}×")


def against_bare_fits() -> None:
    """Bare is the same networks' fits, with validation curves, on two threads."""
    wide_data = make_classification(4000, 400, n_informative=40, n_classes=10, random_state=0)
    moons = make_moons(1000, noise=0.25, random_state=0)
    many = {"hidden": [1, 2], "width": range(2, 42, 2), "l2": list(np.geomspace(1e-5, 0.1, 10))}
    cases: dict[str, tuple[Any, dict[str, Any]]] = {
        "4,000 × 400, ten classes; 2 networks": (wide_data, {"hidden": [1, 2], "epochs": 15}),
        "50,000 × 20, a regression; 3 networks": (
            make_friedman1(50_000, 20, noise=1, random_state=0),
            {"hidden": [1, 2, 3], "epochs": 10},
        ),
        "digits; 6 networks": (
            load_digits(return_X_y=True),
            {"hidden": [1, 2, 3], "width": [8, 64]},
        ),
        "moons; 400 configurations": (moons, many | {"epochs": 30}),
    }
    header("Work", "Bare", "Sweep", "Into MLflow", "More for each run")
    for name, (data, keys) in cases.items():
        sweep = partial(_quietly, nnexp.sweep, *data, **keys)
        trials = [entry.trial for entry in sweep(tracking=False)._sweep.entries]
        with empty_folder() as folder, chdir(folder):
            contenders = {"bare": _bare(trials), "sweep": partial(sweep, tracking=False)}
            bare, alone, stored = best_times(contenders | {"stored": sweep}, rounds=2).values()
        each = f"{1e3 * (stored - alone) / len(trials):.0f} ms" if len(trials) > 100 else ""
        row(name, *(f"{seconds:.2f} s" for seconds in (bare, alone, stored)), each)


def _bare(trials: list[Any]) -> Callable[[], Any]:
    dataset, settings = trials[0].dataset, trials[0].data
    splits = [prepare(dataset, draw_split(dataset, settings, at), settings) for at in range(5)]
    jobs = [(trial.model.estimator(), rows) for trial in trials for rows in splits]

    def fit(net: Any, rows: Any) -> None:
        net.fit(rows.X_train, rows.y_train, X_val=rows.X_val, y_val=rows.y_val)

    def fit_all() -> None:
        with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
            list(pool.map(fit, *zip(*jobs, strict=True)))

    return fit_all


def _table(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(n_rows, 12))).add_prefix("x")
    table["shop"] = rng.choice(list("abcdefg"), n_rows)
    table["who"], table["day"] = (
        rng.integers(n_rows // 8, size=n_rows),
        rng.integers(900, size=n_rows),
    )
    return table.assign(
        y=np.sin(2 * table.x0) + table.x1 * table.x2 + rng.normal(size=n_rows) > 0.5
    )


def wide() -> None:
    tables = [_table(1_000), _table(50_000)]
    features: dict[str, dict[str, Any]] = {
        "nothing else": {},
        "`metric=roc_auc`": {"metric": "roc_auc"},
        "`group`": {"group": "who"},
        "`order`": {"order": "day"},
        "`ensemble=5`": {"ensemble": 5},
        "`residual`, at depths 4 to 6": {"hidden": [4, 5, 6], "residual": True},
    }
    sweep = partial(nnexp.sweep, hidden=[1, 2, 3], epochs=20, tracking=False)
    _quietly(sweep, tables[0])
    header("`hidden=[1, 2, 3]`, 20 epochs, with", "1,000 rows", "50,000 rows")
    for name, keys in features.items():
        row(name, *(_seconds(sweep, table, **keys) for table in tables))
    cells: dict[str, list[str]] = {
        "MLflow": [],
        "`load_sweep`": [],
        "`export`": [],
        "`predict --model`": [],
    }
    for table in tables:
        with empty_folder() as folder, chdir(folder):
            table.to_csv("t.csv", index=False)
            cells["MLflow"].append(_seconds(sweep, table, tracking=True))
            cells["`load_sweep`"].append(_seconds(nnexp.load_sweep))
            for name, words in (
                ("`export`", "export m"),
                ("`predict --model`", "predict t.csv --model m"),
            ):
                cells[name].append(f"{run([*NNEXP, *words.split()], folder):.1f} s")
    for name, seconds in cells.items():
        row(name, *seconds)
