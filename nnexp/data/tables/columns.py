"""Decide what each column holds, and convert any table's columns accordingly."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from nnexp.checks import InputError, hint
from nnexp.data.settings import FileFormat
from nnexp.data.tables import values
from nnexp.data.tables.header import SAMPLE_CELLS, SAMPLE_ROWS, name_key

NUMBER, DATE, CATEGORY = "number", "date", "category"
MISSING_CATEGORY = "(missing)"


def kind_of(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return CATEGORY
    if is_numeric_dtype(column):
        return NUMBER
    if is_datetime64_any_dtype(column):
        return DATE
    if values.is_plain(text := values.as_text(column)):
        return NUMBER
    text = _sample_of(text)
    text = values.without_unit(text, values.unit_of(text))
    is_number = values.looks_like_number(text) | text.str.lower().isin(["true", "false"])
    for kind, fits in ((NUMBER, is_number), (DATE, values.looks_like_date(text))):
        n_odd = (~fits).sum()
        # `2` beside `5more` is a category. Many different numbers beside a few words are not.
        is_varied = text[fits].nunique() > 10 and fits.mean() > 0.5
        if fits.sum() > n_odd and (n_odd <= max(1, 0.02 * len(text)) or is_varied):
            return kind
    return CATEGORY


def with_plain_numbers(cells: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """The columns that leave no doubt become floats, so that nothing reads their text again."""

    def typed(column: pd.Series) -> pd.Series:
        numbers = values.plain_numbers(column, decimal) if column.dtype == "str" else None
        return column if numbers is None else numbers

    return pd.DataFrame(
        {name: typed(column) for name, column in cells.items()}, cells.index, copy=False
    )


def unit_of(column: pd.Series) -> str:
    if is_numeric_dtype(column) or values.is_plain(text := values.as_text(column)):
        return ""
    return values.unit_of(_sample_of(text))


def _sample_of(text: pd.Series) -> pd.Series:
    """Some of the cells that hold something, from all over the column."""
    text = text[~values.is_gap(text)]
    return text.sample(SAMPLE_ROWS, random_state=0) if len(text) > SAMPLE_ROWS else text


def find_conventions(
    cells: pd.DataFrame, form: FileFormat, implied: str, trained: "TableCleaner | None" = None
) -> tuple[str, bool | None]:
    """The decimal mark, and whether days come first.

    `form` decides if it can; then the cells; then what the kind of file has `implied`; and last
    the file that a model was `trained` on.
    """
    sample = cells.select_dtypes(["str", "object"]).iloc[:: 1 + cells.size // SAMPLE_CELLS]
    text = values.as_text(pd.Series(sample.to_numpy().ravel(), dtype=object))
    (points, commas), (days, months) = values.decimal_votes(text), values.day_first_votes(text)
    decimal, day_first = implied, trained.day_first if trained else None
    if trained and trained.decimal in ("point", "comma") and implied in ("", values.EITHER):
        decimal = trained.decimal
    if points != commas and implied != values.TYPED:
        decimal = "point" if points > commas else "comma"
    if days != months:
        day_first = days > months
    return (
        decimal if form.decimal == "auto" else form.decimal,
        day_first if form.day_first == "auto" else bool(form.day_first),
    )


def match_column(wanted: object, names: Iterable[str]) -> str | None:
    """The column with this name, or the only one whose name differs just in case or spaces."""
    names = list(names)
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    return str(wanted) if str(wanted) in names else alike[0] if len(alike) == 1 else None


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


@dataclass(repr=False, eq=False)
class TableCleaner(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The first step of a table's pipeline: picks its columns by name and gives them their types.

    It learns nothing, and takes text or typed columns alike. Numbers and dates come out as floats,
    with NaN for gaps, and categories in one spelling.
    """

    numbers: Sequence[str] = ()
    dates: Sequence[str] = ()
    categories: Sequence[str] = ()
    decimal: str = ""
    day_first: bool | None = None
    units: dict[str, str] | None = None  # a cell in any other unit is unreadable

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.dates, *self.categories]

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        cells = self.select(pd.DataFrame(X).rename(columns=str))
        decimal, day_first = find_conventions(cells, FileFormat(), "", self)
        return self.convert(cells, decimal, day_first)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return pd.Index(self.columns).to_numpy(object)

    def select(self, cells: pd.DataFrame) -> pd.DataFrame:
        given = {name_key(name): name for name in cells}
        found = [name if name in cells else given.get(name_key(name)) for name in self.columns]
        if missing := [name for name, at in zip(self.columns, found, strict=True) if at is None]:
            raise InputError(f"These columns are missing: {listing(missing, 60)}.")
        return cells[found].set_axis(self.columns, axis=1)

    def convert(self, cells: pd.DataFrame, decimal: str, day_first: bool | None) -> pd.DataFrame:
        units = self.units or {}
        typed = {n: values.to_numbers(cells[n], decimal, units.get(n, "")) for n in self.numbers}
        typed |= {name: values.to_days(cells[name], day_first) for name in self.dates}
        typed |= {name: _to_categories(cells[name]) for name in self.categories}
        return pd.DataFrame(typed, cells.index, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _to_categories(column: pd.Series) -> pd.Series:
    def respell(text: pd.Series) -> pd.Series:
        keys = text.map(values.label_key).astype("str")
        return keys.mask(values.is_missing(text), MISSING_CATEGORY).astype("category")

    return values.each_distinct(values.as_text(column), respell)


def odd_cells(cells: pd.DataFrame, typed: pd.DataFrame) -> list[str]:
    """A note on each column where something written had to be taken as a gap."""
    notes = []
    for name in typed.select_dtypes("number"):
        if not typed[name].hasnans:
            continue
        text = values.as_text(cells[name][typed[name].isna()])
        if (odd := text[~values.is_gap(text)]).size:
            notes.append(
                f"Column {name}: {len(odd):,} unreadable, taken as missing "
                f"(line {odd.index[0]}: {odd.iloc[0][:40]!r})."
            )
    return notes
