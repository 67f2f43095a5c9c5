"""The metric, the references and the winner's figures, against scikit-learn and fresh rows."""

import re

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from studies import run

import nnexp
from nnexp.data.splitting import draw_split, rows_for_test
from nnexp.study import refitting


def sweep_of(*data, **keys):
    sweep = nnexp.sweep(*data, tracking=False, **{"repeats": 2, "epochs": 30} | keys)
    return sweep, sweep._sweep.winners[0]


def rare_first(function):
    return lambda model, X, y: function(y == 0, model.predict_proba(X)[:, 0])


@pytest.mark.parametrize(
    ("load", "metric", "referee", "sign"),
    [
        (load_wine, "balanced_accuracy", "balanced_accuracy", 1),
        (load_wine, "f1", "f1_macro", 1),
        (load_wine, "roc_auc", "roc_auc_ovr", 1),
        (load_wine, "log_loss", "neg_log_loss", -1),
        (load_breast_cancer, "f1", metrics.make_scorer(metrics.f1_score, pos_label=0), 1),
        (load_breast_cancer, "average_precision", rare_first(metrics.average_precision_score), 1),
        (load_diabetes, "rmse", "neg_root_mean_squared_error", -1),
        (load_diabetes, "mae", "neg_mean_absolute_error", -1),
        (
            load_diabetes,
            metrics.make_scorer(metrics.d2_pinball_score),
            "d2_absolute_error_score",
            1,
        ),
    ],
    ids=range(9),
)
def test_metric_decides_the_scores_and_the_winner(load, metric, referee, sign):
    X, y = load(return_X_y=True)
    sweep, entry = sweep_of(X, y, metric=metric, learning_rate=[1e-6, 0.003], repeats=1)
    test = rows_for_test(entry.trial.dataset, 0)
    expected = sign * metrics.get_scorer(referee)(sweep.model, X[test], y[test])
    assert entry.name == "learning_rate=0.003"
    assert entry.winner.test_score == pytest.approx(expected, rel=1e-4)
    assert entry.winner.interval[0] <= entry.winner.test_score <= entry.winner.interval[1]
    assert sweep.results.verdict[0] == "underfit"


@pytest.mark.parametrize(
    ("metric", "message"),
    [("r2", "does not suit"), ("acuracy", "Did you mean"), ("sklearn.metrics.f1_score", "scorer")],
)
def test_unsuitable_metric_is_refused(metric, message):
    with pytest.raises(ValueError, match=f"metric.*{message}"):
        sweep_of("iris", metric=metric)


def test_interval_holds_the_score_on_fresh_rows_and_the_right_columns_matter():
    X, y = make_friedman1(20_000, noise=1, random_state=99)
    n_held = 0
    for seed in range(10):
        sweep, entry = sweep_of("friedman1", n_samples=500, seed=seed, epochs=100, repeats=1)
        low, high = entry.winner.interval
        n_held += low < sweep.model.score(X, y) < high
        assert high - low < 0.25
        assert set(list(entry.winner.importances)[:4]) < {"x0", "x1", "x2", "x3", "x4"}
    assert n_held >= 8


@pytest.mark.parametrize(("has_steps", "n_repeats"), [(True, 3), (False, 1)])
def test_boosting_of_many_classes_goes_on_only_where_it_leads(has_steps, n_repeats):
    X = np.random.default_rng(0).normal(size=(500, 12))
    y = np.digitize(X[:, 0], [-1, 0, 1]) if has_steps else X.reshape(-1, 3, 4).sum(1).argmax(1)
    sweep, _ = sweep_of(X, y, repeats=3)
    repeats = sweep.references.set_index("model").repeats
    assert repeats.pop("gradient boosting") == n_repeats
    assert set(repeats) == {3}
    said = " ".join(repr(sweep).split())
    assert ("best other model, gradient boosting" in said) == has_steps
    assert ("on 1 of 3 splits" in said) != has_steps


def test_users_data_gets_scikit_learns_default_boosting():
    X, y = make_friedman1(600, noise=1, random_state=0)
    sweep, entry = sweep_of(X, y, repeats=1, epochs=2)
    split = draw_split(entry.trial.dataset, entry.trial.data, 0)
    boosting = HistGradientBoostingRegressor().fit(X[split.train], y[split.train])
    score = sweep.references.set_index("model").val_score["gradient boosting"]
    assert score == pytest.approx(boosting.score(X[split.val], y[split.val]), abs=0.01)
    assert "is better" in " ".join(repr(sweep).split())


def test_score_is_for_the_training_size_that_it_names():
    (entry,) = run("train_size=20").entries
    assert entry.winner.n_fitted == 20
    assert entry.winner.test_score == pytest.approx(entry.result.average("val_score"), abs=0.1)


def test_unlucky_refit_is_noticed_and_tried_again(monkeypatch):
    def fit(estimator, *rows, fit=refitting.fit, **options):
        if not fits:
            estimator.learning_rate = 1e-9
        fits.append(fit(estimator, *rows, **options))

    fits = []
    monkeypatch.setattr(refitting, "fit", fit)
    assert run("dataset=xor").entries[0].winner.test_score > 0.95


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_class_that_first_appears_late_is_scored(metric):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.where(np.arange(200) > 190, 2, X[:, 0] > 0)
    assert np.isfinite(sweep_of(X, y, order="rows", metric=metric)[1].winner.test_score)


def test_metric_that_some_split_cannot_give_is_refused_before_training(capsys):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = (X[:, 0] > 0) & (np.arange(200) < 160)
    with pytest.raises(ValueError, match=r"roc_auc is not defined.*another metric"):
        sweep_of(X, y, order="rows", metric="roc_auc")
    assert "Training" not in capsys.readouterr().err


def test_untrained_network_is_underfit_whatever_its_gap():
    sweep, _ = sweep_of("diabetes", learning_rate=[1e-5, 1e-4, 1e-3], epochs=10, repeats=5)
    assert set(sweep.results.verdict) == {"underfit"}


def test_advice_after_divergence_is_below_every_rate_that_diverged():
    sweep = run("-m dataset=diabetes optimizer=sgd learning_rate=5,1e9 epochs=20 repeats=1")
    for entry in sweep.entries:
        assert entry.verdict.label == "diverged"
        assert max(entry.verdict.advice["learning_rate"]) < 5


def test_a_gap_is_given_as_the_difference_of_the_scores():
    sweep = run("-m dataset=diabetes hidden=1,2,3 width=8,64 epochs=30 repeats=2")
    said = [(e, re.search(r"the gap of ([\d.]+)", e.verdict.reason)) for e in sweep.entries]
    gaps = [(float(found[1]), entry.result.summaries()["gap"]) for entry, found in said if found]
    assert gaps
    np.testing.assert_allclose(*zip(*gaps, strict=True), atol=0.001)
