"""New rows are read as the training file was, and each gets one row of predictions."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.pipeline import Pipeline
from studies import run, trials_of

from nnexp.checks import InputError
from nnexp.data.predicting import predict_file, upgraded
from nnexp.data.settings import FileFormat
from nnexp.data.splitting import rows_for_test
from nnexp.tracking.packing import pack, unpack

RNG = np.random.default_rng(0)
RATE, SMOKER = RNG.integers(1, 99, 200), RNG.choice(["yes", "no"], 200)
RISK = pd.DataFrame(
    {
        "age": RNG.integers(20, 70, 200),
        "smoker": SMOKER,
        "rate": [f"{rate}%" for rate in RATE],
        "town": RNG.choice(["Омск", "Тула", "Уфа"], 200),
        "risk": np.where(RATE + 40 * (SMOKER == "yes") > 70, "high", "low"),
    }
)
HEADER = "age,smoker,rate,town\n"
ROWS = "40,yes,50%,Омск\n40,no,50%,Тула\n"


def stored_winner(command):
    command += " epochs=40 repeats=1 learning_rate=0.03"
    (entry,) = run(command).entries
    return unpack(pack(entry.pipeline, entry.trial.dataset, "", "").content)


def train(folder, table, keys="", **options):
    table.to_csv(folder / "train.csv", index=False, **options)
    return stored_winner(f"dataset.path={folder / 'train.csv'} {keys}")


@pytest.fixture(scope="module")
def risk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("risk")
    return train(folder, RISK, "dataset.encoding=cp1251", encoding="cp1251")


@pytest.fixture(scope="module")
def iris_model():
    return stored_winner("dataset=iris")


@pytest.fixture
def predict(tmp_path):
    def call(pipeline, text, written="utf-8", **form):
        (tmp_path / "new.csv").write_bytes(text.encode(written))
        return predict_file(pipeline, tmp_path / "new.csv", FileFormat(**form))

    return call


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + ROWS, "cp1251"),
        (HEADER + ROWS, "utf-8"),
        (HEADER + ROWS, "utf-8-sig"),
        ((HEADER + ROWS).replace(",", ";"), "utf-16"),
        (ROWS, "cp1251"),
        (HEADER + ROWS.replace("yes", "TRUE").replace("no", "FALSE"), "utf-8"),
        (HEADER + ROWS.replace("yes", "Y").replace("no", "0"), "utf-8"),
        (HEADER + ROWS.replace("50%", "0.5"), "utf-8"),
    ],
    ids=range(8),
)
def test_the_same_rows_in_other_spellings_get_the_same_answers(risk, predict, text, encoding):
    output, notes = predict(risk, text, encoding)
    assert output.risk.tolist() == ["high", "low"]
    expected = risk.predict_proba(pd.read_csv(io.StringIO(HEADER + ROWS)))
    np.testing.assert_allclose(output[["p(high)", "p(low)"]], expected, atol=1e-6)
    assert not any("Column" in note for note in notes)


def test_the_decimal_mark_is_remembered_until_the_file_or_a_key_says_otherwise(tmp_path, predict):
    kg = np.random.default_rng(0).integers(1000, 9999, 100)
    table = pd.DataFrame({"kg": kg / 1000, "z": ["u", "v"] * 50})
    table["y"] = np.where(kg > 5000, "H", "L")
    model = train(tmp_path, table, "dataset.decimal=comma", float_format="%.3f")
    new = "kg,z\n1.200,u\n8.900,u\n"
    assert predict(model, new)[0].y.tolist() == ["L", "H"]
    assert predict(model, new, decimal="point")[0].y.tolist() == ["L", "L"]
    assert predict(model, "kg,z\n8.900,u\n8900.5,u\n")[0].y.tolist() == ["L", "H"]


@pytest.mark.parametrize(
    ("old", "new", "column"),
    [
        ("%", "", "rate"),
        ("50%", "$50", "rate"),
        ("40", "40%", "age"),
        ("40", "TRUE", "age"),
        ("40", "1984-05-01", "age"),
        ("40", "forty", "age"),
        ("yes|no", "daily", "smoker"),
        ("Омск|Тула", "7", "town"),
        ("(Омск|Тула)", r"RU-\1", "town"),
    ],
)
def test_values_of_another_kind_are_refused_by_column(risk, predict, old, new, column):
    text = HEADER + pd.Series([ROWS]).str.replace(old, new, regex=True)[0]
    with pytest.raises(InputError, match=f"Column {column} should hold"):
        predict(risk, text)
    with pytest.raises(InputError, match=f"Column {column} should hold"):
        risk.predict(pd.read_csv(io.StringIO(text)))


def test_a_few_unseen_categories_are_counted(risk, predict):
    text = HEADER + ROWS * 2 + "40,no,50%,Oslo\n40,no,50%,Rome\n"
    assert "Column town: 2 in categories that training did not see" in predict(risk, text)[1][0]
    with pytest.warns(UserWarning, match="town: 1 in categories"):
        risk.predict(pd.read_csv(io.StringIO(text))[-1:])


@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize(
    ("line", "has_answer"),
    [
        (",,,,", False),
        (",-,,NA,", False),
        (",years,,%,", False),
        ("name," + HEADER.strip(), False),
        ("Total,40,yes,50%,Уфа", True),
        ("x,unknwn,yes,,", True),
    ],
)
def test_every_row_gets_one_row(risk, predict, line, has_answer, at):
    lines, expected = ["a,40,yes,50%,Омск", "b,40,no,50%,Тула"], ["high", "low"]
    lines.insert(at, line)
    answers = predict(risk, "\n".join(["name," + HEADER.strip(), *lines]))[0].risk.tolist()
    assert pd.notna(answers.pop(at)) == has_answer
    assert answers == expected


def test_a_last_line_that_is_cut_short_is_named(risk, predict):
    with pytest.raises(InputError, match="line 4 has 1 cells"):
        predict(risk, HEADER + ROWS + "41")


def test_an_empty_line_is_a_row_in_a_file_of_one_column(tmp_path, predict):
    model = train(tmp_path, RISK[["rate", "risk"]])
    answers = predict(model, "rate\n5%\n\n95%\n\n")[0].risk
    assert answers.fillna("").tolist() == ["low", "", "high"]


def test_a_model_of_categories_alone_answers_for_an_unseen_one(tmp_path, predict):
    model = train(tmp_path, RISK[["town", "risk"]])
    answers = predict(model, "\n".join(["town", "Уфа", "Уфа", "NA", "Oslo", "town"]))[0].risk
    assert answers.notna().tolist() == [True, True, False, True, False]


def test_codes_that_lost_their_leading_zero_are_recognised(tmp_path):
    model = train(tmp_path, pd.DataFrame({"code": ["01", "02"] * 20, "y": ["a", "b"] * 20}))
    assert model.predict(pd.DataFrame({"code": [2, 1]})).tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["TRUE", "FALSE"], [True, False]),
        (["10", "2"], [10, 2]),
        (["10.0", "2.0"], [10.0, 2.0]),
        (["10.5", "2.50", "-1.5"], [10.5, 2.5, -1.5]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["007", "010"], ["007", "010"]),
    ],
)
def test_labels_come_back_typed_or_as_written(tmp_path, predict, written, values):
    x = np.arange(len(written)) + 0.5
    table = pd.DataFrame({"x": np.tile(x, 30), "y": written * 30})
    weights = "class_weight={10:2}" * ("10.0" in written)
    model = train(tmp_path, table, f"dataset.task=classification {weights}")
    assert repr(model.predict(table[: len(x)]).tolist()) == repr(values)
    assert model.classes_.tolist() == sorted(values)
    output, _ = predict(model, table[: len(x)].to_csv(index=False))
    assert output.y.tolist() == written
    assert output.iloc[:, 1:].idxmax(axis=1).tolist() == [f"p({name})" for name in written]


def test_a_toy_sets_model_takes_columns_by_name_or_an_array(iris_model, predict):
    iris = load_iris(as_frame=True)
    answers = iris_model.predict(iris.data.to_numpy())
    assert np.mean(answers == iris.target) > 0.9
    for rows in (iris.data.iloc[:, ::-1], pd.DataFrame(iris.data.to_numpy())):
        np.testing.assert_array_equal(iris_model.predict(rows), answers)
    output, _ = predict(iris_model, iris.data.iloc[:, ::-1].to_csv(index=False))
    assert output.target.tolist() == iris.target_names[answers].tolist()


def test_a_toy_sets_model_of_format_1_predicts_once_upgraded(iris_model, predict):
    frame = load_iris(as_frame=True).data
    old = Pipeline(iris_model.steps[1:])
    new = upgraded(old, "target", list(frame), [*frame, "target"])
    output, _ = predict(new, frame.to_csv(index=False, header=False))
    assert output.target.tolist() == old.predict(frame.to_numpy()).astype(str).tolist()
    assert upgraded(iris_model, "other", [], []) is iris_model


def test_a_clone_remembers_and_refits_on_raw_rows(risk, predict):
    again = clone(risk).fit(RISK, RISK.risk)
    assert predict(again, HEADER + ROWS, "cp1251")[0].risk.tolist() == ["high", "low"]


def test_test_rows_leave_nothing_in_the_first_step(tmp_path, monkeypatch):
    clean = train(tmp_path, RISK)["clean"]
    command = f"dataset.path={tmp_path / 'train.csv'}"
    dataset = trials_of(command)[0].dataset
    X = dataset.X.astype({"town": "str"})
    X.loc[rows_for_test(dataset, 0), ["age", "town"]] = 999, "oslo"
    poisoned = replace(dataset, X=X)
    monkeypatch.setattr("nnexp.data.tables.loading.load_table", lambda _: poisoned)
    assert stored_winner(command)["clean"].get_params() == clean.get_params()
