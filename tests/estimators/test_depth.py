"""Residual connections and weight decay, against training that is written out here."""

import numpy as np
import pytest
from scipy import sparse

from nnexp import NeuralNetworkRegressor as Regressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)) * (RNG.random((300, 4)) < 0.6)
Y = X[:, :2] * X[:, 2:]


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_decay_matches_a_written_out_adamw(optimizer):
    net = Regressor(0, optimizer=optimizer, momentum=0, batch_size=None, epsilon=1e-30, epochs=1)
    net.set_params(learning_rate=1e-30, init="uniform", random_state=0).fit(X, Y)
    p = np.vstack([net.coefs_[0], net.intercepts_[0]])
    inputs, targets, m, v = np.c_[X, np.ones(len(X))], net.network_targets(Y), 0, 0
    for step in range(1, 21):
        rate, gradient = 0.05 / step**0.5, inputs.T @ (inputs @ p - targets) / len(X)
        m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2
        adam = m / (1 - 0.9**step) / np.sqrt(v / (1 - 0.999**step))
        p[:-1] *= 1 - rate * 2
        p -= rate * (adam if optimizer == "adam" else gradient)
    net.set_params(learning_rate=0.05, schedule="invscaling", weight_decay=2, epochs=20).fit(X, Y)
    np.testing.assert_allclose(np.vstack([net.coefs_[0], net.intercepts_[0]]), p, atol=1e-10)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_residual_layer_adds_its_input_where_widths_are_equal(kind):
    net = Regressor([4, 2, 2], residual=True, activation="tanh", epochs=2, random_state=0)
    W, b = net.fit(kind(X), Y).coefs_, net.intercepts_
    first = X + np.tanh(X @ W[0] + b[0]) / 3
    second = np.tanh(first @ W[1] + b[1])
    third = second + np.tanh(second @ W[2] + b[2]) / 3
    for found, expected in zip(net.hidden_outputs(kind(X)), [first, second, third], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_allclose(net.network_.outputs(kind(X)), third @ W[3] + b[3], atol=1e-12)
    dense = Regressor(**net.get_params()).fit(X, Y)
    np.testing.assert_allclose(net.network_.parameters, dense.network_.parameters, atol=1e-10)


def test_a_step_with_dropout_follows_the_residual_networks_own_loss():
    settings = {"activation": "tanh", "optimizer": "sgd", "momentum": 0, "batch_size": None}
    net = Regressor([4, 4, 4], residual=True, dropout=0.3, epochs=1, random_state=0, **settings)
    start = net.fit(X, Y).network_.parameters
    saved = vars(net).copy()

    def step_from(parameters):
        vars(net).update(saved)
        net.network_.parameters = parameters
        return net.partial_fit(X, Y).loss_, (parameters - net.network_.parameters) / 0.003

    nudges = np.eye(len(start)) * 1e-6
    differences = [(step_from(start + h)[0] - step_from(start - h)[0]) / 2e-6 for h in nudges]
    np.testing.assert_allclose(step_from(start)[1], differences, atol=1e-8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weight_decay": -1}, "weight_decay must be a number"),
        ({"weight_decay": 400}, "below 1 / learning_rate"),
        ({"weight_decay": 1, "optimizer": "lbfgs"}, "use l2"),
        ({"residual": "yes"}, "residual must be true or false"),
        ({"ensemble": 0}, "ensemble must be a whole number"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Regressor(**settings).fit(X, Y)


def test_residual_cannot_change_in_a_warm_start():
    net = Regressor(2, epochs=1, warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="residual"):
        net.set_params(residual=True).fit(X, Y)
