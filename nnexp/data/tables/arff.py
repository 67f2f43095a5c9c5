"""ARFF, by Weka's specification. SciPy's reader takes no strings, accents or sparse rows."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from nnexp.checks import InputError
from nnexp.data.tables.grid import MOST_CELLS, check_size

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[^\s,{}%'"]+|\S""")
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
NUMERIC = ("numeric", "integer", "real")
# The fields of Java's SimpleDateFormat, in strptime's terms.
DATE_FIELDS = {
    "yy": "%y", "y+": "%Y", "M{4,}": "%B", "MMM": "%b", "M+": "%m", "d+": "%d", "D+": "%j",
    "E{4,}": "%A", "E+": "%a", "H+": "%H", "h+": "%I", "a+": "%p", "m+": "%M", "s+": "%S",
    "S+": "%f", "z+": "%Z", "[XZ]+": "%z",
}  # fmt: skip


class Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]  # the nominal values, or a date's format


def read_arff(text: Iterable[str]) -> tuple[pd.DataFrame, list[str]]:
    """The table in these lines, and notes for the user."""
    lines = _tokens_by_line(text)
    attributes = _read_header(lines)
    rows, n_weighted = {}, 0
    for line, tokens in lines:
        if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
            n_weighted += 1
            tokens = tokens[:-4] if tokens[-4] == "," else tokens[:-3]
        rows[line] = _read_row(tokens, len(attributes), line)
        check_size(len(rows) * len(attributes), MOST_CELLS, "cells or more")
    cells = pd.DataFrame(list(rows.values()), list(rows), range(len(attributes)), dtype=object)
    frame = pd.concat([_typed(cells[at], each) for at, each in enumerate(attributes)], axis=1)
    notes = [f"The file gives {n_weighted:,} rows a weight, which is not used."]
    return frame, notes if n_weighted else []


def _invalid(line: int, reason: str) -> InputError:
    return InputError(f"it is not valid ARFF: line {line} {reason}.")


def _tokens_by_line(text: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    for line, content in enumerate(text, 1):
        tokens = TOKEN.findall(content.removeprefix("\ufeff"))
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if "'" in tokens or '"' in tokens:
            raise _invalid(line, "has a quote that is not closed")
        if tokens:
            yield line, tokens


def _unquoted(token: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if len(code := escape[1]) == 1:
            return ESCAPED.get(code, code)
        return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))

    if token[0] not in "'\"":
        return token
    # Java escapes a rare character as two halves.
    halves = ESCAPE.sub(character, token[1:-1]).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16")


def _read_header(lines: Iterator[tuple[int, list[str]]]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for line, (keyword, *rest) in lines:
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() == "@data" and attributes and not rest:
            return attributes
        if keyword.lower() != "@attribute" or len(rest) < 2:
            raise _invalid(line, "should be @attribute with a name and a type")
        name, kind, details = _unquoted(rest[0]), rest[1].lower(), rest[2:]
        if kind == "{" and details[-1:] == ["}"]:
            kind, details = "nominal", [token for token in details[:-1] if token != ","]
        elif kind not in (*NUMERIC, "string", "date"):
            raise _invalid(line, "needs the type numeric, string, date or {a,b}")
        attributes.append(Attribute(name, kind, [*map(_unquoted, details)]))
    raise InputError("it is not valid ARFF: it has no @data line.")


def _read_row(tokens: list[str], width: int, line: int) -> list[str | None]:
    """Its tokens, with None for what a sparse row leaves out."""
    row: list[str | None] = []
    if tokens[0] == "{":
        pairs = [token for token in tokens[1:-1] if token != ","]
        places = [int(token) if token.isdecimal() else width for token in pairs[::2]]
        if tokens[-1] != "}" or len(pairs) != 2 * len(set(places)) or width <= max([0, *places]):
            raise _invalid(line, f"should be {{index value, ...}}, with indices below {width}")
        row = [None] * width
        for place, token in zip(places, pairs[1::2], strict=True):
            row[place] = token
        return row
    for before, token in zip([",", *tokens], [*tokens, ","], strict=True):
        if token != ",":
            row.append(token)
        elif before == ",":
            row.append("?")
    if len(row) == width + 1 and tokens[-1] == ",":
        row.pop()
    if len(row) != width:
        raise _invalid(line, f"has {len(row)} values for {width} attributes")
    return row


def _typed(tokens: pd.Series, attribute: Attribute) -> pd.Series:
    name, kind, details = attribute
    text = tokens[tokens.notna() & (tokens != "?")].map(_unquoted).astype("str")
    left_out: Any  # a sparse row's zero
    if kind in NUMERIC:
        values, left_out = pd.to_numeric(text, errors="coerce"), 0
        text = text[text.str.lower() != "nan"]
    elif kind == "nominal":
        declared = pd.CategoricalDtype(list(dict.fromkeys(details)))
        values, left_out = text[text.isin(details)].astype(declared), next(iter(details), None)
    elif kind == "date":
        values, left_out = _dates(text, " ".join(details)), pd.Timestamp(0)
    else:
        values, left_out = text, None
    if len(unread := text.drop(values.dropna().index)):
        reason = f"has {unread.iloc[0]!r}, which the {kind} attribute {name!r} does not allow"
        raise _invalid(unread.index[0], reason)
    return values.reindex(tokens.index).mask(tokens.isna(), left_out).rename(name)


def _dates(text: pd.Series, pattern: str) -> pd.Series:
    def translated(part: re.Match[str]) -> str:
        if part[0].startswith("'"):
            return part[0][1:-1] or "'"
        for letters, field in DATE_FIELDS.items():
            if re.fullmatch(letters, part[0]):
                return field
        raise ValueError(f"it has {part[0]!r}")

    try:
        form = re.sub(r"'[^']*'|([A-Za-z])\1*", translated, pattern.replace("%", "%%"))
        dates = pd.to_datetime(text, format=form or "ISO8601", errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"nnexp does not know the date format {pattern!r} ({error}).") from error
    return dates.dt.tz_localize(None)
