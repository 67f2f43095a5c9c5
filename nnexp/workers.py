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
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from nnexp.checks import InputError

ROOT = Path(__file__).resolve().parents[1]
# threadpoolctl cannot limit Apple's Accelerate.
ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1"}
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from nnexp.workers import serve; serve()"


class Worker:
    """One child process. It answers calls in the order they were made."""

    def __init__(
        self, job: str, *modules: str, environment: Mapping[str, str] = os.environ
    ) -> None:
        """It begins by importing `modules`. `job` names it in an error."""
        self._job, self._asker = job, ThreadPoolExecutor(1)
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", PROGRAM, *_library_path()],
            env=dict(environment) | ONE_BLAS_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.pid: int = self._process.pid
        self.call(f"{__name__}:_import", *modules)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._asker.shutdown(wait=False, cancel_futures=True)
        self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):  # a request was half written
                pipe.close()
        self._asker.shutdown()

    def call(self, function: str, *arguments: Any) -> Future[Any]:
        """`function` is named as `module:name`, so that this process need not import it."""
        return self._asker.submit(self._ask, (function, arguments))

    def _ask(self, request: object) -> Any:
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:
            raise ChildProcessError(f"The process that {self._job} has stopped.") from error
        if isinstance(answer, Exception):
            raise answer
        return answer


def result_of[Answer](future: Future[Answer]) -> Answer:
    """Waits in short steps, since on Windows a wait without a timeout ignores Ctrl-C."""
    while not future.done():  # unlike `wait`, this notices that it was cancelled
        wait([future], timeout=0.1)
    return future.result()


def _library_path() -> list[str]:
    """`sys.path` without the user's folder, where an `xml.py` would pass for the library."""
    folders = (Path(entry).resolve() for entry in sys.path)
    return [str(folder) for folder in folders if folder == ROOT or folder != Path.cwd()]


def _import(*modules: str) -> None:
    for module in modules:
        import_module(module)


def serve() -> None:
    """A worker's loop. It ends when the parent is gone and reading fails."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent knows when it is safe to stop
        signal.signal(number, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for an answer
    gc.set_threshold(100_000)  # as in the command's own process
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
