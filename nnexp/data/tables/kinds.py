"""Decide what a column holds: numbers, dates or categories."""

from functools import lru_cache

import pandas as pd
from pandas.api.types import is_numeric_dtype

from nnexp.data.tables import dates, values
from nnexp.data.tables.header import SAMPLE_ROWS
from nnexp.data.tables.threads import by_column

NUMBER, DATE, CATEGORY = "number", "date", "category"


def kind_of(column: pd.Series) -> str:
    if dates.has_date_type(column):
        return DATE
    if isinstance(column.dtype, pd.CategoricalDtype):
        return CATEGORY
    if is_numeric_dtype(column):
        return NUMBER
    if values.is_plain(text := values.as_text(column)):
        return NUMBER
    text = _sample_of(text)
    text = values.without_unit(text, values.unit_of(text))
    is_number = values.looks_like_number(text) | text.str.lower().isin(["true", "false"])
    for kind, fits in ((NUMBER, is_number), (DATE, dates.looks_like_date(text))):
        n_odd = (~fits).sum()
        # `2` beside `5more` is a category. Many different numbers beside a few words are not.
        is_varied = text[fits].nunique() > 10 and fits.mean() > 0.5
        if fits.sum() > n_odd and (n_odd <= max(1, 0.02 * len(text)) or is_varied):
            return kind
    return CATEGORY


def with_plain_numbers(cells: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """The columns that leave no doubt become floats, so that nothing reads their text again."""

    def typed(name: str) -> pd.Series:
        column = cells[name]
        numbers = values.plain_numbers(column, decimal) if column.dtype == "str" else None
        return column if numbers is None else numbers

    return pd.DataFrame(by_column(typed, cells, len(cells)), cells.index, copy=False)


def unit_of(column: pd.Series) -> str:
    if is_numeric_dtype(column) or values.is_plain(text := values.as_text(column)):
        return ""
    return values.unit_of(_sample_of(text))


def _sample_of(text: pd.Series) -> pd.Series:
    """Some of the cells that hold something, from all over the column."""
    text = text[~values.is_gap(text)]
    return text.iloc[_places(len(text))] if len(text) > SAMPLE_ROWS else text


@lru_cache(maxsize=16)  # drawing them shuffles all the rows
def _places(n_rows: int) -> pd.Series:
    return pd.Series(range(n_rows)).sample(SAMPLE_ROWS, random_state=0)
