"""Choose one network for a data setting, from validation rows alone."""

from statistics import fmean

import numpy as np

from nnexp.study.results import Entry, Result, Sweep
from nnexp.verdicts.evidence import SURE, corrected_error, sampling_error


def choose(entries: list[Entry]) -> Entry | None:
    """The smallest network whose validation score is within one standard error of the best."""
    trained = [entry for entry in entries if not entry.result.diverged_at]
    if not trained:
        return None
    best = max(trained, key=lambda entry: entry.result.average("val_score")).result

    scores, data = best.final["val_score"], best.data
    noise = max(sampling_error(scores, data), corrected_error(scores, data))

    def is_level(result: Result) -> bool:
        behind = np.subtract(scores, result.final["val_score"]).tolist()
        error = corrected_error(behind, data) if len(behind) > 1 else noise
        # An erratic network must not pass for level on the strength of its own spread.
        return fmean(behind) <= min(error, SURE * noise)

    return min(
        (entry for entry in trained if is_level(entry.result)),
        key=lambda e: (
            e.result.n_parameters,
            -e.result.average("val_score"),
            e.result.average("val_loss"),
        ),
    )


def about_winner(entry: Entry, sweep: Sweep) -> str:
    result, winner = entry.result, entry.winner
    assert winner is not None
    n_rivals = sum(other.result.data.setting == result.data.setting for other in sweep.entries)
    why = f", the smallest network that scores as well as the best of {n_rivals:,}"
    size = f"{result.n_parameters:,} parameters{why if n_rivals > 1 else ''}."
    if winner.test_score is None:
        return f"{size} With your own validation rows, there is no test score."
    score = "accuracy" if result.data.n_classes else "R²"
    return (
        f"{size} Refitted on {winner.n_fitted:,} rows, its test {score} is "
        f"{winner.test_score:.3f} on {result.data.n_test:,} rows."
    )
