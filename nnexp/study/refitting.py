"""Train a winner once more, and only then look at the test rows."""

from contextlib import suppress
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import Pipeline

from nnexp.data.dataset import Dataset
from nnexp.data.preparing import Prepared, prepare
from nnexp.data.splitting import final_split, known_groups_split
from nnexp.estimators.fitting import DivergenceError
from nnexp.estimators.settings import stops_on_folds
from nnexp.study import assessing
from nnexp.study.repeats import fit
from nnexp.study.results import Result, Winner
from nnexp.study.running import prepare_repeat
from nnexp.study.trial import Trial

RESIDUALS_KEPT = 2000
ATTEMPTS = 3
UNLUCKY = 1.1  # times the expected training loss


def refit(trial: Trial, result: Result) -> tuple[Pipeline, Winner]:
    dataset, split = trial.dataset, final_split(trial.dataset, trial.data)
    prepared = prepare(dataset, split, trial.data)
    cleaner = dataset.cleaner.trained_on(dataset.rows(split.train))
    # One network has no rows left to stop on, so it trains for as long as patience found best.
    needs_rows = trial.network.patience and not stops_on_folds(trial.network)
    changes = {"patience": None, "epochs": result.best_epoch} if needs_rows else {}
    estimator = _sound_fit(trial.changed(changes), prepared, result)

    first = prepare_repeat(trial, dataset, 0)
    unseen = trial.estimator(random_state=split.seed)  # it has not seen its validation rows
    fit(unseen, dataset, first, validate=bool(trial.network.patience))
    shown = prepared if len(split.val) else first
    winner = Winner(
        n_fitted=len(split.train),
        test_score=None,
        held_out=_mistakes(dataset, shown.y_val, estimator.predict(shown.X_val)),
        target=dataset.target,
        columns=dataset.cleaner.columns,
        file_columns=list(cleaner.file_columns),
        importances=assessing.importances(trial, unseen, first),
        group_name=dataset.group_name,
        known_groups_score=_score_on_known_groups(trial),
    )
    if len(split.val):
        score = trial.score(estimator, prepared.X_val, prepared.y_val)
        winner = replace(
            winner,
            test_score=score,
            interval=assessing.interval(trial, estimator, prepared, score),
            baseline=trial.baseline(prepared.y_train, prepared.y_val),
        )
    if dataset.typed_classes is not None:
        cleaner = replace(cleaner, class_names=_retype_classes(estimator, dataset))
    steps = [("clean", cleaner), ("prepare", prepared.preprocessor), ("network", estimator)]
    return Pipeline(steps), winner


def _score_on_known_groups(trial: Trial) -> float | None:
    if (known := trial.dataset.with_known_groups) is None:
        return None
    with suppress(ValueError):  # it diverged, or the metric is not defined on these rows
        prepared = prepare(known, known_groups_split(trial.dataset, trial.data), trial.data)
        estimator = trial.estimator(random_state=prepared.split.seed)
        fit(estimator, known, prepared)
        return trial.score(estimator, prepared.X_val, prepared.y_val)
    return None


def _sound_fit(trial: Trial, prepared: Prepared, result: Result) -> Any:
    """An unlucky start shows in the training loss, so it is tried again with other weights."""
    # With more rows to fit, the repeats' training loss rises towards their validation loss.
    train, val = (median(result.final[f"{side}_loss"]) for side in ("train", "val"))
    expected, fits, error = UNLUCKY * max(train, (train + val) / 2), {}, None
    for attempt in range(ATTEMPTS):
        estimator = trial.estimator(random_state=(prepared.split.seed + attempt) % 2**32)
        try:
            fit(estimator, trial.dataset, prepared, validate=False)
        except DivergenceError as diverged:
            error = diverged
            continue
        fits[loss := estimator.mean_loss(prepared.X_train, prepared.y_train)] = estimator
        if loss <= expected or trial.network.ensemble > 1:  # which averages its luck
            break
    if error and not fits:
        raise error
    return fits[min(fits)]


def _retype_classes(estimator: Any, dataset: Dataset) -> list[str]:
    """Give the labels the type that they came in. Returns their names in `classes_`'s order."""
    typed, labels = np.asarray(dataset.typed_classes), map(str, estimator.classes_)
    if isinstance(estimator.class_weight, dict):
        values = dict(zip(labels, typed.tolist(), strict=True))
        estimator.class_weight = {values[str(k)]: it for k, it in estimator.class_weight.items()}
    order = np.argsort(typed)  # as text, 10.5 comes before 2.5
    estimator.classes_ = typed[order]
    for last in (network.layers[-1] for network in estimator.networks_):
        for part in (last.weights, last.biases):  # two classes share one unit
            part[...] = part[..., order] if part.shape[-1] > 1 else part * (order[1] - order[0])
    return [dataset.cleaner.class_names[at] for at in order]


def _mistakes(dataset: Dataset, actual: Any, predicted: Any) -> dict[str, Any]:
    if (classes := dataset.classes) is not None:
        counts = confusion_matrix(actual, predicted, labels=classes)
        return {
            "classes": list(dataset.cleaner.class_names) or classes.tolist(),
            "counts": counts.tolist(),
        }
    kept = slice(None, None, 1 + actual.size // RESIDUALS_KEPT)
    return {
        "actual": np.ravel(actual)[kept].tolist(),
        "predicted": np.ravel(predicted)[kept].tolist(),
    }
