"""What training computes, judged by scikit-learn and by NumPy written out."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, make_multilabel_classification
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale

from nnexp import NeuralNetworkClassifier as Classifier
from nnexp import NeuralNetworkRegressor as Regressor


def weights_of(net):
    return np.concatenate([part.ravel() for part in net.coefs_ + net.intercepts_])


@pytest.mark.parametrize("task", ["multiclass", "binary", "multilabel", "regression"])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize(
    ("optimizer", "nesterov"), [("sgd", False), ("sgd", True), ("adam", False)]
)
def test_ten_steps_match_scikit_learn(iris, task, activation, optimizer, nesterov):
    X, y = iris
    y = {
        "multiclass": y,
        "binary": y == 1,
        "multilabel": np.c_[y == 1, y > 0].astype(int),
        "regression": scale(y),
    }[task]
    ours, theirs = (
        (Regressor, MLPRegressor) if task == "regression" else (Classifier, MLPClassifier)
    )
    shared = {"batch_size": 15, "shuffle": False, "random_state": 0}
    # A first fit builds each model. Both then go on from equal weights, with a fresh optimizer.
    net = ours([5, 4], activation=activation, optimizer="lbfgs", epochs=1, **shared).fit(X, y)
    mlp = theirs(
        hidden_layer_sizes=(5, 4),
        activation=activation.replace("sigmoid", "logistic"),
        solver=optimizer,
        nesterovs_momentum=nesterov,
        learning_rate_init=0.05,
        alpha=0.01 * 15,
        **shared,
    )
    mlp.partial_fit(X, y, **({} if ours is Regressor else {"classes": net.classes_}))
    del mlp._optimizer
    net.coefs_, net.intercepts_ = mlp.coefs_, mlp.intercepts_

    net.set_params(optimizer=optimizer, nesterov=nesterov, learning_rate=0.05, l2=0.01)
    np.testing.assert_allclose(
        weights_of(net.partial_fit(X, y)), weights_of(mlp.partial_fit(X, y)), rtol=0, atol=1e-9
    )


def test_lbfgs_reaches_the_optimum_of_logistic_regression(iris):
    net = Classifier(hidden=0, optimizer="lbfgs", l2=0.01, epochs=300).fit(*iris)
    linear = LogisticRegression(alpha=0.01 * 150, tol=1e-10, max_iter=1000).fit(*iris)
    np.testing.assert_allclose(net.coefs_[0], linear.coef_.T, atol=1e-5)
    assert net.n_iter_ == 300
    assert net.loss_ == pytest.approx(log_loss(iris[1], net.predict_proba(iris[0])))


def test_poisson_loss_reaches_the_optimum_of_poisson_regression(iris):
    X, _ = iris
    y = np.random.default_rng(0).poisson(np.exp(X[:, 0]))
    net = Regressor(hidden=0, optimizer="lbfgs", loss="poisson").fit(X, y)
    linear = PoissonRegressor(alpha=0, tol=1e-10, max_iter=1000).fit(X, y)
    np.testing.assert_allclose(net.predict(X), linear.predict(X), rtol=1e-4)
    assert net.loss_ == pytest.approx(mean_poisson_deviance(y, net.predict(X)) / 2 / y.mean())


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "lbfgs"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_curves_are_the_unpenalised_loss_and_the_score(iris, optimizer, n_classes):
    X, X_val, y, y_val = train_test_split(iris[0], iris[1] % n_classes, random_state=0)
    dropout = 0 if optimizer == "lbfgs" else 0.3
    net = Classifier(l2=10, dropout=dropout, epochs=4, optimizer=optimizer, random_state=0)
    history = net.fit(X, y, X_val=X_val, y_val=y_val).history_
    assert history.index.tolist() == [1, 2, 3, 4]
    assert history.iloc[-1].to_dict() == pytest.approx(
        {
            "train_loss": log_loss(y, net.predict_proba(X)),
            "val_loss": log_loss(y_val, net.predict_proba(X_val)),
            "train_score": net.score(X, y),
            "val_score": net.score(X_val, y_val),
        }
    )
    assert max(net.loss_curve_) < 5  # the penalty alone starts above 100


@pytest.mark.parametrize("task", ["multilabel", "multi-output"])
def test_weighted_scores_of_several_targets_match_scikit_learn(task):
    X, Y = make_multilabel_classification(400, random_state=0)
    net, Y = (Classifier(), Y) if task == "multilabel" else (Regressor(), X[:, :3] * [1, 50, 1e4])
    w = np.random.default_rng(0).random(400)
    net.set_params(epochs=10, random_state=0)
    net.fit(X[:300], Y[:300], w[:300], X_val=X[300:], y_val=Y[300:], sample_weight_val=w[300:])
    assert net.history_.train_score.iloc[-1] == pytest.approx(net.score(X[:300], Y[:300], w[:300]))
    assert net.history_.val_score.iloc[-1] == pytest.approx(net.score(X[300:], Y[300:], w[300:]))


def test_validation_data_does_not_change_training(iris):
    X, y = iris
    net = Classifier(dropout=0.2, epochs=20, random_state=0)
    watched = clone(net).fit(X, y, X_val=X[::2], y_val=2 - y[::2])
    np.testing.assert_array_equal(weights_of(watched), weights_of(net.fit(X, y)))


def test_patience_stops_and_restores_the_best_weights():
    X, X_val, y, y_val = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    net = Regressor(hidden=2, width=64, learning_rate=0.02, random_state=0)
    patient = clone(net).set_params(patience=5, epochs=10**9).fit(X, y, X_val=X_val, y_val=y_val)
    assert patient.n_iter_ == patient.history_.val_loss.idxmin() + 5 == patient.best_epoch_ + 5
    net.set_params(epochs=patient.best_epoch_).fit(X, y)
    np.testing.assert_array_equal(weights_of(patient), weights_of(net))


@pytest.mark.parametrize("schedule", ["constant", "invscaling", "cosine", "adaptive"])
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_five_partial_fits_are_five_epochs(iris, optimizer, schedule):
    whole = Classifier(
        epochs=5, dropout=0.1, optimizer=optimizer, schedule=schedule, random_state=0
    )
    pieces = clone(whole)
    for _ in range(5):
        pieces.partial_fit(*iris, classes=[0, 1, 2])
    np.testing.assert_array_equal(weights_of(pieces), weights_of(whole.fit(*iris)))
    assert pieces.loss_curve_ == whole.loss_curve_


def test_warm_start_goes_on_with_the_same_held_out_rows(iris):
    whole = Regressor(epochs=6, validation_fraction=0.2, random_state=0).fit(*iris)
    pieces = clone(whole).set_params(epochs=3, warm_start=True).fit(*iris).fit(*iris)
    assert pieces.history_.equals(whole.history_)


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("constant", [1] * 4),
        ("invscaling", [1, 2**-0.5, 3**-0.5, 0.5]),
        ("cosine", [1, (2 + 2**0.5) / 4, 0.5, (2 - 2**0.5) / 4]),
        ("adaptive", [1] * 11 + [0.2] * 10 + [0.04]),
    ],
)
def test_schedule_sets_each_epochs_step(schedule, rates):
    # With zero inputs only the penalty moves a weight, by the factor 1 - rate * l2.
    X, y = np.zeros((4, 1)), np.zeros(4)
    net = Regressor(0, optimizer="sgd", momentum=0, learning_rate=0.1, random_state=0)
    start = clone(net).fit(X, y).coefs_[0].item()
    net.set_params(l2=1, schedule=schedule, epochs=len(rates)).fit(X, y)
    assert net.coefs_[0].item() == pytest.approx(start * math.prod(1 - r / 10 for r in rates))


def test_dropout_silences_its_share_of_units_and_keeps_the_mean():
    X, y = np.ones((1, 1)), np.array([0.0])
    net = Regressor(width=4000, activation="identity", optimizer="sgd", momentum=0, epochs=1)
    net.set_params(learning_rate=1e-6, random_state=0).fit(X, y)
    net.coefs_, net.intercepts_ = [1.0, 0.0], [0.0, 1.0]  # every unit gives 1, and the error is 1
    steps = -net.set_params(dropout=0.25).partial_fit(X, y).coefs_[1] / 1e-6
    assert np.mean(steps == 0) == pytest.approx(0.25, abs=0.02)
    np.testing.assert_allclose(steps[steps != 0], 1 / 0.75)


def test_class_weight_is_a_weight_on_each_row(iris):
    X, y = iris[0][:110], iris[1][:110]
    net = Classifier(epochs=5, random_state=0)
    by_row = weights_of(clone(net).fit(X, y, np.where(y == 2, 5, 1)))
    for class_weight in ("balanced", {2: 5}, {"2": 5}):
        by_class = weights_of(net.set_params(class_weight=class_weight).fit(X, y))
        np.testing.assert_allclose(by_class, by_row)


def softplus(z):
    return max(z, 0) + math.log1p(math.exp(-abs(z)))


def test_own_activation_trains_like_the_built_in_one(iris):
    net = Classifier(hidden=2, epochs=5, random_state=0)
    own = clone(net).set_params(activation=(np.tanh, lambda z: 1 - math.tanh(z) ** 2)).fit(*iris)
    np.testing.assert_allclose(
        weights_of(own), weights_of(net.set_params(activation="tanh").fit(*iris)), atol=1e-10
    )


def test_hidden_outputs_are_each_layers_activations(iris):
    net = Classifier([3, 2], activation=(softplus, lambda z: 1 / (1 + np.exp(-z))), epochs=2)
    first, second = net.fit(*iris).hidden_outputs(iris[0])
    np.testing.assert_allclose(first, np.logaddexp(0, iris[0] @ net.coefs_[0] + net.intercepts_[0]))
    np.testing.assert_allclose(second, np.logaddexp(0, first @ net.coefs_[1] + net.intercepts_[1]))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


LAYOUTS = [
    np.asfortranarray,
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    lambda X: X[::-1].copy()[::-1],
    read_only,
    sparse.csr_array,
    sparse.csc_matrix,
]


@given(
    n_rows=st.integers(2, 600),
    n_features=st.integers(1, 20),
    n_outputs=st.integers(1, 4),
    hidden=st.lists(st.integers(1, 40), max_size=3),
    batch_size=st.none() | st.integers(1, 700),
    dtype=st.sampled_from([np.float32, np.float64]),
    layout=st.sampled_from(LAYOUTS),
    seed=st.integers(0, 99),
)
def test_an_epoch_matches_backpropagation_in_plain_numpy(
    n_rows, n_features, n_outputs, hidden, batch_size, dtype, layout, seed
):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.7)).astype(
        dtype
    )
    Y, w = rng.normal(size=(n_rows, n_outputs)), rng.uniform(0.1, 3, n_rows)
    net = Regressor(hidden, activation="tanh", optimizer="sgd", momentum=0, shuffle=False, epochs=1)
    net.set_params(batch_size=batch_size, random_state=seed).fit(layout(X), Y, w)
    W, b = ([part.astype(float) for part in parts] for parts in (net.coefs_, net.intercepts_))

    targets = (Y - net.target_offset_) / net.target_scale_
    for start in range(0, n_rows, batch_size or n_rows):
        rows = slice(start, start + (batch_size or n_rows))
        a = [X[rows]]
        for layer in range(len(hidden)):
            a.append(np.tanh(a[-1] @ W[layer] + b[layer]))
        delta = (a[-1] @ W[-1] + b[-1] - targets[rows]) * w[rows, None] / w.mean() / len(a[0])
        for layer in reversed(range(len(W))):
            earlier = delta @ W[layer].T * (1 - a[layer] ** 2)
            W[layer] -= 0.003 * a[layer].T @ delta
            b[layer] -= 0.003 * delta.sum(axis=0)
            delta = earlier

    net.partial_fit(layout(X), Y, w)
    assert net.coefs_[0].dtype == net.predict(layout(X)).dtype == dtype
    expected = np.concatenate([part.ravel() for part in W + b])
    np.testing.assert_allclose(weights_of(net), expected, atol=1000 * np.finfo(dtype).eps)


def logistic(z):
    return 1 / (1 + np.exp(-z))


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        ("sigmoid", (logistic, lambda z: logistic(z) * (1 - logistic(z)))),
        ("relu", (lambda z: np.clip(z, 0, None), lambda z: (z > 0).astype(z.dtype))),
    ],
)
def test_own_activation_may_call_helpers_or_be_written_for_arrays(iris, name, pair):
    own, built_in = (
        Classifier(activation=g, init="he", epochs=2, random_state=0) for g in (pair, name)
    )
    np.testing.assert_allclose(weights_of(own.fit(*iris)), weights_of(built_in.fit(*iris)))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_input_that_is_zero_in_training_has_no_effect_on_new_rows(iris, form):
    X, y = iris
    without, with_it = (form(np.c_[X, np.full(len(X), value)]) for value in (0, 1000))
    net = Classifier(epochs=5, ensemble=2, random_state=0).fit(without, y)
    np.testing.assert_array_equal(net.predict_proba(with_it), net.predict_proba(without))
