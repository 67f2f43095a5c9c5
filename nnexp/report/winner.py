"""The sentences about a winner."""

from collections.abc import Sequence

from nnexp.report.wording import reference_score
from nnexp.study.results import Entry, Sweep, Winner, best_reference, scale_of
from nnexp.verdicts.comparing import paired

MOST_NAMED = 6  # classes or columns in a sentence
MATTERS = 0.005  # in the scale's unit: what shuffling a column must cost
OFTEN = 2  # earlier sweeps on the same test rows


def about_winner(entry: Entry, rivals: Sequence[Entry] = ()) -> str:
    """`rivals` are the entries of its data setting."""
    result, data, winner = entry.result, entry.result.data, entry.winner
    assert winner is not None
    parts = [] if result.n_parameters is None else [f"{result.n_parameters:,} parameters"]
    if any(rival.result.merit > result.merit for rival in rivals):
        parts.append(f"the smallest network that scores as well as the best of {len(rivals):,}")
    elif len(rivals) > 1:
        parts.append(f"the best of {len(rivals):,} on validation rows")
    why = ", ".join(parts).capitalize() + ". " if parts else ""
    if winner.test_score is None:
        return f"{why}With your own validation rows, there is no test score."
    score = data.shown(winner.test_score)
    if winner.interval:
        low, high = map(data.shown, winner.interval)
        if low == high:
            low, high = (f"{end:.7g}" for end in winner.interval)
        score += f" (95% interval {low} to {high})"
    return (
        f"{why}Refitted on {winner.n_fitted:,} rows, its test {data.metric_label} is {score} on "
        f"{data.n_test:,} rows."
    )


def in_context(entry: Entry, sweep: Sweep) -> list[str]:
    """Whether it is worth it: against other models, class by class, column by column."""
    winner = entry.winner
    assert winner is not None
    against = f"{_against_baseline(entry, winner)} {_against_references(entry, sweep)}".strip()
    lines = [_groups(entry, winner), against, _recalls(winner), _columns(entry, winner, sweep)]
    if sweep.n_earlier_tests >= OFTEN and entry is sweep.winners[0]:
        lines.append(
            f"{sweep.n_earlier_tests:,} earlier sweeps in this store were scored on these test "
            "rows too. Choose between sweeps by validation, or the test score will flatter."
        )
    return [line for line in lines if line]


def _groups(entry: Entry, winner: Winner) -> str:
    if winner.known_groups_score is None:
        return ""
    shown = entry.result.data.shown
    return (
        f"On validation rows, new groups of {winner.group_name} score "
        f"{shown(entry.result.average('val_score'))}, and known ones "
        f"{shown(winner.known_groups_score)} (one split). dataset.group=none trains for known ones."
    )


def _against_baseline(entry: Entry, winner: Winner) -> str:
    data = entry.result.data
    answer = "one class" if data.n_classes else "the mean"
    baseline = data.chance if winner.baseline is None else winner.baseline
    text = f"The baseline, which always answers {answer}, scores {data.shown(baseline)}."
    return text if entry.beats_baseline else f"{text} On the test rows the winner shows no skill."


def _against_references(entry: Entry, sweep: Sweep) -> str:
    result, references = entry.result, sweep.references_for(entry)
    if (best := best_reference(references, entry)) is None:
        return ""
    text = (
        f"On validation rows the best other model, {best.name}, scores "
        f"{reference_score(best, entry)} against the winner's "
        f"{result.data.shown(result.average('val_score'))}"
    )
    for other in references:
        if other.name == "boosting" and "boosting" not in (best.name, result.config["estimator"]):
            text += f", and boosting {reference_score(other, entry)}"
    merits = [result.data.sign * score for score in best.scores]
    scale = scale_of(sweep.beside(entry), references)
    lead = paired(merits, result.merits("val"), scale)
    is_better = lead.is_shown and lead.mean > MATTERS * scale.unit
    return f"{text}. Here {best.name} is better." if is_better else f"{text}."


def _recalls(winner: Winner) -> str:
    classes, counts = winner.held_out.get("classes", []), winner.held_out.get("counts", [])
    recalls = [(classes[at], row[at] / sum(row)) for at, row in enumerate(counts) if sum(row)]
    if not recalls:
        return ""
    start = "Recall by class"
    if len(recalls) > 2 * MOST_NAMED:
        start = f"Lowest recalls of {len(recalls):,} classes"
        recalls = sorted(recalls, key=lambda pair: pair[1])[:MOST_NAMED]
    return f"{start}: {', '.join(f'{recall:.2f} for {name}' for name, recall in recalls)}."


def _columns(entry: Entry, winner: Winner, sweep: Sweep) -> str:
    if not winner.importances:
        return ""
    least, shown = MATTERS * scale_of(sweep.beside(entry)).unit, entry.result.data.shown
    costs = [f"{name} {shown(loss)}" for name, loss in winner.importances.items() if loss > least]
    if not costs:
        return "No column matters much by itself: shuffling any one barely changes the score."
    named = ", ".join(costs[:MOST_NAMED])
    return f"Columns that matter, by what shuffling each costs on validation rows: {named}."
