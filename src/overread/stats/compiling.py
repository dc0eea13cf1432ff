"""How the loops are compiled.

They are few and plain, because a first run waits for them. Those of the statistics do not
allocate, so they need no reference counts, which would cost more than a short run.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Kernel], Kernel]:
    usual: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Callable[[Kernel], Kernel], njit(**usual | options))


compiled = _compiler(cache=True, nogil=True)
# May add up in another order than is written, though always in the same one.
summing = _compiler(cache=True, nogil=True, fastmath={"reassoc"})
# Parts of other kernels. LLVM copies an `inner` one into each caller, and Numba an `inlined` one.
# A `called` one is compiled once, which is quicker where it is large and has several callers.
inner = _compiler(no_cpython_wrapper=True, forceinline=True)
called = _compiler(no_cpython_wrapper=True)
inlined = _compiler(inline="always")
# Loops over pixels may allocate and reorder their arithmetic. Their parts must be copied in: a
# first run would call a part as it was compiled alone, and later runs one that rounds differently.
pixel_loop = _compiler(cache=True, nogil=True, fastmath=True, _nrt=True)
pixel_part = _compiler(no_cpython_wrapper=True, forceinline=True, fastmath=True, _nrt=True)
