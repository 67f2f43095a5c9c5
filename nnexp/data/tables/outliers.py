"""Numbers far from all others in their column. Only a placeholder such as 9999 is not kept."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

NINES = [float("9" * n + tail) for n in range(2, 11) for tail in ("", ".9", ".99")]
FEWEST_VALUES = 10
FAR = 3  # times the range of the other values
FAR_IF_FLAT = 20  # where most cells hold one value, their range says little


def placeholders(column: NDArray[Any]) -> list[float]:
    """The values of nothing but nines that lie far from the rest."""
    found: list[float] = []
    rest = column[~np.isnan(column)]
    for end in (np.max, np.min, np.max, np.min):  # 999 may stand beside 9999
        if rest.size and abs(value := float(end(rest))) in NINES:
            others = rest[rest != value]
            could_be_a_count = abs(value) < 100 and _is_flat(others)
            if _is_far(value, others) and not could_be_a_count:
                found, rest = [*found, value], others
    return found


def about_outliers(name: str, column: NDArray[Any], places: Any, unit: str) -> Iterator[str]:
    """A note on a rare extreme value. `places` numbers the rows, as lines or rows (`unit`)."""
    present = column[~np.isnan(column)]
    for value in (present.min(), present.max()) if present.size else ():
        is_extreme = column == value
        is_rare = is_extreme.sum() <= 1 + len(present) // 10
        if is_rare and _is_far(value, present[present != value]):
            yield (
                f"Column {name}: {value:g} ({unit} {places[is_extreme.argmax()]}) is far from all "
                "other values. It is used as it is, so correct it if it is a mistake."
            )


def _is_far(value: float, others: NDArray[Any]) -> bool:
    if len(others) < FEWEST_VALUES:
        return False
    low, high = float(others.min()), float(others.max())
    distance, width = max(low - value, value - high), high - low
    if not width or distance <= FAR * width:
        return False
    return distance > FAR_IF_FLAT * width or not _is_flat(others)


def _is_flat(values: NDArray[Any]) -> bool:
    return bool(values.size and 2 * np.count_nonzero(values == np.median(values)) > len(values))
