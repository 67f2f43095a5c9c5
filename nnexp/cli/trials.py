"""From composed configurations to checked trials."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from nnexp.checks import InputError, check_choice
from nnexp.cli.arguments import quoted
from nnexp.cli.configs import default_values
from nnexp.cli.files import CONF
from nnexp.cli.mistakes import unknown_key
from nnexp.cli.planning import Job
from nnexp.study.results import as_typed
from nnexp.study.trial import Trial

_defaults = cache(default_values)
_DATASETS = sorted(path.stem for path in (CONF / "dataset").glob("*.yaml"))


def trial_of(job: Job, folder: Path) -> Trial:
    block = job.config.get("dataset")
    name = block.get("name") if isinstance(block, dict) else block
    check_choice("dataset", name, _DATASETS)
    if not isinstance(block, dict):
        raise InputError(
            f"In a YAML file, choose the data with `defaults: [override /dataset: {name}]`."
        )
    defaults = _defaults(name)
    for key in job.config.keys() - defaults.keys():
        raise InputError(unknown_key(key))
    for key in defaults.keys() - job.config.keys():
        raise InputError(f"{key} is missing from the configuration.")

    overrides = {} if name == "digits" else {"dataset": str(name)}
    usual = _flat(defaults)
    for key, value in _flat(job.config).items():
        if key not in ("dataset.name", "n_jobs", "resume", "dry_run") and value != usual.get(key):
            overrides[key] = _as_override(key, value)
    trial = Trial(job.config, job.swept, overrides, folder)
    if block.get("val_path") and trial.dataset.n_given_val == 1 and trial.dataset.classes is None:
        raise InputError("dataset.val_path has one usable row, and R² needs at least two.")
    return trial


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    blocks = ("dataset", "tracking")
    flat = {f"{block}.{key}": value for block in blocks for key, value in config[block].items()}
    return flat | {key: value for key, value in config.items() if key not in blocks}


def _as_override(key: str, value: Any) -> str:
    is_plain = not isinstance(value, str) or re.fullmatch(r"[^,'\"]*", value)
    return as_typed(value) if is_plain or key == "tracking.uri" else quoted(value)
