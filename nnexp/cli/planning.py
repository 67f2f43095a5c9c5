"""Compose a command's configurations with Hydra, and check them all before any is trained."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, OverrideType, RangeSweep
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from nnexp import grid
from nnexp.checks import InputError, check_flag, check_whole, require
from nnexp.cli import configs
from nnexp.cli.arguments import Arguments, parse
from nnexp.cli.mistakes import explain, unknown_key
from nnexp.config import FLAGS, Config, check_dataset_name, default_values
from nnexp.tracking.location import Location

if TYPE_CHECKING:
    from nnexp.study.trial import Trial

HYDRA_MACHINERY = re.compile(r"[+~]*hydra/(launcher|sweeper)=")


@dataclass(frozen=True, slots=True)
class Command:
    """What a command asks for."""

    grid: grid.Grid
    base: DictConfig  # the first job's, with Hydra's own settings
    location: Location
    is_multirun: bool
    is_grid: bool
    needs_hydra: bool  # whether a launcher, sweeper or callback of Hydra's must run the jobs

    def trials(self) -> list[Trial]:
        from nnexp.data.sources import Loader
        from nnexp.study.trial import Trial, checked

        loader = Loader()
        return checked([Trial(config, swept, loader) for config, swept in self.grid])


def read_command(arguments: Arguments) -> Command:
    with _composer(arguments) as composer:
        typed = composer.parse(arguments.overrides)
        base = composer.compose([next(iter(_choices(override)), "") for override in typed])
        is_multirun = arguments.is_multirun or base.hydra.mode == RunMode.MULTIRUN
        is_grid = base.hydra.sweeper._target_.endswith("BasicSweeper")
        listed = composer.listed_in(base) if is_multirun else []
        choices = _choices_by_key([*listed, *typed], is_multirun, is_grid)
        jobs = grid.expand(choices, composer.configure, is_sampled=not is_grid)
        base = composer.compose([lines[0] for lines in choices.values()]) if listed else base
        composer.make_current(base)

    require(isinstance(base.tracking, DictConfig), "tracking", base.tracking, "uri and experiment")
    check_whole("n_jobs", base.n_jobs, 1, optional=True)
    for key in FLAGS:
        check_flag(key, base[key])
    is_local = base.hydra.launcher._target_.endswith("BasicLauncher")
    if is_multirun and not is_local and "${hydra:job.id}" in str(_without_hydra(base)):
        raise InputError(
            "This launcher chooses ${hydra:job.id} only when a job starts, and nnexp checks every "
            "job before that. Use ${hydra:job.num}."
        )
    needs_hydra = bool(base.hydra.callbacks) or (
        is_multirun
        and (not (is_grid and is_local) or any(map(HYDRA_MACHINERY.match, arguments.overrides)))
    )
    location = Location.of(base.tracking.uri, base.tracking.experiment)
    return Command(jobs, base, location, is_multirun, is_grid, needs_hydra)


def read_experiment(name: str) -> tuple[Config, grid.Choices]:
    """For `nnexp.sweep`: an experiment's config, unresolved, and the values that it sweeps."""
    arguments = parse([f"experiment={name}"])
    with _composer(arguments) as composer:
        base = composer.compose(arguments.overrides)
        if not base.hydra.sweeper._target_.endswith("BasicSweeper"):
            raise InputError(f"experiment {name} needs one of Hydra's sweepers: use the command.")
        listed = _choices_by_key(composer.listed_in(base), is_multirun=True, is_grid=True)
        choices = {key: [it.value() for it in composer.parse(listed[key])] for key in listed}
    config: Any = OmegaConf.to_container(_without_hydra(base))
    _check_keys(config)
    return config, choices


def compose_one(arguments: Arguments) -> DictConfig:
    with _composer(arguments) as composer:
        return composer.compose(arguments.overrides)


def resolve(config: DictConfig, keys: Iterable[str], groups: Any) -> tuple[Config, Config]:
    """A job's config, and its values of `keys`. `groups` are the config groups' chosen options."""
    own = _without_hydra(config) if "hydra" in config else config
    values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    for key, value in values.items():  # `${hydra:job.id}` and `${oc.env:...}` always give text
        if isinstance(value, str) and value.isdecimal() and OmegaConf.is_interpolation(own, key):
            values[key] = int(value)
    _check_keys(values)
    return values, {key: groups.get(key, _value_at(values, key)) for key in keys}


def _value_at(config: Any, key: str) -> Any:
    for part in key.split("."):
        config = config.get(part) if isinstance(config, dict) else None
    return config


def _check_keys(config: Config) -> None:
    block = config.get("dataset")
    check_dataset_name(name := block.get("name") if isinstance(block, dict) else block)
    if not isinstance(block, dict):
        raise InputError(
            f"In a YAML file, choose the data with `defaults: [override /dataset: {name}]`."
        )
    known = default_values(str(name)).keys()
    for key in config.keys() - known:
        raise InputError(unknown_key(key))
    for key in known - config.keys():
        raise InputError(f"{key} is missing from the configuration.")
    require(isinstance(config["params"], dict), "params", config["params"], "set as params.NAME")


def _without_hydra(config: DictConfig) -> DictConfig:
    return OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])


class _Composer:
    """Hydra takes over 50 ms to compose. Plain `key=value` overrides go onto a copy instead."""

    def __init__(self, config_name: str) -> None:
        self._config_name = config_name
        self._loader = GlobalHydra.instance().config_loader()
        self._parser = OverridesParser.create(self._loader)
        self._groups = set(self._loader.list_groups(""))
        self._parsed = cache(self._parser.parse_override)
        self._composed = cache(lambda overrides: self.compose(list(overrides)))
        self._resolved = OmegaConf.create()  # its cache gives every job the same `${now:...}`

    def parse(self, overrides: list[str]) -> list[Override]:
        return self._parser.parse_overrides(overrides)

    def listed_in(self, config: DictConfig) -> list[Override]:
        """The sweep that an experiment's file gives."""
        listed = config.hydra.sweeper.get("params") or {}
        return self.parse([f"{key}={value}" for key, value in listed.items()])

    def compose(self, overrides: list[str], number: int = 0) -> DictConfig:
        try:
            config = hydra.compose(
                self._config_name, list(filter(None, overrides)), return_hydra_config=True
            )
        except RecursionError:
            raise InputError("The defaults lists of your YAML files include each other.") from None
        except ValueError as error:  # a malformed defaults list
            raise InputError(explain(error)) from error
        config.hydra.job.id = config.hydra.job.num = number
        self.make_current(config)
        return config

    def make_current(self, config: DictConfig) -> None:
        """Have `${hydra:...}` refer to `config`, and `${now:...}` be as in the jobs so far."""
        HydraConfig.instance().set_config(config)
        OmegaConf.copy_cache(self._resolved, config)

    def configure(self, row: Config, number: int) -> tuple[Config, Config]:
        overrides = list(row.values())
        plain = {line: each for line in overrides if self._is_plain(each := self._parsed(line))}
        shared = self._composed(tuple(line for line in overrides if line not in plain))
        config = _without_hydra(shared)
        OmegaConf.set_struct(config, True)
        changes_keys = any(line[0] in "+~" for line in overrides)
        if changes_keys or "${hydra:" in str([config, overrides]):
            config = _without_hydra(self.compose(overrides, number))
        else:
            for each in plain.values():
                OmegaConf.update(config, each.key_or_group, each.value())
        OmegaConf.copy_cache(self._resolved, config)
        self._resolved = config
        return resolve(config, row, dict(shared.hydra.runtime.choices))

    def _is_plain(self, override: Override) -> bool:
        key = override.key_or_group
        is_special = key in self._groups or key.startswith("hydra") or override.package
        return override.type == OverrideType.CHANGE and not is_special


@contextmanager
def _composer(arguments: Arguments) -> Iterator[_Composer]:
    configs.register(arguments)
    try:
        with hydra.initialize(version_base="1.3", job_name="nnexp"):
            yield _Composer(arguments.config_name)
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(explain(error)) from error


def _choices(override: Override) -> Iterator[str]:
    value, key = override.value(), override.get_key_element()
    if isinstance(value, IntervalSweep):
        return (f"{key}={end}" for end in (value.start, value.end))
    if override.is_sweep_override():
        return (f"{key}={each}" for each in override.sweep_string_iterator())
    return iter([str(override.input_line)])


def _choices_by_key(overrides: list[Override], is_multirun: bool, is_grid: bool) -> grid.Choices:
    """Each choice is an override of its own. Of two overrides of a key, the later counts."""
    by_key = {each.get_key_element().lstrip("+"): each for each in overrides}
    for key, each in by_key.items():
        if not each.is_sweep_override():
            continue
        grid.check_can_be_swept(key)
        if not is_multirun:
            raise InputError(
                f"{each.input_line} is a sweep, so add -m. A list has brackets: hidden=[64,32]."
            )
        if is_grid and each.is_interval_sweep():
            raise InputError(
                f"{each.input_line} needs a sweeper that samples; see experiment=search."
            )
        if isinstance(steps := each.value(), RangeSweep):  # it may be too long to list
            require(steps.step != 0, key, each.input_line, "a range that moves")
            grid.check_size(math.ceil((steps.stop - steps.start) / steps.step))  # type: ignore[operator]
        if not any(_choices(each)):
            raise InputError(f"The sweep is empty: {each.input_line} gives {key} no values.")
    return {key: list(_choices(each)) for key, each in by_key.items()}
