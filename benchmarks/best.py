"""`experiment=best` against RealMLP and gradient boosting, on published tables."""

import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version
from io import StringIO
from statistics import geometric_mean
from typing import Any

import joblib
import numpy as np
from platformdirs import user_cache_path
from sklearn import ensemble
from sklearn.base import clone

import nnexp
from benchmarks.public import tables
from benchmarks.timing import header, row
from nnexp.data.dataset import Dataset
from nnexp.data.splitting import Split, final_split
from nnexp.python.keywords import request_of

MOST_ROWS = 3_000
SEEDS = range(3)
TUNED_ON = (
    "automobile",
    "cancer",
    "electrical_grid",
    "energy",
    "heart_disease",
    "juice",
    "satellite",
)
CACHE = user_cache_path("nnexp-benchmarks") / "peers.json"


def split_of(frame: Any, target: str, seed: int) -> tuple[Dataset, Split]:
    """The rows of the winner's refit, and the test rows."""
    trial = request_of(frame, target, None, {"seed": seed}).trials[0]
    return trial.dataset, final_split(trial.dataset, trial.data)


def error_of(predicted: Any, dataset: Dataset, split: Split) -> float:
    actual, predicted = dataset.y[split.val], np.ravel(predicted)
    if dataset.classes is None:
        return float(np.sqrt(np.mean((predicted - actual) ** 2)))
    return float(np.mean(predicted != actual))


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    """In CPU seconds, with those of the child processes that have ended."""

    def now() -> float:
        return time.process_time() + sum(os.times()[2:4])

    start = now()
    return call(), now() - start


def realmlp(dataset: Dataset, split: Split, seed: int) -> tuple[Any, Any]:
    import pytabkit

    logging.disable(logging.INFO)
    is_regression = dataset.classes is None
    kind = pytabkit.RealMLP_TD_Regressor if is_regression else pytabkit.RealMLP_TD_Classifier
    X = _with_categories(dataset)
    X = X.fillna(X.iloc[split.train].median(numeric_only=True))  # it refuses missing numbers
    return kind(device="cpu", n_threads=1, random_state=seed), X


def boosting(dataset: Dataset, split: Split, seed: int) -> tuple[Any, Any]:
    kind = "Regressor" if dataset.classes is None else "Classifier"
    model = getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=seed)
    return model, _with_categories(dataset)


def _with_categories(dataset: Dataset) -> Any:
    return dataset.X.astype(dict.fromkeys(dataset.cleaner.categories, "category"))


PEERS = {realmlp: "pytabkit", boosting: "scikit-learn"}
_warm: set[Any] = set()


def peer_result(peer: Any, dataset: Dataset, split: Split, seed: int) -> list[float]:
    """Its error and seconds. They are kept for as long as the rows and its version are the same."""
    kept = json.loads(CACHE.read_text()) if CACHE.exists() else {}
    key = f"{peer.__name__} {version(PEERS[peer])} {dataset.digest} {joblib.hash(split.val)}"
    if key not in kept:
        model, X = peer(dataset, split, seed)
        if peer not in _warm:  # a first fit imports
            _warm.add(peer)
            clone(model).fit(X.iloc[split.train], split.train_labels)
        _, seconds = timed(partial(model.fit, X.iloc[split.train], split.train_labels))
        kept[key] = [error_of(model.predict(X.iloc[split.val]), dataset, split), seconds]
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        CACHE.write_text(json.dumps(kept))
    return kept[key]


def own_result(frame: Any, target: str, dataset: Dataset, split: Split, seed: int) -> list[float]:
    """The winner's error, the seconds of one fit of its pipeline, and those of the whole search."""
    keys = {"seed": seed, "tracking": False, "n_jobs": 1}
    keys |= {} if dataset.classes is None else {"metric": "accuracy"}
    with redirect_stdout(StringIO()):  # its notes on the table
        found, search = timed(partial(nnexp.sweep, frame, target, experiment="best", **keys))
    fitted = found.model[1:]  # the peers' rows are cleaned already, too
    _, fit = timed(partial(clone(fitted).fit, dataset.rows(split.train), split.train_labels))
    return [error_of(fitted.predict(dataset.rows(split.val)), dataset, split), fit, search]


def compare() -> None:
    figures = {}
    for name, (frame, target) in tables(MOST_ROWS).items():
        splits = [(*split_of(frame, target, seed), seed) for seed in SEEDS]
        contenders = [partial(own_result, frame, target), *(partial(peer_result, p) for p in PEERS)]
        if not figures:  # imports and compilation are nobody's time
            contenders[0](*splits[0])
            header(
                "Table", "Rows", "nnexp", "RealMLP", "Boosting", "Fit", "Search", "RealMLP's fit"
            )
        (error, fit, search), (mlp, mlp_fit), (trees, _) = (
            np.mean([contender(*split) for split in splits], axis=0) for contender in contenders
        )
        row(
            name + " (tuned on)" * (name in TUNED_ON),
            f"{len(splits[0][0].y):,}",
            *(f"{it:.4g}" for it in (error, mlp, trees)),
            *(f"{it:.2f} s" for it in (fit, search, mlp_fit)),
        )
        figures[name] = error / mlp, error < trees, mlp_fit / search, mlp_fit / fit
    print()
    header("Tables", "Error against RealMLP's", "Beats boosting", "Search quicker", "Fit quicker")
    others = figures.keys() - set(TUNED_ON)
    for title, names in {"all": figures, "tuned on": TUNED_ON, "others": others}.items():
        if chosen := [figures[name] for name in names if name in figures]:
            errors, wins, *speeds = zip(*chosen, strict=True)
            ratios = (f"{geometric_mean(it):.1f}×" for it in speeds)
            row(title, f"{geometric_mean(errors):.3f}", f"{sum(wins)} of {len(wins)}", *ratios)
