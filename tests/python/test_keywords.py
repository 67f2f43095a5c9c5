"""`nnexp.sweep` without MLflow: what it takes, and what it gives."""

import math
import os
import signal
import sys
import threading
import warnings
from _thread import interrupt_main
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from studies import run
from threadpoolctl import threadpool_info

import nnexp
from nnexp.report.results import results_table

SCORES = ["train_score", "val_score", "test_score", "verdict", "winner"]
X, y = load_iris(return_X_y=True)


def sweep(*data, **keys):
    return nnexp.sweep(*data, **{"epochs": 20, "repeats": 2, "tracking": False} | keys)


def by_command(command):
    return results_table(run(f"-m epochs=20 repeats=2 {command}"))[SCORES]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    size = rng.normal(size=120).round(3)
    return pd.DataFrame(
        {
            "size": np.where(np.arange(120) % 11, size, np.nan),
            "colour": rng.choice(["red", "blue", None], 120),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=120), "D"),
            "kind": np.where(size > 0, "large", "small"),
        },
        index=rng.permutation(120),
    )


@pytest.mark.parametrize(("name", "load"), [("iris", load_iris), ("diabetes", load_diabetes)])
def test_arrays_and_a_name_give_the_numbers_of_the_command(name, load):
    expected = by_command(f"dataset={name} hidden=0,[4,2] width=2,4")
    for data in (load(return_X_y=True), [name]):
        found = sweep(*data, hidden=[0, (4, 2)], width=np.array([2, 4]))
        pd.testing.assert_frame_equal(found.results[SCORES], expected)


def test_frame_path_and_function_give_the_numbers_of_the_command(frame, here, monkeypatch):
    frame.to_csv("t.csv", index=False)
    Path("my_data.py").write_text(
        "import pandas\ndef load(): return pandas.read_csv('t.csv'), None"
    )
    monkeypatch.syspath_prepend(here)
    expected, before = by_command("dataset.path=t.csv hidden=0,1"), frame.copy()
    pd.testing.assert_frame_equal(by_command("dataset=my_data.load hidden=0,1"), expected)
    for data in ([frame, "kind"], [frame.drop(columns="kind"), frame.kind], [Path("t.csv")]):
        found = sweep(*data, hidden=range(2))
        pd.testing.assert_frame_equal(found.results[SCORES], expected)
        assert np.mean(found.model.predict(frame) == frame.kind) > 0.8
    pd.testing.assert_frame_equal(frame, before)
    assert clone(found.model).fit(frame, frame.kind).score(frame, frame.kind) > 0.8
    assert {path.name for path in here.iterdir()} <= {"t.csv", "my_data.py", "__pycache__"}


def test_a_file_that_changed_is_read_again(frame, here):
    for n_rows in (120, 60):
        frame[:n_rows].to_csv("t.csv", index=False)
        assert sweep("t.csv")._sweep.entries[0].result.data.n_rows == n_rows


def test_sparse_inputs_and_text_labels():
    names = np.array(["a", "b", "c"])[y]
    found = sweep(sparse.csc_matrix(X), names, epochs=200)
    assert found.model.score(sparse.csr_array(X), names) > 0.9


def test_own_activations_are_told_apart_by_what_they_do():
    def scaled(k):
        return lambda z: k * math.tanh(z), lambda z: k * (1 - math.tanh(z) ** 2)

    results = sweep(X, y, activation=["tanh", scaled(1), scaled(0.01)]).results
    assert results.name.is_unique
    assert results.best_val_loss[1] == pytest.approx(results.best_val_loss[0], rel=1e-3)
    assert results.best_val_loss[2] > 1.5 * results.best_val_loss[0]


def test_tables_hold_every_setting_and_agree_with_each_other():
    one, other = sweep("moons", noise=[0.1, 0.3]), sweep(X, y, l2=0.01)
    joined = pd.concat([one.results, other.results])
    assert joined.l2.tolist() == [0, 0, 0.01]
    assert joined.dataset.nunique() == 2
    assert joined[["hidden", "epochs", "seed", "metric"]].notna().all(axis=None)
    last = one.curves.query("epoch == 20").groupby("name").val_score.mean()
    np.testing.assert_allclose(last[one.results.name], one.results.val_score)
    baselines = one.references.query("model == 'the trivial baseline'")
    assert baselines[["dataset.noise", "val_score"]].to_numpy().tolist() == [[0.1, 0.5], [0.3, 0.5]]


def test_experiment_with_its_own_keys_and_the_callers():
    found = sweep(experiment="regimes", width=[1, 4], noise=0.1)
    expected = by_command("experiment=regimes width=1,4 dataset.noise=0.1")
    pd.testing.assert_frame_equal(found.results[SCORES], expected)
    assert sweep(X, y, experiment="xor").results.name.tolist() == ["hidden=0", "hidden=1"]


def test_next_step_is_a_rerun_of_the_winner_on_the_same_data():
    found = sweep(X, y, hidden=[(4, 2), (1, 1, 1)], epochs=1, references="none")
    (winner,) = found.results.query("winner").itertuples()
    assert winner.next_command.startswith("sweep.rerun(hidden=")
    followed = eval(winner.next_command, {"sweep": found}).results
    assert followed.val_score.tolist() == found.rerun(**found.advice).results.val_score.tolist()
    assert f"reaches {followed.val_score.item():.3f}" in winner.reason
    assert len(found.rerun(epochs=2).results) == 2


def test_it_shows_itself_plots_and_reports(here):
    found = sweep("xor", hidden=[0, 1], epochs=100)
    for text in (repr(found), found._repr_html_(), found.report("a/b.html").read_text("utf-8")):
        assert "Winner: hidden=1" in text
        assert "underfit" in text
    curve = found.curves.query("hidden == 0").groupby("epoch").train_loss.mean()
    np.testing.assert_allclose(found.plot().axes[0].lines[0].get_ydata(), curve, rtol=1e-6)
    assert [path.as_posix() for path in Path().rglob("*.*")] == ["a/b.html"]


def test_results_keep_their_columns_when_every_network_diverges():
    diverged = sweep("diabetes", optimizer="sgd", learning_rate=[100, 1000])
    assert set(diverged.results) == set(sweep("diabetes", learning_rate=[0.1, 0.01]).results)
    with pytest.raises(ValueError, match="2 of 2 configurations diverged"):
        _ = diverged.model


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        ((X, y), {"widht": 3}, "widht is not a keyword.*Did you mean width"),
        ((X, y), {"hidden": [1, -1]}, "hidden must be"),
        ((X, y), {"width": []}, "width must be"),
        ((X, y), {"task": "ranking"}, "^task must be"),
        ((X, y), {"noise": 0.1}, "noise does not apply"),
        ((X, y), {"n_jobs": [1, 2]}, "n_jobs cannot be swept"),
        ((X, y), {"width": range(1, 10**9)}, "limit is 20,000"),
        ((X, y), {"experiment": "dept"}, "Did you mean depth"),
        ((X, y[:9]), {}, "y must have a value for each of 150 rows"),
        ((X[:, 0], y), {}, "X must have shape"),
        ((X,), {}, "y must be the targets"),
        (("iriss",), {}, "Did you mean iris"),
        ((pd.DataFrame(X), "kind"), {}, "^target: there is no column 'kind'"),
    ],
    ids=range(13),
)
def test_bad_input_names_the_keyword(data, keys, message):
    with pytest.raises(ValueError, match=message):
        sweep(*data, **keys)


def process_state():
    return (
        dict(os.environ),
        list(warnings.filters),
        list(sys.path),
        signal.getsignal(signal.SIGINT),
        [library["num_threads"] for library in threadpool_info()],
        set(threading.enumerate()),
        psutil.Process().children(),
    )


@pytest.mark.parametrize("tracking", [False, True])
@pytest.mark.slow
def test_interrupt_leaves_nothing_changed_or_running_and_the_next_call_works(here, tracking):
    sweep(X, y)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    before = process_state()
    (timer := threading.Timer(6 if tracking else 1, interrupt_main)).start()
    with pytest.raises(KeyboardInterrupt):
        sweep("digits", width=512, epochs=[1, 10**6], tracking=tracking)
    timer.join()
    assert process_state() == before
    again = sweep("digits", width=512, epochs=[1], tracking=tracking, resume=True)
    assert process_state() == before
    assert len(again.results) == 1


def test_odd_but_ordinary_frames(frame):
    frame["wait"] = pd.to_timedelta(np.arange(120) % 7, "min")
    frame["code"] = pd.Series(["01", "02", None] * 40, frame.index, "str")
    labels = pd.Categorical((frame.pop("kind") == "large").astype(int))
    model = sweep(frame, labels, epochs=100).model
    assert model.score(frame, np.asarray(labels)) > 0.8
    assert "code" in model["clean"].categories
    nested = pd.DataFrame(X, columns=pd.MultiIndex.from_product([["a", "b"], ["x", "y"]]))
    assert sweep(nested, y, epochs=100).model.score(nested, y) > 0.9
    numbers = pd.DataFrame(X[:, :2], columns=["a", "b"])
    assert sweep(numbers, X[:, 2:], epochs=100).model.score(numbers[["b", "a"]], X[:, 2:]) > 0.6


@pytest.mark.parametrize("names", [("2", "10"), ("true", "false"), ("Bold", "bold")])
@pytest.mark.parametrize("kind", [pd.DataFrame, np.asarray])
def test_text_labels_come_back_as_the_same_text(names, kind):
    labels = np.where(y == 0, *names)
    assert np.mean(sweep(kind(X), labels, epochs=50).model.predict(kind(X)) == labels) > 0.95


def test_spellings_that_are_merged_are_named(capsys):
    sweep(pd.DataFrame(X), np.array(["other", "BRCA", "BRCA", "Brca"])[np.arange(len(X)) % 4])
    assert "other spellings of a class: Brca." in capsys.readouterr().out


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_rerun_has_the_data_as_it_was_although_the_caller_changed_it(iris, form):
    X, y = form(iris[0]), iris[1].copy()
    found = nnexp.sweep(X, y, epochs=5, repeats=2, references="none", tracking=False)
    X[:], y[:] = 0, y[::-1].copy()
    assert found.rerun().scores.equals(found.scores)
