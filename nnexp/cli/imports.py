"""An order of imports that saves a command a second."""


def import_first() -> None:
    """skops searches `sys.modules` from its start for each of SciPy's special functions."""
    import scipy.special  # noqa: F401
