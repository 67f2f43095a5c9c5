"""Dates, as days since 1970."""

import re
from datetime import date, timedelta

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype
from pandas.tseries.api import guess_datetime_format

from nnexp.checks import InputError
from nnexp.data.tables.values import Conventions, as_text, each_distinct, first_of, is_missing

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = r"\d{1,2}(st|nd|rd|th)?"
YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})"
PERIOD = r"((?:19|20)\d\d)[- ]?(q[1-4]|w[0-5]\d)"  # a quarter, or an ISO week
DATE = (
    rf"([a-z]{{3,9}},? )?(\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|(19|20)\d\d-(0\d|1[0-2])|{YEAR_LAST}"
    rf"|{DAY}\.?[-/ ]?{MONTH},?[-/ ]?\d{{2,4}}|{MONTH}[- ]({DAY},? )?\d{{4}}|{MONTH}-\d\d"
    r"|(0?[1-9]|1[0-2])/(19|20)\d\d)(,?[ t]\d{1,2}:\d\d.*)?"
)
SHORT_DATE = r"^(\d\d)[-/.](\d\d?)[-/.](\d\d?)\b"  # its year could stand at either end
SHORT_YEAR = (
    rf"(?i)^(?P<start>([a-z]{{3,9}},? )?(\d\d?[-/.]\d\d?[-/.]|{DAY}\.?[-/ ]?{MONTH},?[-/ ]?))"
    r"(?P<year>\d\d)(?=$|[ ,t])"
)
COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(?:\.0)?$"
FEWEST_COMPACT, MOST_MARKS = 10, 2  # different dates; other values, such as 0 or 99999999 for none
FIRST_CELLS = 1000
FIRST_OLD_YEAR = 69  # as in POSIX, 69 is 1969 unless the user says otherwise


def looks_like_date(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(f"({DATE}|{PERIOD})", case=False)


def has_date_type(column: pd.Series) -> bool:
    """Datetimes or periods, also as the categories of a categorical column."""
    typed = column.cat.categories if column.dtype == "category" else column
    return bool(is_datetime64_any_dtype(typed) or isinstance(typed.dtype, pd.PeriodDtype))


def are_compact_dates(column: pd.Series) -> bool:
    """Numbers such as 20240327. Amounts of that size would rarely be days of the calendar."""
    first = column.to_numpy()[:FIRST_CELLS]
    if first.dtype.kind in "iuf" and not ((first > 19e6) & (first < 21e6)).any():
        return False
    text = as_text(column.dropna())
    distinct = text[~is_missing(text)].drop_duplicates()
    n_dates = distinct.str.fullmatch(COMPACT_DATE).sum()
    return bool(n_dates >= FEWEST_COMPACT and len(distinct) - n_dates <= MOST_MARKS)


def day_first_votes(text: pd.Series) -> tuple[int, int]:
    """How many dates make sense only with the day first, and how many only with the month first."""
    if not (is_year_last := text.str.match(YEAR_LAST + r"\b")).any():
        return 0, 0
    dates = text[is_year_last]
    first, second = (
        dates.str.replace(rf"^{YEAR_LAST}.*", group, regex=True).astype(int)
        for group in (r"\1", r"\2")
    )
    is_dotted = dates.str.match(r"\d+\.") & (second <= 12)  # no country writes month.day.year
    return int(((first > 12) | is_dotted).sum()), int((second > 12).sum())


def to_days(column: pd.Series, conventions: Conventions) -> pd.Series:
    """With NaN for what is not a date."""
    if has_date_type(column):
        if column.dtype == "category":
            column = column.astype(column.cat.categories.dtype)
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        moments = pd.to_datetime(column, utc=True).dt.as_unit("us")
        return (moments - pd.Timestamp(0, tz="UTC").as_unit("us")) / pd.Timedelta(days=1)
    return each_distinct(as_text(column), lambda text: _text_to_days(text, conventions))


def _text_to_days(text: pd.Series, conventions: Conventions) -> pd.Series:
    text = text.str.replace(COMPACT_DATE, r"\1-\2-\3", regex=True)
    if (is_period := text.str.fullmatch(PERIOD, case=False)).any():
        text = text.mask(is_period, text[is_period].map(_first_day))
    if conventions.year_first is None:
        _check_year_is_last(text)
    elif conventions.year_first:
        text = text.str.replace(SHORT_DATE, r"\3.\2.\1", regex=True)
    text = _month_first(text, conventions.day_first)
    return to_days(_parse(text.reset_index(drop=True), conventions), conventions)


def _first_day(period: str) -> str:
    year, part = period[:4], period[4:].strip("- ").upper()
    if part.startswith("Q"):
        return f"{year}-{3 * int(part[1]) - 2:02}-01"
    monday = date.fromisocalendar(int(year), 1, 1) + timedelta(weeks=int(part[1:]) - 1)
    return monday.isoformat()


def _check_year_is_last(text: pd.Series) -> None:
    if (short := text[text.str.match(SHORT_DATE)]).empty:
        return
    parts = short.drop_duplicates().str.extract(SHORT_DATE).astype(int)
    first, month, last = parts[0], parts[1], parts[2]
    is_possible = (month <= 12).all() and last.between(1, 31).all()
    # With slashes or points the year is nearly always last, unless it varies as days do.
    is_likely = short.str.match(r"\d\d-").any() or first.nunique() < last.nunique()
    if is_possible and (is_likely or not first.between(1, 31).all()):
        raise InputError(
            f"In column {text.name}, {first_of(short)} could have the year first or last. "
            "Set dataset.year_first=true or dataset.year_first=false."
        )


def _month_first(text: pd.Series, day_first: bool | None) -> pd.Series:
    days, months = day_first_votes(text)
    is_year_last = text.str.match(YEAR_LAST + r"\b")
    if (days and months) or (is_year_last.any() and not (days or months) and day_first is None):
        example = text[is_year_last]
        raise InputError(
            f"Column {text.name} has dates with the day first and with the month first. Mend them."
            if days
            else f"In column {text.name}, {first_of(example)} could have "
            "the day or the month first. Set dataset.day_first=true or dataset.day_first=false."
        )
    if days or (day_first and not months):
        text = text.str.replace(rf"^{YEAR_LAST}\b", r"\2/\1/\3", regex=True)
    return text


def _with_century(found: re.Match[str], last_year: int | str, name: object) -> str:
    year = int(found["year"])
    if isinstance(last_year, str):
        last_year = date.today().year
        if last_year % 100 < year < FIRST_OLD_YEAR:
            raise InputError(
                f"In column {name}, the year {year} could be 19{year} or 20{year}. Name the latest "
                f"year that a date can have, such as dataset.last_year={last_year}."
            )
    return f"{found['start']}{last_year - (last_year - year) % 100}"


def _parse(text: pd.Series, conventions: Conventions) -> pd.Series:
    text = text.where(looks_like_date(text))
    text = text.str.replace(r"^([A-Za-z]+-\d\d)$", r"01-\1", regex=True)  # Excel's May-22
    if (last_year := conventions.last_year) and not text.str.match(r"\d{4}").all():
        text = text.str.replace(
            SHORT_YEAR, lambda found: _with_century(found, last_year, text.name), regex=True
        )
    # The parser takes GMT+1 as POSIX does, for an hour behind Greenwich.
    text = text.str.replace(r"(?i) ?(?:GMT|UTC) ?([-+]\d)", r" \1", regex=True)
    # Left to itself pandas guesses the same, and warns where it cannot.
    usual = guess_datetime_format(next(iter(text.dropna()), "")) or "mixed"
    moments = pd.to_datetime(text, errors="coerce", utc=True, format=usual).dt.as_unit("us")
    others = text[moments.isna()]  # not in the first date's format, and much slower
    return moments.fillna(pd.to_datetime(others, errors="coerce", utc=True, format="mixed"))
