"""How much random folds flatter a model, found by trying a small forest on both kinds of fold.

At a leak of 1, holding like rows out together costs half the skill, or gives 4 times the error.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import ExtraTreeRegressor

ROWS, MOST_COLUMNS, MOST_CLASSES = 1000, 40, 20
FEWEST_ROWS = 40
TREES, FOLDS = 10, 5
STRETCHES = 10
RUN = 25  # neighbouring rows that a long table's sample takes together
# Errors are shares of the target's variance, so 1 is no skill.
TINY_ERROR = 0.1
STANDARD_ERRORS = 4


def leak_within_groups(
    X: pd.DataFrame, y: pd.Series, rows: NDArray[np.intp], groups: NDArray[Any]
) -> float:
    """`groups` has a value for each of `rows`."""
    rng = np.random.default_rng(0)
    codes = pd.factorize(groups)[0]
    groups = rng.permutation(codes.max() + 1)[codes]
    chosen = rng.permutation(np.flatnonzero(groups < ROWS / 3))[:ROWS]  # so that some share one
    return _leak(X.iloc[rows[chosen]], y.iloc[rows[chosen]], groups[chosen] % FOLDS)


def leak_along(X: pd.DataFrame, y: pd.Series, rows: NDArray[np.intp]) -> float:
    """Between `rows` that are near each other in that list."""
    every = -(-len(rows) // ROWS)
    rows = rows[np.arange(len(rows)) // RUN % every == 0]
    stretches = (places_in_class(y.iloc[rows]) * STRETCHES).astype(int)
    return _leak(X.iloc[rows], y.iloc[rows], stretches % FOLDS)


def places_in_class(y: pd.Series) -> NDArray[np.float64]:
    """From 0 to 1, so that a stretch of a file that is sorted by class has every class."""
    if not isinstance(y.dtype, pd.CategoricalDtype):
        return np.arange(len(y)) / len(y)
    by_class = y.groupby(y.cat.codes.to_numpy())
    return np.asarray(by_class.cumcount() / by_class.transform("size"), float)


def _leak(X: pd.DataFrame, y: pd.Series, folds: NDArray[Any]) -> float:
    X = X.iloc[:, :: 1 + X.shape[1] // MOST_COLUMNS]
    if len(y) < FEWEST_ROWS or X.empty or y.nunique() < 2 or len(np.unique(folds)) < 2:
        return 0.0
    inputs = np.column_stack([_ranks(column) for _, column in X.items()]).astype(np.float32)
    if isinstance(y.dtype, pd.CategoricalDtype):
        classes = y.value_counts().index[:MOST_CLASSES]
        targets = np.column_stack([y == label for label in classes]).astype(float)
    else:
        targets = _ranks(y)[:, None]
    held_out = _errors(inputs, targets, folds)
    mixed = _errors(inputs, targets, np.random.default_rng(0).permutation(folds))
    loss, skill = held_out - mixed, 1 - mixed.mean()
    is_sure = loss.mean() > STANDARD_ERRORS * loss.std() / np.sqrt(len(loss))
    if skill <= 0 or not is_sure:
        return 0.0
    leak = float(loss.mean() / min(skill / 2, 3 * mixed.mean() + 1e-9))
    return leak if held_out.mean() > TINY_ERROR else min(leak, 1)


def _ranks(column: pd.Series) -> NDArray[np.float64]:
    """No extreme value sways them."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.asarray(column.cat.codes, float)
    return np.asarray(column.rank().fillna(0), float)


def _errors(inputs: NDArray[Any], targets: NDArray[Any], folds: NDArray[Any]) -> NDArray[Any]:
    """Each row's, when its fold is held out. Single trees spare a forest's slow checks."""
    predicted, seeds = np.zeros_like(targets), np.random.RandomState(0)
    for fold in np.unique(folds):
        is_held = folds == fold
        known, new = inputs[~is_held], inputs[is_held]
        for _ in range(TREES):
            tree = ExtraTreeRegressor(max_features=0.5, random_state=seeds)
            tree.fit(known, targets[~is_held], check_input=False)
            predicted[is_held] += tree.predict(new, check_input=False).reshape(len(new), -1) / TREES
    return np.asarray(((predicted - targets) ** 2).sum(axis=1) / targets.var(axis=0).sum())
