"""`compare` as a table for Python, the terminal or a paper, and the report's sentence on it."""

import math
import re
import textwrap
from collections.abc import Callable
from contextlib import suppress

import pandas as pd
from rich.cells import cell_len

from nnexp.checks import InputError
from nnexp.config import as_shown
from nnexp.report.progress import line_width, printable
from nnexp.study.comparing import POOLED, Comparison, Contrast, compare, values_of
from nnexp.study.results import Sweep
from nnexp.verdicts.differences import LEVEL

MOST_VALUES = 8  # of a key that the report compares
NUMBERS = ["difference", "low", "high", "p"]
N_TEXTS = 3  # columns before the numbers
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # the end of the row above would take them
}

Cells = list[list[str]]


def numbers_of(contrast: Contrast, comparison: Comparison) -> dict[str, float]:
    if (estimate := contrast.estimate) is None:
        return dict.fromkeys(NUMBERS, math.nan)
    n_tests = comparison.n_others
    figures = [estimate.mean, *estimate.interval(n_tests), estimate.p(n_tests)]
    return dict(zip(NUMBERS, figures, strict=True))


def as_frame(comparison: Comparison) -> pd.DataFrame:
    contrasts = comparison.rows
    table = pd.DataFrame(
        {"baseline": comparison.baseline, "dataset": it.dataset, "metric": it.metric}
        | numbers_of(it, comparison)
        | {"repeats": it.n_repeats, "note": it.note}
        for it in contrasts
    )
    values = [it.value for it in contrasts]
    table.insert(0, comparison.key, pd.Series(values, dtype=object if None in values else None))
    return table


def caption(comparison: Comparison) -> str:
    text = f"Against {comparison.key}={as_shown(comparison.baseline)}; above 0 is better."
    if comparison.tuned_keys:
        text += f" Each value at its best {_listed(comparison.tuned_keys)}."
    corrected = f", corrected for {comparison.n_others} values" if comparison.n_others > 1 else ""
    return f"{text} 95% intervals and two-sided p{corrected}."


def as_text(comparison: Comparison) -> str:
    rows = _padded(_cells(comparison, str, str))
    below = textwrap.wrap(_line(caption(comparison)), line_width())
    return "\n".join([*("  ".join(row).rstrip() for row in rows), "", *below])


def as_markdown(comparison: Comparison) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$@:]", r"\\\g<0>", text)

    header, *rows = _padded(_cells(comparison, escaped, str))
    rule = [
        "-" * max(len(cell) - 1, 2) + ("-" if at < N_TEXTS else ":")
        for at, cell in enumerate(header)
    ]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return "\n".join([*lines, "", escaped(_line(caption(comparison)))])


def as_latex(comparison: Comparison) -> str:
    def escaped(text: str) -> str:
        return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(LATEX)))

    def as_math(number: str) -> str:
        return "$" + re.sub(r"e([-+])0*(\d+)", r"\\cdot 10^{\1\2}", number) + "$"

    header, *rows = (
        f"{' & '.join(it)} \\\\" for it in _padded(_cells(comparison, escaped, as_math))
    )
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{escaped(_line(caption(comparison)))}}}"]
    lines += [r"\begin{tabular}{lllrrr}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}"])


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex}


def _cells(
    comparison: Comparison, as_words: Callable[[str], str], as_number: Callable[[str], str]
) -> Cells:
    header = [comparison.key, "dataset", "metric", "difference", "95% interval", "p"]
    rows = [[as_words(_line(cell)) for cell in header]]
    for it in comparison.rows:
        row = [as_words(_line(cell)) for cell in (as_shown(it.value), it.dataset, it.metric)]
        mean, low, high, p = numbers_of(it, comparison).values()
        if it.estimate is None:
            rows.append([*row, as_words(_line(it.note)), "", ""])
            continue
        is_finite = math.isfinite(low)
        size = max(abs(low), abs(high)) if is_finite else abs(mean)
        difference, *ends = (as_number(_signed(each, size)) for each in (mean, low, high))
        interval = " to ".join(ends) if is_finite else "none, from one repeat"
        rows.append([*row, difference, interval, as_number("<0.001" if p < 0.001 else f"{p:.3f}")])
    return rows


def _signed(number: float, size: float) -> str:
    """With the digits that suit a number of this `size`."""
    if size >= 1e6 or 0 < size < 1e-4:
        return f"{number:+z.2e}"
    decimals = 3 if 0.01 <= size < 1 or not size else max(0, 2 - math.floor(math.log10(size)))
    return f"{number:+z.{decimals}f}"


def _line(text: str) -> str:
    return printable(" ".join(text.split()))


def _padded(rows: Cells) -> Cells:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, at: int) -> str:
        space = " " * (widths[at] - cell_len(cell))
        return cell + space if at < N_TEXTS else space + cell

    return [[padded(cell, at) for at, cell in enumerate(row)] for row in rows]


def comparisons_of(sweep: Sweep) -> list[Comparison]:
    """For each key that has few values and can be compared, against the first that trained."""
    trained, found = [entry for entry in sweep.entries if not entry.result.diverged_at], []
    for key in sweep.keys:
        if len(values_of(sweep.entries, key)) <= MOST_VALUES:
            with suppress(InputError):
                found.append(compare(sweep, key, next(iter(values_of(trained, key)), None)))
    return [it for it in found if any(contrast.estimate for contrast in it.contrasts)]


def which_keys_matter(comparisons: list[Comparison], sweep: Sweep) -> str:
    """Of several data sets, one may stand out by chance, so only their mean settles it."""
    if not any(it.estimate and it.estimate.degrees for c in comparisons for it in c.contrasts):
        return "One repeat cannot show which keys matter."
    clear, partly, unclear = [], [], []
    for it in comparisons:
        datasets = _where_it_differs(it.contrasts, it)
        if _where_it_differs(it.overall or it.contrasts, it):
            clear.append(it.key)
        elif datasets:
            partly.append(f"{it.key} may matter on {_listed(datasets)}")
        else:
            unclear.append(it.key)
    keys = [key for key in sweep.keys if key not in (*POOLED, "dataset")]
    untested = [key for key in keys if len(values_of(sweep.entries, key)) > MOST_VALUES]
    start = "No key with few values" if untested else "No key"
    start += " is shown to matter"
    if clear:
        start = f"Here {_listed(clear)} {'matters' if len(clear) == 1 else 'matter'}"
    rest = [f"the differences in {_listed(unclear)} may be chance"] if unclear else []
    if untested:
        rest.append(f"{_listed(untested)} had too many values to compare")
    return "; ".join([start, *partly, *rest]) + "."


def _where_it_differs(contrasts: list[Contrast], comparison: Comparison) -> list[str]:
    found = [it for it in contrasts if it.one_diverged or numbers_of(it, comparison)["p"] < LEVEL]
    return list(dict.fromkeys(it.dataset for it in found))


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
