"""Figures that set networks side by side: along a swept key, on a map, layer by layer."""

from statistics import median

from nnexp import colours
from nnexp.config import as_shown
from nnexp.report.figures.curves import LOSS_RANGE, LOWEST_SCORE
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
    tips,
)
from nnexp.report.sections import Section, is_quantity, position
from nnexp.study.examples import examples_of
from nnexp.study.results import Entry

MOST_KEYS = 6
MOST_TICKS = 14  # up to here each value has a tick of its own, evenly spaced
GUESSING_LOSS = 2.5  # among ten classes, and so never an extreme value
AXIS_NAMES = {"train_size": "training rows (learning curve)", "hidden": "hidden layers"}


def against_keys(section: Section) -> list[Spec]:
    if not section.trained:
        return []
    keys = section.keys[:MOST_KEYS]
    others = [key for key in keys if not is_quantity(section.entries, key)]
    is_full_grid = all(entry.swept.keys() >= {*keys} for entry in section.entries)
    is_pair = len(keys) == 2 and len(others) == 1 and is_full_grid and "estimator" not in keys
    if is_pair and len(parts := section.split_by(others[0])) <= 3:
        keys.remove(others[0])  # such as with and without: side by side, along the other key
        return [it for kind in ("score", "loss") for it in _on_one_scale(parts, keys[0], kind)]
    return [_along(section, key, kind) for key in keys for kind in ("score", "loss")]


def _on_one_scale(parts: list[Section], key: str, kind: str) -> list[Spec]:
    panels: list[Spec] = [
        _along(part, key, kind) | {"title": part.name} for part in parts if part.trained
    ]
    rows = [row for each in panels for row in each["data"]["values"] if "y" in row]
    ends = [{"y": min(row["low"] for row in rows)}, {"y": max(row["high"] for row in rows)}]
    for each in panels:  # two unseen points stretch every panel's axis alike
        y = each["layer"][-1]["encoding"]["y"]
        each["layer"].append(layer({"type": "point", "opacity": 0}, rows=ends, y=y))
    return panels


def _along(section: Section, key: str, kind: str) -> Spec:
    # A sampled sweep has no two runs that differ in one key alone.
    is_slice = len(section.along(key)) > 1
    entries = section.along(key) if is_slice else [e for e in section.entries if key in e.swept]
    entries, places, x = _axis(entries, key)
    data = entries[0].result.data
    is_error = kind == "loss" or data.sign < 0
    usual = median(entry.result.average(f"val_{kind}") for entry in section.trained)

    def bounded(value: float) -> float | None:
        """One huge value runs along the edge, and leaves the others room."""
        if is_error:
            ordinary = GUESSING_LOSS if kind == "loss" else 0
            return short(max(0, min(value, max(2 * LOSS_RANGE * usual, ordinary))))
        return short(max(min(value, data.perfect), min(LOWEST_SCORE, 2 * usual)))

    rows = []
    for entry, place in zip(entries, places, strict=True):
        for side, curve in zip(SIDES, (f"train_{kind}", f"val_{kind}"), strict=True):
            row = {"x": place, "side": side, "name": entry.name, "verdict": entry.verdict.label}
            if not entry.result.diverged_at:
                mean, spread = entry.result.average(curve), entry.result.spread(curve)
                row |= {"mean": short(mean), "y": bounded(mean)}
                row |= {"low": bounded(mean - spread), "high": bounded(mean + spread)}
            rows.append(row)
    y = number("y", "loss" if kind == "loss" else data.metric_label)
    colour, has_score = by_side()["color"], {"filter": "isValid(datum.y)"}
    spread_ = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}, "color": colour}
    dots = layer(
        {"type": "circle", "opacity": 1},
        has_score,
        x=x,
        y=y,
        color=colour,
        tooltip=tips("name", "side", "mean", "verdict"),
    )
    if is_slice and is_quantity(entries, key):
        layers = [
            layer({"type": "area", "opacity": 0.15}, has_score, **spread_),
            layer("line", has_score, x=x, y=y, **by_side()),
        ]
    else:
        layers = [layer({"type": "rule", "opacity": 0.5}, has_score, **spread_)]
    verdicts = [it for it in colours.VERDICTS if any(row["verdict"] == it for row in rows)]
    fill = coloured("verdict", verdicts, [colours.VERDICTS[it] for it in verdicts])
    fill["legend"] |= {"orient": "top", "columns": 3}
    strip = layer(
        {"type": "rect", "y": -10, "y2": -5}, {"filter": "datum.side == 'training'"}, x=x, fill=fill
    )
    if is_slice and x["type"] == "nominal":
        layers = [strip, *layers]
    spec = panel(rows, *layers, dots, resolve={"scale": {"fill": "independent"}})
    return spec | held_title(section, key, entries) if is_slice else spec


def _axis(entries: list[Entry], key: str) -> tuple[list[Entry], list[object], Spec]:
    """The entries in order, their places, and the axis."""
    title = AXIS_NAMES.get(key, key)
    if is_numeric := is_quantity(entries, key):
        entries = sorted(entries, key=lambda entry: position(entry, key))
    values = [position(entry, key) for entry in entries]
    names = list(dict.fromkeys(map(as_shown, values)))
    if is_numeric and len(names) > MOST_TICKS:
        is_skewed = values[0] > 0 and median(values) < (values[0] + values[-1]) / 3
        kind = "log" if is_skewed else "linear"
        return entries, values, number("x", title, type=kind, nice=not is_skewed)
    labels = dict(zip(names, distinct_labels(names, 16), strict=True))
    is_crowded = len(names) * max(len(label) + 1 for label in labels.values()) > 44
    axis = {"labelAngle": -40 if is_crowded else 0, "labelOverlap": len(names) > MOST_TICKS}
    scale = {"type": "band", "padding": 0, "domain": list(labels.values())}
    x = category("x", title, axis=axis, scale=scale, bandPosition=0.5)
    return entries, [labels[as_shown(value)] for value in values], x


def depth_by_width(section: Section) -> list[Spec]:
    keys = ("hidden", "width")
    if not all(key in section.keys and is_quantity(section.entries, key) for key in keys):
        return []
    entries = section.along(*keys)
    depths, widths = (sorted({entry.swept[key] for entry in entries}) for key in keys)
    if len(entries) < max(4, len(depths) * len(widths) / 2) or not section.trained:
        return []
    data = entries[0].result.data
    best = max(entry.result.merit for entry in entries)
    worst = min(entry.result.merit for entry in entries if not entry.result.diverged_at)
    # At least some range, or noise would look like a landscape.
    span = max(min(best - worst, 1 + abs(best)), 0.05 * (abs(best) if data.sign < 0 else 1), 1e-12)
    rows = [
        {key: entry.swept[key] for key in keys}
        | {"verdict": entry.verdict.label, "winner": bool(entry.winner)}
        | {"level": max(0, 1 + (entry.result.merit - best) / span)}
        | {
            "score": ""
            if entry.result.diverged_at
            else data.shown(entry.result.average("val_score"))
        }
        for entry in entries
    ]
    place = {
        "x": category("width", "width", sort=widths, axis={"labelAngle": 0, "labelOverlap": True}),
        "y": category("hidden", "hidden layers", sort=depths[::-1], axis={"labelOverlap": True}),
    }
    shade = number("level", domain=[0, 1], scheme="cividis") | {"legend": None}
    ink = {"condition": {"test": "datum.level < 0.55", "value": "white"}, "value": "black"}
    outline = {"type": "rect", "filled": False, "color": colours.VERMILION, "strokeWidth": 3}
    layers = [
        layer("rect", **place, color=shade, tooltip=tips(*keys, "score", "verdict")),
        layer(outline, {"filter": "datum.winner"}, **place),
    ]
    if len(widths) <= 6 and len(depths) <= 9:
        for field, shift in (("score", -7), ("verdict", 7)):
            layers.append(
                layer({"type": "text", "dy": shift}, **place, text={"field": field}, color=ink)
            )
    size = {"width": min(90 * len(widths), 540), "height": min(48 * len(depths), 430)}
    return [panel(rows, *layers, title=f"validation {data.metric_label}") | size]


def gradients(section: Section) -> list[Spec]:
    measured = [entry for entry in section.entries if "gradients" in entry.result.measures]
    if not (entries := examples_of(measured, len(colours.SERIES))):
        return []
    names = distinct_labels([section.label(entry) for entry in entries], 36)
    rows = [
        {"name": name, "layer": at, "size": short(size)}
        for name, entry in zip(names, entries, strict=True)
        for at, size in enumerate(entry.result.measures["gradients"], 1)
        if size > 0
    ]
    lines = layer(
        {"type": "line", "point": True},
        x=number("layer", "layer, counted from the input", nice=False)
        | {"axis": {"tickMinStep": 1}},
        y=number("size", "size of the weights' gradient", type="log") | {"axis": {"format": "~e"}},
        color=coloured("name", names),
        tooltip=tips("name", "layer", "size"),
    )
    return [panel(rows, lines, width=520, height=260)]


def bias_and_variance(section: Section) -> list[Spec]:
    key = section.keys[0] if section.keys else "hidden"
    entries = [entry for entry in section.along(key) if "bias_variance" in entry.result.measures]
    if not entries:
        return []
    entries, places, x = _axis(entries, key)
    parts = ["total", "bias² and noise", "variance"]
    rows = [
        {"x": place, "part": part, "error": short(error)}
        for place, found in zip(
            places, (e.result.measures["bias_variance"] for e in entries), strict=True
        )
        for part, error in zip(
            parts,
            [found["bias"] + found["variance"], found["bias"], found["variance"]],
            strict=True,
        )
    ]
    lines = layer(
        {"type": "line", "point": True},
        x=x,
        y=number("error", "squared error on validation rows", zero=True),
        color=coloured("part", parts, ["gray", *colours.SERIES]),
        tooltip=tips("part", "error"),
    )
    return [panel(rows, lines, width=440, height=240)]
