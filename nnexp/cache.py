"""Text that is slow to make and the same every time, kept in the user's cache folder."""

import os
from collections.abc import Callable
from contextlib import suppress

from platformdirs import user_cache_path


def cached_text(name: str, make: Callable[[], str]) -> str:
    """Where the folder cannot be written to, it is made every time."""
    file = user_cache_path("nnexp") / name
    with suppress(OSError):
        return file.read_text("utf-8")
    text = make()
    with suppress(OSError):  # renamed into place, so that no other process reads half of it
        file.parent.mkdir(parents=True, exist_ok=True)
        (draft := file.with_suffix(f".{os.getpid()}")).write_text(text, "utf-8")
        draft.replace(file)
    return text
