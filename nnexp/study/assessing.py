"""Which columns a winner's score rests on, and whether its probabilities come true."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.inspection import permutation_importance

from nnexp.data.dataset import Indices
from nnexp.study.trial import Trial

PERMUTED_ROWS = 1_000
MOST_PERMUTED_COLUMNS = 200
MOST_BINS, LEAST_IN_BIN = 10, 25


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


def reliability(probabilities: Any, is_own: Any, rarest: int) -> dict[str, Any]:
    """Of two classes, for the rarer; of more, for each row's likeliest.

    Each bin has about as many rows: their mean probability, how many came true, and their number.
    """
    is_binary, rows = probabilities.shape[1] == 2, np.arange(len(probabilities))
    places = rarest if is_binary else probabilities.argmax(axis=1)
    chances, came_true = probabilities[rows, places], is_own[rows, places]
    n_bins = np.clip(len(rows) // LEAST_IN_BIN, 1, MOST_BINS)
    edges = np.quantile(chances, np.arange(1, n_bins) / n_bins)
    bins = pd.DataFrame({"p": chances, "true": came_true}).groupby(edges.searchsorted(chances))
    found = [[float(it.p.mean()), int(it.true.sum()), len(it)] for _, it in bins]
    return {"reliability": found, "rarest": rarest}
