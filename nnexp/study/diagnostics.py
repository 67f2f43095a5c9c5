"""Measurements of a fitted network beyond its curves. None of them touches the test rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nnexp.data.dataset import Indices
from nnexp.data.preparing import Prepared
from nnexp.estimators.base import BaseNetwork
from nnexp.network import NeuralNetwork

GRADIENT_ROWS = 1000


def measure(names: list[str], estimator: Any, rows: Prepared) -> dict[str, Any]:
    """Of one repeat."""
    found: dict[str, Any] = {}
    if "gradients" in names:
        found["gradients"] = gradient_sizes(estimator, rows)
    if "bias_variance" in names:
        found["errors"] = rows.split.val, validation_errors(estimator, rows)
    return found


def combined(repeats: list[dict[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if gradients := [each["gradients"] for each in repeats if "gradients" in each]:
        found["gradients"] = np.mean(gradients, axis=0).tolist()
    errors = [each["errors"] for each in repeats if "errors" in each]
    if errors and (parts := bias_and_variance(errors)):
        found["bias_variance"] = parts
    return found


def gradient_sizes(estimator: BaseNetwork, prepared: Prepared) -> list[float]:
    """The root mean square of each layer's weight gradient, before the first step."""
    trained = estimator.network_
    initial = NeuralNetwork.random(
        trained.sizes,
        trained.activation,
        trained.output,
        trained.loss,
        residual=trained.residual,
        init=estimator.init,
        seed=prepared.split.seed,
        dtype=np.float32,
    )
    rows = slice(None, None, 1 + len(prepared.y_train) // GRADIENT_ROWS)
    targets = estimator.network_targets(prepared.y_train[rows])
    gradients = initial.loss_and_gradients(prepared.X_train[rows], targets)[1]
    return [float(np.sqrt(np.mean(np.square(weights, dtype=float)))) for weights, _ in gradients]


def validation_errors(estimator: Any, prepared: Prepared) -> NDArray[np.float64]:
    """Prediction minus truth for each validation row; for classes, in probabilities."""
    X, y = prepared.X_val, prepared.y_val
    if hasattr(estimator, "classes_"):
        return np.asarray(estimator.predict_proba(X) - (y[:, None] == estimator.classes_), float)
    return np.asarray(estimator.predict(X) - y, float).reshape(len(y), -1)


def bias_and_variance(
    repeats: list[tuple[Indices, NDArray[np.float64]]],
) -> dict[str, float] | None:
    """Split the squared error, over the rows that two or more repeats validated on.

    The variance is between those repeats' predictions. The rest is squared bias together with the
    noise in the target, which no data set can tell apart.
    """
    rows, errors = (np.concatenate(part) for part in zip(*repeats, strict=True))
    by_row = pd.DataFrame(errors).groupby(rows)
    is_shared = by_row.size() > 1
    if not is_shared.any():
        return None
    total = pd.Series((errors**2).sum(axis=1)).groupby(rows).mean()[is_shared].mean()
    variance = by_row.var().sum(axis=1)[is_shared].mean()
    return {"bias": float(total - variance), "variance": float(variance)}
