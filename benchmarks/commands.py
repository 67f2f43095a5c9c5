"""Whole commands, each in a process of its own and an empty folder."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.timing import header, row

NNEXP = [sys.executable, "-m", "nnexp"]
PLAIN = [sys.executable, str(Path(__file__).with_name("plain_sweep.py")), "hydra/launcher=joblib"]
SMALL = "hidden=1,2,3"
GRID = "dataset=wine,moons,digits hidden=1,3 width=16,64 activation=relu,tanh"
TYPO = "depth=3"
ROUNDS = 2


@contextmanager
def empty_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def run(command: list[str], folder: Path, *, check: bool = True, **environment: str) -> float:
    """Seconds."""
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True)
    if check and done.returncode:
        raise RuntimeError(done.stderr.decode())
    return time.perf_counter() - start


def run_watching_memory(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and the most gigabytes that its processes held, counting shared pages once."""
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        seconds = pool.submit(run, command, folder)
        while not wait([seconds], timeout=0.2).done:
            with suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
    return seconds.result(), peak / 1e9


def sweep_seconds(program: list[str], overrides: str) -> float:
    with empty_folder() as folder:
        return run([*program, *overrides.split(), "-m"], folder)


def sweeps() -> None:
    sweep_seconds(NNEXP, GRID + " epochs=1")  # fills the caches
    cases = (SMALL, GRID)
    times = np.array(
        [
            [[sweep_seconds(p, case) for p in (NNEXP, PLAIN)] for case in cases]
            for _ in range(ROUNDS)
        ]
    )
    header("Whole process", "nnexp", "plain script", "ratio", "lowest and highest")
    for at, case in enumerate(cases):
        _sweep_row(f"`-m {case}`", times[:, at])


def _sweep_row(label: str, rounds: np.ndarray) -> None:
    """`rounds` has nnexp's seconds and the plain script's in each row."""
    (ours, plain), ratios = np.median(rounds, axis=0), rounds[:, 1] / rounds[:, 0]
    seconds = (f"{each:.1f} s" for each in (ours, plain))
    row(label, *seconds, f"{plain / ours:.1f}×", f"{ratios.min():.1f}×, {ratios.max():.1f}×")


def commands() -> None:
    header("Command", "Time")
    with empty_folder() as folder:
        _write_table(folder / "table.csv", 2000)
        table = "-m dataset=file dataset.path=table.csv hidden=1,2,3"
        cases = [
            "--help",
            TYPO,
            f"-m {GRID} dry_run=true",
            f"-m {GRID}",
            f"-m {GRID} resume=true",
        ]
        for words in [*cases, "report", table, "predict table.csv"]:
            seconds = run([*NNEXP, *words.split()], folder, check=words != TYPO)
            row(f"`{words}`".replace(GRID, "GRID"), f"{seconds:.1f} s")
    with empty_folder() as folder:
        cold = run([*NNEXP, "-m", SMALL], folder, NUMBA_CACHE_DIR=str(folder / "cache"))
    row("compiling, on the first run", f"{cold - sweep_seconds(NNEXP, SMALL):.1f} s more")


def tables() -> None:
    header("CSV of 20 columns", "Read and check", "`-m hidden=1,2,3 epochs=2`", "Memory")
    for n_rows in (100_000, 1_000_000):
        with empty_folder() as folder:
            _write_table(folder / "table.csv", n_rows)
            command = [*NNEXP, "-m", "dataset=file", "dataset.path=table.csv", SMALL, "epochs=2"]
            reading = run([*command, "dry_run=true"], folder)
            whole, memory = run_watching_memory(command, folder)
        row(f"{n_rows:,} rows", f"{reading:.1f} s", f"{whole:.1f} s", f"{memory:.2f} GB")


def load() -> None:
    from mlflow import MlflowClient

    small = [*NNEXP, "-m", "dataset=iris", "width=range(1,101)"]
    with empty_folder() as folder:
        into_empty = run(small, folder)
    with empty_folder() as folder:
        seconds, memory = run_watching_memory(
            [*small, "learning_rate=range(0.001,0.0205,0.001)"], folder
        )
        client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
        starts = sorted(
            r.info.start_time / 1000 for r in client.search_runs(["1"], max_results=5000)
        )
        into_full = run(small, folder)
    print(f"{len(starts):,} configurations: {seconds:.0f} s and {memory:.2f} GB.")
    print(
        f"First hundred: {starts[100] - starts[0]:.1f} s; last: {starts[-1] - starts[-101]:.1f} s."
    )
    print(f"100 more: {into_full:.1f} s into that store, {into_empty:.1f} s into an empty one.")


def _write_table(path: Path, n_rows: int) -> None:
    """16 number columns with gaps, 3 category columns and a class."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 16)).round(6)).add_prefix("x")
    label = np.where(table.x0 * table.x1 + table.x2 > 0, "yes", "no")
    table = table.mask(rng.random(table.shape) < 0.01)
    for n_kinds in (3, 8, 20):
        table[f"kind{n_kinds}"] = rng.choice([f"kind {k}" for k in range(n_kinds)], n_rows)
    table.assign(label=label).to_csv(path, index=False)
