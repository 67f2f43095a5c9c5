"""Forest plots: each value of a key against its baseline, with an interval."""

from nnexp import colours
from nnexp.config import as_shown
from nnexp.report.comparison import numbers_of
from nnexp.report.figures.parts import (
    Spec,
    category,
    distinct_labels,
    layer,
    number,
    panel,
    short,
    tips,
)
from nnexp.study.comparing import RELATIVE, Comparison, Contrast
from nnexp.verdicts.differences import LEVEL

MOST_ROWS = 30  # beyond these, only the means over all data sets
ROW_HEIGHT = 22


def forest_plots(comparisons: list[Comparison]) -> list[Spec]:
    """A panel for each key, or for each of its data sets where their units differ."""
    panels = []
    for comparison in comparisons:
        contrasts, overall = comparison.rows, comparison.overall
        if len(contrasts) > MOST_ROWS:
            contrasts = overall
        has_own_units = any(it.metric.startswith(RELATIVE) for it in overall)
        parts: dict[str, list[Contrast]] = {}
        for it in contrasts:
            parts.setdefault(it.dataset if has_own_units else "", []).append(it)
        panels += [_plot(comparison, part) for part in parts.values()]
    return panels


def _plot(comparison: Comparison, contrasts: list[Contrast]) -> Spec:
    names = [as_shown(it.value) for it in contrasts]
    if comparison.overall:
        names = [f"{name} on {it.dataset}" for name, it in zip(names, contrasts, strict=True)]
    labels = distinct_labels(names, 40)
    rows = [
        {name: short(value) for name, value in numbers_of(it, comparison).items()}
        | {"label": label, "note": it.note, "overall": it in comparison.overall}
        for label, it in zip(labels, contrasts, strict=True)
    ]
    y = category("label", scale={"domain": labels}, axis={"ticks": False, "domain": False})
    x = number("difference", f"gain in {contrasts[-1].metric}", zero=True, padding=12)
    is_clear = {"test": f"datum.p < {LEVEL}", "value": colours.BLUE}
    colour = {"condition": is_clear, "value": "gray"}
    shape = {"condition": {"test": "datum.overall", "value": "diamond"}, "value": "circle"}
    zero = {"type": "rule", "color": "gray", "strokeDash": [3, 3]}
    note = {"type": "text", "align": "left", "color": "gray", "x": 4}
    layers = [
        layer(zero, rows=[{"difference": 0}], x=x),
        layer(note, y=y, text={"field": "note"}),
        layer(
            {"type": "rule", "strokeWidth": 2},
            {"filter": "isValid(datum.low)"},
            y=y,
            x=x | {"field": "low"},
            x2={"field": "high"},
            color=colour,
        ),
        layer(
            {"type": "point", "filled": True, "size": 80, "opacity": 1},
            {"filter": "isValid(datum.difference)"},
            y=y,
            x=x,
            color=colour,
            shape=shape,
            tooltip=tips("label", "difference", "low", "high", "p"),
        ),
    ]
    title = f"{comparison.key}, against {as_shown(comparison.baseline)}"
    return panel(rows, *layers, height=ROW_HEIGHT * (len(rows) + 1), title=title)
