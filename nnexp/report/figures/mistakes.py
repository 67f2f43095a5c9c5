"""Where the winner goes wrong: a confusion matrix, or predictions against the truth."""

import numpy as np

from nnexp import colours
from nnexp.report.figures.parts import Spec, category, distinct_labels, layer, number, panel, tips
from nnexp.report.sections import Section
from nnexp.study.results import Winner

MOST_WINNERS = 3
MOST_CLASSES = 24
MOST_COUNTED = 14  # with more classes, the counts show only under the pointer


def of_winner(section: Section) -> list[Spec]:
    """Of the best winner on each version of the data, such as each level of noise."""
    best: dict[str, tuple[str, Winner]] = {}
    for entry in sorted(section.entries, key=lambda entry: -entry.result.merit):
        if entry.winner:
            best.setdefault(entry.result.data.digest, (section.label(entry), entry.winner))
    return [it for pair in list(best.values())[:MOST_WINNERS] for it in _mistakes(*pair)]


def _mistakes(name: str, winner: Winner) -> list[Spec]:
    if "counts" in winner.held_out:
        return [_confusion(name, winner.held_out["classes"], np.array(winner.held_out["counts"]))]
    pairs = zip(winner.held_out["actual"], winner.held_out["predicted"], strict=True)
    rows = [{"actual": it, "predicted": guess, "error": it - guess} for it, guess in pairs]
    (target,) = distinct_labels([winner.target], 30)
    actual, predicted = (number(side, f"{side} {target}") for side in ("actual", "predicted"))
    dots = {"type": "circle", "size": 18, "opacity": 0.6, "color": colours.BLUE}
    guide = {"color": "gray", "strokeWidth": 1}
    diagonal = layer({"type": "line"} | guide, x=actual, y=predicted | {"field": "actual"})
    zero = layer({"type": "rule"} | guide, rows=[{}], y={"datum": 0})
    errors = number("error", "actual − predicted")
    return [
        panel(rows, layer(dots, x=actual, y=predicted), diagonal, height=240, title=name),
        panel(rows, layer(dots, x=predicted, y=errors), zero, height=240, title=name),
    ]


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
