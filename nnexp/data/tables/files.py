"""Read a file into a table of cells."""

import csv
import re
from collections.abc import Iterable
from datetime import timedelta
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nnexp.checks import InputError
from nnexp.data.settings import FileFormat
from nnexp.data.tables.archives import unpacked
from nnexp.data.tables.delimited import WESTERN, Expected, NumberedRows, encoding_of, read_rows
from nnexp.data.tables.layout import Table, count_filled, find_table, unique_names
from nnexp.data.tables.values import EITHER, TYPED

MOST_BYTES = 2 * 10**9
MOST_CELLS = 200_000_000
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HOUR = timedelta(hours=1)
CELLS_AT_A_TIME = 100_000


def read_table(path: Path, form: FileFormat, expected: Expected) -> Table:
    try:
        if not path.is_file():
            raise InputError("it is a folder." if path.is_dir() else "there is no such file.")
        _check_size(path.stat().st_size, MOST_BYTES, "bytes")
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
        rows = _sheet_rows(path, form, expected.usual.sheet)
        return find_table(*_grid(rows), form.header, expected)._replace(decimal=TYPED)
    encoding = encoding_of(path, form.encoding, expected.usual.encoding)
    if suffix == ".arff":
        return table_of(_read_arff(path.read_text(encoding).removeprefix("\ufeff")))
    rows, separator = read_rows(path, encoding, form, expected)
    table = find_table(*_grid(rows), form.header, expected)
    if encoding == WESTERN and form.encoding == expected.usual.encoding == "auto":
        table.notes.append("Not UTF-8, so read as Western Windows. dataset.encoding names another.")
    decimal = {",": "point", ";": EITHER}.get(separator, "")
    return table._replace(decimal=decimal, separator=separator)


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"it has {size:,} {unit}, and the limit is {limit:,}. Use a sample of it.")


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        shape = parquet.read_metadata(path)
        _check_size(shape.num_rows * shape.num_columns, MOST_CELLS, "cells")
        return pd.read_parquet(path)
    except pa.ArrowException as error:
        raise InputError(f"it is not a Parquet file ({error}).") from error


def _read_arff(text: str) -> pd.DataFrame:
    # scikit-learn's copy of liac-arff. SciPy's reader takes no strings, accents or sparse rows.
    from sklearn.externals import _arff

    text = re.sub(r"(?im)^(@attribute\s+(?:'.*?'|\".*?\"|\S+)\s+)date\b.*", r"\1string", text)
    n_columns = len(re.findall(r"(?im)^\s*@attribute", text))
    _check_size(n_columns * text.count("\n"), MOST_CELLS, "cells or so")  # rows may be sparse
    try:
        content = _arff.loads(text)
    except (_arff.ArffException, ValueError) as error:
        raise InputError(f"it is not valid ARFF ({error}).") from error
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], columns=list(kinds))
    return frame.astype({name: "category" for name in kinds if isinstance(kinds[name], list)})


def table_of(frame: pd.DataFrame) -> Table:
    """Typed columns, from a file or from none, as a table. `frame` is left as it is."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    frame.index += 1
    frame = frame.set_axis(unique_names(map(str, frame.columns)), axis=1)
    for name, column in frame.select_dtypes(["object", "timedelta"], "str").items():
        kind = pd.api.types.infer_dtype(column)
        if kind == "decimal":
            frame[name] = column.astype(float)
        else:
            frame[name] = column / HOUR if kind == "timedelta64" else column.map(str, "ignore")
    return Table(frame, True, [], TYPED)


def _sheet_rows(path: Path, form: FileFormat, usual: str | int | None) -> NumberedRows:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if is_zipfile(path):
            with ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            _check_size(size, MOST_BYTES, "bytes when unpacked")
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
    return ((number, [_as_typed(cell) for cell in row]) for number, row in enumerate(rows, 1))


def _as_typed(cell: Any) -> str:
    if isinstance(cell, timedelta):
        return repr(cell / HOUR)
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _grid(rows: NumberedRows) -> tuple[pd.DataFrame, pd.Series]:
    """Trimmed text by line number, without the empty lines; and how many cells every line had."""
    pieces, widths = [], []
    line_numbers: list[int] = []
    n_rows, n_cells = 100, 0
    while block := list(islice(rows, n_rows)):
        lines, cells = zip(*block, strict=True)
        lengths = [len(row) for row in cells]
        width = max(*lengths, 1)
        _check_size(n_cells := n_cells + width * len(cells), MOST_CELLS, "cells or more")
        pieces.append(_columns_of(cells, width))
        line_numbers += lines
        widths += lengths
        n_rows = max(1000, CELLS_AT_A_TIME // width)
    joined = pa.concat_tables(pieces or [pa.table({})], promote_options="default")
    columns = (pd.array(column.fill_null(""), dtype="str") for column in joined.columns)
    grid = pd.DataFrame(dict(enumerate(columns)), line_numbers, copy=False)
    has_text = count_filled(grid) > 0
    if not has_text.any():
        raise InputError("it is empty.")
    return (grid if has_text.all() else grid[has_text]), pd.Series(widths, grid.index)


def _columns_of(rows: Iterable[list[str]], width: int) -> pa.Table:
    padded = (row if len(row) == width else row + [""] * (width - len(row)) for row in rows)
    text = pc.utf8_trim_whitespace(pa.array(list(chain.from_iterable(padded)), pa.large_string()))
    return pa.table({str(at): text.take(np.arange(at, len(text), width)) for at in range(width)})
