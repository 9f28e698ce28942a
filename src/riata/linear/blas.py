"""SciPy's BLAS and LAPACK, callable from cached kernels on slices of row-major arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address

from riata.linear.arrays import Floats
from riata.runtime.compiling import inner, intrinsic, kernel, leaf
from riata.runtime.threads import blas_architectures

# With the wrong width of integer the routines would read and write beyond the arrays.
if scipy.show_config("dicts").get("Build Dependencies", {}).get("blas", {}).get("cython blas ilp64"):
    raise ImportError(
        "This SciPy was built with 64-bit integers in scipy.linalg.cython_blas (ILP64), and riata's solvers need "
        "32-bit ones. Install SciPy's usual build, from PyPI or conda-forge."
    )

# A routine is linked by name: its address, compiled in, would not be valid in the next process.
_ROUTINES = {"blas": ("dgemm", "dgemv", "dsyrk"), "lapack": ("dsyev",)}
for _library, _names in _ROUTINES.items():
    for _name in _names:
        binding.add_symbol(f"riata_{_name}", get_cython_function_address(f"scipy.linalg.cython_{_library}", _name))

PLAIN, TRANSPOSED, LOWER, VECTORS = (np.uint8(ord(letter)) for letter in "NTLV")
# With AVX-512, OpenBLAS makes products of up to this many cells without first copying the factors. Strips of them
# give a narrow matrix's cross-products up to twice as fast as dsyrk. Elsewhere they are slower.
_SMALL_PRODUCT = 1200
STRIPS_PAY = blas_architectures() <= {"SkylakeX", "Cooperlake", "SapphireRapids"}


@intrinsic(prefer_literal=True)
def fortran(_: Any, name: Any, arguments: Any) -> Any:
    """Call a routine with every argument by reference. Gives the last integer back, which is LAPACK's `info`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = ir.IntType(8).as_pointer()
        pointers, last_integer = [], None
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            elif kind in types.signed_domain or isinstance(kind, types.IntegerLiteral):
                pointer = last_integer = cgutils.alloca_once_value(builder, builder.trunc(value, ir.IntType(32)))
            else:
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, address))
        routine = ir.FunctionType(ir.VoidType(), [address] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, routine, f"riata_{name.literal_value}"), pointers)
        return builder.load(last_integer)

    return (types.int32(name, arguments), generate) if isinstance(name, types.StringLiteral) else None


@leaf
def product(left: Floats, right: Floats, out: Floats, length: int) -> None:
    """out[:, :length] = left @ right[:, :length]"""
    count, depth = left.shape
    sizes = (PLAIN, PLAIN, length, count, depth)
    fortran("dgemm", (*sizes, 1.0, right, right.shape[1], left, depth, 0.0, out, out.shape[1]))


@leaf
def add_products(left: Floats, right: Floats, start: int, stop: int, out: Floats, first: int) -> None:
    """out[:, first : first + len(right)] += left[:, start:stop] @ right[:, start:stop].T"""
    width = _SMALL_PRODUCT // len(left) if len(left) <= 64 else len(right)
    for top in range(0, len(right), width):
        sizes = (TRANSPOSED, PLAIN, min(width, len(right) - top), len(left), stop - start)
        factors = (right[top, start:], right.shape[1], left[0, start:], left.shape[1])
        fortran("dgemm", (*sizes, 1.0, *factors, 1.0, out[0, first + top :], out.shape[1]))


@leaf
def combine(weights: Floats, rows: Floats, first: int, out: Floats) -> None:
    """out = weights @ rows[: len(weights), first:]"""
    for i in range(len(out)):
        out[i] = 0.0
    fortran("dgemv", (PLAIN, len(out), len(weights), 1.0, rows[0, first:], rows.shape[1], weights, 1, 1.0, out, 1))


@leaf
def add_squares(rows: Floats, start: int, stop: int, out: Floats, in_strips: bool) -> None:
    """The upper triangle of out += rows[:, start:stop] @ rows[:, start:stop].T"""
    if in_strips and len(rows) <= 320:
        for low in range(start, stop, 320):
            for top in range(0, len(rows), 8):
                add_products(rows[top : top + 8], rows[top:], low, min(low + 320, stop), out[top:], top)
    else:
        sizes = (LOWER, TRANSPOSED, len(rows), stop - start)
        fortran("dsyrk", (*sizes, 1.0, rows[0, start:], rows.shape[1], 1.0, out, out.shape[1]))


@inner
def aligned(rows: int, length: int) -> Floats:
    """An empty tile. Its rows start on cache lines, an odd number apart so that they do not compete for them."""
    step = ((length + 7) // 8 | 1) * 8
    flat = np.empty(rows * step + 8)
    skip = -np.int64(flat.ctypes.data) % 64 // 8
    return flat[skip : skip + rows * step].reshape(rows, step)


@kernel
def mirror(square: Floats) -> None:
    """Copy the upper triangle to the lower, a strip at a time so that the strided side stays in cache."""
    size = len(square)
    for start in range(0, size, 32):
        for row in range(start, size):
            for column in range(start, min(start + 32, row)):
                square[row, column] = square[column, row]
