"""Processes that draw the figures.

Drawing holds the GIL, so threads would not help. Started first, these import matplotlib on a core
that is idle while nnexp imports the rest. They are plain children on a pipe rather than a process
pool, so that they end with nnexp however it ends.
"""

import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self


class Painters:
    def __init__(self, n_painters: int = 2) -> None:
        self._pool = ThreadPoolExecutor(max(n_painters, 1))
        self._idle: SimpleQueue[Any] = SimpleQueue()
        self._processes = [
            subprocess.Popen(
                [sys.executable, "-m", "nnexp.report.figures"],
                cwd=Path(__file__).parents[2],  # finds this nnexp, and none of the user's modules
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            for _ in range(n_painters)
        ]
        for process in self._processes:
            self._idle.put(process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()

    def draw(self, *arguments: Any) -> Future[bool]:
        """`figures.draw(*arguments)`, in a painter."""
        return self._pool.submit(self._ask, pickle.dumps(arguments))

    def _ask(self, request: bytes) -> bool:
        process = self._idle.get()
        try:
            process.stdin.write(request)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (OSError, EOFError) as error:
            raise ChildProcessError("The process that draws the figures has stopped.") from error
        finally:
            self._idle.put(process)
        if isinstance(answer, Exception):
            raise answer
        return bool(answer)
