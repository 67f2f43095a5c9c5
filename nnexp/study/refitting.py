"""Train a winner on all but the test rows, and only then look at those."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import Pipeline

from nnexp.data.dataset import Dataset
from nnexp.data.preparing import Prepared, prepare
from nnexp.data.splitting import draw_split, final_split
from nnexp.study.repeats import fit
from nnexp.study.results import Result, Winner
from nnexp.study.trial import Trial

RESIDUALS_KEPT = 2000


def refit(trial: Trial, result: Result) -> tuple[Pipeline, Winner]:
    """Train on the training and validation rows together, and score once on the test rows."""
    dataset = trial.dataset
    split = final_split(dataset, trial.data)
    prepared = prepare(dataset, split, trial.data.scale)
    # No rows are left to stop on, so it trains for as long as patience found best.
    changes = {"patience": None, "epochs": result.best_epoch} if trial.network.patience else {}
    estimator: Any = trial.estimator(random_state=split.seed, **changes)
    cleaner = dataset.cleaner.trained_on(dataset.rows(split.train))
    if dataset.typed_classes is None:
        fit(estimator, dataset, prepared, validate=False)
    else:
        order = np.argsort(dataset.typed_classes)
        cleaner = replace(cleaner, class_names=[cleaner.class_names[at] for at in order])
        _fit_in_order(estimator, dataset, prepared, order)

    has_test = len(split.val) > 0
    shown = (
        prepared
        if has_test
        else prepare(dataset, draw_split(dataset, trial.data, 0), trial.data.scale)
    )
    winner = Winner(
        n_fitted=len(split.train),
        test_score=float(estimator.score(shown.X_val, shown.y_val)) if has_test else None,
        held_out=_mistakes(dataset.classes, shown.y_val, estimator.predict(shown.X_val)),
        target=dataset.target,
        columns=dataset.cleaner.columns,
        file_columns=list(cleaner.file_columns),
    )
    if dataset.typed_classes is not None:
        estimator.classes_ = np.sort(dataset.typed_classes)
    steps = [("clean", cleaner), ("prepare", prepared.preprocessor), ("network", estimator)]
    return Pipeline(steps), winner


def _fit_in_order(estimator: Any, dataset: Dataset, prepared: Prepared, order: Any) -> None:
    """With the outputs in this order of the classes: as text, 10.5 would come before 2.5."""
    labels, weights = np.asarray(dataset.classes)[order], estimator.class_weight
    ranks = {str(label): rank for rank, label in enumerate(labels)}
    if isinstance(weights, dict):
        estimator.class_weight = {ranks[str(label)]: weight for label, weight in weights.items()}
    y = np.argsort(order)[np.searchsorted(np.asarray(dataset.classes), prepared.y_train)]
    estimator.fit(prepared.X_train, y, classes=np.arange(len(labels)))
    estimator.classes_ = labels
    if isinstance(weights, dict):
        typed = np.sort(np.asarray(dataset.typed_classes)).tolist()
        estimator.class_weight = {typed[rank]: w for rank, w in estimator.class_weight.items()}


def _mistakes(classes: Any, actual: Any, predicted: Any) -> dict[str, Any]:
    if classes is not None:
        counts = confusion_matrix(actual, predicted, labels=classes)
        return {"classes": classes.tolist(), "counts": counts.tolist()}
    kept = slice(None, None, 1 + actual.size // RESIDUALS_KEPT)
    return {
        "actual": np.ravel(actual)[kept].tolist(),
        "predicted": np.ravel(predicted)[kept].tolist(),
    }
