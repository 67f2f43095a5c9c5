"""Training against validation, by epoch."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from matplotlib.axes import Axes

from nnexp.colours import GREY, TRAIN, VAL

if TYPE_CHECKING:  # the figure workers do without pandas
    from pandas import DataFrame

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
