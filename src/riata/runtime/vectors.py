"""Vectors of floats for kernels, with +, - and *. They stay in registers, whatever the width of those is.

Plain loops over so few numbers would spend longer checking whether their arrays overlap than on the arithmetic.
"""

from __future__ import annotations

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from riata.runtime.compiling import intrinsic
from riata.runtime.intrinsics import address_of


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width, self.floats = width, ir.VectorType(ir.DoubleType(), width)
        super().__init__(f"riata.Vector({width})")


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.floats))


def register_floats() -> int:
    """How many floats the vector registers hold in all, on the processor for which kernels are compiled."""
    return 256 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 64


def _pointer(context: Any, builder: Any, array: Any, arguments: Any, kind: Vector) -> Any:
    element = context.get_data_type(array.dtype)
    first = address_of(context, builder, array, arguments[0], arguments[1], element)
    return builder.bitcast(first, ir.VectorType(element, kind.width).as_pointer())


def _broadcast(builder: Any, value: Any, kind: Vector) -> Any:
    if value.type == kind.floats:
        return value
    first = builder.insert_element(kind.floats(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.width)(None))


def vectors_of(width: int) -> tuple[Any, Any, Any]:
    """`load(array, start)` and `store(array, start, value)` for `array.ravel()[start:][:width]`, and `splat(float)`.

    The array is contiguous, and of float64, or to load also of unsigned integers. The value is a vector or a float.
    """
    kind = Vector(width)

    def loading(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = builder.load(_pointer(context, builder, signature.args[0], arguments, kind), align=1)
        return cells if cells.type == kind.floats else builder.uitofp(cells, kind.floats)

    def storing(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = _pointer(context, builder, signature.args[0], arguments, kind)
        builder.store(_broadcast(builder, arguments[2], kind), target, align=8)
        return context.get_dummy_value()

    def load(_: Any, array: Any, start: Any) -> Any:
        return kind(array, types.intp), loading

    def store(_: Any, array: Any, start: Any, value: Any) -> Any:
        return types.void(array, types.intp, value), storing

    def splat(_: Any, value: Any) -> Any:
        return kind(types.float64), lambda context, builder, signature, own: _broadcast(builder, own[0], kind)

    return intrinsic(load), intrinsic(store), intrinsic(splat)


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any, value: Any) -> Any:
    """Room on the stack for a constant number of values like this one. In short loops they are kept in registers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, arguments[1].type, size=count.literal_value)

    return (
        (types.CPointer(types.unliteral(value))(count, value), build)
        if isinstance(count, types.IntegerLiteral)
        else None
    )


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), vector.floats])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{vector.width}f64")
        return builder.call(function, [ir.DoubleType()(-0.0), arguments[0]], fastmath=["reassoc"])

    return types.float64(vector), build


def _define(operation: Any, instruction: str) -> None:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = (_broadcast(builder, own, signature.return_type) for own in arguments)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    def result(left: Any, right: Any) -> Any:
        kinds = {left, right} - {types.float64}
        return kinds.pop() if len(kinds) == 1 and isinstance(next(iter(kinds)), Vector) else None

    type_callable(operation)(lambda _: result)
    for operands in [(Vector, Vector), (Vector, types.float64), (types.float64, Vector)]:
        lower_builtin(operation, *operands)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
