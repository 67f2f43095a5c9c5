"""Find the table among a file's cells: below any title, and above any totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from nnexp.checks import InputError
from nnexp.data.tables.columns import listing
from nnexp.data.tables.delimited import Expected
from nnexp.data.tables.grid import count_filled
from nnexp.data.tables.header import SAMPLE_ROWS, find_start
from nnexp.data.tables.values import Conventions, looks_like_number, to_numbers

TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt):?")
OTHER_FOOTER = re.compile(r"(?i)(average|mean|median|count|min|max):?|(sources?|notes?):.*")


class Table(NamedTuple):
    cells: pd.DataFrame  # indexed by line number
    has_header: bool
    notes: list[str]
    decimal: str = ""  # what the kind of file says about its decimal mark
    separator: str = ""


def unique_names(names: Iterable[str]) -> list[str]:
    given = [
        unicodedata.normalize("NFC", " ".join(name.split())) or f"column_{position}"
        for position, name in enumerate(names)
    ]
    taken, unique = set(given), []
    seen: Counter[str] = Counter()
    for name in given:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def find_table(
    grid: pd.DataFrame, all_widths: pd.Series, header: bool | str, expected: Expected
) -> Table:
    """`grid` is text by line number, and `all_widths` how many cells each line really had."""
    widths = all_widths if len(all_widths) == len(grid) else all_widths[grid.index]
    width = int(widths.mode().max())
    # A title or a footer has the table's width only if a spreadsheet padded it.
    is_remark = (widths != width) & grid[0].str.startswith("#")
    is_alone = ((widths < width) & (count_filled(grid) == 1)).to_numpy(copy=True)
    if expected.every_row:  # a last line that was cut short is no footer
        is_alone[-1] &= not looks_like_number(grid[0].iloc[-1:]).any()
    is_remark |= (
        np.logical_and.accumulate(is_alone) | np.logical_and.accumulate(is_alone[::-1])[::-1]
    )
    body = grid[~is_remark] if is_remark.any() else grid

    is_whole = (widths[body.index] >= width).to_numpy()
    start, header_at = find_start(body, is_whole, header, expected.names)
    if expected.every_row:
        cells = body.iloc[int(is_whole.argmax()) if header_at is None else header_at + 1 :]
    else:
        cells = body.iloc[start : len(body) - _count_footers(body.iloc[start:])]
        cells = cells.iloc[:-1] if _ends_in_sums(cells) else cells
    header_line, names = None, [""] * width
    if header_at is not None:
        header_line = body.index[header_at]
        names = grid.loc[header_line].tolist()[: widths[header_line]]
    elif header is not False and (line := cells.index[0] - 1) in grid.index:
        uneven = _uneven_header(grid.loc[line].tolist()[: widths[line]], cells, width)
        header_line, names = (line, uneven) if uneven else (None, names)
    _check_widths(cells, widths, names)
    names[0] = re.sub(r"^#\s+", "", names[0])

    # A column without a name is a trailing separator, or a note in the margin, unless it is full.
    n_filled = [len(cells) if name else (cells[at] != "").sum() for at, name in enumerate(names)]
    least = max(len(cells) / 10, 1) if header_line is not None else 1
    used = [at for at, count in enumerate(n_filled) if names[at] or count >= least]
    cells = cells[used].set_axis(unique_names(names[at] for at in used), axis=1)
    if expected.every_row:
        # A line with nothing on it is a row only in a table of one column, above its last value.
        is_inside = (width == 1) & (all_widths.index < grid.index[-1])
        lines = all_widths.index[(all_widths >= max(width, 2)) | is_inside].difference(grid.index)
        cells = cells.reindex(cells.index.union(lines[lines > (header_line or 0)]), fill_value="")
    elif header_line is not None:  # files that were joined end to end repeat it
        repeats = cells.index[cells.iloc[:, 0] == names[used[0]]]
        if len(repeats):
            is_header = (cells.loc[repeats] == [names[at] for at in used]).all(axis=1)
            cells = cells.drop(repeats[is_header])

    notes = [] if header_line is not None else ["No header: the columns are numbered from 0."]
    if skipped := [line for line in grid.index.difference(cells.index) if line != header_line]:
        notes.append(f"Skipped as a title, units, totals or a remark: line {listing(skipped, 5)}.")
    return Table(cells, header_line is not None, notes)


def _uneven_header(row: list[str], cells: pd.DataFrame, width: int) -> list[str] | None:
    """NumPy writes `#` before its names. R names no column of row names, and none trails."""
    if looks_like_number(pd.Series(row, dtype="str")).any() or len(row) < 2:
        return None
    if row[0] == "#" and len(row) == width + 1:
        return row[1:]
    if len(row) != width - 1:
        return None
    if (cells[width - 1] == "").all():
        return [*row, ""]
    return ["", *row] if cells[0].is_unique else None


def _count_footers(cells: pd.DataFrame) -> int:
    """The last rows that begin with a word such as Total, which their column has nowhere else."""
    labels = []
    for _, row in cells.iloc[:-6:-1].iterrows():
        column = row.index[(row != "").argmax()]
        is_footer = TOTAL.fullmatch(row[column]) or OTHER_FOOTER.fullmatch(row[column])
        has_total = [at for at in row.index if TOTAL.fullmatch(row[at])]
        column = column if is_footer or not has_total else has_total[0]
        if not (is_footer or has_total) or (cells[column] == row[column]).sum() > 1:
            break
        labels.append(row[column])
    # Alone, `Average` is as likely to be a rating.
    return len(labels) if any(TOTAL.fullmatch(label) or ":" in label for label in labels) else 0


def _ends_in_sums(cells: pd.DataFrame) -> bool:
    """Whether each number in the last row is the sum of those above it, whatever its label."""
    if len(cells) < 6:
        return False
    last = cells.iloc[-1].astype("str")
    columns = last.index[looks_like_number(last)]

    def is_sum(column: pd.Series, decimal: str) -> bool:
        conventions = Conventions(decimal)
        if len(column) > SAMPLE_ROWS:  # so long a sum stands out, and most columns are not read
            some = to_numbers(column.iloc[-100:], conventions).abs()
            if some.iloc[-1] <= some.iloc[:-1].max():
                return False
        *parts, total = to_numbers(column, conventions)
        return bool(np.isclose(np.nansum(parts), total, rtol=1e-3))

    is_telling = len(columns) > 1 or (len(columns) == 1 and (last != "").sum() == 1)
    return (is_telling and last[columns].str.contains("[1-9]").any()) and all(
        is_sum(cells[at], "point") or is_sum(cells[at], "comma") for at in columns
    )


def _check_widths(cells: pd.DataFrame, widths: pd.Series, names: list[str]) -> None:
    """A line with a cell too few or too many has its values in the wrong columns."""
    n_named = int(max(np.flatnonzero(names), default=len(names) - 1)) + 1
    is_short = widths.reindex(cells.index).to_numpy() < n_named
    is_long = count_filled(cells.iloc[:, len(names) :]) > 0
    if (wrong := cells.index[is_short | is_long]).size:
        raise InputError(
            f"line {wrong[0]} has {widths[wrong[0]]} cells where the table has {n_named}. Mend "
            "the line, or name the separator with dataset.separator if it was mistaken."
        )
