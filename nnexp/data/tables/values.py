"""What a cell's text means: nothing, a number or a label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from nnexp.checks import InputError

MISSING = r"|\?|na|n/a|nan|nat|null|<na>|\\n|#n/a|#(div/0|value|ref|num|null)!|#name\?"
# Among labels these may be labels. Among numbers and dates they can only be gaps.
NO_NUMBER = r"[-–—.]+|none|missing|unknown|n\.a\.|[-+]?inf(inity)?"
GAP = f"{MISSING}|{NO_NUMBER}"

MISSING_CATEGORY = "(missing)"

FIRST_CELLS = 1000  # enough to tell what is worth trying on a whole column
DIGITS = 7  # that float32 keeps of a decimal number
LARGEST = 1e30  # beyond this a number is a placeholder, and would overflow float32
PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
NUMBER = {
    "point": rf"{PLAIN}|[-+]?[1-9]\d{{0,2}}(,\d\d)*(,\d{{3}})+(\.\d*)?",
    "comma": r"[-+]?(\d+,?\d*|,\d+)([eE][-+]?\d+)?|[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?",
}
CURRENCY = r"([A-Z]{1,2})?\$|[€£¥₹₩₽₺₪฿]|\b(USD|EUR|GBP|CHF|INR)\b"
TIME = r"\d{1,3}:[0-5]\d(:[0-5]\d(\.\d+)?)?( ?[ap]m)?"
SHORT_TIME = r"\d{1,3}:[0-5]\d"  # hours and minutes, or minutes and seconds
# Besides "point" and "comma", and "" where only a comma is in doubt, a file's decimal mark can be:
EITHER = "either"  # with semicolons, 1.234 is in doubt too
TYPED = "typed"  # the file holds numbers, not their spelling
UNIT = r"^([-+]?[\d.,]*\d) ?([^\d\s.,:/+-][^\d\s]{0,7}[23]?)$"


class Conventions(NamedTuple):
    """What settles a cell that can be read in two ways. None is for "ask the user"."""

    decimal: str = ""
    day_first: bool | None = None
    year_first: bool | None = False
    last_year: int | str | None = None  # or "auto"; None leaves the century to pandas
    short_times: str = "auto"


def first_of(text: pd.Series) -> str:
    """A cell and its place, for a message."""
    return f"{text.iloc[0][:40]} (line {text.index[0]})"


def as_text(column: pd.Series) -> pd.Series:
    """Any column as the text that a CSV file would hold."""
    if column.dtype == "str":
        return column.fillna("").str.strip()
    text = column.astype("str").where(column.notna(), "").str.strip()
    return text.str.removesuffix(".0") if is_numeric_dtype(column) else text


def each_distinct(text: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """`convert(text)`, doing the work only for the first cell with each value."""
    codes, _ = pd.factorize(text, use_na_sentinel=False)
    first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return convert(text.iloc[first]).take(codes).set_axis(text.index)


def is_missing(text: pd.Series) -> pd.Series:
    return _matches(text, MISSING)


def is_gap(text: pd.Series) -> pd.Series:
    return _matches(text, GAP)


def _matches(text: pd.Series, pattern: str) -> pd.Series:
    def match(cells: pd.Series) -> pd.Series:
        found = _fullmatch(pa.array(cells.array), pattern).fill_null(False)
        return pd.Series(np.asarray(found), cells.index, name=cells.name)

    repeats = len(text) > 10 * FIRST_CELLS and text.iloc[:FIRST_CELLS].nunique() < FIRST_CELLS / 2
    return each_distinct(text, match) if repeats else match(text)


def _fullmatch(cells: pa.Array, pattern: str) -> pa.Array:
    """pandas parses the pattern anew at every call, which adds up over thousands of columns."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True)


def is_plain(text: pd.Series) -> bool:
    """Whether there are only gaps, and numbers as programs write them: the usual, quick case."""
    return plain_numbers(text, "point") is not None


def plain_numbers(text: pd.Series, decimal: str) -> pd.Series | None:
    """The numbers, if `text` is plain but for its decimal mark."""
    mark = "," if decimal == "comma" else "."

    def are_plain(cells: pa.Array) -> bool:
        pattern = PLAIN.replace(r"\.", f"[{mark}]") + f"|{MISSING}"
        return bool(pc.all(_fullmatch(cells, pattern), min_count=0).as_py())

    cells = pa.array(text.array)
    if not are_plain(cells[:FIRST_CELLS]):
        return None
    if decimal in ("comma", EITHER) and text.str.contains(".", regex=False).any():
        return None  # 1.234 may be a thousand and more
    # Parsing is quicker than matching, so only what gives no finite number is matched.
    begins_as_number = pc.and_(pc.greater_equal(cells, "+"), pc.less(cells, ":"))
    pointed = cells if mark == "." else pc.replace_substring(cells, mark, ".")
    try:
        numbers = _parsed(pointed, begins_as_number, text)
    except pa.ArrowInvalid:
        return None
    return numbers if are_plain(cells.filter(np.isnan(numbers.to_numpy()))) else None


def _parsed(cells: pa.Array, is_number: pa.Array, like: pd.Series) -> pd.Series:
    numbers = pc.if_else(is_number, cells, None).cast(pa.float64())
    return _bounded(numbers.to_numpy(zero_copy_only=False), like)


def _bounded(numbers: NDArray[np.float64], like: pd.Series) -> pd.Series:
    is_beyond = (numbers >= LARGEST) | (numbers <= -LARGEST)
    bounded = np.where(is_beyond, np.nan, numbers) if is_beyond.any() else numbers
    return pd.Series(bounded, like.index, name=like.name, copy=False)


def _bare(text: pd.Series, short_times: str = "hours") -> pd.Series:
    """Without what people put around and inside a number. Times become hours, and 5% is 5e-2."""
    if is_plain(text):
        return text
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("−", "-")
    text = text.str.replace(r"^\((.*\d.*)\)$", r"-\1", regex=True)
    text = text.str.replace(rf" ?({CURRENCY}) ?|^'", "", regex=True)
    text = text.str.replace(r"(\d) ?%$", r"\1e-2", regex=True)
    if (is_time := _matches(text, TIME)).any():
        times = text[is_time]
        if short_times == "minutes":
            times = times.str.replace(f"^({SHORT_TIME})$", r"0:\1", regex=True)
        text = text.mask(is_time, each_distinct(times, lambda distinct: distinct.map(_hours)))
    is_spaced = _matches(text, r"[-+]?\d{1,3}([ '’_]\d{3})+([.,]\d*)?")
    return text.mask(is_spaced, text.str.replace(r"[ '’_]", "", regex=True))


def _hours(time: str) -> str:
    hours, *parts = map(float, re.findall(r"[\d.]+", time))
    if time[-1] in "mM":
        hours = hours % 12 + 12 * (time[-2] in "pP")
    return f"{hours + sum(part / 60**at for at, part in enumerate(parts, 1)):.9f}"


def looks_like_number(text: pd.Series) -> pd.Series:
    return _matches(_bare(text), "|".join(NUMBER.values()))


def is_code(text: pd.Series) -> bool:
    """Whether there are only digits and gaps, and a leading zero somewhere, as in postcodes."""

    def are_digits(cells: pa.Array) -> bool:
        is_digits = pc.or_(pc.utf8_is_decimal(cells), _fullmatch(cells, GAP))
        return bool(pc.all(is_digits.fill_null(True), min_count=0).as_py())

    if not are_digits((cells := pa.array(text.array))[:100]):
        return False
    has_zero = pc.and_(pc.starts_with(cells, "0"), pc.not_equal(cells, "0"))
    return bool(pc.any(has_zero).as_py()) and are_digits(cells)


def unit_of(text: pd.Series) -> str:
    """`kg`, where most cells are like `12 kg` and none has another unit."""
    text = _bare(text[~is_gap(text)])
    units = text[text.str.match(UNIT)].str.replace(UNIT, r"\2", regex=True)
    return str(units.iloc[0]) if len(units) > len(text) / 2 and units.nunique() == 1 else ""


def without_unit(text: pd.Series, unit: str) -> pd.Series:
    return text.str.normalize("NFKC").str.removesuffix(unit).str.rstrip() if unit else text


def is_unrounded(numbers: NDArray[np.float64]) -> bool:
    """Whether they have more than `DIGITS` digits, going by the first few different ones."""
    first = pd.unique(numbers)[:30]
    return any(float(f"{it:.{DIGITS}g}") != it for it in first[~np.isnan(first)].tolist())


def decimal_votes(text: pd.Series) -> tuple[int, int]:
    """How many cells make sense only with a decimal point, and how many only with a comma."""
    bare = _bare(text)
    point, comma = (_matches(bare, NUMBER[mark]) for mark in ("point", "comma"))
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def to_numbers(column: pd.Series, conventions: Conventions, unit: str = "") -> pd.Series:
    """Floats, with NaN for the rest. The column itself settles 1,234 where it can."""
    if is_numeric_dtype(column) or is_bool_dtype(column):
        return _bounded(column.to_numpy(np.float64, na_value=np.nan), column)
    text, decimal = as_text(column), conventions.decimal
    if (numbers := plain_numbers(text, decimal)) is not None:
        return numbers
    bare = _bare(without_unit(text, unit), conventions.short_times)
    cells = pa.array(_to_plain(bare, decimal).array)
    return _parsed(cells, _fullmatch(cells, PLAIN), column)


def _to_plain(text: pd.Series, decimal: str) -> pd.Series:
    point, comma = (_matches(text, NUMBER[mark]) for mark in ("point", "comma"))
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    if only_point != only_comma:
        decimal = "point" if only_point else "comma"
    unsure = text[point & comma & text.str.contains("[.,]" if decimal == EITHER else ",")]
    if decimal in ("", EITHER) and unsure.size:
        raise InputError(
            f"In column {text.name}, {first_of(unsure)} could have a "
            "decimal mark or a thousands mark. Set dataset.decimal=comma, or =point."
        )
    by_comma = comma if decimal == "comma" else comma & ~point
    plain = text.mask(point & ~by_comma, text.str.replace(",", ""))
    plain = plain.mask(by_comma, text.str.replace(".", "").str.replace(",", "."))
    words = plain.str.lower()
    return plain.mask(words == "true", "1").mask(words == "false", "0")


def label_key(label: str) -> str:
    """What stays of a label whatever its spelling. Case counts in codes such as `Aa`."""
    key = " ".join(unicodedata.normalize("NFKC", label).replace("\0", "").split())
    key = key[:-2] if key.endswith(".0") and re.fullmatch(r"-?\d+\.0", key) else key
    is_short = len(key) <= 2 and key.casefold() != "no"
    return key if is_short else key.casefold().removesuffix(".")


def case_twins(labels: list[str]) -> list[str]:
    """The labels that differ from another only in their letter case."""
    counts = Counter(label.casefold() for label in labels)
    return sorted(label for label in labels if counts[label.casefold()] > 1)
