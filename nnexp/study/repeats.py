"""Train one repeat of a trial, and sum a trial's repeats up into its `Result`."""

import math
import platform
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from statistics import fmean, harmonic_mean
from typing import Any

import numpy as np
import pandas as pd

import nnexp
from nnexp.data.dataset import Dataset, Indices
from nnexp.data.preparing import Prepared
from nnexp.data.settings import CLASSIFICATION
from nnexp.data.splitting import HELD_OUT_SHARE, rows_for_test
from nnexp.engine.compilation import Floats
from nnexp.estimators.base import BaseNetwork
from nnexp.estimators.classifier import output_layer
from nnexp.estimators.ensembles import FOLDS
from nnexp.estimators.fitting import DivergenceError
from nnexp.estimators.settings import stops_on_folds
from nnexp.study import diagnostics
from nnexp.study.fingerprints import LIBRARIES
from nnexp.study.results import CURVE_NAMES, DataFacts, Result
from nnexp.study.trial import Trial

MOST_POINTS = 300  # on a stored curve; MLflow's charts ask for no more than 320
EARLY_POINTS = 30
WORST = 1e30
MOST_NAMED_COLUMNS = 200
ROWS_TO_COMPARE = 4000


@dataclass(slots=True)
class Repeat:
    curves: Floats  # (epochs, CURVE_NAMES)
    n_inputs: int
    estimator: BaseNetwork | None = None  # None where training diverged
    final: list[float] = field(default_factory=list)  # `CURVE_NAMES`, with scores in the metric
    measures: dict[str, Any] = field(default_factory=dict)


def fit(estimator: Any, dataset: Dataset, prepared: Prepared, *, validate: bool = True) -> None:
    extras: dict[str, Any] = {} if dataset.classes is None else {"classes": dataset.classes}
    if stops_on_folds(estimator):
        extras |= {"groups": _fold_groups(dataset, prepared.split.train)}
    elif validate:
        extras |= {"X_val": prepared.X_val, "y_val": prepared.y_val}
    estimator.fit(prepared.X_train, prepared.y_train, **extras)


def _fold_groups(dataset: Dataset, rows: Indices) -> Indices | None:
    """In time order, each fold is a period, and a group goes with its earliest row."""
    groups = None if dataset.groups is None else dataset.groups[rows]
    if dataset.order is None:
        return groups
    times = dataset.order[rows]
    if groups is not None:
        times = pd.Series(times).groupby(groups).transform("min").to_numpy()
    periods = np.searchsorted(np.sort(times), times) * FOLDS // len(rows)
    return periods if np.bincount(periods).max() <= len(rows) / 2 else groups


def train_repeat(
    trial: Trial, dataset: Dataset, prepared: Prepared, earlier: Repeat | None
) -> Repeat:
    """`earlier` is the same fit after fewer epochs, or as many: training goes on from there."""
    if earlier is None:
        estimator = trial.estimator(random_state=prepared.split.seed)
    elif earlier.estimator is None or earlier.estimator.epochs == trial.network.epochs:
        return earlier
    else:
        more = trial.network.epochs - len(earlier.curves)
        estimator = copy(earlier.estimator).set_params(warm_start=True, epochs=more)
    try:
        fit(estimator, dataset, prepared)
    except DivergenceError as error:
        return Repeat(_bounded(error.history), prepared.X_train.shape[1])
    estimator.epochs = trial.network.epochs

    measures: dict[str, Any] = {}
    if "gradients" in trial.measures:
        measures["gradients"] = diagnostics.gradient_sizes(estimator, prepared)
    if "bias_variance" in trial.measures:
        measures["errors"] = prepared.split.val, diagnostics.validation_errors(estimator, prepared)
    curves = _bounded(estimator.history_)
    final = curves[curves[:, 1].argmin() if trial.network.patience else -1].tolist()
    sides = (prepared.X_train, prepared.y_train), (prepared.X_val, prepared.y_val)
    if is_ensemble := trial.network.ensemble > 1:  # the curves are only its first member's
        final[:2] = [min(WORST, estimator.mean_loss(X, y)) for X, y in sides]
    if is_ensemble or trial.metric_name != trial.score_name:
        final[2:] = [trial.score(estimator, X, y) for X, y in sides]
    return Repeat(curves, prepared.X_train.shape[1], estimator, final, measures)


def _bounded(history: Any) -> Floats:
    """One wild validation row can overflow a loss, though training is sound."""
    curves = np.asarray(history, float).reshape(-1, len(CURVE_NAMES))
    return np.where(abs(curves) < WORST, curves, [WORST, WORST, -WORST, -WORST])


def repeats_to_compare(trial: Trial) -> int:
    """For references and remedies. Many validation rows need few repeats."""
    n_val = trial.dataset.n_given_val or HELD_OUT_SHARE * len(trial.dataset.y)
    return min(trial.data.repeats, 5, math.ceil(ROWS_TO_COMPARE / n_val))


def data_facts(
    trial: Trial, splits: list[Prepared], references: dict[str, list[float]]
) -> DataFacts:
    dataset, metric, first = trial.dataset, trial.metric, splits[0]
    sizes, n_val = dataset.class_sizes, len(first.y_val)
    is_by_class = sizes.size and trial.metric_name != "accuracy"
    return DataFacts(
        name=dataset.name,
        digest=dataset.digest,
        setting=trial.setting,
        score_name=trial.score_name,
        metric=trial.metric_name,
        metric_label=metric.label,
        sign=metric.sign,
        is_share=metric.task == CLASSIFICATION and metric.sign > 0,
        needs_weights=bool(metric.wants_balance and sizes.max() > 1.5 * sizes.min()),
        n_effective=n_val
        * float(harmonic_mean(sizes.tolist()) / sizes.mean() if is_by_class else 1),
        n_compared=len(splits),
        target=dataset.target,
        columns=dataset.cleaner.columns[:MOST_NAMED_COLUMNS],
        notes=list(dataset.notes),
        n_rows=len(dataset.y),
        n_train=len(first.y_train),
        n_val=n_val,
        n_test=len(rows_for_test(dataset, trial.data.seed)),
        n_inputs=first.X_train.shape[1],
        n_classes=len(sizes),
        chance=fmean(trial.baseline(split.y_train, split.y_val) for split in splits),
        references=references,
    )


def summarise(trial: Trial, data: DataFacts, repeats: list[Repeat]) -> tuple[Result, str]:
    """The trial's result, and every repeat's full curves as one CSV table."""
    data = replace(data, n_inputs=repeats[0].n_inputs)  # it depends on `bins`
    diverged_at = [len(repeat.curves) + 1 for repeat in repeats if repeat.estimator is None]
    length = min(diverged_at) - 1 if diverged_at else max(len(repeat.curves) for repeat in repeats)
    # A repeat that patience stopped early stays at its last values.
    curves = np.array([r.curves[np.minimum(np.arange(length), len(r.curves) - 1)] for r in repeats])
    mean = curves.mean(axis=0)
    deviation = curves.std(axis=0, ddof=min(1, len(repeats) - 1))
    kept = _thinned(mean)
    final = [] if diverged_at else [repeat.final for repeat in repeats]
    n_outputs = (
        output_layer(data.n_classes, trial.network.loss)[0]
        if data.n_classes
        else trial.dataset.y[0].size
    )

    def by_name(rows: Any) -> dict[str, list[float]]:
        return dict(zip(CURVE_NAMES, np.reshape(rows, (-1, 4)).T.tolist(), strict=True))

    result = Result(
        fingerprint=trial.fingerprint,
        config=trial.config,
        data=data,
        widths=list(trial.network.widths),
        n_parameters=trial.network.count_parameters(data.n_inputs, n_outputs),
        final=by_name(final),
        epochs=(kept + 1).tolist(),
        mean=by_name(mean[kept]),
        deviation=by_name(deviation[kept]),
        diverged_at=diverged_at,
        measures={} if diverged_at else _combined([repeat.measures for repeat in repeats]),
        versions=_versions(),
    )
    lines = [
        f"{number},{epoch},{row[0]:.9g},{row[1]:.9g},{row[2]:.9g},{row[3]:.9g}\n"
        for number, repeat in enumerate(repeats)
        for epoch, row in enumerate(repeat.curves.tolist(), 1)
    ]
    return result, "".join([f"repeat,epoch,{','.join(CURVE_NAMES)}\n", *lines])


def _thinned(mean: Floats) -> Any:
    """What to keep of a long curve: the early epochs, the best, the last, and some between."""
    length = len(mean)
    if length <= MOST_POINTS:
        return np.arange(length)
    best = [mean[:, 1].argmin(), mean[:, 3].argmax()]
    n_spread = (MOST_POINTS - EARLY_POINTS - len(best)) // 2
    spread = [
        space(EARLY_POINTS, length - 1, n_spread).round() for space in (np.linspace, np.geomspace)
    ]
    return np.unique(np.concatenate([np.arange(EARLY_POINTS), best, *spread]).astype(int))


def _combined(measures: list[dict[str, Any]]) -> dict[str, Any]:
    combined: dict[str, Any] = {}
    if "gradients" in measures[0]:
        combined["gradients"] = np.mean([each["gradients"] for each in measures], axis=0).tolist()
    if "errors" in measures[0]:
        combined["bias_variance"] = diagnostics.bias_and_variance(
            [each["errors"] for each in measures]
        )
    return {name: value for name, value in combined.items() if value is not None}


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in (*LIBRARIES, "hydra-core", "mlflow")}
    return {"nnexp": nnexp.__version__, "python": platform.python_version(), **libraries}
