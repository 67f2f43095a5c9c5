"""What is reachable on a split, according to a few cheap scikit-learn models.

Curves alone cannot tell a network that is too small from data that is noisy.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from nnexp.data.preparing import Prepared
from nnexp.study.results import LINEAR

KERNEL = "an RBF support vector machine"
# Bounds on the cost for large data. A model fitted on a sample only understates what is reachable.
MOST_ROWS = 10_000
MOST_CELLS = 1_000_000
KERNEL_SHARE = 5  # its cost grows with the square of the rows, so it gets this much fewer


def _models(is_classification: bool, n_rows: int, class_weight: Any) -> dict[str, Any]:
    if class_weight is not None:  # weights cost accuracy, so only models that heed them compare
        linear = LogisticRegression(max_iter=40, tol=1e-3, class_weight=class_weight)
        return {LINEAR: linear, KERNEL: SVC(C=3, class_weight=class_weight)}
    trees = {"n_estimators": 12, "min_samples_leaf": 2, "max_features": 0.4, "random_state": 0}
    neighbours = {"n_neighbors": min(7, n_rows), "algorithm": "brute"}
    pairs = {
        LINEAR: (Ridge(), LogisticRegression(max_iter=40, tol=1e-3)),
        KERNEL: (SVR(C=3), SVC(C=3)),
        "a forest of extra trees": (ExtraTreesRegressor(**trees), ExtraTreesClassifier(**trees)),
        "a nearest-neighbour model": (
            KNeighborsRegressor(**neighbours),
            KNeighborsClassifier(**neighbours),
        ),
    }
    return {name: pair[is_classification] for name, pair in pairs.items()}


def reference_scores(
    prepared: Prepared, is_classification: bool, class_weight: Any
) -> dict[str, float]:
    most = max(200, min(MOST_ROWS, MOST_CELLS // prepared.X_train.shape[1]))
    X, y = _sample(prepared.X_train, prepared.y_train, most)
    X_val, y_val = _sample(prepared.X_val, prepared.y_val, most // 2)
    if isinstance(class_weight, dict):  # its keys may be text, whatever the labels are
        by_name = {str(label): weight for label, weight in class_weight.items()}
        class_weight = {label: by_name.get(str(label), 1) for label in np.unique(y).tolist()}
    scaler = StandardScaler().fit(X)
    X, X_val = scaler.transform(X), scaler.transform(X_val)

    def predict(name: str, model: Any, target: Any) -> Any:
        rows = slice(max(200, most // KERNEL_SHARE) if name == KERNEL else None)
        if len(np.unique(target[rows])) < 2:
            return np.full(len(X_val), target[0])
        return model.fit(X[rows], target[rows]).predict(X_val)

    def score(name: str, model: Any) -> float:
        if is_classification:
            return float(np.mean(predict(name, model, y) == y_val))
        targets = StandardScaler().fit(columns := y.reshape(len(y), -1))
        predicted = [predict(name, model, target) for target in targets.transform(columns).T]
        return float(r2_score(y_val, targets.inverse_transform(np.column_stack(predicted))))

    return {
        name: score(name, model)
        for name, model in _models(is_classification, len(y), class_weight).items()
    }


def _sample(X: Any, y: Any, most: int) -> tuple[Any, Any]:
    rows = np.random.default_rng(0).permutation(len(y))[:most]
    return (X[rows].toarray() if sparse.issparse(X) else X[rows]).astype(np.float64), y[rows]
