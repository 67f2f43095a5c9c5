"""The saved model, through MLflow's own loaders and server, and exported."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
import sklearn
from bs4 import BeautifulSoup
from command import client_of, free_port, nnexp, runs_in, served
from markdown_it import MarkdownIt
from mlflow import pyfunc
from mlflow.models import Model
from mlflow.pyfunc.scoring_server import parse_csv_input
from sklearn.datasets import load_iris
from studies import run

from nnexp import sweep
from nnexp.tracking import models
from nnexp.tracking.location import StoreError
from nnexp.tracking.packing import pack, unpack


def packed(command):
    (entry,) = run(f"{command} repeats=1").entries
    return pack(entry.pipeline, entry.trial.dataset, "name", "about")


def test_toy_model_takes_arrays_and_columns_in_any_order(tmp_path):
    models.save(packed("dataset=iris"), tmp_path / "model", Model())
    model = pyfunc.load_model(tmp_path / "model")
    X, y = load_iris(return_X_y=True, as_frame=True)
    assert np.mean(model.predict(X.to_numpy()) == y) > 0.9
    assert (model.predict(X.iloc[:, ::-1]) == model.predict(X.to_numpy())).all()
    assert len(model.predict(X.astype(int))) == 150


def test_model_of_a_frame_with_numbered_columns_takes_that_frame(tmp_path):
    X, y = load_iris(return_X_y=True)
    (entry,) = sweep(pd.DataFrame(X), y, repeats=1, tracking=False)._sweep.entries
    models.save(pack(entry.pipeline, entry.trial.dataset, "", ""), tmp_path / "model", Model())
    model = pyfunc.load_model(tmp_path / "model")
    for rows in (X, pd.DataFrame(X), pd.DataFrame(X).rename(columns=str)):
        assert np.mean(model.predict(rows) == y) > 0.9


@pytest.mark.parametrize(
    "codes", [["01", "02", "03"], ["01", "02", None], ["007", "1.50", "A2"], ["01", "1", "02"]]
)
def test_codes_keep_their_meaning_in_a_served_csv_and_as_categories(tmp_path, codes):
    table = pd.DataFrame({"code": codes * 30, "x": np.arange(90) / 7, "y": list("pqr") * 30})
    table.to_csv(path := tmp_path / "t.csv", index=False)
    models.save(packed(f"dataset.path={path} epochs=5"), tmp_path / "model", Model())
    model, odds = pyfunc.load_model(tmp_path / "model"), {"probabilities": True}
    rows = table[:2]  # they look like numbers
    expected = model.get_raw_model().predict_proba(rows)
    served = parse_csv_input(io.StringIO(rows.to_csv()), model.metadata.get_input_schema())
    np.testing.assert_array_equal(model.predict(served, odds), expected)
    if not {"1", "1.50"} & set(codes):
        as_category = rows.astype({"code": "category"})
        np.testing.assert_array_equal(model.predict(as_category, odds), expected)


def test_a_tables_columns_are_required_and_may_have_gaps(tmp_path):
    (path := tmp_path / "t.csv").write_text("size,colour,y\n" + "1.5,red,p\n2.5,blue,q\n" * 15)
    models.save(packed(f"dataset.path={path} epochs=5"), tmp_path / "model", Model())
    model = pyfunc.load_model(tmp_path / "model")
    assert model.metadata.get_input_schema().required_input_names() == ["size", "colour"]
    rows = pd.DataFrame({"size": [np.nan, 2.5], "colour": ["red", None]})
    for some in (rows, rows[:1], rows[1:]):
        assert list(model.predict(some)) == list(model.get_raw_model().predict(some))


def test_model_of_categories_alone_shows_in_a_notebook(tmp_path):
    (path := tmp_path / "t.csv").write_text("colour,y\n" + "red,p\nblue,q\ngreen,p\n" * 10)
    assert "OneHotEncoder" in unpack(packed(f"dataset.path={path}").content)._repr_html_()


def test_tables_model_names_its_inputs_and_ignores_a_global_output_setting(tmp_path):
    (path := tmp_path / "t.csv").write_text("size,colour,y\n" + "1.5,red,p\n2.5,blue,q\n" * 15)
    pipeline = unpack(packed(f"dataset.path={path}").content)
    names = ["numbers__size", "categories__colour_blue", "categories__colour_red"]
    assert list(pipeline[:-1].get_feature_names_out()) == names
    expected = pipeline.predict_proba(table := pd.read_csv(path))
    with sklearn.config_context(transform_output="pandas"):
        assert (pipeline.predict_proba(table) == expected).all()


@pytest.mark.slow
def test_the_manuals_way_to_log_an_estimator_works(tmp_path):
    """In a process of its own, since it sets MLflow's global state."""
    manual = (Path(__file__).parents[2] / "docs/mlflow.md").read_text("utf-8")
    example = manual.partition("## Logging an estimator yourself")[2].split("```")[1]
    check = "print((loaded.predict_proba(X) == network.predict_proba(X)).all())"
    program = example.removeprefix("python") + check
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert said.splitlines()[-1] == "True"
    assert [model.name for model in client_of(tmp_path).search_logged_models(["0"])] == ["network"]


def test_damaged_model_is_named():
    with pytest.raises(StoreError, match="damaged"):
        unpack(packed("dataset=iris").content[:1000])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A winner with the user's own activation, whose label depends on a code such as 01."""
    work, rng = tmp_path_factory.mktemp("work"), np.random.default_rng(0)
    table = pd.DataFrame({"code": rng.choice(["01", "02", "03", "04"], 200)})
    table["share"] = [f"{n}%" for n in rng.integers(100, size=200)]
    table["day"] = rng.choice(pd.date_range("2024-01-01", periods=300).astype(str), 200)
    table["y"] = np.where(table.code.isin(["01", "04"]), "yes", "no")
    table.to_csv(work / "t.csv", index=False)
    (work / "mine.py").write_text("soft = (lambda z: z / (1 + abs(z)), lambda z: (1 + abs(z))**-2)")
    nnexp(work, "dataset.path=t.csv activation=mine.soft")
    away = tmp_path_factory.mktemp("away")
    nnexp(work, f"export {away / 'model'}")
    shutil.copy(work / "t.csv", away)
    return work, away, table


@pytest.mark.slow
def test_logged_model_is_named_and_described(exported):
    (run,), (model,) = runs_in(exported[0]), client_of(exported[0]).search_logged_models(["1"])
    assert model.name.startswith("t_csv")
    assert model.params["activation"] == "mine.soft"
    assert "Predicts y" in model.tags["mlflow.note.content"]
    metrics = {metric.key: metric.value for metric in model.metrics}
    assert metrics.items() <= run.data.metrics.items()
    assert {"summary/val_score", "summary/test_score"} <= metrics.keys()
    assert "there already" in nnexp(exported[0], "export mlartifacts", exit_code=2).stderr


@pytest.mark.slow
def test_served_model_reads_codes_in_csv_and_gives_probabilities(exported):
    _, away, table = exported
    port = free_port()
    with served(away, "models serve -m model --env-manager local", port):

        def ask(**request):
            answer = requests.post(f"http://127.0.0.1:{port}/invocations", timeout=120, **request)
            assert answer.ok, answer.text
            return answer.json()["predictions"]

        as_csv = ask(data=table.to_csv(index=False), headers={"Content-Type": "text/csv"})
        assert as_csv == table.y.tolist()
        rows = {"dataframe_records": table.to_dict("records")}
        probabilities = pd.DataFrame(ask(json=rows | {"params": {"probabilities": True}}))
        assert probabilities.idxmax(axis=1).tolist() == as_csv
        example = (away / "model/serving_input_example.json").read_text()
        assert ask(data=example, headers={"Content-Type": "application/json"}) == as_csv[:3]


@pytest.mark.slow
def test_export_installs_and_predicts_in_a_new_environment(exported):
    _, away, table = exported
    if not shutil.which("uv"):
        pytest.skip("uv is not installed")

    def call(*words):
        return subprocess.run(words, cwd=away, check=True, stdout=subprocess.PIPE, text=True).stdout

    call(sys.executable, "-m", "venv", "--without-pip", "new")
    call("uv", "pip", "install", "-q", "--python", "new", "-r", "model/requirements.txt")
    python = [str(away / "new/bin/python"), "-I"]
    output = call(*python, "-m", "nnexp", "predict", "t.csv", "--model", "model")
    assert pd.read_csv(io.StringIO(output)).y.tolist() == table.y.tolist()
    program = "import mlflow.sklearn as s; print(*s.load_model('model').classes_)"
    assert call(*python, "-c", program).split() == ["no", "yes"]
    assert not (away / "mlflow.db").exists()


@pytest.mark.slow
def test_users_names_are_not_markdown_in_a_description_or_a_readme(tmp_path):
    name = "![a](b) <img src=c> *d*"
    pd.DataFrame({f"x {name}": np.arange(40) / 7, name: ["p", "q"] * 20}).to_csv(
        tmp_path / "t.csv", index=False
    )
    nnexp(tmp_path, "dataset.path=t.csv epochs=2 repeats=1")
    nnexp(tmp_path, "export out")
    (model,) = client_of(tmp_path).search_logged_models(["1"])
    for text in (
        model.tags["mlflow.note.content"],
        (tmp_path / "out/README.md").read_text("utf-8"),
    ):
        shown = BeautifulSoup(MarkdownIt().render(text), "html.parser")
        assert f"Predicts {name}." in shown.text
        assert not shown.select("img, em")
