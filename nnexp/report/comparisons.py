"""Figures that set networks side by side: along a swept key, on a map, layer by layer."""

from collections.abc import Sequence
from itertools import groupby
from statistics import median
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from nnexp import colours
from nnexp.config import as_typed
from nnexp.report.display import SIDES
from nnexp.report.sections import Section, is_quantity, position
from nnexp.report.style import SLANTED, log_scale, panels, shorten
from nnexp.study.results import Entry

MOST_KEYS = 6
MOST_TICKS = 12
SHADED = ("underfit", "overfit", "diverged")
AXIS_NAMES = {"train_size": "training rows (learning curve)", "hidden": "hidden layers"}


def against_keys(section: Section) -> Figure | None:
    keys = section.keys[:MOST_KEYS]
    if not keys or not section.trained:
        return None
    figure, grid = panels(2, len(keys), 2.1) if len(keys) > 1 else panels(1, 2, 2.8)
    shaded: set[str] = set()
    for key, pair in zip(keys, grid.T if len(keys) > 1 else grid, strict=True):
        entries = section.along(key)
        # A sampled sweep has no two runs that differ in one key alone.
        is_slice = len(entries) > 1
        entries, places = _placed(entries if is_slice else section.entries, key)
        for axes, kind in zip(pair, ("score", "loss"), strict=True):
            is_joined = is_slice and is_quantity(entries, key)
            _draw_sides(axes, kind, key, entries, places, is_joined)
            _name_axis(axes, key, entries, places, 36 // max(len(keys), 2))
            if is_slice:
                shaded |= _shade_verdicts(axes, section, entries, places)
            if len(keys) > 1 and kind == "score":  # the axes below it names the values
                axes.set_xlabel("")
                axes.tick_params(labelbottom=False)
            if key == keys[0]:
                axes.set_ylabel("loss" if kind == "loss" else entries[0].result.data.metric_label)
    handles = grid[0, 0].get_legend_handles_labels()[0]
    handles += [
        Patch(color=colours.VERDICTS[label], alpha=0.22, linewidth=0, label=label)
        for label in SHADED
        if label in shaded
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=5)
    return figure


def _placed(entries: list[Entry], key: str) -> tuple[list[Entry], list[float]]:
    if is_quantity(entries, key):
        entries = sorted(entries, key=lambda entry: position(entry, key))
        places = [position(entry, key) for entry in entries]
        # Zero has no place on a logarithmic axis, so values like 0, 0.001, 0.1 are spaced evenly.
        if not (places[0] == 0 and _spans_decades([place for place in places if place])):
            return entries, places
    names = list(dict.fromkeys(as_typed(entry.swept[key]) for entry in entries))
    return entries, [names.index(as_typed(entry.swept[key])) for entry in entries]


def _spans_decades(places: Sequence[float]) -> bool:
    if len(places) < 3 or places[0] <= 0:
        return False
    return places[-1] >= 8 * places[0] and median(places) < (places[0] + places[-1]) / 2.5


def _name_axis(axes: Axes, key: str, entries: list[Entry], places: list[float], room: int) -> None:
    values = [position(entry, key) for entry in entries]
    axes.set_xlabel(AXIS_NAMES.get(key, key))
    if values == places and _spans_decades(places):
        log_scale(axes, "x")
    ticks = dict(zip(places, values, strict=True))
    if len(ticks) <= MOST_TICKS or values != places:
        shown = list(ticks)[:: 1 + (len(ticks) - 1) // MOST_TICKS]
        names = [
            f"{v:.3g}" if isinstance(v := ticks[place], float) else shorten(as_typed(v), 16)
            for place in shown
        ]
        is_crowded = sum(len(name) + 1 for name in names) > 2.4 * room
        axes.set_xticks(shown, names, **(SLANTED if is_crowded else {}))
    axes.margins(x=0.4 / max(len(ticks) - 1, 1) if len(ticks) < 8 else 0.05)


def _draw_sides(
    axes: Axes, kind: str, key: str, entries: list[Entry], places: list[float], is_joined: bool
) -> None:
    for side, (label, colour, dashes) in SIDES.items():
        mean = np.array([entry.result.average(f"{side}_{kind}") for entry in entries])
        spread = np.array([entry.result.spread(f"{side}_{kind}") for entry in entries])
        marker = ("o" if side == "train" else "s") if len(entries) < 60 or not is_joined else None
        # Without lines to tell them apart, the two sides stand side by side.
        nudge = 0 if is_joined or is_quantity(entries, key) else (0.1 if side == "val" else -0.1)
        axes.plot(
            np.add(places, nudge),
            mean,
            color=colour,
            marker=marker,
            markersize=4,
            linestyle=dashes if is_joined else "none",
            label=label,
        )
        if is_joined:
            axes.fill_between(
                places, mean - spread, mean + spread, color=colour, alpha=0.16, linewidth=0
            )
        else:
            axes.vlines(np.add(places, nudge), mean - spread, mean + spread, colour, alpha=0.45)


def _shade_verdicts(
    axes: Axes, section: Section, entries: list[Entry], places: list[float]
) -> set[str]:
    """Colour the background as far as half-way to each neighbour. Returns the verdicts shaded."""
    axes.update_datalim([(places[0], 0), (places[-1], 0)], updatey=False)  # diverged ends too
    axes.autoscale_view()
    scale, (left, right) = axes.xaxis.get_transform(), axes.get_xlim()
    on_screen = scale.transform(np.array(places, float))
    borders = [left, *scale.inverted().transform((on_screen[1:] + on_screen[:-1]) / 2), right]
    labels = [entry.verdict.label for entry in entries]
    for label, run in groupby(range(len(labels)), labels.__getitem__):
        if label in SHADED:
            members = list(run)
            axes.axvspan(
                borders[members[0]],
                borders[members[-1] + 1],
                color=colours.VERDICTS[label],
                alpha=0.18,
                linewidth=0,
                zorder=0,
            )
    axes.set_xlim(left, right)
    return set(labels)


def depth_by_width(section: Section) -> Figure | None:
    keys = ("hidden", "width")
    if not (
        set(keys) <= set(section.keys) and all(is_quantity(section.entries, key) for key in keys)
    ):
        return None
    entries = section.along(*keys)
    depths, widths = (sorted({entry.swept[key] for entry in entries}) for key in keys)
    if len(entries) < 4 or len(entries) < len(depths) * len(widths) / 2 or not section.trained:
        return None
    cells = [(depths.index(e.swept["hidden"]), widths.index(e.swept["width"])) for e in entries]
    scores = np.full((len(depths), len(widths)), np.nan)
    for cell, entry in zip(cells, entries, strict=True):
        scores[cell] = entry.result.average("val_score")

    figure, ((axes,),) = panels(
        1, 1, min(0.55 * len(depths) + 0.6, 5), widest=1.05 * len(widths) + 1.6
    )
    # At least 0.05 of range, or noise would look like a landscape.
    low = min(np.nanmin(scores), np.nanmax(scores) - 0.05)
    image = axes.imshow(scores, colormaps["cividis"], vmin=low, origin="lower", aspect="auto")
    figure.colorbar(image, label=f"validation {entries[0].result.data.metric_label}", aspect=12)
    for axis, values in ((axes.xaxis, widths), (axes.yaxis, depths)):
        step = 1 + (len(values) - 1) // (2 * MOST_TICKS)
        axis.set_ticks(range(0, len(values), step), values[::step])
    axes.set(xlabel="width", ylabel="hidden layers")
    for (row, column), entry in zip(cells, entries, strict=True):
        if len(widths) <= 9 and len(depths) <= 9:
            score, label = scores[row, column], entry.verdict.label
            ink = "white" if image.norm(score) < 0.55 else "black"
            text = label if np.isnan(score) else f"{score:.3f}\n{label}"
            axes.text(
                column, row, text, ha="center", va="center", size=8, color=ink, in_layout=False
            )
        if entry.winner:
            axes.add_patch(
                Rectangle(
                    (column - 0.5, row - 0.5),
                    1,
                    1,
                    fill=False,
                    color=colours.VERMILION,
                    linewidth=2.5,
                    clip_on=False,
                    zorder=3,
                )
            )
    return figure


def gradients(section: Section) -> Figure | None:
    entries = section.with_measure("gradients")
    if not entries:
        return None
    figure, ((axes,),) = panels(1, 1, 3, widest=8)
    for entry, colour, marker in zip(entries, colours.DISTINCT, "o^sDvP*X", strict=False):
        sizes = entry.result.measures["gradients"]
        axes.plot(
            range(1, len(sizes) + 1),
            sizes,
            color=colour,
            marker=marker,
            markersize=4,
            label=shorten(section.label(entry), 40),
        )
    log_scale(axes, "y")
    axes.locator_params("x", integer=True, nbins=12)
    axes.set(xlabel="layer, counted from the input", ylabel="size of the weights' gradient")
    figure.legend(loc="outside right center")
    return figure


def bias_and_variance(section: Section) -> Figure | None:
    key = section.keys[0] if section.keys else None
    entries = [
        e
        for e in (section.along(key) if key else section.entries)
        if "bias_variance" in e.result.measures
    ]
    if not entries:
        return None
    entries, places = _placed(entries, key) if key else (entries, [0.0])
    figure, ((axes,),) = panels(1, 1, 3, widest=6)
    bias, variance = (
        np.array([e.result.measures["bias_variance"][part] for e in entries])
        for part in ("bias", "variance")
    )
    lines: list[tuple[Any, str, str, str]] = [
        (bias + variance, "total", "black", "o-"),
        (bias, "bias² and noise", colours.BLUE, "s--"),
        (variance, "variance", colours.ORANGE, "^-."),
    ]
    for values, label, colour, form in lines:
        axes.plot(places, values, form, color=colour, markersize=4, label=label)
    if key:
        _name_axis(axes, key, entries, places, 24)
    axes.set(ylim=0, ylabel="squared error on validation rows")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
