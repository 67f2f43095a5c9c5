"""What to do next, as a command or as a call."""

import re
from typing import Any

from nnexp import shell
from nnexp.config import (
    IN_MEMORY,
    LIST_KEYS,
    Config,
    as_shown,
    flatten,
    in_quotes,
    overrides_of,
)
from nnexp.report.wording import store_command
from nnexp.secrets import redact
from nnexp.study.fingerprints import has_objects, with_names
from nnexp.study.results import Entry, Sweep, Verdict
from nnexp.study.trial import NETWORK_ONLY


def next_step(entry: Entry, sweep: Sweep) -> str:
    """In the language that ran the sweep. Without advice of its own, an entry has its winner's."""
    if not entry.verdict.advice:
        winner = next((other for other in sweep.beside(entry) if other.winner), None)
        if winner is None:
            return ""
        if not winner.verdict.advice:
            return _handing_over(winner, sweep)
        entry = winner
    return _as_rerun(entry, sweep) if sweep.origin.is_python else _as_command(entry, sweep)


def keywords_for(entry: Entry, sweep: Sweep) -> Config:
    """For `rerun`: the entry's advice, with its own value of each key that was swept."""
    if not entry.verdict.advice:
        return {}
    keywords: Config = {}
    if any(other.result.config["params"] for other in sweep.entries):
        keywords["params"] = {}  # `rerun` replaces them as a whole
    own = entry.trial.given_swept | flatten({"params": entry.trial.given["params"]})
    for key, value in _advised(own, entry.verdict).items():
        block, _, name = key.rpartition(".")
        if isinstance(value, list) and key not in LIST_KEYS:  # which would be swept
            value = [value] if block == "params" else tuple(value)
        if block == "params":
            keywords.setdefault("params", {})[name] = value
        else:
            keywords[name] = value
    return keywords


def as_call(choices: dict[str, list[Any]]) -> str:
    """A sweep's own call, from the values of each key."""
    shown = {key: _as_argument(key, values) for key, values in choices.items()}
    name = shown.pop("dataset", "" if "experiment" in shown else "'digits'")
    if name == repr(IN_MEMORY):
        name = "X" if "dataset.target" in shown else "X, y"
    data = filter(None, [shown.pop("dataset.path", name), shown.pop("dataset.target", "")])
    if experiment := shown.pop("tracking.experiment", None):
        shown["tracking"] = f"dict(uri={shown.pop('tracking.uri', None)}, experiment={experiment})"
    if params := [key for key in shown if key.startswith("params.")]:
        pairs = [f"{key.removeprefix('params.')!r}: {shown.pop(key)}" for key in params]
        shown["params"] = f"{{{', '.join(pairs)}}}"
    keywords = [f"{key.rpartition('.')[2]}={text}" for key, text in shown.items()]
    return redact(f"nnexp.sweep({', '.join([*data, *keywords])})")


def as_command(settings: Config) -> str:
    words = [f"{key}={_as_word(value)}" for key, value in settings.items()]
    return shell.join(["python", "-m", "nnexp", "-m", *words])


def _advised(settings: Config, verdict: Verdict) -> Config:
    """Another estimator has no use for the settings of this one."""
    advice = verdict.advice
    settings = {key: it for key, it in settings.items() if key not in verdict.needless_keys}
    if "estimator" in advice:
        settings = {key: value for key, value in settings.items() if key not in NETWORK_ONLY}
    return settings | advice


def _as_command(entry: Entry, sweep: Sweep) -> str:
    config, origin = entry.result.config, sweep.origin
    # No override takes an experiment's own parameter away again.
    is_typed = {*origin.typed_keys}.issuperset(entry.verdict.needless_keys)
    if origin.experiment and is_typed:
        flat = flatten(config)
        own = {key: flat[key] for key in [*origin.typed_keys, *entry.swept] if key in flat}
        return as_command({"experiment": origin.experiment} | _advised(own, entry.verdict))
    return as_command(_advised(overrides_of(config), entry.verdict))


def _as_rerun(entry: Entry, sweep: Sweep) -> str:
    keywords = keywords_for(entry, sweep)
    named = with_names(keywords)
    if has_objects(named) and entry.winner:
        return "sweep.rerun(**sweep.advice)"
    shown = named if has_objects(named) else keywords
    return f"sweep.rerun({', '.join(f'{key}={value!r}' for key, value in shown.items())})"


def _handing_over(winner: Entry, sweep: Sweep) -> str:
    is_alone = len(sweep.winners) == 1
    if not winner.result.config["tracking"]:
        return "sweep.model" if is_alone else f"sweep.models[{winner.name!r}]"
    if not is_alone:
        folder = f"winner-{sweep.winners.index(winner) + 1}"
        return store_command(sweep, "export", folder, winner.run_id)
    if sweep.origin.is_python:
        return store_command(sweep, "export", "winner", sweep.id)
    return store_command(sweep, "export", "winner")


def _as_word(value: Any) -> str:
    if not isinstance(value, str) or re.fullmatch(r"[^,'\"]*", value):
        return as_shown(value)
    return in_quotes(value.replace("${", r"\${"))


def _as_argument(key: str, values: list[Any]) -> str:
    def spelled(value: Any) -> str:
        named = with_names({key: value})[key]
        if isinstance(named, str) and not isinstance(value, str):
            return named  # it stands for the user's object
        return repr(tuple(named) if isinstance(named, list) and key not in LIST_KEYS else named)

    return spelled(values[0]) if len(values) == 1 else f"[{', '.join(map(spelled, values))}]"
