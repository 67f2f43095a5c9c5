"""Where Hydra finds YAML files. Each is read once, when Hydra first asks for it."""

import re
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.errors import ConfigCompositionException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from nnexp.checks import InputError
from nnexp.cli.arguments import EXPERIMENT_FILE, Arguments, hide
from nnexp.config import CONF, EXPERIMENTS, default_values, is_function_name
from nnexp.secrets import redact

Config = tuple[dict[str, Any], str | None]  # a file's values and its package

BUILT_IN_FOLDERS = [("", CONF), ("experiment", EXPERIMENTS)]
BUILT_IN = "_built_in"  # ends the name of a built-in file that a user's file replaces
OWN_PRIMARY = "your_config"
SUFFIXES = (".yaml", ".yml")


def register(arguments: Arguments) -> None:
    """A user's file replaces a built-in one of the same name."""
    folders = [("experiment", Path("experiments"))]
    if (folder := arguments.config_dir) is not None:
        if not folder.is_dir():
            raise InputError(f"--config-dir: there is no folder {folder}.")
        folders = [("", folder), ("experiment", folder / "experiments"), *folders]
    if arguments.experiment_file is not None:
        folders.insert(0, ("experiment", arguments.experiment_file.parent))
    try:
        Files().start(folders, arguments.config_name, arguments.experiment_file)
    except ConfigCompositionException as error:
        raise InputError(str(error)) from None
    Plugins.instance().register(Source)
    Plugins.instance().register(SearchPath)


class Files(metaclass=Singleton):
    """Remembers what it found, so that an edit cannot reach a running sweep.

    Launchers send Hydra's singletons to their workers, sometimes as files, so it holds no secret.
    """

    def start(self, folders: list[tuple[str, Path]], primary: str, experiment: Path | None) -> None:
        self._folders = [(group, path.absolute()) for group, path in folders] + BUILT_IN_FOLDERS
        self._configs: dict[str, Config | None] = {}
        self._options: dict[str, list[str]] = {}
        if experiment is not None:
            name = f"experiment/{EXPERIMENT_FILE}"
            self._configs[name] = self._load(experiment.absolute(), name)
        if (path := self._find(primary)) is None:
            raise InputError(f"--config-name: there is no {primary}.yaml in the --config-dir.")
        self._configs[primary] = self._primary(path)

    def config(self, name: str) -> Config | None:
        name = name.removesuffix(".yaml")
        if name not in self._configs:
            path = self._find(name)
            self._configs[name] = self._load(path, name) if path else _function_config(name)
        return self._configs[name]

    def options(self, group: str) -> list[str]:
        if group not in self._options:
            paths = (path for folder in self._places(group) for path in folder.glob("*.y*ml"))
            self._options[group] = sorted({path.stem for path in paths if path.suffix in SUFFIXES})
        return self._options[group]

    def groups(self, parent: str) -> list[str]:
        names = {path.name for folder in self._places(parent) for path in folder.glob("[!.]*/")}
        if not parent:
            names = names - {"experiments"} | {"experiment"}
        return sorted(name for name in names if self.options(f"{parent}/{name}".lstrip("/")))

    def _places(self, name: str) -> list[Path]:
        """Where `name` may be, the user's folders first."""
        folders = BUILT_IN_FOLDERS if name.endswith(BUILT_IN) else self._folders
        path = Path(name.removesuffix(BUILT_IN))
        return [
            folder / path.relative_to(group)
            for group, folder in folders
            if path.is_relative_to(group)
        ]

    def _find(self, name: str) -> Path | None:
        paths = (Path(f"{place}{suffix}") for place in self._places(name) for suffix in SUFFIXES)
        return next(filter(Path.is_file, paths), None)

    def _primary(self, path: Path) -> Config:
        """The built-in config.yaml, with the user's own after it and before the experiment."""
        values, _ = _read(CONF / "config.yaml")
        if not path.samefile(CONF / "config.yaml"):
            own, _ = self._configs[OWN_PRIMARY] = self._load(path, OWN_PRIMARY)
            values["defaults"].insert(-1, OWN_PRIMARY)
            # Hydra takes these two only from the primary config itself.
            for entry in own["defaults"][:]:
                if isinstance(entry, dict) and "override /experiment" in entry:
                    own["defaults"].remove(entry)
                    values["defaults"][-1] = {"experiment": entry["override /experiment"]}
            if isinstance(own.get("hydra"), dict) and "searchpath" in own["hydra"]:
                values["hydra"] = {"searchpath": own["hydra"].pop("searchpath")}
        return values, None

    def _load(self, path: Path, name: str) -> Config:
        """Read a file, and fit its defaults list to what the built-in config.yaml includes."""
        values, package = _read(path)
        entries: list[Any] = []
        overrides: list[Any] = []
        for entry in values["defaults"]:
            if isinstance(entry, dict):
                choice = {_as_override(str(group)): option for group, option in entry.items()}
                is_override = any(group.startswith("override ") for group in choice)
                (overrides if is_override else entries).append(choice)
                continue
            stem = re.sub(r"\.ya?ml$", "", str(entry))
            other = Path(name).parent.joinpath(stem).as_posix().lstrip("/")
            if self._find(other) == path:  # it extends the built-in file that it replaces
                stem, other = stem + BUILT_IN, other + BUILT_IN
            if self._find(other) != CONF / "config.yaml":
                entries.append(stem)
        values["defaults"] = entries + overrides
        return values, package or ("_global_" if name.startswith("experiment/") else None)


class Source(ConfigSource):
    @staticmethod
    def scheme() -> str:
        return "nnexp"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return not config_path or bool(Files().options(config_path))

    def is_config(self, config_path: str) -> bool:
        return Files().config(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult:
        values, package = Files().config(config_path)  # type: ignore[misc]
        config = OmegaConf.create(values)
        if isinstance(values.get("params"), dict):
            OmegaConf.set_struct(config.params, False)  # so that any name can be set, without a `+`
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        groups = [] if results_filter == ObjectType.CONFIG else Files().groups(config_path)
        options = [] if results_filter == ObjectType.GROUP else Files().options(config_path)
        return sorted({*groups, *options})


class SearchPath(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        search_path.append("nnexp", "nnexp://")


def _function_config(name: str) -> Config | None:
    """`dataset=module.name` needs no file."""
    group, _, option = name.partition("/")
    is_function = group == "dataset" and is_function_name(option)
    return (default_values(option)["dataset"], None) if is_function else None


def _as_override(group: str) -> str:
    """config.yaml has chosen from these groups already, so a second choice is an override."""
    return re.sub(r"^(?:override )?/?(dataset|experiment)$", r"override /\1", group)


def _read(path: Path) -> Config:
    try:
        text = path.read_text("utf-8-sig")
        node = OmegaConf.create(text)
    except (OSError, UnicodeError, yaml.YAMLError, OmegaConfBaseException, AssertionError) as error:
        reason = " ".join(str(error).split())
        raise ConfigCompositionException(f"Cannot read {path}: {reason}") from None
    if not isinstance(node, DictConfig):
        raise ConfigCompositionException(f"{path} must hold lines of key: value.")
    values = _without_secrets(OmegaConf.to_container(node))
    if not isinstance(values.setdefault("defaults", []), list):
        raise ConfigCompositionException(f"In {path}, defaults must be a list.")
    header = re.search(r"^#\s*@package\s+(\S+)", text, re.MULTILINE)
    return values, header[1] if header else None


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(each) for key, each in value.items()}
    return hide(value) if isinstance(value, str) and redact(value) != value else value
