"""Ctrl-C and SIGTERM: unwind as from a `KeyboardInterrupt`, say how to go on, and exit in time."""

import os
import signal
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

import psutil

GRACE_SECONDS = 1.8

_farewell = ""
_exit_code: int | None = None


class Stopped(KeyboardInterrupt):
    def __init__(self, exit_code: int) -> None:
        self.exit_code = exit_code


def listen() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _on_signal)


def set_farewell(text: str, exit_code: int | None = None) -> None:
    """What a signal prints, and the exit code if not the signal's own."""
    global _farewell, _exit_code
    _farewell, _exit_code = text, exit_code


def leave(exit_code: int) -> NoReturn:
    """Exit without waiting for compiled code in other threads, and leave no process behind."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, RuntimeError):
            stream.flush()
    _abort(exit_code)


def kill_children(sparing: int | None = None) -> None:
    """The spared child keeps its own: in a venv on Windows, Python is a launcher's child."""
    for child in psutil.Process().children():
        if child.pid != sparing:
            with suppress(psutil.Error):
                for process in [child, *child.children(recursive=True)]:
                    with suppress(psutil.Error):
                        process.kill()


def _on_signal(number: int, _frame: Any) -> NoReturn:
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    exit_code = 128 + number if _exit_code is None else _exit_code
    with suppress(OSError):
        os.write(2, os.fsencode(f"\nStopped. {_farewell}\n"))
    threading.Timer(GRACE_SECONDS, _abort, [exit_code]).start()
    raise Stopped(exit_code)


def _abort(exit_code: int) -> NoReturn:
    kill_children()
    os._exit(exit_code)
