"""What scikit-learn's models reach on a split. Curves alone cannot tell weak from noisy."""

from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from nnexp.data.preparing import Prepared
from nnexp.data.settings import BuiltIn
from nnexp.estimators.fitting import HALT
from nnexp.study.results import BOOSTING
from nnexp.study.trial import Trial

KERNEL = "an RBF support vector machine"
# Bounds on the cost for large data. A model fitted on a sample only understates what is reachable.
MOST_CELLS = 5_000_000
MOST_ROWS = {BOOSTING: 100_000, KERNEL: 2_000}
MOST_ROWS_OTHERWISE = 10_000
MOST_TREES = 2_000  # boosting grows one for each class in each round
FEW_CLASSES = 3  # with more, boosting takes longer than a sweep's networks


def reference_scores(trial: Trial, prepared: Prepared, repeat: int) -> dict[str, float]:
    """Costly boosting begins with the first repeat alone: see `by_model`."""
    models = _models(trial, len(prepared.y_train))
    if repeat and len(trial.dataset.class_sizes) > FEW_CLASSES:
        models.pop(BOOSTING, None)
    return _scores(trial, prepared, models)


def by_model(
    trial: Trial, splits: list[Prepared], scores: list[dict[str, float]]
) -> dict[str, list[float]]:
    """Each model's scores on every split, or on the first alone. Boosting goes on if it leads."""
    first = scores[0]
    if max(first, key=lambda name: trial.metric.sign * first[name], default=None) == BOOSTING:
        boosting = {BOOSTING: _models(trial, 0)[BOOSTING]}
        scores = [
            known if BOOSTING in known else known | _scores(trial, split, boosting)
            for split, known in zip(splits, scores, strict=True)
        ]
    everywhere = set(first).intersection(*scores)
    return {
        name: [each[name] for each in scores] if name in everywhere else [first[name]]
        for name in first
    }


def _scores(trial: Trial, prepared: Prepared, models: dict[str, Any]) -> dict[str, float]:
    most = max(200, MOST_CELLS // prepared.X_train.shape[1])
    X, y = _sample(prepared.X_train, prepared.y_train, min(most, MOST_ROWS[BOOSTING]))
    X_val, y_val = _sample(prepared.X_val, prepared.y_val, min(most, MOST_ROWS_OTHERWISE))
    scaler = StandardScaler().fit(X)
    X, X_val = scaler.transform(X), scaler.transform(X_val)
    scores = {}
    for name, model in models.items():
        if HALT.get([0])[0]:
            raise CancelledError
        rows = slice(min(MOST_ROWS.get(name, MOST_ROWS_OTHERWISE), max(200, most // 5)))
        rows = slice(None) if name == BOOSTING else rows
        is_weighted = trial.metric.wants_balance and has_fit_parameter(model, "sample_weight")
        weights = (
            {"sample_weight": compute_sample_weight("balanced", y[rows])} if is_weighted else {}
        )
        # It may lack the probabilities that the metric needs, or its sample a class.
        with suppress(AttributeError, KeyError, ValueError):
            scores[name] = trial.score(model.fit(X[rows], y[rows], **weights), X_val, y_val)
    return scores


def _models(trial: Trial, n_rows: int) -> dict[str, Any]:
    dataset = trial.dataset
    trees = {"n_estimators": 12, "min_samples_leaf": 2, "max_features": 0.4, "random_state": 0}
    near = {"n_neighbors": min(7, n_rows), "algorithm": "brute"}
    rounds = {
        "max_iter": min(100, MOST_TREES // max(len(dataset.class_sizes), 1)),
        "random_state": 0,
    }
    pairs = {
        "a linear model": (Ridge(), LogisticRegression(max_iter=40, tol=1e-3)),
        KERNEL: (TransformedTargetRegressor(SVR(C=3), transformer=StandardScaler()), SVC(C=3)),
        "a forest of extra trees": (ExtraTreesRegressor(**trees), ExtraTreesClassifier(**trees)),
        "a nearest-neighbour model": (KNeighborsRegressor(**near), KNeighborsClassifier(**near)),
        BOOSTING: (
            HistGradientBoostingRegressor(**rounds),
            HistGradientBoostingClassifier(**rounds),
        ),
    }
    if isinstance(trial.data.source, BuiltIn):  # it takes longer than a toy set's whole sweep
        del pairs[BOOSTING]
    models = {name: pair[dataset.classes is not None] for name, pair in pairs.items()}
    if dataset.y.ndim == 2:
        return {name: MultiOutputRegressor(model) for name, model in models.items()}
    return models


def _sample(X: Any, y: Any, most: int) -> tuple[Any, Any]:
    rows = np.random.default_rng(0).permutation(len(y))[:most]
    return (X[rows].toarray() if sparse.issparse(X) else X[rows]).astype(np.float64), y[rows]
