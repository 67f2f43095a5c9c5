"""Which of a sweep's runs share charts in MLflow's UI, and what those are called."""

import re
from collections.abc import Iterable
from typing import Any

from nnexp.config import IN_MEMORY, as_shown, flatten
from nnexp.study.fingerprints import digest
from nnexp.study.results import Entry, Sweep
from nnexp.study.trial import Trial
from nnexp.tracking.records import Comparison

DATA_TAG = "nnexp.compared"
# Scores are not comparable across these keys. Across others, such as `train_size`, they are.
DATA_KEYS = ("dataset", "dataset.name", "dataset.path", "dataset.target", "metric")
MOST_APART = 20  # data sets with a view of their own; every page of the UI loads all views


def data_id(trial: Trial) -> str:
    settings = flatten(trial.config)
    return digest([settings.get(key) for key in DATA_KEYS])


def swept_numbers(trial: Trial) -> dict[str, float]:
    """As metrics, since MLflow sorts and filters parameters as text."""
    return {f"swept/{key}": float(it) for key, it in trial.swept.items() if _is_number(key, it)}


def by_data(entries: Iterable[Entry]) -> list[list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(data_id(entry.trial), []).append(entry)
    return list(groups.values())


class Comparisons:
    """One for each data set, of which the first has the sweep's id as its key; then one of all."""

    def __init__(self, sweep: Sweep, trials: list[Trial]) -> None:
        self._sweep, self._trials = sweep, trials
        self._parts: dict[str, list[Trial]] = {}
        for trial in trials:
            self._parts.setdefault(data_id(trial), []).append(trial)

    def key_of(self, trial: Trial) -> str:
        part = data_id(trial)
        if len(self._parts) > MOST_APART or part == next(iter(self._parts)):
            return self._sweep.id
        return f"{self._sweep.id}-{part}"

    def all(self) -> list[Comparison]:
        sweep = self._sweep
        if not 1 < len(self._parts) <= MOST_APART:
            return [self._comparison(sweep.id, "", self._trials, {})]
        apart = [
            self._comparison(self.key_of(trials[0]), _label(trials[0]), trials, {DATA_TAG: part})
            for part, trials in self._parts.items()
        ]
        return [*apart, self._comparison(f"{sweep.id}-all", "all runs", self._trials, {})]

    def _comparison(
        self, key: str, label: str, trials: list[Trial], tags: dict[str, str]
    ) -> Comparison:
        sweep, members = self._sweep, set(trials)
        keys = list({key: None for trial in trials for key in trial.swept})
        keys = [key for key in keys if not (tags and key in DATA_KEYS)]
        command = re.sub(r"^(python -m nnexp( -m)? ?|nnexp\.sweep)", "", sweep.origin.command)
        if trials[0].config["dataset"]["name"] == IN_MEMORY:  # its call says only X
            dataset = trials[0].dataset
            command = f"{dataset.target[:20]} in {dataset.name} {command}"
        return Comparison(
            key=key,
            label=label,
            command=command or "defaults",
            tags={"sweep": sweep.id} | tags,
            keys={key: all(_is_number(key, it.swept.get(key, 0)) for it in trials) for key in keys},
            curves=sorted({trial.score_name for trial in trials}),
            metrics=sorted({trial.metric.label for trial in trials}),
            is_lower_better=all(trial.metric.sign < 0 for trial in trials),
            winners={
                entry.run_id: f"{_without_data(entry) if tags else entry.name} ({entry.verdict})"
                for entry in sweep.ranked()
                if entry.winner and entry.trial in members
            },
        )


def _label(trial: Trial) -> str:
    values = [as_shown(value) for key, value in trial.swept.items() if key in DATA_KEYS]
    return " ".join(values) or trial.dataset.name


def _without_data(entry: Entry) -> str:
    pairs = [f"{key}={as_shown(it)}" for key, it in entry.swept.items() if key not in DATA_KEYS]
    return " ".join(pairs) or entry.name


def _is_number(key: str, value: Any) -> bool:
    """MLflow refuses some characters in a metric's name."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and bool(re.fullmatch(r"[\w.]{1,200}", key))
