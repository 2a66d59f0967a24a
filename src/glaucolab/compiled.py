"""The one way in which this package compiles a function."""

from collections.abc import Callable
from typing import Any

import numba
from platformdirs import user_cache_path

# Numba would otherwise write beside the source, which may be read-only or inside a stored model.
_config: Any = numba.config
_config.CACHE_DIR = _config.CACHE_DIR or str(user_cache_path("glaucolab-kernels"))


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile with Numba, once per machine. Kernels release the GIL, so threads overlap."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", **options)
