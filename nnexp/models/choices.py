"""From the key `estimator` to a scikit-learn estimator that is not fitted yet."""

from functools import partial
from typing import Any

from sklearn import ensemble, linear_model, neighbors, svm
from sklearn.base import clone

from nnexp.checks import InputError, check_choice, imported

NETWORK = "network"
_TREES = {"n_estimators": 12, "min_samples_leaf": 2, "max_features": 0.4}
# For numbers, and for classes.
SHORT_NAMES = {
    "linear": (linear_model.Ridge, partial(linear_model.LogisticRegression, tol=1e-3)),
    "svm": (partial(svm.SVR, C=3), partial(svm.SVC, C=3)),
    "forest": (
        partial(ensemble.ExtraTreesRegressor, **_TREES),
        partial(ensemble.ExtraTreesClassifier, **_TREES),
    ),
    "neighbours": (
        partial(neighbors.KNeighborsRegressor, algorithm="brute"),
        partial(neighbors.KNeighborsClassifier, algorithm="brute"),
    ),
    "boosting": (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier),
}


def is_short_name(given: Any) -> bool:
    return isinstance(given, str) and given in SHORT_NAMES


def new_estimator(given: Any, *, for_classes: bool) -> Any:
    """`given` is a short name, an estimator, a class or function that makes one, or its name."""
    found = given
    if isinstance(given, str) and "." in given:
        found = imported("estimator", given)
    elif isinstance(given, str):
        check_choice("estimator", given, [NETWORK, *SHORT_NAMES])
        found = SHORT_NAMES[given][for_classes]
    try:
        if isinstance(found, type) or not hasattr(found, "fit"):
            found = found()
        found = clone(found)
    except Exception as error:  # the user's own code runs here
        raise InputError(f"estimator must be a scikit-learn estimator: {error}") from error
    return found
