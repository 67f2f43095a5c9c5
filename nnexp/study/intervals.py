"""The 95% interval of a test score. docs/intervals.md gives the method and its coverage."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit
from scipy.stats import binomtest
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from nnexp.data.dataset import Dataset, Indices
from nnexp.data.preparing import Prepared
from nnexp.study.metrics import Answers
from nnexp.study.trial import Trial

FEW_ERRORS, FEW_ROWS = 9, 200  # with fewer of either, Wilson's interval can be too short
FEWEST_DRAWS, SCORER_DRAWS, MOST_DRAWS = 39, 79, 399  # for each pool; 39 reach the 2.5% quantile
WEIGHTS_AT_ONCE = 500_000
WORSE = 1.5, 2  # an added block's errors over those of the worst: at least, and at most
TAIL = 0.28  # for R², the worst of n blocks errs at least n to this power times their RMS

# The test rows and then the added ones: their answers, each one's block, and its mean weight.
Pool = tuple[Answers, Indices, Any]


def interval(trial: Trial, estimator: Any, tested: Prepared, score: float) -> list[float] | None:
    """None where the test rows cannot give one."""
    y, blocks = tested.y_val, _blocks(trial.dataset, tested.split.val)
    n_blocks = int(blocks.max()) + 1
    if trial.metric_name == "accuracy" and n_blocks == len(y):
        n_right = round(score * len(y))
        are_few = min(n_right, len(y) - n_right) < FEW_ERRORS or len(y) < FEW_ROWS
        method = "exact" if are_few else "wilson"
        return [*map(float, binomtest(n_right, len(y)).proportion_ci(method=method))]
    if n_blocks < 2:
        return None

    methods = [it for it in ("predict", "predict_proba") if hasattr(estimator, it)]
    is_ranking = trial.metric_name in ("roc_auc", "average_precision")
    may_need_it = trial.metric.weighted is None or (is_ranking and "predict_proba" not in methods)
    if may_need_it and hasattr(estimator, "decision_function"):
        methods.append("decision_function")
    answers = {"y": y} | {it: np.asarray(getattr(estimator, it)(tested.X_val)) for it in methods}
    answers["predict"] = answers["predict"].reshape(y.shape)
    classes = getattr(estimator, "classes_", trial.dataset.classes)
    if trial.dataset.classes is None:
        pools = _number_pools(answers, blocks, trial)
    else:
        pools = _class_pools(answers, blocks, np.asarray(classes), trial.metric.is_row_mean)

    ends = [score]
    for pool in pools:
        if trial.metric.weighted is None:
            replay = Replay(estimator, pool[0])
            if not np.isclose(replayed(trial, replay, np.arange(len(y))), score, rtol=1e-4):
                return None  # the scorer reads more than the estimator's answers
            scores = _draw(partial(_resampled, trial, replay, len(y)), pool, SCORER_DRAWS)
        else:
            scores = _draw(trial.metric.weighted(pool[0], classes, trial.dataset), pool, MOST_DRAWS)
        if np.isfinite(scores).mean() < 0.5:
            return None
        ends += _ends(scores[np.isfinite(scores)], n_blocks, trial.metric.bounds)
    return [min(ends), max(ends)] if min(ends) < max(ends) else None


def _blocks(dataset: Dataset, rows: Indices) -> Indices:
    """Numbers `rows` from 0. Those of a group, or of a stretch of time, share a number."""
    if dataset.order is not None:
        ranks = dataset.order[rows].argsort(kind="stable").argsort()
        return np.asarray(ranks * round(len(rows) ** 0.5) // len(rows))
    groups = rows if dataset.groups is None else dataset.groups[rows]
    return np.unique(groups, return_inverse=True)[1]


def _class_pools(answers: Answers, blocks: Indices, classes: Any, is_row_mean: bool) -> list[Pool]:
    """With one more row in each class: mistaken for a usual row of another, and then right."""
    y, n_blocks = answers["y"], blocks.max() + 1
    known = [answers[it] for it in ("predict_proba", "decision_function") if it in answers]
    evidence: Any = known[0] if known else np.zeros(len(y))
    if evidence.ndim == 1:
        evidence = np.column_stack([-evidence] + [evidence] * (len(classes) - 1))
    usual: list[int] = []
    for label, column in zip(classes, evidence.T, strict=False):
        others = np.flatnonzero(y != label)
        ranked = others[column[others].argsort()] if len(others) else column.argsort()[:1]
        usual.append(ranked[len(ranked) // 2])
    wrong = {key: it[usual] for key, it in answers.items()}
    wrong["predict"] = np.where(y[usual] == classes, np.roll(classes, 1), y[usual])
    right = {key: it[evidence.argmax(axis=0)] for key, it in answers.items()}
    right |= {"predict": classes, "predict_proba": np.eye(len(classes), dtype=np.float32)}

    rarity = np.argsort([np.sum(y == label) for label in classes], kind="stable").argsort() + 1
    weights, block_size = np.minimum(1, 2 / rarity), len(y) / n_blocks
    # Between one row and a whole block. A mean over rows needs one of those in all.
    weights *= block_size**0.75 / weights.sum() if is_row_mean else block_size**0.5
    added = np.arange(len(classes))
    return [_pool(answers, blocks, it | {"y": classes}, added, weights) for it in (wrong, right)]


def _number_pools(answers: Answers, blocks: Indices, trial: Trial) -> list[Pool]:
    """With the most unusual block again, predicted exactly; and the worst, with larger errors."""
    y, predicted = answers["y"], answers["predict"]
    errors = predicted - y

    def sizes(values: Any) -> Any:
        return np.bincount(blocks, np.square(values, dtype=float).reshape(len(y), -1).sum(axis=1))

    def pool(new_y: Any, new_predicted: Any) -> Pool:
        added, n = {"y": new_y, "predict": new_predicted}, len(new_y)
        return _pool(answers, blocks, added, np.zeros(n, int), np.ones(n))

    unusual = y[blocks == sizes(y - y.mean(axis=0)).argmax()]
    losses, pools = sizes(errors), [pool(unusual, unusual)]
    worst, larger = blocks == losses.argmax(), y.std(axis=0)
    is_replaced = trial.metric_name == "r2"  # a second outlier would take up most of its range
    if losses.any():  # the further the worst stands out, the heavier the tail that is not seen
        excess = np.sqrt(losses.max() / losses.mean())
        factor = (
            max(1, len(losses) ** TAIL / excess) if is_replaced else np.clip(excess / 3, *WORSE)
        )
        larger = factor * errors[worst]
    # A user's scorer may mind errors of one sign more.
    for error in (larger, -larger) if trial.metric.weighted is None else (larger,):
        more = error - errors[worst]  # values only rise, as a scorer may refuse negative ones
        pools.append(pool(y[worst] - np.minimum(more, 0), predicted[worst] + np.maximum(more, 0)))
    if is_replaced:
        _, _, weights = pools[-1]
        weights[np.flatnonzero(worst)] = 0
    return pools


def _pool(answers: Answers, blocks: Indices, added: Answers, where: Indices, weights: Any) -> Pool:
    joined = {key: np.concatenate([answers[key], added[key]]) for key in answers if key in added}
    return joined, np.r_[blocks, blocks.max() + 1 + where], np.r_[np.ones(len(blocks)), weights]


def _draw(scores_of: Callable[[Any], Any], pool: Pool, most: int) -> Any:
    """The Bayesian bootstrap: each block gets a random weight, so no draw lacks a class."""
    _, blocks, means = pool
    rng, scores = np.random.default_rng(0), []
    at_once = max(1, WEIGHTS_AT_ONCE // len(blocks))
    n_draws = min(max(at_once, FEWEST_DRAWS), most)
    for done in range(0, n_draws, at_once):
        drawn = rng.standard_exponential((blocks.max() + 1, min(at_once, n_draws - done)))
        weights = drawn[blocks] * means[:, None]
        scores.append(scores_of(weights / weights.sum(axis=0)))
    return np.concatenate(scores)


def _ends(scores: Any, n_blocks: int, bounds: tuple[float, float] | None) -> list[float]:
    """The middle 95%, widened by Student's t since few blocks show their spread badly."""
    low, middle, high = np.quantile(scores, [0.025, 0.5, 0.975], method="weibull")
    widening = stdtrit(n_blocks - 1, 0.975) / 1.96
    ends = middle + widening * (np.array([low, high]) - middle)
    if bounds is None:  # a user's scorer is taken to end at 0 or 1 where no draw passes it
        tops = [top for top in (0, 1, np.inf) if scores.max() <= top]
        bounds = (0 if scores.min() >= 0 else -np.inf, tops[0])
    return [*map(float, np.clip(ends, *bounds))]


class Replay(BaseEstimator):  # type: ignore[misc]
    """Gives a scorer an estimator's answers again, for the row numbers that it passes as X."""

    def __init__(self, estimator: Any, answers: Answers) -> None:
        self.estimator, self.answers = estimator, answers
        if hasattr(estimator, "classes_"):
            self.classes_ = estimator.classes_

    def __getattr__(self, name: str) -> Callable[[Indices], Any]:
        if name not in vars(self).get("answers", ()):
            raise AttributeError(name)

        def method(rows: Indices) -> Any:
            return self.answers[name][rows]

        method.__name__ = name  # scikit-learn's scorers go by it
        return method

    def __sklearn_tags__(self) -> Tags:
        return self.estimator.__sklearn_tags__()


def replayed(trial: Trial, replay: Replay, rows: Indices) -> float:
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        return trial.score(replay, rows, replay.answers["y"][rows])
    return np.nan


def _resampled(trial: Trial, replay: Replay, n_rows: int, weights: Any) -> Any:
    """A user's scorer takes no weights, so it gets `n_rows` rows in proportion to them."""
    y, scores = replay.answers["y"], []
    for shares in weights.T:
        rows = shares.cumsum().searchsorted((np.arange(n_rows) + 0.5) / n_rows)
        if hasattr(replay, "classes_"):  # a class that was not drawn gets its added row
            rows = np.r_[rows, n_rows + np.flatnonzero(~np.isin(y[n_rows:], y[rows]))]
        scores.append(replayed(trial, replay, rows))
    return np.array(scores)
