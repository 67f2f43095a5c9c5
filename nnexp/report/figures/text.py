"""Users' names stay text in a figure. Every spec passes through here on its way to Vega."""

import re
from typing import Any

from nnexp.report.progress import printable

# Vega's expressions take these for names, even in quotes.
RESERVED = re.compile(
    r"if|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    r"|__\w+__"
)


def as_plain_text(part: Any) -> Any:
    """A copy of a spec, or of any part of one, in which no text is read as code."""
    if isinstance(part, str):
        return f"{part} " if RESERVED.fullmatch(part) else printable(part)
    if isinstance(part, list):
        is_numbers = bool(part) and isinstance(part[0], float)
        return part if is_numbers else [as_plain_text(each) for each in part]
    if not isinstance(part, dict):
        return part
    plain = {key: as_plain_text(each) for key, each in part.items()}
    # Vega-Lite pastes a channel's title into an expression, but not its axis's or its legend's.
    for name, channel in plain.get("encoding", {}).items():
        if isinstance(channel, dict) and channel.get("title"):
            guide = "axis" if name in ("x", "y") else "legend"
            channel[guide] = channel.get(guide, {}) | {"title": channel.pop("title")}
    return plain
