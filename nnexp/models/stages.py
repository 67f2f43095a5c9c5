"""Fit a scikit-learn estimator, and see its answers after each stage or epoch if it has any."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from nnexp.estimators.fitting import HALT

EPOCH_PARAMETERS = ("max_iter", "max_epochs")  # scikit-learn's, and skorch's


def answer(estimator: Any, X: Any) -> Any:
    """Probabilities where it has them."""
    return (
        estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else estimator.predict(X)
    )


def fit_in_stages(
    estimator: Any, X: Any, y: Any, watched: list[Any], options: dict[str, Any]
) -> Iterator[list[Any]]:
    """Yields its `answer` for each of `watched`, if it has stages. At the end it is fitted."""
    if type(estimator) is Pipeline and len(estimator) > 1:
        last = estimator[-1]
        if _is_staged(last) or _epoch_parameter(last):
            head = estimator[:-1]
            X = head.fit_transform(X, y)
            estimator.steps[:-1] = head.steps
            yield from fit_in_stages(last, X, y, [*map(head.transform, watched)], options)
            return
    if parameter := _epoch_parameter(estimator):
        yield from _by_epoch(estimator, parameter, X, y, watched)
        return
    estimator.fit(X, y, **options)
    if watched and _is_staged(estimator):
        staged = getattr(estimator, "staged_predict_proba", estimator.staged_predict)
        yield from map(list, zip(*map(staged, watched), strict=True))


def _is_staged(estimator: Any) -> bool:
    return hasattr(estimator, "staged_predict")


def _epoch_parameter(estimator: Any) -> str | None:
    """Where `partial_fit` is an epoch of `fit`. It refuses to stop early, or to balance classes."""
    if not hasattr(estimator, "partial_fit"):
        return None
    parameters = estimator.get_params(deep=False)
    if parameters.get("early_stopping") or parameters.get("class_weight") == "balanced":
        return None
    return next((name for name in EPOCH_PARAMETERS if parameters.get(name)), None)


def _by_epoch(estimator: Any, parameter: str, X: Any, y: Any, watched: list[Any]) -> Iterator[Any]:
    """Like `fit`, it ends once `n_iter_no_change` epochs have not lowered its loss by `tol`."""
    n_epochs, tolerance = getattr(estimator, parameter), getattr(estimator, "tol", None)
    classes = {"classes": np.unique(y)} if is_classifier(estimator) else {}
    patience = getattr(estimator, "n_iter_no_change", n_epochs)
    lowest, lowest_epoch = np.inf, 0
    setattr(estimator, parameter, 1)  # skorch's `partial_fit` runs them all
    for epoch in count(1):
        if HALT.get([0])[0]:
            raise CancelledError
        estimator.partial_fit(X, y, **classes)
        if watched:
            yield [answer(estimator, rows) for rows in watched]
        if tolerance is not None:
            loss = estimator.loss_ if hasattr(estimator, "loss_") else -estimator.score(X, y)
            lowest_epoch = epoch if loss < lowest - tolerance else lowest_epoch
            lowest = min(lowest, loss)
        if epoch == n_epochs or (tolerance is not None and epoch - lowest_epoch > patience):
            break
    setattr(estimator, parameter, n_epochs)
