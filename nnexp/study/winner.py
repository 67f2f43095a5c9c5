"""Choose one network for a data setting, and only then look at the test rows."""

from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import Pipeline

from nnexp.data.preparing import prepare
from nnexp.data.splitting import draw_split, final_split
from nnexp.study.evidence import SURE, corrected_error, sampling_error
from nnexp.study.repeats import fit
from nnexp.study.results import Entry, Result, Winner
from nnexp.study.trial import Trial

RESIDUALS_KEPT = 2000


def choose(entries: list[Entry]) -> Entry | None:
    """The smallest network whose validation score is within one standard error of the best."""
    trained = [entry for entry in entries if not entry.result.diverged_at]
    if not trained:
        return None
    best = max(trained, key=lambda entry: entry.result.average("val_score")).result

    scores, data = best.final["val_score"], best.data
    noise = max(sampling_error(scores, data), corrected_error(scores, data))

    def is_level(result: Result) -> bool:
        behind = np.subtract(scores, result.final["val_score"]).tolist()
        error = corrected_error(behind, data) if len(behind) > 1 else noise
        # An erratic network must not pass for level on the strength of its own spread.
        return fmean(behind) <= min(error, SURE * noise)

    return min(
        (entry for entry in trained if is_level(entry.result)),
        key=lambda e: (
            e.result.n_parameters,
            -e.result.average("val_score"),
            e.result.average("val_loss"),
        ),
    )


def refit(trial: Trial, result: Result) -> tuple[Pipeline, Winner]:
    """Train on the training and validation rows together, and score once on the test rows."""
    dataset = trial.dataset
    split = final_split(dataset, trial.data)
    prepared = prepare(dataset, split, trial.data.scale)
    # No rows are left to stop on, so it trains for as long as patience found best.
    changes = {"patience": None, "epochs": result.best_epoch} if trial.config["patience"] else {}
    estimator = trial.estimator(random_state=split.seed, **changes)
    fit(estimator, dataset, prepared, validate=False)

    steps = [("prepare", prepared.preprocessor), ("network", estimator)]
    pipeline = Pipeline([("clean", dataset.cleaner)] * dataset.is_table + steps)
    has_test = len(split.val) > 0
    shown = (
        prepared
        if has_test
        else prepare(dataset, draw_split(dataset, trial.data, 0), trial.data.scale)
    )
    return pipeline, Winner(
        n_fitted=len(split.train),
        test_score=float(estimator.score(shown.X_val, shown.y_val)) if has_test else None,
        held_out=_mistakes(dataset.classes, shown.y_val, estimator.predict(shown.X_val)),
        target=dataset.target,
        columns=dataset.cleaner.columns,
        file_columns=list(dataset.file_columns),
    )


def _mistakes(classes: Any, actual: Any, predicted: Any) -> dict[str, Any]:
    if classes is not None:
        counts = confusion_matrix(actual, predicted, labels=classes)
        return {"classes": classes.tolist(), "counts": counts.tolist()}
    kept = slice(None, None, 1 + actual.size // RESIDUALS_KEPT)
    return {
        "actual": np.ravel(actual)[kept].tolist(),
        "predicted": np.ravel(predicted)[kept].tolist(),
    }
