"""What a sweep's scores, verdicts and winner are measured in. A new metric is one line here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.metrics import get_scorer, make_scorer

from nnexp.checks import InputError, check_choice, imported, require
from nnexp.data.dataset import Dataset
from nnexp.data.settings import CLASSIFICATION, REGRESSION

Scorer = Callable[[Any, Any, Any], float]  # of (estimator, X, y); higher is better
IMBALANCED = 0.8  # the largest class's share, above which `auto` is balanced accuracy


@dataclass(frozen=True)
class Metric:
    label: str
    task: str | None
    scorer_for: Callable[[Dataset], Scorer]
    sign: int = 1  # -1 for an error, which is shown as it is: lower is better
    wants_balance: bool = False  # whether rare classes count as much as common ones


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
            by_class = dict(zip(estimator.classes_, estimator.predict_proba(X).T, strict=True))
            labels = np.unique(y) if len(dataset.class_sizes) > 2 else [_rarer_class(dataset)]
            return float(np.mean([function(y == label, by_class[label]) for label in labels]))

        return score

    return scorer_for


def _log_loss(dataset: Dataset) -> Any:
    options = {"greater_is_better": False, "response_method": "predict_proba"}
    return make_scorer(metrics.log_loss, labels=dataset.classes, **options)


METRICS = {
    "accuracy": Metric("accuracy", CLASSIFICATION, lambda _dataset: _accuracy),
    "balanced_accuracy": Metric(
        "balanced accuracy", CLASSIFICATION, _named("balanced_accuracy"), wants_balance=True
    ),
    "f1": Metric("F1", CLASSIFICATION, _f1, wants_balance=True),
    "roc_auc": Metric("ROC AUC", CLASSIFICATION, _ranking(metrics.roc_auc_score)),
    "average_precision": Metric(
        "average precision", CLASSIFICATION, _ranking(metrics.average_precision_score)
    ),
    "log_loss": Metric("log loss", CLASSIFICATION, _log_loss, sign=-1),
    "r2": Metric("R²", REGRESSION, lambda _dataset: _r2),
    "rmse": Metric("RMSE", REGRESSION, _named("neg_root_mean_squared_error"), sign=-1),
    "mae": Metric("MAE", REGRESSION, _named("neg_mean_absolute_error"), sign=-1),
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
