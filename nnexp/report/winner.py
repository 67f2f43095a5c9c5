"""The sentences about a winner."""

from collections.abc import Sequence

from nnexp.report.wording import reference_score
from nnexp.study.results import Entry, Sweep, Winner, best_reference, scale_of
from nnexp.verdicts.comparing import paired

MOST_NAMED = 6  # classes or columns in a sentence
MATTERS = 0.005  # in the scale's unit: what shuffling a column must cost
UNEVEN = 1.5  # the largest class over the smallest
OFTEN = 2  # earlier sweeps on the same test rows


def about_winner(entry: Entry, rivals: Sequence[Entry] = ()) -> str:
    """`rivals` are the entries of its data setting."""
    result, winner = entry.result, entry.winner
    assert winner is not None
    parts = [] if result.n_parameters is None else [f"{result.n_parameters:,} parameters"]
    if any(rival.result.merit > result.merit for rival in rivals):
        parts.append(f"the smallest network that scores as well as the best of {len(rivals):,}")
    elif len(rivals) > 1:
        parts.append(f"the best of {len(rivals):,} on validation rows")
    why = ", ".join(parts).capitalize() + ". " if parts else ""
    sentences = [_test_score(entry, winner), _threshold(winner)]
    if winner.n_saved:
        sentences.append(f"The saved model was then fitted on all {winner.n_saved:,} rows.")
    return why + " ".join(filter(None, sentences))


def _test_score(entry: Entry, winner: Winner) -> str:
    data = entry.result.data
    if winner.test_score is None:
        return "With your own validation rows, there is no test score."
    score = data.shown(winner.test_score)
    if winner.interval:
        low, high = map(data.shown, winner.interval)
        if low == high:
            low, high = (f"{end:.7g}" for end in winner.interval)
        score += f" (95% interval {low} to {high})"
    return (
        f"Refitted on {winner.n_fitted:,} rows, its test {data.metric_label} is {score} on "
        f"{data.n_test:,} rows."
    )


def _threshold(winner: Winner) -> str:
    if winner.threshold is None or winner.threshold == 0.5:
        return ""
    rarer = winner.held_out["classes"][winner.held_out["rarest"]]
    return (
        f"It answers {rarer} from a probability of {winner.threshold:.3g} on, a threshold that was "
        "set on validation rows."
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
    sizes = {at: sum(row) for at, row in enumerate(counts) if sum(row)}
    if not sizes:
        return ""
    recalls = {at: counts[at][at] / size for at, size in sizes.items()}
    start, named = "Recall by class", list(recalls)
    if len(recalls) > 2 * MOST_NAMED:
        start = f"Lowest recalls of {len(recalls):,} classes"
        named = sorted(recalls, key=recalls.__getitem__)[:MOST_NAMED]
    text = f"{start}: {', '.join(f'{recalls[at]:.2f} for {classes[at]}' for at in named)}."
    if max(sizes.values()) <= UNEVEN * min(sizes.values()):
        return text
    answered = {at: sum(row[at] for row in counts) for at in named}
    precisions = [
        f"{counts[at][at] / n:.2f} for {classes[at]}" if n else f"{classes[at]} is never answered"
        for at, n in answered.items()
    ]
    return f"{text} Precision: {', '.join(precisions)}."


def _columns(entry: Entry, winner: Winner, sweep: Sweep) -> str:
    if not winner.importances:
        return ""
    least, shown = MATTERS * scale_of(sweep.beside(entry)).unit, entry.result.data.shown
    costs = [f"{name} {shown(loss)}" for name, loss in winner.importances.items() if loss > least]
    if not costs:
        return "No column matters much by itself: shuffling any one barely changes the score."
    named = ", ".join(costs[:MOST_NAMED])
    return f"Columns that matter, by what shuffling each costs on validation rows: {named}."
