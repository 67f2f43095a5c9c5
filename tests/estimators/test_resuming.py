"""Training that goes on: over a stream of targets, and from an older format."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics import r2_score

from nnexp import DivergenceError
from nnexp import NeuralNetworkRegressor as Regressor

X = np.random.default_rng(0).normal(size=(400, 3))
Y = X @ [1, 2, -1] + 20


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1, 1e6, 1e200])
@pytest.mark.parametrize("first", [Y[:1], np.zeros(20), np.array([20, 20.0001])], ids=len)
def test_first_rows_need_not_show_the_targets_scale(scale, first):
    net = Regressor(random_state=0).partial_fit(X[: len(first)], first * scale)
    for _ in range(40):
        net.partial_fit(X, Y * scale)
    assert r2_score(Y, net.predict(X) / scale) > 0.98


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_stream_of_single_rows_catches_up_with_a_fit_that_knows_the_scale(scale, loss):
    targets = np.exp(X[:, :2] / 2) * [scale, 1]
    net = Regressor(loss=loss, random_state=0).partial_fit(X[:1], [[0, 0]])
    for row in [*range(400)] * 8:
        net.partial_fit(X[[row]], targets[[row]])
    whole = clone(net).set_params(batch_size=1, shuffle=False, epochs=8).fit(X, targets)
    assert net.score(X, targets) > whole.score(X, targets) - 0.02 > 0.9


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_new_units_keep_the_predictions_and_suit_all_rows_so_far(loss):
    net = Regressor(loss=loss, epochs=5, random_state=0).fit(X, Y)
    before = net.predict(X)
    net.set_params(learning_rate=1e-30).partial_fit(X, Y * 100)
    np.testing.assert_allclose(net.predict(X), before)
    both = np.r_[Y, Y * 100]
    assert net.target_scale_ == pytest.approx(both.mean() if loss == "poisson" else both.std())


def test_failed_call_keeps_the_old_units():
    net = Regressor(optimizer="sgd", epochs=5, random_state=0).fit(X, Y)
    before = net.predict(X)
    with pytest.raises(DivergenceError):
        net.set_params(learning_rate=1e6).partial_fit(X, Y * 100)
    np.testing.assert_array_equal(net.predict(X), before)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("y", [Y * 1e-7, Y[:1], np.full(400, 0.1), np.c_[Y, 0 * Y]], ids=np.shape)
def test_calls_on_the_same_rows_are_epochs(y, loss):
    data = (X[: len(y)], y, np.linspace(1, 2, len(y)))
    whole = Regressor(loss=loss, epochs=5, random_state=0)
    pieces = clone(whole)
    for _ in range(5):
        pieces.partial_fit(*data)
    np.testing.assert_array_equal(pieces.network_.parameters, whole.fit(*data).network_.parameters)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_estimators_of_format_1_go_on_as_they_would_have():
    """Each is stored with the weights that its own version reached after two more calls."""
    X, y = load_iris(return_X_y=True)
    X, y = np.r_[X, X[::3]], np.r_[y, y[::3]]
    for net, weights in pickle.loads(Path(__file__).with_name("format-1.pickle").read_bytes()):
        again = pickle.loads(pickle.dumps(net.partial_fit(X, y))).partial_fit(X, y)
        np.testing.assert_allclose(again.network_.parameters, weights, rtol=1e-6)
