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

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4.dammit import UnicodeDammit
from pyarrow import csv as arrow_csv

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


def _without_marks(lines: Iterable[str]) -> Iterator[str]:
    return (line.removeprefix("\ufeff") for line in lines)


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _blocks(path: Path, encoding: str, separator: str) -> Iterator[Block]:
    with path.open(encoding=encoding, newline="") as file:
        first, n_lines = 1, SAMPLE_LINES
        while lines := list(islice(file, n_lines)):
            block, n_lines = _even_block(lines, first, separator), len(lines)
            if block is None:
                block, n_lines = _uneven_block(lines, file, first, separator)
            yield block
            first, n_lines = first + n_lines, rows_at_a_time(len(block.columns))


def _even_block(lines: list[str], first: int, separator: str) -> Block | None:
    """Where each line is a row of the same width. Arrow is quick, but knows no other layout."""
    text = "".join(lines)
    before_quote = f'(^|[{separator}\r\n]) +"'
    has_padding = separator == " " or (
        '"' in text and pc.match_substring_regex(text, before_quote).as_py()
    )
    if has_padding or "\ufeff" in text or max(map(len, lines)) > csv.field_size_limit():
        return None
    last = next(_reader(lines[-1:], separator))
    if not last or last[-1].endswith(("\r", "\n")):  # a quote that is still open
        return None
    names, content = [str(at) for at in range(len(last))], text.encode()
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=len(lines) > SAMPLE_LINES),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    block = Block(first + np.arange(len(lines)), np.full(len(lines), len(last)), table.columns)
    return block if len(table) == len(lines) else None


def _uneven_block(
    lines: list[str], rest: Iterator[str], first: int, separator: str
) -> tuple[Block, int]:
    """Also gives how many lines it took, since the last row may go on in the `rest`."""
    reader, starts, rows = _reader(_without_marks(chain(lines, rest)), separator), [], []
    while (at := reader.line_num) < len(lines):
        row = next(reader)
        if reader.line_num > at + 1 and any(_swallows_rows(cell, separator, row) for cell in row):
            raise InputError(f"a quote that opens in line {first + at} is not closed there.")
        starts.append(first + at)
        rows.append(row)
    return block_of(starts, rows), reader.line_num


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
