"""Read a further file like the one that a model is trained on: to validate on, or to predict."""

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
    choose_column,
    find_conventions,
    listing,
    match_column,
    odd_cells,
)
from nnexp.data.tables.files import read_table
from nnexp.data.tables.layout import Table


class FurtherRows(NamedTuple):
    X: pd.DataFrame
    labels: pd.Series | None
    notes: list[str]


def read_like(
    path: Path,
    form: FileFormat,
    cleaner: TableCleaner,
    layouts: list[list[str]],
    target: str | None = None,
) -> FurtherRows:
    """Columns go by name. Without a header, they must stand as in one of `layouts`."""
    needed = [*cleaner.columns, *filter(None, [target])]
    only_column = needed[0] if len(needed) == 1 else None

    @cache
    def read(header: bool | str) -> Table:
        return read_table(path, replace(form, header=header), needed, only_column)

    def is_settled() -> bool:
        """Here the names are known, so a header without any of them may be a row of data."""
        with suppress(InputError):
            table = read("auto")
            return not table.has_header or any(match_column(name, table.cells) for name in needed)
        return False

    is_data = form.header == "auto" and not is_settled() and _fits(read(False), layouts, cleaner)
    table = read(False if is_data else form.header)
    cells = table.cells if table.has_header else _by_position(path, table.cells, layouts)

    conventions = find_conventions(cells, form, table.decimal, cleaner)
    try:
        X = cleaner.convert(features := cleaner.select(cells), *conventions)
        labels = cells[choose_column("the target", target, list(cells))] if target else None
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return FurtherRows(X, labels, table.notes + odd_cells(features, X))


def _fits(table: Table, layouts: list[list[str]], cleaner: TableCleaner) -> bool:
    """Whether the first row reads as data, column for column."""
    with suppress(InputError):
        first = cleaner.select(_by_position(Path(), table.cells[:1], layouts))
        has_names = any(match_column(cell, cleaner.columns) for cell in first.iloc[0])
        return not has_names and not odd_cells(first, cleaner.convert(first, "point", True))
    return False


def _by_position(path: Path, cells: pd.DataFrame, layouts: list[list[str]]) -> pd.DataFrame:
    for names in layouts:
        if len(names) == cells.shape[1]:
            return cells.set_axis(names, axis=1)
    raise InputError(
        f"{path} has {cells.shape[1]} columns and no header. It needs a header, or these "
        f"{len(layouts[-1])} columns in order: {listing(layouts[-1], 60)}."
    )
