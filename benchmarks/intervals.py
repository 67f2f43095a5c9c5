"""How often the test score's 95% interval holds the fitted model's score on fresh rows."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.timing import header, row
from nnexp.config import default_values
from nnexp.data.dataset import Dataset
from nnexp.study.intervals import interval
from nnexp.study.metrics import METRICS
from nnexp.study.trial import Trial

MODELS, TESTS, FRESH_ROWS = 3, 100, 60_000
FIRST_SEED = int(os.environ.get("NNEXP_FIRST_SEED", 0))


def classes(rng: Any, n: int, size: int, shares: Any, apart: float, effect: float = 0) -> Any:
    """Normal clouds. Each group of `size` rows is shifted by `effect`."""
    k = len(shares)
    y = rng.choice(k, n, p=shares)
    if size == 1:  # stratified, as a sweep's split is
        y = rng.permutation(np.cumsum(shares).searchsorted((np.arange(n) + 0.5) / n))
    shifts = effect * rng.normal(size=(n // size, k)).repeat(size, axis=0)
    return rng.normal(size=(n, k)) + shifts + apart / 2**0.5 * np.eye(k)[y], y


def patients(rng: Any, n: int, size: int) -> Any:
    """A group's rows share their class and most of their inputs."""
    X, y = classes(rng, n // size, 1, [0.75, 0.25], 2.5)
    return X.repeat(size, axis=0) + 0.4 * rng.normal(size=(n, 2)), y.repeat(size)


def disguised(rng: Any, n: int, size: int) -> Any:
    X, y = classes(rng, n, size, [0.95, 0.05], 5)
    is_disguised = (y == 1) & (rng.random(n) < 0.3)
    X[is_disguised] = X[is_disguised, ::-1]
    return X, y


def numbers(rng: Any, n: int, size: int, noise: Callable[..., Any], effect: float = 0) -> Any:
    X = rng.normal(size=(n, 3))
    return X, X.sum(axis=1) + noise(rng, n) + effect * rng.normal(size=n // size).repeat(size)


def counts(rng: Any, n: int, _size: int) -> Any:
    X = rng.normal(size=(n, 2))
    return X, rng.poisson(np.exp(1 + 0.6 * X[:, 0])).astype(float)


def normal(rng: Any, n: int) -> Any:
    return rng.normal(size=n)


def outlying(rng: Any, n: int) -> Any:
    return rng.normal(size=n) * np.where(rng.random(n) < 0.02, 6, 1)


def wandering(rng: Any, n: int) -> Any:
    return np.convolve(rng.normal(size=n + 9), np.ones(10) / 10**0.5, "valid")


def own_scorer(estimator: Any, X: Any, y: Any) -> float:
    """Of classes, the geometric mean of the recalls; of numbers, the pinball loss at 0.8."""
    predicted = estimator.predict(X)
    if y.dtype.kind == "f":
        return -np.maximum(0.8 * (y - predicted), 0.2 * (predicted - y)).mean()
    recalls = np.bincount(y, predicted == y) / np.maximum(np.bincount(y), 1)
    return recalls.prod() ** (1 / len(recalls))


@dataclass
class Case:
    name: str
    draw: Callable[..., Any]
    n_test: int
    estimator: Any
    size: int = 1  # of a group
    is_ordered: bool = False


LOGISTIC, LINEAR = LogisticRegression(), LinearRegression()
EVEN, RARE = partial(classes, shares=[0.5, 0.5]), partial(classes, shares=[0.95, 0.05])
GROUPED = partial(numbers, noise=normal, effect=1)
CASES = [
    Case("two even classes", partial(EVEN, apart=2), 200, LOGISTIC),
    Case("5 rare rows", partial(RARE, apart=2), 100, LOGISTIC),
    Case("5 rare rows, nearly perfect", partial(RARE, apart=4.5), 100, LOGISTIC),
    Case("10 classes", partial(classes, shares=[0.1] * 10, apart=3), 100, LOGISTIC),
    Case("classes, 5 groups", partial(EVEN, apart=3, effect=1), 100, LOGISTIC, 20),
    Case("classes, 40 groups", partial(EVEN, apart=3, effect=1), 200, LOGISTIC, 5),
    Case("normal errors", partial(numbers, noise=normal), 200, LINEAR),
    Case("t(3) errors", partial(numbers, noise=lambda rng, n: rng.standard_t(3, n)), 100, LINEAR),
    Case(
        "t(3) errors, R² of 0.9",
        partial(numbers, noise=lambda rng, n: rng.standard_t(3, n) / 3),
        100,
        LINEAR,
    ),
    Case("numbers, 5 groups", GROUPED, 100, LINEAR, 20),
    Case("numbers, 40 groups", GROUPED, 200, LINEAR, 5),
    Case("3 rare rows, no probabilities", partial(RARE, apart=3.5), 60, RidgeClassifier()),
    Case("a tree", partial(EVEN, apart=4), 80, DecisionTreeClassifier(random_state=0)),
    Case(
        "4 uneven classes",
        partial(classes, shares=[0.7, 0.2, 0.06, 0.04], apart=3),
        100,
        GaussianNB(),
    ),
    Case("12 groups of one class each", patients, 120, LOGISTIC, 10),
    Case(
        "lognormal errors",
        partial(numbers, noise=lambda rng, n: rng.lognormal(size=n)),
        200,
        LINEAR,
    ),
    Case("counts", counts, 40, DecisionTreeRegressor(max_depth=3, random_state=0)),
    Case("correlated in time", partial(numbers, noise=wandering), 200, LINEAR, is_ordered=True),
]
# The method and its constants were chosen without these.
FURTHER_CASES = [
    Case("20 classes", partial(classes, shares=[0.05] * 20, apart=4), 80, GaussianNB()),
    Case(
        "10% rare, 15 groups",
        partial(classes, shares=[0.9, 0.1], apart=3, effect=0.7),
        120,
        LOGISTIC,
        8,
    ),
    Case("5 rare rows, 30% look common", disguised, 100, LOGISTIC),
    Case("Laplace errors", partial(numbers, noise=lambda rng, n: rng.laplace(size=n)), 30, LINEAR),
    Case(
        "t(4) errors, 10 groups",
        partial(GROUPED, noise=lambda rng, n: rng.standard_t(4, n)),
        100,
        LINEAR,
        10,
    ),
    Case("2% outliers", partial(numbers, noise=outlying), 100, LINEAR),
]


def measure(case: Case, n_models: int, n_tests: int, seed: int) -> dict[str, tuple[float, float]]:
    """By metric: the coverage, and the median width over that of the scores' own middle 95%."""
    rng, found = np.random.default_rng(seed), defaultdict(list)
    rows = np.arange(case.n_test)
    for _ in range(n_models):
        X, y = case.draw(rng, 4 * case.n_test, case.size)
        model = clone(case.estimator).fit(X, y)
        task = "regression" if y.dtype.kind == "f" else "classification"
        dataset = Dataset(case.name, task, X, y, "y", None, np.arange(len(y)) // case.size)
        if case.is_ordered:
            dataset = replace(dataset, order=np.arange(len(y)))
        names = [name for name, metric in METRICS.items() if metric.task == task]
        if task == "classification" and not hasattr(model, "predict_proba"):
            names = ["accuracy", "balanced_accuracy", "f1"]
        fresh = case.draw(rng, FRESH_ROWS, case.size)
        tests = [case.draw(rng, case.n_test, case.size) for _ in range(n_tests)]
        for name, metric in {**dict(zip(names, names, strict=True)), "own": own_scorer}.items():
            config = default_values("digits") | {"metric": metric}
            trial = Trial(config, {}, lambda _, dataset=dataset: dataset)
            truth = trial.score(model, *fresh)
            for X_test, y_test in tests:
                tested = SimpleNamespace(
                    X_val=X_test, y_val=y_test, split=SimpleNamespace(val=rows)
                )
                score = trial.score(model, X_test, y_test)
                low, high = interval(trial, model, tested, score) or (np.nan, np.nan)  # a miss
                found[name].append((low <= truth <= high, high - low, score - truth))
    summary = {}
    for name, draws in found.items():
        held, widths, errors = np.transpose(draws)
        spread = np.ptp(np.quantile(errors, [0.025, 0.975]))
        summary[name] = held.mean(), np.median(widths) / spread
    return summary


def coverage() -> None:
    n_draws = MODELS * TESTS
    error = (0.95 * 0.05 / n_draws) ** 0.5
    print(f"Coverage in % (relative width). {n_draws} draws each: standard error {error:.1%}.")
    cases, names = CASES + FURTHER_CASES, [*METRICS, "own"]
    jobs = (delayed(measure)(it, MODELS, TESTS, FIRST_SEED + at) for at, it in enumerate(cases))
    header("case", "test rows", *names)
    for case, found in zip(cases, Parallel(2, return_as="generator")(jobs), strict=True):
        cells = {name: f"{100 * it[0]:.1f} ({it[1]:.1f})" for name, it in found.items()}
        title = case.name if case in CASES else f"{case.name} †"
        row(title, case.n_test, *(cells.get(name, "") for name in names))
