"""Which of a file's first rows is its header, if any, and where the data begins."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nnexp.checks import InputError
from nnexp.data.tables.dates import looks_like_date
from nnexp.data.tables.values import is_gap, looks_like_number

TOP_ROWS = 30  # the most that may stand above the data
SAMPLE_ROWS, SAMPLE_CELLS = 2000, 50_000


def name_key(name: object) -> str:
    """What stays of a column's name whatever its letter case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


@dataclass(frozen=True, slots=True)
class _Sample:
    """The first rows of a file, and some from all over it. A value is a number or a date."""

    lines: list[int]
    cells: NDArray[np.object_]
    present: NDArray[np.bool_]
    is_value: NDArray[np.bool_]
    is_value_column: NDArray[np.bool_]

    def n_values(self, at: int) -> int:
        return int((self.is_value[at] & self.is_value_column).sum())

    def words(self, at: int) -> Any:
        """Where the row has a word above a column of values."""
        return self.present[at] & ~self.is_value[at] & self.is_value_column

    def recurs(self, at: int) -> Any:
        """Which of the row's cells stand below it again, but for repeats of the whole row."""
        is_same = self.cells[at + 1 :] == self.cells[at]
        return self.present[at] & is_same[~is_same.all(axis=1)].any(axis=0)

    def is_all_words(self, at: int) -> bool:
        return bool(self.words(at).sum() > self.n_values(at))


def find_start(
    grid: pd.DataFrame, is_whole: NDArray[np.bool_], header: bool | str, known_names: list[str]
) -> tuple[int, int | None]:
    """The positions of the first row of data, and of the header if there is one.

    `is_whole` marks the lines that have enough cells to be rows of the table.
    """
    sample = _take_sample(grid)
    n_filled = (sample.cells != "").sum(axis=1)
    top = [at for at in range(min(TOP_ROWS, len(grid))) if is_whole[at]] or [0]
    known = {name_key(name) for name in known_names}

    def n_known(at: int) -> int:
        is_label = sample.recurs(at) & (not sample.is_all_words(at))
        return sum(
            name_key(cell) in known for cell in sample.cells[at][~is_label & ~sample.is_value[at]]
        )

    named = max(top, key=lambda at: (n_known(at), n_filled[at]))
    if header is not False and n_known(named):
        return _after_units(sample, named), named

    wide = [at for at in top if n_filled[at] > np.median(n_filled) / 2] or top
    first_data = next((at for at in wide if not sample.words(at).any()), len(grid))
    above = [at for at in wide if at < first_data and sample.is_all_words(at)]
    if above and header is not False:
        # An empty line sets a title apart. Of the rest, a header has the most names.
        apart = [at for at in above[1:] if sample.lines[at] > sample.lines[at - 1] + 1]
        block = [at for at in above if at >= max(apart, default=0)]
        best = max(block, key=lambda at: (sample.present[at] & ~sample.is_value[at]).sum())
        if header is True or _is_header(sample, best):
            return _after_units(sample, best), best

    # A row with few cells is still data where what it has fits its columns.
    first = wide[0]
    while (
        first - 1 in top
        and not sample.words(first - 1).any()
        and (sample.n_values(first - 1) or sample.recurs(first - 1).any())
    ):
        first -= 1
    if header == "auto":
        header = _is_header(sample, first)
    return (first + 1, first) if header else (first, None)


def _take_sample(grid: pd.DataFrame) -> _Sample:
    step = 1 + len(grid) // max(TOP_ROWS, min(SAMPLE_ROWS, SAMPLE_CELLS // grid.shape[1]))
    rows = grid.iloc[np.r_[: min(TOP_ROWS, len(grid)), TOP_ROWS : len(grid) : step]]
    cells = rows.to_numpy(object)
    text = pd.Series(cells.ravel(), dtype="str")
    present = ~is_gap(text).to_numpy().reshape(cells.shape)
    is_value = (looks_like_number(text) | looks_like_date(text)).to_numpy().reshape(cells.shape)
    lower = slice(min(len(cells) // 2, TOP_ROWS), None)
    is_value_column = is_value[lower].sum(axis=0) > 0.8 * present[lower].sum(axis=0)
    return _Sample(rows.index.tolist(), cells, present, is_value, is_value_column)


def _after_units(sample: _Sample, header_at: int) -> int:
    """A row of units has words where values belong, and nothing that a row of data would have."""
    at = header_at + 1
    while at < min(header_at + 3, len(sample.cells) - 1) and sample.words(at).any():
        has_figures = any(re.search(r"(?<![a-zA-Z^-])\d", cell) for cell in sample.cells[at])
        if has_figures or sample.recurs(at).any():
            break
        at += 1
    return at


def _is_header(sample: _Sample, at: int) -> bool:
    """Each cell votes: for data if it is like the cells below it, and for a header if it is not."""
    row, below, present = sample.cells[at], sample.cells[at + 1 :], sample.present[at]
    if sample.words(at).sum() > 1 and not sample.n_values(at):
        return True
    is_value, recurs = sample.is_value[at], sample.recurs(at)
    numbers = (
        pd.to_numeric(pd.Series(sample.cells[at:].ravel()), errors="coerce")
        .to_numpy(float)
        .reshape(-1, len(row))
    )
    is_category = np.array([len(set(column)) <= len(below) / 2 for column in below.T])
    like = recurs | (is_value & sample.is_value_column & ~_is_far(numbers))
    unlike = present & ~like & (sample.is_value_column | is_category)

    # Positions, years and wavelengths rise in even steps, as a row of measurements does not.
    series = numbers[0][is_value]
    steps = np.diff(series)
    rises = len(steps) > 0 and steps[0] > 0 and np.allclose(steps, steps[0])
    is_series = rises and not recurs[is_value].all()
    are_positions = is_series and series[0] == 0 and steps[0] == 1
    if (is_series and len(steps) > 1 and (unlike.any() or are_positions)) or (
        are_positions and unlike.any()
    ):
        return True
    if not like.any():
        return bool(unlike.any() or not is_value.any())
    if not are_positions and unlike.sum() + 2 * sample.words(at).sum() < like.sum():
        return False
    if unlike.sum() >= 3 * like.sum():
        return True
    raise InputError(
        f"line {sample.lines[at]} ({', '.join(row[:6])}) could be a header or a row of data. "
        "Say which with dataset.header=true or dataset.header=false."
    )


def _is_far(numbers: NDArray[np.float64]) -> Any:
    """Where the first row's number is far above all of its column's others, as a year would be."""
    rest = pd.DataFrame(numbers[1:])
    low, high = rest.min().to_numpy(), rest.max().to_numpy()
    return (numbers[0] > high + 5 * (high - low)) & (high > low) & (len(rest) >= 10)
