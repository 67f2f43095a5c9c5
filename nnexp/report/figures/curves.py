"""Training against validation, by epoch."""

from collections.abc import Sequence

import numpy as np

from nnexp import colours
from nnexp.config import as_shown
from nnexp.models.protocol import CURVE_NAMES
from nnexp.report.figures.parts import (
    SIDES,
    Spec,
    by_side,
    category,
    coloured,
    distinct_labels,
    held_title,
    layer,
    number,
    panel,
    short,
    title_of,
)
from nnexp.report.sections import Section
from nnexp.study.examples import examples_of
from nnexp.study.results import Entry

LOGARITHMIC_EPOCHS = 300
LOSS_RANGE = 5  # times the lowest network's highest loss; a curve above that runs along the top
ORDINARY_LOSS = 5  # an untrained network's is below it, and so it is never cut off
LOWEST_SCORE = -1
MOST_KEYS = 6
BANDED_POINTS = 300  # with fewer points to spare, the page does without the deviations


def record(entry: Entry, most_points: int = BANDED_POINTS) -> Spec:
    """One network's curves as a row of arrays, which `chart` unfolds."""
    result = entry.result
    steps = np.linspace(0, 1, min(most_points, len(result.epochs)))
    is_whole = len(steps) == len(result.epochs)
    kept = np.unique(
        (steps ** (1 if is_whole else 1.5) * (len(result.epochs) - 1)).round().astype(int)
    )
    banded = kept if most_points >= BANDED_POINTS else kept[:0]
    row: Spec = {"name": entry.name, "epoch": [result.epochs[at] for at in kept]}
    for name in CURVE_NAMES:
        row[name] = [short(result.mean[name][at]) for at in kept]
        row[f"{name}_spread"] = [short(result.deviation[name][at]) for at in banded]
    losses = np.array([result.mean["train_loss"], result.mean["val_loss"]])
    usual = (
        losses[:, :1] if result.diverged_at else np.c_[losses[:, 0], np.quantile(losses, 0.95, 1)]
    )
    return row | {"top": short(usual.max()), "best": result.best_epoch}


def chart(kind: str, label: str, is_logarithmic: bool, **colouring: Spec) -> Spec:
    """`kind` is loss or score. It draws any number of records, up to the parameter `epoch`."""
    curves = [f"{side}_{kind}" for side in ("train", "val")]
    floor, ceiling = LOWEST_SCORE, "1"
    if kind == "loss":
        floor, ceiling = 0, f"max({LOSS_RANGE} * datum.lowest, {ORDINARY_LOSS})"
    unfold = [
        {"joinaggregate": [{"op": "min", "field": "top", "as": "lowest"}]},
        {"calculate": "peek(datum.epoch)", "as": "last"},
        {"flatten": ["epoch", *curves, *(f"{name}_spread" for name in curves)]},
        {"fold": curves},
        {"calculate": "datum.key[0] == 't' ? 'training' : 'validation'", "as": "side"},
        {"calculate": f"clamp(datum.value, {floor}, {ceiling})", "as": "shown"},
        {"calculate": "datum.shown == datum.value ? +datum[datum.key + '_spread'] : 0", "as": "by"},
        {"calculate": f"max(datum.shown - datum.by, {floor})", "as": "low"},
        {"calculate": f"min(datum.shown + datum.by, {ceiling})", "as": "high"},
    ]
    x = number("epoch", "epoch", type="log" if is_logarithmic else "linear", nice=False)
    x["axis"] = {"values": [10**n for n in range(8)]} if is_logarithmic else {"tickMinStep": 1}
    y = number("shown", label, zero=kind == "loss", nice=False)
    lines = by_side() | colouring | {"x": x, "detail": [category("name"), category("side")]}
    band = {key: lines[key] for key in ("x", "color", "detail")}
    # As an expression, since Vega-Lite loses text fields in the tooltip of a nearest point.
    fields = {"configuration": "name", "rows": "side", "epoch": "epoch", label: "value"}
    pairs = ", ".join(f"'{title}': (datum.datum || datum).{it}" for title, it in fields.items())
    pointer = {"type": "point", "on": "pointerover", "nearest": True, "clear": "pointerout"}
    pointer["fields"] = ["name", "side", "epoch"]
    is_pointed = {"condition": {"param": "pointed", "empty": False, "value": 1}, "value": 0}
    end = {"type": "circle", "size": 45, "opacity": 1}
    return panel(
        [],
        layer(
            {"type": "area", "opacity": 0.07 if colouring else 0.14},
            **band,
            y=y | {"field": "low"},
            y2={"field": "high"},
        ),
        layer("line", **lines, y=y),
        layer(end, {"filter": "datum.epoch == datum.last"}, **band, y=y),
        _beyond_the_edge(kind),
        layer(
            {"type": "circle", "tooltip": {"expr": f"{{{pairs}}}"}}, **band, y=y, opacity=is_pointed
        )
        | {"params": [{"name": "pointed", "select": pointer}]},
        transform=unfold,
    )


def _beyond_the_edge(kind: str) -> Spec:
    """Says how far the curves go that run along the edge."""
    words, extreme, y = ("↑ up to", "max", 0) if kind == "loss" else ("↓ down to", "min", "height")
    text = f"'{words} ' + format(datum.far, abs(datum.far) < 1e12 ? ',.3r' : '.2e')"
    return layer(
        {"type": "text", "align": "right", "x": "width", "y": y, "dy": -10, "color": "gray"},
        {"filter": "isValid(datum.value) && datum.value != datum.shown"},
        {"aggregate": [{"op": extreme, "field": "value", "as": "far"}]},
        {"filter": "isValid(datum.far)"},
        {"calculate": text, "as": "text"},
        text={"field": "text"},
    )


def explored(entries: Sequence[Entry], score_label: str) -> list[Spec]:
    """For the page, whose script supplies the chosen records with a `colour`, and the epoch."""
    colour = category("colour", scale=None)
    marker = layer(
        {"type": "rule", "color": "gray"},
        {"calculate": "epoch", "as": "epoch"},
        rows=[{}],
        x={"field": "epoch", "type": "quantitative", "title": "epoch"},
    )
    charts = [
        chart(kind, label, _is_long(entries), color=colour)
        for kind, label in (("loss", "loss"), ("score", score_label))
    ]
    return [
        it
        | {"data": {"name": "chosen"}, "layer": [*it["layer"], marker], "height": 220}
        | {"params": [{"name": "epoch", "value": 1}]}
        for it in charts
    ]


def examples(section: Section) -> list[Spec]:
    """A loss panel for each example, and then a score panel for each, all on one scale."""
    entries = section.examples([entry for entry in section.entries if entry.result.epochs])
    if not entries:
        return []
    records = [record(entry) for entry in entries]
    tops = [row["top"] for row in records]
    scores = [row[name][len(row[name]) // 20 :] for row in records for name in CURVE_NAMES[2:]]
    low, high = max(min(map(min, scores)), LOWEST_SCORE), max(map(max, scores))
    margin = max(0.08 * (high - low), 0.01)
    domains = {
        "loss": [0, 1.1 * min(max(tops), max(LOSS_RANGE * min(tops), ORDINARY_LOSS)) or 1],
        "score": [low - margin, max(high, low) + margin],
    }
    panels = []
    for kind, label in (("loss", "loss"), ("score", entries[0].result.data.curve_label)):
        for entry, row in zip(entries, records, strict=True):
            spec = chart(kind, label, _is_long(entries))
            spec["layer"] = spec["layer"][: 3 if len(row["epoch"]) == 1 else 2]
            for each in spec["layer"]:
                each["encoding"]["y"]["scale"] = {
                    "domain": domains[kind],
                    "nice": False,
                    "clamp": True,
                }
            # Clipping would do this, and take the renderer twice as long.
            spec["layer"][1]["transform"] = [{"filter": f"datum.shown >= {domains[kind][0]}"}]
            title = {"title": title_of(section.label(entry), entry)} if kind == "loss" else {}
            size = {"width": max(170, min(300, 840 // len(entries))), "height": 150}
            panels.append(spec | {"data": {"values": [row]}} | title | size)
    return panels


def by_key(section: Section) -> list[Spec]:
    """For each key, its values' curves on shared axes, with the other keys held at the best."""
    panels = []
    for key in section.keys[:MOST_KEYS]:
        with_curves = [entry for entry in section.along(key) if entry.result.epochs]
        entries = examples_of(with_curves, len(colours.SERIES))
        if len(entries) < 2:
            continue
        names = distinct_labels([as_shown(entry.swept[key]) for entry in entries], 24)
        rows = [record(entry) | {"name": name} for entry, name in zip(entries, names, strict=True)]
        colour = coloured("name", names) | {"title": key}
        dashes = category("side", scale={"domain": SIDES, "range": [[1, 0], [6, 3]]})
        for kind, label in (("loss", "loss"), ("score", entries[0].result.data.curve_label)):
            spec = chart(kind, label, _is_long(entries), color=colour, strokeDash=dashes)
            spec["layer"].pop()  # a file has no pointer
            spec |= held_title(section, key, entries)
            panels.append(spec | {"data": {"values": rows}, "width": 340, "height": 220})
    return panels


def _is_long(entries: Sequence[Entry]) -> bool:
    return max((e.result.epochs or [0])[-1] for e in entries) > LOGARITHMIC_EPOCHS
