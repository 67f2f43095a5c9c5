"""Curves on matplotlib's axes, for Python's users to restyle and add to."""

import io
import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nnexp.colours import GREY, TRAIN, VAL
from nnexp.report.progress import printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from nnexp.study.results import Entry

SIDES = {"train": ("training", TRAIN, "-"), "val": ("validation", VAL, "--")}


def draw_curves(
    axes: Axes,
    kind: str,
    epochs: Any,
    mean: Mapping[str, Any],
    deviation: Mapping[str, Any] | None = None,
    best_epoch: int | None = None,
) -> None:
    """`kind` is loss or score."""
    for side, (label, colour, dashes) in SIDES.items():
        if (name := f"{side}_{kind}") in mean:
            marker = "o" if len(epochs) < 4 else None
            axes.plot(
                epochs, mean[name], color=colour, linestyle=dashes, marker=marker, label=label
            )
            if deviation is not None:
                middle, spread = np.array(mean[name]), np.array(deviation[name])
                axes.fill_between(
                    epochs, middle - spread, middle + spread, color=colour, alpha=0.16, linewidth=0
                )
    if best_epoch is not None:
        axes.axvline(
            best_epoch, color=GREY, linestyle=":", linewidth=1.1, label="lowest validation loss"
        )


def plot_entries(entries: list["Entry"]) -> Figure:
    """A column for each, with the loss above the score."""
    figure = _ShownFigure((0.8 + min(3.4 * len(entries), 12), 4.6), layout="constrained")
    grid = figure.subplots(
        2,
        len(entries),
        sharex="col",
        sharey="row" if _comparable(entries) else "none",
        squeeze=False,
    )
    for entry, pair in zip(entries, grid.T, strict=True):
        result = entry.result
        for axes, kind in zip(pair, ("loss", "score"), strict=True):
            draw_curves(axes, kind, result.epochs, result.mean, result.deviation, result.best_epoch)
            axes.spines[["top", "right"]].set_visible(False)
        name = textwrap.fill(printable(entry.name) + " ★" * bool(entry.winner), 24, max_lines=3)
        pair[0].set_title(f"{name}\n{entry.verdict}", size=10, parse_math=False)
        pair[1].set_xlabel("epoch")
    for axes in grid[0]:
        axes.set_ylim(bottom=0)
    grid[0, 0].set_ylabel("loss")
    grid[1, 0].set_ylabel(entries[0].result.data.curve_label)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _comparable(entries: list["Entry"]) -> bool:
    """The scores are of one kind, and no huge loss would flatten the other curves."""
    peaks = [max(entry.result.mean["val_loss"], default=0) for entry in entries]
    labels = {entry.result.data.curve_label for entry in entries}
    return len(labels) == 1 and max(peaks) <= 10 * min(peaks)


class _ShownFigure(Figure):
    """Shows in a notebook without pyplot, which would keep it for good."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=110)
        return png.getvalue()


class TrainingCurveDisplay:
    """A fitted network's curves, in the manner of scikit-learn's displays.

    After `plot`, `figure_` is the figure and `ax_` its axes: the loss, and with validation data
    the score.
    """

    def __init__(self, history: "DataFrame", *, score_name: str = "score") -> None:
        self.history = history
        self.score_name = score_name

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot a fitted nnexp estimator, or a pipeline or search that ends in one."""
        estimator = getattr(estimator, "best_estimator_", estimator)
        while hasattr(estimator, "steps"):
            estimator = estimator[-1]
        score_name = "accuracy" if hasattr(estimator, "classes_") else "R²"
        return cls(estimator.history_, score_name=score_name).plot(ax=ax)

    def plot(self, *, ax: Any = None) -> Self:
        """`ax` is one axes for the loss, or two for the loss and the score."""
        has_validation = "val_loss" in self.history
        kinds = {"loss": "loss"} | ({"score": self.score_name} if has_validation else {})
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(
                1, len(kinds), figsize=(4.6 * len(kinds), 3.4), layout="constrained"
            )[1]
        self.ax_ = np.ravel(ax)
        self.figure_ = self.ax_[0].figure
        best_epoch = self.history["val_loss"].idxmin() if has_validation else None
        for axes, (kind, label) in zip(self.ax_, kinds.items(), strict=False):
            draw_curves(axes, kind, self.history.index, self.history, best_epoch=best_epoch)
            axes.set(xlabel="epoch", ylabel=label)
        self.ax_[0].legend(frameon=False)
        return self
