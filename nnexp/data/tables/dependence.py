"""Find along what a table's rows depend on each other: who was measured, and when.

How alike rows are picks a few candidates, and a small forest then tries each (`leakage`).
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from nnexp.checks import InputError
from nnexp.data.settings import UNNAMED, TableSource
from nnexp.data.tables.audit import IDENTIFIER_NAME
from nnexp.data.tables.columns import TableCleaner, choose_column
from nnexp.data.tables.leakage import leak_along, leak_within_groups, places_in_class
from nnexp.data.tables.resemblance import MOST_COLUMNS, Sample, neighbours, resemblance_of
from nnexp.data.tables.times import STEP_NAME, Key, as_times, find_times
from nnexp.data.tables.values import MISSING_CATEGORY

SUBJECT_NAME = re.compile(
    r"(?i)(patient|subj(ect)?|participant|person|user|customer|client|speaker)"
    r"[\W_]*(no|nr|number|name|code|#)?"
)
SAMPLE_ROWS = 20_000
FEWEST_TIMES = 10
FEWEST_IF_NAMED, FEWEST_GROUPS = 6, 10  # with fewer, it is a category that new rows will have too
MOST_RATINGS = 15  # so few consecutive numbers may be a scale, such as 1 to 10
MOST_TRIED, MOST_PAIRED = 3, 6  # candidates of a kind; columns whose pairs are candidates
SLIGHT, STRONG = 0.1, 0.5  # resemblances
SMALL_LEAK = 0.25  # it counts beside another sign: a date, or groups of very like rows


class Dependence(NamedTuple):
    group: Key | None = None  # it is looked for under `dataset.group=none` too
    order: Key | None = None


def find_dependence(
    source: TableSource, columns: pd.DataFrame, cleaner: TableCleaner, y: pd.Series
) -> Dependence:
    """`columns` are typed, and include those that are no inputs. Classes are categorical."""
    group, order = _named_group(source, columns, cleaner), _named_order(source, columns, cleaner)
    times = [order] if order else list(find_times(columns, list(cleaner.clocks or ())))
    # Copies are alike for another reason, and stay together anyway.
    hashes = pd.util.hash_pandas_object(columns[cleaner.columns], index=False)
    is_first = ~pd.DataFrame({"X": hashes.to_numpy(), "y": y.array}).duplicated().to_numpy()
    table = _Table(columns, cleaner.columns, y, np.flatnonzero(is_first))
    taken = {choose_column("dataset.keep", n, list(cleaner.file_columns)) for n in source.keep}
    taken |= {*cleaner.dates, *(name for time in times for name in time.columns)}
    names = [name for name in columns if name not in taken and cleaner.columns != [name]]
    group = group or table.find_group(names, times)
    if source.order == "auto":
        order = table.find_time(times, group, cleaner.dates)
        if not (order or group):
            order = table.find_time_of_panel(times)
        if not (order or group):
            return table.find_in_file_order(names)
    return Dependence(group, order)


def _named_group(source: TableSource, columns: pd.DataFrame, cleaner: TableCleaner) -> Key | None:
    if source.group in UNNAMED:
        return None
    wanted = source.group if isinstance(source.group, tuple) else (source.group,)
    names = tuple(_usable("dataset.group", each, columns, cleaner) for each in wanted)
    return Key(names, _group_numbers(columns, names))


def _named_order(source: TableSource, columns: pd.DataFrame, cleaner: TableCleaner) -> Key | None:
    if source.order in UNNAMED:
        return None
    if source.order == "rows":
        return Key((), np.arange(len(columns), dtype=float))
    name = _usable("dataset.order", source.order, columns, cleaner)
    if np.isnan(times := as_times(columns[name])).mean() > 0.5:
        raise InputError(
            f"dataset.order needs dates or numbers, and {name} mostly holds neither. "
            "dataset.order=rows takes the file's own order."
        )
    return Key((name,), times)


def _usable(key: str, wanted: str | int, columns: pd.DataFrame, cleaner: TableCleaner) -> str:
    name = choose_column(key, wanted, list(cleaner.file_columns))
    if name not in columns:
        why = "is the target" if name == cleaner.target else "cannot be read"
        raise InputError(f"{key} names {name}, which {why}.")
    return name


def _group_numbers(columns: pd.DataFrame, names: Sequence[str]) -> NDArray[np.float64]:
    """Equal where all these columns are, and NaN where one has a gap."""
    if len(names) > 1:
        parts = pd.DataFrame({name: _group_numbers(columns, [name]) for name in names})
        return np.asarray(parts.groupby(list(parts)).ngroup(), float)
    if is_numeric_dtype(column := columns[names[0]]):
        return np.asarray(column, float)
    return np.where(column == MISSING_CATEGORY, np.nan, column.cat.codes)


def _count_groups(keys: NDArray[np.float64]) -> int:
    """0 for measurements, and where most rows have no group or the same one."""
    present = keys[~np.isnan(keys)]
    if 2 * len(present) < len(keys) or (present % 1).any():
        return 0
    sizes = np.unique(present, return_counts=True)[1]
    return len(sizes) if 2 * sizes.max() <= len(present) else 0


class _Table:
    def __init__(
        self, columns: pd.DataFrame, inputs: list[str], y: pd.Series, rows: NDArray[np.intp]
    ) -> None:
        """Only `rows` are looked at."""
        self._columns, self._X, self._y, self._rows = columns, columns[inputs], y, rows
        self._shuffled = np.random.default_rng(0).permutation(rows)

    def find_group(self, names: list[str], times: list[Key]) -> Key | None:
        candidates = sorted(self._candidates(names, times), reverse=True)
        for is_certain, alike, columns in candidates[:MOST_TRIED]:
            keys = _group_numbers(self._columns, columns)
            rows = self._rows[~np.isnan(keys[self._rows])]
            others = self._X.drop(columns=list(columns), errors="ignore")
            least = SMALL_LEAK if alike > STRONG else 1
            if is_certain or leak_within_groups(others, self._y, rows, keys[rows]) > least:
                return Key(columns, keys)
        return None

    def _candidates(
        self, names: list[str], times: list[Key]
    ) -> Iterator[tuple[bool, float, tuple[str, ...]]]:
        """Whether it needs no trying, how alike a group's rows are, and its columns."""
        # Enough for a thousand pairs, were there only two rows to a group.
        rows = self._shuffled[: max(SAMPLE_ROWS, int(50 * len(self._y) ** 0.5))]
        sample, sampled = Sample(self._X, self._y, rows), self._columns.iloc[rows]
        adjacent = [neighbours(order) for order in (rows, *(time.values[rows] for time in times))]
        counts = {name: _count_groups(_group_numbers(sampled, [name])) for name in names}
        singles = [(name,) for name in names if counts[name] >= FEWEST_IF_NAMED]
        coarse = [name for name in names if 1 < counts[name] < len(rows) / 10]
        pairs = combinations(sorted(coarse, key=counts.__getitem__)[-MOST_PAIRED:], 2)
        for columns in [*singles, *pairs]:
            keys = _group_numbers(sampled, columns)
            alike = sample.resemblance(neighbours(keys, equal=True), columns)
            has_many = _count_groups(keys) >= FEWEST_GROUPS
            name = columns[0] if len(columns) == 1 else ""
            if SUBJECT_NAME.fullmatch(name) or IDENTIFIER_NAME.search(name):
                if alike.inputs > SLIGHT or (alike.target > STRONG and has_many):
                    yield True, alike.inputs, columns
            elif has_many and alike.target and alike.inputs > SLIGHT:
                # Rows of one age, or of one week, are alike too, but so are those of the next.
                others = [each[:, keys[each[0]] != keys[each[1]]] for each in adjacent]
                if not name:
                    parts = (_group_numbers(sampled, [part]) for part in columns)
                    others += [neighbours(part, equal=True) for part in parts]
                elif is_numeric_dtype(sampled[name]):
                    others.append(neighbours(keys, equal=False))
                usual = max(sample.resemblance(each, columns).inputs for each in others)
                if alike.inputs - usual > SLIGHT:
                    # With one target for each group, telling the groups apart would do.
                    is_certain = bool(name) and (
                        alike.target == 1
                        or (alike.inputs > STRONG / 2 and _are_codes(sampled[name]))
                    )
                    yield is_certain, alike.inputs - usual, columns

    def find_time(self, times: list[Key], group: Key | None, dates: Sequence[str]) -> Key | None:
        """The time along which rows are most alike; or else one along which they leak."""
        times = [time for time in times if np.isnan(time.values).mean() <= 0.5]
        times = [time for time in times if pd.Series(time.values).nunique() >= FEWEST_TIMES]
        alike = [self._resemblance_in(time, group, dates) for time in times]
        if any(alike):
            return times[int(np.argmax(alike))]
        if group:
            return None
        # Such as several series side by side.
        leaking = (t for t in times[:MOST_TRIED] if self._leak_along(t.values, []) > SMALL_LEAK)
        return next(leaking, None)

    def _resemblance_in(self, time: Key, group: Key | None, dates: Sequence[str]) -> float:
        """Of rows that follow each other, unless it is slight or comes from their group."""
        pairs = self._shuffled[neighbours(time.values[self._shuffled])]
        without = (*time.columns, *dates)
        if group:
            pairs = pairs[:, group.values[pairs[0]] != group.values[pairs[1]]]
            without += group.columns
        alike = resemblance_of(self._X, self._y, pairs, without)
        is_clear = alike.target > SLIGHT or alike.inputs > STRONG / 2
        return alike.inputs + alike.target if is_clear else 0.0

    def find_time_of_panel(self, times: list[Key]) -> Key | None:
        """Of series side by side, such as shops' sales, whose levels hide what time does."""
        if not is_numeric_dtype(self._y):
            return None
        named = [name for name in self._X if STEP_NAME.search(name)]
        for time in [*times, *(Key((it,), as_times(self._X[it])) for it in named)][:MOST_TRIED]:
            ranks = pd.Series(time.values).rank(method="dense").to_numpy()
            if (series := self._series_along(ranks, time.columns)) is None:
                continue
            changes = self._y - self._y.groupby(series).transform("mean")
            pairs = neighbours(series * len(ranks) + ranks)
            if resemblance_of(self._X.iloc[:, :0], changes, pairs).target > SLIGHT:
                return time
        return None

    def _series_along(
        self, ranks: NDArray[np.float64], without: tuple[str, ...]
    ) -> NDArray[np.float64] | None:
        """Each row's series: by a column, or all categories, that has one row at each time."""
        n_times, early = pd.Series(ranks).nunique(), ranks <= FEWEST_TIMES
        if not FEWEST_TIMES <= n_times <= len(ranks) / 2:
            return None
        first = self._X[early].drop(columns=list(without), errors="ignore").iloc[:, :MOST_COLUMNS]
        categories = tuple(first.select_dtypes("category"))
        for columns in filter(None, [*((name,) for name in first), categories]):
            keys = _group_numbers(first, columns)
            recurs = 1 < _count_groups(keys) <= len(keys) / 5
            if recurs and not pd.MultiIndex.from_arrays([keys, ranks[early]]).has_duplicates:
                return _group_numbers(self._X, columns)
        return None

    def find_in_file_order(self, names: list[str]) -> Dependence:
        """`names` are the columns that may name a group."""
        y, places = self._y, np.arange(len(self._y), dtype=float)
        if _is_sorted(y):
            return Dependence()
        steps = [name for name in self._X if STEP_NAME.search(name) and _is_sorted(self._X[name])]
        # Trees cannot fill a gap in the measurement or factor that a file is sorted by: no leak.
        sorted_by = [name for name, it in self._X.items() if _is_sorted(it) or _is_factor(it)]
        excused = [name for name in sorted_by if name not in steps]
        if self._leak_along(places, excused) <= 1:
            return Dependence()
        # Such as one store's rows after another's: they are alike for their store, not their time.
        in_blocks = [name for name, it in self._X.items() if _has_a_block_for_each_value(it)]
        for name in [name for name in in_blocks if name not in sorted_by][:MOST_TRIED]:
            if self._leak_along(places, [*excused, name]) <= 1:
                group = Key((name,), _group_numbers(self._X, [name]))
                return Dependence(group if name in names else None)
        return Dependence(order=self._file_order(places, sorted_by))

    def _file_order(self, places: NDArray[np.float64], sorted_by: list[str]) -> Key:
        y = self._y
        start, end = y.iloc[: len(y) * 2 // 5], y.iloc[-len(y) // 5 :]
        if not is_numeric_dtype(y) and (start.nunique() < y.nunique() or end.nunique() == 1):
            return Key((), places_in_class(y))  # or training would lack a class
        for name in sorted_by:
            column = self._X[name]
            if column.is_monotonic_increasing and column.nunique() >= FEWEST_TIMES:
                return Key((name,), as_times(column))  # so that ties stay together
        return Key((), places)

    def _leak_along(self, order: NDArray[Any], without: list[str]) -> float:
        rows = self._rows[~np.isnan(order[self._rows])]
        in_order = rows[np.argsort(order[rows], kind="stable")]
        return leak_along(self._X.drop(columns=without), self._y, in_order)


def _are_codes(column: pd.Series) -> bool:
    """As P01, P02 and so on are, or consecutive numbers. They only say which one it is."""
    labels = pd.Series(column[column != MISSING_CATEGORY].dropna().unique())
    if is_numeric_dtype(labels):
        return bool(MOST_RATINGS < len(labels) == np.ptp(labels) + 1)
    return bool(labels.astype("str").str.replace(r"\d+$", "#", regex=True).nunique() == 1)


def _is_sorted(column: pd.Series) -> bool:
    present = column.dropna() if column.hasnans else column
    is_monotonic = present.is_monotonic_increasing or present.is_monotonic_decreasing
    return bool(is_monotonic and is_numeric_dtype(column))


def _has_a_block_for_each_value(column: pd.Series) -> bool:
    keys = _group_numbers(column.to_frame(), [column.name])
    n_blocks = 1 + np.count_nonzero(np.diff(keys[~np.isnan(keys)]))
    return bool(FEWEST_GROUPS <= n_blocks <= len(keys) / 2 and n_blocks == _count_groups(keys))


def _is_factor(column: pd.Series) -> bool:
    """Of a designed experiment: a few values, each for many rows at a time."""
    values = _group_numbers(column.to_frame(), [column.name])
    is_steady = np.count_nonzero(np.diff(values)) < len(values) / 10
    return bool(is_steady and len(pd.unique(values)) < FEWEST_GROUPS)
