"""Choose one network for a data setting, from validation rows alone, and describe it."""

from dataclasses import replace
from statistics import fmean

from nnexp.study.results import BOOSTING, Entry, Sweep, Winner
from nnexp.verdicts.evidence import Difference, least_skill, unit

AS_GOOD = 0.005  # in the metric's unit: how far behind the best a smaller network may be
MOST_NAMED = 6  # classes or columns in a sentence


def choose(entries: list[Entry]) -> Entry | None:
    """The smallest network that is shown to be about as good as the best, unless pick=score."""
    trained = [entry for entry in entries if not entry.result.diverged_at]
    if not trained:
        return None
    if trained[0].trial.pick == "score":
        return max(trained, key=lambda it: (it.result.merit, -it.result.average("val_loss")))
    best = max(trained, key=lambda entry: entry.result.merit).result

    def is_as_good(entry: Entry) -> bool:
        """The error counts against a network, so that an erratic one does not pass."""
        behind = Difference.between(best.merits("val"), entry.result.merits("val"), best.data)
        return behind.mean + behind.error <= AS_GOOD

    return min(
        filter(is_as_good, trained),
        key=lambda e: (e.result.n_parameters, -e.result.merit, e.result.average("val_loss")),
    )


def beats_baseline(entry: Entry) -> bool:
    """On the test rows, where a winner has any."""
    winner, data = entry.winner, entry.result.data
    if not winner or winner.test_score is None or winner.baseline is None:
        return True
    return data.sign * winner.test_score > least_skill(data, winner.baseline)


def doubt_winner(entry: Entry) -> None:
    """The test rows change no choice, but a winner that fails on them is not called good."""
    if entry.verdict.label == "good" and not beats_baseline(entry):
        figures = entry.verdict.reason.partition(" Nothing tried")[0]
        reason = f"{figures} But on the test rows it does not beat the baseline."
        entry.verdict = replace(entry.verdict, label="inconclusive", reason=reason)


def about_winner(entry: Entry, sweep: Sweep) -> str:
    result, data, winner = entry.result, entry.result.data, entry.winner
    assert winner is not None
    rivals = [e.result for e in sweep.entries if e.result.data.setting == data.setting]
    why = ""
    if any(rival.merit > result.merit for rival in rivals):
        why = f", the smallest network that scores as well as the best of {len(rivals):,}"
    elif len(rivals) > 1:
        why = f", the best of {len(rivals):,} on validation rows"
    size = f"{result.n_parameters:,} parameters{why}."
    if winner.test_score is None:
        return f"{size} With your own validation rows, there is no test score."
    ends = " to ".join(map(data.shown, winner.interval or []))
    return (
        f"{size} Refitted on {winner.n_fitted:,} rows, its test {data.metric_label} is "
        f"{data.shown(winner.test_score)}{f' (95% interval {ends})' if ends else ''} on "
        f"{data.n_test:,} rows."
    )


def in_context(entry: Entry) -> list[str]:
    """Whether a network is worth it: against other models, class by class, column by column."""
    winner = entry.winner
    assert winner is not None
    lines = [_groups(entry, winner), _against_others(entry, winner), _recalls(winner)]
    return list(filter(None, [*lines, _columns(entry, winner)]))


def _groups(entry: Entry, winner: Winner) -> str:
    if winner.known_groups_score is None:
        return ""
    shown = entry.result.data.shown
    return (
        f"On validation rows, new groups of {winner.group_name} score "
        f"{shown(entry.result.average('val_score'))}, and known ones "
        f"{shown(winner.known_groups_score)} (one split). dataset.group=none trains for known ones."
    )


def _against_others(entry: Entry, winner: Winner) -> str:
    data = entry.result.data
    answer = "one class" if data.n_classes else "the mean"
    baseline = data.chance if winner.baseline is None else winner.baseline
    text = f"The baseline, which always answers {answer}, scores {data.shown(baseline)}."
    if winner.test_score is not None and not beats_baseline(entry):
        text += " On the test rows the network shows no skill."
    if not data.best_reference:
        return text
    name, scores = data.best_reference
    ours = entry.result.final["val_score"][: len(scores)]
    lead = Difference.between([data.sign * it for it in scores], entry.result.merits("val"), data)
    n_repeats = len(entry.result.final["val_score"])
    splits = f" of {len(scores)} of the {n_repeats} splits" if len(scores) < n_repeats else ""
    text += f" On validation rows{splits} the best other model, {name},"
    text += f" scores {data.shown(fmean(scores))}"
    text += f" against this network's {data.shown(fmean(ours))}"
    if name != BOOSTING and BOOSTING in data.references:
        text += f", and {BOOSTING} {data.shown_reference(BOOSTING)}"
    is_better = lead.mean > max(2 * lead.error, AS_GOOD)
    return text + (f". Here {name} is better." if is_better else ".")


def _recalls(winner: Winner) -> str:
    classes, counts = winner.held_out.get("classes", []), winner.held_out.get("counts", [])
    recalls = [(classes[at], row[at] / sum(row)) for at, row in enumerate(counts) if sum(row)]
    is_many = len(recalls) > 2 * MOST_NAMED
    named = sorted(recalls, key=lambda pair: pair[1])[:MOST_NAMED] if is_many else recalls
    start = f"Lowest recalls of {len(recalls):,} classes" if is_many else "Recall by class"
    return f"{start}: {', '.join(f'{recall:.2f} for {it}' for it, recall in named)}." * bool(named)


def _columns(entry: Entry, winner: Winner) -> str:
    if not winner.importances:
        return ""
    data = entry.result.data
    named = [it for it in winner.importances.items() if it[1] > AS_GOOD * unit(data)][:MOST_NAMED]
    if not named:
        return "No column matters much by itself: shuffling any one barely changes the score."
    costs = ", ".join(f"{name} {data.shown(loss)}" for name, loss in named)
    return f"Columns that matter, by what shuffling each costs on validation rows: {costs}."
