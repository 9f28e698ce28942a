"""A vector of `WIDTH` floats for kernels, with +, - and *. It stays in registers, whatever their width is.

Plain loops over so few rows would spend longer checking whether their arrays overlap than on the arithmetic.
"""

from __future__ import annotations

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from riata.runtime.compiling import intrinsic
from riata.runtime.intrinsics import address_of

WIDTH = 32
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)


class Vector(types.Type):
    pass


_VECTOR = Vector("riata.Vector")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    element = context.get_data_type(signature.args[0].dtype)
    first = address_of(context, builder, signature.args[0], arguments[0], arguments[1], element)
    return builder.bitcast(first, ir.VectorType(element, WIDTH).as_pointer())


def _broadcast(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array[start : start + WIDTH]`, of contiguous float64 or unsigned integers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = builder.load(_pointer(context, builder, signature, arguments), align=1)
        return cells if cells.type == _FLOATS else builder.uitofp(cells, _FLOATS)

    return _VECTOR(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """`array[start : start + WIDTH] = value`, which is a vector or a float."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(_broadcast(builder, arguments[2]), _pointer(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), build


def _define(operation: Any, instruction: str) -> None:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*(_broadcast(builder, own) for own in arguments), flags=["contract"])

    @type_callable(operation)
    def result(_: Any) -> Any:
        return lambda left, right: _VECTOR if (left, right) in _OPERANDS else None

    for operands in _OPERANDS:
        lower_builtin(operation, *operands)(build)


_OPERANDS = [(_VECTOR, _VECTOR), (_VECTOR, types.float64), (types.float64, _VECTOR)]
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
