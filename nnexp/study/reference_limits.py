"""Which reference models a sweep can afford. Work is counted and not timed, so results repeat."""

import math
from collections.abc import Sequence

from nnexp.config import Config, as_list
from nnexp.data.settings import BuiltIn
from nnexp.models.choices import SHORT_NAMES
from nnexp.study.results import DataFacts, Entry, Reference
from nnexp.study.trial import Trial
from nnexp.study.trying import work_of

# A model fitted on a sample only understates what is reachable.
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


def affordable(entries: list[Entry]) -> dict[str, Config]:
    """For one data setting: each reference's name, and the changes that make a trial of it."""
    entry = entries[0]
    trial, data = entry.trial, entry.result.data
    changes = {name: _changes(name, trial, data) for name in _names(trial, data)}
    if _expects_boosting(trial):
        allowed = max(LEAST_BOOSTING_WORK, work_of(entries) / trial.data.repeats)
        if _boosting_work(entry, changes["boosting"]) > allowed:
            changes["boosting"]["params"] = SHORT_BOOSTING
        if _boosting_work(entry, changes["boosting"]) > allowed:
            del changes["boosting"]
    return changes


def is_costly(name: str, data: DataFacts) -> bool:
    """Whether one split has to tell if it is worth the others."""
    is_large = data.n_val > FEW_ROWS or data.n_train * data.n_inputs > FEW_CELLS
    return is_large or (name == "boosting" and data.n_classes > FEW_CLASSES)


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
