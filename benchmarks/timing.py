"""Side-by-side timing, and Markdown tables of it."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

warnings.simplefilter("ignore", ConvergenceWarning)


def best_times(contenders: dict[str, Callable[[], Any]], rounds: int = 3) -> dict[str, float]:
    """Each one's fastest call in seconds. They take turns, so a busy moment hits them alike."""
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(rounds):
        for name, call in contenders.items():
            began = time.perf_counter()
            while True:  # a quick call is repeated for 50 ms
                start = time.perf_counter()
                call()
                best[name] = min(best[name], (end := time.perf_counter()) - start)
                if end - began > 0.05:
                    break
    return best


def header(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def toy_set(name: str) -> tuple[Any, Any]:
    if name == "moons":
        X, y = datasets.make_moons(1000, noise=0.25, random_state=0)
    elif name == "friedman1":
        X, y = datasets.make_friedman1(1000, noise=1, random_state=0)
    else:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return scale(X).astype(np.float32), y
