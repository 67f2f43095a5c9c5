"""Changes that may mend a network. The cause of a verdict is the remedy that works."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from nnexp.study.results import Cause, Entry
from nnexp.study.trial import NETWORK_KEYS
from nnexp.verdicts.evidence import unit

SMALL_GAIN = 0.025  # a remedy that gains less does not count
USUAL_RATES = {"adam": 0.003, "sgd": 0.03}
PENALTIES = ("l2", "weight_decay", "dropout")
SIZE = ("hidden", "width")
PACE = (
    "learning_rate",
    "activation",
    "optimizer",
    "schedule",
    "init",
    "batch_size",
    "momentum",
    "residual",
)
DEEP = 6  # layers as wide as the one before, from which residual connections are worth a try


@dataclass(slots=True)
class Remedy:
    cause: Cause
    words: str
    changes: dict[str, Any]
    merits: list[float] = field(default_factory=list)  # on the first repeats' validation rows
    neighbour: Entry | None = None  # the sweep's own configuration that it is


def worth_trying(entry: Entry, reachable: float) -> list[Remedy]:
    """`reachable` is the best merit that anything has shown on these splits."""
    result = entry.result
    train, val = (fmean(result.merits(side)) for side in ("train", "val"))
    small, perfect = SMALL_GAIN * unit(result.data), result.data.perfect
    remedies = list(_for_balance(entry))
    if entry.trial.dataset.order is not None and not entry.trial.data.clip:
        remedies.append(Remedy("drift", "clipping to the training range", {"clip": True}))
    # A closer fit cannot help a network that fits its rows far better than anything validates.
    if min(perfect - small / 2, reachable + 4 * small) > train:
        remedies += [*_for_longer(entry), *_for_pace(entry), *_for_capacity(entry)]
    elif is_unstable(entry):
        remedies += _for_pace(entry)
    elif is_climbing(entry):
        remedies += _for_longer(entry)
    if train - val > small or (result.config["label_noise"] and reachable - val > small):
        remedies += _for_restraint(entry)
    return remedies if perfect - val > small or is_unstable(entry) else []


def is_unstable(entry: Entry) -> bool:
    """Whether training ends far above the loss of guessing, or where it began."""
    result = entry.result
    guessing = max(result.data.n_classes, 2) / 2  # above that loss, whichever kind it is
    return result.average("train_loss") > guessing and result.average("val_loss") > 3 * guessing


def is_climbing(entry: Entry) -> bool:
    """Whether the validation score still rose in the last third of the epochs."""
    result = entry.result
    at = np.linspace([0.6, 0.9], [0.7, 1], 5) * result.epochs[-1]
    earlier, last = np.interp(at, result.epochs, result.mean["val_score"]).mean(axis=0)
    return bool(last - earlier > SMALL_GAIN / 4)


def _for_balance(entry: Entry) -> Iterator[Remedy]:
    if entry.result.data.needs_weights and entry.trial.network.class_weight is None:
        yield Remedy("imbalance", "weighting the classes", {"class_weight": "balanced"})


def _for_longer(entry: Entry) -> Iterator[Remedy]:
    epochs = entry.trial.network.epochs
    if entry.result.epochs[-1] == epochs:  # or patience ended it
        words = "8 times the epochs" if epochs >= 5 else "training for 40 epochs"
        yield Remedy("epochs", words, {"epochs": max(8 * epochs, 40)})


def _for_pace(entry: Entry) -> Iterator[Remedy]:
    network = entry.trial.network
    if entry.trial.data.scale == "none":
        yield Remedy("stalled", "scaling the inputs", {"scale": "standard"})
    usual = USUAL_RATES.get(network.optimizer, network.learning_rate)
    if not 1 / 2 < network.learning_rate / usual < 4:
        rate = usual if network.learning_rate > usual else round(usual * 10 / 3, 3)
        yield Remedy("stalled", f"a learning rate of {rate:g}", {"learning_rate": rate})
    if not network.residual and sum(a == b for a, b in pairwise(network.widths)) >= DEEP:
        yield Remedy("stalled", "adding residual connections", {"residual": True})
    changes: dict[str, Any] = {}
    if network.widths and network.activation in ("sigmoid", "tanh"):
        changes["activation"] = "relu"
    if network.optimizer == "sgd":
        changes |= {"optimizer": "adam", "learning_rate": USUAL_RATES["adam"]}
    if changes:
        words = " with ".join(value for value in changes.values() if isinstance(value, str))
        yield Remedy("stalled", words, changes)


def _for_capacity(entry: Entry) -> Iterator[Remedy]:
    network = entry.trial.network
    if lighter := {key: _rounded(it / 30) for key in PENALTIES if (it := getattr(network, key))}:
        yield Remedy("capacity", "less of a penalty", lighter)
        yield Remedy("capacity", "no penalty", dict.fromkeys(lighter, 0.0))
    depth, width = max(len(network.widths), 2), max(2 * max(network.widths, default=0), 32)
    linear = {"activation": "relu"} if network.activation == "identity" else {}
    words = f"a network of {depth} layers of {width}"
    yield Remedy("capacity", words, {"hidden": depth, "width": width} | linear)


def _for_restraint(entry: Entry) -> Iterator[Remedy]:
    network, result = entry.trial.network, entry.result
    best = result.best_epoch
    if result.data.metric == result.data.score_name:  # the score often peaks after the loss
        smooth = uniform_filter1d(result.mean["val_score"], 1 + len(result.epochs) // 20)
        best = result.epochs[int(smooth.argmax())]
    if not network.patience and best < 0.7 * network.epochs:
        yield Remedy("overtrained", f"stopping at epoch {best:,}", {"epochs": best})
    for strength in (1.5, 10):  # the penalty that suits falls as the rows grow
        if (l2 := _rounded(strength / result.data.n_train)) > 2 * network.l2:
            yield Remedy("data", f"a penalty of {l2:g}", {"l2": l2})


def _rounded(number: float) -> float:
    return float(f"{number:.1g}")


def neighbours(entries: list[Entry]) -> dict[Entry, list[Remedy]]:
    """The remedies that the sweep has tried by itself: for each cause, the best of them."""
    found: dict[Entry, list[Remedy]] = {entry: [] for entry in entries}
    best_first = sorted(entries, key=lambda entry: -entry.result.merit)
    for keys in (("class_weight",), ("epochs", "patience"), PACE, SIZE, PENALTIES):
        alike: dict[str, list[Entry]] = defaultdict(list)  # in all but `keys`
        for entry in best_first:
            config = entry.result.config
            better = alike[
                repr([config[key] for key in (*NETWORK_KEYS, "bins", "clip") if key not in keys])
            ]
            by_cause = {_cause(entry, other, keys): other for other in better[:20][::-1]}
            for cause, other in by_cause.items():
                theirs = other.result.config
                changes = {key: theirs[key] for key in keys if theirs[key] != config[key]}
                merits = other.result.merits("val")
                found[entry].append(Remedy(cause, other.name, changes, merits, other))
            better.append(entry)
    return found


def _cause(entry: Entry, other: Entry, keys: tuple[str, ...]) -> Cause:
    """What `other` mends, which differs from `entry` in `keys` alone."""
    ours, theirs = entry.trial.network, other.trial.network
    if keys == PACE:
        return "capacity" if ours.activation == "identity" != theirs.activation else "stalled"
    if keys == SIZE:
        if other.result.n_parameters > entry.result.n_parameters:
            return "capacity"
        # A smaller network that fits the training rows better is easier to train.
        is_closer = fmean(other.result.merits("train")) > fmean(entry.result.merits("train"))
        return "stalled" if is_closer else "data"
    if keys == PENALTIES:
        is_lighter = all(getattr(theirs, key) <= getattr(ours, key) for key in keys)
        return "capacity" if is_lighter else "data"
    if "epochs" in keys:
        return "epochs" if other.result.epochs[-1] > entry.result.epochs[-1] else "overtrained"
    return "imbalance"
