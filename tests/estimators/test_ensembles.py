"""Several networks, averaged, and the rows that each of them stops on."""

from itertools import islice

import numpy as np
import pytest
import sklearn
import skops.io
from sklearn import datasets, metrics
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.preprocessing import scale
from studies import first_rows, run, trials_of

from nnexp import DivergenceError
from nnexp import NeuralNetworkClassifier as Classifier
from nnexp import NeuralNetworkRegressor as Regressor
from nnexp.estimators import base
from nnexp.estimators.ensembles import folds
from nnexp.estimators.holdout import Rows
from nnexp.tracking.packing import TRUSTED_TYPES


@pytest.fixture
def wine():
    X, y = datasets.load_wine(return_X_y=True)
    return np.float32(scale(X)), y


@pytest.fixture
def trained_on(monkeypatch):
    """The training and the validation rows of every network, as the engine got them."""
    seen, run_epochs = [], base.run_epochs

    def spy(network, data, *rest):
        sides = (side.values.reshape(-1, network.sizes[0]) for side in (data.train, data.val))
        seen.append([set(map(tuple, rows.tolist())) for rows in sides])
        return run_epochs(network, data, *rest)

    monkeypatch.setattr(base, "run_epochs", spy)
    return seen


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_the_members_mean(wine, n_classes):
    X, y = wine[0], wine[1] % n_classes
    net = Classifier(ensemble=3, epochs=2, random_state=0).fit(X, y)
    each = np.array([member.outputs(X) for member in net.networks_])
    assert len(each) == 3
    assert np.ptp(each, axis=0).mean() > 0.05
    proba = net.predict_proba(X)
    np.testing.assert_allclose(proba[:, -each.shape[2] :], each.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(np.exp(net.predict_log_proba(X)), proba, atol=1e-6)
    assert (net.predict(X) == proba.argmax(axis=1)).all()
    assert net.mean_loss(X, y) == pytest.approx(metrics.log_loss(y, proba), rel=1e-5)
    loaded = skops.io.loads(skops.io.dumps(net), TRUSTED_TYPES)
    assert (loaded.predict_proba(X) == proba).all()


@pytest.mark.parametrize(("loss", "power"), [("squared_error", 0), ("poisson", 1)])
def test_a_regressor_averages_in_the_targets_units(wine, loss, power):
    X, y = wine[0], np.exp(wine[0][:, 0] + 3)
    net = Regressor(ensemble=2, patience=2, epochs=3, loss=loss, random_state=0).fit(X, y)
    each = [it.outputs(X)[:, 0] * net.target_scale_ + net.target_offset_ for it in net.networks_]
    np.testing.assert_allclose(net.predict(X), np.mean(each, axis=0), atol=1e-4)
    deviance = metrics.mean_tweedie_deviance(y, net.predict(X), power=power)
    expected = deviance / 2 / net.target_scale_[0] ** (2 - power)
    assert net.mean_loss(X, y) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("settings", [{"class_weight": "balanced"}, {"loss": "squared_error"}])
def test_mean_loss_of_one_network_is_its_curves(wine, settings):
    X, y = wine
    net = Classifier(epochs=2, random_state=0, **settings).fit(X, y, X_val=X, y_val=y)
    assert net.mean_loss(X, y) == pytest.approx(net.history_["train_loss"].iloc[-1], rel=1e-5)


def test_members_stop_on_other_folds_with_copies_on_one_side(wine, trained_on):
    X, y = np.tile(wine[0], (2, 1)), np.tile(wine[1], 2)
    net = Classifier(ensemble=5, patience=2, epochs=3, random_state=0)
    net.fit(X, y, X_val=X + 0.01, y_val=y)
    everything = set(map(tuple, X.tolist()))
    assert all(train | val == everything and not train & val for train, val in trained_on)
    assert sorted(row for _, val in trained_on for row in val) == sorted(everything)


@pytest.mark.parametrize("ensemble", [1, 7])
def test_groups_are_held_out_whole(wine, trained_on, ensemble):
    X, y = wine
    X[:, 0] = np.arange(len(y)) % 20
    Classifier(ensemble=ensemble, patience=1, epochs=1).fit(X, y, groups=X[:, 0].astype(str))
    assert len(trained_on) == ensemble
    for train, val in trained_on:
        assert not {row[0] for row in train} & {row[0] for row in val}


def test_every_member_trains_on_every_class():
    y = np.repeat([0, 1, 2], [20, 2, 1])
    rows = Rows(np.arange(23.0)[:, None], y, None)
    assert all(set(train.y) == {0, 1, 2} for train, _ in islice(folds(rows, None, True, 0), 50))


def test_groups_for_a_splitter_need_no_request(wine):
    with sklearn.config_context(enable_metadata_routing=True):
        groups = {"groups": np.arange(len(wine[1])) % 4}
        assert len(cross_val_score(Classifier(epochs=1), *wine, cv=GroupKFold(2), params=groups))


def test_an_ensemble_does_not_go_on_training(wine):
    net = Classifier(ensemble=2, epochs=1).fit(*wine)
    assert not hasattr(net, "partial_fit")
    with pytest.raises(ValueError, match="warm_start needs ensemble=1"):
        net.set_params(warm_start=True).fit(*wine)
    with pytest.raises(ValueError, match="ensemble cannot go on"):
        net.set_params(ensemble=1).fit(*wine)
    assert len(net.set_params(warm_start=False).fit(*wine).networks_) == 1


def test_a_later_members_divergence_has_full_curves(wine, monkeypatch):
    run_epochs = base.run_epochs

    def spoil_later_members(network, data, plan, *rest):
        network.parameters[:] *= 1 if plan.seed == 0 else np.nan
        return run_epochs(network, data, plan, *rest)

    monkeypatch.setattr(base, "run_epochs", spoil_later_members)
    net = Classifier(ensemble=2, epochs=2, patience=1, random_state=0)
    with pytest.raises(DivergenceError) as caught:
        net.fit(*wine)
    assert caught.value.history.shape == (0, 4)
    assert not hasattr(net, "network_")


def test_a_sweep_scores_the_average_on_rows_that_no_member_saw():
    sweep = run("-m dataset=diabetes ensemble=1,3 patience=3 epochs=4,20 repeats=1")
    one, entry = sweep.entries[0], sweep.entries[-1]
    assert entry.result.n_parameters == 3 * one.result.n_parameters
    split = first_rows(entry.trial)
    alone = Regressor(ensemble=3, patience=3, epochs=20, random_state=split.split.seed)
    score = alone.fit(split.X_train, split.y_train).score(split.X_val, split.y_val)
    assert entry.result.average("val_score") == pytest.approx(score)
    final = entry.trial.model.refit(split, entry.result.course())
    assert (final.patience, final.epochs, len(final.networks_)) == (3, 20, 3)


def test_in_time_order_each_fold_is_a_period(here, trained_on):
    noise = np.random.default_rng(0).normal(size=(200, 2))
    lines = [f"{at},{x},{y}" for at, (x, y) in enumerate(noise)]
    (here / "t.csv").write_text("\n".join(["t,x,y", *lines]))
    keys = "dataset.order=rows dataset.keep=[t] ensemble=5 patience=1 epochs=1"
    (trial,) = trials_of(f"dataset=file dataset.path=t.csv {keys}")
    trial.model.fit(first_rows(trial), with_curves=True, earlier=None, pauses=())
    assert len(trained_on) == 5
    for train, val in trained_on:
        assert not any(min(val) < row < max(val) for row in train)
