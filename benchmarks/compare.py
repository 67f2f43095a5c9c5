"""How often `compare` finds a difference, in real sweeps on data whose truth is known."""

import os
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from benchmarks.timing import header, row
from nnexp.python.keywords import Call, request_of
from nnexp.report.comparison import as_frame
from nnexp.study.comparing import compare
from nnexp.study.fitting import Fitter
from nnexp.study.results import Entry, Origin, Sweep, scale_of
from nnexp.study.running import Runner
from nnexp.verdicts.comparing import paired

N_SWEEPS = int(os.environ.get("NNEXP_N_SWEEPS", 300))
FIRST_SEED = int(os.environ.get("NNEXP_FIRST_SEED", 0))
N_ROWS, N_COLUMNS = 500, 3  # columns in a set
ACCURACIES = [0.75] * 8 + [0.80, 0.85]  # the best that each set of columns allows
EQUAL, BETTER, BEST = range(8), 8, 9


class NearestMean(ClassifierMixin, BaseEstimator):
    """It sees one set of columns: number `choice` of `sets`."""

    def __init__(self, sets: Sequence[int] = (0,), choice: int = 0) -> None:
        self.sets, self.choice = sets, choice

    def fit(self, X: Any, y: Any) -> NearestMean:
        self.classes_ = np.unique(y)
        self.means_ = np.array([self._seen(X)[y == it].mean(axis=0) for it in self.classes_])
        return self

    def predict(self, X: Any) -> Any:
        distances = ((self._seen(X)[:, None] - self.means_) ** 2).sum(axis=2)
        return self.classes_[distances.argmin(axis=1)]

    def _seen(self, X: Any) -> Any:
        first = N_COLUMNS * self.sets[self.choice % len(self.sets)]
        return X[:, first : first + N_COLUMNS]


def _rows(rng: np.random.Generator, n_rows: int) -> tuple[Any, Any]:
    """The sets' errors are independent, which is the hardest case for a paired test."""
    y = rng.integers(2, size=n_rows)
    shifts = np.repeat([NormalDist().inv_cdf(it) for it in ACCURACIES], N_COLUMNS) / N_COLUMNS**0.5
    return rng.normal(size=(n_rows, len(shifts))) + np.outer(2 * y - 1, shifts), y


def _trained(rng: np.random.Generator, *, own_rows: bool = False, **keys: Any) -> list[Entry]:
    """Without verdicts and a winner, which `compare` does not use."""
    validation = _rows(rng, N_ROWS // 5) if own_rows else None
    keys |= {"estimator": NearestMean(), "scale": "none", "tracking": False}
    trials, _, _ = request_of(Call(*_rows(rng, N_ROWS), validation).changed(keys))
    with Fitter(1) as fitter:
        entries = list(Runner(trials, fitter).outcomes(lambda: None))
    assert all(isinstance(it, Entry) for it in entries)
    return sorted(entries, key=lambda entry: trials.index(entry.trial))


def _of(entries: list[Entry], *sets: tuple[int, ...]) -> list[Entry]:
    return [it for one in sets for it in entries if it.trial.given["params"]["sets"] == one]


def _is_found(entries: list[Entry]) -> bool:
    table = as_frame(compare(Sweep(Origin(""), 0, entries=entries), "params.sets"))
    return bool((table.p < 0.05).any())


def _is_said(entries: list[Entry]) -> bool:
    """The answer's X (better), of either of the two."""
    one, other = (entry.result.merits("val") for entry in entries)
    return paired(one, other, scale_of(entries)).is_shown


def _one_round(rng: np.random.Generator) -> dict[tuple[str, str], bool]:
    singles = [(0,), (1,), (2,), (3,), (BETTER,), (BEST,)]
    plain = _trained(rng, params={"sets": singles})
    four = {"sets": [(0,), (1,), (BETTER,), (BEST,)]}
    seeds = _trained(rng, params=four, seed=[0, 1, 2])
    long = _trained(rng, params=four, repeats=15)
    own = _trained(rng, params=four, own_rows=True)
    many, with_better, with_best = ((*EQUAL[1:6], last) for last in (6, BETTER, BEST))
    tuned = _trained(rng, params={"sets": [(0,), many, with_better, with_best], "choice": range(6)})
    pairs = [(0, 2), (3, 1), (3, BETTER), (3, BEST)]
    long_tuned = _trained(rng, params={"sets": pairs, "choice": [0, 1]}, repeats=15)
    found = {}
    for gain, single, several in (
        ("0", (1,), many),
        ("0.05", (BETTER,), with_better),
        ("0.10", (BEST,), with_best),
    ):
        found |= {
            ("two values", gain): _is_found(_of(plain, (0,), single)),
            ("four values", gain): _is_found(_of(plain, (0,), single, (2,), (3,))),
            ("15 repeats", gain): _is_found(_of(long, (0,), single)),
            ("three seeds", gain): _is_found(_of(seeds, (0,), single)),
            ("tuned: six candidates against one", gain): _is_found(_of(tuned, (0,), several)),
            ("tuned: two against two, 15 repeats", gain): _is_found(
                _of(long_tuned, (0, 2), (3, *single))
            ),
            ("your own 100 validation rows", gain): _is_found(_of(own, (0,), single)),
            ("X (better)", gain): _is_said(_of(plain, (0,), single)),
            ("the same, with 15 repeats", gain): _is_said(_of(long, (0,), single)),
            ("the same, with your own rows", gain): _is_said(_of(own, (0,), single)),
        }
    return found


def errors() -> None:
    rounds = [_one_round(np.random.default_rng(FIRST_SEED + at)) for at in range(N_SWEEPS)]
    print(f"Share of {N_SWEEPS} data sets of {N_ROWS} rows with p below 0.05, by the true gain.\n")
    header("Sweep", "False alarms", "Power at 0.05", "Power at 0.10")
    for name in dict.fromkeys(name for name, _ in rounds[0]):
        shares = [np.mean([it[name, gain] for it in rounds]) for gain in ("0", "0.05", "0.10")]
        row(name, *(f"{share:.1%}" for share in shares))
