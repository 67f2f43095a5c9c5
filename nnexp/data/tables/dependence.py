"""Find the columns along which rows depend on each other: who was measured, and when."""

import calendar
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from nnexp.checks import InputError
from nnexp.data.settings import TableSource
from nnexp.data.tables import audit
from nnexp.data.tables.columns import TableCleaner, choose_column
from nnexp.data.tables.resemblance import STANDARD_ERRORS, Pairs, Sample, neighbours, thinned
from nnexp.data.tables.values import MISSING_CATEGORY

SUBJECT_NAME = re.compile(
    r"(?i)(patient|subj(ect)?|participant|person|user|customer|client|speaker|"
    r"(?P<or_its_kind>animal|device|session))[\W_]*(?P<suffix>id|no|nr|number|name|code|#)?"
)
CODE = r"\D+\d+|[0-9a-f-]{8,}"  # P07, or a hash
TIME_NAME = re.compile(r"(?i)(^|[\W_])(date|datetime|timestamp)$")
STEP_NAME = re.compile(r"(?i)(^|[\W_])(year|quarter|month|week|day|period|time|date)$")
BIRTH_NAME = re.compile(r"(?i)birth|born|^dob$")  # it gives an age, not when the row was recorded
DATE_PARTS = ("year|yr", "month|mnth|mon|mo|^week|^quarter", "day|dy|day.?of.?month", "hour|hr")
MOST_WEEKS = 53
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}

SAMPLE_ROWS = 20_000
FEWEST_TIMES = 10
SLIGHT = 0.1  # a resemblance that is beyond chance, and still too small to matter
CLEAR = 0.25
STRONG = 0.5  # ordinary categories stay below it: cars of one make reach 0.34
NEARLY_EQUAL = 0.75  # and measurements below this: cars of one horsepower reach 0.58
# With fewer values, a column is a category that new rows will have too.
FEWEST_IDENTIFIERS, FEWEST_CODES, FEWEST_OTHERS = 6, 10, 15


class Key(NamedTuple):
    """What to split by."""

    columns: tuple[str, ...]
    values: NDArray[np.float64]  # for each row, with NaN for gaps


def find_keys(
    source: TableSource,
    columns: pd.DataFrame,
    dates: list[str],
    cleaner: TableCleaner,
    y: pd.Series,
) -> tuple[Key | None, Key | None]:
    """The group and the order. `columns` are typed, and include those that are no inputs."""
    group, order = (
        _named(key, getattr(source, key), columns, cleaner) for key in ("group", "order")
    )
    if "auto" not in (source.group, source.order):
        return group, order
    times = [order] if order else list(_times(columns, dates))
    X = columns[cleaner.columns]
    # In random order, so that how the file is sorted does not matter; and without copies, which
    # are alike for another reason.
    is_copy = pd.util.hash_pandas_object(columns, index=False).duplicated().to_numpy()
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~is_copy))
    if source.group == "auto":
        # Enough for a thousand pairs, were there only two rows to a group.
        rows = shuffled[: max(SAMPLE_ROWS, int(50 * len(X) ** 0.5))]
        sample, names = Sample(X, y, rows), list(cleaner.file_columns)
        taken = {choose_column("dataset.keep", name, names) for name in source.keep}
        taken |= {*dates, *(name for time in times for name in time.columns)}
        next_in_time = [neighbours(time.values[rows]) for time in times]
        scores = {
            name: _as_group(columns[name], rows, sample, next_in_time)
            for name in columns
            if name not in taken and cleaner.columns != [name]
        }
        if any(scores.values()):
            best = max(scores, key=scores.__getitem__)
            group = Key((best,), _as_numbers(columns[best]))
    if source.order == "auto":
        X = X.drop(columns=cleaner.dates)
        found = [_as_order(time, group, X, y, shuffled) for time in times]
        order = times[int(np.argmax(found))] if any(found) else None
    return group, order


def _named(key: str, wanted: Any, columns: pd.DataFrame, cleaner: TableCleaner) -> Key | None:
    if wanted in ("auto", "none"):
        return None
    if (key, wanted) == ("order", "rows"):
        return Key((), np.arange(len(columns), dtype=float))
    name = choose_column(f"dataset.{key}", wanted, list(cleaner.file_columns))
    if name not in columns:
        why = "is the target" if name == cleaner.target else "cannot be read"
        raise InputError(f"dataset.{key} names {name}, which {why}.")
    if key == "group":
        return Key((name,), _as_numbers(columns[name]))
    times = _as_times(columns[name])
    if np.isnan(times).mean() > 0.5:
        raise InputError(
            f"dataset.order needs dates or numbers, and {name} mostly holds neither. "
            "dataset.order=rows takes the file's own order."
        )
    return Key((name,), times)


def _as_numbers(column: pd.Series) -> NDArray[np.float64]:
    if is_numeric_dtype(column):
        return np.asarray(column, float)
    return np.where(column == MISSING_CATEGORY, np.nan, column.cat.codes)


def _as_times(column: pd.Series) -> NDArray[np.float64]:
    """Months by name, and numbers such as 01, were read as categories."""
    if is_numeric_dtype(column):
        return np.asarray(column, float)
    labels = pd.Series(column.cat.categories, dtype="str")
    numbers = pd.to_numeric(labels, errors="coerce").fillna(labels.str[:3].map(MONTHS))
    return np.asarray(numbers.take(column.cat.codes), float)


def _times(columns: pd.DataFrame, dates: list[str]) -> Iterator[Key]:
    names = [name for name in columns if not BIRTH_NAME.search(name)]
    for name in names:
        # With such a name it may be a duration too, unless it rises from each row to the next.
        if len(names) > 1 and STEP_NAME.search(name) and name not in dates:
            steps = _as_numbers(columns[name])
            if (np.diff(steps) > 0).all():
                yield Key((name,), steps)
                continue
        if name in dates or TIME_NAME.search(name):
            yield Key((name,), _as_times(columns[name]))
    parts: list[str] = []
    for part in DATE_PARTS:
        found = [name for name in names if re.search(rf"(?i)(^|[\W_])({part})$", name)]
        if not found or np.isnan(_as_times(columns[found[0]])).all():
            break
        parts.append(found[0])
    if len(parts) > 1 and np.nanmax(_as_times(columns[parts[1]])) <= MOST_WEEKS:
        digits = np.column_stack([_as_times(columns[name]) for name in parts])
        yield Key(tuple(parts), digits @ 100.0 ** np.arange(len(parts))[::-1])


def _as_group(
    whole: pd.Series, rows: NDArray[np.intp], sample: Sample, next_in_time: list[Pairs]
) -> float:
    """Above 0 if it names who was measured. The less it looks so, the more its rows must show."""
    column = whole.iloc[rows]
    keys, name = _as_numbers(column), str(column.name)
    present = keys[~np.isnan(keys)]
    if 2 * len(present) < len(keys) or (present % 1).any():
        return 0.0
    sizes = np.unique(present, return_counts=True)[1]
    if len(sizes) < FEWEST_IDENTIFIERS or 2 * sizes.max() > len(present):
        return 0.0
    pairs = neighbours(keys, equal=True)
    alike = sample.resemblance(pairs, (name,))
    is_number = is_numeric_dtype(column)
    has_codes = column.iloc[:1000].astype("str").str.fullmatch(CODE, case=False).mean() > 0.5
    subject = SUBJECT_NAME.fullmatch(name)
    if subject and subject["or_its_kind"] and not (subject["suffix"] or is_number or has_codes):
        subject = None  # phone and tablet, or cat and dog
    if subject or audit.IDENTIFIER_NAME.search(name):
        # Any useful category has like targets, so those count only beside other signs.
        by_target = alike.target > STRONG and (bool(subject) or len(sizes) >= FEWEST_OTHERS)
        return 1 + alike.inputs if alike.inputs > SLIGHT or by_target else 0.0
    if not alike.target or len(sizes) < FEWEST_CODES or 4 * sizes.max() > len(present):
        return 0.0
    # Rows of one age, or of one week, are alike too, but no more so than those of the next.
    others = list(next_in_time)
    if is_number:
        others.append(neighbours(keys, equal=False))
    usual = max([0, *(sample.resemblance(o, (name,), strict=False).inputs for o in others)])
    excess = (alike.inputs - usual) / max(1 - usual, SLIGHT)
    if is_number:
        has_codes = excess > CLEAR and whole.nunique() > 0.9 * (whole.max() - whole.min() + 1)
    elif alike.target == 1:  # one target for each value, so telling the values apart would do
        return excess if excess > SLIGHT else 0.0
    if has_codes:
        return excess if excess > CLEAR else 0.0
    least = NEARLY_EQUAL if is_number else STRONG
    return excess if excess > least and len(sizes) >= FEWEST_OTHERS else 0.0


def _as_order(
    time: Key, group: Key | None, X: pd.DataFrame, y: pd.Series, shuffled: NDArray[np.intp]
) -> float:
    """Above 0 if rows that are near in time are alike, and not just for being of one group."""
    if np.isnan(time.values).mean() > 0.5 or pd.Series(time.values).nunique() < FEWEST_TIMES:
        return 0.0
    in_order = pairs = shuffled[neighbours(time.values[shuffled])]
    if group:
        pairs = pairs[:, group.values[pairs[0]] != group.values[pairs[1]]]
    pairs = thinned(pairs)
    without = (*time.columns, *(group.columns if group else ()))
    alike = Sample(X, y, pairs.ravel()).resemblance(np.arange(pairs.size).reshape(2, -1), without)
    if alike.target > SLIGHT or alike.inputs > CLEAR:
        return alike.inputs + alike.target
    if group:
        return 0.0
    rows = in_order[0, -SAMPLE_ROWS:]
    targets = Sample(X[[]], y, rows)
    return max([0, *(_as_series(X[n].iloc[rows], targets) for n in X if n not in without)])


def _as_series(column: pd.Series, targets: Sample) -> float:
    """Above 0 if the column tells several series apart, such as shops, each of which drifts.

    Its rows are in time order. Those that follow each other in a series are set against any two.
    """
    keys = _as_numbers(column)
    if (keys % 1 > 0).any() or not (pairs := neighbours(keys, equal=True)).size:
        return 0.0
    shuffled = np.random.default_rng(0).permutation(len(keys))
    any_two = shuffled[neighbours(keys[shuffled], equal=True)]
    near, usual = (targets.resemblance(p, (), strict=False).target for p in (pairs, any_two))
    excess = (near - usual) / max(1 - usual, SLIGHT)
    return excess if excess > max(CLEAR, STANDARD_ERRORS * (2 / pairs.shape[1]) ** 0.5) else 0.0
