"""Kernels: Python functions that numba compiles once, and that later processes call without importing numba.

A kernel takes C-contiguous arrays, ints and floats, as its annotations say, returns an int, and runs without the GIL.
It may call functions marked `@helper`. It cannot allocate or raise, and its indices are not checked: validate what
comes from disk, and report errors through the return value.

Two backends compile the same source:

- `object_loader` caches object files and loads them with llvmlite alone. Importing numba takes longer than Java
  Palmetto takes to answer, and scripts start a process for each topic. It relies on private parts of numba and
  llvmlite, so it is used only with the releases in `toolchain.TESTED_VERSIONS`.
- `plain_numba` serves every other release. It also serves `PALMETTO_JIT=numba`, and `PALMETTO_JIT=checked`, which adds
  bounds checks for the tests.
"""

import contextlib
import functools
import importlib
import os
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from ..utils.limits import translate_limit_errors
from .toolchain import select_backend

# The metadata gives the dtype and the number of dimensions. A `type` statement would hide it from `get_args`.
UInt8Array = Annotated[NDArray[np.uint8], "uint8", 1]
Int32Array = Annotated[NDArray[np.int32], "int32", 1]
Int64Array = Annotated[NDArray[np.int64], "int64", 1]
Float64Array = Annotated[NDArray[np.float64], "float64", 1]
Int32Matrix = Annotated[NDArray[np.int32], "int32", 2]
Int64Matrix = Annotated[NDArray[np.int64], "int64", 2]
Int64Tensor = Annotated[NDArray[np.int64], "int64", 3]

UNREGISTERED_HELPERS: list[Callable[..., Any]] = []
"""The `@helper` functions that numba does not know yet. A backend registers them before it compiles."""
_kernels: list["kernel[...]"] = []
_load_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A child forked during a load would deadlock, so a fork waits for the load. numba logs while it compiles, so this
    # hook must run before that of `logging`, which takes its own lock. Hooks run in reverse order of registration.
    importlib.import_module("logging")
    os.register_at_fork(
        before=_load_lock.acquire, after_in_parent=_load_lock.release, after_in_child=_load_lock.release
    )


class ParameterType(NamedTuple):
    """The type of a kernel's parameter. `ndim` is 0 for a scalar."""

    dtype: np.dtype[Any]
    ndim: int

    @classmethod
    def from_annotation(cls, annotation: Any) -> "ParameterType":
        _, dtype, ndim = get_args(annotation) or (None, annotation, 0)
        return cls(np.dtype(dtype), ndim)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Decorator: let kernels call and inline `function`. It stays plain Python for other callers."""
    UNREGISTERED_HELPERS.append(function)
    return function


class kernel[**Parameters]:
    """Decorator: run `function` as machine code."""

    def __init__(self, function: Callable[Parameters, int]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.parameter_types = [
            ParameterType.from_annotation(annotation)
            for name, annotation in function.__annotations__.items()
            if name != "return"
        ]
        # An object file takes one block with 8 bytes for each argument: a scalar's value, or an ndarray's address.
        codes = ("d" if dtype.kind == "f" and not ndim else "q" for dtype, ndim in self.parameter_types)
        self._pack_arguments = struct.Struct("".join(codes)).pack
        self._entry_point: Callable[..., int] | None = None
        _kernels.append(self)

    def load(self) -> Callable[..., int]:
        """Return the entry point of the machine code, which is compiled if it is not in the cache."""
        with _load_lock, _import_eagerly(), translate_limit_errors("load the compiled code"):
            if self._entry_point is None:
                if select_backend() == "object":
                    from .object_loader import load_kernel
                else:
                    from .plain_numba import load_kernel
                self._entry_point = load_kernel(self.function, self.parameter_types)
            return self._entry_point

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> int:
        words: list[Any] = []
        argument: Any
        for argument, (dtype, ndim) in zip(arguments, self.parameter_types, strict=True):
            is_array = isinstance(argument, np.ndarray) and argument.flags.c_contiguous
            if ndim and not (is_array and argument.dtype == dtype and argument.ndim == ndim):
                raise TypeError(f"{self.function.__name__} needs a contiguous {ndim}-d {dtype}, not {argument!r}")
            words.append(id(argument) if ndim else argument)
        entry_point = self._entry_point or self.load()
        if select_backend() == "object":
            return entry_point(self._pack_arguments(*words))
        return entry_point(*arguments)


@contextlib.contextmanager
def _import_eagerly() -> Iterator[None]:
    """Suspend `PYTHON_LAZY_IMPORTS=all`: numba registers its typing rules as side effects of its imports."""
    with contextlib.ExitStack() as stack:
        if sys.version_info >= (3, 15):
            stack.callback(sys.set_lazy_imports, sys.get_lazy_imports())
            sys.set_lazy_imports("normal")
        yield


def load_kernels() -> None:
    """Load every kernel of the modules imported so far, instead of each on its first call."""
    for registered_kernel in _kernels:
        registered_kernel.load()
