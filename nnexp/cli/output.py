"""Hydra's output folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from omegaconf import OmegaConf

from nnexp.cli.arguments import Arguments
from nnexp.cli.planning import Plan
from nnexp.tracking.location import StoreError


@contextmanager
def output_folder(plan: Plan, arguments: Arguments, start: Path) -> Iterator[Path]:
    """If the store cannot even be opened, nothing is left behind."""
    is_new = not (start / str(_settings(plan).dir)).exists()
    folder = _new_folder(plan, start)
    try:
        yield folder
    except StoreError:
        if is_new:
            with suppress(OSError):  # it holds something
                os.removedirs(os.path.relpath(folder, start))
        raise
    finally:
        if folder.exists() and not plan.needs_hydra:
            _save_config(plan, arguments, folder)


def _settings(plan: Plan) -> Any:
    return plan.base.hydra.sweep if plan.is_multirun else plan.base.hydra.run


def _new_folder(plan: Plan, start: Path) -> Path:
    """One that is named for the time is made unique, since two commands may share a second."""
    settings = _settings(plan)
    folder = start / str(settings.dir)
    try:
        folder.mkdir(parents=True, exist_ok="${now:" not in str(settings))
    except FileExistsError:
        folder = folder.with_name(f"{folder.name}-{uuid4().hex[:6]}")
        folder.mkdir()
    return folder


def _save_config(plan: Plan, arguments: Arguments, folder: Path) -> None:
    """The record of a command that Hydra would leave, had it launched the jobs itself."""
    config = plan.base.copy()
    OmegaConf.set_readonly(config.hydra, False)
    config.hydra.overrides.task = arguments.overrides
    OmegaConf.save(config, folder / ("multirun.yaml" if plan.is_multirun else "config.yaml"))
