"""CSV and its relatives: from bytes to rows of cells."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_path

from nnexp.checks import InputError
from nnexp.data.settings import SEPARATORS, FileFormat
from nnexp.data.tables.header import name_key

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SAMPLE_LINES = 200
BINARY = "it is binary. nnexp reads CSV and its relatives (unpacked), Parquet and Excel."

NumberedRows = Iterator[tuple[int, list[str]]]


def read_rows(path: Path, form: FileFormat, only_column: str | None) -> tuple[NumberedRows, str]:
    """The rows by line number, and the separator. `only_column` is all that the caller needs."""
    encoding = _encoding_of(path, form.encoding)
    sample = list(islice(_lines(path, encoding), SAMPLE_LINES))
    start = "".join(sample)[:10_000]
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > len(start) / 50:
        raise InputError(BINARY)
    # A file of one column can have spaces and commas in its cells.
    is_one_column = [name_key(line) for line in sample[:1]] == [name_key(only_column)]
    separator = SEPARATORS.get(form.separator) or (
        "\t" if only_column and is_one_column else _find_separator(sample)
    )
    return _split(_lines(path, encoding), separator), separator


def _encoding_of(path: Path, named: str) -> str:
    try:
        allowed = ENCODINGS if named == "auto" else [codecs.lookup(named).name]
    except LookupError:
        raise InputError(f"dataset.encoding names no known encoding: {named!r}.") from None
    if (match := from_path(path, cp_isolation=allowed, threshold=10).best()) is None:
        raise InputError(f"{BINARY} If it is text, name its encoding with dataset.encoding.")
    return match.encoding


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, newline="") as file:
        yield from (line.removeprefix("\ufeff") for line in file)


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(lines: Iterable[str], separator: str) -> NumberedRows:
    reader, line = _reader(lines, separator), 1
    for row in reader:
        if reader.line_num > line and any(_swallows_rows(cell, separator, row) for cell in row):
            raise InputError(f"a quote that opens in line {line} is not closed there.")
        yield line, row
        line = reader.line_num + 1


def _swallows_rows(cell: str, separator: str, row: list[str]) -> bool:
    """Whether the lines inside a quoted cell look like rows of the table."""
    inner = cell.splitlines()[1:-1]
    return len(inner) > 1 and all(line.count(separator) >= max(len(row) - 1, 1) for line in inner)


def _find_separator(sample: list[str]) -> str:
    """The one that gives the most lines the same number of cells."""

    def agreement(separator: str) -> float:
        widths = Counter(len(row) for row in _reader(sample, separator) if "".join(row).strip())
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        # Spaces stand inside cells too, so they must fit every line, or have no close rival.
        is_doubtful = separator == " " and len(widths) > 1
        return (width > 1) * count * (0.5 if is_doubtful else 1)

    best = max(SEPARATORS.values(), key=agreement)
    return best if agreement(best) else "\t"
