"""The metric, the references and the winner's figures, against scikit-learn and fresh rows."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier
from studies import run

import nnexp
from nnexp import NeuralNetworkClassifier
from nnexp.data.splitting import draw_split, rows_for_test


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
    assert repeats.pop("boosting") == n_repeats
    assert set(repeats) == {3}
    said = " ".join(repr(sweep).split())
    assert ("Others: boosting" in said) == has_steps
    assert ("on 1 of 3 splits" in said) != has_steps


def test_users_data_gets_scikit_learns_default_boosting():
    X, y = make_friedman1(600, noise=1, random_state=0)
    sweep, entry = sweep_of(X, y, repeats=1, epochs=2)
    split = draw_split(entry.trial.dataset, entry.trial.data, 0)
    boosting = HistGradientBoostingRegressor().fit(X[split.train], y[split.train])
    score = sweep.references.set_index("model").val_score["boosting"]
    assert score == pytest.approx(boosting.score(X[split.val], y[split.val]), abs=0.01)
    assert "(better)" not in " ".join(repr(sweep).split())  # one repeat shows nothing
    assert re.search(r"Others: boosting \S+ \(better\)", repr(sweep.rerun(repeats=3)))


def test_score_is_for_the_training_size_that_it_names():
    (entry,) = run("train_size=20").entries
    assert entry.winner.n_fitted == 20
    assert entry.winner.test_score == pytest.approx(entry.result.average("val_score"), abs=0.1)


def test_unlucky_refit_is_noticed_and_tried_again(monkeypatch):
    def fit(net, X, y, fit=NeuralNetworkClassifier.fit, **options):
        if len(y) == 800 and not refits:
            refits.append(net.set_params(learning_rate=1e-9))
        return fit(net, X, y, **options)

    refits = []
    monkeypatch.setattr(NeuralNetworkClassifier, "fit", fit)
    assert run("dataset=xor").entries[0].winner.test_score > 0.95
    assert refits


def test_with_patience_the_refit_stops_at_the_best_epoch():
    sweep, entry = sweep_of("diabetes", patience=5, epochs=500)
    assert sweep.model[-1].n_iter_ == entry.result.best_epoch < 100


def test_columns_matter_by_rows_that_the_model_has_not_seen():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 3)), rng.integers(2, size=600)
    _, entry = sweep_of(X, y, estimator=DecisionTreeClassifier(), references="none")
    assert max(entry.winner.importances.values()) < 0.1


@pytest.mark.parametrize("split_by", [{"group": "who"}, {"order": "who"}])
def test_interval_is_as_wide_as_the_groups_or_periods_make_it(split_by):
    rng = np.random.default_rng(0)
    who, a = np.arange(4000) // 50, rng.normal(size=4000)
    table = pd.DataFrame({"a": a, "who": who, "y": a + rng.normal(size=80)[who]})
    keys = {"estimator": "linear", "metric": "rmse", "references": "none", "drop": ["who"]}
    at_random = {"group": "none", "order": "none"}
    narrow, wide = (
        np.ptp(sweep_of(table, **keys, **at_random | it)[1].winner.interval)
        for it in ({}, split_by)
    )
    assert wide > 2.5 * narrow


def test_a_winner_that_fails_on_the_test_rows_is_not_good():
    a = np.random.default_rng(0).normal(size=(1000, 1))
    sweep, _ = sweep_of(a, np.where(np.arange(1000) < 800, a[:, 0], -a[:, 0]), order="rows")
    assert sweep.results.verdict[0] == "inconclusive"
    assert "on the test rows" in sweep.results.reason[0]


def test_an_error_is_judged_alike_in_any_units():
    X, y = make_friedman1(400, noise=1, random_state=0)
    small, large = (sweep_of(X, y * by, metric="rmse", epochs=[3, 300])[0] for by in (1e-3, 1e3))
    assert small.results.verdict.tolist() == large.results.verdict.tolist()
    assert small.results.verdict[0] == "underfit"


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


@pytest.mark.parametrize("rates", [[0.01, 1000], [5, 1e9]])
def test_advice_after_divergence_is_a_rate_that_trains(rates):
    sweep = nnexp.sweep("diabetes", optimizer="sgd", learning_rate=rates, tracking=False)
    *_, diverged = sweep.results.itertuples()
    assert diverged.verdict == "diverged"
    assert eval(diverged.next_command).results.val_score.item() > 0.4
