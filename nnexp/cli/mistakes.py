"""Hydra's errors, shortened to a line or two that name the key and the choices."""

import re

from hydra.errors import MissingConfigException, OverrideParseException

from nnexp.checks import hint
from nnexp.config import OTHER_NAMES, default_values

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
    if key.startswith("dataset."):
        file_keys = ", ".join(list(default_values("file")["dataset"])[1:])
        return (
            f"{key} is not a key of this data set. Generated sets take n_samples and noise; "
            f"dataset=file takes {file_keys}."
        )
    known = [*default_values("digits"), "experiment", "tracking.uri", "tracking.experiment"]
    known.remove("tracking")
    guess = hint(OTHER_NAMES.get(key, key), known)
    return f"{key} is not a key.{guess}\nThe keys are {', '.join(known)}."
