"""The sentences that the terminal and the page share."""

from collections import Counter

from nnexp import shell
from nnexp.study.results import Entry, Result, Sweep, Verdict

MOST_WINNERS = 8  # that are spelled out


def score_name(result: Result) -> str:
    return "accuracy" if result.data.n_classes else "R²"


def score(result: Result, curve: str) -> str:
    if result.diverged_at:
        return "-"
    mean = result.average(curve)
    text = f"{mean:.3f}" if abs(mean) < 100 else f"{mean:.1e}"
    return (
        text
        if result.config["repeats"] == 1 or abs(mean) >= 100
        else f"{text} ± {result.spread(curve):.3f}"
    )


def agreement(entry: Entry, verdict: Verdict) -> str:
    return f"{verdict.agreeing} of {entry.result.config['repeats']}"


def tally(verdicts: dict[str, Verdict]) -> str:
    counts = Counter(verdict.label for verdict in verdicts.values())
    return ", ".join(f"{count:,} {label}" for label, count in counts.most_common())


def winners(sweep: Sweep) -> list[Entry]:
    return [entry for entry in sweep.entries if entry.winner]


def about_winner(entry: Entry, sweep: Sweep) -> str:
    result, winner = entry.result, entry.winner
    assert winner is not None
    n_rivals = sum(other.result.data.setting == result.data.setting for other in sweep.entries)
    why = f", the smallest network level with the best of {n_rivals:,}" * (n_rivals > 1)
    size = f"{result.n_parameters:,} parameters{why}."
    if winner.test_score is None:
        return f"{size} With your own validation rows, there is no test score."
    return (
        f"{size} Refitted on {winner.n_fitted:,} rows, its test {score_name(result)} is "
        f"{winner.test_score:.3f} on {result.data.n_test:,} rows."
    )


def ranked(sweep: Sweep) -> list[Entry]:
    """Winners first, then by validation score."""
    return sorted(
        sweep.entries,
        key=lambda e: (
            not e.winner,
            bool(e.result.diverged_at),
            0 if e.result.diverged_at else -e.result.average("val_score"),
        ),
    )


def store_command(sweep: Sweep, *words: str) -> str:
    overrides = sweep.entries[0].result.overrides
    tracking = [f"{key}={text}" for key, text in overrides.items() if key.startswith("tracking.")]
    return shell.join(["python", "-m", "nnexp", *words, *tracking])
