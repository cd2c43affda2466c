"""Lower the operations of `bits` and `simd` to LLVM IR. LLVM selects the best instructions of the host processor.

In those modules, each operation is a Python function whose body is its specification. A word is an int64, and a vector
has LANE_COUNT (16) of them.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from . import bits, simd
from .simd import LANE_COUNT

WORD = ir.IntType(64)
POINTER = ir.PointerType()
_LLVM_VECTOR = ir.VectorType(WORD, LANE_COUNT)


class _VectorType(types.Type):
    """numba's type for a value of `_LLVM_VECTOR`."""

    def __init__(self) -> None:
        super().__init__("int64_vector")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _LLVM_VECTOR))


def _lower_calls(
    specification: Callable[..., Any], return_type: Any = types.int64, item_count: int = 0
) -> Callable[[Any], Any]:
    """Decorator: compile calls of the Python function `specification` to the IR of `emit(builder, *operands)`.

    An operation that accesses `item_count` items of an array takes the array and an offset first, and `emit` gets the
    first item's address instead of these two. Any other array arrives as numba's array struct.
    """

    def register_emitter(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = [
                context.make_array(numba_type)(context, builder, value)
                if isinstance(numba_type, types.Array)
                else context.cast(builder, value, numba_type, _VECTOR if numba_type is _VECTOR else types.int64)
                for numba_type, value in zip(signature.args, arguments, strict=True)
            ]
            if item_count:
                array, offset = operands[:2]
                if context.enable_boundscheck:
                    for index in (offset, builder.add(offset, WORD(item_count - 1))):
                        cgutils.do_boundscheck(context, builder, index, array.nitems)
                byte_offset = builder.mul(offset, WORD(signature.args[0].dtype.bitwidth // 8))
                operands[:2] = [_emit_address(builder, array, byte_offset)]
            value = emit(builder, *operands)
            return context.get_dummy_value() if return_type is types.none else value

        type_callable(specification)(lambda _: functools.wraps(specification)(lambda *_: return_type))
        lower_builtin(specification, types.VarArg(types.Any))(generate_code)
        return emit

    return register_emitter


def _emit_address(builder: Any, array: Any, byte_offset: Any) -> Any:
    address = builder.gep(array.data, [byte_offset], source_etype=cgutils.int8_t)
    # numba's pointers are still typed, and llvmlite would reject a store of another type through them.
    address.type = POINTER
    return address


@_lower_calls(bits.prefetch, types.none)
def _emit_prefetch(builder: Any, array: Any, index: Any) -> None:
    address = _emit_address(builder, array, builder.mul(index, builder.extract_value(array.strides, 0)))
    function_type = ir.FunctionType(ir.VoidType(), [POINTER, *[cgutils.int32_t] * 3])
    intrinsic = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    # The flags mean: for reading, into all cache levels, as data.
    builder.call(intrinsic, [address, *map(cgutils.int32_t, (0, 3, 1))])


_lower_calls(bits.load_word, item_count=8)(lambda builder, address: builder.load(address, align=1, typ=WORD))
_lower_calls(bits.store_word, types.none, 8)(lambda builder, address, word: builder.store(word, address, align=1))
_lower_calls(bits.swap_bytes)(lambda builder, word: builder.bswap(word))
_lower_calls(bits.shift_right_logical)(lambda builder, word, count: builder.lshr(word, count))
_lower_calls(bits.count_ones)(lambda builder, word: builder.ctpop(word))
_lower_calls(bits.count_trailing_zeros)(lambda builder, word: builder.cttz(word, cgutils.false_bit))
_lower_calls(bits.count_leading_zeros)(lambda builder, word: builder.ctlz(word, cgutils.false_bit))


@_lower_calls(bits.match_byte_range, item_count=64)
def _emit_match_byte_range(builder: Any, address: Any, low: Any, high: Any) -> Any:
    low, high = (_emit_broadcast(builder, builder.trunc(limit, cgutils.int8_t), 64) for limit in (low, high))
    above_low = builder.sub(builder.load(address, align=1, typ=low.type), low)
    return builder.bitcast(builder.icmp_unsigned("<=", above_low, builder.sub(high, low)), WORD)


@_lower_calls(simd.broadcast_scalar, _VECTOR)
def _emit_broadcast(builder: Any, value: Any, lane_count: int = LANE_COUNT) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lane_count)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, lane_count)(None))


@_lower_calls(simd.replace_lane, _VECTOR)
def _emit_replace_lane(builder: Any, vector: Any, lane: Any, value: Any) -> Any:
    mask = builder.icmp_signed("==", _LLVM_VECTOR(list(range(LANE_COUNT))), _emit_broadcast(builder, lane))
    return builder.select(mask, _emit_broadcast(builder, value), vector)


@_lower_calls(simd.select_minimum, _VECTOR)
def _emit_minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed("<", left, right), left, right)


def _emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


@_lower_calls(simd.count_less_than)
def _emit_count_less_than(builder: Any, left: Any, right: Any) -> Any:
    mask = builder.bitcast(builder.icmp_signed("<", left, right), ir.IntType(LANE_COUNT))
    return builder.ctpop(builder.zext(mask, WORD))


@_lower_calls(simd.subtract_saturating, _VECTOR)
def _emit_subtract_saturating(builder: Any, vector: Any, subtrahend: Any) -> Any:
    subtrahends = _emit_broadcast(builder, subtrahend)
    return builder.sub(_emit_maximum(builder, vector, subtrahends), subtrahends)


def _emit_shuffle(builder: Any, first: Any, second: Any, get_source: Callable[[int], int]) -> Any:
    """Fill each lane from lane `get_source(lane)`. The lanes of `second` are numbered after those of `first`."""
    sources = ir.VectorType(cgutils.int32_t, LANE_COUNT)(list(map(get_source, range(LANE_COUNT))))
    return builder.shuffle_vector(first, second, sources)


@_lower_calls(simd.reverse_lanes, _VECTOR)
def _emit_reverse_lanes(builder: Any, vector: Any) -> Any:
    return _emit_shuffle(builder, vector, vector, lambda lane: LANE_COUNT - 1 - lane)


@_lower_calls(simd.bitonic_sort, _VECTOR)
def _emit_bitonic_sort(builder: Any, vector: Any) -> Any:
    def compare_and_swap(vector: Any, gap: int) -> Any:
        """Order each pair of lanes that are `gap` apart."""
        partners = _emit_shuffle(builder, vector, vector, lambda lane: lane ^ gap)
        minima = _emit_minimum(builder, vector, partners)
        maxima = _emit_maximum(builder, vector, partners)
        return _emit_shuffle(builder, minima, maxima, lambda lane: lane + LANE_COUNT * bool(lane & gap))

    gaps = [LANE_COUNT >> shift for shift in range(1, LANE_COUNT.bit_length())]
    return functools.reduce(compare_and_swap, gaps, vector)


@_lower_calls(simd.load_vector, _VECTOR, LANE_COUNT)
def _emit_load_vector(builder: Any, address: Any) -> Any:
    return builder.load(address, align=8, typ=_LLVM_VECTOR)


@_lower_calls(simd.store_vector, types.none, LANE_COUNT)
def _emit_store_vector(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, address, align=8)


@_lower_calls(simd.accumulate_vector, types.none, LANE_COUNT)
def _emit_accumulate_vector(builder: Any, address: Any, vector: Any) -> None:
    _emit_store_vector(builder, address, builder.add(_emit_load_vector(builder, address), vector))
