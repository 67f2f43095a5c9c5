"""How often the verdicts name a remedy that works, and how good the winners are on fresh rows."""

import io
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from nnexp.study.repeats import fit
from sklearn.base import clone

import nnexp
from benchmarks.public import tables
from benchmarks.timing import header, row
from nnexp.data.preparing import prepare
from nnexp.data.settings import BuiltIn
from nnexp.data.splitting import draw_split, final_split
from nnexp.data.toy import load_built_in
from nnexp.study.trial import Trial

CLEAR, SOUND = 0.05, 0.015  # what the best remedy gains: at least, and at most
NETWORKS = [
    {},
    {"hidden": 0},
    {"width": 1},
    {"epochs": 2},
    {"learning_rate": 3e-5},
    {"learning_rate": 1.0, "epochs": 20},
    {"l2": 1.0},
    {"hidden": 4, "activation": "sigmoid", "optimizer": "sgd", "epochs": 30},
    {"hidden": 3, "width": 64, "epochs": 200},
    {"l2": 0.01, "epochs": 30},
]
FIRST_SEED = int(os.environ.get("NNEXP_FIRST_SEED", 0))


def _remedies(trial: Trial) -> list[dict[str, Any]]:
    """The referee's own, chosen without the rule's."""
    epochs, rate = trial.network.epochs, trial.network.learning_rate
    weights = [{"class_weight": "balanced"}] if trial.metric.wants_balance else []
    return [
        *({"epochs": epochs * 10}, {"epochs": max(epochs // 10, 1)}),
        *({"hidden": 2, "width": 48}, {"l2": 0.0}, {"l2": 0.003}, {"l2": 0.03}),
        *({"learning_rate": rate * 10}, {"learning_rate": rate / 30}),
        {"activation": "relu", "optimizer": "adam", "learning_rate": 0.003},
        *weights,
    ]


def _score(trial: Trial, splits: list[Any]) -> float:
    scores = []
    for split in splits:
        estimator = trial.model.estimator(random_state=split.split.seed)
        try:
            fit(estimator, trial.dataset, split, validate=bool(trial.network.patience))
        except nnexp.DivergenceError:
            return -np.inf
        scores.append(trial.score(estimator, split.X_val, split.y_val))
    return fmean(scores)


def causes() -> None:
    """Each network is judged alone, and its advice is then tried on splits of another seed."""
    header("Table", "can clearly be improved", "right remedy", "sound", "called underfit")
    totals: Counter[str] = Counter()
    for name, (frame, target) in tables(most_rows=1500).items():
        counts: Counter[str] = Counter()
        splits, known = [], {}
        for keys in NETWORKS:
            with redirect_stdout(io.StringIO()):
                sweep = nnexp.sweep(frame, target, seed=FIRST_SEED, tracking=False, **keys)
            (entry,) = sweep._sweep.entries
            trial = entry.trial.changed({"seed": FIRST_SEED + 1})
            splits = splits or [
                prepare(trial.dataset, draw_split(trial.dataset, trial.data, at), trial.data)
                for at in range(5)
            ]
            advice = entry.verdict.advice if entry.verdict.cause else {}
            advised = [dict(zip(advice, it, strict=True)) for it in product(*advice.values())]
            tries = [trial.changed(it) for it in [{}, advised[0], *_remedies(trial)]]
            new = {it.fingerprint: it for it in tries if it.fingerprint not in known}
            with ThreadPoolExecutor(2) as pool:
                scores = pool.map(_score, new.values(), [splits] * len(new))
                known |= dict(zip(new, scores, strict=True))
            own, after, *others = (known[it.fingerprint] for it in tries)
            possible = max(others) - own
            is_clear, is_sound = CLEAR <= possible < np.inf, possible <= SOUND
            found = {
                "clear": is_clear,
                "right": is_clear and after - own >= possible / 2,
                "sound": is_sound,
                "false": is_sound and entry.verdict.label == "underfit",
            }
            counts.update({key: int(value) for key, value in found.items()})
            if found["false"] or found["clear"] > found["right"]:
                gains = f"gains {after - own:.3f} of {possible:.3f}"
                print(f"<!-- {name} {keys}: {entry.verdict}, {gains}. {entry.verdict.reason} -->")
        row(name, *(counts[key] for key in ("clear", "right", "sound", "false")))
        totals.update(counts)
    row("**All**", *(totals[key] for key in ("clear", "right", "sound", "false")))


def winners() -> None:
    """Every network of a sweep is refitted as its winner is, and scored on 20,000 fresh rows."""
    grid = {"hidden": [1, 2, 3], "width": [4, 16, 64], "activation": ["relu", "tanh"]}
    header("Data, 5 seeds each", "mean distance from the best", "largest")
    everything = []
    for name in ("moons", "circles", "spirals", "blobs", "xor", "friedman1"):
        behind = []
        for seed in range(FIRST_SEED, FIRST_SEED + 5):
            sweep = nnexp.sweep(name, seed=seed, tracking=False, **grid)
            first = sweep._sweep.entries[0].trial
            fresh = load_built_in(BuiltIn(name, 20_000, first.data.source.noise), 10_000 + seed)
            split = final_split(first.dataset, first.data)
            scores = []
            for entry in sweep._sweep.entries:
                model = clone(sweep.model)
                model.steps[-1] = "network", entry.trial.model.estimator(random_state=split.seed)
                model.fit(first.dataset.X[split.train].astype(np.float32), split.train_labels)
                scores.append(model.score(fresh.X, fresh.y))
            behind.append(max(0, max(scores) - sweep.model.score(fresh.X, fresh.y)))
        row(name, f"{fmean(behind):.4f}", f"{max(behind):.4f}")
        everything += behind
    row("**All**", f"{fmean(everything):.4f}", f"{max(everything):.4f}")
