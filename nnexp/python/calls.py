"""The functions that notebooks and scripts call."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nnexp.checks import InputError, check_flag
from nnexp.config import FLAGS
from nnexp.python.keywords import Call, call_behind, in_keywords, request_of
from nnexp.python.result import SweepResult
from nnexp.quiet import no_warnings
from nnexp.report.page import folder_for, write_report
from nnexp.report.progress import Progress
from nnexp.report.results import results_table
from nnexp.study.results import Entry, Origin, Sweep
from nnexp.study.store import Store
from nnexp.sweeps import ReportError, as_judged, run
from nnexp.tracking.finding import find_sweep
from nnexp.tracking.location import Location
from nnexp.tracking.process import StoreProcess
from nnexp.tracking.reading import model_folder, read_sweep
from nnexp.tracking.store import MlflowStore

STOPPING_SECONDS = 3


def sweep(
    X: Any = None,
    y: Any = None,
    *,
    X_val: Any = None,
    y_val: Any = None,
    experiment: str | os.PathLike[str] | None = None,
    **keys: Any,
) -> SweepResult:
    """Train every combination of `keys`, judge each, and refit the winner.

    Parameters
    ----------
    X : an array, a sparse matrix, a DataFrame, a table's path, or a built-in data set's name.
    y : the targets; or for a DataFrame or a path, the target's column, by default the last.
    X_val, y_val : your own validation rows. All of `X` then trains, and there is no test score.
    experiment : a ready-made study's name, or the path of a YAML file.
    **keys : any key of the command line, with `task` for `dataset.task` and so on. A list, range
        or array is swept, and a tuple is one value. `tracking=False` writes nothing; a string is
        the MLflow store's address.

    Examples
    --------
    >>> found = sweep("xor", hidden=[0, 1], width=8, tracking=False)
    >>> found.results.verdict.tolist()
    ['underfit', 'good']
    """
    X, y, X_val, y_val = map(_as_it_is_now, (X, y, X_val, y_val))
    validation = None if X_val is None and y_val is None else (X_val, y_val)
    return _run(Call(X, y, validation, experiment), keys)


def _as_it_is_now(data: Any) -> Any:
    """For `rerun`, as the caller may change it in place. pandas copies only once that happens."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.copy(deep=False)
    return data.copy() if isinstance(data, np.ndarray | list) or sparse.issparse(data) else data


def _run(call: Call, changes: dict[str, Any]) -> SweepResult:
    with _library_call(), ExitStack() as stack:
        call = call.changed(changes)
        trials, config, spelled = request_of(call)
        for key in FLAGS:
            check_flag(key, config[key])
        location = _location(**config["tracking"]) if config["tracking"] else None
        progress, found = Progress(in_keywords), Sweep(Origin(spelled, is_python=True), len(trials))
        progress.describe_data(trials, changes)
        options = {"n_jobs": config["n_jobs"], "resume": config["resume"]}
        if config["dry_run"]:
            progress.list_trials(trials, location or "memory")
        elif location is None:
            found = run(found, trials, Store(), progress, **options)
        else:
            last = stack.enter_context(ExitStack())
            mlflow = stack.enter_context(StoreProcess())
            folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
            store = stack.enter_context(MlflowStore(mlflow.connect, location, keeps_curves=True))
            last.callback(store.join)
            write_page = partial(write_report, folder=folder, figures=False)
            try:
                found = run(found, trials, store, progress, write_report=write_page, **options)
            except ReportError as error:
                progress.warn(str(error))
                found = error.sweep
        if config["figures"] and found.entries:
            _write_figures(found, progress)
    return SweepResult(found, partial(_run, call))


def load_sweep(
    id: str | None = None,
    uri: str | None = None,
    experiment: str | None = None,
    *,
    trust: bool = False,
) -> SweepResult:
    """A sweep from MLflow, by default the one that you last started or resumed.

    `uri` and `experiment` are the command line's `tracking.uri` and `tracking.experiment`.
    No code from the store runs, such as a winner's own activation, unless you `trust` it.
    """
    check_flag("trust", trust)
    with _library_call(), StoreProcess() as mlflow:
        from nnexp.tracking.packing import NeedsTrustError, load_model  # while MLflow starts

        def with_model(entry: Entry) -> Entry:
            if entry.winner:
                with model_folder(client, entry) as folder, suppress(NeedsTrustError):
                    return replace(entry, pipeline=load_model(folder, trust=trust))
            return entry

        client = mlflow.connect(_location(uri, experiment))
        found = as_judged(read_sweep(client, find_sweep(client, id), with_curves=True))
        found = replace(found, entries=[*map(with_model, found.entries)])
    call = call_behind(found)
    return SweepResult(found, call and partial(_run, call))


def load_results(
    sweep: str | None = None, *, uri: str | None = None, experiment: str = "nnexp"
) -> pd.DataFrame:
    """`load_sweep(...).results`, without reading the curves and the models."""
    with _library_call(), StoreProcess() as mlflow:
        client = mlflow.connect(_location(uri, experiment))
        return results_table(as_judged(read_sweep(client, find_sweep(client, sweep))))


def _write_figures(found: Sweep, progress: Progress) -> None:
    try:
        progress.say(f"Report: {write_report(found, folder_for(found), figures=True)}")
    except Exception as error:  # the caller still gets the result
        progress.warn(f"The figures failed: {error}")


def _location(uri: str | None, experiment: str | None) -> Location:
    mlflow = sys.modules.get("mlflow")
    if uri is None and mlflow and mlflow.is_tracking_uri_set():
        uri = mlflow.get_tracking_uri()
    return Location.of(uri, experiment or "nnexp")


@contextmanager
def _library_call() -> Iterator[None]:
    with no_warnings(), _one_interrupt():
        try:
            yield
        except InputError as error:
            error.args = (in_keywords(str(error)),)
            _shorten_in_ipython(error, f"{type(error).__name__}: {error}")
            raise
        except KeyboardInterrupt as stop:
            _shorten_in_ipython(stop, "Interrupted.")
            raise


def _shorten_in_ipython(error: BaseException, message: str) -> None:
    """It shows these lines in place of the traceback."""
    lines = [message, *getattr(error, "__notes__", [])]
    error._render_traceback_ = lines.copy  # type: ignore[attr-defined]


@contextmanager
def _one_interrupt() -> Iterator[None]:
    """A second Stop would interrupt the saving of finished runs, which the first one began."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    stopping_until = 0.0

    def interrupt(number: int, frame: Any) -> None:
        nonlocal stopping_until
        if time.monotonic() > stopping_until:
            stopping_until = time.monotonic() + STOPPING_SECONDS
            usual(number, frame)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
