"""Curves on matplotlib's axes, for Python's users to restyle and add to."""

import io
import textwrap
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nnexp.colours import GREY, TRAIN, VAL
from nnexp.report.progress import printable

if TYPE_CHECKING:
    from nnexp.study.results import Entry

SIDES = {"train": ("training", TRAIN, "-"), "val": ("validation", VAL, "--")}


def plot_entries(entries: list[Entry]) -> Figure:
    """A column for each, with the loss above the score."""
    figure = _ShownFigure((0.8 + min(3.4 * len(entries), 12), 4.6), layout="constrained")
    sharing: Any = "row" if _comparable(entries) else "none"
    grid = figure.subplots(2, len(entries), sharex="col", sharey=sharing, squeeze=False)
    for entry, pair in zip(entries, grid.T, strict=True):
        result = entry.result
        mean, deviation = (
            pd.DataFrame(it, result.epochs) for it in (result.mean, result.deviation)
        )
        display = TrainingCurveDisplay(
            mean, score_name=result.data.curve_label, deviation=deviation
        )
        display.plot(ax=pair)
        name = printable(f"{entry.name} ★" if entry.winner else entry.name)
        title = f"{textwrap.fill(name, 24, max_lines=3)}\n{entry.verdict}"
        pair[0].set_title(title, size=10, parse_math=False)
        pair[0].set_xlabel("")
        pair[0].get_legend().remove()
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _comparable(entries: list[Entry]) -> bool:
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

    def __init__(
        self,
        history: pd.DataFrame,
        *,
        score_name: str = "score",
        deviation: pd.DataFrame | None = None,
    ) -> None:
        self.history = history
        self.score_name = score_name
        self.deviation = deviation  # of `history`, where that is a mean; it is drawn as a band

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
        for axes, (kind, label) in zip(self.ax_, kinds.items(), strict=False):
            self._draw(axes, kind)
            if has_validation:
                best = self.history["val_loss"].idxmin()
                axes.axvline(best, color=GREY, ls=":", lw=1.1, label="lowest validation loss")
            axes.set(xlabel="epoch", ylabel=label)
        self.ax_[0].legend(frameon=False)
        return self

    def _draw(self, axes: Any, kind: str) -> None:
        epochs = self.history.index
        marker = "o" if len(epochs) < 4 else None
        for side, (label, colour, dashes) in SIDES.items():
            if (mean := self.history.get(name := f"{side}_{kind}")) is None:
                continue
            axes.plot(epochs, mean, color=colour, linestyle=dashes, marker=marker, label=label)
            if self.deviation is not None:
                low, high = mean - self.deviation[name], mean + self.deviation[name]
                if kind == "score":
                    high = high.clip(upper=1)
                elif mean.min() >= 0:
                    low = low.clip(lower=0)
                axes.fill_between(epochs, low, high, color=colour, alpha=0.16, linewidth=0)
