"""A finished sweep as text. Outside a terminal it is plain."""

import io
import os
import re
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nnexp import colours
from nnexp.config import as_shown
from nnexp.report import wording
from nnexp.report.advice import next_step
from nnexp.report.progress import WIDTH, Progress, printable
from nnexp.report.winner import context, headline
from nnexp.study.results import Entry, Sweep

MOST_ROWS = 24
TOP_ROWS = 12  # shown of a sweep with more than `MOST_ROWS`
FEW_WINNERS = 2  # of more, the classes and columns are left to the report
LABEL_WIDTH = 8

Columns = dict[str, list[str]]  # by title


def show_answer(sweep: Sweep) -> None:
    _show(_Screen(sys.stdout), sweep)


def show_places(sweep: Sweep, page: Path) -> None:
    if sweep.entries:
        path = page.relative_to(Path.cwd()) if page.is_relative_to(Path.cwd()) else page
        ui = wording.store_command(sweep, "ui")
        Progress().say("", f"Sweep:  {sweep.id}", f"Report: {path}", f"MLflow: {ui}")


def as_text(sweep: Sweep) -> str:
    _show(_Screen(text := io.StringIO()), sweep)
    return text.getvalue().strip() or "An empty sweep."


class _Screen:
    """Wrapped and styled text, without the padding that rich leaves at the ends of lines."""

    def __init__(self, file: IO[str]) -> None:
        plain: dict[str, Any] = dict.fromkeys(
            ["markup", "highlight", "emoji", "force_jupyter"], False
        )
        self.console = Console(file=file, **plain)
        self.console.width = min(self.console.width, WIDTH) if self.console.is_terminal else WIDTH

    def labelled(self, label: str, *parts: str | Text) -> None:
        self.write(*parts, indent=LABEL_WIDTH, label=f"{label}:" if label else "")

    def write(self, *parts: str | Text, indent: int = 0, label: str = "") -> None:
        text = Text.assemble(*(p if isinstance(p, Text) else printable(p) for p in parts))
        for line in text.wrap(self.console, self.console.width - indent):
            line.rstrip()
            self.console.print(Text(label.ljust(indent), "bold"), line, sep="")
            label = ""

    def lines(self, *lines: str) -> None:
        print(*lines, sep="\n", file=self.console.file)

    def table(self, table: Table) -> None:
        with self.console.capture() as captured:
            self.console.print(table)
        self.lines("", *map(str.rstrip, captured.get().splitlines()), "")


def _show(screen: _Screen, sweep: Sweep) -> None:
    if sweep.entries:
        is_large = len(sweep.entries) > MOST_ROWS
        shown = sweep.ranked()[:TOP_ROWS] if is_large else sweep.entries
        screen.table(_table(shown, sweep.keys, screen.console))
        if is_large:
            tally = wording.tally(sweep)
            screen.write(f"The top {TOP_ROWS} of {len(sweep.entries):,}. In all: {tally}.\n")
        _show_reasons(screen, sweep)
        _show_winners(screen, sweep)
    if sweep.failures:
        screen.write(Text(f"\n{len(sweep.failures):,} failed:", "bold red"))
        for name, error, _ in sweep.failures[:MOST_ROWS]:
            screen.write(f"{name}: {error}", indent=2)


def _show_reasons(screen: _Screen, sweep: Sweep) -> None:
    shown = wording.worth_explaining(sweep)
    for at, entry in enumerate(shown):
        name = Text(printable(f"{entry.name}: "), colours.VERDICTS[entry.verdict.label])
        named = name if len(sweep.entries) > 1 else ""
        screen.labelled("" if at else "Why", named, wording.reason(entry))
    if shown and sweep.winners:
        screen.lines("")
    if not sweep.winners and (advised := [entry for entry in shown if entry.verdict.advice]):
        _show_next(screen, next_step(advised[0], sweep), sweep)


def _show_next(screen: _Screen, step: str, sweep: Sweep) -> None:
    line = printable(f"{'Next:':{LABEL_WIDTH}}{step}")
    screen.lines(
        *[line] if sweep.origin.is_python else _wrapped_command(line, screen.console.width)
    )


def _wrapped_command(line: str, width: int) -> list[str]:
    """Broken between its words with backslashes, so that it can still be pasted into a shell."""
    head, *words = re.findall(r"\s*(?:'[^']*'|\"[^\"]*\"|[^\s'\"])+", line)
    lines = [head]
    for word in words:
        if len(lines[-1] + word) > width - 2 and os.name == "posix":
            lines[-1:] = [lines[-1] + " \\", " " * (LABEL_WIDTH + 1)]
        lines[-1] += word
    return lines


def _show_winners(screen: _Screen, sweep: Sweep) -> None:
    winners, steps = sweep.winners, set[str]()
    for at, entry in enumerate(winners[: wording.MOST_WINNERS]):
        if at:
            screen.lines("")
        for label, text in (headline(entry, sweep) | context(entry, sweep)).items():
            if len(winners) <= FEW_WINNERS or label not in ("Recall", "Inputs"):
                screen.labelled(label, text)
        if (step := next_step(entry, sweep)) not in steps:
            steps.add(step)
            _show_next(screen, step, sweep)
    if len(winners) > wording.MOST_WINNERS:
        screen.write(f"results.csv has all {len(winners):,} winners, one for each data setting.")


def _table(entries: Sequence[Entry], keys: list[str], console: Console) -> Table:
    """The fullest that fits. Names become a column for each key, and then details give way."""
    whole = {"configuration": [entry.name for entry in entries]}
    by_key = {key: [as_shown(entry.swept.get(key, "")) for entry in entries] for key in keys}
    if len(entries) == 1 and entries[0].winner:  # the next lines name it
        whole = by_key = {}
    unlimited = console.options.update_width(10_000)
    for has_sizes, has_spread in ((True, True), (False, True), (False, False)):
        figures = _figures(entries, has_sizes, has_spread)
        for names in (whole, by_key or whole):
            table = _laid_out(entries, names, figures, console.is_terminal)
            if console.measure(table, options=unlimited).maximum <= console.width:
                return table
    return _laid_out(entries, whole, figures, console.is_terminal)  # its names wrap


def _figures(entries: Sequence[Entry], has_sizes: bool, has_spread: bool) -> Columns:
    figures = {}
    if has_sizes and any(entry.trial.is_network for entry in entries):
        figures["parameters"] = [wording.size(entry.result) for entry in entries]
    for side in ("train", "val"):
        title = f"{side} {wording.score_name(entries)}"
        title = textwrap.fill(title, 14 if has_spread else 8, break_long_words=False)
        figures[title] = [wording.score(it.result, f"{side}_score", has_spread) for it in entries]
    return figures


def _laid_out(
    entries: Sequence[Entry], names: Columns, figures: Columns, is_terminal: bool
) -> Table:
    table = Table(
        box=box.SIMPLE_HEAD if is_terminal else None,
        pad_edge=False,
        show_edge=False,
        collapse_padding=is_terminal,
    )
    for title in names:
        table.add_column(title, overflow="fold")
    for title in figures:
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("verdict", no_wrap=True)
    for at, entry in enumerate(entries):
        table.add_row(
            *(Text(printable(it[at]), "bold" if entry.winner else "") for it in names.values()),
            *(it[at] for it in figures.values()),
            Text(str(entry.verdict), colours.VERDICTS[entry.verdict.label]),
        )
    return table
