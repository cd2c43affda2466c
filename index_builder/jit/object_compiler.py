"""Compile a kernel to a self-contained object file. This is the module that uses private parts of numba.

A kernel is a Python function of arrays and scalars that returns an int. Each `ParameterType` is a (dtype, ndim) pair.
The argument block has 8 bytes per argument: a scalar's value, or an ndarray's address. `WORD` is LLVM's i64 type.
"""

import ctypes
import os
from collections.abc import Callable
from typing import Any
from unittest import mock

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from . import ParameterType
from .instructions import POINTER, WORD
from .plain_numba import convert_parameter_types, register_extensions

# Without numba's runtime nothing is allocated or reference-counted. With NumPy's error model, division cannot raise.
_NO_RUNTIME: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_INLINED: dict[str, Any] = {**_NO_RUNTIME, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Users change these settings of numba to debug their own code. Kernels are compiled with the defaults.
_DEFAULT_CONFIG: dict[str, Any] = {
    "DISABLE_JIT": 0,
    "BOUNDSCHECK": None,
    "OPT": type(numba.config.OPT)(3),  # type: ignore[attr-defined]
    "LOOP_VECTORIZE": 1,
    "DEBUGINFO_DEFAULT": 0,
}


def compile_object_file(
    function: Callable[..., int], parameter_types: list[ParameterType], target_machine: Any, entry_symbol: str
) -> bytes:
    """Return an object file whose only export, `entry_symbol`, calls `function` on a block of packed arguments."""
    # numba initializes itself on first use. For the user's own code, that must happen under the user's settings.
    _ = cpu_target.target_context
    numba.config.reload_config()
    with global_compiler_lock, mock.patch.multiple(numba.config, **_DEFAULT_CONFIG):
        # Make the helper functions and machine instructions that kernels call known to numba.
        register_extensions(_INLINED)
        body = numba.njit(function, **_INLINED)
        unpack = _create_unpack_intrinsic(convert_parameter_types(parameter_types))

        def call_body(block: Any) -> int:
            return body(*unpack(block))

        compiled = numba.cfunc(types.int64(types.voidptr), **_NO_RUNTIME)(call_body)
    # LLVM 22 can assume that the `nneg` (non-negative) flag holds in other branches too, and then misses `term == -1`.
    # The flag is only a hint, so dropping it is safe.
    module = llvm.parse_assembly(compiled.inspect_llvm().replace("zext nneg", "zext"))
    module.get_function(compiled.native_name).name = entry_symbol
    _eliminate_dead_code(module, entry_symbol, target_machine)
    _check_external_symbols(module, function.__name__)
    return target_machine.emit_object(module)


def _eliminate_dead_code(module: Any, entry_symbol: str, target_machine: Any) -> None:
    """Remove what `entry_symbol` cannot reach, such as numba's exception handling."""
    for function in module.functions:
        if function.name != entry_symbol and not function.is_declaration:
            function.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(target_machine, llvm.create_pipeline_tuning_options()))


def _check_external_symbols(module: Any, kernel_name: str) -> None:
    """Refuse any external symbol outside the C library, because LLVM aborts the process on an unresolved one."""
    libc = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm.") and not hasattr(libc, function.name):
            raise TypeError(f"Kernel {kernel_name} needs {function.name}: a kernel must not raise or allocate.")


def _create_unpack_intrinsic(numba_types: list[Any]) -> Any:
    """Return an intrinsic that converts the block packed by `kernel.__call__` to a tuple of `numba_types`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (block,) = arguments
        values = [
            _unbox_array(context, builder, numba_type, _load_word(builder, block, index, POINTER))
            if isinstance(numba_type, types.Array)
            else _load_word(builder, block, index, context.get_value_type(numba_type))
            for index, numba_type in enumerate(numba_types)
        ]
        return context.make_tuple(builder, signature.return_type, values)

    return intrinsic(lambda _, block: (types.Tuple(numba_types)(block), generate_code))


def _unbox_array(context: Any, builder: Any, array_type: Any, ndarray: Any) -> Any:
    """Build numba's array struct from a `PyArrayObject`, in which `data`, `nd` and `dimensions` follow the header."""
    array = context.make_array(array_type)(context, builder)
    header_words = object.__basicsize__ // 8
    data = _load_word(builder, ndarray, header_words, array.data.type)
    dimensions = _load_word(builder, ndarray, header_words + 2, POINTER)
    shape = [_load_word(builder, dimensions, axis, WORD) for axis in range(array_type.ndim)]
    strides = [WORD(array_type.dtype.bitwidth // 8)]
    for extent in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], extent))
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _load_word(builder: Any, address: Any, index: int, llvm_type: Any) -> Any:
    """Load the 8-byte word number `index` at `address`, as `llvm_type`."""
    return builder.load(builder.gep(address, [WORD(index)], source_etype=WORD), typ=llvm_type)
