"""How sure a winner's test score is, and which columns it rests on."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import binomtest
from sklearn.base import BaseEstimator
from sklearn.inspection import permutation_importance
from sklearn.utils import Tags

from nnexp.data.dataset import Dataset, Indices
from nnexp.data.preparing import Prepared
from nnexp.study.trial import Trial

RESAMPLES = 200
MOST_RESAMPLED_ROWS = 5_000  # beyond these the interval is narrowed by the square root
PERMUTED_ROWS = 1_000
MOST_PERMUTED_COLUMNS = 200


class _Replay(BaseEstimator):  # type: ignore[misc]
    """Gives a scorer an estimator's answers again, for the row numbers that it passes as X."""

    def __init__(self, estimator: Any, X: Any) -> None:
        self.estimator, self._predicted = estimator, estimator.predict(X)
        if hasattr(estimator, "classes_"):
            self.classes_ = estimator.classes_
        if hasattr(estimator, "predict_proba"):
            self._probabilities = estimator.predict_proba(X)

    def predict(self, rows: Indices) -> Any:
        return self._predicted[rows]

    def predict_proba(self, rows: Indices) -> Any:
        return self._probabilities[rows]

    def __sklearn_tags__(self) -> Tags:
        return self.estimator.__sklearn_tags__()


def interval(trial: Trial, estimator: Any, tested: Prepared, score: float) -> list[float] | None:
    """95%: Wilson's for the accuracy of independent rows, and otherwise by the bootstrap."""
    y, blocks = tested.y_val, _blocks(trial.dataset, tested.split.val)
    if trial.metric_name == "accuracy" and (len(blocks) == len(y) or score == 1):
        n = len(blocks)
        return [*map(float, binomtest(round(score * n), n).proportion_ci(method="wilson"))]
    share = min(1, max(MOST_RESAMPLED_ROWS / len(y), 10 / len(blocks)))
    rng, replay, scores = np.random.default_rng(0), _Replay(estimator, tested.X_val), []
    for _ in range(RESAMPLES):
        drawn = rng.integers(len(blocks), size=round(share * len(blocks)))
        rows = np.concatenate([blocks[at] for at in drawn]) if len(blocks) < len(y) else drawn
        with suppress(AttributeError, IndexError, ValueError):  # the sample may lack a class
            scores.append(trial.score(replay, rows, y[rows]))
    if len(scores) < RESAMPLES / 2 or len(blocks) < 2:
        return None
    return [
        score + (end - score) * share**0.5 for end in np.quantile(scores, [0.025, 0.975]).tolist()
    ]


def _blocks(dataset: Dataset, rows: Indices) -> list[Indices]:
    """The positions in `rows` that are not independent: a group's, or a stretch of time's."""
    if dataset.order is not None:
        return np.array_split(np.argsort(dataset.order[rows]), round(len(rows) ** 0.5))
    groups = rows if dataset.groups is None else dataset.groups[rows]
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def importances(trial: Trial, pipeline: Any, unseen: Indices) -> dict[str, float]:
    """How much the score on `unseen` rows worsens when a column is shuffled; the most first."""
    dataset, names = trial.dataset, trial.dataset.cleaner.columns
    if sparse.issparse(dataset.X) or not 1 < len(names) <= MOST_PERMUTED_COLUMNS:
        return {}
    # Few rows are taken several times, which averages over as many shuffles.
    val = np.random.default_rng(0).permutation(unseen)[: 5 * PERMUTED_ROWS]
    rows = np.tile(val, max(1, PERMUTED_ROWS // len(val)))
    found = permutation_importance(
        pipeline,
        dataset.rows(rows),
        dataset.y[rows],
        scoring=trial.metric.scorer_for(dataset),
        n_repeats=1,
        random_state=0,
    )
    losses = pd.Series(found.importances_mean, names).dropna()
    return dict(losses.sort_values(ascending=False, kind="stable").round(6).items())
