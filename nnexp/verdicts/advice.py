"""What to try after a verdict, as a command or as a call."""

import re
from itertools import product
from typing import Any

from nnexp import shell
from nnexp.checks import is_number
from nnexp.config import (
    IN_MEMORY,
    Config,
    as_shown,
    default_values,
    flatten,
    in_quotes,
    overrides_of,
)
from nnexp.data.settings import BuiltIn
from nnexp.estimators.settings import hidden_widths
from nnexp.secrets import redact
from nnexp.study.fingerprints import with_names
from nnexp.study.results import Advice, Entry, Sweep
from nnexp.study.trial import NETWORK_KEYS

MODEL_KEYS = (*NETWORK_KEYS, "scale", "bins", "measure")


def next_step(entry: Entry, sweep: Sweep) -> str:
    """The entry's own settings with its verdict's advice, in the language that ran the sweep."""
    settings = {key: [value] for key, value in overrides_of(entry.result.config).items()}
    usual = flatten(default_values(entry.result.config["dataset"]["name"]))
    changed = settings | entry.verdict.advice
    if "experiment" in changed:  # it brings its own network
        changed = {key: it for key, it in changed.items() if key not in MODEL_KEYS}
    choices = {key: it for key, it in changed.items() if it != [usual.get(key)] or key == "dataset"}
    return (as_call if sweep.is_python else as_command)(choices)


def as_command(choices: Advice) -> str:
    words = [f"{key}={','.join(map(_as_word, values))}" for key, values in choices.items()]
    return shell.join(["python", "-m", "nnexp", "-m", *words])


def as_call(choices: Advice) -> str:
    shown = {key: _as_argument(key, values) for key, values in choices.items()}
    name = shown.pop("dataset", "" if "experiment" in shown else "'digits'")
    if name == repr(IN_MEMORY):
        name = "X" if "dataset.target" in shown else "X, y"
    data = filter(None, [shown.pop("dataset.path", name), shown.pop("dataset.target", "")])
    if experiment := shown.pop("tracking.experiment", None):
        shown["tracking"] = f"dict(uri={shown.pop('tracking.uri', None)}, experiment={experiment})"
    keywords = [f"{key.rpartition('.')[2]}={text}" for key, text in shown.items()]
    return redact(f"nnexp.sweep({', '.join([*data, *keywords])})")


def _as_word(value: Any) -> str:
    if not isinstance(value, str) or re.fullmatch(r"[^,'\"]*", value):
        return as_shown(value)
    return in_quotes(value.replace("${", r"\${"))


def _as_argument(key: str, values: list[Any]) -> str:
    def spelled(value: Any) -> str:
        value = with_names({key: value})[key]
        if isinstance(value, str) and re.fullmatch("<.+>", value) and "dataset" not in key:
            return value  # it stands for the user's function, whose name only they know
        return repr(tuple(value) if key == "hidden" and isinstance(value, list) else value)

    return spelled(values[0]) if len(values) == 1 else f"[{', '.join(map(spelled, values))}]"


class Ran:
    """The configurations of a sweep, so that advice is never one of them."""

    def __init__(self, sweep: Sweep) -> None:
        self._keys = {_key(entry.result.config, {}) for entry in sweep.entries}
        last_seed = max((entry.trial.data.seed for entry in sweep.entries), default=0)
        self.other_splits: Advice = {"seed": [(last_seed + 1) % 2**32]}

    def first_new(self, entry: Entry, options: list[Advice]) -> Advice:
        """If all have been run: the same on other splits."""
        for option in options:
            rows = (dict(zip(option, row, strict=True)) for row in product(*option.values()))
            if not any(_key(entry.result.config, row) in self._keys for row in rows):
                return option
        return self.other_splits


def _key(config: Config, changes: Config) -> str:
    settings = flatten(config) | changes
    widths = hidden_widths(settings.pop("hidden"), settings.pop("width"))
    return repr([widths, *(float(it) if is_number(it) else it for it in settings.values())])


# What to try where no remedy was measured to help, in order of preference.


def steadier(entry: Entry, rate: float) -> list[Advice]:
    """`rate` is known to be too high."""
    scaled: list[Advice] = [{"scale": ["standard"]}] if entry.trial.data.scale == "none" else []
    return [*scaled, *({"learning_rate": [rate / cut / 10, rate / cut]} for cut in (10, 1000))]


def longer(entry: Entry) -> list[Advice]:
    return [{"epochs": [entry.trial.network.epochs * times]} for times in (8, 20)]


def sooner(entry: Entry) -> list[Advice]:
    return [{"patience": [10]}]


def more_rows(entry: Entry) -> list[Advice]:
    data = entry.trial.data
    options: list[Advice] = [{"train_size": [None]}] if data.train_size else []
    if isinstance(data.source, BuiltIn) and data.source.n_samples:
        options.append({"dataset.n_samples": [min(4 * data.source.n_samples, 10**7)]})
    return options + when_good(entry)


def more_repeats(entry: Entry) -> list[Advice]:
    return [{"repeats": [min(entry.trial.data.repeats * 4, 1000)]}]


def when_good(entry: Entry) -> list[Advice]:
    """For a table, the search for the best network. Otherwise: would a smaller one do?"""
    if entry.trial.pick != "score" and not isinstance(entry.trial.data.source, BuiltIn):
        return [{"experiment": ["best"]}]
    widths = entry.trial.network.widths
    if not widths:
        return []
    narrower = {"hidden": [len(widths)], "width": [max(max(widths) // 4, 1)]}
    return [narrower, {"hidden": [len(widths) - 1], "width": [max(widths)]}]
