"""Time nnexp and its peers in turn, on the same work, and print the ratios."""

import argparse
import os
import subprocess
import sys
from importlib import import_module

# name: (module, function, cores). Each runs in a process of its own, held to its cores.
SECTIONS = {
    "toy": ("fits", "toy", 1),
    "vmap": ("fits", "vmap", 1),
    "small": ("checkouts", "small", 1),
    "parts": ("parts", "fits", 1),
    "products": ("fits", "products", 1),
    "large-1": ("fits", "large", 1),
    "large-2": ("fits", "large", 2),
    "long": ("fits", "long", 1),
    "predict": ("estimators", "predict", 1),
    "search": ("estimators", "search", 1),
    "features": ("estimators", "features", 1),
    "quality": ("estimators", "quality", 2),
    "public": ("public", "scores", 2),
    "best": ("best", "compare", 1),
    "causes": ("verdicts", "causes", 2),
    "winners": ("verdicts", "winners", 2),
    "advice": ("verdicts", "advice", 2),
    "compare": ("compare", "errors", 1),
    "intervals": ("intervals", "coverage", 2),
    "sweeps": ("commands", "sweeps", 2),
    "bare": ("library", "against_bare_fits", 2),
    "python": ("library", "against_grid_search", 2),
    "wide": ("library", "wide", 2),
    "commands": ("commands", "commands", 2),
    "tables": ("commands", "tables", 2),
    "load": ("commands", "load", 2),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in arguments.sections or SECTIONS:
        if name not in SECTIONS:
            parser.error(f"no section {name}")
        if not arguments.here:
            subprocess.run([sys.executable, "-m", "benchmarks", "--here", name], check=True)
            continue
        module, function, cores = SECTIONS[name]
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
        # In those two, joblib's workers would each take this many threads.
        if module not in ("commands", "library"):
            os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(cores))
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print(f"\n## {name}, on {cores} core{'s' * (cores > 1)}\n", flush=True)
        getattr(import_module(f"benchmarks.{module}"), function)()


main()
