"""The portable backend: compile and cache a kernel through numba's documented interface.

A kernel is a Python function of arrays and scalars that returns an int, and a `@helper` is a function that kernels
call. A `ParameterType` has `ndim` 0 for a scalar. `PALMETTO_JIT=checked` selects the "checked" mode.
"""

import contextlib
import importlib
import os
from collections.abc import Callable
from typing import Any
from unittest import mock

import numba
from numba import types
from numba.extending import register_jitable

from . import UNREGISTERED_HELPERS, ParameterType
from .cache import iterate_cache_directories
from .cache_key import compute_cache_key
from .toolchain import select_backend


def load_kernel(function: Callable[..., int], parameter_types: list[ParameterType]) -> Callable[..., int]:
    """Return the kernel as a function of its own arguments. In the "checked" mode, a bad index raises IndexError."""
    options: dict[str, Any] = {"error_model": "numpy", "boundscheck": select_backend() == "checked"}
    # numba names its cache files after the function, and would not notice a change to a helper in another file.
    function.__qualname__ = compute_cache_key(function, parameter_types, options)
    register_extensions(options)
    signature = types.int64(*convert_parameter_types(parameter_types))
    cache_directory = _find_writable_cache_directory()
    # Users set the first two to debug their own code.
    with mock.patch.multiple(numba.config, DISABLE_JIT=0, BOUNDSCHECK=None, CACHE_DIR=cache_directory):
        # The dispatcher would refuse the read-only arrays of a mapped file. The entry point of one signature does not.
        return numba.njit(function, nogil=True, cache=bool(cache_directory), **options).compile(signature)


def register_extensions(helper_options: dict[str, Any]) -> None:
    """Register our machine instructions with numba, and the `@helper` functions that have been defined so far."""
    # Importing the module registers the LLVM IR for the bit and SIMD operations.
    importlib.import_module(".instructions", __package__)
    while UNREGISTERED_HELPERS:
        register_jitable(**helper_options)(UNREGISTERED_HELPERS.pop())


def convert_parameter_types(parameter_types: list[ParameterType]) -> list[Any]:
    """Return numba's type for each parameter."""
    return [
        types.Array(numba.from_dtype(dtype), ndim, "C") if ndim else numba.from_dtype(dtype)
        for dtype, ndim in parameter_types
    ]


def _find_writable_cache_directory() -> str:
    """Return the first cache directory that can be written, or "" if there is none."""
    for directory in iterate_cache_directories():
        with contextlib.suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            if os.access(directory, os.W_OK):
                return str(directory)
    return ""
