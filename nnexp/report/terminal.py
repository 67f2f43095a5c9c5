"""What the command line prints. Piped, it is plain text."""

import re
import sys
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from tqdm import tqdm

from nnexp.report import colours, wording
from nnexp.study.results import Entry, Sweep, Verdict

WIDTH = 100
MOST_ROWS = 24
TOP_ROWS = 12  # shown of a sweep with more than `MOST_ROWS`
MOST_REASONS = 4


def say(*lines: str) -> None:
    for line in lines:
        tqdm.write(_printable(line), sys.stdout)


def warn(*lines: str) -> None:
    for line in lines:
        tqdm.write(_printable(line), sys.stderr)


def progress_bar(n_fits: int) -> Any:
    if not sys.stderr.isatty():
        warn(f"Training {n_fits:,} networks.")
    return tqdm(
        total=n_fits,
        desc="Training",
        unit="fit",
        disable=None,
        leave=False,
        miniters=0,
        dynamic_ncols=True,
    )


def show_sweep(sweep: Sweep, verdicts: dict[str, Verdict], page: Path | None) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH

    def write(*parts: str | Text, indent: int = 0) -> None:
        text = Text.assemble(
            *(part if isinstance(part, Text) else _printable(part) for part in parts)
        )
        for line in text.wrap(console, console.width - indent):
            line.rstrip()
            console.print(" " * indent, line, sep="")

    if sweep.entries:
        is_large = len(sweep.entries) > MOST_ROWS
        shown = wording.ranked(sweep)[:TOP_ROWS] if is_large else sweep.entries
        console.print("", _table(shown, verdicts), "")
        if is_large:
            write(
                f"The top {TOP_ROWS} of {len(sweep.entries):,}. In all: {wording.tally(verdicts)}.\n"
            )

        # One example of each finding, and the winner's own where there is nothing else to say.
        examples = {str(verdicts[e.run_id]): e for e in reversed(wording.ranked(sweep))}
        for entry in [e for e in sweep.entries if any(e is x for x in examples.values())][
            -MOST_REASONS:
        ]:
            verdict = verdicts[entry.run_id]
            write(
                Text(_printable(entry.name), "bold"),
                ": ",
                _verdict(verdict),
                f" ({wording.agreement(entry, verdict)} repeats)",
            )
            for sentence in filter(None, [verdict.reason, verdict.remark]):
                write(sentence, indent=2)
            console.print(_printable(f"  Next: {verdict.next_command}"), soft_wrap=True)

        winners = wording.winners(sweep)
        for entry in winners[: wording.MOST_WINNERS]:
            console.print()
            write(Text(_printable(f"Winner: {entry.name}"), "bold"))
            write(wording.about_winner(entry, sweep), indent=2)
        if len(winners) > wording.MOST_WINNERS:
            write(f"results.csv has all {len(winners):,} winners, one for each data setting.")
    if sweep.failures:
        write(Text(f"\n{len(sweep.failures):,} failed:", "bold red"))
        for name, error in sweep.failures[:MOST_ROWS]:
            write(f"{name}: {error}", indent=2)
    if page:
        shown_path = page.relative_to(Path.cwd()) if page.is_relative_to(Path.cwd()) else page
        say(
            "",
            f"Sweep:   {sweep.id}",
            f"Report:  {shown_path}",
            f"Compare: {wording.store_command(sweep, 'ui')}",
        )


def _table(entries: list[Entry], verdicts: dict[str, Verdict]) -> Table:
    scores = " or ".join(
        sorted({wording.score_name(entry.result) for entry in entries}, reverse=True)
    )
    scores = "score" if " or " in scores else scores
    table = Table(
        box=box.SIMPLE_HEAD if sys.stdout.isatty() else None, pad_edge=False, show_edge=False
    )
    table.add_column("configuration", overflow="fold")
    for title in ("parameters", f"train {scores}", f"val {scores}"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("verdict", no_wrap=True)
    for entry in entries:
        table.add_row(
            Text(_printable(entry.name), "bold" if entry.winner else ""),
            f"{entry.result.n_parameters:,}",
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
