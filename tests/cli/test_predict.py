import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from command import nnexp, runs_in

from nnexp import load_sweep

LABELS = np.array(["=cmd|' /C calc'!A0", "Adélie"])
LOAD_MODEL = """
import sys, mlflow, pandas
mlflow.set_tracking_uri("sqlite:///mlflow.db")
model = mlflow.pyfunc.load_model(f"runs:/{sys.argv[1]}/model")
print(*model.predict(pandas.read_csv("données (1).csv")) == "Adélie")
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("predict"), np.random.default_rng(0)
    x, colour = rng.normal(size=300).round(3), rng.choice(["red", "blue"], 300)
    is_adelie = (x > 0) ^ (colour == "red")
    table = pd.DataFrame(
        {"kind": LABELS[is_adelie * 1], "id": range(300), "x": x, "colour": colour}
    )
    table.to_csv(folder / "données (1).csv", index=False)
    (folder / "mine.py").write_text(
        "soft = (lambda z: z / (1 + abs(z)), lambda z: (1 + abs(z)) ** -2)"
    )
    done = nnexp(
        folder,
        "-m dataset=file 'dataset.path=données (1).csv' dataset.target=KIND hidden=0,1 "
        "activation=mine.soft learning_rate=0.03",
    )
    return folder, table, done.stdout


def test_what_was_understood_comes_before_training(trained):
    understood = trained[2].split("configuration")[0]
    for phrase in (
        "300 rows",
        "Target kind: classification",
        "Numbers (1): x",
        "Categories (1): colour",
        "id (an identifier)",
    ):
        assert phrase in understood


def test_predict_matches_columns_by_name_and_writes_labels_as_text(trained):
    folder, table, _ = trained
    new = table[["colour", "id", "x"]].rename(columns=str.upper)
    new.to_csv(folder / "a=b.csv", sep=";", decimal=",", index=False)
    output = pd.read_csv(io.StringIO(nnexp(folder, "predict a=b.csv").stdout))
    assert list(output) == ["kind", f"p({LABELS[0]})", "p(Adélie)"]
    assert set(output.kind) == {f"'{LABELS[0]}", "Adélie"}
    assert np.mean(output.kind.str.removeprefix("'") == table.kind) > 0.95
    np.testing.assert_allclose(output.iloc[:, 1:].sum(axis=1), 1, atol=1e-6)

    (winner,) = [run for run in runs_in(folder) if "winner" in run.data.tags]
    command = [sys.executable, "-c", LOAD_MODEL, winner.info.run_id]
    loaded = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert loaded.split() == [str(flag) for flag in output.kind == "Adélie"]


def test_predict_names_a_missing_column(trained):
    folder, table, _ = trained
    table[["id", "x"]].to_csv(folder / "short.csv", index=False)
    done = nnexp(folder, "predict short.csv", exit_code=2)
    assert (done.stdout, done.stderr) == (
        "",
        "nnexp: short.csv: These columns are missing: colour.\n",
    )


@pytest.mark.slow
def test_latest_sweep_without_a_winner_is_not_passed_over(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n / 7},{n * 1.5}\n" for n in range(60)))
    older = nnexp(tmp_path, "dataset.path=t.csv epochs=2").stdout.split("Sweep:")[1].split()[0]
    nnexp(tmp_path, "dataset.path=t.csv optimizer=sgd learning_rate=1000")
    for words in ("predict t.csv", "export out"):
        refusal = nnexp(tmp_path, words, exit_code=1)
        assert (refusal.stdout, older in refusal.stderr) == ("", True)
        nnexp(tmp_path, f"{words} {older}")


@pytest.mark.slow
def test_threshold_changes_the_answers_and_not_the_probabilities(trained):
    folder, table, _ = trained
    rarer = table.kind.value_counts().idxmin()
    usual, strict = (
        pd.read_csv(io.StringIO(nnexp(folder, f"predict 'données (1).csv' {flag}").stdout))
        for flag in ("", "--threshold 0.99")
    )
    pd.testing.assert_frame_equal(usual.iloc[:, 1:], strict.iloc[:, 1:])
    assert (strict.kind.str.removeprefix("'") == rarer).equals(strict[f"p({rarer})"] >= 0.99)
    assert not usual.kind.equals(strict.kind)


@pytest.mark.slow
def test_intervals_are_the_same_after_a_resume_from_an_export_and_in_python(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    pd.DataFrame({"x": x, "y": x + rng.normal(size=200)}).to_csv(tmp_path / "t.csv", index=False)
    nnexp(tmp_path, "dataset.path=t.csv epochs=5 refit=all")
    written = nnexp(tmp_path, "predict t.csv --interval 0.9").stdout
    assert "1 of 1" in nnexp(tmp_path, "dataset.path=t.csv epochs=5 refit=all resume=true").stdout
    nnexp(tmp_path, "export out")
    assert nnexp(tmp_path, "predict t.csv --interval 0.9 --model out").stdout == written
    assert "fitted on all 200 rows" in " ".join((tmp_path / "out/README.md").read_text().split())
    sweep = load_sweep(uri=f"sqlite:///{tmp_path}/mlflow.db")
    for rows in (tmp_path / "t.csv", pd.read_csv(tmp_path / "t.csv")):
        predictions = sweep.predict(rows, interval=0.9)
        assert list(predictions) == ["y", "low", "high"]
        np.testing.assert_allclose(predictions, pd.read_csv(io.StringIO(written)), atol=1e-6)
