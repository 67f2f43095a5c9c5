"""The saved model's probabilities, threshold and intervals, on rows that no sweep saw."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.base import clone
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

import nnexp
from nnexp.data.predicting import Asked, predict_rows
from nnexp.data.splitting import final_split
from nnexp.models.calibrated import Tree
from nnexp.report.figures.mistakes import _mistakes
from nnexp.study.calibrating import fit_probabilities
from nnexp.tracking.packing import pack, unpack

pytestmark = pytest.mark.filterwarnings("ignore:.*beyond the training range")


def sweep(X, y, **keys):
    usual = {"tracking": False, "references": "none", "epochs": 20, "repeats": 3}
    found = nnexp.sweep(X, y, **usual | keys)
    assert found._sweep.failures == []
    return found


def winner_of(found):
    (entry,) = found._sweep.winners
    return entry, final_split(entry.trial.dataset, entry.trial.data)


def rare_events(n_rows, seed):
    """About 6% are 1. Also gives each row's true probability."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    truth = expit(1.3 * X[:, 0] - 0.6 * X[:, 1] - 3.5)
    return X, (rng.random(n_rows) < truth).astype(int), truth


def uneven_noise(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, 2 * X[:, 0] + rng.normal(size=n_rows) * (0.2 + abs(X[:, 1]))


def is_covered(predictions, y):
    return ((predictions.low <= y) & (y <= predictions.high)).to_numpy()


@pytest.fixture(scope="module")
def weighted():
    return sweep(*rare_events(3000, 0)[:2], class_weight="balanced", hidden=0)


@pytest.fixture(scope="module")
def regression():
    return sweep(*uneven_noise(2000, 0))


@pytest.mark.parametrize(
    "keys", [{"class_weight": "balanced"}, {"class_weight": {1: 40}}, {"estimator": "linear"}]
)
def test_class_weights_leave_the_probabilities_true(keys):
    keys = {"epochs": 20 if "class_weight" in keys else 100} | keys
    model, (X, y, truth) = sweep(*rare_events(3000, 0)[:2], **keys).model, rare_events(20000, 1)
    assert Pipeline(model.steps).predict_proba(X)[:, 1].mean() > 0.25
    assert abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.025
    best = metrics.balanced_accuracy_score(y, truth > y.mean())
    assert metrics.balanced_accuracy_score(y, model.predict(X)) > best - 0.025


def costs(estimator, X, y):
    """A miss costs four false alarms, so the best threshold is 0.2."""
    answers = estimator.predict(X)
    return -np.mean(4 * (answers < y) + (answers > y))


@pytest.mark.parametrize(
    ("metric", "low", "high"),
    [("f1", 0.1, 0.3), (costs, 0.12, 0.3), ("accuracy", 0.5, 0.5), ("log_loss", 0.5, 0.5)],
)
def test_the_threshold_suits_the_metric_and_is_in_the_test_score(metric, low, high):
    X, y, _ = rare_events(6000, 0)
    found = sweep(X, y, metric=metric, hidden=0)
    entry, split = winner_of(found)
    assert low <= entry.winner.threshold <= high
    is_above = found.model.predict_proba(X)[:, 1] > entry.winner.threshold
    assert (found.model.predict(X) == is_above).all()
    referee = metrics.get_scorer("neg_log_loss" if metric == "log_loss" else metric)
    expected = referee(found.model, X[split.val], y[split.val])
    assert abs(entry.winner.test_score) == pytest.approx(abs(expected), rel=1e-5)


def test_calibration_finds_a_known_distortion_and_leaves_true_probabilities_alone():
    def fitted(n_rows, seed, sureness):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(n_rows, 3))
        codes = np.argmax(z + rng.gumbel(size=z.shape), axis=1)
        raw = softmax(sureness * z, axis=1)
        return fit_probabilities(raw, codes, np.ones(n_rows), np.full(3, 1 / 3))[1]

    assert fitted(5000, 0, sureness=2) == pytest.approx(0.5, abs=0.05)
    for n_rows in (20, 1000):
        assert np.mean([fitted(n_rows, seed, 1) == 1 for seed in range(40)]) >= 0.9


@pytest.mark.parametrize("task", ["classes", "numbers"])
def test_the_test_rows_change_nothing_in_the_saved_model(task):
    X, y = rare_events(1500, 0)[:2] if task == "classes" else uneven_noise(500, 0)
    keys, options = ({"metric": "f1"}, {}) if task == "classes" else ({}, {"interval": 0.8})
    found, changed = sweep(X, y, **keys), X.copy()
    changed[winner_of(found)[1].val] *= -1
    other = sweep(changed, y, **keys)
    assert other.results.test_score[0] != found.results.test_score[0]
    pd.testing.assert_frame_equal(found.predict(X, **options), other.predict(X, **options))


def test_the_test_rows_do_not_decide_what_is_a_count():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = rng.poisson(np.exp(X[:, 0] + X[:, 1] / 2)).astype(float)
    keys = {"task": "regression", "hidden": 0, "epochs": 100}
    found, changed = sweep(X, y, **keys), y.copy()
    changed[winner_of(found)[1].val] -= 0.5
    other = sweep(X, changed, **keys)
    assert other.results.test_score[0] != found.results.test_score[0]
    pd.testing.assert_frame_equal(found.predict(X), other.predict(X))
    assert other.advice == found.advice == {"loss": "poisson"}


def test_a_threshold_is_for_the_rarer_class_however_the_classes_sort():
    X, y, _ = rare_events(2000, 0)
    table = pd.DataFrame(X, index=range(5, 2005)).assign(y=np.where(y, 10.5, 2.5))
    found = sweep(table, "y", task="classification", class_weight="balanced")
    usual, strict = found.predict(table), found.predict(table, threshold=0.3)
    assert list(usual) == ["y", "p(2.5)", "p(10.5)"]
    assert usual["p(10.5)"].mean() == pytest.approx(y.mean(), abs=0.02)
    assert usual.y.tolist() == found.model.predict(table).tolist()
    assert (strict.y == 10.5).equals(usual["p(10.5)"] >= 0.3)
    assert 0 < (strict.y == 10.5).sum() < (usual.y == 10.5).sum() < 1000
    assert strict.index.equals(table.index)


def test_the_model_is_still_a_pipeline(weighted):
    model, (X, y, _) = weighted.model, rare_events(500, 1)
    assert model["network"].coefs_[0].shape == (3, 1)
    assert model.score(X, y) == np.mean(model.predict(X) == y)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    np.testing.assert_array_equal(model[1:].predict_proba(X), model.predict_proba(X))
    again = clone(model).set_params(network__class_weight=None).fit(X, y)
    np.testing.assert_array_equal(again.predict_proba(X), Pipeline(again.steps).predict_proba(X))


def test_the_answer_gives_precision_and_the_report_reliability(weighted):
    (entry, split), (X, y, _) = winner_of(weighted), rare_events(3000, 0)
    X, y, text = X[split.val], y[split.val], " ".join(repr(weighted).split())
    common, rare = metrics.precision_score(y, weighted.model.predict(X), average=None)
    assert f"for 0 (precision {common:.2f})" in text
    assert f"for 1 (precision {rare:.2f})" in text
    assert f"It answers 1 from a probability of {entry.winner.threshold:.3g} on" in text
    bins = pd.DataFrame(_mistakes("", entry.winner)[1]["data"]["values"])
    assert bins.share @ bins.rows == pytest.approx(y.sum(), rel=1e-3)
    expected = weighted.model.predict_proba(X)[:, 1].sum()
    assert bins.probability @ bins.rows == pytest.approx(expected, rel=1e-3)


def test_intervals_cover_fresh_rows_and_are_wider_where_the_errors_are(regression):
    X, y = uneven_noise(20000, 1)
    for share in (0.5, 0.9):
        predictions = regression.predict(X, interval=share)
        assert is_covered(predictions, y).mean() == pytest.approx(share, abs=0.03)
    widths = predictions.high - predictions.low
    assert widths[abs(X[:, 1]) > 1.5].mean() > 2 * widths[abs(X[:, 1]) < 0.5].mean()


def test_intervals_cover_new_groups_though_known_ones_are_easy():
    def patients(n_groups, seed):
        rng, group = np.random.default_rng(seed), np.repeat(range(n_groups), 5)
        marks, effects = rng.normal(size=(n_groups, 3))[group], rng.normal(size=n_groups)[group]
        table = pd.DataFrame(marks + rng.normal(0, 0.01, marks.shape)).add_prefix("x")
        return table.assign(patient=group, y=effects + rng.normal(0, 0.05, len(group)))

    keys = {"estimator": KNeighborsRegressor(1), "group": "patient", "epochs": 100}
    found, new = sweep(patients(800, 0), "y", **keys), patients(4000, 1)
    assert is_covered(found.predict(new, interval=0.9), new.y).mean() == pytest.approx(
        0.9, abs=0.04
    )


@pytest.mark.parametrize("form", ["sparse", "two targets"])
def test_intervals_of_other_kinds_of_data(form):
    (X, y), (new_X, new_y) = uneven_noise(1500, 0), uneven_noise(5000, 1)
    if form == "sparse":
        predictions = sweep(sparse.csr_array(X), y).predict(sparse.csr_array(new_X), interval=0.9)
    else:
        both = sweep(X, np.column_stack([X[:, 2], 100 * y])).predict(new_X, interval=0.9)
        predictions = pd.DataFrame({"low": both.low_1, "high": both.high_1}) / 100
    assert is_covered(predictions, new_y).mean() == pytest.approx(0.9, abs=0.04)


def test_a_count_is_never_below_zero_and_other_numbers_may_be(regression):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    found = sweep(X, rng.poisson(np.exp(X[:, 0])), task="regression", hidden=0)
    assert Pipeline(found.model.steps).predict(X).min() < 0
    assert found.model.predict(X).min() == found.predict(X, interval=0.9).low.min() == 0
    assert regression.model.predict(uneven_noise(100, 1)[0]).min() < 0


def test_refit_on_all_rows_comes_after_the_test_score():
    X, y = uneven_noise(300, 0)
    keys = {"estimator": KNeighborsRegressor(1), "epochs": 100}
    tested, whole = sweep(X, y, **keys), sweep(X, y, refit="all", **keys)
    assert whole.results.test_score[0] == tested.results.test_score[0] < 0.9
    assert whole.model.score(X, y) == 1 > tested.model.score(X, y)
    sentence = "The saved model was then fitted on all 300 rows."
    assert [sentence in " ".join(repr(it).split()) for it in (tested, whole)] == [False, True]


def test_a_packed_model_needs_no_trust_and_answers_alike(weighted, regression):
    X = uneven_noise(50, 1)[0]
    for found, options in ((weighted, {"threshold": 0.2}), (regression, {"interval": 0.9})):
        entry, expected = winner_of(found)[0], found.predict(X, **options)
        loaded = unpack(pack(entry.pipeline, entry.trial.dataset, "", "").content)
        pd.testing.assert_frame_equal(
            predict_rows(loaded, X, Asked(**options)).iloc[:, 1:], expected.iloc[:, 1:]
        )


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("weighted", {"interval": 0.9}, "interval needs a regression"),
        ("weighted", {"threshold": 90}, "from 0 to 1; got 90"),
        ("regression", {"threshold": 0.5}, "threshold needs two classes"),
        ("regression", {"interval": 1}, "between 0 and 1"),
        ("regression", {"interval": 0.99999}, "the errors of only"),
    ],
)
def test_what_a_model_cannot_give_is_refused(model, options, words, request):
    with pytest.raises(ValueError, match=words):
        request.getfixturevalue(model).predict(np.zeros((2, 3)), **options)


def test_a_model_of_an_older_format_has_no_intervals(regression):
    with pytest.raises(ValueError, match="older nnexp"):
        predict_rows(Pipeline(regression.model.steps), np.zeros((2, 3)), Asked(interval=0.9))


def test_poisson_is_advised_for_counts_that_it_suits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = rng.poisson(np.exp(X[:, 0] + X[:, 1] / 2))
    keys = {"task": "regression", "hidden": 0, "epochs": 100}
    assert sweep(X, y, **keys).advice == {"loss": "poisson"}
    assert "loss" not in sweep(X, y + 0.5, **keys).advice


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, sparse.csr_matrix])
def test_a_stored_tree_predicts_as_scikit_learns(kind):
    X, fresh = np.random.default_rng(0).normal(size=(2, 300, 4)).astype(np.float32).clip(0)
    fitted = DecisionTreeRegressor(max_leaf_nodes=30).fit(X, X[:, :2] * X[:, 2:])
    np.testing.assert_array_equal(Tree.of(fitted).predict(kind(fresh)), fitted.predict(fresh))
