"""Hydra's output folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from omegaconf import OmegaConf

from nnexp.cli.arguments import Arguments
from nnexp.cli.planning import Command
from nnexp.tracking.location import StoreError


@contextmanager
def output_folder(command: Command, arguments: Arguments, start: Path) -> Iterator[Path]:
    """If the store cannot even be opened, nothing is left behind."""
    is_new = not (start / str(_settings(command).dir)).exists()
    folder = _new_folder(command, start)
    try:
        yield folder
    except StoreError:
        if is_new:
            with suppress(OSError):  # it holds something
                os.removedirs(os.path.relpath(folder, start))
        raise
    finally:
        if folder.exists() and not command.needs_hydra:
            _save_config(command, arguments, folder)


def _settings(command: Command) -> Any:
    return command.base.hydra.sweep if command.is_multirun else command.base.hydra.run


def _new_folder(command: Command, start: Path) -> Path:
    """One that is named for the time is made unique, since two commands may share a second."""
    settings = _settings(command)
    folder = start / str(settings.dir)
    try:
        folder.mkdir(parents=True, exist_ok="${now:" not in str(settings))
    except FileExistsError:
        folder = folder.with_name(f"{folder.name}-{uuid4().hex[:6]}")
        folder.mkdir()
    return folder


def _save_config(command: Command, arguments: Arguments, folder: Path) -> None:
    """The record of a command that Hydra would leave, had it launched the jobs itself."""
    config = command.base.copy()
    OmegaConf.set_readonly(config.hydra, False)
    config.hydra.overrides.task = arguments.overrides
    OmegaConf.save(config, folder / ("multirun.yaml" if command.is_multirun else "config.yaml"))
