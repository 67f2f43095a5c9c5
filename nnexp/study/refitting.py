"""Choose a winner, train it once more, and only then look at the test rows."""

from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import Pipeline

from nnexp.data.dataset import Dataset
from nnexp.data.preparing import Prepared, prepare
from nnexp.data.splitting import Split, final_split
from nnexp.models.calibrated import CalibratedPipeline, floor_for
from nnexp.models.protocol import Fit
from nnexp.study import assessing, intervals
from nnexp.study.calibrating import calibrate
from nnexp.study.conformal import fit_errors
from nnexp.study.fitting import Fitter
from nnexp.study.held_out import Repeats, first_repeats, held_out
from nnexp.study.results import Entry, Winner, scale_of
from nnexp.study.trial import Trial
from nnexp.verdicts.winner import Candidate, choose

RESIDUALS_KEPT = 2000


def choose_winner(entries: list[Entry]) -> Entry | None:
    """Among those of one data setting."""
    if not (trained := [entry for entry in entries if not entry.result.diverged_at]):
        return None
    results = [entry.result for entry in trained]
    candidates = [Candidate(it.merits("val"), it.val_loss, it.n_parameters) for it in results]
    prefers_small = results[0].config["pick"] == "smallest"
    return trained[choose(candidates, scale_of(trained), prefers_small=prefers_small)]


def refit(entry: Entry, fitter: Fitter) -> Future[tuple[Pipeline, Winner]]:
    trial, known = entry.trial, None
    if trial.dataset.with_known_groups is not None:
        known = fitter.fit(trial, "known groups")
    return fitter.submit(_refit, entry, first_repeats(entry, fitter), known)


def _refit(entry: Entry, repeats: Repeats, known: Future[Fit] | None) -> tuple[Pipeline, Winner]:
    trial, dataset, model = entry.trial, entry.trial.dataset, entry.trial.model
    split = final_split(dataset, trial.data)
    rows, estimator = _fitted(entry, split)
    tested, held = CalibratedPipeline([("estimator", estimator)]), None
    if dataset.classes is None:
        tested.floor_ = floor_for(dataset.y[split.train])
        held = held_out(repeats, "predict")
    elif hasattr(estimator, "predict_proba"):
        tested.calibration_ = calibrate(trial, held_out(repeats, "predict_proba"), estimator)
    winner = _assessed(trial, tested, rows, repeats, known)

    if trial.config["refit"] == "all":
        labels = dataset.y.copy()
        labels[split.train] = split.train_labels
        split = Split(np.arange(len(labels)), split.val[:0], labels, split.seed)
        rows, estimator = _fitted(entry, split)
        winner = replace(winner, n_saved=len(labels))

    cleaner, calibration = (
        dataset.cleaner.trained_on(dataset.rows(split.train)),
        tested.calibration_,
    )
    if dataset.typed_classes is not None:  # such as True and 2.5, which were trained on as text
        order = model.relabel(estimator, np.asarray(dataset.typed_classes))
        cleaner = replace(cleaner, class_names=[cleaner.class_names[at] for at in order])
        calibration = calibration and calibration.reordered(order)
    steps = [("clean", cleaner), ("prepare", rows.preprocessor), *model.steps(estimator)]
    saved = tested.with_steps(steps)
    saved.calibration_ = calibration
    if held:
        saved.floor_ = floor_for(dataset.y[split.train])  # with refit=all, that is more rows
        held = held._replace(answers=np.clip(held.answers, saved.floor_, np.inf))
        saved.errors_ = fit_errors(dataset, held, rows.preprocessor)
    return saved, winner


def _fitted(entry: Entry, split: Split) -> tuple[Prepared, Any]:
    rows = prepare(entry.trial.dataset, split, entry.trial.data)
    for_training = replace(rows, X_val=None, y_val=rows.y_val[:0])
    return rows, entry.trial.model.refit(for_training, entry.result.course())


def _assessed(
    trial: Trial,
    tested: CalibratedPipeline,
    rows: Prepared,
    repeats: Repeats,
    known: Future[Fit] | None,
) -> Winner:
    """`tested` takes prepared rows."""
    dataset, has_test_rows = trial.dataset, len(rows.split.val) > 0
    first, first_fit = repeats[0][0].result(), repeats[0][1].result()
    steps = [("prepare", first.preprocessor), *trial.model.steps(first_fit.estimator)]
    shown = rows if has_test_rows else first
    mistakes = _mistakes(dataset, shown.y_val, tested.predict(shown.X_val))
    if calibration := tested.calibration_:
        probabilities = tested.predict_proba(shown.X_val)
        is_own = shown.y_val[:, None] == tested.classes_
        mistakes |= assessing.reliability(probabilities, is_own, calibration.rarest)
    known_scores = None if known is None or known.exception() else known.result().scores
    winner = Winner(
        n_fitted=len(rows.split.train),
        test_score=None,
        held_out=mistakes,
        target=dataset.target,
        columns=dataset.cleaner.columns,
        file_columns=list(dataset.cleaner.file_columns),
        importances=assessing.importances(trial, tested.with_steps(steps), first.split.val),
        group_name=dataset.group_name,
        known_groups_score=known_scores.val if known_scores else None,
        threshold=calibration.threshold if calibration else None,
    )
    if not has_test_rows:
        return winner
    score = trial.score(tested, rows.X_val, rows.y_val)
    return replace(
        winner,
        test_score=score,
        interval=intervals.interval(trial, tested, rows, score),
        baseline=trial.baseline(rows.y_train, rows.y_val),
    )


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
