"""From each key's choices to a sweep's configurations, for Python and the command line alike."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from nnexp.checks import InputError
from nnexp.config import LIST_KEYS, RUN_KEYS, Config, flatten

MOST_CONFIGURATIONS = 20_000

Choices = dict[str, list[Any]]
Grid = list[tuple[Config, Config]]  # each config, and its values of the swept keys
# From one choice for each key, and the job's number: the config, and what the choices came to.
Configure = Callable[[Config, int], tuple[Config, Config]]


def expand(choices: Choices, configure: Configure, *, is_sampled: bool = False) -> Grid:
    """Every combination. Where a sweeper will sample them, only each choice once, to check it."""
    counts = [len(values) for values in choices.values()]
    check_size(sum(counts) if is_sampled else math.prod(counts))
    keys = [key for key, values in choices.items() if len(values) > 1]
    grid = []
    for number, row in enumerate(_each_once(choices) if is_sampled else _combinations(choices)):
        config, values = configure(row, number)
        grid.append((config, {key: values[key] for key in keys}))
    _check_run_keys([config for config, _ in grid])
    return grid


def with_values(config: Config, values: Config) -> Config:
    """A copy of `config`. `values` are by the command line's keys, such as `dataset.noise`."""
    changed = dict(config)
    for key, value in values.items():
        block, _, name = key.partition(".")
        changed[block] = changed[block] | {name: value} if name else value
    return changed


def check_size(n_configurations: int) -> None:
    if n_configurations > MOST_CONFIGURATIONS:
        raise InputError(
            f"This sweep has {n_configurations:,} configurations, and the limit is "
            f"{MOST_CONFIGURATIONS:,}. Sweep fewer values, or sample as experiment=search does."
        )


def check_can_be_swept(key: str) -> None:
    if key.startswith((*RUN_KEYS, "experiment", "hydra")):
        brackets = f" A list has brackets: {key}=[a,b]." if key in LIST_KEYS else ""
        raise InputError(f"{key} cannot be swept: it holds for the whole sweep.{brackets}")


def _combinations(choices: Choices) -> Iterator[Config]:
    return (dict(zip(choices, row, strict=True)) for row in product(*choices.values()))


def _each_once(choices: Choices) -> Iterator[Config]:
    yield (first := {key: values[0] for key, values in choices.items()})
    for key, values in choices.items():
        yield from (first | {key: value} for value in values[1:])


def _check_run_keys(configs: list[Config]) -> None:
    """An interpolation can make a key differ between jobs although it is not swept."""
    first, *others = (flatten({key: config[key] for key in RUN_KEYS}) for config in configs)
    for other, key in product(others, first):
        if other.get(key) != first[key]:
            raise InputError(
                f"{key} is {first[key]!r} for one job and {other.get(key)!r} for another, but it "
                "holds for the whole sweep. Give it one value, or run a sweep for each."
            )
