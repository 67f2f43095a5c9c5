"""What is said about a winner: labelled lines for the answer, and sentences for a saved model."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from nnexp.report.wording import as_typed, reference_score
from nnexp.study.reference_limits import left_out
from nnexp.study.results import Entry, Reference, Sweep, Winner, best_reference, scale_of
from nnexp.verdicts.comparing import paired
from nnexp.verdicts.evidence import has_skill

MOST_NAMED = 4  # classes or columns in a line
MATTERS = 0.005  # in the scale's unit: a model's lead, or what shuffling a column costs
UNEVEN = 1.5  # the largest class over the smallest
WEAK = 0.15  # a recall that is so far below the others' mean
FEW_COLUMNS, MOST_OF_IT = 30, 0.75  # of more columns, the first few must have this share
OFTEN = 2  # earlier sweeps on the same test rows


class ClassScore(NamedTuple):
    name: str
    recall: float
    precision: float | None  # only of uneven classes, where recall alone misleads

    @property
    def remark(self) -> str:
        return "" if self.precision is None else f" (precision {self.precision:.2f})"


def headline(entry: Entry, sweep: Sweep) -> dict[str, str]:
    """By label."""
    winner, verdict = entry.winner, entry.verdict
    assert winner is not None
    name = ", ".join(filter(None, [entry.name, _why_it_won(entry, sweep.beside(entry))]))
    if verdict.label == "good" and not verdict.advice:
        best = best_reference(sweep.references_for(entry), entry)
        is_behind = best and _is_better(best, entry, sweep)
        name += "; nothing tried helps much" if is_behind else "; nothing tried helps"
    test = "none, with your own validation rows"
    if winner.test_score is not None:
        score = _test_score(entry, winner.test_score, winner.interval)
        test = f"{entry.result.data.metric_label} {score}, on {entry.result.data.n_test:,} rows"
    if may_be_guessing(entry, sweep):
        test += "; that shows no skill"
    lines = {"Winner": name, "Test": test, "Model": " ".join(_about_saved_model(winner))}
    return {label: text for label, text in lines.items() if text}


def context(entry: Entry, sweep: Sweep) -> dict[str, str]:
    """Whether it is worth it, by label. Classes and columns appear where they tell something."""
    winner = entry.winner
    assert winner is not None
    lines = {"Others": _others(entry, sweep), "Groups": _groups(entry, winner, sweep)}
    if shows_skill(entry, sweep):
        lines |= {"Recall": _recalls(winner), "Inputs": _columns(entry, winner, sweep)}
    if sweep.n_earlier_tests >= OFTEN and entry is sweep.winners[0]:
        lines["Note"] = (
            f"{sweep.n_earlier_tests:,} earlier sweeps in this store were scored on these test "
            "rows too. Choose between sweeps by validation, or the test score will flatter."
        )
    return {label: text for label, text in lines.items() if text}


def shows_skill(entry: Entry, sweep: Sweep) -> bool:
    """On the validation rows and on the test rows. Otherwise its classes and columns are chance."""
    scale = scale_of(sweep.beside(entry), sweep.references_for(entry))
    return entry.beats_baseline and has_skill(scale, entry.result.merits("val"))


def may_be_guessing(entry: Entry, sweep: Sweep) -> bool:
    """It shows no skill, and its test score is not above the baseline's by more than chance."""
    winner, data = entry.winner, entry.result.data
    if not (winner and winner.interval and winner.baseline is not None):
        return not entry.beats_baseline
    lowest = min(data.sign * end for end in winner.interval)
    return lowest <= data.to_beat(winner.baseline) and not shows_skill(entry, sweep)


def in_context(entry: Entry, sweep: Sweep) -> list[str]:
    return [f"{label}: {text.removesuffix('.')}." for label, text in context(entry, sweep).items()]


def about_winner(entry: Entry, rivals: Sequence[Entry] = ()) -> str:
    result, winner = entry.result, entry.winner
    assert winner is not None
    size = "" if result.n_parameters is None else f"{result.n_parameters:,} parameters"
    why = ", ".join(filter(None, [size, _why_it_won(entry, rivals)]))
    test = "With your own validation rows, there is no test score."
    if winner.test_score is not None:
        score = _test_score(entry, winner.test_score, winner.interval)
        test = (
            f"Refitted on {winner.n_fitted:,} rows, its test {result.data.metric_label} is "
            f"{score} on {result.data.n_test:,} rows."
        )
    return " ".join([*([f"{why.capitalize()}."] if why else []), test, *_about_saved_model(winner)])


def _why_it_won(entry: Entry, rivals: Sequence[Entry]) -> str:
    if any(rival.result.merit > entry.result.merit for rival in rivals):
        return "the smallest that scores as well as any"
    return f"the best of {len(rivals):,}" if len(rivals) > 1 else ""


def _test_score(entry: Entry, score: float, interval: Sequence[float] | None) -> str:
    shown = entry.result.data.shown
    if not interval:
        return shown(score)
    low, high = map(shown, interval)
    if low == high:
        low, high = (f"{end:.7g}" for end in interval)
    return f"{shown(score)} (95% interval {low} to {high})"


def _about_saved_model(winner: Winner) -> list[str]:
    sentences = []
    if winner.threshold not in (None, 0.5):
        rarer = winner.held_out["classes"][winner.held_out["rarest"]]
        sentences.append(
            f"It answers {rarer} from a probability of {winner.threshold:.3g} on, a threshold that "
            "was set on validation rows."
        )
    if winner.n_saved:
        sentences.append(f"The saved model was then fitted on all {winner.n_saved:,} rows.")
    return sentences


def _groups(entry: Entry, winner: Winner, sweep: Sweep) -> str:
    if winner.known_groups_score is None:
        return ""
    shown = entry.result.data.shown
    return (
        f"new groups of {winner.group_name} score {shown(entry.result.average('val_score'))}, and "
        f"known ones {shown(winner.known_groups_score)} on one split (validation); "
        f"{as_typed(sweep, 'dataset.group', 'none')} trains for known ones"
    )


def _others(entry: Entry, sweep: Sweep) -> str:
    """The best other model, the advised one, the two that people ask about, and the baseline."""
    result, data, references = entry.result, entry.result.data, sweep.references_for(entry)
    by_name, best = {it.name: it for it in references}, best_reference(references, entry)
    scores = {}
    if best:
        lead = " (better)" if _is_better(best, entry, sweep) else ""
        scores[best.name] = reference_score(best, entry) + lead
    elif others := [it for it in references if it.name != result.config["estimator"]]:
        leader = max(others, key=lambda it: data.sign * it.scores[0])
        scores[leader.name] = reference_score(leader, entry)
    for name in (entry.verdict.advice.get("estimator"), "boosting", "linear"):
        if name in by_name and name != result.config["estimator"]:
            scores.setdefault(name, reference_score(by_name[name], entry))
    scores["always one class" if data.n_classes else "always the mean"] = data.shown(data.chance)
    listed = ", ".join(f"{name} {score}" for name, score in scores.items())
    text = f"{listed}; the winner {data.shown(result.average('val_score'))} (validation)"
    if names := left_out(entry, references):
        key = as_typed(sweep, "references", names)
        text += f". Some were cut short or left out, to save time; {key} runs them."
    return text


def _is_better(reference: Reference, entry: Entry, sweep: Sweep) -> bool:
    merits = [entry.result.data.sign * score for score in reference.scores]
    scale = scale_of(sweep.beside(entry), sweep.references_for(entry))
    lead = paired(merits, entry.result.merits("val"), scale)
    return lead.is_shown and lead.mean > MATTERS * scale.unit


def class_scores(winner: Winner) -> list[ClassScore]:
    """Of the classes that the held-out rows have."""
    classes, counts = winner.held_out.get("classes", []), winner.held_out.get("counts", [])
    sizes = {at: sum(row) for at, row in enumerate(counts) if sum(row)}
    is_uneven = bool(sizes) and max(sizes.values()) > UNEVEN * min(sizes.values())
    scores = []
    for at, size in sizes.items():
        n_right, n_answered = counts[at][at], sum(row[at] for row in counts)
        precision = n_right / n_answered if is_uneven and n_answered else None
        scores.append(ClassScore(str(classes[at]), n_right / size, precision))
    return scores


def _recalls(winner: Winner) -> str:
    """Of uneven classes the lowest; of even ones, only any weak ones."""
    scores = class_scores(winner)
    lowest = sorted(scores, key=lambda it: it.recall)[:MOST_NAMED]
    if all(it.precision is None for it in scores):
        lowest = [it for it in lowest if it.recall < fmean(each.recall for each in scores) - WEAK]
    parts = [f"{it.recall:.2f} for {it.name}{it.remark}" for it in lowest]
    if 0 < len(parts) < len(scores):
        parts.append(f"the lowest of {len(scores):,} classes")
    return ", ".join(parts)


def _columns(entry: Entry, winner: Winner, sweep: Sweep) -> str:
    least, shown = MATTERS * scale_of(sweep.beside(entry)).unit, entry.result.data.shown
    costs = [(name, cost) for name, cost in winner.importances.items() if cost > least]
    first = dict(costs[:MOST_NAMED])
    total = sum(cost for cost in winner.importances.values() if cost > 0)
    is_spread = len(winner.importances) > FEW_COLUMNS and sum(first.values()) < MOST_OF_IT * total
    if not first or is_spread:  # as among pixels
        return ""
    named = ", ".join(f"{name} {shown(cost)}" for name, cost in first.items())
    return f"{named} (what shuffling each costs)"
