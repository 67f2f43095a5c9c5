"""The test score's interval, against scikit-learn, exact sums and fresh rows."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

from nnexp.config import default_values
from nnexp.data.dataset import Dataset
from nnexp.study import intervals
from nnexp.study.intervals import interval
from nnexp.study.metrics import METRICS
from nnexp.study.trial import Trial

OF_CLASSES = [name for name, it in METRICS.items() if it.task == "classification"]
OF_NUMBERS = [name for name, it in METRICS.items() if it.task == "regression"]


def trial_of(metric, X, y, groups=None):
    task = "regression" if y.dtype.kind == "f" else "classification"
    dataset = Dataset("made up", task, X, y, "y", None, groups)
    return Trial(default_values("digits") | {"metric": metric}, {}, lambda _: dataset)


def interval_of(trial, model, X, y):
    rows = SimpleNamespace(X_val=X, y_val=y, split=SimpleNamespace(val=np.arange(len(y))))
    return interval(trial, model, rows, trial.score(model, X, y))


def clouds(rng, sizes, apart):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return rng.normal(size=(len(y), len(sizes))) + apart * np.eye(len(sizes))[y], y


@pytest.mark.parametrize("n", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_weighted_metric_is_the_score_of_repeated_rows(name, n):
    rng = np.random.default_rng(0)
    X, y = clouds(rng, [30, 10, 20, 15][:n], 1)
    if name in OF_NUMBERS:
        y = np.squeeze(X[:, 1:] + rng.normal(size=(len(X), n - 1)))
        model = LinearRegression().fit(X, y)
    else:
        y = np.array(list("dbca"))[y]
        model = KNeighborsClassifier().fit(X, y)  # whose probabilities have ties
    trial, counts = trial_of(name, X, y), rng.integers(1, 5, len(y))
    methods = [it for it in ("predict", "predict_proba") if hasattr(model, it)]
    answers = {"y": y} | {it: getattr(model, it)(X) for it in methods}
    weighted = trial.metric.weighted(answers, getattr(model, "classes_", None), trial.dataset)
    expected = trial.score(model, X.repeat(counts, axis=0), y.repeat(counts, axis=0))
    assert weighted(counts[:, None] / counts.sum()) == pytest.approx([expected])


@pytest.mark.parametrize("n", [30, 100, 200, 360])
def test_accuracy_is_covered_whatever_its_true_value(n):
    trial, right = trial_of("accuracy", None, np.arange(n) % 2), np.arange(n + 1)
    rows = SimpleNamespace(y_val=np.zeros(n), split=SimpleNamespace(val=np.arange(n)))
    low, high = np.transpose([interval(trial, None, rows, k / n) for k in right])
    truths = np.linspace(0.5, 0.9999, 2000)[:, None]
    is_held = (low <= truths) & (truths <= high)
    assert np.sum(stats.binom.pmf(right, n, truths) * is_held, axis=1).min() >= 0.93


@pytest.mark.parametrize("metric", ["balanced_accuracy", "f1", "roc_auc", "average_precision"])
def test_five_rare_rows_are_covered(metric):
    rng = np.random.default_rng(0)
    X, y = clouds(rng, [380, 20], 2.5)
    model, trial = LogisticRegression().fit(X, y), trial_of(metric, X, y)
    truth = trial.score(model, *clouds(rng, [95_000, 5_000], 2.5))
    found = [interval_of(trial, model, *clouds(rng, [95, 5], 2.5)) for _ in range(60)]
    assert np.mean([low <= truth <= high for low, high in found]) >= 0.93


@pytest.mark.parametrize("groups", [None, np.arange(100) % 5])
@pytest.mark.parametrize("metric", [*METRICS, metrics.get_scorer("matthews_corrcoef")])
def test_perfect_score_has_an_interval_of_some_width(metric, groups):
    X, y = clouds(np.random.default_rng(0), [95, 5], 20)
    model = KNeighborsClassifier(1)
    if metric in OF_NUMBERS:
        model, y = DecisionTreeRegressor(), y / y.std()  # errors have units
    low, high = interval_of(trial_of(metric, X, y, groups), model.fit(X, y), X, y)
    assert high - low > 0.01
    assert low == pytest.approx(0, abs=1e-9) or high == 1


@pytest.mark.parametrize("metric", OF_CLASSES)
def test_constant_answer_has_an_interval_of_some_width(metric):
    X, y = clouds(np.random.default_rng(0), [95, 5], 0)
    low, high = interval_of(trial_of(metric, X, y), DummyClassifier().fit(X, y), X, y)
    assert high - low > 0.01


@pytest.mark.parametrize("at_once", [intervals.WEIGHTS_AT_ONCE, 10_000])
def test_many_ordinary_rows_give_about_the_normal_interval(at_once, monkeypatch):
    monkeypatch.setattr(intervals, "WEIGHTS_AT_ONCE", at_once)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 1)), rng.normal(size=3000)
    model = LinearRegression().fit(X, y)
    expected = 2 * 1.96 * stats.sem(abs(model.predict(X) - y))
    assert 0.85 < np.ptp(interval_of(trial_of("mae", X, y), model, X, y)) / expected < 1.4


def test_users_scorer_gets_the_decision_function_and_agrees_with_the_built_in_metric():
    X, y = clouds(np.random.default_rng(0), [150, 100], 1)
    own = trial_of(metrics.get_scorer("roc_auc"), X, y)
    found = interval_of(own, RidgeClassifier().fit(X, y), X, y)
    expected = interval_of(trial_of("roc_auc", X, y), LogisticRegression().fit(X, y), X, y)
    assert found == pytest.approx(expected, abs=0.025)


def test_scorer_that_reads_the_inputs_gets_no_interval():
    def scorer(model, X, y):
        return np.mean(model.predict(X) == y) - np.mean(X)

    X, y = clouds(np.random.default_rng(0), [50, 50], 1)
    assert interval_of(trial_of(scorer, X, y), LogisticRegression().fit(X, y), X, y) is None
