"""A finding in words: the figures behind a verdict. Each was measured on all of its splits."""

from nnexp.config import Config, as_shown, flatten
from nnexp.study.results import Entry, Verdict
from nnexp.verdicts.evidence import Evidence, Remedy
from nnexp.verdicts.rules import Finding

UNTESTED = "The cause is untested: run it alone for that."


def verdict_of(entry: Entry, evidence: Evidence, finding: Finding) -> Verdict:
    result, n_repeats = entry.result, entry.trial.data.repeats
    agreeing = n_repeats if finding.agreeing is None else finding.agreeing
    if result.diverged_at:
        agreeing = len(result.diverged_at)
        sentences = [f"The loss blew up at epoch {min(result.diverged_at):,}."]
        if finding.shown_by:
            sentences.append(f"With {_reaches(entry, finding.shown_by, 'it reaches')}.")
    else:
        sentences = [_scores(entry) + _ending(entry, evidence, finding)]
    if finding.advice and finding.advice != finding.shown_by:
        sentences.append(f"With {_reaches(entry, finding.advice, 'it reaches')}.")
    if evidence.is_winner and finding.label == "good" and not finding.advice:
        why = "That lead is small or may be chance" if finding.shown_by else "Nothing tried helps"
        sentences.append(f"{why}, so you can stop here.")
    advice = changes_of(entry, finding.advice.changes) if finding.advice else {}
    remark = _overconfidence(entry) if finding.label == "good" else None
    reason = " ".join(sentences)
    needless = []
    if finding.advice:
        kept = entry.trial.changed(finding.advice.changes).config["params"]
        needless = [f"params.{name}" for name in result.config["params"] if name not in kept]
    label, cause = finding.label, finding.cause
    return Verdict(label, cause, reason, agreeing, n_repeats, advice, remark, needless)


def changes_of(entry: Entry, changes: Config) -> Config:
    """By the command line's keys, and without those that change nothing."""
    own = flatten(entry.result.config)
    return {key: value for key, value in flatten(changes).items() if own.get(key) != value}


def as_words(changes: Config) -> str:
    return " ".join(f"{key}={as_shown(value)}" for key, value in changes.items())


def _scores(entry: Entry) -> str:
    result, wrong = entry.result, entry.trial.data.label_noise
    train, val = (result.data.shown(result.average(f"{side}_score")) for side in ("train", "val"))
    against = f" against labels that are {wrong:.0%} wrong" if wrong else ""
    return f"Training {train}{against}, validation {val}"


def _ending(entry: Entry, evidence: Evidence, finding: Finding) -> str:
    result, data = entry.result, entry.result.data
    reaches = _reaches(entry, finding.shown_by) if finding.shown_by else ""
    untested = f" {UNTESTED}" if entry.trial.is_network and not evidence.was_tried else ""
    baseline = f"the baseline's {data.shown(data.sign * evidence.scale.baseline)}"
    if data.metric == "r2":
        baseline = "an R² of 0"
    on_few_rows = f"with {data.n_val:,} validation rows"
    match finding.rule:
        case "unstable":
            return f", but its loss is {result.average('val_loss'):.3g}, far above guessing's."
        case "too_few_rows":
            return f"; {reaches}, so it needs more than its {data.n_train:,} training rows."
        case "a_gap" | "outdone" if reaches:
            return f", where {reaches}.{untested}"
        case "a_gap" if not evidence.has_skill(evidence.val):
            return f", which does not clearly beat {baseline}."
        case "a_gap":
            return "; nothing tried narrows the gap." if evidence.was_tried else f".{untested}"
        case "no_skill":
            tried = (
                " Nothing tried helps, so the inputs may say little." if evidence.was_tried else ""
            )
            return f", which does not clearly beat {baseline}.{tried}"
        case "doubtful_gain":
            return f"; {reaches}, but {on_few_rows} that may be chance."
        case "doubtful_gap":
            gap = data.shown(result.summaries()["gap"])
            return f"; {on_few_rows}, the gap of {gap} may be chance."
        case "fails_on_test":
            return ", but on the test rows it does not beat the baseline."
        case "good":
            return f", while {reaches}." if reaches else ", the best on these splits."
    return f"; {reaches}."


def _reaches(entry: Entry, remedy: Remedy, verb: str = "reaches") -> str:
    data, name = entry.result.data, as_words(changes_of(entry, remedy.changes))
    is_neighbour = remedy.cause is not None and name
    if remedy.name not in ("", entry.name) and not is_neighbour:  # or a remedy for that other
        is_mended = remedy.cause is None and remedy.changes
        name = f"{remedy.name} with {as_words(remedy.changes)}" if is_mended else remedy.name
    return f"{name} {verb} {data.shown(data.sign * remedy.merit)}"


def _overconfidence(entry: Entry) -> str | None:
    result = entry.result
    if not (result.data.n_classes and result.epochs) or result.config["ensemble"] > 1:
        return None
    if result.config["loss"] not in ("auto", "cross_entropy", "squared_error"):
        return None
    lowest, last = min(result.mean["val_loss"]), result.average("val_loss")
    if last < 1.15 * lowest + 0.005:
        return None
    return (
        f"Validation loss rose from {lowest:.3f} at epoch {result.best_epoch:,} to {last:.3f} "
        "while the score held: the network is overconfident, and a saved model is calibrated."
    )
