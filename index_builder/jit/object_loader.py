"""The fast backend: load a kernel's cached object file with llvmlite, and import numba only on a cache miss.

A kernel is a Python function that numba compiles. Its arguments are packed into 8 bytes each: a scalar's value, or an
ndarray's address.
"""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from ..utils.progress import has_terminal
from . import ParameterType
from .cache import read_object_code, write_object_code
from .cache_key import compute_cache_key

_ENTRY_SYMBOL = "entry"
# An execution engine frees its code when it is garbage-collected.
_engines: list[Any] = []


def load_kernel(function: Callable[..., int], parameter_types: list[ParameterType]) -> Callable[[bytes], int]:
    """Return the kernel's machine code as a function that takes the packed arguments and releases the GIL."""
    key = compute_cache_key(function, parameter_types, _get_host_cpu())
    # The result is None if the cached file is missing or corrupt.
    code = read_object_code(key)
    if code is None:
        _announce_compilation()
        from .object_compiler import compile_object_file

        code = compile_object_file(function, parameter_types, _create_target_machine(), _ENTRY_SYMBOL)
        write_object_code(key, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _create_target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(engine.get_function_address(_ENTRY_SYMBOL))


@functools.cache
def _get_host_cpu() -> tuple[str, str]:
    """Return LLVM's name for this processor, and its instruction set extensions."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _create_target_machine() -> Any:
    name, features = _get_host_cpu()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, codemodel="jitdefault", jit=True)


@functools.cache
def _announce_compilation() -> None:
    if has_terminal():
        print("Compiling for this machine. This takes some seconds, and happens once.", file=sys.stderr)
