"""Child processes for libraries that would hold the GIL for seconds: MLflow and the renderer.

They are plain children on a pipe rather than a process pool, so that they end with nnexp however
it ends, and so that starting one costs nnexp nothing.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from nnexp.checks import InputError

ROOT = Path(__file__).resolve().parents[1]
# threadpoolctl cannot limit Apple's Accelerate.
ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1"}
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from nnexp.workers import serve; serve()"

Answer = TypeVar("Answer")


class Workers:
    """Calls go to whichever process is free, in the order they were made."""

    def __init__(
        self,
        job: str,
        *modules: str,
        n_processes: int = 1,
        folder: Path | None = None,
        after: "Workers | None" = None,
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        """Each process works in `folder` and imports `modules`. `job` names it in an error."""
        self._job = job
        # Nothing is asked until `after` has its imports, so that the two do not compete for a core.
        self._closed: Future[None] = Future()
        first = [self._closed, after._imports[0]] if after else []
        self._pool = ThreadPoolExecutor(n_processes, "", wait, (first, None, FIRST_COMPLETED))
        self._idle: SimpleQueue[Any] = SimpleQueue()
        self._processes = [
            subprocess.Popen(
                [sys.executable, "-c", PROGRAM, *_library_path()],
                cwd=folder,
                env=dict(environment) | ONE_BLAS_THREAD,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            for _ in range(n_processes)
        ]
        for process in self._processes:
            self._idle.put(process)
        self._imports: list[Future[None]] = [
            self.call(f"{__name__}:_load", modules) for _ in self._processes
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._closed.set_result(None)
        self._pool.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
            process.wait()
            for pipe in (process.stdin, process.stdout):
                with suppress(OSError):  # a request was half written
                    pipe.close()  # type: ignore[union-attr]
        self._pool.shutdown()

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self._processes]

    def call(self, function: str, *arguments: Any) -> Future[Any]:
        """`function` is named as `module:name`, so that this process need not import it."""
        return self._pool.submit(self._ask, (function, arguments))

    def _ask(self, request: object) -> Any:
        process = self._idle.get()
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:
            raise ChildProcessError(f"The process that {self._job} has stopped.") from error
        finally:
            self._idle.put(process)
        if isinstance(answer, Exception):
            raise answer
        return answer


def result_of(future: Future[Answer]) -> Answer:
    """Waits in short steps, since on Windows a wait without a timeout ignores Ctrl-C."""
    while not future.done():  # unlike `wait`, this notices that it was cancelled
        wait([future], timeout=0.1)
    return future.result()


def _library_path() -> list[str]:
    """`sys.path` without the user's folder, where an `xml.py` would pass for the library."""
    folders = (Path(entry).resolve() for entry in sys.path)
    return [str(folder) for folder in folders if folder == ROOT or folder != Path.cwd()]


def serve() -> None:
    """A worker's loop. It ends when the parent is gone and reading fails."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent knows when it is safe to stop
        signal.signal(number, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for an answer
    gc.set_threshold(100_000)
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = resolve_name(function)(*arguments)
        except Exception as error:  # for the parent to raise
            if not isinstance(error, InputError):
                error.add_note(traceback.format_exc())
            answer = error
        pickle.dump(answer, answers)
        answers.flush()


def _load(modules: list[str]) -> None:
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()  # an import makes a great many objects, and they all stay
        gc.enable()
