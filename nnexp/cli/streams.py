"""Standard output and error that cannot end a sweep."""

import errno
import io
import sys
from typing import Any


class _Pipe(io.FileIO):
    """Once the reader is gone, as `head` soon is, the rest of the output is dropped."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows's
                raise
            return len(data)


def protect() -> None:
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            if not stream.isatty():
                pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
                stream = io.TextIOWrapper(pipe, stream.encoding, line_buffering=True)
                setattr(sys, name, stream)
            stream.reconfigure(errors="backslashreplace")  # a user's label in an ASCII terminal
