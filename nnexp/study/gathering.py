"""From a data setting's results to the evidence that `verdicts` judges. It trains nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from nnexp.config import Config
from nnexp.estimators.settings import PART_KEYS
from nnexp.models.remedies import PENALTIES
from nnexp.study.fingerprints import has_objects
from nnexp.study.results import Entry, Reference, Result, best_reference, scale_of
from nnexp.study.trial import INPUT_KEYS, NETWORK_ONLY, Trial
from nnexp.verdicts.evidence import SMALL_GAIN, Cause, Evidence, Remedy

Tried = dict[Trial, list[Remedy]]  # a trial that got no remedies of its own is left out

# A neighbour differs from a configuration in the keys of only one of these.
BALANCE, LENGTH, SIZE = ("class_weight",), ("epochs", "patience"), ("hidden", "width")
PACE = (
    *("learning_rate", "activation", "optimizer", "schedule"),
    *("init", "batch_size", "momentum", "residual"),
)
RATE, CLIP, PARAMS = ("learning_rate",), ("clip",), ("params",)
MODEL_KEYS = ("estimator", *PARAMS, *NETWORK_ONLY, *INPUT_KEYS)
MOST_NEIGHBOURS = 20


def gather_evidence(
    entries: Sequence[Entry], references: Sequence[Reference], tried: Tried
) -> dict[Entry, Evidence]:
    scale, first = scale_of(entries, references), entries[0].result.config
    varied = [
        key for key in MODEL_KEYS if any(it.result.config[key] != first[key] for it in entries)
    ]
    trained = [entry for entry in entries if not entry.result.diverged_at]
    rivals = [Remedy(None, {}, entry.result.merits("val"), entry.name) for entry in trained]
    rivals += [
        _as_rival(entry, remedy, varied)
        for entry in entries
        for remedy in tried.get(entry.trial, [])
        if "train_size" not in remedy.changes
    ]
    rival = max(rivals, key=lambda each: each.merit, default=None)
    neighbours, evidence = _neighbours(entries), {}
    for entry in entries:
        result, own = entry.result, tried.get(entry.trial, [])
        own_parts = [key for key in PART_KEYS if re.search("[.<]", result.config[key])]
        evidence[entry] = Evidence(
            scale,
            result.merits("train"),
            result.merits("val"),
            [it for it in own if "train_size" not in it.changes] + neighbours[entry],
            rival,
            _reference_for(entry, references, scale.unit),
            has_references=bool(references),
            is_network=entry.trial.is_network,
            was_tried=entry.trial in tried and entry.trial.is_network,
            other_rows=next((it for it in own if "train_size" in it.changes), None),
            is_unstable=entry.trial.is_network and "loss" not in own_parts and _is_unstable(result),
            is_climbing=_is_climbing(result),
            label_noise=result.config["label_noise"],
            own_parts=own_parts,
            is_winner=entry.winner is not None,
            fails_on_test=not entry.beats_baseline,
        )
    return evidence


def _as_rival(entry: Entry, remedy: Remedy, varied: list[str]) -> Remedy:
    """Where it can be, as changes to any entry, so that it can be advised to the winner."""
    changes = {key: entry.result.config[key] for key in varied} | remedy.changes
    if has_objects(changes):
        return Remedy(None, remedy.changes, remedy.merits, entry.name)
    return Remedy(None, changes, remedy.merits)


def _reference_for(entry: Entry, references: Sequence[Reference], unit: float) -> Remedy | None:
    """The best; but `svm` gives no probabilities, so among classes it has to be clearly so."""
    data = entry.result.data

    def best_of(some: Sequence[Reference]) -> Remedy | None:
        if (best := best_reference(some, entry)) is None:
            return None
        return Remedy(None, best.changes, [data.sign * score for score in best.scores])

    best, other = best_of(references), best_of([it for it in references if it.name != "svm"])
    if data.n_classes and best and other and best.merit - other.merit < SMALL_GAIN / 2 * unit:
        return other
    return best


def _is_unstable(result: Result) -> bool:
    guessing = max(result.data.n_classes, 2) / 2  # above that loss, whichever kind it is
    return result.average("train_loss") > guessing and result.average("val_loss") > 3 * guessing


def _is_climbing(result: Result) -> bool:
    """In the last third of the epochs."""
    if not result.epochs:
        return False
    at = np.linspace([0.6, 0.9], [0.7, 1], 5) * result.epochs[-1]
    earlier, last = np.interp(at, result.epochs, result.mean["val_score"]).mean(axis=0)
    return bool(last - earlier > SMALL_GAIN / 4)


def _neighbours(entries: Sequence[Entry]) -> dict[Entry, list[Remedy]]:
    """The remedies that the sweep has tried by itself: for each cause, the best of them."""
    found: dict[Entry, list[Remedy]] = {entry: [] for entry in entries}
    best_first = sorted(entries, key=lambda entry: -entry.result.merit)
    swept = {key.partition(".")[0] for entry in entries for key in entry.swept}
    for keys in (BALANCE, LENGTH, RATE, PACE, SIZE, PENALTIES, CLIP, PARAMS):
        alike: dict[str, list[Entry]] = defaultdict(list)  # in all but `keys`
        for entry in best_first if swept.intersection(keys) else ():
            config = entry.result.config
            better = alike[repr([config[key] for key in MODEL_KEYS if key not in keys])]
            by_cause = {_cause(entry.result, it.result, keys): it for it in better[::-1]}
            for cause, other in by_cause.items():
                changes = _changes(config, other.result.config, keys)
                found[entry].append(Remedy(cause, changes, other.result.merits("val"), other.name))
            if len(better) < MOST_NEIGHBOURS and not entry.result.diverged_at:
                better.append(entry)
    return found


def _changes(ours: Config, theirs: Config, keys: tuple[str, ...]) -> Config:
    return {key: theirs[key] for key in keys if theirs[key] != ours[key]}


def _cause(ours: Result, theirs: Result, keys: tuple[str, ...]) -> Cause:
    """What `theirs` mends, which differs in `keys` alone."""
    if ours.diverged_at:
        return "stalled"
    fits_closer = fmean(theirs.merits("train")) > fmean(ours.merits("train"))
    if keys in (RATE, PACE):
        was_linear = ours.config["activation"] == "identity" != theirs.config["activation"]
        return "capacity" if was_linear else "stalled"
    if keys == SIZE:
        if (theirs.n_parameters or 0) > (ours.n_parameters or 0):
            return "capacity"
        return "stalled" if fits_closer else "data"  # a smaller one may be easier to train
    if keys == PENALTIES:
        is_lighter = all(theirs.config[key] <= ours.config[key] for key in keys)
        return "capacity" if is_lighter else "data"
    if keys == LENGTH:
        return "epochs" if theirs.epochs[-1] > ours.epochs[-1] else "overtrained"
    if keys == PARAMS:
        lacking: Cause = "stalled" if ours.config["estimator"] == "network" else "capacity"
        return lacking if fits_closer else "data"
    return "drift" if keys == CLIP else "imbalance"
