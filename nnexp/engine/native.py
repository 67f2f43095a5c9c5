"""LLVM intrinsics: an unchecked view, a polynomial, tiled products and gather, flush-to-zero.

Each function's Python body says what it does, and is what runs without compilation.
"""

import math
import platform
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from nnexp.engine.compilation import KERNEL_OPTIONS, SHARED_OPTIONS, Floats, Integers, Real

INT32 = ir.IntType(32)
TILE = 8  # the side of the squares in `tiled_gather`


def view(array: Floats, start: int, shape: tuple[int, ...]) -> Floats:
    """Part of a C-ordered array, from its value number `start`. Compiled, it checks nothing.

    Slicing and `reshape` check and clamp their arguments, which is much of a small batch's time.
    """
    return array.reshape(-1)[start : start + math.prod(shape)].reshape(shape)


@overload(view, jit_options=KERNEL_OPTIONS)
def _view(array, start, shape):  # type: ignore[no-untyped-def]
    return lambda array, start, shape: _unchecked_view(array, start, shape)


@intrinsic  # type: ignore[untyped-decorator]
def _unchecked_view(_typing: Any, array: Any, start: Any, shape: Any) -> Any:
    kind = array.copy(ndim=len(shape), readonly=False)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        whole = context.make_array(array)(context, builder, arguments[0])
        part = context.make_array(kind)(context, builder)
        sizes = cgutils.unpack_tuple(builder, arguments[2])
        strides = [context.get_constant(types.intp, array.dtype.bitwidth // 8)]
        for size in sizes[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        data = builder.gep(whole.data, [arguments[1]])
        context.populate_array(
            part, data=data, shape=sizes, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return part._getvalue()

    return kind(array, types.intp, types.UniTuple(types.intp, len(shape))), generate


def polynomial(x: Real, coefficients: tuple[float, ...]) -> Real:
    """Horner's rule, from the highest power down.

    Compiled, it has no loop, which would stop the loop around it from being vectorised.
    """
    return reduce(lambda total, term: total * x + term, map(type(x), coefficients))


@overload(polynomial, jit_options=KERNEL_OPTIONS)
def _polynomial(x, coefficients):  # type: ignore[no-untyped-def]
    return lambda x, coefficients: _horner(x, coefficients)


@intrinsic  # type: ignore[untyped-decorator]
def _horner(_typing: Any, x: Any, coefficients: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        doubles = cgutils.unpack_tuple(builder, arguments[1])
        total, *terms = (context.cast(builder, it, types.float64, x) for it in doubles)
        for term in terms:
            product = builder.fmul(total, arguments[0], flags=["contract"])
            total = builder.fadd(product, term, flags=["contract"])
        return total

    return x(x, coefficients), generate


def tiled_dot(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b, where `b` and `out` are C-ordered.

    BLAS first copies both factors into a layout of its own, which for a small network takes longer
    than the arithmetic. Compiled, this reads them in place and sums a tile of `out` in registers.
    """
    np.dot(a, b, out)


def short_tiled_dot(a: Floats, b: Floats, out: Floats) -> None:
    """The same sums, in lower and wider tiles, for an `out` of only a few rows."""
    np.dot(a, b, out)


def _tile_heights(bits: int, features: str, is_short: bool) -> dict[int, int]:
    """By width, the widest first. A tile's sums must fit in the vector registers."""
    lanes = (512 if "+avx512f" in features else 256) // bits
    if is_short:
        return {width: 2 for width in (64, 32, 16, 8, 4, 2, 1) if width <= 4 * lanes}
    return {2 * lanes: 6} | {width: 8 for width in (16, 8, 4, 2, 1) if width <= lanes}


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _fill_tiles(_typing: Any, a: Any, b: Any, out: Any, is_short: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _triple, _processor, features = context.codegen().magic_tuple()
        heights = _tile_heights(out.dtype.bitwidth, features, is_short.literal_value)
        _emit_product(builder, _arrays(context, builder, signature.args[:3], arguments), heights)

    return types.void(a, b, out, is_short), generate


@overload(tiled_dot, jit_options=SHARED_OPTIONS)
def _tiled_dot(a, b, out):  # type: ignore[no-untyped-def]
    return lambda a, b, out: _fill_tiles(a, b, out, False)


@overload(short_tiled_dot, jit_options=SHARED_OPTIONS)
def _short_tiled_dot(a, b, out):  # type: ignore[no-untyped-def]
    return lambda a, b, out: _fill_tiles(a, b, out, True)


class _Array:
    """An array in the code that is being generated."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, array.shape)
        self.real = context.get_value_type(kind.dtype)
        self._builder = builder
        self._pointer_to = partial(cgutils.get_item_pointer, context, builder, kind, array)

    def at(self, *index: Any) -> Any:
        return self._pointer_to(index)

    def load_vector(self, vector: Any, *index: Any) -> Any:
        start = self._builder.bitcast(self.at(*index), vector.as_pointer())
        return self._builder.load(start, align=1)

    def store_vector(self, values: Any, *index: Any) -> None:
        start = self._builder.bitcast(self.at(*index), values.type.as_pointer())
        self._builder.store(values, start, align=1)


def _arrays(context: Any, builder: Any, kinds: Any, values: Any) -> list[_Array]:
    return [_Array(context, builder, *each) for each in zip(kinds, values, strict=False)]


def _emit_product(builder: Any, arrays: list[_Array], heights: dict[int, int]) -> None:
    """Cover the columns with wide tiles, and leave to narrower ones what those can do in one."""
    n_columns = arrays[-1].shape[1]
    whole = n_columns.type
    done = cgutils.alloca_once_value(builder, whole(0))
    for width, narrower in pairwise([*heights, 0]):
        start, end = builder.load(done), builder.sub(n_columns, whole(narrower))
        with (
            builder.if_then(builder.icmp_signed(">=", n_columns, whole(width))),
            cgutils.for_range_slice(builder, start, end, whole(width)) as (left, _),
        ):
            j = _inside(builder, left, n_columns, whole(width))
            _emit_tiles(builder, arrays, j, heights[width], width)
            builder.store(builder.add(j, whole(width)), done)


def _emit_tiles(builder: Any, arrays: list[_Array], j: Any, height: int, width: int) -> None:
    """For `height` rows at a time: out[i, j : j + width] = sum of a[i, k] * b[k, j : j + width]."""
    a, b, out = arrays
    n_rows, depth = a.shape
    whole, vector = n_rows.type, ir.VectorType(out.real, width)
    zeros, first_lane = vector([0] * width), ir.VectorType(INT32, width)([0] * width)
    steps = [_inside(builder, whole(step), n_rows, whole(1)) for step in range(height)]
    used_height = builder.add(steps[-1], whole(1))

    with cgutils.for_range_slice(builder, whole(0), n_rows, whole(height)) as (top, _):
        first = _inside(builder, top, n_rows, used_height)
        rows = [builder.add(first, step) for step in steps]
        sums = [cgutils.alloca_once_value(builder, zeros) for _ in rows]
        with cgutils.for_range(builder, depth) as k:
            b_part = b.load_vector(vector, k.index, j)
            for i, total in zip(rows, sums, strict=True):
                factor = builder.insert_element(zeros, builder.load(a.at(i, k.index)), INT32(0))
                factors = builder.shuffle_vector(factor, zeros, first_lane)
                product = builder.fmul(factors, b_part, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for i, total in zip(rows, sums, strict=True):
            out.store_vector(builder.load(total), i, j)


def _inside(builder: Any, start: Any, end: Any, size: Any) -> Any:
    """A tile at the edge moves inwards and repeats some work, so there is no remainder loop."""
    last = builder.sub(end, size)
    return builder.select(builder.icmp_signed("<", start, last), start, last)


def tiled_gather(table: Floats, rows: Integers, out: Floats) -> None:
    """out = table[rows].T, where `out` has at least `TILE` rows and columns.

    Compiled, this transposes a square of values at a time in registers.
    """
    out[:] = table[rows[: out.shape[1]]].T


@overload(tiled_gather, jit_options=KERNEL_OPTIONS)
def _tiled_gather(table, rows, out):  # type: ignore[no-untyped-def]
    return lambda table, rows, out: _transpose_tiles(table, rows, out)


@intrinsic  # type: ignore[untyped-decorator]
def _transpose_tiles(_typing: Any, table: Any, rows: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _emit_transposes(builder, *_arrays(context, builder, signature.args, arguments))

    return types.void(table, rows, out), generate


def _emit_transposes(builder: Any, table: _Array, rows: _Array, out: _Array) -> None:
    n_fields, n_columns = out.shape
    whole, vector = n_fields.type, ir.VectorType(out.real, TILE)
    with (
        cgutils.for_range_slice(builder, whole(0), n_fields, whole(TILE)) as (top, _),
        cgutils.for_range_slice(builder, whole(0), n_columns, whole(TILE)) as (left, _),
    ):
        i = _inside(builder, top, n_fields, whole(TILE))
        j = _inside(builder, left, n_columns, whole(TILE))
        sources = [builder.load(rows.at(builder.add(j, whole(step)))) for step in range(TILE)]
        lines = [table.load_vector(vector, source, i) for source in sources]
        # To transpose a square, swap two of its quarters, and do the same within each quarter.
        for half in (TILE >> level for level in range(1, TILE.bit_length())):
            upper = [k + TILE - half if k & half else k for k in range(TILE)]
            lower = [k + half for k in upper]
            lines = [
                builder.shuffle_vector(
                    lines[k & ~half],
                    lines[k | half],
                    ir.VectorType(INT32, TILE)(lower if k & half else upper),
                )
                for k in range(TILE)
            ]
        for step, line in enumerate(lines):
            out.store_vector(line, builder.add(i, whole(step)), j)


def swap_float_mode(mode: int) -> int:
    """Set this thread's x86 floating-point mode (MXCSR); return the old one. Compiled only."""
    return mode


@overload(swap_float_mode, jit_options=KERNEL_OPTIONS)
def _swap_float_mode(mode):  # type: ignore[no-untyped-def]
    if platform.machine().lower() in ("x86_64", "amd64"):
        return lambda mode: _swap_mxcsr(mode)
    return lambda mode: mode


@intrinsic  # type: ignore[untyped-decorator]
def _swap_mxcsr(_typing: Any, _mode: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        old = cgutils.alloca_once(builder, INT32)
        new = cgutils.alloca_once_value(builder, builder.trunc(arguments[0], INT32))
        takes_address = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        for name, slot in (("llvm.x86.sse.stmxcsr", old), ("llvm.x86.sse.ldmxcsr", new)):
            instruction = cgutils.get_or_insert_function(builder.module, takes_address, name)
            builder.call(instruction, [builder.bitcast(slot, cgutils.voidptr_t)])
        return builder.zext(builder.load(old), ir.IntType(64))

    return types.int64(types.int64), generate
