"""`experiment=best` against RealMLP and gradient boosting, on published tables."""

import json
import logging
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from statistics import fmean, geometric_mean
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
TUNED_ON = ("automobile", "cancer", "electrical_grid", "energy", "heart_disease", "juice", "satellite")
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
    start = time.process_time()
    return call(), time.process_time() - start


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


def peer_result(peer: Any, dataset: Dataset, split: Split, seed: int) -> list[float]:
    """Its error and seconds. They are kept for as long as the rows and its version are the same."""
    kept = json.loads(CACHE.read_text()) if CACHE.exists() else {}
    key = f"{peer.__name__} {version(PEERS[peer])} {dataset.digest} {joblib.hash(split.val)}"
    if key not in kept:
        model, X = peer(dataset, split, seed)
        _, seconds = timed(partial(model.fit, X.iloc[split.train], split.train_labels))
        kept[key] = [error_of(model.predict(X.iloc[split.val]), dataset, split), seconds]
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        CACHE.write_text(json.dumps(kept))
    return kept[key]
