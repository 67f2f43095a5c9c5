"""Hydra's output folder."""

from pathlib import Path
from uuid import uuid4

from omegaconf import OmegaConf

from nnexp.cli.arguments import Arguments
from nnexp.cli.planning import Plan


def new_output_folder(plan: Plan, start: Path) -> Path:
    """One that is named for the time is made unique, since two commands may share a second."""
    settings = plan.base.hydra.sweep if plan.is_multirun else plan.base.hydra.run
    folder = start / str(settings.dir)
    try:
        folder.mkdir(parents=True, exist_ok="${now:" not in str(settings))
    except FileExistsError:
        folder = folder.with_name(f"{folder.name}-{uuid4().hex[:6]}")
        folder.mkdir()
    return folder


def save_config(plan: Plan, arguments: Arguments, folder: Path) -> None:
    """The record of a command that Hydra would leave, had it launched the jobs itself."""
    config = plan.base.copy()
    OmegaConf.set_readonly(config.hydra, False)
    config.hydra.overrides.task = arguments.overrides
    OmegaConf.save(config, folder / ("multirun.yaml" if plan.is_multirun else "config.yaml"))
