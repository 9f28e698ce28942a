"""Vectors of floats or integers for kernels, with arithmetic and >. They stay in registers, whatever their width is.

Plain loops over so few numbers would spend longer checking whether their arrays overlap than on the arithmetic.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from riata.runtime.compiling import intrinsic
from riata.runtime.intrinsics import address_of

_ELEMENTS = {types.float64: ir.DoubleType(), types.int64: ir.IntType(64), types.boolean: ir.IntType(1)}


class Vector(types.Type):
    def __init__(self, width: int, element: Any) -> None:
        self.width, self.element, self.llvm = width, element, ir.VectorType(_ELEMENTS[element], width)
        super().__init__(f"riata.Vector({width}, {element})")


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def register_floats() -> int:
    """How many floats the vector registers hold in all, on the processor for which kernels are compiled."""
    return 256 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 64


def _aligned(make: Callable[..., np.ndarray], *shape: int, dtype: Any = np.float64) -> np.ndarray:
    """Of eight bytes each. They start on a cache line, so that no vector lies across two."""
    cells = make(math.prod(shape) + 8, dtype)
    return cells[-cells.ctypes.data // 8 % 8 :][: len(cells) - 8].reshape(shape)


aligned_zeros, aligned_empty = partial(_aligned, np.zeros), partial(_aligned, np.empty)


def _pointer(context: Any, builder: Any, array: Any, arguments: Any, width: int) -> Any:
    element = context.get_data_type(array.dtype)
    first = address_of(context, builder, array, arguments[0], arguments[1], element)
    return builder.bitcast(first, ir.VectorType(element, width).as_pointer())


def _broadcast(builder: Any, value: Any, width: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, width)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, width)(None))


def vectors_of(width: int, element: Any = types.float64) -> tuple[Any, Any, Any]:
    """`load(array, start)` and `store(array, start, value)` for `array.ravel()[start:][:width]`, and `splat(number)`.

    The array is contiguous. Floats may also be loaded from unsigned integers. The value is a vector or a number.
    """
    kind = Vector(width, element)

    def loading(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = builder.load(_pointer(context, builder, signature.args[0], arguments, width), align=1)
        return cells if cells.type == kind.llvm else builder.uitofp(cells, kind.llvm)

    def storing(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = _pointer(context, builder, signature.args[0], arguments, width)
        builder.store(_broadcast(builder, arguments[2], width), target, align=8)
        return context.get_dummy_value()

    def load(_: Any, array: Any, start: Any) -> Any:
        return kind(array, types.intp), loading

    def store(_: Any, array: Any, start: Any, value: Any) -> Any:
        return types.void(array, types.intp, kind if value == kind else element), storing

    def splat(_: Any, value: Any) -> Any:
        return kind(element), lambda context, builder, signature, own: _broadcast(builder, own[0], width)

    return intrinsic(load), intrinsic(store), intrinsic(splat)


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any, value: Any) -> Any:
    """Room on the stack for a constant number of values like this one. In short loops they are kept in registers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, arguments[1].type, size=count.literal_value)

    if not isinstance(count, types.IntegerLiteral):
        return None
    return types.CPointer(types.unliteral(value))(count, value), build


@intrinsic
def gather(_: Any, array: Any, start: Any, places: Any) -> Any:
    """`array[start + places]`, of unsigned integers. They are read one by one, which is quicker on most processors."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.get_data_type(array.dtype)
        first = address_of(context, builder, array, arguments[0], arguments[1], element)
        cells = ir.VectorType(element, places.width)(None)
        for lane in map(cgutils.int32_t, range(places.width)):
            cell = builder.load(builder.gep(first, [builder.extract_element(arguments[2], lane)]))
            cells = builder.insert_element(cells, cell, lane)
        return builder.zext(cells, places.llvm)

    return places(array, types.intp, places), build


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), vector.llvm])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{vector.width}f64")
        return builder.call(function, [ir.DoubleType()(-0.0), arguments[0]], fastmath=["reassoc"])

    return types.float64(vector), build


@intrinsic
def lane_union(_: Any, vector: Any) -> Any:
    """The bits that are set in any lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(ir.IntType(64), [vector.llvm]), f"llvm.vector.reduce.or.v{vector.width}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return types.int64(vector), build


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As NumPy's, for vectors or numbers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*(_broadcast(builder, own, mask.width) for own in arguments))

    element = chosen.element if isinstance(chosen, Vector) else types.unliteral(chosen)
    return Vector(mask.width, element)(mask, chosen, other), build


@intrinsic
def unzip(_: Any, pairs: Any) -> Any:
    """`pairs[0::2], pairs[1::2]`"""
    kind = Vector(pairs.width // 2, pairs.element)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = (ir.VectorType(cgutils.int32_t, kind.width)([*range(first, pairs.width, 2)]) for first in range(2))
        halves = [builder.shuffle_vector(arguments[0], arguments[0], own) for own in places]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(kind, 2)(pairs), build


def _define(operation: Any, floats: Callable[..., Any] | None, integers: Callable[..., Any] | None) -> None:
    """For two vectors of one kind, or a vector and a number of its kind."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (_broadcast(builder, own, signature.return_type.width) for own in arguments)
        instruction: Any = floats if left.type.element == ir.DoubleType() else integers
        return instruction(builder, left, right)

    def typed(left: Any, right: Any) -> Any:
        kind, other = (left, right) if isinstance(left, Vector) else (right, left)
        if not isinstance(kind, Vector) or types.unliteral(other) not in (kind, kind.element):
            return None
        return Vector(kind.width, types.boolean) if operation is operator.gt else kind

    type_callable(operation)(lambda _: typed)
    for operands in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        lower_builtin(operation, *operands)(build)


_code = ir.IRBuilder
_define(operator.add, partial(_code.fadd, flags=["contract"]), _code.add)
_define(operator.sub, partial(_code.fsub, flags=["contract"]), _code.sub)
_define(operator.mul, partial(_code.fmul, flags=["contract"]), _code.mul)
_define(operator.truediv, _code.fdiv, None)
_define(operator.lshift, None, _code.shl)
_define(operator.rshift, None, _code.lshr)
_define(operator.and_, None, _code.and_)
_define(operator.or_, None, _code.or_)
_define(
    operator.gt, lambda code, *pair: code.fcmp_ordered(">", *pair), lambda code, *pair: code.icmp_signed(">", *pair)
)
