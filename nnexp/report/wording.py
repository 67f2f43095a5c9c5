"""The sentences that the terminal and the page share."""

from collections import Counter

from nnexp import shell
from nnexp.config import overrides_of
from nnexp.study.results import Entry, Result, Sweep

MOST_WINNERS = 8  # that are spelled out


def curve_label(result: Result) -> str:
    return "accuracy" if result.data.n_classes else "R²"


def score(result: Result, curve: str) -> str:
    if result.diverged_at:
        return "-"
    mean, spread = (result.data.shown(it) for it in (result.average(curve), result.spread(curve)))
    return f"{mean} ± {spread}" if len(result.final[curve]) > 1 else mean


def agreement(entry: Entry) -> str:
    return f"{entry.verdict.agreeing} of {entry.verdict.n_compared}"


def tally(sweep: Sweep) -> str:
    counts = Counter(entry.verdict.label for entry in sweep.entries)
    return ", ".join(f"{count:,} {label}" for label, count in counts.most_common())


def store_command(sweep: Sweep, *words: str) -> str:
    overrides = overrides_of(sweep.entries[0].result.config)
    tracking = [f"{key}={text}" for key, text in overrides.items() if key.startswith("tracking.")]
    return shell.join(["python", "-m", "nnexp", *words, *tracking])
