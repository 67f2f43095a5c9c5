"""What `nnexp.sweep` and `nnexp.load_sweep` return."""

import os
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from nnexp.checks import InputError
from nnexp.report import results, terminal
from nnexp.report.page import Report, summary_html
from nnexp.report.processes import FigureWorkers
from nnexp.report.sections import sections_of
from nnexp.study.results import Sweep


class SweepResult:
    """A sweep's answer. In a notebook it shows its verdicts, its winner and its curves."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep

    @property
    def id(self) -> str:
        """For `load_sweep`, and for the commands `ui`, `report`, `predict` and `export`."""
        return self._sweep.id

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each configuration: its scores, its verdict, its data set and its settings."""
        return results.results_table(self._sweep)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each configuration, repeat and epoch."""
        return results.curves_table(self._sweep)

    @cached_property
    def references(self) -> pd.DataFrame:
        """The validation scores of other models, and of the trivial baseline."""
        return results.references_table(self._sweep)

    @property
    def models(self) -> dict[str, Pipeline]:
        """Each data setting's winner, by its configuration's name; the best first."""
        return {entry.name: entry.pipeline for entry in self._sweep.ranked() if entry.winner}

    @property
    def model(self) -> Pipeline:
        """The winner's fitted pipeline, which takes raw rows. Of several winners, the best."""
        if not self.models:
            raise InputError(f"There is no model. {self._sweep.why_no_winner()}")
        return next(iter(self.models.values()))

    def plot(self) -> Any:
        """The first data set's training and validation curves, as a matplotlib figure."""
        from nnexp.report.figures import figure_of

        if not self._sweep.entries or not (
            figure := figure_of("curves", sections_of(self._sweep)[0])
        ):
            raise InputError(f"There are no curves. {self._sweep.why_no_winner()}")
        return figure

    def report(self, path: str | os.PathLike[str] = "report.html") -> Path:
        """Write the page. A path that does not end in .html is a folder, for the figures too."""
        path = Path(path)
        if not self._sweep.entries:
            raise InputError(f"There is nothing to report. {self._sweep.why_no_winner()}")
        with FigureWorkers() as workers, TemporaryDirectory() as scratch:
            if path.suffix not in (".html", ".htm"):
                return Report(self._sweep, path, workers).write()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(Report(self._sweep, Path(scratch), workers).write().read_bytes())
        return path

    def __repr__(self) -> str:
        return terminal.as_text(self._sweep)

    def _repr_html_(self) -> str | None:
        return summary_html(self._sweep) if self._sweep.entries else None
