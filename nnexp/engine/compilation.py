"""How engine functions are compiled, and cached on disk."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

from nnexp.engine.pipelines import EntryCompiler, KernelCompiler

Real = Any  # a float32 or float64 scalar: whichever the data is
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]

IS_COMPILED = not numba.config.DISABLE_JIT
SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]

OPTIONS: dict[str, Any] = {
    # Fused multiply-add only. Full fastmath assumes there is no NaN, which would hide divergence.
    "fastmath": {"contract"},
    "error_model": "numpy",
    "_nrt": True,
    "no_cfunc_wrapper": True,  # only a part is called from C, and each takes time to compile
}
# Inlined, so that a loop around it can be vectorised, and since a call copies each array's shape
# and strides, which costs a small network a quarter of its time.
KERNEL_OPTIONS = OPTIONS | {"forceinline": True, "pipeline_class": KernelCompiler}
SHARED_OPTIONS = KERNEL_OPTIONS | {"forceinline": False}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call `function`. To Python it stays an ordinary function."""
    return cast(Function, register_jitable(**KERNEL_OPTIONS)(function))


def shared[Function: Callable[..., Any]](function: Function) -> Function:
    """A large kernel with several callers. Not inlined, or it would be optimised for each."""
    return cast(Function, register_jitable(**SHARED_OPTIONS)(function))


def entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for Python to call: cached on disk, and releasing the GIL."""
    # Without Numba's runtime the arrays arrive with no reference count, which every view of them
    # would otherwise have to update atomically. The engine allocates nothing, so it needs none.
    options = OPTIONS | {"_nrt": False}
    compiled = numba.njit(nogil=True, pipeline_class=EntryCompiler, **options)(function)
    if IS_COMPILED:
        cache_on_disk(compiled, function)
    return cast(Function, compiled)


def cache_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    """Cache the machine code of `function` until any file of the engine changes."""
    # Numba watches only the function's own file, but it names the cache after the function.
    function.__qualname__ += f"_{SOURCE_DIGEST}"
    with suppress(RuntimeError):  # no folder can be written to, so every process compiles
        compiled.enable_caching()


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when an entry point is not in the cache."""

    is_given = False

    def on_start(self, compilation: Any) -> None:
        name = compilation.data["dispatcher"].py_func.__qualname__
        is_brief = name.startswith(("apply", "seed")) or "<" in name  # one call, or one loop
        is_slow = name.endswith(SOURCE_DIGEST) and not is_brief
        if is_slow and not self.is_given:
            self.is_given = True
            logging.getLogger("nnexp").warning(
                "Compiling nnexp's engine. This takes a few seconds, and is kept for later runs."
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
