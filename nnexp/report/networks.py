"""Figures with a panel for each network: its curves, its boundary, its mistakes."""

import base64
import math
import textwrap
import zlib

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nnexp import colours
from nnexp.report import wording
from nnexp.report.display import draw_curves
from nnexp.report.sections import Section
from nnexp.report.style import SLANTED, log_scale, panels, shorten
from nnexp.study.results import Entry

MARKERS = "o^sDvP*X"
MOST_CLASSES_NAMED = 20


def curves(section: Section) -> Figure | None:
    entries = section.with_curves()
    if not entries:
        return None
    if len(entries) == 1:
        figure, grid = panels(1, 2, 2.6)
        pairs = [tuple(grid[0])]
    else:
        n_blocks, n_columns = _grid_for(len(entries))
        figure, grid = panels(2 * n_blocks, n_columns, 1.95)
        pairs = [
            (grid[2 * b, c], grid[2 * b + 1, c]) for b in range(n_blocks) for c in range(n_columns)
        ]
    for unused in np.ravel(pairs[len(entries) :]):
        unused.remove()

    # One scale for all panels, which a blow-up or a wild first epoch does not set.
    steady = [entry.result for entry in entries if not entry.result.diverged_at]
    steady = steady or [entry.result for entry in entries]
    top = max(
        np.max(r.mean[name][len(r.epochs) // 50 :])
        for r in steady
        for name in ("train_loss", "val_loss")
    )
    low = min(
        np.min(r.mean[name][len(r.epochs) // 20 :])
        for r in steady
        for name in ("train_score", "val_score")
    )
    high = max(max(r.mean[name]) for r in steady for name in ("train_score", "val_score"))
    low = max(low, high - 2)
    margin = max(0.08 * (high - low), 0.01)

    for at, (entry, (loss, score)) in enumerate(zip(entries, pairs, strict=False)):
        result = entry.result
        for axes, kind in ((loss, "loss"), (score, "score")):
            draw_curves(axes, kind, result.epochs, result.mean, result.deviation, result.best_epoch)
            if result.epochs[-1] > 300:
                log_scale(axes, "x")
            else:
                axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        loss.set_ylim(0, 1.1 * top or 1)
        score.set(ylim=(low - margin, high + margin), xlabel="epoch")
        _title(loss, section, entry, grid.shape[1])
        if at % grid.shape[1] == 0:
            loss.set_ylabel("loss")
            score.set_ylabel(wording.curve_label(result))
        else:
            loss.tick_params(labelleft=False)
            score.tick_params(labelleft=False)
        loss.tick_params(labelbottom=len(entries) == 1)
    if len(entries) == 1:
        pairs[0][0].set_xlabel("epoch")
    figure.legend(*pairs[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def boundaries(section: Section) -> Figure | None:
    entries = section.with_measure("boundary")
    if not entries:
        return None
    n_rows, n_columns = _grid_for(len(entries))
    figure, grid = panels(n_rows, n_columns, min(3.2, 9.4 / n_columns), widest=3.4)
    for unused in grid.flat[len(entries) :]:
        unused.remove()
    for entry, axes in zip(entries, grid.flat, strict=False):
        drawn = entry.result.measures["boundary"]
        pixels = np.frombuffer(zlib.decompress(base64.b64decode(drawn["pixels"])), np.uint8)
        side = math.isqrt(len(pixels))
        axes.imshow(
            pixels.reshape(side, side),
            ListedColormap(colours.DISTINCT),
            vmin=-0.5,
            vmax=len(colours.DISTINCT) - 0.5,
            alpha=0.25,
            origin="lower",
            aspect="auto",
            extent=(0, 1000, 0, 1000),
            interpolation="bilinear",
            interpolation_stage="rgba",
        )
        points, classes = np.array(drawn["points"]), np.array(drawn["classes"])
        for label in np.unique(classes):
            axes.plot(
                *points[:, classes == label],
                MARKERS[label],
                color=colours.DISTINCT[label],
                markersize=3.6,
                markeredgewidth=0.3,
                markeredgecolor="#222222",
            )
        axes.set(
            xticks=[],
            yticks=[],
            xlabel=shorten(drawn["names"][0], 30),
            ylabel=shorten(drawn["names"][1], 30),
        )
        axes.spines[:].set_visible(False)
        _title(axes, section, entry, n_columns)
    return figure


def mistakes(section: Section) -> Figure | None:
    if (winner := section.anchor.winner) is None:
        return None
    if "counts" in winner.held_out:
        return _confusion(winner.held_out["classes"], np.array(winner.held_out["counts"]))
    actual, predicted = (np.array(winner.held_out[key]) for key in ("actual", "predicted"))
    figure, ((fit, residuals),) = panels(1, 2, 3)
    target = shorten(winner.target, 30)
    for axes, x, y in ((fit, actual, predicted), (residuals, predicted, actual - predicted)):
        axes.plot(x, y, "o", color=colours.BLUE, markersize=3.5, markeredgewidth=0, alpha=0.6)
    fit.axline((actual[0], actual[0]), slope=1, color=colours.GREY, linewidth=1)
    fit.set(xlabel=f"actual {target}", ylabel=f"predicted {target}")
    residuals.axhline(0, color=colours.GREY, linewidth=1)
    residuals.set(xlabel=f"predicted {target}", ylabel="actual − predicted")
    return figure


def _confusion(classes: list[object], counts: np.ndarray) -> Figure:
    size = min(2.2 + 0.22 * len(classes), 6)
    figure, ((axes,),) = panels(1, 1, size - 0.4, widest=size)
    axes.imshow(
        counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        "Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
    )
    axes.set(xlabel="predicted", ylabel="actual")
    axes.spines[:].set_visible(False)
    if len(classes) <= MOST_CLASSES_NAMED:
        names = [shorten(label, 16) for label in classes]
        slant = SLANTED if max(map(len, names)) > 4 else {}
        axes.set_xticks(range(len(names)), names, **slant)
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(counts):
            is_dark = counts[row, column] > counts[row].sum() / 2
            axes.text(
                column,
                row,
                counts[row, column],
                ha="center",
                va="center",
                size=8,
                color="white" if is_dark else "black",
                in_layout=False,
            )
    return figure


def _grid_for(n_panels: int) -> tuple[int, int]:
    n_rows = math.ceil(n_panels / 4)
    return n_rows, math.ceil(n_panels / n_rows)


def _title(axes: Axes, section: Section, entry: Entry, n_columns: int) -> None:
    name = textwrap.fill(shorten(section.label(entry), 90), min(56, 100 // n_columns))
    weight = "bold" if entry.winner and len(section.entries) > 1 else "normal"
    axes.set_title(f"{name}\n{entry.verdict}", weight=weight, y=1)
