"""What a network computes: its fit at the parameter `epoch`, and its hidden units."""

import numpy as np

from nnexp import colours
from nnexp.estimators.settings import hidden_widths
from nnexp.report.figures.parts import (
    Spec,
    category,
    coloured,
    distinct_labels,
    layer,
    number,
    panel,
    title_of,
)
from nnexp.report.sections import Section
from nnexp.study.results import Entry, Playback

NEVER = 10**15
SHAPES = ["circle", "triangle-up", "square", "diamond", "triangle-down", "cross", "wedge", "arrow"]
UNITS_IN_A_ROW, UNIT_SIDE = 8, 38
IS_CURRENT = {"filter": "datum.since <= epoch && epoch < datum.until"}
AT_THE_END = [{"name": "epoch", "value": NEVER - 1}]


def boundaries(section: Section) -> list[Spec]:
    return [fit(entry, section.label(entry)) for entry in _examples(section, "plane")]


def fits(section: Section) -> list[Spec]:
    return [fit(entry, section.label(entry)) for entry in _examples(section, "line")]


def winners_units(section: Section) -> list[Spec]:
    return units(section.anchor, section.label(section.anchor))


def _examples(section: Section, kind: str) -> list[Entry]:
    return section.examples([e for e in section.entries if e.playback and e.playback.kind == kind])


def fit(entry: Entry, label: str) -> Spec:
    shown = entry.playback
    assert shown is not None
    starts, ends = [0, *shown.epochs[1:]], [*shown.epochs[1:], NEVER]
    frames = [
        {"since": since, "until": until, "at": f"epoch {epoch:,}" if epoch else "", "frame": frame}
        for since, until, epoch, frame in zip(starts, ends, shown.epochs, shown.frames, strict=True)
    ]
    corner = {"type": "text", "align": "right", "baseline": "top", "x": "width", "y": 0, "dx": -3}
    stamp = layer(corner | {"dy": 3, "color": "gray"}, IS_CURRENT, text={"field": "at"})
    layers = _plane(shown) if shown.kind == "plane" else _line(shown)
    title = title_of(label, entry)
    return panel(frames, *layers, stamp, width=260, height=230, title=title, params=AT_THE_END)


def _plane(shown: Playback) -> list[Spec]:
    (x_name, y_name), (x0, x1, y0, y1) = distinct_labels(shown.names, 32), shown.extent
    corners = {"x": {"datum": x0}, "x2": {"datum": x1}, "y": {"datum": y0}, "y2": {"datum": y1}}
    image = layer({"type": "image", "aspect": False}, IS_CURRENT, url=category("frame"), **corners)
    rows = [
        dict(zip("xyz", row, strict=True)) for row in zip(*shown.points, shown.labels, strict=True)
    ]
    scale = {"range": [colours.ORANGE, "#eeeeee", colours.BLUE]}
    marks = _by_class(shown, rows) or {"color": number("z", "target", **scale)}
    points = layer(
        {
            "type": "point",
            "filled": True,
            "size": 24,
            "opacity": 1,
            "stroke": "#222",
            "strokeWidth": 0.4,
        },
        rows=rows,
        x=number("x", x_name, domain=[x0, x1], nice=False) | _labels(shown, 0),
        y=number("y", y_name, domain=[y0, y1], nice=False) | _labels(shown, 1),
        **marks,
    )
    return [image, points]


def _line(shown: Playback) -> list[Spec]:
    rows = [{"x": x, "y": z, "z": z} for x, z in zip(shown.points[0], shown.labels, strict=True)]
    x = number("x", shown.names[0], domain=shown.extent, nice=False) | _labels(shown, 0)
    names = distinct_labels(shown.classes, 32) or ["model"]
    if by_class := _by_class(shown, rows):
        rows = [row | {"y": 0} for row in rows]
        y, colour = number("y", "probability", domain=[0, 1]), by_class["color"]
    else:
        low, high = min(shown.labels), max(shown.labels)
        margin = 0.25 * (high - low)
        y = number("y", shown.names[1], domain=[low - margin, high + margin], nice=False)
        kinds = ["training rows", "model", *(["truth"] if shown.truth else [])]
        colour = coloured("z", kinds, [colours.BLUE, colours.VERMILION, "gray"])
        rows = [row | {"z": "training rows"} for row in rows]
    # A line's points are evenly spaced, so only their heights are stored.
    start, end = shown.extent
    steps: list[Spec] = [
        {"flatten": ["y"]},
        {"window": [{"op": "row_number", "as": "n"}], "groupby": ["z"]},
        {"joinaggregate": [{"op": "count", "as": "count"}], "groupby": ["z"]},
        {"calculate": f"{start} + {end - start} * (datum.n - 1) / (datum.count - 1)", "as": "x"},
    ]
    each_line: list[Spec] = [
        {"flatten": ["frame"], "as": ["y"]},
        {"window": [{"op": "row_number", "as": "line"}]},
        {"lookup": "line", "from": _names_by_number(names)},
    ]
    line, place = {"type": "line", "clip": True}, {"x": x, "y": y, "color": colour}
    truth = [{"y": shown.truth, "z": "truth"}]
    return [
        *(
            [layer(line | {"strokeDash": [4, 3]}, *steps, rows=truth, **place)]
            if shown.truth
            else []
        ),
        layer({"type": "circle", "size": 24}, rows=rows, **place),
        layer(line, IS_CURRENT, *each_line, *steps, **place),
    ]


def _labels(shown: Playback, at: int) -> Spec:
    """Of an input's axis."""
    if shown.names[at] not in shown.dates:
        return {}
    return {"axis": {"labelExpr": "utcFormat(datum.value * 864e5, '%Y-%m-%d')", "tickCount": 3}}


def _names_by_number(names: list[str]) -> Spec:
    rows = [{"line": at, "z": name} for at, name in enumerate(names, 1)]
    return {"data": {"values": rows}, "key": "line", "fields": ["z"]}


def _by_class(shown: Playback, rows: list[Spec]) -> Spec:
    """Colour and shape, after naming the rows' classes in place. Nothing for a regression."""
    if not (names := distinct_labels(shown.classes, 32)):
        return {}
    for row in rows:
        row["z"] = names[row["z"]]
    palette, shapes = colours.class_colours(len(names)), SHAPES * len(names)
    return {"color": coloured("z", names, palette), "shape": coloured("z", names, shapes)}


def units(entry: Entry, label: str) -> list[Spec]:
    if not (shown := entry.playback):
        return []
    depth = len(hidden_widths(entry.result.config["hidden"], entry.result.config["width"]))
    names = [f"hidden layer {n}" for n in (1, depth)] if depth else ["output layer"]
    return [
        (_unit_lines(shown, layer_) if shown.kind == "line" else _unit_images(layer_))
        | {"title": title_of(label, entry) | {"subtitle": name}}
        for name, layer_ in zip(names, shown.units, strict=False)
    ]


def _unit_images(images: list[str]) -> Spec:
    n_rows = -(-len(images) // UNITS_IN_A_ROW)
    rows = [
        {"row": at // UNITS_IN_A_ROW, "column": at % UNITS_IN_A_ROW, "image": image}
        for at, image in enumerate(images)
    ]
    place = {
        "x": category("column", axis=None, scale={"domain": list(range(UNITS_IN_A_ROW))}),
        "y": category("row", axis=None),
    }
    image = {"type": "image", "width": UNIT_SIDE, "height": UNIT_SIDE, "smooth": False}
    frame = {"type": "square", "filled": False, "color": "gray", "strokeWidth": 0.5, "opacity": 1}
    layers = (
        layer(image, url=category("image"), **place),
        layer(frame | {"size": UNIT_SIDE**2}, **place),
    )
    return panel(
        rows, *layers, width=(UNIT_SIDE + 5) * UNITS_IN_A_ROW, height=(UNIT_SIDE + 5) * n_rows
    )


def _unit_lines(shown: Playback, outputs: list[list[float]]) -> Spec:
    xs = np.linspace(shown.extent[0], shown.extent[1], len(outputs[0])).round(6).tolist()
    rows = [{"unit": at, "x": xs, "y": ys} for at, ys in enumerate(outputs, 1)]
    lines = layer(
        {"type": "line", "strokeWidth": 1.2},
        {"flatten": ["x", "y"]},
        x=number("x", shown.names[0], nice=False) | _labels(shown, 0),
        y=number("y", "each unit's output"),
        color=category("unit", legend=None, scale={"range": list(colours.SERIES)}),
    )
    return panel(rows, lines)
