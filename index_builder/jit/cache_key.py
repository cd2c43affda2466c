"""Compute the name under which a kernel's machine code is cached, from everything that the code depends on.

A kernel is a Python function that numba compiles.
"""

import functools
import hashlib
import os
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from . import ParameterType
from .toolchain import TESTED_VERSIONS, read_version

_COMPILER_FILES = ("object_compiler.py", "plain_numba.py", "instructions.py", "simd.py")
# numba builds these settings into its optimizer when it starts, so the compiler cannot override them.
_NUMBA_VARIABLES = ("NUMBA_OPT", "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")


def compute_cache_key(function: Callable[..., int], parameter_types: list[ParameterType], target: object) -> str:
    """Return the kernel's name and a hash of its dependencies. `target` describes the backend's code generation.

    This also resolves every lazily imported name that the kernel reaches, which numba cannot do. Call it before
    compiling.
    """
    dependencies = [
        target,
        _describe_toolchain(),
        [(dtype.str, ndim) for dtype, ndim in parameter_types],
        *_iterate_dependencies(function, set()),
    ]
    return f"{function.__name__}-{hashlib.sha256(repr(dependencies).encode()).hexdigest()[:24]}"


@functools.cache
def _describe_toolchain() -> list[object]:
    return [
        # The keys of TESTED_VERSIONS are the compiler's packages, numba and llvmlite.
        [read_version(package) for package in TESTED_VERSIONS],
        [_hash_file(str(Path(__file__).with_name(name))) for name in _COMPILER_FILES],
        [os.environ.get(name) for name in _NUMBA_VARIABLES],
        object.__basicsize__,
    ]


def _iterate_dependencies(function: Any, visited: set[Any]) -> Iterator[object]:
    """Yield the hash of the function's file, the constants that it reads, and the same for each function it calls."""
    visited.add(function)
    yield _hash_file(function.__code__.co_filename)
    names = list(_iterate_names(function.__code__))
    namespaces = set()
    values = [*_get_attributes(sys.modules[function.__globals__["__name__"]], names), function.__defaults__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    while values:
        value = values.pop()
        if isinstance(value, types.FunctionType):
            if value not in visited:
                yield from _iterate_dependencies(value, visited)
        elif isinstance(value, types.ModuleType | type):
            # For `module.NAME`, the code lists both names but not that they belong together, so all names are tried.
            if value not in namespaces:
                namespaces.add(value)
                values += _get_attributes(value, names)
        elif isinstance(value, tuple):
            values += (*value, len(value))
        elif isinstance(value, int | float | bytes | str):
            yield value
        elif hasattr(value, "tobytes"):
            yield value.tobytes()


def _get_attributes(namespace: object, names: Iterable[str]) -> list[Any]:
    """Return the values of those `names` that a module or class defines. `getattr` resolves a lazy import in place."""
    return [getattr(namespace, name) for name in names if name in vars(namespace)]


def _iterate_names(code: types.CodeType) -> Iterator[str]:
    """Yield the global names and attributes that `code` mentions, including those in nested functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _iterate_names(constant)


@functools.cache
def _hash_file(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
