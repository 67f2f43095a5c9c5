"""The pieces of Vega-Lite that the figures share."""

import math
import textwrap
from typing import Any

from nnexp import colours
from nnexp.config import as_shown
from nnexp.report.sections import Section
from nnexp.study.results import Entry

Spec = dict[str, Any]

SIDES = ["training", "validation"]
CONFIG: Spec = {
    "font": "system-ui, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    # `distinct_labels` has shortened the labels. With a limit, Vega measures each one again.
    "axis": {
        "labelFontSize": 11,
        "labelLimit": 0,
        "titleFontSize": 12,
        "titleLimit": 240,
        "titleFontWeight": "normal",
        "grid": False,
    },
    "axisQuantitative": {"tickCount": 5},
    "legend": {"orient": "bottom", "title": None, "labelFontSize": 11, "labelLimit": 0},
    "title": {"fontSize": 12, "subtitleFontSize": 12, "limit": 330},
    "line": {"strokeWidth": 1.8},
}


def panel(
    rows: list[Spec], *layers: Spec, width: int = 300, height: int = 190, **more: Any
) -> Spec:
    """On the page, a panel takes the width that there is."""
    return {
        "data": {"values": rows},
        "layer": list(layers),
        "width": width,
        "height": height,
    } | more


def layer(mark: str | Spec, *transforms: Spec, rows: Any = None, **encoding: Any) -> Spec:
    own = {} if rows is None else {"data": {"values": rows}}
    return {"mark": mark, "transform": list(transforms), "encoding": encoding} | own


def number(field: str, title: str | None = None, **scale: Any) -> Spec:
    scale = scale if scale.get("type") == "log" else {"zero": False} | scale
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def category(field: str, title: str | None = None, **more: Any) -> Spec:
    """In the order of the rows."""
    return {"field": field, "type": "nominal", "title": title, "sort": None} | more


def coloured(
    field: str, names: list[str], palette: Any = colours.SERIES, opacity: float = 1
) -> Spec:
    scale = {"domain": names, "range": list(palette)[: len(names)]}
    columns = min(4, max(1, 36 // (max(map(len, names)) + 3)))  # that fit a narrow panel
    return category(field, scale=scale, legend={"columns": columns, "symbolOpacity": opacity})


def by_side() -> Spec:
    """Colour and dashes for training against validation."""
    is_training = {"test": "datum.side == 'training'", "value": [1, 0]}
    return {
        "color": coloured("side", SIDES, [colours.TRAIN, colours.VAL]),
        "strokeDash": {"condition": is_training, "value": [6, 3]},
    }


def tips(*fields: str) -> list[Spec]:
    return [{"field": field} for field in fields]


def title_of(label: str, entry: Entry) -> Spec:
    lines = textwrap.wrap(label, 30, max_lines=3, placeholder="…")
    subtitle = f"{entry.verdict}, the winner" if entry.winner else str(entry.verdict)
    return {"text": lines, "subtitle": subtitle}


def held_title(section: Section, key: str, entries: list[Entry]) -> Spec:
    """The values of any other keys, for entries that differ in `key` alone."""
    shared = [it for it in section.keys if it != key and all(it in e.swept for e in entries)]
    held = [f"{it}={as_shown(entries[0].swept[it])}" for it in shared]
    return {"title": {"text": f"at {' '.join(held)}", "fontWeight": "normal"}} if held else {}


def short(value: float) -> float | None:
    """Four digits are all that a picture shows."""
    return float(f"{value:.4g}") if math.isfinite(value) else None


def distinct_labels(names: list[Any], most: int) -> list[str]:
    """Long names lose the words that all start with, then their middle; alike ones get numbers."""
    texts = [" ".join(str(name).split()) for name in names]
    if len(texts) > 1 and max(map(len, texts)) > most:
        words = [text.split(" ") for text in texts]
        is_shared = [len({*column}) == 1 for column in zip(*words, strict=False)]
        if n_shared := [*is_shared[:-1], False].index(False):
            texts = ["…" + " ".join(it[n_shared:]) for it in words]
    cut = [it if len(it) <= most else f"{it[: most // 2]}…{it[1 - most // 2 :]}" for it in texts]
    return cut if len(set(cut)) == len(cut) else [f"{at}. {it}" for at, it in enumerate(cut, 1)]
