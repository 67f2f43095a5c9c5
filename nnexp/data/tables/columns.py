"""Convert any table's columns as the training table's were."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from nnexp.checks import InputError, hint
from nnexp.data.settings import FileFormat
from nnexp.data.tables import comparing, dates, values
from nnexp.data.tables.header import SAMPLE_CELLS, name_key
from nnexp.data.tables.threads import by_column
from nnexp.data.tables.values import MISSING_CATEGORY, Conventions


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name or holds dates becomes columns. The rows keep their labels."""
    index = frame.index
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        days = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
        frame = frame.set_axis(days.rename(index.name or "date"))
    elif not any(index.names):
        return frame
    if set(frame.index.names) & set(frame.columns):  # as after `set_index(drop=False)`
        return frame
    return frame.reset_index().set_axis(index)


def find_conventions(cells: pd.DataFrame, form: FileFormat, usual: Conventions) -> Conventions:
    """`form` decides if it can; then the cells; and last what is `usual` for such a file."""
    sample = cells.select_dtypes(["str", "object"]).iloc[:: 1 + cells.size // SAMPLE_CELLS]
    text = values.as_text(pd.Series(sample.to_numpy().ravel(), dtype=object))
    (points, commas), (days, months) = values.decimal_votes(text), dates.day_first_votes(text)
    if points != commas and usual.decimal != values.TYPED:
        usual = usual._replace(decimal="point" if points > commas else "comma")
    if days != months:
        usual = usual._replace(day_first=days > months)
    if form.day_first != "auto" and usual.year_first is None:
        usual = usual._replace(year_first=False)
    return usual._replace(**{k: v for k, v in form.named.items() if k in Conventions._fields})


def match_column(wanted: object, names: Iterable[str]) -> str | None:
    """The column with this name, or the only one whose name differs just in case or spaces."""
    names = list(names)
    if str(wanted) in names:
        return str(wanted)
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    return alike[0] if len(alike) == 1 else None


def choose_column(key: str, wanted: str | int, names: list[str]) -> str:
    """The column that the user means by a name or a position."""
    if found := match_column(wanted, names):
        return found
    if type(wanted) is int and -len(names) <= wanted < len(names):
        return names[wanted]
    raise InputError(
        f"{key}: there is no column {wanted!r}.{hint(wanted, names)} "
        f"The columns are {listing(names, 60)}."
    )


def listing(names: Sequence[Any], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def by_position(cells: pd.DataFrame, layouts: list[list[str]]) -> pd.DataFrame:
    for names in layouts:
        if len(names) == cells.shape[1]:
            return cells.set_axis(names, axis=1)
    raise InputError(
        f"It has {cells.shape[1]} columns and no header. It needs a header, or these "
        f"{len(layouts[-1])} columns in order: {listing(layouts[-1], 60)}."
    )


@dataclass(repr=False, eq=False)
class TableCleaner(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The first step of a winner's pipeline: picks its columns by name and gives them their types.

    It learns nothing, and takes text or typed columns alike. Numbers and dates come out as floats,
    with NaN for gaps, and categories in one spelling. Values of another kind than the model was
    trained on are refused.
    """

    # A stored model that lacks one of these gets its default, which must not change its answers.
    numbers: Sequence[str] = ()
    dates: Sequence[str] = ()
    categories: Sequence[str] = ()
    decimal: str = ""
    day_first: bool | None = None
    year_first: bool | None = False
    last_year: int | str | None = None
    short_times: str = "auto"
    units: dict[str, str] | None = None  # a cell in any other unit is unreadable
    notations: dict[str, str] | None = None  # how each column of numbers was written
    largest: dict[str, float] | None = None  # its largest magnitude in the training rows
    ranges: dict[str, list[float]] | None = None  # the lowest and highest there, of dates too
    complete: Sequence[str] = ()  # the columns of numbers and dates that have no gap there
    gap_words: dict[str, list[str]] | None = None  # such as <0.5; the table's own were gaps
    unrounded: Sequence[str] = ()  # the columns that have more digits there than float32
    placeholders: dict[str, list[float]] | None = None  # such as 9999; they are read as gaps
    clocks: dict[str, int] | None = None  # the columns that hold dates, and their units in a day
    seen: dict[str, list[str]] | None = None  # each column's categories in the training rows
    named_format: dict[str, Any] | None = None  # the keys of `FileFormat` that the user set
    separator: str = ""
    has_header: bool = True
    file_columns: Sequence[str] = ()  # all of them in order, to read a file without a header
    target: str = "target"
    class_names: Sequence[str] = ()  # as they were written, in the order of `classes_`
    gives_array: bool = False  # the later steps were fitted on an array, and fill no gaps
    is_float32: bool = False  # that array was, so they compute in float32

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.dates, *self.categories]

    @property
    def conventions(self) -> Conventions:
        return Conventions(*(getattr(self, key) for key in Conventions._fields))

    @property
    def layouts(self) -> list[list[str]]:
        """How columns without names may stand."""
        names = list(self.file_columns) or self.columns
        return [names, [name for name in names if name != self.target]]

    def without(self, name: str) -> Self:
        lists = {key: getattr(self, key) for key in ("numbers", "dates", "categories")}
        dicts = {key: getattr(self, key) or {} for key in ("notations", "placeholders")}
        kept: dict[str, Any] = {key: [n for n in it if n != name] for key, it in lists.items()}
        kept |= {key: {n: it[n] for n in it if n != name} for key, it in dicts.items()}
        return replace(self, **kept)

    def trained_on(self, X: Any) -> Self:
        """A copy that compares new rows with these cleaned ones."""
        if self.gives_array and not isinstance(X, np.ndarray):  # sparse
            return replace(self, seen={})
        names = [*self.numbers, *self.dates]
        numbers = pd.DataFrame(X, columns=names, copy=False) if self.gives_array else X[names]
        ends = np.column_stack([numbers.min(), numbers.max()]).tolist()
        ranges = dict(zip(names, ends, strict=True))
        first = numbers.head(values.FIRST_CELLS).to_numpy(float).T
        unrounded = [it for at, it in enumerate(self.numbers) if values.is_unrounded(first[at])]
        trained = replace(self, ranges=ranges, unrounded=unrounded, seen={})
        if self.gives_array:
            return replace(trained, is_float32=X.dtype == np.float32)
        largest = {name: float(X[name].abs().fillna(0).max()) for name in self.numbers}
        seen = {name: sorted(X[name].unique()) for name in self.categories}
        complete = [name for name in names if not X[name].hasnans]
        return replace(trained, largest=largest, seen=seen, complete=complete)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        if self.gives_array and not hasattr(X, "columns"):
            return self._checked_array(X)
        cells = pd.DataFrame(X)
        cells = cells.set_axis([str(name) for name in cells], axis=1)
        for name, column in cells.select_dtypes("timedelta").items():
            cells[name] = column / pd.Timedelta(hours=1)
        is_unnamed = list(cells) == [str(at) for at in range(cells.shape[1])]
        if is_unnamed and not set(self.columns) <= set(cells):
            cells = by_position(cells, self.layouts)
        index = cells.index
        cells = self.select(with_index(cells)).set_axis(range(1, len(cells) + 1))
        usual = self.conventions
        if usual.decimal not in ("point", "comma"):
            usual = usual._replace(decimal="")
        conventions = find_conventions(cells, FileFormat(), usual)
        typed = self.convert(cells, conventions)
        if self.seen is not None:
            for note in self.compare(cells, typed, conventions):
                warnings.warn(note, stacklevel=2)
        return typed.to_numpy() if self.gives_array else typed.set_axis(index)

    def _checked_array(self, X: Any) -> Any:
        if getattr(X, "ndim", 2) > 2:  # images
            X = X.reshape(len(X), -1)
        is_plain = isinstance(X, np.ndarray) and X.dtype.kind in "iuf"
        if self.ranges and is_plain and X.shape[1:] == (len(self.ranges),):
            for note in comparing.beyond_range(X, range(1, len(X) + 1), self.ranges, ()):
                warnings.warn(note, stacklevel=3)
        return X

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return pd.Index(self.columns).to_numpy(object)

    def select(self, cells: pd.DataFrame) -> pd.DataFrame:
        given = {name_key(name): name for name in cells}
        found = [name if name in cells else given.get(name_key(name)) for name in self.columns]
        if missing := [name for name, at in zip(self.columns, found, strict=True) if at is None]:
            raise InputError(f"These columns are missing: {listing(missing, 60)}.")
        return cells[found].set_axis(self.columns, axis=1)

    def convert(self, cells: pd.DataFrame, conventions: Conventions) -> pd.DataFrame:
        units, n_rows = self.units or {}, len(cells)
        typed = by_column(
            lambda name: values.to_numbers(cells[name], conventions, units.get(name, "")),
            self.numbers,
            n_rows,
        )
        for name, marks in (self.placeholders or {}).items():
            typed[name] = typed[name].mask(typed[name].isin(marks))
        typed |= by_column(lambda name: dates.to_days(cells[name], conventions), self.dates, n_rows)
        typed |= by_column(lambda name: _to_categories(cells[name]), self.categories, n_rows)
        for name, seen in (self.seen or {}).items():
            typed[name] = comparing.in_seen_spelling(typed[name], seen)
        return pd.DataFrame(typed, cells.index, copy=False)

    def compare(
        self, cells: pd.DataFrame, typed: pd.DataFrame, conventions: Conventions
    ) -> list[str]:
        """Refuse a column of another kind than in training, and give notes on a few odd cells."""
        unreadable = odd_cells(cells, typed)
        notes = about_odd_cells(unreadable)
        if self.seen is None:
            return notes
        remedy = "Write it as in the training table."
        for name in with_gaps(typed):
            odd = unreadable.get(name, pd.Series(dtype="str"))
            n_empty = typed[name].isna().sum() - len(odd)
            if n_empty and name in self.complete:
                notes.append(
                    f"Column {name}: {n_empty:,} missing, where training had no gap. They are "
                    "taken as the mean, so expect larger errors than any interval says."
                )
            odd = odd[~odd.isin((self.gap_words or {}).get(name, []))]
            if name in (self.placeholders or {}):
                odd = odd[~values.looks_like_number(odd)]
            if len(odd) > typed[name].count():
                kind = "dates" if name in self.dates else "numbers"
                if unit := (self.units or {}).get(name):
                    kind += f" in {unit}"
                raise InputError(
                    f"Column {name} should hold {kind}, and has {values.first_of(odd)}. {remedy}"
                )
        for name, largest in (self.largest or {}).items():
            usual = (self.notations or {}).get(name, comparing.PLAIN), largest
            comparing.check_notation(
                cells[name], typed[name], usual, conventions.short_times, remedy
            )
        for name, seen in self.seen.items():
            is_present = typed[name] != MISSING_CATEGORY
            unseen = values.as_text(cells[name][is_present & ~typed[name].isin(seen)])
            if comparing.are_foreign(unseen, is_present.sum(), seen):
                raise InputError(
                    f"Column {name} should hold categories such as {listing(seen, 5)}, and has "
                    f"{listing(list(unseen.unique()), 5)}. {remedy}"
                )
            if unseen.size:
                notes.append(
                    f"Column {name}: {len(unseen):,} in categories that training did not see, "
                    f"such as {values.first_of(unseen)}."
                )
        # A model of format 2 knows only the largest magnitudes.
        ranges = self.ranges or {name: [-it, it] for name, it in (self.largest or {}).items()}
        numbers = typed[list(ranges)].to_numpy(float)
        return notes + comparing.beyond_range(numbers, typed.index, ranges, self.dates)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _to_categories(column: pd.Series) -> pd.Series:
    def respell(text: pd.Series) -> pd.Series:
        keys = text.map(values.label_key).astype("str")
        return keys.mask(values.is_missing(text), MISSING_CATEGORY).astype("category")

    return values.each_distinct(values.as_text(column), respell)


def with_gaps(typed: pd.DataFrame) -> list[str]:
    """Of numbers and dates."""
    has_gaps = typed.select_dtypes("number").isna().any()
    return list(has_gaps.index[has_gaps])


def odd_cells(cells: pd.DataFrame, typed: pd.DataFrame) -> dict[str, pd.Series]:
    """What was written and had to be taken as a gap, for each column that has any."""
    odd = {name: comparing.unreadable(cells[name], typed[name]) for name in with_gaps(typed)}
    return {name: text for name, text in odd.items() if text.size}


def about_odd_cells(odd: dict[str, pd.Series]) -> list[str]:
    return [
        f"Column {name}: {len(text):,} unreadable or placeholders, taken as missing "
        f"(line {text.index[0]}: {text.iloc[0][:40]!r})."
        for name, text in odd.items()
    ]
