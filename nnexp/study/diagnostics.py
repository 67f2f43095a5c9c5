"""Measurements of a fitted network beyond its curves. None of them touches the test rows."""

import base64
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nnexp.data.dataset import Dataset, Indices
from nnexp.data.preparing import Prepared, transform
from nnexp.estimators.base import BaseNetwork
from nnexp.network import NeuralNetwork

GRADIENT_ROWS = 1000
BOUNDARY_PIXELS = 128
BOUNDARY_POINTS = 200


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


def decision_boundary(
    estimator: Any, dataset: Dataset, prepared: Prepared
) -> dict[str, Any] | None:
    """The predicted class over the plane, and some training points, where there are two inputs."""
    names, classes = dataset.cleaner.columns, dataset.classes
    if classes is None or len(classes) > 8 or len(names) != 2 or dataset.cleaner.categories:
        return None
    points = np.asarray(dataset.rows(prepared.split.train), float)
    shown = np.flatnonzero(np.isfinite(points).all(axis=1))
    if not len(shown):
        return None
    low, high = points[shown].min(axis=0), points[shown].max(axis=0)
    margin = np.where(high > low, high - low, 1) * 0.06
    axes = np.linspace(low - margin, high + margin, BOUNDARY_PIXELS).T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    inputs = transform(
        prepared.preprocessor, pd.DataFrame(grid, columns=names) if dataset.is_table else grid
    )
    pixels = np.searchsorted(classes, estimator.predict(inputs)).astype(np.uint8)
    shown = np.random.default_rng(0).permutation(shown)[:BOUNDARY_POINTS]
    return {
        "names": names,
        "extent": axes[:, [0, -1]].ravel().tolist(),
        "pixels": base64.b64encode(zlib.compress(pixels.tobytes())).decode(),
        # As whole thousandths of the extent, which keeps a large sweep's results small.
        "points": ((points[shown] - low + margin) / (high - low + 2 * margin) * 1000)
        .astype(int)
        .T.tolist(),
        "classes": np.searchsorted(classes, prepared.y_train[shown]).tolist(),
    }
