"""Choose a winner, train it once more, and only then look at the test rows."""

from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import Pipeline

from nnexp.data.dataset import Dataset
from nnexp.data.preparing import Prepared, prepare
from nnexp.data.splitting import final_split
from nnexp.models.protocol import Fit
from nnexp.study import assessing, intervals
from nnexp.study.fitting import Fitter
from nnexp.study.results import Entry, Winner, scale_of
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
    return fitter.submit(_refit, entry, fitter.rows(trial, 0), fitter.fit(trial, 0), known)


def _refit(
    entry: Entry, first_rows: Future[Prepared], first_fit: Future[Fit], known: Future[Fit] | None
) -> tuple[Pipeline, Winner]:
    trial, dataset, model = entry.trial, entry.trial.dataset, entry.trial.model
    split = final_split(dataset, trial.data)
    rows = prepare(dataset, split, trial.data)
    estimator = model.refit(replace(rows, X_val=None, y_val=rows.y_val[:0]), entry.result.course())

    first = first_rows.result()
    unseen = Pipeline([("prepare", first.preprocessor), *model.steps(first_fit.result().estimator)])
    shown = rows if len(split.val) else first
    known_scores = None if known is None or known.exception() else known.result().scores
    winner = Winner(
        n_fitted=len(split.train),
        test_score=None,
        held_out=_mistakes(dataset, shown.y_val, estimator.predict(shown.X_val)),
        target=dataset.target,
        columns=dataset.cleaner.columns,
        file_columns=list(dataset.cleaner.file_columns),
        importances=assessing.importances(trial, unseen, first.split.val),
        group_name=dataset.group_name,
        known_groups_score=known_scores.val if known_scores else None,
    )
    if len(split.val):
        score = trial.score(estimator, rows.X_val, rows.y_val)
        winner = replace(
            winner,
            test_score=score,
            interval=intervals.interval(trial, estimator, rows, score),
            baseline=trial.baseline(rows.y_train, rows.y_val),
        )
    cleaner = dataset.cleaner.trained_on(dataset.rows(split.train))
    if dataset.typed_classes is not None:  # such as True and 2.5, which were trained on as text
        order = model.relabel(estimator, np.asarray(dataset.typed_classes))
        cleaner = replace(cleaner, class_names=[cleaner.class_names[at] for at in order])
    steps = [("clean", cleaner), ("prepare", rows.preprocessor), *model.steps(estimator)]
    return Pipeline(steps), winner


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
