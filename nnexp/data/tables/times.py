"""The columns that may tell when a row was recorded."""

import calendar
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datetime|timestamp)$")
STEP_NAME = re.compile(r"(?i)(^|[\W_])(year|quarter|month|week|day|period|time|date)$")
BIRTH_NAME = re.compile(r"(?i)birth|born|^dob$")  # it gives an age, not when the row was recorded
DATE_PARTS = ("year|yr", "month|mnth|mon|mo|^week|^quarter", "day|dy|day.?of.?month", "hour|hr")
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
MOST_WEEKS = 53
UNIX_SECONDS = (6e8, 2.2e9)  # from 1989 to 2039
SPREADSHEET_DAYS = (25_000, 51_000)  # from 1968 to 2039


class Key(NamedTuple):
    """What to split by."""

    columns: tuple[str, ...]
    values: NDArray[np.float64]  # for each row, with NaN for gaps


def ticks_per_day(column: pd.Series) -> int:
    """For dates that were saved as numbers: Unix times, or a spreadsheet's days. Otherwise 0."""
    if not is_numeric_dtype(column):
        return 0
    low, high = column.min(), column.max()
    for per_second in (1, 1000):
        if UNIX_SECONDS[0] * per_second < low <= high < UNIX_SECONDS[1] * per_second:
            return 86_400 * per_second
    if not SPREADSHEET_DAYS[0] < low <= high < SPREADSHEET_DAYS[1]:
        return 0
    # Salaries have this size too, but they do not come one after the other.
    has_every_day = column.nunique() > 0.7 * (high - low)
    return int(has_every_day or bool(DATE_NAME.search(str(column.name))))


def as_times(column: pd.Series) -> NDArray[np.float64]:
    """Months by name, and numbers such as 01, were read as categories."""
    if is_numeric_dtype(column):
        return np.asarray(column, float)
    labels = pd.Series(column.cat.categories, dtype="str")
    numbers = pd.to_numeric(labels, errors="coerce").fillna(labels.str[:3].map(MONTHS))
    return np.asarray(numbers.take(column.cat.codes), float)


def find_times(columns: pd.DataFrame, dates: Sequence[str]) -> Iterator[Key]:
    names = [name for name in columns if not BIRTH_NAME.search(name)]
    for name in names:
        if name in dates:
            yield Key((name,), as_times(columns[name]))
        elif len(names) > 1 and STEP_NAME.search(name) and _always_rises(columns[name]):
            yield Key((name,), np.arange(len(columns), dtype=float))
        elif DATE_NAME.search(name):
            yield Key((name,), as_times(columns[name]))
    parts: list[str] = []
    for part in DATE_PARTS:
        found = [name for name in names if re.search(rf"(?i)(^|[\W_])({part})$", name)]
        if not found or np.isnan(as_times(columns[found[0]])).all():
            break
        parts.append(found[0])
    if len(parts) > 1 and np.nanmax(as_times(columns[parts[1]])) <= MOST_WEEKS:
        digits = np.column_stack([as_times(columns[name]) for name in parts])
        yield Key(tuple(parts), digits @ 100.0 ** np.arange(len(parts))[::-1])


def _always_rises(column: pd.Series) -> bool:
    """Or else a column named `time` may be a duration."""
    steps = column if is_numeric_dtype(column) else column.cat.codes
    return bool((np.diff(steps) > 0).all())
