"""A winner's saved pipeline, with what its held-out predictions showed. See docs/predictions.md."""

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from nnexp.checks import InputError


@dataclass(frozen=True, eq=False)
class Calibration:
    """From an estimator's probabilities to true ones, and from those to a class."""

    smoothing: float  # above 0, so that a probability of 0 can be corrected too
    scale: float  # below 1 where the estimator is too sure
    offsets: Any  # by class
    weights: Any  # by class: the answer has the largest product of weight and probability
    rarest: int  # the place of the class that a threshold is for

    def probabilities(self, raw: Any) -> Any:
        logs = np.log(np.asarray(raw, float) + self.smoothing)
        return softmax(self.scale * logs + self.offsets, axis=1)

    def decide(self, probabilities: Any) -> Any:
        """Places among the classes."""
        return np.argmax(probabilities * self.weights, axis=1)

    def reordered(self, order: Any) -> Self:
        rarest = list(order).index(self.rarest)
        return replace(
            self, offsets=self.offsets[order], weights=self.weights[order], rarest=rarest
        )

    @property
    def threshold(self) -> float | None:
        """Of two classes, the probability above which the rarer is the answer."""
        if len(self.weights) != 2:
            return None
        return float(1 - self.weights[self.rarest] / self.weights.sum())


@dataclass(frozen=True, eq=False)
class Tree:
    """A regression tree in plain arrays, by node, since scikit-learn's own may not load later."""

    columns: Any
    thresholds: Any
    children: Any  # left and right; below 0 at a leaf
    values: Any  # a column for each target

    @classmethod
    def of(cls, fitted: Any) -> Self:
        tree = fitted.tree_
        children = np.c_[tree.children_left, tree.children_right]
        return cls(tree.feature.copy(), tree.threshold.copy(), children, tree.value[:, :, 0].copy())

    def predict(self, X: Any) -> Any:
        nodes = np.zeros(X.shape[0], int)
        while (rows := np.flatnonzero(self.children[nodes, 0] >= 0)).size:
            at = nodes[rows]
            goes_right = np.ravel(X[rows, self.columns[at]]) > self.thresholds[at]
            nodes[rows] = self.children[at, goes_right.astype(int)]
        return self.values[nodes]


@dataclass(frozen=True, eq=False)
class Errors:
    """How far off a regression's held-out predictions were."""

    trees: list[Tree]  # from `with_predictions` to the usual size of a row's error
    ratios: Any  # held-out errors over their usual size: sorted, with a column for each target

    def margins(self, inputs: Any, predicted: Any, share: float) -> Any:
        """That share of the true values are no further than this from their predictions."""
        n_rows = len(self.ratios)
        rank = math.ceil(round((n_rows + 1) * share, 9))
        if rank > n_rows:
            most = math.floor(1000 * n_rows / (n_rows + 1)) / 1000
            raise InputError(
                f"interval must be {most} at most, as this model has the errors of only "
                f"{n_rows:,} held-out rows; got {share}."
            )
        X = with_predictions(inputs, predicted)
        sizes = np.mean([tree.predict(X) for tree in self.trees], axis=0)
        return sizes.reshape(predicted.shape) * self.ratios[max(rank, 1) - 1]


def with_predictions(inputs: Any, predicted: Any) -> Any:
    """Prepared rows, and what was predicted for them as further columns."""
    largest = np.finfo(np.float32).max  # which trees compute in
    columns = np.clip(predicted, -largest, largest).astype(np.float32).reshape(len(predicted), -1)
    if sparse.issparse(inputs):
        return sparse.hstack([inputs, columns], "csr")
    return np.hstack([inputs, columns])


def are_counts(y: Any) -> bool:
    return bool(y.min() >= 0 and np.all(y % 1 == 0))


def floor_for(y: Any) -> Any:
    """0 for a count. Of several targets, each one's; None where there is no count."""
    floors = [0.0 if are_counts(column) else -np.inf for column in y.reshape(len(y), -1).T]
    if 0 not in floors:
        return None
    return floors[0] if y.ndim == 1 else np.array(floors, np.float32)


def _has_probabilities(pipeline: Pipeline) -> bool:
    return hasattr(pipeline[-1], "predict_proba")


class CalibratedPipeline(Pipeline):  # type: ignore[misc]
    """A pipeline whose last step's answers are corrected by held-out predictions.

    The corrections belong to one fit. So a clone or a new fit has none.
    """

    calibration_: Calibration | None = None
    floor_: Any = None  # from `floor_for`
    errors_: Errors | None = None

    def __getitem__(self, place: Any) -> Any:
        """A slice that reaches the last step keeps the corrections."""
        part = super().__getitem__(place)
        if isinstance(place, slice) and part.steps and part[-1] is self[-1]:
            return self.with_steps(part.steps)
        return part

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        self.calibration_ = self.floor_ = self.errors_ = None
        super().fit(X, y, **params)
        return self

    def predict(self, X: Any, **params: Any) -> Any:
        if self.calibration_:
            return self.classes_[self.calibration_.decide(self.predict_proba(X, **params))]
        predicted = super().predict(X, **params)
        return predicted if self.floor_ is None else np.maximum(predicted, self.floor_)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, **params: Any) -> Any:
        raw = super().predict_proba(X, **params)
        return self.calibration_.probabilities(raw) if self.calibration_ else raw

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        return np.log(self.predict_proba(X, **params))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """Accuracy or R², of the corrected answers."""
        if self.calibration_ is None and self.floor_ is None:
            return float(super().score(X, y, sample_weight, **params))
        measure = accuracy_score if self.calibration_ else r2_score
        return float(measure(y, self.predict(X), sample_weight=sample_weight))

    def with_steps(self, steps: list[tuple[str, Any]]) -> Self:
        """The same corrections, after other steps."""
        other = copy(self)
        other.steps = steps
        return other
