"""Find the table among a file's cells: below any title, with or without a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from nnexp.checks import InputError
from nnexp.data.tables.values import is_missing, looks_like_date, looks_like_number

TOP_ROWS = 30  # the most that may stand above the data
SAMPLE_ROWS, SAMPLE_CELLS = 2000, 50_000
TOTALS = r"(?i)(grand )?(totals?|sum|summe|gesamt|average|mean):?"


class Table(NamedTuple):
    cells: pd.DataFrame  # indexed by line number
    has_header: bool
    notes: list[str]


def name_key(name: object) -> str:
    """What stays of a column's name whatever its letter case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def unique_names(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for position, given in enumerate(names):
        name = unicodedata.normalize("NFC", " ".join(given.split())) or f"column_{position}"
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def count_filled(grid: pd.DataFrame) -> np.ndarray:
    return sum((column.array != "" for _, column in grid.items()), np.zeros(len(grid), int))


def find_table(
    grid: pd.DataFrame, widths: pd.Series, header: bool | str, known_names: list[str]
) -> Table:
    """`grid` is text by line number, and `widths` how many cells each line really had."""
    width = int(widths.mode().max())
    n_filled = count_filled(grid)
    # A title, a comment or a footer fills a cell or two. It has the table's width only if padded.
    is_remark = (widths < width) & ((n_filled == 1) | grid[0].str.startswith("#"))
    if is_remark.any():
        rows = np.flatnonzero(~is_remark)
        is_remark.iloc[rows[0] : rows[-1]] &= grid[0].iloc[rows[0] : rows[-1]].str.startswith("#")
    body = grid[~is_remark] if is_remark.any() else grid

    start, header_at = _find_start(body, widths, width, header, known_names)
    names = [""] * grid.shape[1] if header_at is None else body.iloc[header_at].tolist()
    end = len(body) - _ends_in_totals(body.iloc[start:])
    cells = body.iloc[start:end]
    n_columns = width if header_at is None else int(widths[body.index[header_at]])
    _check_widths(cells, widths, int(max(np.flatnonzero(names), default=width - 1)) + 1, n_columns)

    used = [at for at in cells if names[at] or (cells[at] != "").any()]
    cells = cells[used].set_axis(unique_names(names[at] for at in used), axis=1)
    skipped = grid.index.difference(cells.index)
    if header_at is not None:
        skipped = skipped.drop(body.index[header_at])
        # Files that were joined end to end repeat their header.
        repeats = cells.index[cells.iloc[:, 0] == names[used[0]]]
        repeats = repeats[(cells.loc[repeats] == [names[at] for at in used]).all(axis=1)]
        cells, skipped = (cells.drop(repeats) if len(repeats) else cells), skipped.union(repeats)
    notes = [] if header_at is not None else ["No header: the columns are numbered from 0."]
    if len(skipped):
        lines = ", ".join(map(str, skipped[:5])) + ", …" * (len(skipped) > 5)
        notes.append(f"Skipped as a title, units, totals or a remark: line {lines}.")
    return Table(cells, header_at is not None, notes)


def _find_start(
    grid: pd.DataFrame, widths: pd.Series, width: int, header: bool | str, known_names: list[str]
) -> tuple[int, int | None]:
    """The positions of the first row of data, and of the header if there is one."""
    step = 1 + len(grid) // max(TOP_ROWS, min(SAMPLE_ROWS, SAMPLE_CELLS // width))
    sample = grid.iloc[np.r_[: min(TOP_ROWS, len(grid)), TOP_ROWS : len(grid) : step]].astype(
        object
    )
    text = pd.Series(sample.to_numpy().ravel(), dtype="str")
    present = ~is_missing(text).to_numpy().reshape(sample.shape)
    is_value = (looks_like_number(text) | looks_like_date(text)).to_numpy().reshape(sample.shape)
    lower = slice(min(len(sample) // 2, TOP_ROWS), None)
    is_value_column = is_value[lower].sum(axis=0) > 0.8 * present[lower].sum(axis=0)
    values = (is_value & is_value_column).sum(axis=1)
    words = (present & ~is_value & is_value_column).sum(axis=1)
    n_filled = (sample != "").sum(axis=1).to_numpy()
    n_distinct = np.array([len(set(row) - {""}) for row in sample[:TOP_ROWS].to_numpy()])

    # The rows above the first that is plainly data are titles, a header, or its units.
    is_wide = (n_filled > np.median(n_filled) / 2) & (widths[sample.index] >= width - 1).to_numpy()
    is_data = is_wide & ((values > words) | ~is_value_column.any())
    first = int(is_data[:TOP_ROWS].argmax()) if is_data[:TOP_ROWS].any() else min(len(grid), 1)
    above = [at for at in range(first) if is_wide[at] and words[at] > values[at]]
    if header is not False and above:
        best = max(above, key=lambda at: (n_distinct[at], -values[at], _touches_next(grid, at)))
        if header is True or _is_header(sample, best, is_value_column, known_names):
            return above[-1] + 1, best

    # A row with few cells is still data where what it has fits its columns.
    top = min([first, *(at for at in range(first) if is_wide[at] and words[at])])
    while top and values[top - 1] and not words[top - 1] and widths[grid.index[top - 1]] == width:
        top -= 1
    if header == "auto":
        header = _is_header(sample, top, is_value_column, known_names)
    return (top + 1, top) if header else (top, None)


def _touches_next(grid: pd.DataFrame, at: int) -> bool:
    return at + 1 < len(grid) and bool(grid.index[at + 1] == grid.index[at] + 1)


def _is_header(
    sample: pd.DataFrame, at: int, is_value_column: np.ndarray, known_names: list[str]
) -> bool:
    """Each cell votes: for data if it is like the cells below it, and for a header if it is not."""
    row, below = sample.iloc[at].astype("str"), sample.to_numpy()[at + 1 :]
    below = below[(below != row.to_numpy()).any(axis=1)]  # a header that is repeated is not data
    is_value = looks_like_number(row) | looks_like_date(row)
    present = ~is_missing(row)
    recurs = (below == row.to_numpy()).any(axis=0)
    known = {name_key(name) for name in known_names}
    if (row.map(name_key).isin(known) & ~recurs & ~is_value).any():
        return True
    is_category = ~is_value_column & np.array(
        [len(set(column)) <= len(below) / 2 for column in below.T]
    )
    like = present & ((is_value & is_value_column) | recurs)
    unlike = present & ~like & (is_value_column | is_category)
    numbers = pd.to_numeric(row[is_value], errors="coerce").to_numpy()
    if (
        not recurs[is_value.to_numpy()].all()
        and _is_series(numbers)
        and (unlike.any() or numbers[0] == 0)
    ):
        return True
    if not like.any():
        return bool(unlike.any() or not is_value.any())
    has_word_for_number = (unlike & is_value_column).any()
    if unlike.sum() * (3 if has_word_for_number else 1) < like.sum():
        return False
    if unlike.sum() >= 3 * like.sum():
        return True
    raise InputError(
        f"line {sample.index[at]} ({', '.join(row[:6])}) could be a header or a row of data. "
        "Say which with dataset.header=true or dataset.header=false."
    )


def _is_series(numbers: np.ndarray) -> bool:
    """Positions, years and wavelengths rise in even steps, as a row of measurements does not."""
    steps = np.diff(numbers)
    if len(steps) < 2:
        return bool(len(steps) == 1 and steps[0] == 1)
    return bool(steps[0] > 0 and np.allclose(steps, steps[0]))


def _ends_in_totals(cells: pd.DataFrame) -> bool:
    if len(cells) < 2:
        return False
    last = cells.iloc[-1]
    labelled = last.index[last.str.fullmatch(TOTALS)]
    return any((cells[column] == last[column]).sum() == 1 for column in labelled)


def _check_widths(cells: pd.DataFrame, widths: pd.Series, n_named: int, n_columns: int) -> None:
    """A line with a cell too few or too many has its values in the wrong columns."""
    is_short = widths[cells.index] < n_named
    is_long = (cells.iloc[:, n_columns:] != "").any(axis=1)
    if (wrong := cells.index[is_short | is_long]).size:
        raise InputError(
            f"line {wrong[0]} has {widths[wrong[0]]} cells where the table has {n_named}. Mend "
            "the line, or name the separator with dataset.separator if it was mistaken."
        )
