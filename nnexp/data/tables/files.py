"""Read a file into a table of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd
import pyarrow as pa

from nnexp.checks import InputError
from nnexp.data.settings import SEPARATORS, FileFormat
from nnexp.data.tables.layout import Table, count_filled, find_table, unique_names

MOST_BYTES = 2 * 10**9
MOST_CELLS = 200_000_000
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SAMPLE_LINES = 200
CELLS_AT_A_TIME = 100_000

NumberedRows = Iterable[tuple[int, list[str]]]


def read_table(path: Path, form: FileFormat, known_names: Iterable[str] = ()) -> Table:
    """`known_names` are columns that the caller expects, which helps to tell a header."""
    try:
        if not path.is_file():
            raise InputError("it is a folder." if path.is_dir() else "there is no such file.")
        _check_size(path.stat().st_size, MOST_BYTES, "bytes")
        if path.suffix.lower() in (".parquet", ".pq"):
            table = _read_parquet(path)
        else:
            rows = _sheet_rows if path.suffix.lower() in SPREADSHEETS else _text_rows
            table = find_table(*_grid(rows(path, form)), form.header, list(known_names))
        if table.cells.empty:
            raise InputError("it has a header and no rows.")
    except (InputError, OSError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return table


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"it has {size:,} {unit}, and the limit is {limit:,}. Use a sample of it.")


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    try:
        shape = parquet.read_metadata(path)
        _check_size(shape.num_rows * shape.num_columns, MOST_CELLS, "cells")
        frame = pd.read_parquet(path)
    except pa.ArrowException as error:
        raise InputError(f"it is not a Parquet file ({error}).") from error
    frame = frame.reset_index(drop=not any(frame.index.names))
    frame.index += 1
    return Table(frame.set_axis(unique_names(map(str, frame.columns)), axis=1), True, [])


def _sheet_rows(path: Path, form: FileFormat) -> NumberedRows:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if is_zipfile(path):
            with ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            _check_size(unpacked, MOST_BYTES, "bytes when unpacked")
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if form.sheet is None:
                visible = (s for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
                chosen = [
                    s.name
                    for s in visible
                    if book.get_sheet_by_name(s.name, load_merged_cells=False).height
                ]
            else:
                chosen = [name for name in names if name == str(form.sheet)]
                chosen = chosen or [name for at, name in enumerate(names) if at == form.sheet]
            if len(chosen) > 1 or (form.sheet is not None and not chosen):
                raise InputError(f"choose one of its sheets {names} with dataset.sheet.")
            rows = (
                book.get_sheet_by_name(chosen[0], load_merged_cells=False).to_python(False)
                if chosen
                else []
            )
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"it is not a spreadsheet ({error}).") from error
    return ((number, [_as_typed(cell) for cell in row]) for number, row in enumerate(rows, 1))


def _as_typed(cell: Any) -> str:
    # A trailing zero keeps a number such as 1.234 from looking like a thousand and more.
    if isinstance(cell, float):
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell).removesuffix(".0"))
    return str(cell)


def _text_rows(path: Path, form: FileFormat) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding=_encoding_of(path, form.encoding), newline="") as file:
        sample = list(islice(_lines(file), SAMPLE_LINES))
        start = "".join(sample)[:10_000]
        if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > len(start) / 50:
            raise InputError("it is binary. nnexp reads CSV and its relatives, Parquet and Excel.")
        separator = SEPARATORS.get(form.separator) or _find_separator(sample)
        file.seek(0)
        yield from _split(_lines(file), separator)


def _encoding_of(path: Path, named: str) -> str:
    from charset_normalizer import from_path

    allowed = ENCODINGS if named == "auto" else [named]
    match = from_path(path, cp_isolation=allowed, threshold=10).best()
    if match is None:
        raise InputError(
            f"it is binary, or not in {' or '.join(allowed)}. For text in another encoding, name "
            "it with dataset.encoding."
        )
    return match.encoding


def _lines(file: Iterable[str]) -> Iterator[str]:
    return (line.removeprefix("\ufeff") for line in file)


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        if reader.line_num > line and any(_swallows_rows(cell, separator, row) for cell in row):
            raise InputError(f"a quote that opens in line {line} is not closed there.")
        yield line, row
        line = reader.line_num + 1


def _swallows_rows(cell: str, separator: str, row: list[str]) -> bool:
    """Whether the lines inside a quoted cell look like rows of the table."""
    later_lines = cell.splitlines()[1:]
    return len(later_lines) > 1 and all(
        line.count(separator) >= max(len(row) - 1, 1) for line in later_lines[:-1]
    )


def _find_separator(sample: list[str]) -> str:
    """The one that gives the most lines the same number of cells."""

    def agreement(separator: str) -> float:
        rows = csv.reader(
            map(str.strip, sample) if separator == " " else sample,
            delimiter=separator,
            skipinitialspace=True,
        )
        widths = Counter(len(row) for row in rows if "".join(row).strip())
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        # Spaces stand inside cells too, so they win only where nothing else comes close.
        return (width > 1) * count * (0.5 if separator == " " else 1)

    best = max(SEPARATORS.values(), key=agreement)
    return best if agreement(best) else ","


def _grid(rows: NumberedRows) -> tuple[pd.DataFrame, pd.Series]:
    """Trimmed text by line number, without the empty lines; and how many cells each line had."""
    pieces, widths, rows = [], [], iter(rows)
    n_rows, n_cells = 100, 0
    while block := list(islice(rows, n_rows)):
        lines, cells = zip(*block, strict=True)
        lengths = [len(row) for row in cells]
        width = max(*lengths, 1)
        _check_size(n_cells := n_cells + width * len(cells), MOST_CELLS, "cells or more")
        padded = [
            cell
            for row in cells
            for cell in (row if len(row) == width else row + [""] * (width - len(row)))
        ]
        text = pd.array(pa.array(padded, pa.large_string()), dtype="str")
        pieces.append(pd.DataFrame({at: text[at::width] for at in range(width)}, pd.Index(lines)))
        widths += lengths
        n_rows = max(1000, CELLS_AT_A_TIME // width)
    grid = pd.concat(pieces) if pieces else pd.DataFrame()
    pieces.clear()
    for column in grid:
        grid[column] = grid[column].fillna("").str.strip()
    has_text = count_filled(grid) > 0
    if not has_text.any():
        raise InputError("it is empty.")
    return (grid if has_text.all() else grid[has_text]), pd.Series(widths, grid.index)[has_text]
