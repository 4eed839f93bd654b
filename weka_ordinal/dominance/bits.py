"""Bit sets of 512 points, each held as one vector value inside a kernel.

Numba has no vector type, and LLVM vectorizes a loop over eight words poorly. These intrinsics emit
vector instructions, which LLVM splits to fit the machine's registers. In memory, a bit set is a row
of a uint64 array from `allocate_bit_sets`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

# Callers omit an intrinsic's first parameter, which Numba's type annotation does not express.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

UINT64_PER_SET = 8
SET_SIZE = 64 * UINT64_PER_SET

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, UINT64_PER_SET)


def allocate_bit_sets(count: int) -> np.ndarray:
    """Return `count` empty bit sets, each aligned to a cache line."""
    buffer = np.zeros((count + 1) * UINT64_PER_SET, dtype=np.uint64)
    offset = -buffer.ctypes.data // 8 % UINT64_PER_SET
    return buffer[offset : offset + count * UINT64_PER_SET].reshape(count, UINT64_PER_SET)


class _BitSet(types.Type):
    pass


_BIT_SET = _BitSet("BitSet512")


@register_model(_BitSet)
class _BitSetModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _get_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    sets = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(sets.data, _VECTOR.as_pointer()), [arguments[1]])


def _call_llvm(builder: Any, name: str, result: Any, vector: Any) -> Any:
    function_type = ir.FunctionType(result, [_VECTOR])
    name = f"llvm.{name}.v{UINT64_PER_SET}i64"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), [vector]
    )


@intrinsic
def load_bits(_: Any, sets: Any, row: Any) -> Any:
    """Return `sets[row]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_address(context, builder, signature, arguments), align=8)

    return _BIT_SET(sets, types.int64), generate_code


@intrinsic
def store_bits(_: Any, sets: Any, row: Any, members: Any) -> Any:
    """Assign `sets[row] = members`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _get_address(context, builder, signature, arguments), align=8)

    return types.void(sets, types.int64, _BIT_SET), generate_code


@intrinsic
def intersect_bits(_: Any, first: Any, second: Any) -> Any:
    return _BIT_SET(_BIT_SET, _BIT_SET), lambda _, builder, __, pair: builder.and_(*pair)


@intrinsic
def union_bits(_: Any, first: Any, second: Any) -> Any:
    return _BIT_SET(_BIT_SET, _BIT_SET), lambda _, builder, __, pair: builder.or_(*pair)


@intrinsic
def make_singleton(_: Any, member: Any) -> Any:
    """Return the bit set that contains only `member`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit = builder.shl(_WORD(1), builder.and_(arguments[0], _WORD(63)))
        return builder.insert_element(_VECTOR(None), bit, builder.lshr(arguments[0], _WORD(6)))

    return _BIT_SET(types.int64), generate_code


@intrinsic
def count_members(_: Any, members: Any) -> Any:
    """Return the number of points in the bit set `members`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        per_word = _call_llvm(builder, "ctpop", _VECTOR, arguments[0])
        return _call_llvm(builder, "vector.reduce.add", _WORD, per_word)

    return types.int64(_BIT_SET), generate_code


@intrinsic
def has_any_bit(_: Any, members: Any) -> Any:
    """Return whether the bit set `members` is not empty."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        merged = _call_llvm(builder, "vector.reduce.or", _WORD, arguments[0])
        return builder.icmp_unsigned("!=", merged, _WORD(0))

    return types.boolean(_BIT_SET), generate_code


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """Return the number of set bits in a single 64-bit word."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def find_lowest_bit(_: Any, word: Any) -> Any:
    """Return the index of the lowest set bit in `word`, which must not be zero."""
    signature, is_nonzero = types.uint64(types.uint64), ir.IntType(1)(1)
    return signature, lambda _, builder, __, args: builder.cttz(args[0], is_nonzero)


@intrinsic
def strip_refcount(_: Any, arrays: Any) -> Any:
    """Return the tuple `arrays` without reference counting, which dominates short calls.

    Use it only on an argument of the kernel, which the caller keeps alive.
    """

    def strip_value(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
        if isinstance(numba_type, types.Array):
            array = context.make_array(numba_type)(context, builder, value)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            return array._getvalue()
        if isinstance(numba_type, types.BaseTuple):
            members: Any = numba_type
            pairs = zip(members, cgutils.unpack_tuple(builder, value), strict=True)
            values = [strip_value(context, builder, *pair) for pair in pairs]
            return context.make_tuple(builder, numba_type, values)
        return value

    signature = arrays(arrays)
    return signature, lambda context, builder, _, args: strip_value(context, builder, arrays, *args)
