"""Silence libraries' warnings during a call, and leave the user's filters as they were.

The filters are the whole process's. If each thread saved and restored them, the last to end could
restore another's silence. So the first call to begin saves them, and the last to end restores them.
"""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

_lock, _saved = Lock(), ExitStack()
_n_calls = 0


@contextmanager
def no_warnings() -> Iterator[None]:
    global _n_calls
    with _lock:
        if _n_calls == 0:
            _saved.enter_context(warnings.catch_warnings(action="ignore"))
            warnings.showwarning = lambda *_: None  # libraries reset the filters from their threads
        _n_calls += 1
    try:
        yield
    finally:
        with _lock:
            _n_calls -= 1
            if _n_calls == 0:
                _saved.close()
