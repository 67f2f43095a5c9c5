"""A configuration as YAML and MLflow hold it: nested dicts, with defaults from `conf/`."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from nnexp.checks import check_choice

Config = dict[str, Any]

_PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent
CONF, EXPERIMENTS = _ROOT / "conf", _ROOT / "experiments"
DATASETS = sorted(path.stem for path in (CONF / "dataset").glob("*.yaml"))
IN_MEMORY = "memory"  # the name of data that was passed in Python
FLAGS = ("figures", "resume", "dry_run")
RUN_KEYS = ("pick", "refit", "references", "n_jobs", "tracking", *FLAGS)  # one for a whole sweep
BLOCKS = ("dataset", "params", "tracking")  # which hold keys of their own
LIST_KEYS = ("measure", "references", "dataset.drop", "dataset.keep", "dataset.categorical")
OTHER_NAMES = {"depth": "hidden", "layers": "hidden", "lr": "learning_rate", "alpha": "l2"}


def default_values(dataset: str) -> Config:
    """The config that `dataset=...` alone gives. Data from Python takes a file's keys."""
    config = {key: value for key, value in _read(CONF / "config.yaml").items() if key != "defaults"}
    block = _read(CONF / "dataset" / f"{dataset if dataset in DATASETS else 'file'}.yaml")
    return config | {"dataset": block | {"name": dataset}}


def is_function_name(dataset: Any) -> bool:
    return isinstance(dataset, str) and bool(re.fullmatch(r"\w+(\.\w+)+", dataset))


def check_dataset_name(name: Any) -> None:
    if not (is_function_name(name) or name == IN_MEMORY):
        check_choice("dataset", name, DATASETS)


def with_defaults(config: Config) -> Config:
    """An older config, with the keys that came later."""
    defaults = default_values(config["dataset"]["name"])
    return defaults | config | {"dataset": defaults["dataset"] | config["dataset"]}


def flatten(config: Config) -> Config:
    """By the command line's keys, such as `dataset.noise`."""
    flat: Config = {}
    for key, value in config.items():
        if key in BLOCKS and isinstance(value, dict):
            flat |= {f"{key}.{name}": each for name, each in value.items()}
        else:
            flat[key] = value
    return {"dataset" if key == "dataset.name" else key: value for key, value in flat.items()}


def overrides_of(config: Config) -> Config:
    """What to set to get `config` from the defaults, apart from how it is run."""
    usual = flatten(default_values(config["dataset"]["name"])) | {"dataset": "digits"}
    changed = {
        key: it for key, it in flatten(config).items() if key not in usual or it != usual[key]
    }
    order = sorted(changed, key=lambda key: not key.startswith("dataset"))
    return {key: changed[key] for key in order if key not in ("n_jobs", *FLAGS)}


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def as_typed(value: Any) -> str:
    """A value as the command line spells it."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(as_typed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{as_typed(item)}" for key, item in value.items()) + "}"
    return value if isinstance(value, str) else json.dumps(value)


def in_quotes(text: str) -> str:
    """In Hydra's grammar, where a backslash is special only before a quote."""
    doubled = re.sub(r"\\+(?='|\Z)", r"\g<0>\g<0>", text)
    return "'" + doubled.replace("'", r"\'") + "'"


def as_shown(value: Any) -> str:
    """Like `as_typed`, but without the sixteen digits of a number that a sweeper drew."""
    return f"{value:.6g}" if isinstance(value, float) and len(repr(value)) > 12 else as_typed(value)


@cache
def _read(path: Path) -> Config:
    return dict(yaml.safe_load(path.read_text("utf-8")))
