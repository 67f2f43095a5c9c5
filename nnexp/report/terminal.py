"""What the command line prints. Piped, it is plain text."""

import os
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from tqdm import tqdm

from nnexp.report import colours, wording
from nnexp.study.results import Entry, Sweep, Verdict, as_shown

WIDTH = 100
NAME_WIDTH = 35  # what the other columns leave
MOST_ROWS = 24
TOP_ROWS = 12  # shown of a sweep with more than `MOST_ROWS`
MOST_REASONS = 4


def say(*lines: str) -> None:
    for line in lines:
        tqdm.write(_printable(line), sys.stdout)


def say_wrapped(*lines: str) -> None:
    say(*(textwrap.fill(_printable(line), WIDTH, subsequent_indent="  ") for line in lines))


def warn(*lines: str) -> None:
    for line in lines:
        tqdm.write(_printable(line), sys.stderr)


def progress_bar(n_fits: int, n_done: int) -> Any:
    if not sys.stderr.isatty():
        warn(f"Training {n_fits:,} networks.")
    return tqdm(
        total=n_fits,
        initial=n_done,
        desc="Training",
        unit="fit",
        disable=None,
        leave=False,
        miniters=0,
        dynamic_ncols=True,
    )


def show_sweep(sweep: Sweep, verdicts: dict[str, Verdict], page: Path | None) -> None:
    screen = _Screen()
    if sweep.entries:
        is_large = len(sweep.entries) > MOST_ROWS
        shown = wording.ranked(sweep)[:TOP_ROWS] if is_large else sweep.entries
        screen.table(_table(shown, sweep.keys, verdicts))
        if is_large:
            tally = wording.tally(verdicts)
            screen.write(f"The top {TOP_ROWS} of {len(sweep.entries):,}. In all: {tally}.\n")
        _show_reasons(screen, sweep, verdicts)
        _show_winners(screen, sweep)
    if sweep.failures:
        screen.write(Text(f"\n{len(sweep.failures):,} failed:", "bold red"))
        for name, error in sweep.failures[:MOST_ROWS]:
            screen.write(f"{name}: {error}", indent=2)
    if page:
        path = page.relative_to(Path.cwd()) if page.is_relative_to(Path.cwd()) else page
        compare = wording.store_command(sweep, "ui")
        say("", f"Sweep:   {sweep.id}", f"Report:  {path}", f"Compare: {compare}")


class _Screen:
    """Wrapped and styled text, without the padding that rich leaves at the ends of lines."""

    def __init__(self) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False)
        self.console.width = min(self.console.width, WIDTH) if self.console.is_terminal else WIDTH

    def write(self, *parts: str | Text, indent: int = 0) -> None:
        text = Text.assemble(*(p if isinstance(p, Text) else _printable(p) for p in parts))
        for line in text.wrap(self.console, self.console.width - indent):
            line.rstrip()
            self.console.print(" " * indent, line, sep="")

    def table(self, table: Table) -> None:
        with self.console.capture() as captured:
            self.console.print(table)
        print("", *map(str.rstrip, captured.get().splitlines()), "", sep="\n")


def _show_reasons(screen: _Screen, sweep: Sweep, verdicts: dict[str, Verdict]) -> None:
    """The best example of each finding."""
    examples = {str(verdicts[entry.run_id]): entry.run_id for entry in wording.ranked(sweep)[::-1]}
    for entry in [e for e in sweep.entries if e.run_id in examples.values()][:MOST_REASONS]:
        verdict = verdicts[entry.run_id]
        repeats = f" ({wording.agreement(entry, verdict)} repeats)"
        screen.write(Text(_printable(entry.name), "bold"), ": ", _verdict(verdict), repeats)
        for sentence in filter(None, [verdict.reason, verdict.remark]):
            screen.write(sentence, indent=2)
        say(*_wrapped_command(f"  Next: {verdict.next_command}", screen.console.width))


def _wrapped_command(line: str, width: int) -> list[str]:
    """Broken between its words with backslashes, so that it can still be pasted into a shell."""
    head, *words = re.findall(r"\s*(?:'[^']*'|\"[^\"]*\"|[^\s'\"])+", line)
    lines = [head]
    for word in words:
        if len(lines[-1] + word) > width - 2 and os.name == "posix":
            lines[-1:] = [lines[-1] + " \\", "   "]
        lines[-1] += word
    return lines


def _show_winners(screen: _Screen, sweep: Sweep) -> None:
    winners = wording.winners(sweep)
    for entry in winners[: wording.MOST_WINNERS]:
        screen.write(Text(_printable(f"\nWinner: {entry.name}"), "bold"))
        screen.write(wording.about_winner(entry, sweep), indent=2)
    if len(winners) > wording.MOST_WINNERS:
        screen.write(f"results.csv has all {len(winners):,} winners, one for each data setting.")


def _table(entries: list[Entry], keys: list[str], verdicts: dict[str, Verdict]) -> Table:
    names = {wording.score_name(entry.result) for entry in entries}
    score = names.pop() if len(names) == 1 else "score"
    # Names that would wrap become a column for each key, where those fit.
    by_key = [[as_shown(entry.swept.get(key)) for key in keys] for entry in entries]
    room = sum(max(map(len, column)) + 2 for column in zip(keys, *by_key, strict=True))
    is_by_key = (
        max(len(entry.name) for entry in entries) > NAME_WIDTH and 0 < room < NAME_WIDTH + 14
    )
    has_sizes = not is_by_key or room <= NAME_WIDTH + 2

    table = Table(
        box=box.SIMPLE_HEAD if sys.stdout.isatty() else None,
        pad_edge=False,
        show_edge=False,
        collapse_padding=sys.stdout.isatty(),
    )
    for title in keys if is_by_key else ["configuration"]:
        table.add_column(title, overflow="fold")
    for title in ["parameters"] * has_sizes + [f"train {score}", f"val {score}"]:
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("verdict", no_wrap=True)
    for entry, values in zip(entries, by_key, strict=True):
        table.add_row(
            *(
                Text(_printable(cell), "bold" if entry.winner else "")
                for cell in (values if is_by_key else [entry.name])
            ),
            *[f"{entry.result.n_parameters:,}"] * has_sizes,
            wording.score(entry.result, "train_score"),
            wording.score(entry.result, "val_score"),
            _verdict(verdicts[entry.run_id]),
        )
    return table


def _verdict(verdict: Verdict) -> Text:
    return Text(str(verdict), colours.VERDICTS[verdict.label])


def _printable(text: str) -> str:
    """A user's label must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
