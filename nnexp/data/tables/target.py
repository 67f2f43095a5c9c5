"""The target column: classes or numbers."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from nnexp.checks import InputError
from nnexp.data.settings import CLASSIFICATION, REGRESSION
from nnexp.data.tables import values
from nnexp.data.tables.columns import DATE, NUMBER, kind_of, unit_of

MOST_NUMBERED_CLASSES = 20  # more distinct whole numbers than this are a quantity
MOST_CLASSES = 1000


def read_target(column: pd.Series, task: str, decimal: str) -> tuple[str, pd.Series]:
    """The task, and the targets of the rows that have one."""
    text, kind = values.as_text(column), kind_of(column)
    if kind == DATE and task != CLASSIFICATION:
        raise InputError(f"The target {column.name} holds dates. Choose another dataset.target.")
    if kind != NUMBER and task == REGRESSION:
        raise InputError(f"dataset.task=regression needs numbers, and {column.name} holds text.")
    if kind != NUMBER:
        return CLASSIFICATION, _labels(text)

    numbers = values.to_numbers(column, decimal, unit_of(column)).dropna()
    is_whole = bool(((numbers % 1 == 0) & (numbers.abs() < 2**53)).all())
    if task == "auto":
        # Classes are numbered closely. Twenty round prices are still prices.
        are_close = numbers.max() - numbers.min() <= 100
        most = min(MOST_NUMBERED_CLASSES if are_close else 5, len(numbers) / 3) if is_whole else 2
        task = CLASSIFICATION if numbers.nunique() <= max(most, 2) else REGRESSION
    if task == REGRESSION:
        return task, numbers
    # Labels such as 007, true or 10% come back as they were written, and a word is a class too.
    is_plain = text.str.fullmatch(r"[-+]?(0|[1-9]\d*)([.,]0*)?|.*\d[eE][-+]?\d+") | values.is_gap(
        text
    )
    if is_whole and is_plain.all() and not is_bool_dtype(column):
        return task, _checked(numbers.astype(np.int64))
    return task, _labels(text)


def _labels(text: pd.Series) -> pd.Series:
    """Each class in the spelling that it has most often."""
    text = text[~values.is_missing(text)]
    usual: dict[str, str] = {}
    spelling = {
        label: usual.setdefault(values.label_key(label), label)
        for label in text.value_counts().index
    }
    return _checked(text.map(spelling).astype("str"))


def _checked(labels: Any) -> pd.Series:
    n_classes = labels.nunique()
    if n_classes > min(MOST_CLASSES, max(len(labels) / 2, 10)):
        raise InputError(
            f"The target {labels.name} has {n_classes:,} different values in {len(labels):,} rows, "
            "too many for classes. Choose another dataset.target, or dataset.task."
        )
    return labels
