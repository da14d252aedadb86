"""Control over the threads of NumPy's and SciPy's BLAS libraries."""

import sys
from functools import cache
from typing import Any


def blas_libraries() -> Any:
    """Those that are loaded. Finding them takes as long as a small job, so they are remembered."""
    return _controller("scipy.linalg" in sys.modules)


@cache
def _controller(with_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
