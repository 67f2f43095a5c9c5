"""CSV and its relatives: from bytes to rows of cells."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bs4.dammit import UnicodeDammit

from nnexp.checks import InputError
from nnexp.data.settings import SEPARATORS, FileFormat
from nnexp.data.tables.header import TOP_ROWS, name_key

WESTERN = "cp1252"
ANY_BYTES = "latin-1"  # never fails, so nothing goes on to guess by statistics
SAMPLE_LINES = 200
BINARY = (
    "it is binary, or in an encoding that you must name with dataset.encoding. "
    "nnexp reads CSV and its relatives, ARFF, Parquet and Excel."
)

NumberedRows = Iterator[tuple[int, list[str]]]


class Expected(NamedTuple):
    """What the caller knows of a file before it is read. The file may show otherwise."""

    names: list[str]  # columns, which help to tell a header
    usual: FileFormat = FileFormat()  # the keys that a model's training file was read with
    is_all: bool = False  # whether `names` are all the columns that the caller needs
    every_row: bool = False  # whether empty rows, units and totals stay


def read_rows(
    path: Path, encoding: str, form: FileFormat, expected: Expected
) -> tuple[NumberedRows, str]:
    """The rows by line number, and the separator."""
    sample = list(islice(_lines(path, encoding), SAMPLE_LINES))
    start = "".join(sample)[:10_000]
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > len(start) / 50:
        raise InputError(BINARY)
    separator = SEPARATORS.get(form.separator) or _find_separator(sample, expected)
    return _split(_lines(path, encoding), separator), separator


def encoding_of(path: Path, named: str, usual: str) -> str:
    """A byte-order mark decides; then the `named` one, or else UTF-8 and then the `usual` one."""
    if not (content := path.read_bytes()).lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16):
        raise InputError("it is empty.")
    choices = ["utf-8", WESTERN if usual == "auto" else usual] if named == "auto" else [named]
    try:
        "a".encode(choices[-1])
    except (LookupError, ValueError):
        raise InputError(f"dataset.encoding names no known encoding: {named!r}.") from None
    if b"\0" in content[:4]:  # UTF-16 without a mark would pass for UTF-8
        choices = choices[-1:]
    decoded = UnicodeDammit(content, user_encodings=[*choices, ANY_BYTES])
    found, mark = (
        codecs.lookup(str(decoded.original_encoding)).name,
        decoded.detector.sniffed_encoding,
    )
    if found not in [codecs.lookup(name).name for name in ([mark] if mark else choices)]:
        raise InputError(BINARY)
    return found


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


def _find_separator(sample: list[str], expected: Expected) -> str:
    """The one that gives the expected names, or else the most lines the same number of cells."""
    wanted = {name_key(name) for name in expected.names if expected.is_all}
    if len(wanted) == 1 and name_key(sample[0]) in wanted:
        return "\t"  # a file of one column can have spaces and commas in its cells
    usual = SEPARATORS.get(expected.usual.separator)

    def n_names(separator: str) -> int:
        rows = _reader(sample[:TOP_ROWS], separator) if wanted else []
        return max((len(wanted.intersection(map(name_key, row))) for row in rows), default=0)

    def agreement(separator: str) -> float:
        widths = Counter(len(row) for row in _reader(sample, separator) if "".join(row).strip())
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        # Spaces stand inside cells too, so they must fit every line, or have no close rival.
        is_doubtful = separator == " " and len(widths) > 1
        return (width > 1) * count * (0.5 if is_doubtful else 1)

    best = max(SEPARATORS.values(), key=lambda s: (n_names(s), agreement(s), s == usual))
    return best if agreement(best) else "\t"
