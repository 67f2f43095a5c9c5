"""What `nnexp.sweep` and `nnexp.load_sweep` return."""

import base64
import os
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from nnexp.checks import InputError
from nnexp.data.settings import FileFormat
from nnexp.data.sources import expand_home
from nnexp.report import comparison, results, terminal
from nnexp.report.advice import keywords_for
from nnexp.report.page import as_html, render, write_report
from nnexp.report.wording import why_no_winner
from nnexp.study.comparing import compare
from nnexp.study.examples import examples_of
from nnexp.study.results import Entry, Sweep

MOST_PLOTTED, MOST_ROWS = 6, 12


class SweepResult:
    """A sweep's answer. In a notebook it shows its verdicts, its winner and its curves."""

    def __init__(
        self, sweep: Sweep, run_with: Callable[[dict[str, Any]], SweepResult] | None = None
    ) -> None:
        self._sweep, self._run_with = sweep, run_with

    @property
    def id(self) -> str:
        """For `load_sweep`, and for the commands `ui`, `report`, `predict` and `export`."""
        return self._sweep.id

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each configuration: its scores, its verdict, its data set and its settings."""
        return results.results_table(self._sweep)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each configuration and repeat."""
        return results.scores_table(self._sweep)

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
        winners = sorted(self._sweep.winners, key=lambda entry: -entry.result.merit)
        return {entry.name: _pipeline_of(entry) for entry in winners}

    @property
    def model(self) -> Pipeline:
        """The winner's fitted pipeline, which takes raw rows. Of several winners, the best."""
        if not self._sweep.winners:
            raise InputError(f"There is no model. {why_no_winner(self._sweep)}")
        return _pipeline_of(max(self._sweep.winners, key=lambda entry: entry.result.merit))

    def predict(
        self, X: Any, threshold: float | None = None, interval: float | None = None
    ) -> pd.DataFrame:
        """What the command `predict` writes, for raw rows or a table's path.

        With `threshold`, the rarer of two classes is the answer from that probability on. With
        `interval`, such as 0.9, a regression gets the columns `low` and `high`.
        """
        from nnexp.data import predicting  # a sweep on a toy set does without the readers

        model, asked = self.model, predicting.Asked(threshold, interval)
        if isinstance(X, str | os.PathLike):
            path = expand_home(os.fspath(X))
            predictions, notes = predicting.predict_file(model, path, FileFormat(), asked)
            predictions = predictions.reset_index(drop=True)
            for note in notes:
                warnings.warn(note, stacklevel=2)
        else:
            predictions = predicting.predict_rows(model, X, asked)
        return predicting.with_typed_classes(predictions, model)

    @property
    def advice(self) -> dict[str, Any]:
        """The changes that the winner's `Next:` makes, for `rerun`. Empty once nothing helps."""
        entries = self._sweep.winners or self._sweep.entries  # all may have diverged
        best = max(entries, key=lambda it: (it.result.merit, bool(it.verdict.advice)), default=None)
        return keywords_for(best, self._sweep) if best else {}

    def rerun(self, **changes: Any) -> SweepResult:
        """The same sweep on the same data, with these keywords changed."""
        if self._run_with is None:
            raise InputError(
                "This sweep had data or objects in memory, which the store does not hold. "
                "Call nnexp.sweep with them."
            )
        return self._run_with(changes)

    def compare(self, key: str, baseline: Any = None) -> pd.DataFrame:
        """Each other value of a swept key against `baseline`, by default its first value.

        A row for each value and `dataset` has the paired `difference` (above 0 is better), its 95%
        interval from `low` to `high`, and `p`. Other swept keys are tuned for each value.
        """
        return comparison.as_frame(compare(self._sweep, key, baseline))

    def plot(self) -> Any:
        """Training and validation curves of up to six networks, as a matplotlib figure."""
        from nnexp.report.display import plot_entries

        if not (entries := [entry for entry in self._sweep.entries if entry.result.epochs]):
            raise InputError(f"There are no curves. {why_no_winner(self._sweep)}")
        return plot_entries(examples_of(entries, MOST_PLOTTED))

    def report(self, path: str | os.PathLike[str] = "report.html") -> Path:
        """Write the page. A path that does not end in .html is a folder, for the figures too."""
        path = Path(path)
        if not self._sweep.entries:
            raise InputError(f"There is nothing to report. {why_no_winner(self._sweep)}")
        if path.suffix not in (".html", ".htm"):
            return write_report(self._sweep, path, figures=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(as_html(self._sweep), "utf-8")
        return path

    def __repr__(self) -> str:
        return terminal.as_text(self._sweep)

    def _repr_html_(self) -> str:
        sweep, images = self._sweep, []
        if any(entry.result.epochs for entry in sweep.entries):
            png = base64.b64encode(self.plot()._repr_png_()).decode()
            images = [{"src": f"data:image/png;base64,{png}"}]
        rows = sweep.entries if len(sweep.entries) <= MOST_ROWS else sweep.ranked()
        return render("summary.html", sweep, rows=rows, rows_open=MOST_ROWS, images=images)


def _pipeline_of(winner: Entry) -> Pipeline:
    if winner.pipeline is None:
        raise InputError(
            f"The model of {winner.name} needs code from the store. If you trust whoever can "
            "write there, use nnexp.load_sweep(..., trust=True)."
        )
    return winner.pipeline
