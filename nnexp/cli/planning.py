"""Compose a command's configurations with Hydra, and check them all before any is trained."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import product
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

from nnexp.checks import InputError, check_flag, check_whole, require
from nnexp.cli import configs
from nnexp.cli.arguments import Arguments, parse
from nnexp.cli.mistakes import explain, unknown_key
from nnexp.config import RUN_KEYS, check_dataset_name, check_sweep_size, default_values
from nnexp.tracking.location import Location

if TYPE_CHECKING:
    from nnexp.study.trial import Trial

HYDRA_MACHINERY = re.compile(r"[+~]*hydra/(launcher|sweeper)=")


@dataclass(frozen=True, slots=True)
class Job:
    config: dict[str, Any]
    swept: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Plan:
    jobs: list[Job]  # for a sweeper that samples, each key's choices or limits, one key at a time
    base: DictConfig  # the first job's, with Hydra's own settings
    location: Location
    is_multirun: bool
    is_grid: bool
    needs_hydra: bool  # whether a launcher, sweeper or callback of Hydra's must run the jobs

    def trials(self) -> list["Trial"]:
        from nnexp.data.sources import Loader
        from nnexp.study.trial import Trial, checked

        loader = Loader()
        return checked([Trial(job.config, job.swept, loader) for job in self.jobs])


def make_plan(arguments: Arguments) -> Plan:
    with _composer(arguments) as composer:
        typed = composer.parse(arguments.overrides)
        base = composer.compose([next(iter(_choices(override)), "") for override in typed])
        is_multirun = arguments.is_multirun or base.hydra.mode == RunMode.MULTIRUN
        is_grid = base.hydra.sweeper._target_.endswith("BasicSweeper")
        listed = composer.listed_in(base) if is_multirun else []
        overrides = list({each.get_key_element(): each for each in [*listed, *typed]}.values())

        _check_sweeps(overrides, is_multirun, is_grid)
        keys = [each.key_or_group for each in overrides if _count(each) > 1]
        choices = [list(_choices(each)) for each in overrides]
        rows = product(*choices) if is_grid else _one_at_a_time(choices)
        jobs = [composer.job(list(row), keys, number) for number, row in enumerate(rows)]
        base = composer.compose([lines[0] for lines in choices]) if listed else base
        composer.make_current(base)
        _check_run_keys(jobs)

    require(isinstance(base.tracking, DictConfig), "tracking", base.tracking, "uri and experiment")
    check_whole("n_jobs", base.n_jobs, 1, optional=True)
    for key in ("resume", "dry_run"):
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
    return Plan(jobs, base, location, is_multirun, is_grid, needs_hydra)


def read_experiment(name: str) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """For `nnexp.sweep`: an experiment's config, unresolved, and the values that it sweeps."""
    arguments = parse([f"experiment={name}"])
    with _composer(arguments) as composer:
        base = composer.compose(arguments.overrides)
        if not base.hydra.sweeper._target_.endswith("BasicSweeper"):
            raise InputError(f"experiment {name} needs one of Hydra's sweepers: use the command.")
        _check_sweeps(listed := composer.listed_in(base), True, True)
        choices = {
            each.key_or_group: [it.value() for it in composer.parse(list(_choices(each)))]
            for each in listed
        }
    config: Any = OmegaConf.to_container(_without_hydra(base))
    _check_keys(config)
    return config, choices


def compose_one(arguments: Arguments) -> DictConfig:
    with _composer(arguments) as composer:
        return composer.compose(arguments.overrides)


def job_of(config: DictConfig, keys: list[str], groups: Any) -> Job:
    """`groups` are the config groups' chosen options."""
    own = _without_hydra(config) if "hydra" in config else config
    values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    for key, value in values.items():  # `${hydra:job.id}` and `${oc.env:...}` always give text
        if isinstance(value, str) and value.isdecimal() and OmegaConf.is_interpolation(own, key):
            values[key] = int(value)
    _check_keys(values)

    def value_of(key: str) -> Any:
        found = values
        for part in key.split("."):
            found = found.get(part) if isinstance(found, dict) else None
        return groups.get(key, found)

    return Job(values, {key: value_of(key) for key in keys})


def _check_keys(config: dict[str, Any]) -> None:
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

    def job(self, overrides: list[str], keys: list[str], number: int) -> Job:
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
        return job_of(config, keys, dict(shared.hydra.runtime.choices))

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


def _count(override: Override) -> int:
    value = override.value()
    if isinstance(value, RangeSweep):
        require(value.step != 0, override.key_or_group, override.input_line, "a range that moves")
        return max(0, math.ceil((value.stop - value.start) / value.step))  # type: ignore[operator]
    return sum(1 for _ in _choices(override))


def _choices(override: Override) -> Iterator[str]:
    value, key = override.value(), override.get_key_element()
    if isinstance(value, IntervalSweep):
        return (f"{key}={end}" for end in (value.start, value.end))
    if override.is_sweep_override():
        return (f"{key}={each}" for each in override.sweep_string_iterator())
    return iter([str(override.input_line)])


def _check_sweeps(overrides: list[Override], is_multirun: bool, is_grid: bool) -> None:
    for each in filter(Override.is_sweep_override, overrides):
        key = each.key_or_group
        if not is_multirun:
            raise InputError(
                f"{each.input_line} is a sweep, so add -m. A list has brackets: hidden=[64,32]."
            )
        if re.split(r"[./]", key)[0] in (*RUN_KEYS, "experiment", "hydra"):
            raise InputError(f"{key} cannot be swept: it holds for the whole command.")
        if is_grid and each.is_interval_sweep():
            raise InputError(
                f"{each.input_line} needs a sweeper that samples; see experiment=search."
            )
        if _count(each) == 0:
            raise InputError(f"The sweep is empty: {each.input_line} gives {key} no values.")
    check_sweep_size((math.prod if is_grid else sum)(map(_count, overrides)))


def _check_run_keys(jobs: list[Job]) -> None:
    """An interpolation can make a key differ between jobs although it is not swept."""

    def run_keys(job: Job) -> dict[str, Any]:
        block = job.config.get("tracking")
        inner = block if isinstance(block, dict) else {}
        outer = {key: job.config.get(key) for key in RUN_KEYS}
        return {f"tracking.{key}": value for key, value in inner.items()} | outer

    first = run_keys(jobs[0])
    for other in map(run_keys, jobs[1:]):
        for key, value in first.items():
            if other.get(key) != value:
                raise InputError(
                    f"{key} is {value!r} for one job and {other.get(key)!r} for another, but it "
                    "holds for the whole sweep. Give it one value, or run a command for each."
                )


def _one_at_a_time(choices: list[list[str]]) -> Iterator[tuple[str, ...]]:
    first = [lines[0] for lines in choices]
    yield tuple(first)
    for at, lines in enumerate(choices):
        yield from ((*first[:at], line, *first[at + 1 :]) for line in lines[1:])
