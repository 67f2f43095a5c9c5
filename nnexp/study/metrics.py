"""What a sweep's scores, verdicts and winner are measured in. A new metric is one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import metrics
from sklearn.metrics import get_scorer, make_scorer

from nnexp.checks import InputError, check_choice, imported, require
from nnexp.data.dataset import Dataset
from nnexp.data.settings import CLASSIFICATION, REGRESSION
from nnexp.models.wrappers import for_each_class

Scorer = Callable[[Any, Any, Any], float]  # of (estimator, X, y); higher is better
Answers = dict[str, Any]  # the targets as "y", and what the estimator's methods gave, by name
# Of (answers, the estimator's classes, the data set). What it returns takes weights, with a row
# for each answer and columns that sum to 1, and gives the metric for each column at once.
Weighted = Callable[[Answers, Any, Dataset], Callable[[Any], Any]]
IMBALANCED = 0.8  # the largest class's share, above which `auto` is balanced accuracy


@dataclass(frozen=True)
class Metric:
    label: str
    task: str | None
    scorer_for: Callable[[Dataset], Scorer]
    weighted: Weighted | None = None  # makes its interval quick
    bounds: tuple[float, float] | None = None
    sign: int = 1  # -1 for an error, which is shown as it is: lower is better
    wants_balance: bool = False  # whether rare classes count as much as common ones
    is_row_mean: bool = False  # whether each row counts alike, whatever its class


def _named(name: str) -> Callable[[Dataset], Scorer]:
    return lambda _dataset: get_scorer(name)


def _accuracy(estimator: Any, X: Any, y: Any) -> float:
    """Like `_r2`, it runs for every fit, where scikit-learn's checks take longer than a toy fit."""
    return float(np.mean(np.ravel(estimator.predict(X)) == y))


def _r2(estimator: Any, X: Any, y: Any) -> float:
    errors, variance = np.reshape(estimator.predict(X), y.shape) - y, np.var(y, axis=0)
    if len(y) < 2 or not variance.all():
        return float(metrics.r2_score(y, y + errors))
    return float(np.mean(1 - np.mean(errors**2, axis=0) / variance))


def _rarer_class(dataset: Dataset) -> Any:
    return dataset.classes[::-1][dataset.class_sizes[::-1].argmin()]  # type: ignore[index]


def _f1(dataset: Dataset) -> Any:
    if len(dataset.class_sizes) > 2:
        return make_scorer(metrics.f1_score, average="macro", pos_label=None, zero_division=0)
    return make_scorer(metrics.f1_score, pos_label=_rarer_class(dataset), zero_division=0)


def _ranking(function: Callable[..., float]) -> Callable[[Dataset], Scorer]:
    """The rarer of two classes against the other; of more, the mean of each against the rest."""

    def scorer_for(dataset: Dataset) -> Scorer:
        def score(estimator: Any, X: Any, y: Any) -> float:
            method = getattr(estimator, "predict_proba", None) or estimator.decision_function
            by_class = dict(zip(estimator.classes_, for_each_class(method(X)).T, strict=True))
            labels = np.unique(y) if len(dataset.class_sizes) > 2 else [_rarer_class(dataset)]
            return float(np.mean([function(y == label, by_class[label]) for label in labels]))

        return score

    return scorer_for


def _log_loss(dataset: Dataset) -> Any:
    options = {"greater_is_better": False, "response_method": "predict_proba"}
    return make_scorer(metrics.log_loss, labels=dataset.classes, **options)


def _sums(bins: Any, n_bins: int, counted: Any) -> Any:
    """The matrix that adds up the weights of the `counted` rows in each bin."""
    columns = np.arange(len(bins) + 1)
    return sparse.csc_array((np.ones(len(bins)) * counted, bins, columns), (n_bins, len(bins)))


def _weighted_accuracy(answers: Answers, _classes: Any, _dataset: Dataset) -> Any:
    return partial(np.matmul, answers["predict"] == answers["y"])


def _weighted_log_loss(answers: Answers, classes: Any, _dataset: Dataset) -> Any:
    probabilities = answers["predict_proba"]
    own = np.sum(probabilities * (answers["y"][:, None] == classes), axis=1)
    return partial(np.matmul, -np.log(np.maximum(own, np.finfo(probabilities.dtype).eps)))


def _weighted_hits(answers: Answers, _classes: Any, dataset: Dataset, *, is_f1: bool) -> Any:
    """The mean over the classes of their recall, or of their F1."""
    labels, codes = np.unique([answers["y"], answers["predict"]], return_inverse=True)
    actual, predicted = codes.reshape(2, -1)
    hits, sizes = _sums(actual, len(labels), actual == predicted), _sums(actual, len(labels), True)
    if is_f1:
        sizes = (sizes + _sums(predicted, len(labels), True)) / 2
    is_one_class = is_f1 and len(dataset.class_sizes) == 2
    kept = labels == _rarer_class(dataset) if is_one_class else slice(None)
    return lambda weights: np.mean((hits @ weights)[kept] / (sizes @ weights)[kept], axis=0)


def _weighted_ranking(answers: Answers, classes: Any, dataset: Dataset, *, is_auc: bool) -> Any:
    tables, evidence = [], answers.get("predict_proba", answers.get("decision_function"))
    for label, column in zip(classes, for_each_class(evidence).T, strict=True):
        if len(dataset.class_sizes) > 2 or label == _rarer_class(dataset):
            is_own = answers["y"] == label
            levels = np.unique(-column[is_own])  # odd bins are at these, and even ones between
            bins = levels.searchsorted(-column) + levels.searchsorted(-column, "right")
            tables.append([_sums(bins, 2 * len(levels) + 1, it) for it in (is_own, ~is_own)])

    def area(own: Any, other: Any) -> Any:
        own, ahead = own[1::2], other.cumsum(axis=0)
        if is_auc:
            heights = 1 - (ahead - other / 2)[1::2] / ahead[-1]
        else:
            found = own.cumsum(axis=0)
            heights = found / (found + ahead[1::2])
        return np.sum(own * heights, axis=0) / own.sum(axis=0)

    return lambda weights: np.mean([area(a @ weights, b @ weights) for a, b in tables], axis=0)


def _weighted_error(answers: Answers, _classes: Any, _dataset: Dataset, *, name: str) -> Any:
    y = answers["y"].reshape(len(answers["y"]), -1).T.astype(float)
    errors, centred = answers["predict"].T - y, y - y.mean(axis=1, keepdims=True)
    losses, squares = np.abs(errors) if name == "mae" else errors**2, centred**2

    def scores(weights: Any) -> Any:
        loss = losses @ weights
        if name == "r2":
            variance = squares @ weights - (centred @ weights) ** 2
            return np.mean(1 - loss / np.where(variance > 0, variance, np.nan), axis=0)
        return np.mean(np.sqrt(loss) if name == "rmse" else loss, axis=0)

    return scores


def _share(label: str, scorer_for: Any, weighted: Weighted, **facts: Any) -> Metric:
    return Metric(label, CLASSIFICATION, scorer_for, weighted, (0, 1), **facts)


def _error(label: str, task: str, scorer_for: Any, weighted: Weighted) -> Metric:
    return Metric(label, task, scorer_for, weighted, (0, np.inf), sign=-1, is_row_mean=True)


METRICS = {
    "accuracy": _share("accuracy", lambda _: _accuracy, _weighted_accuracy, is_row_mean=True),
    "balanced_accuracy": _share(
        "balanced accuracy",
        _named("balanced_accuracy"),
        partial(_weighted_hits, is_f1=False),
        wants_balance=True,
    ),
    "f1": _share("F1", _f1, partial(_weighted_hits, is_f1=True), wants_balance=True),
    "roc_auc": _share(
        "ROC AUC", _ranking(metrics.roc_auc_score), partial(_weighted_ranking, is_auc=True)
    ),
    "average_precision": _share(
        "average precision",
        _ranking(metrics.average_precision_score),
        partial(_weighted_ranking, is_auc=False),
    ),
    "log_loss": _error("log loss", CLASSIFICATION, _log_loss, _weighted_log_loss),
    "r2": Metric(
        "R²", REGRESSION, lambda _: _r2, partial(_weighted_error, name="r2"), (-np.inf, 1)
    ),
    "rmse": _error(
        "RMSE",
        REGRESSION,
        _named("neg_root_mean_squared_error"),
        partial(_weighted_error, name="rmse"),
    ),
    "mae": _error(
        "MAE", REGRESSION, _named("neg_mean_absolute_error"), partial(_weighted_error, name="mae")
    ),
}
CURVE_METRICS = {CLASSIFICATION: "accuracy", REGRESSION: "r2"}  # the engine's own, for each epoch


def automatic(dataset: Dataset) -> str:
    is_imbalanced = dataset.class_sizes.max(initial=0) > IMBALANCED * len(dataset.y)
    return "balanced_accuracy" if is_imbalanced else CURVE_METRICS[dataset.task]


def find_metric(name: str, given: Any, dataset: Dataset) -> Metric:
    """`given` is the setting as the user passed it, which may be a scorer."""
    if (scorer := own_scorer(given)) is not None:
        return Metric(name.strip("<>").rpartition(".")[2], None, lambda _dataset: scorer)
    check_choice("metric", name, ["auto", *METRICS])
    if METRICS[name].task != dataset.task:
        raise InputError(f"metric {name} does not suit {dataset.name}, which is a {dataset.task}.")
    return METRICS[name]


def own_scorer(given: Any) -> Any:
    if isinstance(given, str) and "." not in given:
        return None
    scorer = imported("metric", given) if isinstance(given, str) else given
    require(callable(scorer), "metric", given, "a name, or a scorer of (estimator, X, y)")
    return scorer
