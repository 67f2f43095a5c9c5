"""Awkward and wrong input gets the right result, or an error that names the cause."""

import _thread
import signal
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import train_test_split

from nnexp import DivergenceError
from nnexp import NeuralNetworkClassifier as Classifier
from nnexp import NeuralNetworkRegressor as Regressor

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_divergence_is_an_error_with_the_epoch_and_the_remedy(dtype, activation):
    X, y = load_iris(return_X_y=True)
    net = Regressor(optimizer="sgd", learning_rate=10, activation=activation, random_state=0)
    with pytest.raises(DivergenceError, match=r"diverged at epoch 1\b.*learning_rate"):
        net.fit((X * 100).astype(dtype), y)
    with pytest.raises(NotFittedError):
        net.predict(X)


def picky(z):
    if z > 3:
        raise ValueError("too large")
    return z


def test_exception_in_own_activation_ends_training_with_its_own_message(iris):
    net = Regressor(activation=(picky, lambda z: 1.0), epochs=2, random_state=0)
    net.fit(iris[0] / 100, iris[1])
    with pytest.raises(ValueError, match="too large"):
        net.fit(iris[0] * 2, iris[1])


def test_divergence_leaves_an_earlier_fit_whole(iris):
    net = Regressor(optimizer="sgd", epochs=3, random_state=0).fit(*iris)
    before = net.predict(iris[0])
    with pytest.raises(DivergenceError):
        net.set_params(learning_rate=1e6).partial_fit(*iris)
    np.testing.assert_array_equal(net.predict(iris[0]), before)


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_huge_float32_features_give_finite_loss_and_probabilities(iris, loss, n_classes):
    X, y = np.float32(iris[0] * 10_000), iris[1] % n_classes
    net = Classifier(loss=loss, epochs=5, random_state=0).fit(X, y)
    assert np.isfinite(net.loss_curve_).all()
    assert np.isfinite(net.predict_log_proba(X)).all()
    np.testing.assert_allclose(net.predict_proba(X).sum(axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_regressor_learns_a_raw_target(offset):
    X, y = load_diabetes(return_X_y=True)
    X, X_test, y, y_test = train_test_split(np.float32(X), y + offset, random_state=0)
    assert Regressor(random_state=0).fit(X, y).score(X_test, y_test) > 0.2


@pytest.mark.parametrize("labels", [["b", "a", "c"], [True, False, False], [-5, 7, 1000]])
def test_labels_come_back_as_they_were_given(iris, labels):
    X, y = pd.DataFrame(iris[0], columns=list("abcd")), pd.Series(labels)[iris[1]]
    predicted = Classifier(patience=10, random_state=0).fit(X, y).predict(X)
    assert predicted.dtype == y.to_numpy().dtype
    assert np.mean(predicted == y) > 0.85


def test_partial_fit_takes_a_batch_without_some_classes(iris):
    X, y = iris
    net = Classifier(random_state=0).partial_fit(X[:50], y[:50], classes=[0, 1, 2])
    assert net.partial_fit(X[-1:], y[-1:]).predict_proba(X).shape == (150, 3)
    with pytest.raises(ValueError, match=r"\[7\] are not among"):
        net.partial_fit(X[:1], [7])
    with pytest.raises(ValueError, match="classes must be passed"):
        Classifier().partial_fit(X, y)


def test_too_few_rows_or_classes_are_refused_with_the_counts(iris):
    X, y = iris[0][::15], iris[1][::15]
    with pytest.raises(ValueError, match=r"1 of n_samples=10.*\{0: 4, 1: 3, 2: 3\}"):
        Classifier(validation_fraction=0.1).fit(X, y)
    with pytest.raises(ValueError, match="1 class: all 10 rows are 'a'"):
        Classifier().fit(X, ["a"] * 10)
    with pytest.warns(match="10 rows are too few"):
        assert "val_loss" in Classifier(patience=2).fit(X, y).history_


@pytest.mark.parametrize(
    "setting",
    [
        {"hidden": -1},
        {"hidden": [4, 0]},
        {"hidden": 1.5},
        {"hidden": 10**12},
        {"width": 0},
        {"activation": "rleu"},
        {"activation": "no_such_module.g"},
        {"activation": np.tanh},
        {"activation": (lambda z: object(), np.cos)},
        {"epochs": 0},
        {"optimizer": "rmsprop"},
        {"learning_rate": float("nan")},
        {"schedule": "linear"},
        {"momentum": 1},
        {"batch_size": 0},
        {"loss": "poisson"},
        {"l2": -1},
        {"dropout": 1},
        {"dropout": 0.5, "optimizer": "lbfgs"},
        {"init": "zeros"},
        {"shuffle": "no"},
        {"patience": True},
        {"validation_fraction": 1},
        {"class_weight": "even"},
        {"class_weight": {9: 2}},
        {"random_state": -1},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_bad_setting_is_named(iris, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Classifier(**setting).fit(*iris)


def test_bad_data_is_named(iris):
    X, y = iris
    net = Classifier(epochs=1).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        net.predict(X * np.nan)
    with pytest.raises(ValueError, match="3 features"):
        net.predict(X[:, :3])
    with pytest.raises(ValueError, match="width"):
        net.set_params(width=3).partial_fit(X, y)
    with pytest.raises(ValueError, match=r"X_val.*3 features"):
        net.fit(X, y, X_val=X[:, :3], y_val=y)
    with pytest.raises(ValueError, match="y_val"):
        net.fit(X, y, X_val=X)
    with pytest.raises(ValueError, match="sample_weight"):
        net.fit(X, y, -np.ones(150))
    corrupt = sparse.csr_array(X)
    corrupt.indices[0] = 10**6
    with pytest.raises(ValueError, match="indices"):
        net.fit(corrupt, y)


def test_network_too_large_for_memory_is_refused(iris):
    with pytest.raises(MemoryError, match=r"parameters needs .* GB.*width"):
        Classifier(hidden=2, width=10**6).fit(*iris)


def test_sparse_input_is_never_made_dense():
    X, y = sparse.eye_array(5_000, 20_000, format="csr"), np.arange(5_000) % 2
    net = Classifier(width=2, epochs=1).fit(X[:9], y[:9])
    tracemalloc.start()
    net.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000 * 20_000 * 8 / 4


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
def test_ctrl_c_ends_a_fit_that_would_never_finish(iris, optimizer):
    net = Classifier(epochs=1, optimizer=optimizer).fit(*iris)
    running = set(threading.enumerate())
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        net.set_params(epochs=10**12, hidden=3, width=200).fit(*iris)
    for thread in set(threading.enumerate()) - running:
        thread.join(60)
        assert not thread.is_alive()


def test_verbose_shows_a_progress_bar(iris, capsys):
    Classifier(epochs=7, verbose=True).fit(*iris)
    assert "7/7" in capsys.readouterr().err


def test_divergence_in_the_very_last_update_is_noticed():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(DivergenceError):
        Regressor(optimizer="sgd", learning_rate=10, batch_size=None).partial_fit(X * 100, y)


@pytest.mark.parametrize("dtype", ["boolean", "Int64", "category"])
def test_pandas_labels_keep_their_type(iris, dtype):
    y = pd.Series(iris[1] > 0).astype(dtype)
    assert Classifier(epochs=1).fit(iris[0], y).classes_.dtype.kind == (
        "i" if dtype == "Int64" else "b"
    )


def test_rows_that_were_trained_on_are_never_held_out_later(iris):
    X, y = iris
    net = Classifier(validation_fraction=0.2).partial_fit(X, y, [0, 1, 2]).partial_fit(X, y)
    with pytest.raises(ValueError, match="may have been trained on"):
        net.partial_fit(X[::-1], y[::-1])


def test_a_stream_of_single_rows_heeds_weights_and_learns_an_offset_target():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = X @ [1, 2] + 1000
    regressor = Regressor(random_state=0)
    classifier = Classifier(0, optimizer="sgd", class_weight={False: 0, True: 1}, random_state=0)
    for row, target in zip(X[:, None], y[:, None], strict=True):
        regressor.partial_fit(row, target)
        classifier.partial_fit(row, target > 1000, [False, True])
    assert regressor.score(X, y) > 0.9
    assert classifier.predict(X).mean() > 0.7


def test_constant_target_scores_as_in_scikit_learn(iris):
    X, Y = iris[0], np.c_[iris[1], np.full(150, 2024)]
    net = Regressor(random_state=0).fit(X, Y, X_val=X, y_val=Y)
    assert net.history_.val_score.iloc[-1] == pytest.approx(net.score(X, Y))
    np.testing.assert_allclose(net.predict(X)[:, 1], 2024, atol=0.5)


def test_a_worse_warm_start_keeps_the_best_weights():
    X, X_val, y, y_val = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    net = Regressor(warm_start=True, patience=5, random_state=0).fit(X, y, X_val=X_val, y_val=y_val)
    net.set_params(learning_rate=1).fit(X, y, X_val=X_val, y_val=y_val)
    assert net.score(X_val, y_val) == pytest.approx(net.history_.val_score[net.best_epoch_])


@pytest.fixture
def quiet_sums():
    """scikit-learn looks for NaN by adding up the inputs, which overflows."""
    with np.errstate(invalid="ignore"):
        yield


@pytest.mark.usefixtures("quiet_sums")
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_inputs_near_the_limit_of_float32_get_the_right_answer(iris, kind, n_classes):
    X, y = np.float32(iris[0]), iris[1] % n_classes
    huge = np.sign(X) * np.float32(3e38)

    def by_hand(net):
        hidden = np.maximum(np.float64(huge) @ net.coefs_[0] + net.intercepts_[0], 0)
        return hidden @ net.coefs_[1] + net.intercepts_[1]

    net = Classifier(random_state=0).fit(X, y)
    expected = by_hand(net).argmax(axis=1) if n_classes == 3 else by_hand(net)[:, 0] > 0
    np.testing.assert_array_equal(net.predict(kind(huge)), expected)
    np.testing.assert_allclose(net.predict_proba(kind(huge)), np.eye(n_classes)[expected * 1])
    net = Regressor(random_state=0).fit(X, y * 1000)
    np.testing.assert_allclose(net.predict(kind(huge)), by_hand(net)[:, 0] * net.target_scale_)


@pytest.mark.usefixtures("quiet_sums")
def test_validation_rows_that_overflow_are_refused(iris):
    X, y = np.float32(iris[0]), iris[1]
    with pytest.warns(match="another scale"), pytest.raises(ValueError, match=r"as 3e\+38"):
        Classifier(random_state=0).fit(X, y, X_val=np.sign(X) * np.float32(3e38), y_val=y)


@pytest.mark.usefixtures("quiet_sums")
def test_inputs_that_overflow_float64_are_refused(iris):
    with pytest.raises(ValueError, match=r"1\.7e\+308 overflow"):
        Classifier(random_state=0).fit(*iris).predict(np.sign(iris[0]) * 1.7e308)
