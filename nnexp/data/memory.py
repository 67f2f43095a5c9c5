"""Give freed memory back to the system, since other threads cannot reuse it."""

import ctypes
import platform

import pyarrow as pa


def release_memory() -> None:
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
