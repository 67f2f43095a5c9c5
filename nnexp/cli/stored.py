"""What the commands that read a store share: finding it from the command line."""

from omegaconf import DictConfig

from nnexp.checks import InputError
from nnexp.cli.arguments import parse
from nnexp.cli.planning import compose_one
from nnexp.tracking.location import Location


def find_store(
    words: list[str], most_names: int, *more: str
) -> tuple[Location, list[str], DictConfig]:
    """Where the store is, the words that are not overrides, and the config."""
    overrides = [
        word
        for word in words
        if word.startswith(("tracking.", "dataset.", "experiment=")) and "=" in word
    ]
    names = [word for word in words if word not in overrides]
    if len(names) > most_names:
        raise InputError(f"Cannot use {names[-1]!r} here. See --help.")
    config = compose_one(parse([*overrides, *more]))
    return Location.of(config.tracking.uri, config.tracking.experiment), names, config
