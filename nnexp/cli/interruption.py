"""Ctrl-C and SIGTERM: finish the run that is being written, say how to go on, and leave."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import psutil

GRACE_SECONDS = 1.2


@dataclass(slots=True)
class _State:
    farewell: str = ""
    tidy: Callable[[], object] = lambda: None
    chosen_code: int | None = None  # instead of the signal's own
    is_deferred: bool = False
    exit_code: int | None = None  # set once a signal has come


_state = _State()


def listen() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _on_signal)


def before_stopping(
    farewell: str, tidy: Callable[[], object] = lambda: None, exit_code: int | None = None
) -> None:
    """What to print, and what to do in the little time that there is."""
    _state.farewell, _state.tidy, _state.chosen_code = farewell, tidy, exit_code


@contextmanager
def deferred() -> Iterator[None]:
    """A signal waits for the end of this block, though not beyond the grace time."""
    _state.is_deferred = True
    try:
        yield
    finally:
        _state.is_deferred = False
        if _state.exit_code is not None:
            _stop(_state.exit_code)


def leave(exit_code: int) -> NoReturn:
    """Exit without waiting for compiled code in other threads, and leave no process behind."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, RuntimeError):
            stream.flush()
    _abort(exit_code)


def kill_children(sparing: Collection[int] = ()) -> None:
    """Spared children keep their own: in a venv on Windows, Python is a launcher's child."""
    for child in psutil.Process().children():
        if child.pid not in sparing:
            with suppress(psutil.Error):
                for process in [child, *child.children(recursive=True)]:
                    with suppress(psutil.Error):
                        process.kill()


def _on_signal(number: int, _frame: Any) -> None:
    if _state.exit_code is not None:
        return
    _state.exit_code = 128 + number if _state.chosen_code is None else _state.chosen_code
    with suppress(OSError):
        os.write(2, os.fsencode(f"\nStopped. {_state.farewell}\n"))
    threading.Timer(GRACE_SECONDS, _abort, [_state.exit_code]).start()
    if not _state.is_deferred:
        _stop(_state.exit_code)


def _abort(exit_code: int) -> NoReturn:
    kill_children()
    os._exit(exit_code)


def _stop(exit_code: int) -> NoReturn:
    tidy, _state.tidy = _state.tidy, lambda: None
    with suppress(Exception):
        tidy()
    leave(exit_code)
