"""Read a file into a table of cells."""

import csv
from collections.abc import Iterator
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd
import pyarrow as pa

from nnexp.checks import InputError
from nnexp.data.settings import FileFormat
from nnexp.data.tables.archives import check_parquet_size, unpacked
from nnexp.data.tables.arff import read_arff
from nnexp.data.tables.columns import with_index
from nnexp.data.tables.delimited import WESTERN, Expected, encoding_of, read_blocks
from nnexp.data.tables.grid import Block, block_of, check_size, grid_of, rows_at_a_time
from nnexp.data.tables.layout import Table, find_table, unique_names
from nnexp.data.tables.values import EITHER, TYPED

MOST_BYTES = 2 * 10**9
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HOUR = timedelta(hours=1)


def read_table(path: Path, form: FileFormat, expected: Expected) -> Table:
    try:
        if not path.is_file():
            raise InputError("it is a folder." if path.is_dir() else "there is no such file.")
        check_size(path.stat().st_size, MOST_BYTES, "bytes")
        with unpacked(path, MOST_BYTES) as plain:
            table = _read_unpacked(plain, form, expected)
        if table.cells.empty:
            raise InputError("it has a header and no rows.")
    except (InputError, OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return table


def _read_unpacked(path: Path, form: FileFormat, expected: Expected) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return table_of(_read_parquet(path))
    if suffix in SPREADSHEETS:
        blocks = _sheet_blocks(path, form, expected.usual.sheet)
        return find_table(*grid_of(blocks), form.header, expected)._replace(decimal=TYPED)
    encoding = encoding_of(path, form.encoding, expected.usual.encoding)
    if suffix == ".arff":
        with path.open(encoding=encoding) as file:
            frame, notes = read_arff(file)
        return table_of(frame)._replace(notes=notes)
    blocks, separator = read_blocks(path, encoding, form, expected)
    table = find_table(*grid_of(blocks), form.header, expected)
    if encoding == WESTERN and form.encoding == expected.usual.encoding == "auto":
        table.notes.append("Not UTF-8, so read as Western Windows. dataset.encoding names another.")
    decimal = {",": "point", ";": EITHER}.get(separator, "")
    return table._replace(decimal=decimal, separator=separator)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        check_parquet_size(path, MOST_BYTES)
        return pd.read_parquet(path)
    except pa.ArrowException as error:
        raise InputError(f"it is not a Parquet file ({error}).") from error


def table_of(frame: pd.DataFrame) -> Table:
    """Typed columns, from a file or from none, as a table. `frame` is left as it is."""
    frame = with_index(frame).reset_index(drop=True)
    frame.index += 1
    frame = frame.set_axis(unique_names(map(str, frame.columns)), axis=1)
    for name, column in frame.select_dtypes(["object", "timedelta"], "str").items():
        kind = pd.api.types.infer_dtype(column)
        if kind == "decimal":
            frame[name] = column.astype(float)
        else:
            frame[name] = column / HOUR if kind == "timedelta64" else column.map(str, "ignore")
    return Table(frame, True, [], TYPED)


def _sheet_blocks(path: Path, form: FileFormat, usual: str | int | None) -> Iterator[Block]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if is_zipfile(path):
            with ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            check_size(size, MOST_BYTES, "bytes when unpacked")
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            load = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
            if form.sheet is None:
                visible = (s for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
                chosen = [s.name for s in visible if load(s.name).height]
                chosen = [n for n in chosen if usual in (n, names.index(n))] or chosen
            else:
                chosen = [name for name in names if name == str(form.sheet)]
                chosen = chosen or [name for at, name in enumerate(names) if at == form.sheet]
            if len(chosen) > 1 or (form.sheet is not None and not chosen):
                raise InputError(f"choose one of its sheets {names} with dataset.sheet.")
            rows = load(chosen[0]).to_python(False) if chosen else []
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"it is not a spreadsheet ({error}).") from error
    step = rows_at_a_time(len(rows[0]) if rows else 0)
    for start in range(0, len(rows), step):
        cells = [[_as_typed(cell) for cell in row] for row in rows[start : start + step]]
        yield block_of(range(start + 1, start + 1 + len(cells)), cells)


def _as_typed(cell: Any) -> str:
    if isinstance(cell, timedelta):
        return repr(cell / HOUR)
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
