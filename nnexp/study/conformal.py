"""How far off a regression may be, from held-out predictions. See docs/predictions.md."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GroupKFold, cross_val_predict

from nnexp.data.dataset import Dataset, Indices
from nnexp.data.preparing import transform
from nnexp.models.calibrated import Errors, Tree, with_predictions
from nnexp.study.held_out import HeldOut

MOST_ROWS, MOST_COLUMNS = 4000, 30  # columns that one split chooses from
N_TREES, FOLDS, PERIODS = 12, 3, 12
LEAST_LEAF, MOST_LEAVES = 10, 40
USUAL_SHARE = 0.1  # of the mean error, added to each, so that no interval shrinks to nothing


def fit_errors(dataset: Dataset, held: HeldOut, preprocessor: Any) -> Errors | None:
    """`preprocessor` is the saved pipeline's. None where there are too few rows."""
    # Each row once, from any repeat: in time order, the repeats see it from different distances.
    shuffled = np.random.default_rng(0).permutation(len(held.rows))
    kept = shuffled[~pd.Index(held.rows[shuffled]).duplicated()][:MOST_ROWS]
    if len(kept) < FOLDS:
        return None
    rows, y = held.rows[kept], held.y[kept].reshape(len(kept), -1)
    predicted = held.answers[kept].reshape(y.shape)
    X = with_predictions(transform(preprocessor, dataset.rows(rows)), predicted)
    errors = abs(y - predicted)
    units = np.maximum(errors.mean(axis=0), np.finfo(float).tiny)
    relative = (errors / units + USUAL_SHARE).squeeze()
    sizes = ExtraTreesRegressor(
        N_TREES,
        min_samples_leaf=LEAST_LEAF,
        max_leaf_nodes=MOST_LEAVES,
        max_features=min(X.shape[1], MOST_COLUMNS),
        random_state=0,
    )
    # A size that was learnt from the row itself, its group or its period would be too apt.
    folds = GroupKFold(FOLDS).split(X, groups=_blocks(dataset, rows))
    expected = cross_val_predict(sizes, X, relative, cv=folds).reshape(y.shape)
    trees = [Tree.of(tree) for tree in sizes.fit(X, relative).estimators_]
    return Errors(trees, np.sort(errors / expected, axis=0))


def _blocks(dataset: Dataset, rows: Indices) -> Indices:
    blocks = rows
    if dataset.groups is not None:
        blocks = dataset.groups[rows]
    elif dataset.order is not None:
        blocks = dataset.order[rows].argsort().argsort() * PERIODS // len(rows)
    return blocks if len(np.unique(blocks)) >= FOLDS else rows
