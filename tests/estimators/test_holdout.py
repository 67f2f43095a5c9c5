"""Which rows `validation_fraction` and `patience` hold out, and what is reported of them."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse

from nnexp import NeuralNetworkClassifier as Classifier
from nnexp import NeuralNetworkRegressor as Regressor
from nnexp.estimators.holdout import Rows, hold_out

pytestmark = pytest.mark.filterwarnings("error")


def split(X, y, by_class=True, seed=0):
    return hold_out(Rows(X, y, None), 0.2, by_class, seed, groups_copies=True)


def distinct(X):
    return set(map(tuple, X.toarray() if sparse.issparse(X) else X))


@pytest.mark.parametrize("kind", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("setting", [{"validation_fraction": 0.2}, {"patience": 100}])
def test_oversampled_noise_validates_at_chance(kind, setting):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.arange(3000) % 600)
    X, y = rng.normal(size=(600, 30))[rows], rng.integers(2, size=600)[rows]
    last = Classifier(epochs=30, random_state=0, **setting).fit(kind(X), y).history_.iloc[-1]
    assert last.train_score > 0.95
    assert last.val_score < 0.7


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("by_class", [True, False])
def test_copies_stay_on_one_side_and_the_share_holds(seed, by_class):
    rng = np.random.default_rng(seed)
    rows = np.r_[np.arange(300), rng.integers(30, size=300), np.full(200, 99)]
    X = np.asfortranarray(rng.integers(3, size=(300, 40))[rows] * 1.0)
    X[::2][X[::2] == 0] = -0.0
    y = (rows < 30) * 1
    train, val = split(X, y, by_class, seed)
    assert not distinct(train.X) & distinct(val.X)
    assert len(train.y) + len(val.y) == 800
    assert len(val.y) == pytest.approx(160, abs=15)
    if by_class:
        assert val.y.mean() == pytest.approx(y.mean(), abs=0.05)
    # The same rows as a sparse matrix, with every other row's zeros stored.
    stored = np.nonzero((X != 0) | (np.arange(800) % 2 == 0)[:, None])
    _, sparse_val = split(sparse.csr_array((X[stored], stored)), y, by_class, seed)
    np.testing.assert_array_equal(sparse_val.X.toarray(), val.X)


def test_class_made_of_one_repeated_row_is_trained_on():
    X = np.random.default_rng(0).normal(size=(100, 5))
    train, _ = split(np.r_[X, [X[0] + 1] * 100], np.repeat([0, 1], 100))
    assert train.y.sum() == 100


@pytest.mark.parametrize(
    "patterns", [np.array([*product([0.0, 1.0], repeat=5)]), np.eye(30), np.eye(30) * 3 - 1]
)
def test_rows_that_are_equal_by_nature_are_all_trained_on(patterns):
    rows = np.random.default_rng(0).integers(len(patterns), size=1000)
    train, _ = split(patterns[rows], rows % 2)
    assert distinct(train.X) == distinct(patterns)


def test_one_validation_row_has_a_loss_and_no_r_squared(iris):
    X, y = iris
    with pytest.warns(match="only 1 of"):
        net = Regressor(patience=3, random_state=0).fit(X[1:], y[1:], X_val=X[:1], y_val=y[:1])
    assert net.history_.val_score.isna().all()
    assert net.history_.drop(columns="val_score").notna().all(axis=None)


@pytest.mark.parametrize("ensemble", [1, 2])
def test_patience_holds_out_none_of_a_few_rows_and_says_so(ensemble):
    X = np.random.default_rng(0).normal(size=(10, 2))
    settings = {"ensemble": ensemble, "epochs": 20, "random_state": 0}
    with pytest.warns(match="10 rows are too few") as caught:
        net = Regressor(patience=5, **settings).fit(X, X[:, 0])
    assert caught[0].filename == __file__
    np.testing.assert_allclose(net.predict(X), Regressor(**settings).fit(X, X[:, 0]).predict(X))


def test_patience_on_a_single_validation_row_warns():
    X = np.random.default_rng(0).normal(size=(40, 2))
    with pytest.warns(match="only 1 of"):
        Regressor(patience=5, validation_fraction=0.02).fit(X, X[:, 0])
