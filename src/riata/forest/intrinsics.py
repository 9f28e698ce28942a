"""The few things that the forest's kernels need from the compiler and that plain Numba does not give."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from riata.runtime.compiling import intrinsic, kernel, leaf
from riata.runtime.vectors import vectors_of

# These kernels allocate nothing, so they can do without reference counts, which would cost more than a small node does.
entry: Any = kernel(_nrt=False)
inlined: Any = leaf(forceinline=True)

# An unsigned index spares the test for counting from the end.
at: Any = np.uintp
integer: Any = np.int64

LANES = 10  # about as many as a processor has registers to spare
WIDTH = 32  # of the vectors that carry rows or columns side by side
load, store, splat = vectors_of(WIDTH)
load_pair, store_pair, _ = vectors_of(2)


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
