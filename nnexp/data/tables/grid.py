"""A file's cells as columns of text, put together from blocks of rows."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nnexp.checks import InputError
from nnexp.data.tables.threads import by_column

MOST_CELLS = 200_000_000
CELLS_AT_A_TIME = 400_000


class Block(NamedTuple):
    lines: NDArray[np.intp]  # where each row begins
    widths: NDArray[np.intp]  # how many cells it had
    columns: Sequence[pa.Array]


def rows_at_a_time(width: int) -> int:
    return max(1000, CELLS_AT_A_TIME // max(width, 1))


def block_of(lines: Iterable[int], rows: Sequence[list[str]]) -> Block:
    widths = np.array([len(row) for row in rows])
    width = max(int(widths.max()), 1)
    check_size(width * len(rows), MOST_CELLS, "cells or more")
    padded = (row if len(row) == width else row + [""] * (width - len(row)) for row in rows)
    text = pa.array(list(chain.from_iterable(padded)), pa.large_string())
    columns = [text.take(np.arange(at, len(text), width)) for at in range(width)]
    return Block(np.fromiter(lines, np.intp), widths, columns)


def grid_of(blocks: Iterable[Block]) -> tuple[pd.DataFrame, pd.Series]:
    """Trimmed text by line number, without the empty lines; and how many cells every line had."""
    pieces, places, n_cells = [], [], 0
    for lines, widths, columns in blocks:
        check_size(n_cells := n_cells + len(columns) * len(lines), MOST_CELLS, "cells or more")
        pieces.append(pa.table({str(at): column for at, column in enumerate(columns)}))
        places.append((lines, widths))
    if not pieces:
        raise InputError("it is empty.")
    lines, widths = np.hstack(places)
    raw = dict(enumerate(pa.concat_tables(pieces, promote_options="default").columns))
    del pieces, columns  # so that each column is freed once it is trimmed

    def trimmed(at: int) -> Any:
        return pd.array(pc.utf8_trim_whitespace(raw.pop(at)).fill_null(""), "str")

    grid = pd.DataFrame(by_column(trimmed, raw, len(lines)), lines, copy=False)
    has_text = count_filled(grid) > 0
    if not has_text.any():
        raise InputError("it is empty.")
    return (grid if has_text.all() else grid[has_text]), pd.Series(widths, grid.index)


def count_filled(grid: pd.DataFrame) -> NDArray[np.intp]:
    lengths = (pc.binary_length(pa.array(column.array)).to_numpy() for _, column in grid.items())
    return sum((length > 0 for length in lengths), np.zeros(len(grid), int))


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"it has {size:,} {unit}, and the limit is {limit:,}. Use a sample of it.")
