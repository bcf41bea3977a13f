"""Reading and writing a matrix's rows a vector at a time.

A matrix holds single-precision floats, with those of a row side by side. Where a vector would reach
past the end of the row, `load` gives zeros and `store` writes nothing.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from teachbench.kernels.simd import LANES, WIDTH, Vector, call_llvm, spread

_ALIGNMENT = cgutils.int32_t(4)


def _place(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Return the address of (matrix, row, column), and the number of floats left in the row."""
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    row, column = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    offset = builder.mul(row, builder.extract_value(matrix.strides, 0))
    start = builder.gep(builder.bitcast(matrix.data, cgutils.voidptr_t), [offset])
    address = builder.gep(builder.bitcast(start, matrix.data.type), [column])
    return address, builder.sub(builder.extract_value(matrix.shape, 1), column)


def _within(builder: Any, left: Any) -> Any:
    counts = spread(builder, builder.trunc(left, cgutils.int32_t), WIDTH)
    return builder.icmp_signed("<", counts.type(list(range(WIDTH))), counts)


def _if_whole(builder: Any, left: Any) -> Any:
    """Branch on whether a whole vector fits, since masked access is slow."""
    return builder.if_else(builder.icmp_signed(">=", left, left.type(WIDTH)), likely=True)


@intrinsic
def load(context: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, left = _place(context, builder, signature, values)
        value = cgutils.alloca_once(builder, LANES.form)
        with _if_whole(builder, left) as (whole, part):
            with whole:
                builder.store(builder.load(builder.bitcast(address, value.type), align=4), value)
            with part:
                arguments = address, _ALIGNMENT, _within(builder, left), LANES.form(None)
                name = f"llvm.masked.load.v{WIDTH}f32.p0"
                builder.store(call_llvm(builder, name, LANES.form, *arguments), value)
        return builder.load(value)

    return LANES(matrix, row, column), generate


@intrinsic
def store(context: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, left = _place(context, builder, signature, values)
        value = context.cast(builder, values[3], signature.args[3], LANES)
        with _if_whole(builder, left) as (whole, part):
            with whole:
                builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)
            with part:
                arguments = value, address, _ALIGNMENT, _within(builder, left)
                call_llvm(builder, f"llvm.masked.store.v{WIDTH}f32.p0", ir.VoidType(), *arguments)

    return types.none(matrix, row, column, value), generate


@intrinsic
def add_multiple(context: Any, total: Any, factor: Any, vector: Any) -> Any:
    """Return total + factor × vector, rounded once, for vectors of any width."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        form = total.form
        arguments = spread(builder, values[1], form.count), values[2], values[0]
        return call_llvm(builder, f"llvm.fma.v{form.count}f32", form, *arguments)

    return total(total, types.float32, total), generate


def unchecked(width: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return a `load` and a `store` for vectors of this width that lie wholly within a row."""
    kind = Vector(f"Floats{width}", ir.VectorType(ir.FloatType(), width))

    def pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, _ = _place(context, builder, signature, values)
        return builder.bitcast(address, kind.form.as_pointer())

    def read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(pointer(context, builder, signature, values), align=4)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], pointer(context, builder, signature, values), align=4)

    return (
        intrinsic(lambda context, matrix, i, j: (kind(matrix, i, j), read)),
        intrinsic(lambda context, matrix, i, j, value: (types.none(matrix, i, j, kind), write)),
    )
