"""Reaching memory from kernels in ways that plain Numba does not offer."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from riata.runtime.compiling import intrinsic


@intrinsic
def prefetch(_: Any, array: Any, i: Any) -> Any:
    """Start to bring `array[i]` into the cache. The index may be out of bounds."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = address_of(context, builder, array, arguments[0], arguments[1], context.get_data_type(array.dtype))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        reading_data = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(target, cgutils.voidptr_t), *reading_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), build


def address_of(context: Any, builder: Any, kind: Any, array: Any, index: Any, element: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, element.as_pointer()), [index])
