"""From `nnexp.sweep`'s arguments to the trials that the command line would give."""

import os
import re
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from nnexp import grid
from nnexp.checks import InputError, check_choice, hint, require
from nnexp.config import (
    DATASETS,
    IN_MEMORY,
    LIST_KEYS,
    OTHER_NAMES,
    RUN_KEYS,
    Config,
    check_dataset_name,
    default_values,
    flatten,
    overrides_of,
)
from nnexp.data.sources import Loader
from nnexp.report.advice import as_call
from nnexp.study.fingerprints import has_objects
from nnexp.study.results import Sweep
from nnexp.study.trial import Trial, checked
from nnexp.workers import Worker, result_of

UNTOUCHED = ("estimator", "params.")  # their values reach the estimator as they were passed
SWEPT_TYPES = (list, range, np.ndarray, pd.Series, pd.Index)


class Call(NamedTuple):
    """`nnexp.sweep`'s arguments."""

    X: Any = None
    y: Any = None
    validation: tuple[Any, Any] | None = None
    experiment: Any = None
    keys: Config = {}  # noqa: RUF012 - it is never changed
    replaces_params: bool = False  # of the experiment

    def changed(self, keywords: dict[str, Any]) -> Call:
        changes, keys = dict(keywords), self.keys
        replaces = bool(changes.keys() & {"estimator", "params"})  # the old ones go as a whole
        keys = _without_params(keys) if replaces else keys
        return self._replace(
            experiment=changes.pop("experiment", self.experiment),
            keys=keys | as_keys(changes),
            replaces_params=replaces or self.replaces_params,
        )


class Request(NamedTuple):
    trials: list[Trial]
    config: Config  # the first trial's, for the keys that hold for the whole sweep
    call: str


def request_of(call: Call) -> Request:
    X, y, validation, experiment, keys, replaces_params = call
    data_keys, loader = _data_keys(X, y, validation, keys)
    if validation and data_keys.get("dataset") != IN_MEMORY:
        raise InputError("X_val goes with an X in memory. For a file, set val_path.")
    configs = grid_of(experiment, data_keys | keys, replaces_params=replaces_params)
    trials = checked([Trial(config, swept, loader) for config, swept in configs])
    shown = {"experiment": [str(experiment)]} if experiment else {}
    return Request(trials, configs[0][0], as_call(shown | _choices_in(data_keys | keys)))


def call_behind(sweep: Sweep) -> Call | None:
    """Of a stored sweep. There is none where it had data or objects from memory."""
    configs = [flatten(entry.result.config) for entry in sweep.entries]
    if not configs or configs[0]["dataset"] == IN_MEMORY or has_objects(configs):
        return None
    keys = {key: it for e in sweep.entries for key, it in overrides_of(e.result.config).items()}
    keys = {k: it if k in LIST_KEYS or k.startswith(RUN_KEYS) else [it] for k, it in keys.items()}
    for key in sweep.keys:
        keys[key] = list({repr(it[key]): it[key] for it in configs if key in it}.values())
    if _names_one_group("dataset.group", groups := keys.get("dataset.group", [])):
        keys["dataset.group"] = [[name] for name in groups]  # they were swept
    return Call(keys=keys)


def grid_of(
    experiment: Any, keywords: dict[str, Any], *, replaces_params: bool = False
) -> grid.Grid:
    base, choices = _read_experiment(experiment) if experiment else (default_values("digits"), {})
    if replaces_params:
        base, choices = base | {"params": {}}, _without_params(choices)
    return grid.expand(choices | _choices_in(keywords), partial(_configure, base))


def as_keys(keywords: dict[str, Any]) -> Config:
    """By the command line's keys, which are keywords too. So `|` joins those of two calls."""
    keys: Config = {}
    for keyword, value in keywords.items():
        if keyword == "params":
            require(isinstance(value, dict | None), "params", value, "a dict")
            keys |= flatten({"params": value or {}})
        else:
            keys[keyword if keyword.startswith("params.") else _key_of(keyword)] = value
    return keys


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
    known = {key for name in DATASETS for key in flatten(default_values(name))}
    return {key.rpartition(".")[2]: key for key in known | {"tracking"}}


def _key_of(keyword: str) -> str:
    short = _keys_by_keyword()
    if keyword not in (*short, *short.values()):
        guess = hint(OTHER_NAMES.get(keyword, keyword), [*short, "params"])
        raise InputError(f"{keyword} is not a keyword of nnexp.sweep.{guess}")
    return short.get(keyword, keyword)


def _without_params(keys: Config) -> Config:
    return {key: value for key, value in keys.items() if not key.startswith("params.")}


def _data_keys(X: Any, y: Any, validation: Any, keywords: Config) -> tuple[Config, Loader]:
    is_column = isinstance(y, str | int | np.integer)
    keys = {"dataset.target": y} if is_column else {}
    names = X if isinstance(X, list) else [X]
    if X is None:
        return keys | ({"dataset": "file"} if "dataset.path" in keywords else {}), Loader()
    if not (names and all(isinstance(name, str | os.PathLike) for name in names)):
        return {"dataset": IN_MEMORY} | keys, Loader(None, X, None if is_column else y, validation)
    require(y is None or is_column, "y", type(y), "a column's name, where X is a name or a path")
    if all(name in DATASETS for name in names):
        return {"dataset": X} | keys, Loader()
    if isinstance(X, str) and X.isidentifier() and not Path(X).exists():
        check_choice("X", X, DATASETS)
    return {"dataset": "file", "dataset.path": X} | keys, Loader()


def _choices_in(keywords: dict[str, Any]) -> grid.Choices:
    return {key: _choices(key, value) for key, value in as_keys(keywords).items()}


def _choices(key: str, value: Any) -> list[Any]:
    values = [value]
    is_many = isinstance(value, SWEPT_TYPES) and getattr(value, "ndim", 1) > 0
    if is_many and key not in LIST_KEYS and not _names_one_group(key, value):
        grid.check_can_be_swept(key)
        require(len(value) > 0, key, value, "a value, or a list of at least one")
        grid.check_size(len(value))
        values = list(value) if isinstance(value, list | range) else value.tolist()
    return values if key.startswith(UNTOUCHED) else [_plain(each) for each in values]


def _names_one_group(key: str, values: Any) -> bool:
    """Columns name a group together. Beside `auto` or `none`, or in tuples, they are swept."""
    if key != "dataset.group" or len(values) < 2:
        return False
    return all(isinstance(it, str | int) and it not in ("auto", "none") for it in values)


def _plain(value: Any) -> Any:
    """As YAML would hold it."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, (tuple, *SWEPT_TYPES)):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _read_experiment(experiment: Any) -> tuple[Config, grid.Choices]:
    """In another process, since Hydra's state is global and may be the user's."""
    with Worker("reads the experiment") as hydra:
        reading = hydra.call("nnexp.cli.planning:read_experiment", os.fspath(experiment))
        config, choices = result_of(reading)
    return config, choices


def _configure(base: Config, row: Config, _number: int) -> tuple[Config, Config]:
    values = dict(row)
    check_dataset_name(name := values.pop("dataset", base["dataset"]["name"]))
    if name != base["dataset"]["name"]:
        base = base | {"dataset": default_values(name)["dataset"]}
    for key in values:
        block, _, inner = key.partition(".")
        if block == "dataset" and inner not in base["dataset"]:
            data = "this data" if name == IN_MEMORY else name
            raise InputError(f"{inner} does not apply to {data}.")
    tracking = values.pop("tracking", True)
    if isinstance(tracking, str):
        values["tracking.uri"] = tracking
    elif isinstance(tracking, dict):
        values |= flatten({"tracking": tracking})
    config = _interpolated(base, values) if "${" in str(base) else grid.with_values(base, values)
    if tracking in (False, None):
        config["tracking"] = False
    return config, row


def _interpolated(base: Config, values: Config) -> Config:
    """OmegaConf would make a list of a tuple and a dict of a dataclass, so it sees neither."""
    from omegaconf import OmegaConf

    objects = {
        key: value
        for key, value in values.items()
        if key.startswith(UNTOUCHED) and not isinstance(value, str | int | float)
    }
    config = grid.with_values(base, values | dict.fromkeys(objects))
    node = OmegaConf.create(config, flags={"allow_objects": True})
    return grid.with_values(cast(Config, OmegaConf.to_container(node, resolve=True)), objects)
