"""The target column: classes or numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from nnexp.checks import InputError
from nnexp.data.settings import CLASSIFICATION, REGRESSION
from nnexp.data.tables import comparing, values
from nnexp.data.tables.kinds import DATE, NUMBER, kind_of, unit_of

MOST_NUMBERED_CLASSES = 20  # more distinct whole numbers than this are a quantity
MOST_CLASSES = 1000


def read_target(
    column: pd.Series, task: str, conventions: values.Conventions, na_is_class: bool | str
) -> tuple[str, pd.Series]:
    """The task, and the targets of the rows that have one."""
    if column.dtype == "category" and is_numeric_dtype(column.cat.categories):
        task, column = (
            CLASSIFICATION if task == "auto" else task,
            pd.Series(np.asarray(column), column.index, name=column.name),
        )
    text, kind = values.as_text(column), kind_of(column)
    if kind == DATE and task != CLASSIFICATION:
        raise InputError(f"The target {column.name} holds dates. Choose another dataset.target.")
    if kind != NUMBER and task == REGRESSION:
        raise InputError(f"dataset.task=regression needs numbers, and {column.name} holds text.")
    if kind != NUMBER or (na_is_class is True and task != REGRESSION):
        if na_is_class == "auto":
            _check_na_is_a_gap(text)
        return CLASSIFICATION, _labels(text, na_is_class is True)

    numbers = values.to_numbers(column, conventions, unit_of(column)).dropna()
    is_whole = bool(((numbers % 1 == 0) & (numbers.abs() < 2**53)).all())
    if task == "auto":
        # Classes are numbered closely. Twenty round prices are still prices.
        are_close = numbers.max() - numbers.min() <= 100
        most = min(MOST_NUMBERED_CLASSES if are_close else 5, len(numbers) / 3) if is_whole else 2
        task = CLASSIFICATION if numbers.nunique() <= max(most, 2) else REGRESSION
    if task == REGRESSION:
        comparing.usual_notation(column[numbers.index], numbers, conventions.short_times)
        return task, numbers
    # Labels such as 007, true or 10% come back as they were written, and a word is a class too.
    is_plain = text.str.fullmatch(r"[-+]?(0|[1-9]\d*)([.,]0*)?|.*\d[eE][-+]?\d+") | values.is_gap(
        text
    )
    if is_whole and is_plain.all() and not is_bool_dtype(column):
        return task, _checked(numbers.astype(np.int64))
    return task, _labels(text)


def task_hint(y: NDArray[Any], task: str) -> list[str]:
    """For whole numbers that would suit the other task too."""
    if y.ndim > 1 or y.dtype.kind not in "iuf" or (y % 1).any():
        return []
    n_values = len(pd.unique(y))
    if task == CLASSIFICATION:
        return ["dataset.task=regression takes the classes as numbers."] if n_values > 2 else []
    has_every_number = n_values >= 0.9 * (np.ptp(y) + 1)
    if has_every_number and n_values <= min(len(y) / 3, MOST_CLASSES):
        return [
            f"The target's {n_values} whole numbers are taken as a quantity. If they are classes, "
            "set dataset.task=classification."
        ]
    return []


def describe_classes(
    column: pd.Series, y: pd.Series, conventions: values.Conventions
) -> tuple[list[str], NDArray[Any] | None]:
    """The sorted classes as they were written; and their values, if floats or true and false."""
    if y.dtype == "str":
        names = pd.Series(sorted(y.unique()), dtype="str")
    else:
        first = column[y.drop_duplicates().sort_values().index]
        names = first.astype("str") if is_float_dtype(first) else values.as_text(first)
    typed = None
    if names.str.lower().isin(["true", "false"]).all():
        typed = (names.str.lower() == "true").to_numpy(bool)
    elif (
        names.str.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?").all() and names.str.contains("[.,]").any()
    ):
        decimal = "comma" if names.str.contains(",").any() else "point"
        is_whole = y.dtype.kind == "i"
        numbers = (
            np.unique(y)
            if is_whole
            else values.to_numbers(names, conventions._replace(decimal=decimal))
        )
        typed = np.asarray(numbers, float)
    # As numbers, 1.1 and 1.10 would be one class.
    return names.tolist(), typed if typed is not None and len(set(typed)) == len(names) else None


def merged_spellings(column: pd.Series, y: pd.Series) -> list[str]:
    """The labels that were taken as another spelling of a class."""
    if y.dtype != "str":
        return []
    written = values.as_text(pd.Series(column[y.index].unique()))
    return sorted(set(written) - set(y.unique()))


def _check_na_is_a_gap(text: pd.Series) -> None:
    """Beside codes such as EU and APAC, it is as likely to be one of them."""
    if not (text == "NA").any():
        return
    others = pd.Series(text[~values.is_missing(text)].unique(), dtype="str")
    if others.str.fullmatch("[A-Z]{2,5}").all() and not others.isin(["YES", "TRUE"]).any():
        raise InputError(
            f"In the target {text.name}, NA could be a class or a missing value. "
            "Set dataset.na_is_class=true or dataset.na_is_class=false."
        )


def _labels(text: pd.Series, na_is_class: bool = False) -> pd.Series:
    """Each class in the spelling that it has most often."""
    text = text[~values.is_missing(text) | (na_is_class & (text == "NA"))]
    usual: dict[str, str] = {}
    spelling = {
        label: usual.setdefault(values.label_key(label), label)
        for label in text.value_counts().index
    }
    if len(usual) == 1:  # then the spelling is all that tells the classes apart
        return _checked(text)
    return _checked(values.each_distinct(text, lambda labels: labels.map(spelling).astype("str")))


def _checked(labels: Any) -> pd.Series:
    n_classes = labels.nunique()
    if n_classes > min(MOST_CLASSES, max(len(labels) / 2, 10)):
        raise InputError(
            f"The target {labels.name} has {n_classes:,} different values in {len(labels):,} rows, "
            "too many for classes. Choose another dataset.target, or dataset.task."
        )
    return labels
