"""From `nnexp.sweep`'s arguments to the trials that the command line would give."""

import math
import os
import re
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nnexp import config as configs
from nnexp.checks import InputError, check_choice, hint, require
from nnexp.config import DATASETS, IN_MEMORY, RUN_KEYS, Config, default_values
from nnexp.data.sources import Loader
from nnexp.study.trial import Trial, checked
from nnexp.verdicts.advice import as_call
from nnexp.workers import Worker, result_of

LISTS = ("measure", "dataset.drop", "dataset.keep", "dataset.categorical")  # a list is one value
SWEPT_TYPES = (list, range, np.ndarray, pd.Series, pd.Index)


class Request(NamedTuple):
    trials: list[Trial]
    config: Config  # the first trial's, for the keys that hold for the whole sweep
    call: str


def request_of(X: Any, y: Any, experiment: Any, keywords: dict[str, Any]) -> Request:
    keywords = {_key_of(keyword): value for keyword, value in keywords.items()}
    data_keys, loader = _data_keys(X, y, keywords)
    base, choices = _read_experiment(experiment) if experiment else (default_values("digits"), {})
    own = {key: _choices(key, value) for key, value in (data_keys | keywords).items()}
    choices |= own
    configs.check_sweep_size(math.prod(map(len, choices.values())))
    keys = [key for key, values in choices.items() if len(values) > 1]
    rows = (dict(zip(choices, row, strict=True)) for row in product(*choices.values()))
    settings = [(_config_of(base, row), {key: row[key] for key in keys}) for row in rows]
    trials = checked([Trial(config, swept, loader) for config, swept in settings])
    shown = {"experiment": [str(experiment)]} if experiment else {}
    return Request(trials, settings[0][0], as_call(shown | own))


def in_keywords(text: str) -> str:
    """A message about the command line's keys, for someone who passed keywords.

    Only a key that stands alone is reworded, and not a part of a path or of a quoted name.
    """
    keys = "|".join(map(re.escape, _keys_by_keyword().values()))
    return re.sub(
        rf"""(?<![\w./\\'"-])({keys})(=true|=false)?(?![\w/\\-]|\.\w)""",
        lambda found: found[1].removeprefix("dataset.") + (found[2] or "").title(),
        text,
    )


@cache
def _keys_by_keyword() -> dict[str, str]:
    known = {key for name in DATASETS for key in configs.flatten(default_values(name))}
    return {key.rpartition(".")[2]: key for key in known | {"tracking"}}


def _key_of(keyword: str) -> str:
    short = _keys_by_keyword()
    if keyword not in (*short, *short.values()):
        guess = hint(configs.OTHER_NAMES.get(keyword, keyword), short)
        raise InputError(f"{keyword} is not a keyword of nnexp.sweep.{guess}")
    return short.get(keyword, keyword)


def _data_keys(X: Any, y: Any, keywords: Config) -> tuple[Config, Loader]:
    is_column = isinstance(y, str | int | np.integer)
    keys = {"dataset.target": y} if is_column else {}
    names = X if isinstance(X, list) else [X]
    if X is None:
        return keys | ({"dataset": "file"} if "dataset.path" in keywords else {}), Loader()
    if not (names and all(isinstance(name, str | os.PathLike) for name in names)):
        return {"dataset": IN_MEMORY} | keys, Loader(None, X, None if is_column else y)
    require(y is None or is_column, "y", type(y), "a column's name, where X is a name or a path")
    if all(name in DATASETS for name in names):
        return {"dataset": X} | keys, Loader()
    if isinstance(X, str) and X.isidentifier() and not Path(X).exists():
        check_choice("X", X, DATASETS)
    return {"dataset": "file", "dataset.path": X} | keys, Loader()


def _choices(key: str, value: Any) -> list[Any]:
    if not isinstance(value, SWEPT_TYPES) or key in LISTS or getattr(value, "ndim", 1) == 0:
        return [_plain(value)]
    if key.startswith(RUN_KEYS):
        raise InputError(f"{key} cannot be swept: it holds for the whole sweep.")
    require(len(value) > 0, key, value, "a value, or a list of at least one")
    configs.check_sweep_size(len(value))
    return [_plain(each) for each in value]


def _plain(value: Any) -> Any:
    """As YAML would hold it."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, (tuple, *SWEPT_TYPES)):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _read_experiment(experiment: Any) -> tuple[Config, dict[str, list[Any]]]:
    """In another process, since Hydra's state is global and may be the user's."""
    with Worker("reads the experiment") as hydra:
        reading = hydra.call("nnexp.cli.planning:read_experiment", os.fspath(experiment))
        config, choices = result_of(reading)
    return config, choices


def _config_of(base: Config, row: Config) -> Config:
    name = row.get("dataset", base["dataset"]["name"])
    configs.check_dataset_name(name)
    block = base["dataset"] if name == base["dataset"]["name"] else default_values(name)["dataset"]
    config = base | {"dataset": dict(block), "tracking": dict(base["tracking"])}
    for key, value in row.items():
        outer, _, inner = key.partition(".")
        if inner and inner not in config[outer]:
            raise InputError(
                f"{inner} does not apply to {'this data' if name == IN_MEMORY else name}."
            )
        if inner:
            config[outer][inner] = value
        elif key == "tracking" and isinstance(value, str | dict):
            config[key] |= {"uri": value} if isinstance(value, str) else value
        elif key not in ("dataset", "tracking"):
            config[key] = value
    if "${" in str(base):
        from omegaconf import OmegaConf

        node = OmegaConf.create(config, flags={"allow_objects": True})
        config = OmegaConf.to_container(node, resolve=True)  # type: ignore[assignment]
    return config | ({"tracking": False} if row.get("tracking", True) in (False, None) else {})
