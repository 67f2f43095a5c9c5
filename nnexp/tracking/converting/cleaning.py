"""The graph's inputs, and what `TableCleaner` does to columns that already have their types."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nnexp.data.tables.columns import TableCleaner
from nnexp.data.tables.comparing import TRUTHS
from nnexp.data.tables.values import DIGITS, GAP, LARGEST, MISSING, MISSING_CATEGORY, PLAIN
from nnexp.tracking.converting.graph import Graph, Value

ARRAY_INPUT = "X"
DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|\+00:00)?)?"
DAYS_TO_1970 = 719_469  # from the last day of February in the year 0
SPACE = r"[\s\v\x85\pZ]"
# How else a part of a label may have been written, before `label_key` folded it.
WRITTEN_AS = {" ": f"{SPACE}+", "sss": "(?:sss|ßs|sß)", "ss": "(?:ss|ß)", "i̇": "(?:i̇|İ)"}
PARTS = re.compile("|".join([*WRITTEN_AS, "."]))


@dataclass
class Categories:
    """A column of text, whose labels the encoder that takes it knows."""

    text: Value
    seen: Sequence[str]
    _places: dict[tuple[str, ...], Value] = field(default_factory=dict)

    def places(self, labels: Sequence[str]) -> Value:
        """Each cell's place among `labels`, counted from 1, or 0 for any other."""
        if (key := tuple(labels)) not in self._places:
            self._places[key] = self._match(key)
        return self._places[key]

    def _match(self, labels: tuple[str, ...]) -> Value:
        """By patterns, as a runtime lowers letters only through a locale that may be missing.

        A pattern for each label would be too many. So a place has two digits, and each value of
        a digit has one pattern, for all the labels that share it.
        """
        aliases, base = _aliases(self.seen), math.isqrt(len(labels)) + 1
        sharing = defaultdict(list)
        for at, label in enumerate(labels, 1):
            for amount in {at % base, at - at % base} - {0}:
                sharing[amount].append(_spellings(label) + aliases.get(label, ""))
        place = self.text.graph.constant(0, np.int64)
        for amount, patterns in sharing.items():
            matches = _matches(self.text, f"{SPACE}*(?:{'|'.join(patterns)}){SPACE}*")
            place += matches.cast(np.int64) * amount
        missing = labels.index(MISSING_CATEGORY) + 1 if MISSING_CATEGORY in labels else 0
        return place.replaced(_matches(self.text, f"(?i){SPACE}*(?:{MISSING}){SPACE}*"), missing)


def cleaned(graph: Graph, cleaner: TableCleaner) -> Value | dict[str, Value | Categories]:
    unrounded = set(cleaner.unrounded)
    if cleaner.gives_array:
        X = graph.input(ARRAY_INPUT, np.float32, len(cleaner.columns))
        X = X.refusing(X.op("IsNaN"), "This model was trained without gaps")
        if cleaner.is_float32:
            return X
        is_unrounded = graph.constant([name in unrounded for name in cleaner.numbers], np.bool_)
        return _as_written(X).replaced(is_unrounded, lowered(X.cast(np.float64)))
    columns: dict[str, Value | Categories] = {}
    long = long_numbers(cleaner)
    for name in cleaner.numbers:
        if name in long:
            text, is_gap = _readable(graph.input(name, object), PLAIN, "0", "numbers")
            number = text.cast(np.float64).replaced(is_gap, np.nan)
        elif name in unrounded:
            number = graph.input(name, np.float32).cast(np.float64)
        else:
            number = _as_written(graph.input(name, np.float32))
        if marks := (cleaner.placeholders or {}).get(name):
            number = number.replaced(number.is_among(marks), np.nan)
        if name in unrounded and name not in long:
            number = lowered(number)
        columns[name] = number.replaced(abs(number) > LARGEST, np.nan)
    for name in cleaner.dates:
        columns[name] = _days(graph.input(name, object))
    for name in cleaner.categories:
        columns[name] = Categories(graph.input(name, object), (cleaner.seen or {}).get(name, ()))
    return columns


def long_numbers(cleaner: TableCleaner) -> list[str]:
    """Columns such as Unix times, which differ in digits that float32 lacks. They come as text."""
    found = []
    for name in cleaner.numbers:
        low, high = (cleaner.ranges or {}).get(name, (0, 0))
        largest = (cleaner.largest or {}).get(name, 0)
        if name in (cleaner.clocks or {}):
            is_long = largest > 2**24 or name in cleaner.unrounded
        else:
            is_long = largest > 2**24 and 0 < high - low < largest / 100
        if is_long:
            found.append(name)
    return found


def lowered(number: Any) -> Any:
    """Just below all that float32 rounds to `number`.

    Boosting splits right at training rows' values, and such a row takes the lower branch.
    """
    return number - abs(number) * 2**-24


def _as_written(number: Value) -> Value:
    """In float64: 5.1 again, not 5.0999999. A tree's threshold may lie between the two."""
    size = (abs(number).op("Log") / np.log(10)).op("Floor")
    decimals = (size * -1 + (DIGITS - 1)).clipped(0, 22).cast(np.float64)
    wide, unit = number.cast(np.float64), number.graph.constant(10, np.float64).op("Pow", decimals)
    rounded = (wide * unit).op("Round") / unit
    return wide.replaced(rounded.cast(np.float32).op("Equal", number), rounded)


def _days(column: Value) -> Value:
    """Since 1970."""
    text, is_gap = _readable(column, DATE, "1970-01-01", "dates such as 2024-12-31 23:59:59 in UTC")
    text = _split(_split(text, "Z").take([0]), "+").take([0])
    halves = _split(text.op("StringConcat", "T0"), "T")
    halves = _split(halves.take([0]).op("StringConcat", " ").op("StringConcat", halves.take([1])))
    date = _split(halves.take([0]), "-").cast(np.int64)
    time = _split(halves.take([1]).op("StringConcat", ":0:0"), ":").take([0, 1, 2])
    # Years that begin in March have their leap day last.
    months = date.take([0]) * 12 + date.take([1]) - 3
    year, month = months / 12, months.op("Mod", 12)
    days = year * 365 + year / 4 - year / 100 + year / 400 + (month * 153 + 2) / 5 + date.take([2])
    seconds = (time.cast(np.float64) * [3600, 60, 1]).across("ReduceSum")
    seconds += ((days - DAYS_TO_1970) * 86_400).cast(np.float64)
    return (seconds / 86_400).replaced(is_gap, np.nan)


def _readable(text: Value, pattern: str, filler: str, wanted: str) -> tuple[Value, Value]:
    """With `filler` in the gaps, and where those are. Text in another form is an error."""
    is_gap = _matches(text, rf"(?i)\s*(?:{GAP})\s*")
    is_odd = (is_gap | _matches(text, pattern)).op("Not")
    # Not `text` itself: onnxruntime's Gather copies only the first string of a block.
    is_gap = is_gap.refusing(is_odd, f"Column {text.name} must hold {wanted}")
    return text.replaced(is_gap, filler), is_gap


def _split(column: Value, mark: str = " ") -> Value:
    return column.op("StringSplit", delimiter=mark).op("Flatten")


def _matches(text: Value, pattern: str) -> Value:
    return text.op("RegexFullMatch", pattern=pattern)


def _spellings(label: str) -> str:
    """A pattern for the texts that `label_key` turns into `label`."""
    forms = []
    if len(label) <= 2:  # case counts here
        forms.append(re.escape(label))
    if len(label) > 1 and label == label.casefold():
        needs_stop = label.endswith((".", " ")) or (len(label) == 2 and label != "no")
        written = PARTS.sub(lambda part: WRITTEN_AS.get(part[0], re.escape(part[0])), label)
        forms.append(rf"(?i:{written})\.{'' if needs_stop else '?'}")
    if re.fullmatch(r"-?\d+", label):
        forms.append(rf"{label}\.0")
    return "|".join(forms)


def _aliases(seen: Sequence[str]) -> dict[str, str]:
    """More alternatives for those patterns: what `in_seen_spelling` takes for a label."""
    labels = [label for label in seen if label != MISSING_CATEGORY]
    if all(label.lower() in TRUTHS for label in labels):
        meanings = {
            label: "|".join(it for it in TRUTHS if TRUTHS[it] == TRUTHS[label.lower()])
            for label in labels
        }
    else:
        meanings = {label: f"0*{label.lstrip('0') or 0}" for label in labels if label.isdecimal()}
    counts = Counter(meanings.values())
    return {label: rf"|(?i:{it})(?:\.0)?" for label, it in meanings.items() if counts[it] == 1}
