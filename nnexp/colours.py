"""Okabe and Ito's palette, whose colours stay apart for colour-blind readers."""

from collections.abc import Iterator
from functools import cache
from itertools import cycle, product
from math import dist

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#666666"

DISTINCT = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, GREY, YELLOW)
MOST_RUN_COLOURS = 24
TRAIN, VAL = BLUE, VERMILION
VERDICTS = {
    "underfit": SKY,
    "good": GREEN,
    "overfit": ORANGE,
    "diverged": PURPLE,
    "inconclusive": GREY,
}
# For configurations in one chart: none is a verdict's, or training's or validation's.
SERIES = ("#6554E0", "#A0643C", "#D6246E", "#8F9A00", "#1F6F78", "#B23AEE", "#B03030", "#8494C8")


def run_colours() -> Iterator[str]:
    return cycle(_spread_colours())


def class_colours(n_classes: int) -> list[str]:
    """For up to `MOST_RUN_COLOURS`."""
    if n_classes <= len(DISTINCT):
        return list(DISTINCT[:n_classes])
    more = (colour for colour in _spread_colours() if colour not in map(str.lower, DISTINCT))
    return [*DISTINCT, *more][:n_classes]


@cache  # every frame of a boundary asks for them
def _spread_colours() -> tuple[str, ...]:
    """The palette, and then each time the colour that is least like those so far."""
    chosen = [tuple(bytes.fromhex(colour[1:])) for colour in DISTINCT if colour != YELLOW]
    # Thin lines must show on white and on black.
    candidates = [
        rgb for rgb in product(range(0, 256, 51), repeat=3) if 50 < _brightness(rgb) < 190
    ]
    while len(chosen) < MOST_RUN_COLOURS:
        chosen.append(max(candidates, key=lambda rgb: min(dist(rgb, it) for it in chosen)))
    return tuple(f"#{bytes(rgb).hex()}" for rgb in chosen)


def _brightness(rgb: tuple[int, ...]) -> float:
    return 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2]
