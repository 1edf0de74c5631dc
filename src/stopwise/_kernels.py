"""How numerical kernels are compiled and cached.

Kernels allocate nothing: callers pass in results and scratch space. That lets Numba drop reference counting, which
would otherwise cost more than the arithmetic, and keeps threads from contending for shared tables.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numpy.typing import NDArray

from stopwise._kernel_cache import cache_folder

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Bits = NDArray[np.uint64]
Mask = NDArray[np.bool_]

F = TypeVar("F", bound=Callable[..., Any])

# Infinity and NaN keep their meaning, except in loops that ask for `finite`.
_FAST_MATH = {"contract", "arcp", "nsz", "reassoc"}
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep it on disk outside the installation."""
    compiled = numba.njit(fastmath=_FAST_MATH, **_OPTIONS)(function)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, cache_folder(function.__module__)
    try:
        compiled.enable_caching()
    except (RuntimeError, AttributeError):
        pass  # Nowhere is writable, or compilation is switched off: compile on every run.
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(F, compiled)


class _HelperCode(JITCodeLibrary):  # type: ignore[misc]
    """Each kernel optimises and emits the helpers that it holds, so doing that for them alone as well only takes time.

    If Numba renames this step, it runs again, and nothing but that time is lost.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Sets aside the copy that kernels take.
        # If this copy were emitted, kernels would call it in place of their own, optimised one.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: None, *others: Any) -> None:
        super().__init__(typing, target, _HelperCode(target.codegen(), "helper"), *others)


def _helper(function: F, fast_math: set[str], inlined: bool) -> F:
    options = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}
    return cast(F, numba.njit(fastmath=fast_math, forceinline=inlined, **options)(function))


def inline(function: F) -> F:
    """Compile a small helper into the kernels that call it."""
    return _helper(function, _FAST_MATH, inlined=True)


def inline_finite(function: F) -> F:
    """Like `inline`, for a helper that never meets infinity or NaN."""
    return _helper(function, _FAST_MATH | {"nnan", "ninf"}, inlined=True)


def subroutine(function: F) -> F:
    """Compile a helper that is too large or too rarely run to be worth inlining."""
    return _helper(function, _FAST_MATH, inlined=False)
