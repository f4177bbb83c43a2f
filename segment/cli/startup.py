"""On a small photo the wait is start-up. These shorten it, for a process that is ours alone."""

import atexit
import gc
import sys
from importlib import import_module

_BLAS = "scipy.linalg.cython_blas"


def calm_the_collector() -> None:
    """Stop searching numba's many long-lived objects for cycles, while importing and at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def load_numba_without_blas() -> None:
    """Keep numba from importing all of scipy.linalg to learn if it has BLAS: no kernel uses it."""
    if _BLAS not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[_BLAS]
