"""Quicker imports, for the processes that are nnexp's own."""

import gc
from importlib import import_module

# skops searches `sys.modules` from its start for each of SciPy's special functions, which takes a
# second unless they were imported early.
BEFORE_SKOPS = "scipy.special"


def preload(*modules: str) -> None:
    """Without collecting garbage: an import makes a great many objects, and they all stay."""
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()
