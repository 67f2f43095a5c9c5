"""Small batches and own activations, against the checkout of nnexp that NNEXP_BASELINE names."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks.timing import best_times, header, row, toy_set

TEXTBOOK = {"activation": "sigmoid", "loss": "squared_error", "optimizer": "sgd", "momentum": 0}
NETWORKS = [("iris", [8], 100), ("moons", [32, 32], 10), ("digits", [64], 5)]  # and their epochs
GROUPS: dict[str, dict[str, dict[str, Any]]] = {
    "batch 1": {"the textbook's recipe": TEXTBOOK | {"batch_size": 1}, "Adam": {"batch_size": 1}},
    "batches of 2 to 8": {f"batch {n}": {"batch_size": n} for n in (2, 3, 4, 6, 8)},
    "own activations": {
        "arctan": {"activation": (np.arctan, lambda z: 1 / (1 + z * z))},
        "softplus": {"activation": (lambda z: np.log1p(np.exp(z)), lambda z: 1 / (1 + np.exp(-z)))},
        "softsign": {"activation": (lambda z: z / (1 + abs(z)), lambda z: 1 / (1 + abs(z)) ** 2)},
        "sin": {"activation": (np.sin, np.cos)},
    },
}


def _import_nnexp(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))
    import_module("nnexp")


def _time_fits(group: str, case: str) -> list[float]:
    from nnexp import NeuralNetworkClassifier  # this process's own checkout

    times = []
    for name, hidden, epochs in NETWORKS:
        net = NeuralNetworkClassifier(hidden, epochs=epochs, random_state=0, **GROUPS[group][case])
        times.append(best_times({"fit": partial(net.fit, *toy_set(name))}, rounds=1)["fit"])
    return times


def small() -> None:
    checkouts = [Path(__file__).parents[1]]
    if baseline := os.environ.get("NNEXP_BASELINE"):
        if not Path(baseline, "nnexp", "__init__.py").exists():
            sys.exit(f"NNEXP_BASELINE must be a checkout of nnexp; got {baseline}.")
        checkouts.append(Path(baseline))
    pools = [ProcessPoolExecutor(1, get_context("spawn"), _import_nnexp, (it,)) for it in checkouts]
    titles = [f"{name}, {len(hidden)} × {hidden[0]}" for name, hidden, _ in NETWORKS]
    header("`fit`" + " (times as fast as the baseline)" * bool(baseline), *titles)
    for group, cases in GROUPS.items():
        ratios: list[float] = []
        for case in cases:
            rounds = [
                [pool.submit(_time_fits, group, case).result() for pool in pools] for _ in range(5)
            ]
            ours, *others = np.min(rounds, axis=0)
            cells = [f"{seconds * 1e3:.2f} ms" for seconds in ours]
            for theirs in others:
                gains = theirs / ours
                cells = [f"{cell} ({gain:.1f}×)" for cell, gain in zip(cells, gains, strict=True)]
                ratios.extend(gains)
            row(case, *cells)
        if ratios:
            row(f"**{group}, geometric mean**", f"**{geometric_mean(ratios):.1f}×**", "", "")
    for pool in pools:
        pool.shutdown()
