"""What is reachable on a split, according to a few cheap scikit-learn models.

Curves alone cannot tell a network that is too small from data that is noisy.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from nnexp.data.preparing import Prepared
from nnexp.study.results import LINEAR

KERNEL, TREES = "an RBF support vector machine", "extra trees"
# Bounds on the cost for large data. A model fitted on a sample only understates what is reachable.
MOST_ROWS = 10_000
MOST_CELLS = 1_000_000
KERNEL_SHARE = 5  # its cost grows with the square of the rows, so it gets this much fewer


def reference_scores(prepared: Prepared, is_classification: bool) -> dict[str, float]:
    most = max(200, min(MOST_ROWS, MOST_CELLS // prepared.X_train.shape[1]))
    X, y = _sample(prepared.X_train, prepared.y_train, most)
    X_val, y_val = _sample(prepared.X_val, prepared.y_val, most // 2)
    scaler = StandardScaler().fit(X)
    X, X_val = scaler.transform(X), scaler.transform(X_val)
    trees = {"n_estimators": 12, "min_samples_leaf": 2, "random_state": 0}

    def fitted(model: Any, target: Any) -> Any:
        rows = slice(max(200, most // KERNEL_SHARE) if isinstance(model, SVC | SVR) else None)
        if len(np.unique(target[rows])) < 2:
            return np.full(len(X_val), target[0])
        return model.fit(X[rows], target[rows]).predict(X_val)

    if is_classification:
        models = {
            LINEAR: LogisticRegression(max_iter=40, tol=1e-3),
            KERNEL: SVC(C=3),
            TREES: ExtraTreesClassifier(max_features=0.3, **trees),
        }
        return {name: float(np.mean(fitted(model, y) == y_val)) for name, model in models.items()}

    y, y_val = y.reshape(len(y), -1), y_val.reshape(len(y_val), -1)
    mean, spread = y.mean(axis=0), y.std(axis=0) + 1e-300
    models = {
        LINEAR: Ridge(),
        KERNEL: SVR(C=3),
        TREES: ExtraTreesRegressor(max_features=0.5, **trees),
    }
    scores = {}
    for name, model in models.items():
        predicted = np.column_stack([fitted(model, target) for target in ((y - mean) / spread).T])
        scores[name] = float(r2_score(y_val, predicted * spread + mean))
    return scores


def _sample(X: Any, y: Any, most: int) -> tuple[Any, Any]:
    rows = np.random.default_rng(0).permutation(len(y))[:most]
    return (X[rows].toarray() if sparse.issparse(X) else X[rows]).astype(np.float64), y[rows]
