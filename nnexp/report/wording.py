"""The sentences that the terminal and the page share."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from nnexp import shell
from nnexp.config import as_shown, overrides_of
from nnexp.study.results import DataFacts, Entry, Reference, Result, Sweep

MOST_WINNERS, MOST_REASONS = 8, 4  # that are spelled out
MEANINGS = {
    "underfit": "It has not learnt what can be learnt. After the comma: it lacks capacity (size), "
    "epochs (time) or weights for a rare class (imbalance), or training has stalled.",
    "overfit": "It does much better on its training rows than on others. After the comma: it was "
    "overtrained, it needs more data or a penalty, validation needs more epochs to catch up, "
    "or later rows drift beyond the training range.",
    "good": "No change that was tried makes it clearly better. Another kind of model may be.",
    "inconclusive": "A difference may be chance, or it does no better than guessing.",
    "diverged": "Its loss blew up, usually because the learning rate is too high.",
}


def about_data(data: DataFacts) -> str:
    task = f"one of {data.n_classes:,} classes" if data.n_classes else "a number"
    inputs = "one input" if data.n_inputs == 1 else f"{data.n_inputs:,} inputs"
    rows = f"{data.n_train:,} to train on, {data.n_val:,} to validate and {data.n_test:,} to test"
    return (
        f"{data.name}: predicting {data.target}, {task}, from {inputs}; scored by "
        f"{data.metric_label}. Of {data.n_rows:,} rows, a repeat has {rows}. Validation rows "
        "choose the winner; test rows are used once, to score it."
    )


def swept_values(sweep: Sweep, key: str) -> list[str]:
    return list(dict.fromkeys(as_shown(entry.swept.get(key)) for entry in sweep.entries))


def score(result: Result, curve: str, has_spread: bool = True) -> str:
    if result.diverged_at:
        return "-"
    mean, spread = (result.data.shown(it) for it in (result.average(curve), result.spread(curve)))
    return f"{mean} ± {spread}" if has_spread and len(result.final[curve]) > 1 else mean


def score_name(entries: Sequence[Entry]) -> str:
    names = {entry.result.data.metric_label for entry in entries}
    return names.pop() if len(names) == 1 else "score"


def size(result: Result) -> str:
    return "-" if result.n_parameters is None else f"{result.n_parameters:,}"


def reference_score(reference: Reference, entry: Entry) -> str:
    score = entry.result.data.shown(fmean(reference.scores))
    return " ".join([score, *limits_of(reference, entry)])


def limits_of(reference: Reference, entry: Entry) -> list[str]:
    """How it was cut short."""
    limits, n_repeats = [], entry.trial.data.repeats
    if len(reference.scores) < n_repeats:
        limits.append(f"on {len(reference.scores)} of {n_repeats} splits")
    if train_size := reference.changes.get("train_size"):
        limits.append(f"with train_size={train_size}")
    if n_rounds := reference.changes.get("params", {}).get("max_iter"):
        limits.append(f"in {n_rounds} rounds")
    return limits


def why_no_winner(sweep: Sweep, entries: Sequence[Entry] | None = None) -> str:
    """Among `entries`, by default all."""
    entries, n_failed = sweep.entries if entries is None else entries, len(sweep.failures)
    n_done = len(sweep.entries) + n_failed
    n_diverged = sum(bool(entry.result.diverged_at) for entry in entries)
    if n_done < sweep.n_planned or (n_diverged < len(entries) and not n_failed):
        planned = f" of {sweep.n_planned:,}" if sweep.n_planned else ""
        return f"The sweep stopped after {n_done:,}{planned} configurations. Resume it."
    counts, n_all = {"diverged": n_diverged, "failed": n_failed}, len(entries) + n_failed
    return " ".join(f"{n:,} of {n_all:,} configurations {it}." for it, n in counts.items() if n)


def agreement(entry: Entry) -> str:
    return f"{entry.verdict.agreeing} of {entry.verdict.n_compared}"


def reason(entry: Entry) -> str:
    if entry.verdict.agreeing < entry.verdict.n_compared:
        return f"{entry.verdict.reason} ({agreement(entry)} repeats)"
    return entry.verdict.reason


def worth_explaining(sweep: Sweep) -> list[Entry]:
    """The best example of each finding, and the winners that have one."""
    findings = [entry for entry in sweep.ranked() if entry.verdict.label != "good"]
    examples = {str(entry.verdict): entry for entry in findings[::-1]}
    shown = [entry for entry in sweep.entries if entry in examples.values()][:MOST_REASONS]
    shown += [entry for entry in sweep.winners[:MOST_WINNERS] if entry in findings]
    return list(dict.fromkeys(shown))


def tally(sweep: Sweep) -> str:
    counts = Counter(entry.verdict.label for entry in sweep.entries)
    return ", ".join(f"{count:,} {label}" for label, count in counts.most_common())


def as_typed(sweep: Sweep, key: str, value: Any) -> str:
    """A setting, in the language that ran the sweep."""
    if sweep.origin.is_python:
        return f"{key.removeprefix('dataset.')}={value!r}"
    return f"{key}={as_shown(value)}"


def store_command(sweep: Sweep, *words: str) -> str:
    overrides = overrides_of(sweep.entries[0].result.config)
    tracking = [f"{key}={text}" for key, text in overrides.items() if key.startswith("tracking.")]
    return shell.join(["python", "-m", "nnexp", *words, *tracking])
