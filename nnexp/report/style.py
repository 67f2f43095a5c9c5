"""The look that all figures share."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

WIDTH = 10.0  # inches
SLANTED: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "figure.constrained_layout.use": False,
    "figure.autolayout": False,
    "text.parse_math": False,  # a user's $ is a dollar
    "text.usetex": False,
}


def panels(
    n_rows: int, n_columns: int, height: float, widest: float = 4.6, **shared: Any
) -> tuple[Figure, Any]:
    """A figure and its 2-D array of axes, each `height` inches high and at most `widest` wide."""
    figure = Figure(
        (min(WIDTH, widest * n_columns + 0.6), height * n_rows + 0.7), layout="constrained"
    )
    axes = figure.subplots(n_rows, n_columns, squeeze=False, **shared)
    for each in axes.flat:
        each.locator_params(nbins=5)
    return figure, axes


def log_scale(axes: Axes, which: str) -> None:
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def shorten(text: object, most: int) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= most else text[: most - 1] + "…"
