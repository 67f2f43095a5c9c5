"""Where the winner goes wrong: a confusion matrix and reliability, or predictions and the truth."""

from typing import Any

import numpy as np
from scipy.stats import binomtest

from nnexp import colours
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
from nnexp.report.sections import Section
from nnexp.study.results import Winner

MOST_WINNERS = 3
MOST_CLASSES = 24
MOST_COUNTED = 14  # with more classes, the counts show only under the pointer
GUIDE = {"color": "gray", "strokeWidth": 1}


def of_winner(section: Section) -> list[Spec]:
    """Of the best winner on each version of the data, such as each level of noise."""
    best: dict[str, tuple[str, Winner]] = {}
    for entry in sorted(section.entries, key=lambda entry: -entry.result.merit):
        if entry.winner:
            best.setdefault(entry.result.data.digest, (section.label(entry), entry.winner))
    return [it for pair in list(best.values())[:MOST_WINNERS] for it in _mistakes(*pair)]


def _mistakes(name: str, winner: Winner) -> list[Spec]:
    if "counts" in (found := winner.held_out):
        confusion = _confusion(name, found["classes"], np.array(found["counts"]))
        return [confusion, _reliability(name, found)] if "reliability" in found else [confusion]
    pairs = zip(winner.held_out["actual"], winner.held_out["predicted"], strict=True)
    rows = [{"actual": it, "predicted": guess, "error": it - guess} for it, guess in pairs]
    (target,) = distinct_labels([winner.target], 30)
    actual, predicted = (number(side, f"{side} {target}") for side in ("actual", "predicted"))
    dots = {"type": "circle", "size": 18, "opacity": 0.6, "color": colours.BLUE}
    diagonal = layer({"type": "line"} | GUIDE, x=actual, y=predicted | {"field": "actual"})
    zero = layer({"type": "rule"} | GUIDE, rows=[{}], y={"datum": 0})
    errors = number("error", "actual − predicted")
    return [
        panel(rows, layer(dots, x=actual, y=predicted), diagonal, height=240, title=name),
        panel(rows, layer(dots, x=predicted, y=errors), zero, height=240, title=name),
    ]


def _reliability(name: str, found: dict[str, Any]) -> Spec:
    rows: list[Spec] = []
    for probability, n_true, n_rows in found["reliability"]:
        low, high = map(short, binomtest(n_true, n_rows).proportion_ci(method="wilson"))
        point = {"probability": short(probability), "share": short(n_true / n_rows)}
        rows.append(point | {"low": low, "high": high, "rows": n_rows})
    about = "the likeliest class"
    if len(found["classes"]) == 2:
        about = distinct_labels(found["classes"], 20)[found["rarest"]]
    values = [row[key] for row in rows for key in ("probability", "low", "high")]
    ends = [min(values), max(values)]
    x = number("probability", f"probability of {about}", domain=ends)
    y = number("share", "share that came true", domain=ends)
    corners = [{"probability": end, "share": end} for end in ends]
    diagonal = layer({"type": "line"} | GUIDE, rows=corners, x=x, y=y)
    bar = {"type": "rule", "color": colours.BLUE, "opacity": 0.5}
    bars = layer(bar, x=x, y=y | {"field": "low"}, y2={"field": "high"})
    dot = {"type": "circle", "size": 45, "opacity": 1, "color": colours.BLUE}
    dots = layer(dot, x=x, y=y, tooltip=tips("probability", "share", "rows"))
    title = {"text": name, "subtitle": "Reliability, with 95% intervals"}
    return panel(rows, diagonal, bars, dots, width=240, height=220, title=title)


def _confusion(name: str, classes: list[object], counts: np.ndarray) -> Spec:
    """Names stand beside the rows, where they have room. Long ones are numbered for the columns."""
    wrong = counts - np.diag(counts.diagonal())
    kept = np.sort(np.argsort(-wrong.sum(axis=0) - wrong.sum(axis=1), kind="stable")[:MOST_CLASSES])
    names = distinct_labels([classes[at] for at in kept], 20)
    are_short = sum(len(it.encode()) + 1 for it in names) <= 36 or max(map(len, names)) <= 2
    columns = names if are_short else [str(n) for n in range(1, len(names) + 1)]
    sides = names if are_short else [f"{n} · {it}" for it, n in zip(names, columns, strict=True)]
    rows = [
        {
            "y": sides[i],
            "x": columns[j],
            "actual": str(classes[row]),
            "predicted": str(classes[column]),
        }
        | {
            "rows": int(counts[row, column]),
            "share": counts[row, column] / max(counts[row].sum(), 1),
        }
        for i, row in enumerate(kept)
        for j, column in enumerate(kept)
    ]
    place = {
        "x": category(
            "x", "predicted", axis={"labelAngle": 0, "labelOverlap": "parity", "labelSeparation": 3}
        ),
        "y": category("y", "actual", axis={"labelLimit": 170}),
    }
    shade = number("share", domain=[0, 1], scheme="blues") | {"legend": None}
    ink = {"condition": {"test": "datum.share > 0.5", "value": "white"}, "value": "black"}
    cells = layer(
        "rect",
        {"filter": "datum.rows > 0"},
        **place,
        color=shade,
        tooltip=tips("actual", "predicted", "rows"),
    )
    empty = layer({"type": "rect", "color": "gray", "opacity": 0.06}, **place)
    counted = layer(
        "text", {"filter": "datum.rows > 0"}, **place, text={"field": "rows"}, color=ink
    )
    note = ""
    if len(kept) < len(classes):
        which = "most confused" if wrong.any() else "first"
        note = f"the {len(kept)} {which} of {len(classes)} classes"
    side = max(140, min(26 * len(kept), 400))
    layers = [empty, cells, counted] if len(kept) <= MOST_COUNTED else [empty, cells]
    title = {"text": name, "subtitle": note}
    return panel(rows, *layers, width=side + 40, height=side, title=title)
