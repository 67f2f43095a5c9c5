"""Mistakes in a command, each as a line or two that say what was probably meant."""

import re

from hydra.errors import MissingConfigException, OverrideParseException

from nnexp.checks import closest, hint
from nnexp.cli.help import COMMANDS
from nnexp.config import DATASETS, OTHER_NAMES, default_values, flatten

EXTRAS = {"joblib": "joblib", "optuna": "optuna", "ray": "ray", "submitit": "slurm"}


def explain(error: Exception) -> str:
    text = str(error)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group.startswith("hydra/") and (extra := EXTRAS.get(name.partition("_")[0])):
            return f'{group}={name} needs an extra. In the checkout: pip install ".[{extra}]"'
        choices = ", ".join(error.options)
        return f"{group} must be one of {choices}; got {name!r}.{hint(name, error.options)}"
    if isinstance(error, OverrideParseException):
        return (
            f"Cannot understand {error.override}: {text.splitlines()[0]}. "
            "Text may need inner quotes: \"key='text'\"."
        )
    if found := re.search(r"(?s)Could not override '(.+?)'|not in struct.*full_key: (\S+)", text):
        return unknown_key(found[1] or found[2])
    return " ".join(text.splitlines()[:2])


def unknown_key(key: str) -> str:
    if key.startswith("hydra"):
        return f"{key} is not one of Hydra's keys; `--cfg hydra` lists them."
    if key.startswith("dataset.") and key in _keys():
        takers = [name for name in DATASETS if key in flatten(default_values(name))]
        return f"{key} is not a key of this data set. It goes with dataset={', '.join(takers)}."
    return f"{key} is not a key.{hint(_usual_name(key), _keys())} --help lists the keys."


def stray_word(word: str, typed: list[str]) -> str:
    """For a word such as `--epochs`, `epochs` or `reprot`, among those that were typed."""
    name, _, value = word.lstrip("-").partition("=")
    name = _usual_name(name.replace("-", "_"))
    meant = closest(name, [*_keys(), *COMMANDS])
    following = typed[typed.index(word) + 1 :] if word in typed else []
    if not value and following and not re.search("^-[^0-9.]|=", following[0]):
        value = following[0]
    if meant in COMMANDS:
        meant = f"python -m nnexp {meant}"
    elif meant:
        is_switch = isinstance(default_values("digits").get(meant), bool)
        meant += "=" + (value or ("true" if is_switch else "VALUE"))
    guess = f" Did you mean {meant}?" if meant else ""
    return f"{word!r} is neither key=value nor a command.{guess} See --help."


def _usual_name(key: str) -> str:
    name = key.rpartition(".")[2].lower()
    return OTHER_NAMES.get(name, name)


def _keys() -> list[str]:
    keys = {key: None for name in DATASETS for key in flatten(default_values(name))}
    return [*keys, "params", "experiment"]
