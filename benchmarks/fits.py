"""`fit`, against scikit-learn, PyTorch and JAX."""

import time
from statistics import geometric_mean

import numpy as np
from sklearn.datasets import make_classification

from benchmarks import peers
from benchmarks.peers import Work
from benchmarks.timing import best_times, header, row, toy_set

EPOCHS = {"iris": 100, "wine": 100, "moons": 30, "digits": 20}
# Every data set meets every depth and activation once; every width is used three times.
TOY_SHAPES = [
    ("iris", 1, 16, "relu"),
    ("iris", 2, 64, "tanh"),
    ("iris", 3, 8, "sigmoid"),
    ("wine", 1, 32, "sigmoid"),
    ("wine", 2, 8, "relu"),
    ("wine", 3, 64, "tanh"),
    ("moons", 1, 8, "tanh"),
    ("moons", 2, 32, "sigmoid"),
    ("moons", 3, 16, "relu"),
    ("digits", 1, 64, "relu"),
    ("digits", 2, 16, "sigmoid"),
    ("digits", 3, 32, "tanh"),
]


def race(label: str, work: Work) -> dict[str, float]:
    """Print one row: nnexp's time, how many times longer each peer takes, and the accuracies."""
    fits = {name: set_up(work) for name, set_up in peers.installed().items()}
    accuracy, first = {}, {}
    for name, fit in fits.items():
        start = time.perf_counter()
        score = fit()
        first[name], accuracy[name] = time.perf_counter() - start, score()
    times = best_times(fits)
    cells = [f"{times[name] / times['nnexp']:.1f}× ({accuracy[name]:.2f})" for name in fits]
    cells[0] = f"{times['nnexp'] * 1e3:.1f} ms ({accuracy['nnexp']:.2f})"
    row(label, *cells, *([f"{first['JAX'] - times['JAX']:.1f} s"] if "JAX" in fits else []))
    return times


def _header() -> None:
    names = list(peers.installed())
    header("Work (training accuracy in brackets)", *names, *["JAX compiling"] * ("JAX" in names))


def toy() -> None:
    _header()
    races = [
        race(
            f"{name}, {depth} × {width} {g}",
            Work(*toy_set(name), (width,) * depth, g, EPOCHS[name]),
        )
        for name, depth, width, g in TOY_SHAPES
    ]
    means = [geometric_mean(times[peer] / times["nnexp"] for times in races) for peer in races[0]]
    row("**Geometric mean**", "", *(f"**{mean:.1f}×**" for mean in means[1:]))


def large() -> None:
    X, y = make_classification(20_000, 100, n_informative=30, n_classes=10, random_state=0)
    work = Work(X.astype(np.float32), y, (256, 256), "relu", epochs=5, batch_size=256)
    _header()
    race("20,000 × 100, 2 × 256 relu, batch 256", work)
    square = np.ones((3000, 3000), np.float32)
    times = best_times({"fit": peers.nnexp(work), "product": lambda: square @ square}, rounds=10)
    # Forward and gradient for every layer, and deltas for all but the first.
    products = [fan_in * fan_out for fan_in, fan_out in work.shapes]
    rate = 2 * (3 * sum(products) - products[0]) * len(X) * work.epochs / times["fit"]
    peak = 2 * 3000**3 / times["product"]
    print(f"\n{rate / 1e9:.0f} GFLOP/s: {rate / peak:.0%} of a large product's {peak / 1e9:.0f}.")


def long() -> None:
    X, y = toy_set("digits")
    fits = {str(n): peers.nnexp(Work(X, y, (64, 64), "relu", n)) for n in (20, 2000)}
    times = best_times(fits)
    print(f"An epoch of 2,000 takes {times['2000'] / 100 / times['20']:.2f}× an epoch of 20.")
