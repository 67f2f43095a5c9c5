"""Read new rows as a model's training file was read: to validate on, or to predict."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nnexp.checks import InputError
from nnexp.data.settings import FileFormat
from nnexp.data.tables.columns import (
    TableCleaner,
    by_position,
    choose_column,
    find_conventions,
    match_column,
    odd_cells,
)
from nnexp.data.tables.delimited import Expected
from nnexp.data.tables.files import read_table
from nnexp.data.tables.layout import Table
from nnexp.data.tables.values import EITHER, TYPED, Conventions


class NewRows(NamedTuple):
    X: pd.DataFrame
    cells: pd.DataFrame  # what `X` was converted from
    conventions: Conventions
    labels: pd.Series | None
    notes: list[str]


def read_like(path: Path, form: FileFormat, cleaner: TableCleaner, with_target: bool) -> NewRows:
    """Columns go by name, or without a header by position. `form` overrides what was remembered.

    Rows `with_target` are to validate on. Otherwise every row is kept, whatever it holds.
    """
    needed = [*cleaner.columns, cleaner.target] if with_target else cleaner.columns
    expected = Expected(needed, FileFormat(**cleaner.named_format or {}), True, not with_target)

    @cache
    def read(header: bool | str) -> Table:
        return read_table(path, replace(form, header=header), expected)

    def find_header() -> bool | str:
        """Here the names are known, so a header without any of them may be a row of data."""
        with suppress(InputError):
            table = read("auto")
            if table.has_header and any(match_column(name, table.cells) for name in needed):
                return "auto"
            if not table.has_header and not _begins_with_names(table, needed):
                return "auto"
        if cleaner.has_header and _begins_with_names(read(False), needed):
            return True
        return False if _fits(read(False), cleaner) else "auto"

    table = read(find_header() if form.header == "auto" else form.header)
    try:
        return typed_like(table, form, cleaner, with_target)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def typed_like(table: Table, form: FileFormat, cleaner: TableCleaner, with_target: bool) -> NewRows:
    cells = table.cells if table.has_header else by_position(table.cells, cleaner.layouts)
    usual = cleaner.conventions._replace(decimal=_usual_decimal(table, cleaner))
    conventions = find_conventions(cells, form, usual)
    X = cleaner.convert(features := cleaner.select(cells), conventions)
    labels = (
        cells[choose_column("the target", cleaner.target, list(cells))] if with_target else None
    )
    return NewRows(X, features, conventions, labels, table.notes)


def _usual_decimal(table: Table, cleaner: TableCleaner) -> str:
    """The training file's mark, unless this file is of a kind that suggests the other."""
    trained, implied = cleaner.decimal, table.decimal
    if implied == TYPED or trained not in ("point", "comma"):
        return implied
    if table.separator == cleaner.separator:
        return trained
    if implied == "point":
        return EITHER if (cleaner.named_format or {}).get("decimal") == "comma" else implied
    return "" if (trained, cleaner.separator, implied) == ("point", ",", EITHER) else trained


def _begins_with_names(table: Table, names: list[str]) -> bool:
    """Names such as 2019 and 2020 pass for data, unless they are known."""
    return set(names) <= set(table.cells.iloc[0])


def _fits(table: Table, cleaner: TableCleaner) -> bool:
    """Whether the first row reads as data, column for column."""
    with suppress(InputError):
        first = cleaner.select(by_position(table.cells[:1], cleaner.layouts))
        has_names = any(match_column(cell, cleaner.columns) for cell in first.iloc[0])
        odd = odd_cells(first, cleaner.convert(first, Conventions("point", True)))
        most_odd = 0 if cleaner.has_header else len(cleaner.numbers) // 2
        return not has_names and len(odd) <= most_odd
    return False
