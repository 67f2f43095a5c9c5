"""A valid number is never changed, a placeholder is a gap, and what a table holds is used."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits

import nnexp
from nnexp.data.predicting import predict_file
from nnexp.data.ranges import WildCellImputer
from nnexp.data.settings import DataSettings, FileFormat, TableSource
from nnexp.data.sources import Loader
from nnexp.data.splitting import draw_split, rows_for_test
from nnexp.data.tables.outliers import placeholders
from nnexp.tracking.packing import pack, unpack

SETTINGS = DataSettings(TableSource("X", name="memory"))
X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=list("abc"))
Y = X.sum(axis=1).to_numpy()


def sweep(inputs, y=Y, **keys):
    return nnexp.sweep(inputs, y, repeats=1, tracking=False, **keys)


def notes_on(inputs, y=Y):
    return " ".join(Loader(None, inputs, y)(SETTINGS).notes)


@pytest.mark.parametrize("side", range(3))
def test_a_placeholder_is_named_and_harmless_wherever_it_falls(side):
    dataset = Loader(None, X, Y)(SETTINGS)
    split, test = draw_split(dataset, SETTINGS, 0), rows_for_test(dataset, 0)
    marked = X.copy()
    marked.loc[(split.train, split.val, test)[side][0], "a"] = 9999
    assert "9999 is a placeholder" in notes_on(marked)
    found = sweep(marked)
    assert found.results.val_score[0] > 0.95
    assert found.model.score(marked.iloc[test], Y[test]) > 0.95


@pytest.mark.parametrize(("n_cells", "value"), [(3, 9999), (8, -999), (30, 999.9), (300, -99)])
def test_a_repeated_placeholder_is_named_and_harmless(n_cells, value):
    marked = X.assign(a=X.a.mask(X.index < n_cells, value))
    assert f"missing in {n_cells} of the rows" in notes_on(marked)
    fresh = pd.DataFrame(np.random.default_rng(1).normal(size=(500, 3)), columns=list("abc"))
    assert sweep(marked).model.score(fresh, fresh.sum(axis=1)) > 0.9


def test_a_frequent_placeholder_can_still_mean_something():
    is_marked = X.index < 60
    found = sweep(X.assign(a=X.a.mask(is_marked, 999)), X.b.to_numpy() + 5 * is_marked)
    assert found.results.val_score[0] > 0.95


def test_the_same_placeholder_in_a_new_row_is_a_gap_and_another_number_is_not(tmp_path):
    model = sweep(X.assign(a=X.a.mask(X.index < 5, 9999))).model
    (tmp_path / "new.csv").write_text("a,b,c\n,1,1\n9999,1,1\n9998,1,1\n")
    predicted, notes = predict_file(model, tmp_path / "new.csv", FileFormat())
    assert predicted.target[2] == predicted.target[3] < 5 < 1000 < predicted.target[4]
    assert "line 3: '9999'" in notes[0]
    assert "9998 (line 4)" in notes[1]


def test_keep_takes_a_column_of_nines_as_it_is():
    settings = DataSettings(TableSource("X", name="memory", keep=("a",)))
    assert Loader(None, X.assign(a=X.a.mask(X.index < 5, 999)), Y)(settings).X.a.max() == 999


def test_only_nines_far_from_the_rest_are_placeholders():
    usual = np.arange(50.0) % 10
    assert placeholders(np.r_[usual, 999, 9999, -99]) == [9999, 999, -99]
    for valid in (np.r_[usual, 5000], np.r_[usual * 100, 999], np.r_[np.zeros(50), 2, 99]):
        assert placeholders(valid) == []


def test_an_extreme_value_is_named_and_kept():
    assert "-9999 (line 500) is far" in notes_on(X, np.r_[Y[:-1], -9999])
    extreme = X.assign(a=X.a.mask(X.index == 7, 12345))
    assert "12345 (line 8) is far" in notes_on(extreme)
    assert Loader(None, extreme, Y)(SETTINGS).X.a[7] == 12345


@pytest.mark.parametrize("as_array", [False, True])
def test_a_large_amount_keeps_its_answer_and_gets_a_word(as_array):
    amounts, new = X[["a"]].apply(np.exp), pd.DataFrame({"a": [0.2, 100, 5000]})
    if as_array:
        amounts, new = amounts.to_numpy(), new.to_numpy()
    model = sweep(amounts, X.a.to_numpy() > 0.5).model
    with pytest.warns(
        UserWarning, match=r"2 far beyond the training range .* such as 100 \(line 2\)"
    ):
        assert model.predict(new).tolist() == [False, True, True]


def test_a_frequent_high_dose_is_learnt():
    doses = pd.DataFrame({"dose": np.repeat([0, 1, 2, 5, 10, 50], 10), "b": X.b[:60]})
    model = sweep(doses, 2 * doses.dose + X.a[:60], epochs=800).model
    predicted = model.predict(pd.DataFrame({"dose": [2, 50], "b": 0}))
    np.testing.assert_allclose(predicted, [4, 100], atol=2)


def test_images_are_flattened_and_taken_as_they_are():
    digits = load_digits()
    images = digits.images.copy()
    images[0, 3, 3] = 9999
    np.testing.assert_array_equal(
        Loader(None, images, digits.target)(SETTINGS).X[0], images[0].flat
    )
    model = sweep(digits.images, digits.target, epochs=10).model
    np.testing.assert_array_equal(model.predict(digits.images), model.predict(digits.data))


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("dates", [pd.date_range("2022", periods=500), 44_562 + np.arange(500)])
def test_a_trend_is_followed_unless_clip_is_set(dates):
    table, sales = X.assign(day=dates), np.arange(500) + 5 * Y
    results = sweep(table, sales, clip=[False, True], epochs=400).results
    assert results.val_score[0] > 0.9
    assert results.val_score[1] < 0
    assert results.winner.tolist() == [True, False]


def test_clipping_is_the_remedy_where_later_rows_leave_the_range():
    drifting = X.assign(day=pd.date_range("2022", periods=500), c=X.c / 9 + 1.02 ** np.arange(500))
    results = sweep(drifting, X.a + X.b / 2, order="day").results
    assert results.cause[0] == "drift"
    assert "clip=True" in results.next_command[0]


@pytest.mark.parametrize("unit", ["dates", "seconds"])
def test_hours_and_weekdays_are_inputs_where_they_matter(unit):
    times = pd.date_range("2024", periods=1500, freq="h")
    riders = np.sin(times.hour * 0.8) + (times.day_of_week > 4) + np.tile(X.a, 3) / 9
    when = times if unit == "dates" else times.as_unit("s").astype(int)
    table = pd.DataFrame({"when": when, "b": np.tile(X.b, 3)})
    assert sweep(table, np.asarray(riders), epochs=40).results.test_score[0] > 0.9
    unrelated = sweep(table, np.random.default_rng(0).normal(size=1500), epochs=1).model
    assert len(unrelated[:-1].get_feature_names_out()) == 2


@pytest.mark.slow
@pytest.mark.parametrize(("n_towns", "least"), [(300, 0.93), (1500, 0.8)])
def test_every_town_counts(n_towns, least):
    rng = np.random.default_rng(0)
    town = rng.integers(n_towns, size=10 * n_towns)
    table = pd.DataFrame({"town": [f"t{n}" for n in town], "a": rng.normal(size=len(town))})
    found = sweep(table, rng.normal(size=n_towns)[town] + table.a.to_numpy() / 2, epochs=15)
    assert found.results.test_score[0] > least
    stored = unpack(pack(found.model, Loader(None, table, town)(SETTINGS), "", "").content)
    np.testing.assert_array_equal(stored.predict(table), found.model.predict(table))


def test_a_gap_is_an_input():
    is_gap = np.arange(500) % 3 == 0
    found = sweep(X.assign(c=X.c.mask(is_gap)), Y - X.c.to_numpy() + 4 * is_gap)
    assert found.results.val_score[0] > 0.95


def test_the_steps_are_stored_cloned_and_named():
    table = X.assign(c=X.c.mask(X.c > 1), t=pd.date_range("2022", periods=500))
    model = sweep(table, order="t", epochs=2, clip=True).model
    stored = unpack(pack(model, Loader(None, table, Y)(SETTINGS), "", "").content)
    np.testing.assert_array_equal(stored.predict(table), model.predict(table))
    names = clone(model).fit(table, Y)[:-1].get_feature_names_out()
    assert " ".join(names) == "numbers__a numbers__b numbers__c times__t gaps__missingindicator_c"


def test_a_model_of_format_2_no_longer_takes_the_median_for_a_large_value():
    step = WildCellImputer().fit(np.zeros((1, 2)))
    # As stored for two columns from 0 to 10, the second with a frequent value far above.
    step.low_, step.high_ = np.array([-30.0, -30]), np.array([40.0, 40])
    step.for_lower_, step.for_higher_ = np.array([4.0, 4]), np.array([4.0, 15])
    rows = [[5000, 500], [-77, -77], [9999, 7]]
    assert step.transform(rows).tolist() == [[5000, 15], [-77, -77], [4, 7]]


def test_one_index_in_two_orders_is_refused():
    with pytest.raises(ValueError, match="two orders"):
        sweep(X, pd.Series(Y).sort_values())


def test_many_numbered_classes_get_a_hint():
    for inputs in (X, X.to_numpy()):
        assert "dataset.task=classification" in notes_on(inputs, np.arange(500) * 7 % 26)
    assert "dataset.task" not in notes_on(X)


def test_a_column_that_is_mostly_gaps_is_scaled_by_its_own_values():
    rare = X.assign(c=X.c.where(X.index % 10 == 0))
    model = sweep(rare, epochs=1, references="none", refit="all").model
    assert model[:2].transform(rare.dropna())[:, 2].std() == pytest.approx(1, abs=1e-5)


def test_a_row_with_a_word_that_training_took_as_a_gap_is_predicted_alone():
    table = X.assign(c=np.where(X.c < -0.7, "<0.5", X.c.round(2).astype(str)))
    model, is_low = sweep(table, epochs=5, references="none").model, table.c == "<0.5"
    with pytest.warns(UserWarning, match="taken as missing"):
        alone, together = model.predict(table[is_low][:1]), model.predict(table)[is_low][:1]
    np.testing.assert_allclose(alone, together, rtol=1e-5)
    with pytest.raises(ValueError, match="Column c should hold numbers"):
        model.predict(table[:1].assign(c="low"))


def test_a_gap_where_training_had_none_is_pointed_out():
    model = sweep(X.assign(b=X.b.mask(X.index % 9 == 0)), epochs=1, references="none").model
    with pytest.warns(UserWarning, match="Column a: 2 missing, where training had no gap") as notes:
        model.predict(X[:2].assign(a=np.nan, b=np.nan))
    assert len(notes) == 1


def test_an_extreme_value_that_recurs_is_named():
    assert "Column a: 123456" in notes_on(X.assign(a=X.a.mask(X.index % 20 == 0, 123456)))
