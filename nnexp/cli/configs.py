"""Hand Hydra every YAML file once, so that an edit during a sweep cannot reach it."""

import re
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from nnexp.checks import InputError
from nnexp.cli.arguments import Arguments, hide
from nnexp.cli.files import CONF, EXPERIMENTS
from nnexp.tracking.location import redact

BUILT_IN = "nnexp_config"  # config.yaml under a name that a user's file does not replace


def register(arguments: Arguments) -> None:
    """A user's file replaces a built-in one of the same name."""
    _register_folder(CONF)
    _register_folder(EXPERIMENTS, "experiment")
    # Of the user's experiments only the one that was asked for: the folder may hold anything.
    for override in arguments.overrides:
        key, _, name = override.partition("=")
        for path in (Path("experiments", name + suffix) for suffix in (".yml", ".yaml")):
            if key == "experiment" and path.is_file():
                _register_file(path, "experiment", name)
    if arguments.config_dir is not None:
        if not arguments.config_dir.is_dir():
            raise InputError(f"--config-dir: there is no folder {arguments.config_dir}.")
        _register_file(CONF / "config.yaml", "", BUILT_IN)
        _register_folder(arguments.config_dir, primary=arguments.config_name)
    if arguments.experiment_file is not None:
        _register_file(arguments.experiment_file, "experiment", "from_file")


def default_values(dataset: str) -> dict[str, Any]:
    """The config that `dataset=...` alone gives."""
    config, block = (
        yaml.safe_load(path.read_text("utf-8"))
        for path in (CONF / "config.yaml", CONF / "dataset" / f"{dataset}.yaml")
    )
    del config["defaults"]
    return config | {"dataset": block}  # type: ignore[no-any-return]


def _register_folder(folder: Path, group: str = "", primary: str | None = None) -> None:
    for path in sorted(folder.rglob("*.yaml")):
        below = "/".join(filter(None, [group, *path.relative_to(folder).parent.parts]))
        below = "experiment" if below == "experiments" else below
        _register_file(path, below, path.stem, is_primary=not below and path.stem == primary)


def _register_file(path: Path, group: str, name: str, *, is_primary: bool = False) -> None:
    try:
        text = path.read_text("utf-8-sig")
        node = OmegaConf.create(text)
    except (OSError, UnicodeError, yaml.YAMLError, OmegaConfBaseException, AssertionError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(node, DictConfig):
        raise InputError(f"{path} must hold lines of key: value.")
    raw: Any = OmegaConf.to_container(node)
    tracking = raw.get("tracking")
    if isinstance(tracking, dict) and redact(uri := str(tracking.get("uri"))) != uri:
        node.tracking.uri = hide(uri)
    if is_primary and "tracking" not in node and "config" not in raw.get("defaults", []):
        # A user's own config need only say what differs.
        own = [entry for entry in raw.get("defaults", []) if entry != "_self_"]
        overrides = [entry for entry in own if str(entry).startswith("{'override")]
        node.defaults = [BUILT_IN, *(e for e in own if e not in overrides), "_self_", *overrides]
    header = re.search(r"^#\s*@package\s+(\S+)", text, re.MULTILINE)
    package = header[1] if header else "_global_" if group == "experiment" else None
    ConfigStore.instance().store(name, node, group or None, package)
