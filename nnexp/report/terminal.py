"""A finished sweep as text. Outside a terminal it is plain."""

import io
import os
import re
import sys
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
from nnexp.study.results import Entry, Sweep, Verdict

NAME_WIDTH = 35  # what the other columns leave
MOST_ROWS = 24
TOP_ROWS = 12  # shown of a sweep with more than `MOST_ROWS`
MOST_REASONS = 4
FEW_WINNERS = 2  # of more, the classes and columns are left to the report
LABEL_WIDTH = 8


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
        screen.table(_table(shown, sweep.keys, screen.console.is_terminal))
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
    """The evidence for the best example of each finding, and for a winner that has one."""
    findings = [entry for entry in sweep.ranked() if entry.verdict.label != "good"]
    examples = {str(entry.verdict): entry for entry in findings[::-1]}
    shown = [entry for entry in sweep.entries if entry in examples.values()][:MOST_REASONS]
    shown += [it for it in sweep.winners[: wording.MOST_WINNERS] if it in findings]
    for at, entry in enumerate(dict.fromkeys(shown)):
        verdict = entry.verdict
        name = Text(printable(f"{entry.name}: "), colours.VERDICTS[verdict.label])
        reason = verdict.reason
        if verdict.agreeing < verdict.n_compared:
            reason += f" ({wording.agreement(entry)} repeats)"
        screen.labelled("" if at else "Why", name if len(sweep.entries) > 1 else "", reason)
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
        for label, text in (headline(entry, sweep.beside(entry)) | context(entry, sweep)).items():
            if len(winners) <= FEW_WINNERS or label not in ("Recall", "Inputs"):
                screen.labelled(label, text)
        if (step := next_step(entry, sweep)) not in steps:
            steps.add(step)
            _show_next(screen, step, sweep)
    if len(winners) > wording.MOST_WINNERS:
        screen.write(f"results.csv has all {len(winners):,} winners, one for each data setting.")


def _table(entries: Sequence[Entry], keys: list[str], is_terminal: bool) -> Table:
    names = {entry.result.data.metric_label for entry in entries}
    score = names.pop() if len(names) == 1 else "score"
    # Names that would wrap become a column for each key, where those fit.
    by_key = [[as_shown(entry.swept.get(key, "")) for key in keys] for entry in entries]
    room = sum(max(map(len, column)) + 2 for column in zip(keys, *by_key, strict=True))
    is_by_key = (
        max(len(entry.name) for entry in entries) > NAME_WIDTH and 0 < room < NAME_WIDTH + 14
    )
    has_sizes = any(entry.trial.is_network for entry in entries)
    has_sizes &= not is_by_key or room <= NAME_WIDTH + 2

    table = Table(
        box=box.SIMPLE_HEAD if is_terminal else None,
        pad_edge=False,
        show_edge=False,
        collapse_padding=is_terminal,
    )
    titles = keys if is_by_key else ["configuration"]
    if len(entries) == 1 and entries[0].winner:  # the next lines name it
        titles = []
    for title in titles:
        table.add_column(title, overflow="fold")
    if has_sizes:
        table.add_column("parameters", justify="right", no_wrap=True)
    for title in (f"train {score}", f"val {score}"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("verdict", no_wrap=True)
    for entry, values in zip(entries, by_key, strict=True):
        cells = (values if is_by_key else [entry.name])[: len(titles)]
        table.add_row(
            *(Text(printable(cell), "bold" if entry.winner else "") for cell in cells),
            *([wording.size(entry.result)] if has_sizes else []),
            wording.score(entry.result, "train_score"),
            wording.score(entry.result, "val_score"),
            _verdict(entry.verdict),
        )
    return table


def _verdict(verdict: Verdict) -> Text:
    return Text(str(verdict), colours.VERDICTS[verdict.label])
