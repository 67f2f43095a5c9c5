"""`export --onnx`: onnxruntime, given typed columns, against the pipeline's own predictions."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from command import nnexp
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from nnexp import sweep
from nnexp.checks import InputError
from nnexp.data.tables.columns import TableCleaner
from nnexp.engine.activations import ACTIVATIONS
from nnexp.tracking import exporting
from nnexp.tracking.converting import cleaning, estimators
from nnexp.tracking.converting.graph import Graph
from nnexp.tracking.converting.model import to_onnx

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # on gaps and unseen categories


def table(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "mass": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(5, 2, n_rows).round(1)),
            "label": rng.integers(20, size=n_rows).astype(float),  # an output's name
            "town": rng.choice(["Gießen", "São Paulo", "ŁÓDŹ", "St. Ives", "", "a|b"], n_rows),
            "code": rng.choice(["Aa", "AA", "aa"], n_rows),
        }
    )


def signal(X):
    return X.mass.fillna(9) + X.label / 5 + 3 * (X.town == "Gießen") + 2 * (X.code == "AA")


def target(X, kind):
    noisy = signal(X) + np.random.default_rng(1).normal(0, 1, len(X))
    return {
        "two": np.where(noisy > 11, "Rare", "usual"),
        "three": np.array([2.5, 10.5, 3.5])[np.digitize(noisy, [7, 10])].astype(str),
        "number": noisy * 1000 + 1e5,
        "count": np.maximum(noisy - 8, 0).round(),
    }[kind]


def new_rows():
    X = table(200, seed=2)
    X.loc[:3, "town"] = ["never seen", " GIESSEN ", "NA", "st.  ives"]
    X.loc[4:6, "label"] = [np.nan, 60, np.inf]
    X.loc[7, "code"] = ""
    return X


def fitted(X, y, **keys):
    if "estimator" not in keys:
        keys = {"epochs": 15} | keys
    return sweep(X, y, repeats=1, references="none", tracking=False, **keys).model


def run(model, X):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    if not isinstance(X, pd.DataFrame):
        return session.run(None, {"X": X.astype(np.float32)})
    dtypes = {"tensor(float)": np.float32, "tensor(string)": str}
    inputs = {
        it.name: X[[it.name]].to_numpy().astype(dtypes[it.type]) for it in session.get_inputs()
    }
    return session.run(None, inputs)


def assert_agrees(pipeline, X):
    model = to_onnx(pipeline)
    onnx.checker.check_model(model, full_check=True)
    outputs, expected = run(model, X), pipeline.predict(X)
    if hasattr(pipeline, "classes_"):
        assert outputs[0].tolist() == expected.astype(str).tolist()
    else:
        found = outputs[-1].reshape(expected.shape)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * expected.std())
    if hasattr(pipeline, "predict_proba"):
        np.testing.assert_allclose(outputs[-1], pipeline.predict_proba(X), rtol=0, atol=1e-4)
    return outputs


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        *(("two", {"activation": name}) for name in ACTIVATIONS),
        ("three", {"hidden": 3, "residual": True, "ensemble": 2, "bins": 4, "clip": True}),
        ("three", {"loss": "squared_error", "ensemble": 2, "scale": "minmax"}),
        ("number", {"hidden": 0, "scale": "none", "bins": 3}),
        ("count", {"loss": "poisson", "ensemble": 2, "task": "regression"}),
        ("two", {"estimator": "svm"}),
        ("two", {"estimator": make_pipeline(PCA(3), LogisticRegression())}),
        *(
            (kind, {"estimator": name})
            for name in ("linear", "svm", "forest", "boosting")
            for kind in ("three", "number")
        ),
    ],
    ids=str,
)
def test_agrees_with_the_pipeline(kind, keys):
    X = table()
    assert_agrees(fitted(X, target(X, kind), **keys), pd.concat([new_rows(), X]))


def test_label_follows_the_threshold_and_not_the_likeliest_class():
    X = table()
    pipeline = fitted(X, target(X, "two"), metric="balanced_accuracy")
    labels, probabilities = assert_agrees(pipeline, new_rows())
    assert (labels != pipeline.classes_[probabilities.argmax(axis=1)]).any()


def test_estimator_that_needs_its_sparse_rows_dense():
    X = table()
    assert_agrees(
        fitted(X[["town", "code"]], target(X, "number"), estimator="boosting"), new_rows()
    )


def test_count_is_not_below_zero():
    X = table()
    pipeline = fitted(X, target(X, "count"), estimator="linear", task="regression")
    assert assert_agrees(pipeline, new_rows())[0].min() == 0


@pytest.mark.parametrize("estimator", ["network", "boosting", "svm"])
def test_array_with_two_targets(estimator):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    assert_agrees(fitted(X, np.c_[y, X[:, 2] * y], estimator=estimator), X)


@pytest.mark.parametrize("form", [pd.DataFrame, np.float64, np.float32])
def test_boosting_agrees_on_training_rows_with_more_digits_than_float32(form):
    rng = np.random.default_rng(0)
    X = rng.normal([0, 50, -3, 1e4], [1, 2, 10, 300], (1500, 4))
    X[:, 1] = X[:, 1].round(2)
    y = scale(X).sum(axis=1) + rng.normal(size=len(X))
    X = pd.DataFrame(X).add_prefix("x") if form is pd.DataFrame else form(X)
    assert_agrees(fitted(X, y, estimator="boosting", refit="all"), X)


def test_sparse_rows_are_given_dense_and_a_gap_is_an_error():
    X, y = load_iris(return_X_y=True)
    pipeline = fitted(sparse.csr_array(X), y)
    assert_agrees(pipeline, X)
    with pytest.raises(Exception, match="trained without gaps"):
        run(to_onnx(pipeline), X * [1, 1, np.nan, 1])


@pytest.mark.parametrize("saved_as", ["text", "seconds", "spreadsheet days"])
def test_hours_and_weekdays(saved_as):
    moments = pd.Series(pd.date_range("2024-02-10", periods=900, freq="h", unit="s"))
    seconds = moments.astype(int)
    forms = {"seconds": seconds, "spreadsheet days": 25_569 + seconds / 86_400}
    X = pd.DataFrame({"date": forms.get(saved_as, moments.astype(str))})
    X["mass"] = table(900).mass
    pipeline = fitted(
        X, 0.5 + (moments.dt.hour > 11) + 2.0 * (moments.dt.day_of_week > 4), task="regression"
    )
    assert len(pipeline["prepare"]["calendar"].parts_) == 2
    X = X.astype({"date": str})
    X.loc[0, "date"] = ""
    assert_agrees(pipeline, X)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_column_of_many_categories(n_classes):
    ids = np.random.default_rng(0).integers(1300, size=6000)
    X = pd.DataFrame({"shop": [f"Shop {it}" for it in ids], "mass": table(6000).mass})
    pipeline = fitted(X, ids % n_classes, group="none", epochs=2)
    assert "means" in pipeline["prepare"].named_transformers_
    X.loc[0, "shop"] = "new"
    assert_agrees(pipeline, X)


def through_onnx(cleaner, cells):
    graph = Graph(cleaner.columns)
    (column,) = cleaning.cleaned(graph, cleaner).values()
    graph.output("out", column.places(cleaner.seen["x"]) if cleaner.categories else column, 1)
    return run(graph.model(), cells)[0].ravel()


PIECES = [*"aA019. É?\t(Σς\xa0", "no", "No", "yes", "TRUE", "NA", ".0"]
PIECES += ["İzmir", "Maße", "MASSE", "Fußspur"]
TEXTS = st.lists(
    st.lists(st.sampled_from(PIECES), max_size=4).map("".join), min_size=1, max_size=30
)


@given(TEXTS, TEXTS)
@example(["yes", "no", ""], ["TRUE", "0", "1.0", "n", "maybe", "null"])
@example(["01", "002", "2", "0"], ["1", "0001", "02", "2.0", "00"])
@example(["Mr.", "Mr", "10.", "wait...", "wait", "wait ."], ["MR.", "mr", "10", "wait ", "wait.."])
def test_text_is_matched_as_the_cleaner_matches_it(trained, new):
    cleaner = TableCleaner(categories=["x"])
    cleaner = cleaner.trained_on(cleaner.convert(pd.DataFrame({"x": trained}), cleaner.conventions))
    cells = pd.DataFrame({"x": trained + new})
    expected = pd.Index(cleaner.seen["x"]).get_indexer(
        cleaner.convert(cells, cleaner.conventions).x
    )
    assert through_onnx(cleaner, cells).tolist() == (expected + 1).tolist()


def test_dates_are_read_as_pandas_reads_them_and_other_forms_are_errors():
    days = pd.date_range("1890-01-01", "2110-01-01", freq="17D").astype(str).tolist()
    days += ["2024-02-29T13:05", "2000-03-01 00:00:59.5", "1969-12-31T23:00:00Z", "", "NaT"]
    days += ["2024-02-29 13:05:00+00:00"]
    moments = pd.to_datetime(days, format="mixed", utc=True)
    expected = (moments - pd.Timestamp(0, tz="UTC").as_unit("us")) / pd.Timedelta(days=1)
    cleaner = TableCleaner(dates=["x"])
    np.testing.assert_array_equal(through_onnx(cleaner, pd.DataFrame({"x": days})), expected)
    for other in ("27/03/2024", "2024-27-03", "2024-03-27 10:00+02:00"):
        with pytest.raises(Exception, match="Column x must hold dates"):
            through_onnx(cleaner, pd.DataFrame({"x": ["2024-03-27", other]}))


def test_numbers_keep_their_decimals_and_placeholders_are_gaps():
    numbers = [5.1, -0.003, 0, 40.71277, 1234567, 2.0**40, 9999.99, 999999999]
    cleaner = TableCleaner(["x"], placeholders={"x": numbers[-2:]})
    found = through_onnx(cleaner, pd.DataFrame({"x": numbers}))
    np.testing.assert_array_equal(found, [*numbers[:-2], np.nan, np.nan])


@pytest.mark.parametrize("estimator", [NearestCentroid(), KNeighborsClassifier()], ids=str)
def test_estimator_that_does_not_convert_is_refused_by_name(estimator):
    with pytest.raises(InputError, match=f"cannot be written.* its {type(estimator).__name__}"):
        to_onnx(fitted(*load_iris(return_X_y=True), estimator=estimator))


def test_conversion_that_disagrees_is_refused(monkeypatch):
    monkeypatch.setitem(estimators.ACTIVATIONS, "relu", estimators.ACTIVATIONS["leaky_relu"])
    with pytest.raises(InputError, match="NeuralNetworkClassifier differs from predict"):
        to_onnx(fitted(*load_iris(return_X_y=True), activation="relu"))


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    with pytest.raises(InputError, match=r"nnexp\[onnx\].*pip install skl2onnx$"):
        exporting.require_onnx()


def assert_readme_agrees_with_predict(folder, python=sys.executable):
    """The export in `folder` has a `new.csv`."""
    (program,) = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.S)
    program += "np.save('found.npy', outputs[-1])"
    subprocess.run([python, "-I", "-c", program], cwd=folder, check=True)
    predicted = pd.read_csv(io.StringIO(nnexp(folder, "predict new.csv --model .").stdout))
    np.testing.assert_allclose(np.load(folder / "found.npy"), predicted.iloc[:, 1:], atol=1e-4)


@pytest.mark.slow
def test_readme_works_with_only_onnxruntime(tmp_path):
    if not shutil.which("uv"):
        pytest.skip("uv is not installed")
    X = table()
    X.assign(y=target(X, "two")).to_csv(tmp_path / "t.csv", index=False)
    nnexp(tmp_path, "dataset.path=t.csv bins=4 ensemble=2 epochs=20 repeats=2 refit=all")
    nnexp(tmp_path, "export out --onnx")
    readme = " ".join((tmp_path / "out/README.md").read_text("utf-8").split())
    assert re.search(r"its test .* on 80 rows.* 400 rows", readme)
    new_rows().to_csv(tmp_path / "out/new.csv", index=False)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "new"], check=True)
    install = ["uv", "pip", "install", "-q", "--python", tmp_path / "new", "onnxruntime"]
    subprocess.run(install, check=True)
    assert_readme_agrees_with_predict(tmp_path / "out", tmp_path / "new/bin/python")


@pytest.mark.slow
def test_readme_works_for_a_built_in_set(tmp_path):
    nnexp(tmp_path, "dataset=iris epochs=20 repeats=1")
    nnexp(tmp_path, "export --onnx out")
    load_iris(as_frame=True).data.to_csv(tmp_path / "out/new.csv", index=False)
    assert_readme_agrees_with_predict(tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize("archive", ["format-1.tar.xz", "format-2.tar.xz"])
def test_models_of_earlier_formats_convert(archive, tmp_path):
    shutil.unpack_archive(
        Path(__file__).parent.parent / "stored" / archive, tmp_path, filter="data"
    )
    upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", "sqlite:///mlflow.db"]
    subprocess.run(upgrade, cwd=tmp_path, check=True, capture_output=True)
    nnexp(tmp_path, "export model --onnx")
    rows = (tmp_path / "table.csv").read_text().replace(" kg", "")
    (tmp_path / "model/new.csv").write_text(f"{rows}9999,green,2024-05-01,a\n,RED,,a\n")
    assert_readme_agrees_with_predict(tmp_path / "model")


@pytest.mark.slow
def test_own_activation_is_refused_by_name_and_nothing_is_written(tmp_path):
    (tmp_path / "mine.py").write_text(
        "soft = (lambda z: z / (1 + abs(z)), lambda z: (1 + abs(z))**-2)"
    )
    nnexp(tmp_path, "dataset=iris epochs=5 repeats=1 activation=mine.soft")
    for _ in ("with its module", "without it"):
        assert (
            "its activation mine.soft" in nnexp(tmp_path, "export out --onnx", exit_code=2).stderr
        )
        assert not (tmp_path / "out").exists()
        (tmp_path / "mine.py").unlink(missing_ok=True)
