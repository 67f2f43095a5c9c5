"""`fit`, against scikit-learn, PyTorch and JAX."""

import math
from functools import partial
from statistics import geometric_mean
from typing import Any

import numba
import numpy as np
from sklearn.datasets import make_classification

from benchmarks import peers
from benchmarks.peers import Work
from benchmarks.timing import best_times, header, row, toy_set
from nnexp.engine.examples import aligned_empty
from nnexp.engine.native import tiled_dot

# Data, layers, activation, epochs and batch size.
TOY_CASES = [
    ("iris", (16,), "relu", 100, 32),
    ("moons", (32, 32), "relu", 30, 32),
    ("moons", (32, 32), "tanh", 30, 32),
    ("digits", (64,), "relu", 20, 32),
    ("digits", (64, 64), "relu", 20, 200),
    ("iris", (8,), "relu", 50, 1),
]
N_NETWORKS = 16


def _toy_work() -> dict[str, Work]:
    return {
        f"{name}, {len(widths)} × {widths[0]} {g}, batch {batch}": Work(
            *toy_set(name), widths, g, epochs, batch
        )
        for name, widths, g, epochs, batch in TOY_CASES
    }


def race(label: str, work: Work) -> dict[str, float]:
    """Print one row: nnexp's time, how many times longer each peer takes, and the accuracies."""
    fits = {name: set_up(work) for name, set_up in peers.installed().items()}
    accuracy = {name: fit()() for name, fit in fits.items()}
    times = best_times(fits)
    cells = [f"{times[name] / times['nnexp']:.1f}× ({accuracy[name]:.2f})" for name in fits]
    cells[0] = f"{times['nnexp'] * 1e3:.1f} ms ({accuracy['nnexp']:.2f})"
    row(label, *cells)
    return times


def _header() -> None:
    header("Work (training accuracy in brackets)", *peers.installed())


def toy() -> None:
    _header()
    races = [race(label, work) for label, work in _toy_work().items()]
    means = [geometric_mean(times[peer] / times["nnexp"] for times in races) for peer in races[0]]
    row("**Geometric mean**", "", *(f"**{mean:.1f}×**" for mean in means[1:]))


def vmap() -> None:
    if "JAX" not in peers.installed():
        print("This section needs JAX.")
        return
    header("Work", "nnexp", f"JAX, for each of {N_NETWORKS} networks under `vmap`")
    ratios = []
    for label, work in _toy_work().items():
        fits = {"nnexp": peers.nnexp(work), "JAX": peers.quicker_jax(work, N_NETWORKS)}
        accuracy = {name: fit()() for name, fit in fits.items()}
        times = best_times(fits)
        ratios.append(times["JAX"] / N_NETWORKS / times["nnexp"])
        ours = f"{times['nnexp'] * 1e3:.1f} ms ({accuracy['nnexp']:.2f})"
        row(label, ours, f"{ratios[-1]:.1f}× ({accuracy['JAX']:.2f})")
    row("**Geometric mean**", "", f"**{geometric_mean(ratios):.1f}×**")


def products() -> None:
    """A layer's forward product, in a compiled loop so that Python's calls are not timed."""
    n_calls = 1000

    def repeated(product: Any) -> Any:
        def loop(a: Any, b: Any, out: Any) -> None:
            for _ in range(n_calls):
                product(a, b, out)

        return numba.njit(loop)

    loops = {"tiled": repeated(tiled_dot), "BLAS": repeated(np.dot)}
    header("Inputs × units, batch", "`native.tiled_dot`", "`np.dot`, compiled")
    shapes = [(4, 16, 32), (32, 32, 32), (64, 10, 32), (64, 64, 32), (64, 64, 200), (128, 64, 200)]
    for n_inputs, n_units, batch in shapes:
        sizes = (n_inputs + 1, n_units), (n_inputs + 1, batch), (n_units, batch)
        weights, inputs, z = (aligned_empty(math.prod(s), np.dtype("f4")).reshape(s) for s in sizes)
        weights[:] = inputs[:] = 1
        calls = {name: partial(loop, weights.T, inputs, z) for name, loop in loops.items()}
        times = best_times(calls, rounds=6)
        ours = f"{times['tiled'] / n_calls * 1e6:.2f} µs"
        row(f"{n_inputs} × {n_units}, {batch}", ours, f"{times['BLAS'] / times['tiled']:.1f}×")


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
