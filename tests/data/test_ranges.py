"""A wild cell must not matter, and a gap may."""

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
from nnexp.tracking.packing import pack, unpack

SETTINGS = DataSettings(TableSource("X", name="memory"))
X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=list("abc"))
Y = X.sum(axis=1).to_numpy()


def sweep(inputs, y=Y, **keys):
    return nnexp.sweep(inputs, y, repeats=1, tracking=False, **keys)


@pytest.mark.parametrize("side", range(3))
@pytest.mark.parametrize("as_array", [False, True])
def test_a_wild_cell_is_named_and_harmless_wherever_it_falls(side, as_array):
    dataset = Loader(None, X, Y)(SETTINGS)
    split, test = draw_split(dataset, SETTINGS, 0), rows_for_test(dataset, 0)
    wild = X.copy()
    wild.loc[(split.train, split.val, test)[side][0], "a"] = 9999
    wild = wild.to_numpy() if as_array else wild
    assert "9999" in " ".join(Loader(None, wild, Y)(SETTINGS).notes)
    found = sweep(wild)
    assert found.results.val_score[0] > 0.95
    assert found.model.score(wild[test] if as_array else wild.iloc[test], Y[test]) > 0.95


@pytest.mark.parametrize(("n_cells", "value"), [(3, 9999), (8, -999), (30, 9999), (30, -999)])
def test_a_repeated_placeholder_is_named_and_harmless(n_cells, value):
    wild = X.assign(a=X.a.mask(X.index < n_cells, value))
    assert f"{n_cells} far from all other values" in " ".join(Loader(None, wild, Y)(SETTINGS).notes)
    fresh = pd.DataFrame(np.random.default_rng(1).normal(size=(500, 3)), columns=list("abc"))
    assert sweep(wild).model.score(fresh, fresh.sum(axis=1)) > 0.95


def test_a_frequent_placeholder_can_still_mean_something():
    is_marked = X.index < 60
    found = sweep(X.assign(a=X.a.mask(is_marked, 999)), X.b.to_numpy() + 5 * is_marked)
    assert found.results.val_score[0] > 0.95


def test_a_wild_target_is_named():
    notes = Loader(None, X, np.r_[Y[:-1], -9999])(SETTINGS).notes
    assert any("-9999" in note and "Targets" in note for note in notes)


def test_a_wild_cell_in_a_file_to_predict_is_named_and_harmless(tmp_path):
    (tmp_path / "new.csv").write_text("a,b,c\n0,1,1\n9999,1,1\n")
    predicted, notes = predict_file(sweep(X).model, tmp_path / "new.csv", FileFormat())
    np.testing.assert_allclose(predicted, 2, atol=0.3)
    assert "line 3: 9999" in notes[0]


def test_rare_pixels_long_tails_and_small_clusters_are_not_wild():
    rng = np.random.default_rng(0)
    cluster = rng.normal(size=2000) + 100 * (np.arange(2000) % 100 == 0)
    for data in (load_digits().data, np.c_[rng.exponential(size=2000), cluster]):
        np.testing.assert_array_equal(WildCellImputer().fit(data[::2]).transform(data), data)


def test_a_gap_is_an_input():
    is_gap = np.arange(500) % 3 == 0
    assert (
        sweep(X.assign(c=X.c.mask(is_gap)), Y - X.c.to_numpy() + 4 * is_gap).results.val_score[0]
        > 0.95
    )


def test_the_new_steps_are_stored_cloned_and_named():
    table = X.assign(c=X.c.mask(X.c > 1), t=np.arange(500) / 7)
    model = sweep(table, order="t", epochs=2).model
    stored = unpack(pack(model, Loader(None, table, Y)(SETTINGS), "", "").content)
    np.testing.assert_array_equal(stored.predict(table), model.predict(table))
    names = clone(model).fit(table, Y)[:-1].get_feature_names_out()
    assert " ".join(names) == "numbers__a numbers__b numbers__c times__t gaps__missingindicator_c"
