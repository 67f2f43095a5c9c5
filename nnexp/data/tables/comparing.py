"""Whether a column's values are of one kind, and of the kind that a model was trained on."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from nnexp.checks import InputError
from nnexp.data.tables import values
from nnexp.data.tables.values import MISSING_CATEGORY, first_of

# How a number is written. Any other notation is a currency's sign.
PLAIN, PERCENT, TRUTH = "plain numbers", "percentages", "true or false"
SHORT_TIME, TIME = "times in two parts", "times"
NOTATIONS = {
    PERCENT: r".*\d ?%\)?",
    TRUTH: "true|false",
    SHORT_TIME: values.SHORT_TIME,
    TIME: values.TIME,
}
SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹"}
TRUTHS = dict.fromkeys(["true", "yes", "t", "y", "1"], "1")
TRUTHS |= dict.fromkeys(["false", "no", "f", "n", "0"], "0")
BEYOND = 0.5  # of the training range: a value so far outside it gets a note
MOST_NOTES = 3
FEW_CATEGORIES = 20  # with more, new ones are to be expected


def notations(column: pd.Series) -> pd.Series:
    """Each cell's notation. The cells all hold numbers."""
    if is_numeric_dtype(column) or values.is_plain(text := values.as_text(column)):
        codes = np.zeros(len(column), np.int8)
        only = TRUTH if is_bool_dtype(column) else PLAIN
        return pd.Series(pd.Categorical.from_codes(codes, [only]), column.index)
    # Digits do not matter here, and without them few cells differ.
    shapes = text.str.replace(r"\d{3,}", "0", regex=True).str.replace(r"\d", "0", regex=True)
    return values.each_distinct(shapes, lambda distinct: distinct.map(_notation))


def _notation(cell: str) -> str:
    if sign := re.search(values.CURRENCY, cell):
        return SIGNS.get(sign[0], sign[0])
    return next((n for n, form in NOTATIONS.items() if re.fullmatch(form, cell, re.I)), PLAIN)


def usual_notation(column: pd.Series, numbers: pd.Series, short_times: str) -> str:
    """The notation of a column to train on, which must not mix those that disagree."""
    if is_numeric_dtype(column):
        return TRUTH if is_bool_dtype(column) else PLAIN
    column, numbers = column[numbers.notna()], numbers.dropna()
    each = notations(column)
    found = [name for name in each.value_counts().index if name != PLAIN] or [PLAIN]
    if (each == found[0]).all():
        return str(found[0])
    if {SHORT_TIME, TIME} <= set(found):
        is_clock = values.as_text(column).str.contains("[mM]$").any()
        usual, short_times = TIME, "hours" if is_clock else short_times
    else:
        usual = found[0]
    remedy = "Mend the column, or name it in dataset.categorical or dataset.drop."
    largest = numbers[each == usual].abs().max()
    check_notation(column, numbers, (usual, largest), short_times, remedy)
    return str(usual)


def check_notation(
    column: pd.Series, numbers: pd.Series, usual: tuple[str, float], short_times: str, remedy: str
) -> None:
    """`usual` is the notation to agree with, and the largest number that was written in it."""
    if usual[0] == PLAIN and column.dtype.kind in "iuf":
        return
    column, numbers = column[numbers.notna()], numbers.dropna()
    each, (expected, largest) = notations(column), usual
    for found in each.unique():
        pair, is_found = (expected, found), each == found
        is_money = [name not in (PLAIN, *NOTATIONS) for name in pair]
        if found == expected or (PLAIN in pair and any(is_money)):
            continue
        if pair == (TIME, SHORT_TIME):
            agrees = short_times != "auto"
            advice = "Say what it begins with: dataset.short_times=hours, or =minutes."
        elif pair == (SHORT_TIME, TIME):
            agrees, advice = short_times != "auto" or largest <= 24, remedy
        elif expected == PLAIN:  # 50% and true are fine where the numbers were shares
            agrees, advice = found in (PERCENT, TRUTH) and largest <= 1, remedy
        else:  # and 0.5 is fine for 50%, as 50 is not
            agrees = found == PLAIN and numbers[is_found].abs().max() <= 1.5 * largest
            advice = remedy
        if not agrees:
            wanted = f"amounts in {expected}" if is_money[0] else expected
            raise InputError(
                f"Column {column.name} should hold {wanted}, and "
                f"has {first_of(values.as_text(column[is_found]))}. {advice}"
            )


def unreadable(column: pd.Series, numbers: pd.Series) -> pd.Series:
    """The cells where something is written that had to be taken as a gap."""
    text = values.as_text(column[numbers.isna()])
    return text[~values.is_gap(text)]


def beyond_range(
    numbers: Any, lines: Sequence[int], ranges: dict[str, list[float]], dates: Sequence[str]
) -> list[str]:
    """Notes on where a model has to extrapolate. `numbers` has a column for each of `ranges`."""
    low, high = np.reshape(list(ranges.values()), (-1, 2)).T
    margin = BEYOND * (high - low)
    is_beyond = (numbers < low - margin) | (numbers > high + margin)
    names, notes = list(ranges), []
    found = np.flatnonzero(is_beyond.any(axis=0))
    for at in found[:MOST_NOTES]:
        row = is_beyond[:, at].argmax()
        start, end, value = (
            _shown(it, names[at] in dates) for it in (low[at], high[at], numbers[row, at])
        )
        notes.append(
            f"Column {names[at]}: {is_beyond[:, at].sum():,} far beyond the training range of "
            f"{start} to {end}, such as {value} (line {lines[row]}). The model saw none like it."
        )
    if len(found) > MOST_NOTES:
        notes[-1] += f" So it does in {len(found) - MOST_NOTES:,} more columns."
    return notes


def _shown(number: float, is_date: bool) -> str:
    return str(np.datetime64(int(number // 1), "D")) if is_date else f"{number:g}"


def in_seen_spelling(labels: pd.Series, seen: Sequence[str]) -> pd.Series:
    """TRUE becomes yes, and 1936 becomes 01936, where training saw only those."""
    is_truth = _is_truth(seen)

    def meaning(label: str) -> str:
        return TRUTHS.get(label.lower(), label) if is_truth else re.sub(r"^0+(?=\d+$)", "", label)

    known, counts = set(seen), Counter(map(meaning, seen))
    spelling = {meaning(label): label for label in seen if counts[meaning(label)] == 1}
    respelt = labels.map(lambda new: new if new in known else spelling.get(meaning(new), new))
    return respelt.astype("category")


def _is_truth(seen: Sequence[str]) -> bool:
    return all(label.lower() in TRUTHS for label in seen if label != MISSING_CATEGORY)


def are_foreign(unseen: pd.Series, n_present: int, seen: Sequence[str]) -> bool:
    """Whether these are another kind of label than `seen`, and not just some new ones."""
    if len(unseen) <= n_present * (0.5 if len(seen) <= FEW_CATEGORIES else 0.99):
        return False
    old = pd.Series([label for label in seen if label != MISSING_CATEGORY], dtype="str")
    new = unseen.drop_duplicates()
    shares = {values.looks_like_number(labels).mean() for labels in (old, new)}
    return _is_truth(seen) or shares == {0, 1} or len(new) >= max(2, len(seen) / 10)
