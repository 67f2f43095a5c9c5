"""CSV and its relatives: from bytes to rows of cells."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from bs4.dammit import UnicodeDammit

from nnexp.checks import InputError
from nnexp.data.settings import SEPARATORS, FileFormat
from nnexp.data.tables.grid import Block, block_of, rows_at_a_time
from nnexp.data.tables.header import TOP_ROWS, name_key

WESTERN = "cp1252"
ANY_BYTES = "latin-1"  # never fails, so nothing goes on to guess by statistics
SAMPLE_LINES = 200
BYTES_AT_A_TIME = 2**16
BINARY = (
    "it is binary, or in an encoding that you must name with dataset.encoding. "
    "nnexp reads CSV and its relatives, ARFF, Parquet and Excel."
)


class Expected(NamedTuple):
    """What the caller knows of a file before it is read. The file may show otherwise."""

    names: list[str]  # columns, which help to tell a header
    usual: FileFormat = FileFormat()  # the keys that a model's training file was read with
    is_all: bool = False  # whether `names` are all the columns that the caller needs
    every_row: bool = False  # whether empty rows, units and totals stay


def read_blocks(
    path: Path, encoding: str, form: FileFormat, expected: Expected
) -> tuple[Iterator[Block], str]:
    """The rows, and the separator."""
    with path.open(encoding=encoding, newline="") as file:
        sample = list(_without_marks(islice(file, SAMPLE_LINES)))
    start = "".join(sample)[:10_000]
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > len(start) / 50:
        raise InputError(BINARY)
    separator = SEPARATORS.get(form.separator) or _find_separator(sample, expected)
    return _blocks(path, encoding, separator), separator


def encoding_of(path: Path, named: str, usual: str) -> str:
    """A byte-order mark decides; then the `named` one, or else UTF-8 and then the `usual` one."""
    with path.open("rb") as file:
        content = file.read(BYTES_AT_A_TIME)
        rest = iter(partial(file.read, BYTES_AT_A_TIME), b"")
        if named != "auto" or not all(block.isascii() for block in chain([content], rest)):
            content = path.read_bytes()  # where all is ASCII, the start tells as much
    if not content.lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16):
        raise InputError("it is empty.")
    choices = ["utf-8", WESTERN if usual == "auto" else usual] if named == "auto" else [named]
    try:
        "a".encode(choices[-1])
    except LookupError, ValueError:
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


def _without_marks(lines: Iterable[str]) -> Iterator[str]:
    return (line.removeprefix("\ufeff") for line in lines)


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _blocks(path: Path, encoding: str, separator: str) -> Iterator[Block]:
    with path.open(encoding=encoding, newline="") as file:
        reader, n_rows = _reader(_without_marks(file), separator), SAMPLE_LINES
        numbered = _numbered_rows(reader, separator)
        while rows := dict(islice(numbered, n_rows)):
            yield (block := block_of(rows.keys(), list(rows.values())))
            n_rows = rows_at_a_time(len(block.columns))


def _numbered_rows(reader: Any, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the line where it begins, since a quoted cell may hold line breaks."""
    line = 1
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
        if width == 1:
            return 0
        # Spaces stand inside cells too, so they must fit every line, or have no close rival.
        return count / 2 if separator == " " and len(widths) > 1 else count

    best = max(SEPARATORS.values(), key=lambda s: (n_names(s), agreement(s), s == usual))
    return best if agreement(best) else "\t"
