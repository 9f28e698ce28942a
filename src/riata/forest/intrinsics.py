"""The few things that the forest's kernels need from the compiler and that plain Numba does not give."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from riata.runtime.compiling import intrinsic, kernel, leaf
from riata.runtime.intrinsics import address_of
from riata.runtime.vectors import vectors_of

# These kernels allocate nothing, so they can do without reference counts, which would cost more than a small node does.
entry: Any = kernel(_nrt=False)
inlined: Any = leaf(forceinline=True)

# An unsigned index spares the test for counting from the end.
at: Any = np.uintp
# Numba compiles a function anew for each literal argument, so a count that is passed on starts as `integer(0)`.
integer: Any = np.int64

LANES = 12  # about as many as a processor has registers to spare
WIDTH = 32  # of the vectors that carry rows or columns side by side
load, store, splat = vectors_of(WIDTH)
_PAIR = ir.VectorType(ir.DoubleType(), 2)


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), build


@intrinsic
def bit_length(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(ir.IntType(64)(64), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return types.int64(types.uint64), build


def _pair_operation(add: bool) -> Any:
    """Add or copy `source[2*j : 2*j + 2]` to `target[2*i : 2*i + 2]` in one instruction, for float64 in C order."""

    def operation(_: Any, target: Any, i: Any, source: Any, j: Any) -> Any:
        return types.void(target, types.intp, source, types.intp), build

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, source = (
            address_of(context, builder, signature.args[k], arguments[k], arguments[k + 1], _PAIR) for k in (0, 2)
        )
        pair = builder.load(source, align=8)
        builder.store(builder.fadd(builder.load(target, align=8), pair) if add else pair, target, align=8)
        return context.get_dummy_value()

    return intrinsic(operation)


add_pair, copy_pair = _pair_operation(add=True), _pair_operation(add=False)
