"""What would mislead a network, or the verdict on it: identifiers, copies and give-aways."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from nnexp.data.tables.values import LARGEST, MISSING_CATEGORY
from nnexp.estimators.copies import number_copies

IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|rownames?)$|^unnamed)|[a-z]I[dD]$")
NUMBERING_NAME = re.compile(r"(?i)(^|[\W_])(index|no|nr|number)\.?$")  # measurements have these too
IDENTIFIER = "an identifier"
OLDEST = 120


def is_named_as_identifier(name: str) -> bool:
    return bool(IDENTIFIER_NAME.search(name) or NUMBERING_NAME.search(name))


def holds_labels(column: pd.Series) -> bool:
    """Numbers that are no quantity: ids that recur, or a tick box of one number or nothing."""
    if not is_numeric_dtype(column):
        return False
    if IDENTIFIER_NAME.search(str(column.name)) and not (column % 1 > 0).any():
        return bool(2 < column.nunique() <= 0.3 * column.count())
    return bool(column.isna().mean() > 0.05 and column.nunique() == 1)


def reason_to_drop(column: pd.Series, is_time: bool, is_unnamed: bool) -> str | None:
    """`is_unnamed` is for a first column that the header leaves blank, as pandas does its index."""
    is_number = is_numeric_dtype(column)
    if is_number and _is_measured(column.to_numpy()):
        return None
    present = column.dropna() if is_number else column[column != MISSING_CATEGORY]
    n_distinct = present.nunique()
    if n_distinct == 0:
        return "empty"
    if n_distinct == 1 and (len(present) == len(column) or is_number):
        return "constant"
    share = n_distinct / len(present)
    if is_time or n_distinct < 10:
        return None
    if (is_unnamed or IDENTIFIER_NAME.search(str(column.name))) and share > 0.3:
        return IDENTIFIER
    if not is_number:
        return "an identifier or free text" if share > (0.5 if n_distinct > 20 else 0.99) else None
    are_years = present.between(1500, 2200).all()
    # A few dozen ages can fill their range too, so a short count must also look like one.
    is_count = present.min() in (0, 1) or n_distinct > OLDEST
    is_count |= present.is_monotonic_increasing and present.max() > OLDEST
    counts_rows = is_count and n_distinct >= 0.9 * (np.ptp(present) + 1) and not are_years
    is_numbering = counts_rows or NUMBERING_NAME.search(str(column.name))
    return IDENTIFIER if is_numbering and share >= 0.9 else None


def _is_measured(numbers: NDArray[np.float64]) -> bool:
    """Whether they vary, and have fractions. Much quicker to tell than how many are distinct."""
    present = numbers[~np.isnan(numbers)]
    return bool((present != present.round()).any() and np.ptp(present) > 0)


def find_copies(X: pd.DataFrame) -> NDArray[np.intp] | None:
    """A number for each row that its copies share; None without copies, or if they are natural."""
    columns = [c if is_numeric_dtype(c) else c.cat.codes for _, c in X.items()]
    # Most tables have none, which a weighted sum shows without a copy of the whole table.
    sums = sum(np.sqrt(at) * c.fillna(0).to_numpy(float) for at, c in enumerate(columns, 2))
    if np.diff(np.sort(sums)).all():
        return None
    numbers = np.empty(X.shape, order="F")
    for at, column in enumerate(columns):
        numbers[:, at] = column.fillna(LARGEST)
    return number_copies(numbers)


def give_aways(X: pd.DataFrame, y: NDArray[Any], is_classification: bool) -> list[str]:
    """The columns that predict the target by themselves: rows that are near in one share it."""
    rows = np.random.default_rng(0).permutation(len(X))[:5000]
    target = pd.factorize(y[rows])[0] if is_classification else y[rows]
    n_classes = target.max() + 1 if is_classification else 1

    def disagreement(order: NDArray[np.intp]) -> float:
        steps = np.diff(target[order])
        # Even a perfect column has to pass from each class to the next.
        return float(
            np.count_nonzero(steps) - (n_classes - 1) if is_classification else steps @ steps
        )

    by_chance = disagreement(np.arange(len(rows)))
    return [
        name
        for name, column in X.iloc[rows].items()
        if disagreement(np.argsort(pd.factorize(column, sort=True)[0], kind="stable"))
        < 0.02 * by_chance
    ]
