"""How hot loops are compiled.

Each has one signature. So it compiles once, whatever arrays it is given, and that happens when
its module is imported rather than inside a timed fit. Machine code is cached on disk if it can be.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba
from numba import types

FLOAT, INT = types.float64, types.int64


def reads(item: Any, ndim: int = 1) -> Any:
    """A C-contiguous array that the loop only reads, so it may be read-only."""
    return types.Array(item, ndim, "C", readonly=True)


def writes(item: Any, ndim: int = 1) -> Any:
    return types.Array(item, ndim, "C")


# The three arrays of a CSR matrix. Unsigned indices spare a check for negative ones at each access.
CSR = reads(types.uint32), reads(types.uint32), reads(FLOAT)


def csr_arrays(X: Any) -> tuple[Any, Any, Any]:
    """The arguments that match `CSR`."""
    indptr, indices = (a.astype("i4", copy=False).view("u4") for a in (X.indptr, X.indices))
    return indptr, indices, X.data


def compiled[F: Callable[..., Any]](*arguments: Any, allocates: bool = False) -> Callable[[F], F]:
    """Compile a function for the given argument types. To vectorise, it may reorder sums and
    assume that it is given no NaN. Unless it `allocates` arrays, it keeps no count of references,
    which can take half the time of a short loop."""
    fastmath = {"reassoc", "contract", "nnan", "nsz"}
    options = {"fastmath": fastmath, "nogil": True, "error_model": "numpy", "_nrt": allocates}
    njit = partial(numba.njit, [arguments], **options)

    def decorator(function: F) -> F:
        try:
            return cast(F, njit(cache=True)(function))
        except RuntimeError, OSError:  # no folder can be written, as in a read-only install
            return cast(F, njit()(function))

    return decorator
