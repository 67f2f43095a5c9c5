"""What other models reach on a sweep's splits. Curves alone cannot tell weak from noisy."""

import math
from collections.abc import Sequence
from statistics import fmean

from nnexp.config import Config, as_list
from nnexp.data.settings import BuiltIn
from nnexp.models.choices import SHORT_NAMES
from nnexp.study.fitting import Fitter
from nnexp.study.results import DataFacts, Entry, Reference
from nnexp.study.trial import Trial
from nnexp.study.trying import merits_of, work_of

# Bounds on the cost for large data. A model fitted on a sample only understates what is reachable.
MOST_CELLS = {"boosting": 5_000_000, "other": 1_000_000}
MOST_ROWS = {"boosting": 100_000, "svm": 2_000, "other": 10_000}
MOST_PREDICTED = 10_000  # validation rows, for the two that compare rows with rows
MOST_SVM_CLASSES = 50  # it tells every pair of classes apart
MOST_SVM_WORK = 2e8  # pairs of rows × inputs
FEW_CLASSES = 3  # with more, boosting takes longer than a sweep's networks
FEW_ROWS = 1_000  # validation rows; with more, one split tells which model leads
FEW_CELLS = 200_000
LEAST_BOOSTING_WORK = 1e10  # for one fit, as `trying` counts: under a second
SHORT_BOOSTING = {"max_iter": 25, "learning_rate": 0.3, "max_bins": 32}


def fit_references(entries: list[Entry], fitter: Fitter) -> tuple[Reference, ...]:
    """For one data setting. A costly one goes beyond the first split only if it is the best."""
    entry = entries[0]
    data, n_repeats = entry.result.data, entry.trial.data.repeats
    changes = {name: _changes(name, entry.trial, data) for name in _names(entry.trial, data)}
    if _expects_boosting(entry.trial):
        allowed = max(LEAST_BOOSTING_WORK, work_of(entries) / n_repeats)
        if _boosting_work(entry, changes["boosting"]) > allowed:
            changes["boosting"]["params"] = SHORT_BOOSTING
        if _boosting_work(entry, changes["boosting"]) > allowed:
            del changes["boosting"]
    trials = {name: entry.trial.changed(it) for name, it in changes.items()}

    def is_costly(name: str) -> bool:
        is_large = data.n_val > FEW_ROWS or data.n_train * data.n_inputs > FEW_CELLS
        return is_large or (name == "boosting" and data.n_classes > FEW_CLASSES)

    asked = [(trials[name], 1 if is_costly(name) else min(n_repeats, 5)) for name in trials]
    # One may lack the probabilities that the metric needs.
    merits = {name: it for name, it in zip(trials, merits_of(asked, fitter), strict=True) if it}
    if merits:
        n_shared = min(map(len, merits.values()))
        leader = max(merits, key=lambda name: fmean(merits[name][:n_shared]))
        own = [it.result.merits("val")[:n_shared] for it in entries if not it.result.diverged_at]
        is_ahead = all(fmean(merits[leader][:n_shared]) > fmean(each) for each in own)
        if is_ahead or not is_costly(leader):
            merits[leader] = merits_of([(trials[leader], n_repeats)], fitter)[0] or merits[leader]
    return tuple(
        Reference(name, [data.sign * merit for merit in found], changes[name])
        for name, found in merits.items()
    )


def left_out(entry: Entry, references: Sequence[Reference]) -> list[str]:
    """Those that `auto` skipped or cut short, to save time. Naming them runs them."""
    if "auto" not in as_list(entry.trial.config["references"]):
        return []
    is_whole = any(it.name == "boosting" and not it.changes.get("params") for it in references)
    boosting = ["boosting"] if _expects_boosting(entry.trial) and not is_whole else []
    present = {reference.name for reference in references}
    return [name for name in _too_slow(entry.result.data) if name not in present] + boosting


def _expects_boosting(trial: Trial) -> bool:
    """On a toy set it would take longer than the whole sweep."""
    is_toy = isinstance(trial.data.source, BuiltIn)
    return "auto" in as_list(trial.config["references"]) and not is_toy


def _boosting_work(entry: Entry, changes: Config) -> float:
    """Each tree goes through the rows of every input, and the bins of those that are numbers."""
    data, dataset = entry.result.data, entry.trial.dataset
    params = {"max_iter": 100, "max_bins": 255} | changes["params"]
    n_rows = min(data.n_train, _most_rows("boosting", data))
    n_numbers = len(dataset.cleaner.numbers) if dataset.is_table else data.n_inputs
    tree = 2e7 + 50 * n_rows * data.n_inputs + 2000 * params["max_bins"] * n_numbers
    return float(tree * params["max_iter"] * (data.n_classes if data.n_classes > 2 else 1))


def _most_rows(name: str, data: DataFacts) -> int:
    n_cells, n_rows = (it.get(name, it["other"]) for it in (MOST_CELLS, MOST_ROWS))
    if name == "svm":  # it compares every training row with every other row
        n_pairs = MOST_SVM_WORK / data.n_inputs
        n_rows = min(n_rows, int(math.sqrt(n_pairs + data.n_val**2 / 4) - data.n_val / 2))
    return max(min(n_cells // data.n_inputs, n_rows), 200, 2 * data.n_classes)


def _too_slow(data: DataFacts) -> list[str]:
    if data.n_val > MOST_PREDICTED:
        return ["svm", "neighbours"]
    return ["svm"] if data.n_classes > MOST_SVM_CLASSES else []


def _names(trial: Trial, data: DataFacts) -> list[str]:
    asked = as_list(trial.config["references"])
    if "auto" not in asked:
        return [name for name in asked if name != "none"]
    skipped = _too_slow(data)
    if not _expects_boosting(trial):
        skipped.append("boosting")
    return [name for name in SHORT_NAMES if name not in skipped]


def _changes(name: str, trial: Trial, data: DataFacts) -> Config:
    """A sweep with these gives the reference's scores. It gets the values as they are."""
    changes: Config = {
        "estimator": name,
        "params": {},
        "scale": "standard",
        "bins": 0,
        "jumps": 0,
        "clip": False,
    }
    most = _most_rows(name, data)
    if data.n_train > most:
        changes["train_size"] = most
        if trial.dataset.order is not None:  # there, a count would move the splits
            changes["train_size"] = float(f"{most / (data.n_rows - data.n_test - data.n_val):.2g}")
    return changes
