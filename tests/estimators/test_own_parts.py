"""A user's own optimizer, loss, initialisation and schedule, against independent arithmetic."""

import math
import pickle
import sys
from importlib import import_module

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone

from nnexp import NeuralNetworkClassifier as Classifier
from nnexp import NeuralNetworkRegressor as Regressor
from nnexp import ideas
from nnexp.engine.elementwise import as_one_loop
from nnexp.estimators.measures import dead_units, sharpness

PLAIN = {"hidden": [5], "activation": "tanh", "epochs": 7, "batch_size": None, "random_state": 0}


def descent(weights, gradients, memory, rate, step, momentum=0.9):
    memory[0] = momentum * memory[0] - rate * gradients
    weights += memory[0]


def smoothed(outputs, targets, smoothing=0.0):
    exps = np.exp(outputs)
    totals = exps.sum(axis=1).reshape(-1, 1)
    wanted = (1 - smoothing) * targets + smoothing / targets.shape[1]
    return (wanted * (np.log(totals) - outputs)).sum(axis=1), exps / totals - wanted


def with_aliases(weights, gradients, memory, rate, step):
    mean, square = memory
    gradients = np.clip(gradients + 0.01 * weights, -0.1, 0.1)
    mean *= 0.9
    mean += 0.1 * gradients
    square[:] = np.maximum(0.99 * square, gradients**2)
    rate /= 1 - 0.9**step
    weights -= np.where(mean * gradients > 0, rate * mean / np.sqrt(square + 1e-8), 0.0)


def warmed_adam(weights, gradients, memory, rate, step):
    before = memory[0].copy()
    memory[0] *= 0.9
    memory[0] += 0.1 * gradients
    memory[1] = 0.99 * memory[1] + 0.01 * gradients**2
    size = rate * min(1, step / 3) * math.sqrt(1 - math.pow(0.99, step))
    weights -= size * (memory[0] + before) / (np.sqrt(memory[1]) + 1e-3)


def by_norm(weights, gradients, memory, rate, step):
    weights -= rate * gradients / np.sqrt(np.sum(gradients * gradients))


def by_largest(weights, gradients, memory, rate, step):
    weights -= rate * gradients / np.max(np.abs(gradients))


def by_step(weights, gradients, memory, rate, step):
    weights -= (rate if step < 1000 else 0) * gradients


def noisy(weights, gradients, memory, rate, step):
    weights -= rate * np.random.random() * gradients


def weights_of(net):
    return np.concatenate([each.ravel() for each in (*net.coefs_, *net.intercepts_)])


def in_numpy(X, y, optimizer, smoothing):
    """PLAIN's network, with backpropagation written out here."""
    start = Classifier(**PLAIN | {"epochs": 1}, schedule=lambda epoch, epochs: 0).fit(X, y)
    arrays = [*start.coefs_, *(each[None] for each in start.intercepts_)]
    w1, w2, b1, b2 = arrays = [each.copy() for each in arrays]
    memories = [np.zeros((2, *each.shape)) for each in arrays]
    for step in range(1, PLAIN["epochs"] + 1):
        hidden = np.tanh(X @ w1 + b1)
        wanted = np.where(np.eye(3)[y], 1 - smoothing * 2 / 3, smoothing / 3)
        outer = (softmax(hidden @ w2 + b2, axis=1) - wanted) / len(X)
        inner = outer @ w2.T * (1 - hidden**2)
        gradients = X.T @ inner, hidden.T @ outer, inner.sum(0)[None], outer.sum(0)[None]
        for each in zip(arrays, gradients, memories, strict=True):
            optimizer(*each, 0.05, step)
    return np.concatenate([each.ravel() for each in arrays])


def test_sgd_and_cross_entropy_as_own_parts_give_the_built_in_weights(iris):
    settings = {"hidden": 2, "epochs": 20, "l2": 0.01, "class_weight": {0: 3}, "random_state": 0}
    built_in = Classifier(optimizer="sgd", **settings).fit(*iris)
    own = Classifier(optimizer=descent, loss=smoothed, **settings).fit(*iris)
    assert weights_of(own) == pytest.approx(weights_of(built_in), abs=1e-10)
    assert own.loss_curve_ == pytest.approx(built_in.loss_curve_)


@pytest.mark.parametrize("optimizer", [ideas.lion, with_aliases, warmed_adam, by_norm])
def test_own_optimizers_and_label_smoothing_match_numpy(iris, optimizer):
    own = {"optimizer": optimizer, "loss": smoothed, "params": {"smoothing": 0.2}}
    net = Classifier(**PLAIN, **own, learning_rate=0.05).fit(*iris)
    assert weights_of(net) == pytest.approx(in_numpy(*iris, optimizer, 0.2), abs=1e-10)


def test_only_what_treats_every_weight_alike_becomes_one_loop():
    for optimizer in (with_aliases, warmed_adam):
        assert as_one_loop(optimizer, (), np.float32)
    for optimizer in (by_norm, by_largest, by_step, noisy):
        assert as_one_loop(optimizer, (), np.float32) is None


@pytest.mark.slow
def test_random_state_seeds_what_a_part_draws(iris):
    net = Classifier(**PLAIN, optimizer=noisy)
    assert (weights_of(clone(net).fit(*iris)) == weights_of(clone(net).fit(*iris))).all()


def test_init_and_schedule_get_their_keywords(iris):
    def ones(n_inputs, n_units, rng, value=1.0):
        return np.full((n_inputs, n_units), value)

    def until(epoch, epochs, last=0):
        return epoch < last

    still = Classifier(**PLAIN, init=ones, schedule=until, params={"value": 3}).fit(*iris)
    assert set(weights_of(still)) == {0, 3}
    halted = Classifier(**PLAIN, schedule=until, params={"last": 3}).fit(*iris)
    assert (weights_of(halted) == weights_of(Classifier(**PLAIN | {"epochs": 3}).fit(*iris))).all()


def with_an_object(weights, gradients, memory, rate, step):
    weights -= rate * gradients
    weights -= object().size


def one_loss_for_all(outputs, targets):
    return ((outputs - targets) ** 2).mean(), outputs - targets


def not_in_place(weights, gradients, memory, rate, step):
    return weights - rate * gradients


def transposed(n_inputs, n_units, rng):
    return rng.normal(size=(n_units, n_inputs))


@pytest.mark.parametrize(
    ("key", "function", "lines_down", "problem"),
    [
        ("optimizer", with_an_object, 2, "cannot be compiled"),
        ("optimizer", not_in_place, 0, "in place"),
        ("optimizer", transposed, 0, r"must take \(weights, gradients"),
        ("loss", one_loss_for_all, 0, "each row's loss"),
        ("init", transposed, 0, r"\(4, 5\), and not \(5, 4\)"),
    ],
)
def test_a_part_that_cannot_work_is_refused_with_its_line(iris, key, function, lines_down, problem):
    line = function.__code__.co_firstlineno + lines_down
    with pytest.raises(ValueError, match=rf"{key} {function.__name__} .*line {line}\).*{problem}"):
        Classifier(**PLAIN, **{key: function}).fit(*iris)


def test_a_mistyped_keyword_is_refused(iris):
    with pytest.raises(ValueError, match=r"keyword betta.*beta"):
        Classifier(optimizer=ideas.lion, params={"betta": 0.5}).fit(*iris)


def test_a_wrong_derivative_is_a_warning(iris):
    with pytest.warns(UserWarning, match="finite differences"):
        net = Classifier(activation=(np.tanh, lambda z: 1.0), random_state=0).fit(*iris)
    assert net.score(*iris) > 0.8


def test_a_saved_model_predicts_without_the_parts_of_its_training(iris, here, monkeypatch):
    (here / "passing_idea.py").write_text(
        "def halves(weights, gradients, memory, rate, step):\n    weights -= rate * gradients / 2"
    )
    monkeypatch.syspath_prepend(here)
    net = Regressor(optimizer=import_module("passing_idea").halves, epochs=3).fit(*iris)
    saved = pickle.dumps(net)
    del sys.modules["passing_idea"]
    (here / "passing_idea.py").unlink()
    assert (pickle.loads(saved).predict(iris[0]) == net.predict(iris[0])).all()


def test_sharpness_of_least_squares_is_the_largest_eigenvalue_of_the_inputs(iris):
    X, y = iris
    with_ones = np.c_[X, np.ones(len(X))]
    expected = np.linalg.eigvalsh(with_ones.T @ with_ones / len(X))[-1]
    net = Regressor(hidden=0, epochs=2).fit(X, y)
    assert sharpness(net, X, y) == pytest.approx(expected, rel=1e-3)


def test_dead_units_counts_those_that_never_answer(iris):
    def half_dead(n_inputs, n_units, rng):
        return np.ones((n_inputs, 1)) * np.resize([1, -1], n_units)

    X, y = abs(iris[0]), iris[1]
    assert dead_units(Classifier(init=half_dead, epochs=1).fit(X, y), X, y) == 0.5
