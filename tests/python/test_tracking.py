"""`nnexp.sweep` with MLflow, beside the command and the user's own MLflow session."""

import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import warnings
from _thread import interrupt_main
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from command import QUICK, client_of, runs_in
from command import nnexp as command
from nbclient import NotebookClient
from sklearn.datasets import load_iris

import nnexp
from nnexp.tracking.store import MlflowStore

X, y = load_iris(return_X_y=True)
OWN_SESSION = """
import mlflow, nnexp
mlflow.set_tracking_uri("sqlite:///mine.db")
with mlflow.start_run() as mine:
    nnexp.sweep("iris", epochs=2, repeats=1)
    assert mlflow.active_run().info.run_id == mine.info.run_id
    assert not mlflow.get_run(mine.info.run_id).data.params
"""


@pytest.mark.slow
def test_sweep_resumes_and_comes_back_whole(here, capsys):
    keys = {"epochs": 9, "activation": (lambda z: np.sin(z), lambda z: np.cos(z))}
    first = nnexp.sweep(X, y, hidden=[0, 1], **keys)
    wider = nnexp.sweep(X, y, hidden=[0, 1, 2], resume=True, **keys)
    assert "2 of 3 configurations are done" in capsys.readouterr().out
    assert wider.id == first.id
    assert {run.info.run_id for run in runs_in(here)} == set(wider.results.run_id)
    with pytest.raises(ValueError, match="trust=True"):
        _ = nnexp.load_sweep().model
    loaded = nnexp.load_sweep(trust=True)
    for table in ("results", "curves", "references"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(wider, table))
    np.testing.assert_array_equal(loaded.model.predict_proba(X), wider.model.predict_proba(X))
    assert repr(loaded) == repr(wider)


@pytest.mark.slow
def test_users_tracking_uri_is_honoured_and_their_run_left_alone(here):
    subprocess.run([sys.executable, "-c", OWN_SESSION], check=True)
    assert len(runs_in(f"sqlite:///{here}/mine.db", "FINISHED")) == 1
    assert not Path("mlflow.db").exists()


@pytest.mark.slow
def test_latest_is_the_users_own_last_started_or_resumed(here):
    def sweep_id(words, user="ada"):
        return command(here, words, LOGNAME=user).stdout.split("Sweep:")[1].split()[0]

    first = sweep_id(f"-m {QUICK} hidden=0,1")
    second = sweep_id(f"{QUICK} width=3")
    assert sweep_id(f"-m {QUICK} hidden=0,1 resume=true") == first
    others = sweep_id(f"-m {QUICK} hidden=0,1 resume=true", "bob")
    assert [sweep_id("report"), sweep_id("report", "bob")] == [first, others]

    (unfinished,) = [run for run in runs_in(here) if run.data.tags["sweep"] == second]
    client_of(here).update_run(unfinished.info.run_id, "KILLED")
    listed = command(here, "list").stdout
    heads = [line.split() for line in listed.splitlines() if not line.startswith(" ")]
    assert [(words[0], *words[3:5]) for words in heads] == [
        (others, "bob", "finished"),
        (first, "ada", "finished"),
        (second, "ada", "unfinished,"),
    ]
    assert "Winner: hidden=" in listed


@pytest.mark.slow
def test_stored_run_runs_again_from_its_config(here):
    command(here, f"{QUICK} width=3 l2=0.01")
    (config,) = here.glob("mlartifacts/*/*/artifacts/config.yaml")
    command(here, f"--config-dir {config.parent}")
    first, again = runs_in(here)
    assert again.data.metrics == first.data.metrics


@pytest.mark.slow
def test_rewording_a_verdict_does_not_force_retraining(here):
    for name in ("nnexp", "conf", "experiments"):
        shutil.copytree(Path(__file__).parents[2] / name, here / name)
    command(here, QUICK)
    for path in here.glob("nnexp/verdicts/*.py"):
        path.write_text(path.read_text("utf-8") + "# reworded\n", "utf-8")
    assert "1 of 1 configurations are done" in command(here, f"{QUICK} resume=true").stdout


@pytest.mark.slow
def test_example_notebook_runs_in_a_real_kernel(here):
    notebook = nbformat.read(Path(__file__).parents[2] / "docs/example.ipynb", 4)
    NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [
        output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})
    ]
    assert "Winner: hidden=" in pages[0]
    assert "<img" in pages[0]
    assert "100%" in str(outputs)
    assert "Warning" not in str(outputs)


INTERRUPTED = """
import _thread, threading
from nnexp import sweep
sweep("iris", epochs=2, tracking=False)
threading.Timer(3, _thread.interrupt_main).start()
sweep("digits", width=512, epochs=10**5, tracking=False)
"""


@pytest.mark.slow
def test_a_notebook_shows_an_interrupt_in_a_line_and_no_progress_as_an_error(here):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(INTERRUPTED)])
    NotebookClient(notebook, timeout=300, allow_errors=True).execute()
    outputs = notebook.cells[0].outputs
    (error,) = [output for output in outputs if output.output_type == "error"]
    assert (error.ename, error.traceback) == ("KeyboardInterrupt", ["Interrupted."])
    assert "Training" in str(outputs)
    assert [output for output in outputs if output.get("name") == "stderr"] == []


OWN_CODE = """
import pathlib
from sklearn.datasets import load_iris
from sklearn.metrics import accuracy_score, make_scorer
pathlib.Path("imported").touch()
leaky = (lambda z: z if z > 0 else z / 9, lambda z: 1.0 if z > 0 else 1 / 9)
flowers = lambda: load_iris(return_X_y=True)
score = make_scorer(accuracy_score)
"""
OPEN_STORE = """
import os, nnexp
found = nnexp.load_sweep()
assert len(found.results) == len(nnexp.load_results()) == 2 and len(found.curves)
found.report(), found._repr_html_()
try:
    found.model
except ValueError as error:
    print(error)
assert not os.path.exists("imported")
"""


def python(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True)


@pytest.mark.slow
def test_no_code_that_a_store_holds_or_names_runs_unless_it_is_trusted(here):
    Path("mine.py").write_text(OWN_CODE)
    Path("new.csv").write_text("0,1,2,3\n5,3.5,1.4,0.2\n")
    own = "activation=mine.leaky dataset=mine.flowers metric=mine.score"
    command(here, f"-m {own} hidden=1,2 repeats=2")
    Path("imported").unlink()
    assert python(OPEN_STORE) == ""  # the user has the module
    for words in ("list", "report", "export out"):
        command(here, words)
    Path("mine.py").unlink()
    assert "trust=True" in python(OPEN_STORE)
    assert "--model" in command(here, "predict new.csv", exit_code=2).stderr
    assert not Path("imported").exists()
    trusting = "import nnexp; print(nnexp.load_sweep(trust=True).model.predict([[5, 3, 1, 0]]))"
    assert python(trusting) == "[0]\n"

    Path("mine.py").write_text(OWN_CODE)
    Path("imported").unlink()
    for run in runs_in(here):  # as in a sweep that was stopped, which is judged as it is read
        client_of(here).delete_tag(run.info.run_id, "nnexp.verdict")
    assert python(OPEN_STORE) == ""


@pytest.mark.slow
def test_failed_report_costs_no_result(here, monkeypatch, capsys):
    monkeypatch.setattr("nnexp.report.page.as_html", lambda *_, **__: 1 / 0)
    found = nnexp.sweep(X, y, width=range(1, 9), epochs=2, repeats=1)
    assert "The report failed: ZeroDivisionError" in capsys.readouterr().err
    loaded = nnexp.load_sweep()
    pd.testing.assert_frame_equal(loaded.results, found.results)
    np.testing.assert_array_equal(loaded.model.predict(X), found.model.predict(X))


@pytest.mark.slow
def test_second_stop_loses_no_finished_run(here, monkeypatch, capsys):
    save, saved = MlflowStore.save, []

    def stop_twice_after_five(store, sweep, entry):
        saved.append(save(store, sweep, entry))
        if len(saved) == 5:
            threading.Timer(0.3, interrupt_main).start()
            interrupt_main()

    with monkeypatch.context() as patch:
        patch.setattr(MlflowStore, "save", stop_twice_after_five)
        patch.setattr("nnexp.tracking.store.GRACE_SECONDS", 1)  # the second Stop falls within it
        patch.setattr("nnexp.tracking.process.StoreProcess.connect", lambda *_, **__: time.sleep(5))
        usual = signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            nnexp.sweep(X, y, width=range(1, 6), epochs=2, repeats=1)
        assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler
    nnexp.sweep(X, y, width=range(1, 6), epochs=2, repeats=1, resume=True)
    assert "5 of 5 configurations are done" in capsys.readouterr().out


def test_overlapping_sweeps_in_threads_leave_the_warning_filters_as_they_were():
    def scorer(has_begun, may_end):
        def score(estimator, X, y):
            has_begun.set()
            assert may_end.wait(120)
            return estimator.score(X, y)

        return score

    def start(*events):
        keys = {"epochs": 1, "repeats": 1, "tracking": False}
        return threads.submit(nnexp.sweep, X, y, metric=scorer(*events), **keys)

    first_began, second_began, first_ended = (threading.Event() for _ in range(3))
    before = list(warnings.filters), warnings.showwarning
    with ThreadPoolExecutor(2) as threads:
        first = start(first_began, second_began)
        assert first_began.wait(120)
        second = start(second_began, first_ended)
        first.result()
        first_ended.set()
        second.result()
    assert (warnings.filters, warnings.showwarning) == before


@pytest.mark.parametrize("name", ["dataset.xlsx", "old/dataset.target.csv", "clean=true.csv"])
def test_message_names_a_file_as_the_user_did(here, name):
    with pytest.raises(ValueError, match=re.escape(name)):
        nnexp.sweep(name, tracking=False)


@pytest.mark.slow
def test_a_resume_leaves_no_stale_cause_and_often_scored_test_rows_are_named(here):
    keys = {"dataset": "spirals", "references": "none", "repeats": 2}
    nnexp.sweep(**keys, epochs=1)
    assert "earlier sweeps" not in repr(nnexp.sweep(**keys, epochs=2))
    third = " ".join(repr(nnexp.sweep(**keys, epochs=[3, 4])).split())
    assert third.count("2 earlier sweeps in this store were scored on these test rows") == 1
    assert "earlier sweeps" not in repr(nnexp.sweep(**keys, epochs=3, seed=1))

    trees = {"dataset": "digits", "estimator": "sklearn.tree.DecisionTreeClassifier"}
    trees |= {"references": "none", "repeats": 2}
    first = nnexp.sweep(**trees, params={"max_depth": [20]})
    assert first.results.cause.tolist() == ["data"]
    resumed = nnexp.sweep(**trees | {"references": ["svm"]}, params={"max_depth": 20}, resume=True)
    assert (resumed.id, resumed.results.cause.isna().all()) == (first.id, True)
    assert "cause" not in client_of(here).get_run(resumed.results.run_id[0]).data.tags
