"""The key `measure`: more about a network than its curves. None of it touches the test rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nnexp.checks import InputError
from nnexp.data.dataset import Indices
from nnexp.data.preparing import Prepared
from nnexp.engine import parts
from nnexp.engine.layout import matrices
from nnexp.estimators.measures import MEASURES
from nnexp.estimators.probing import bound
from nnexp.models.protocol import CURVE_NAMES, Fit

ONCE = ("gradients", "bias_variance")  # all others are measured by epoch
GRADIENT_ROWS = 1000
MOST_EPOCHS = 50


class Measures:
    def __init__(self, given: list[Any], params: dict[str, Any]) -> None:
        self._params = params
        self._once = [each for each in given if each in ONCE]
        self._by_epoch: dict[str, Any] = {}
        for each in given:
            parts.check_name("measure", each, [*ONCE, *MEASURES])
            name = parts.name_of(each).rpartition(".")[2].strip("<>")
            if name in (*self._by_epoch, *CURVE_NAMES, "name", "repeat", "epoch"):
                raise InputError(f"measure: the curves have a column {name} already. Rename it.")
            if each not in ONCE:
                self._by_epoch[name] = MEASURES.get(each, each)

    def code(self) -> list[parts.Function]:
        return [parts.own_functions("measure", each)[0] for each in self._by_epoch.values()]

    def keywords(self) -> list[str]:
        return [name for each in self.code() for name in parts.keywords_of("measure", each)]

    def pauses(self, epochs: int, has_patience: bool) -> list[int]:
        """The fit adds its last epoch. With patience, that may come at any time."""
        if not self._by_epoch:
            return []
        space = np.geomspace if has_patience else np.linspace
        return sorted({*space(1, epochs, MOST_EPOCHS).round().astype(int).tolist()})

    def of_repeat(self, fit: Fit, rows: Prepared, pauses: Sequence[int]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if "gradients" in self._once:
            found["gradients"] = gradient_sizes(fit.estimator, rows)
        if "bias_variance" in self._once:
            found["errors"] = rows.split.val, validation_errors(fit.estimator, rows)
        if self._by_epoch:
            wanted = {*pauses, len(fit.curves)}
            states = {epoch: state for epoch, state in fit.snapshots if epoch in wanted}
            columns = {
                name: [self._measured(each, state, rows) for state in states.values()]
                for name, each in self._by_epoch.items()
            }
            found["by_epoch"] = pd.DataFrame(columns, list(states))
        return found

    def _measured(self, measure: Any, state: Any, rows: Prepared) -> Any:
        """On copies, so that nothing it does reaches other fits."""
        X, y = rows.X_train.copy(), rows.y_train.copy()
        return bound("measure", measure, self._params)(state, X, y)


def combined(repeats: list[dict[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if gradients := [each["gradients"] for each in repeats if "gradients" in each]:
        found["gradients"] = np.mean(gradients, axis=0).tolist()
    errors = [each["errors"] for each in repeats if "errors" in each]
    if errors and (shares := bias_and_variance(errors)):
        found["bias_variance"] = shares
    if tables := [each["by_epoch"] for each in repeats if "by_epoch" in each]:
        means = pd.concat(tables).replace([np.inf, -np.inf], np.nan).groupby(level=0).mean()
        present = {name: column.dropna() for name, column in means.items()}
        found["by_epoch"] = {it: [c.index.tolist(), c.tolist()] for it, c in present.items()}
    return found


def gradient_sizes(estimator: Any, prepared: Prepared) -> list[float]:
    """The root mean square of each layer's weight gradient, before the first step."""
    X, y, dtype = prepared.X_train, prepared.y_train, np.dtype(np.float32)
    initial = estimator.initial_network(X.shape[1], dtype, prepared.split.seed)
    rows = slice(None, None, 1 + len(y) // GRADIENT_ROWS)
    examples = estimator.examples_of(X[rows], y[rows], dtype)
    _, gradient = initial.gradient_on(examples, estimator.loss, estimator.params)
    layers = matrices(gradient.astype(float), initial.sizes)
    return [float(np.sqrt(np.mean(layer[:-1] ** 2))) for layer in layers]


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
