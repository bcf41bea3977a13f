"""A Numba type for WIDTH floats that share each instruction.

`Lanes` values support + - * /, comparisons, and the functions below. A comparison gives a `Mask`,
which supports & | ~ and selects through `where`. Plain numbers are broadcast.

A product that is added or subtracted is rounded once, with the sum. Of two such products, that on
the right is. The source alone decides this, so the bits do not depend on the processor.

Data lives in matrices (see `rows`), or in records whose fields each hold WIDTH floats.
`wide(record).x` reads or assigns a whole field as Lanes, and `narrow(record, lane).x` one lane's
float of it.

Only `any_lane` and `in_lane` look across lanes, so a lane's result cannot depend on its neighbours.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typeconv import Conversion
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import intrinsic, lower_cast, models, register_model

from teachbench.kernels.processor import require_fma

WIDTH = 16

Lanes = Any
Mask = Any

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)


def lane_record(names: str, *others: tuple[Any, ...]) -> np.dtype:
    """Return a record type with WIDTH floats for each name, then any ordinary fields."""
    fields = [*((name, "f4", WIDTH) for name in names.split()), *others]
    packed = np.dtype(fields, align=True)
    # Padded, so that in an aligned array no field straddles two cache lines.
    return np.dtype([*fields, ("padding", "u1", 64 - packed.itemsize % 64)], align=True)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):
    """A Numba type that LLVM holds as `form`."""

    def __init__(self, name: str, form: Any) -> None:
        self.form = form
        super().__init__(name)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if self == LANES and _is_numeric(other) else None

    def unify(self, context: Any, other: Any) -> Any:
        return LANES if _is_numeric(self) and _is_numeric(other) else None


def _is_numeric(kind: Any) -> bool:
    return kind in (LANES, _PRODUCT) or isinstance(kind, types.Number)


class _View(types.Type):
    """A pointer to a record, or to one lane's place in it."""

    def __init__(self, record: Any, is_wide: bool) -> None:
        self.record, self.is_wide = record, is_wide
        super().__init__(f"{'wide' if is_wide else 'narrow'}({record})")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return "wide" if self.is_wide else "narrow", (self.record,)


LANES, _MASK = Vector("Lanes", _FLOATS), Vector("Mask", _BITS)
_PRODUCT = Vector("Product", ir.ArrayType(_FLOATS, 2))  # Two factors, not yet multiplied.


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.form)


@register_model(_View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


def spread(builder: Any, value: Any, width: int) -> Any:
    first = builder.insert_element(
        ir.VectorType(value.type, width)(None), value, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, width)(None))


@lower_cast(types.Number, Vector)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return spread(builder, context.cast(builder, value, source, types.float32), target.form.count)


@lower_cast(Vector, Vector)
def _multiply_out(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return builder.fmul(*cgutils.unpack_tuple(builder, value, 2))


def _operation(emit: Callable[..., Any], result: Any, *operands: Any) -> Callable[..., Any]:
    """Return Numba's signature and code generator for `emit(builder, *values)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        triples = zip(values, signature.args, operands, strict=True)
        return emit(builder, *(context.cast(builder, *triple) for triple in triples))

    return lambda *given: (result(*given), generate)


def _unary(emit: Callable[..., Any], result: Any, operand: Any) -> Any:
    typed = _operation(emit, result, operand)
    return intrinsic(lambda context, a: typed(a))


def _binary(emit: Callable[..., Any], result: Any, operand: Any) -> Any:
    typed = _operation(emit, result, operand, operand)
    return intrinsic(lambda context, a, b: typed(a, b))


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    if name.startswith("llvm.fma."):  # Here, so that kernels without it run on any processor.
        require_fma()
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        form = values[0].type
        return call_llvm(builder, f"llvm.{name}.v{form.count}f32", form, *values)

    return emit


def _power_of_two(builder: Any, whole: Any) -> Any:
    # Adding 2^23 leaves the biased exponent in the lowest bits.
    integers = ir.VectorType(cgutils.int32_t, WIDTH)
    bits = builder.bitcast(builder.fadd(whole, _FLOATS([2.0**23 + 127] * WIDTH)), integers)
    return builder.bitcast(builder.shl(bits, integers([23] * WIDTH)), _FLOATS)


def _pick(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def _any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


lanes = _unary(lambda builder, value: value, LANES, LANES)
sqrt = _unary(_llvm("sqrt"), LANES, LANES)
nearest_whole = _unary(_llvm("rint"), LANES, LANES)
power_of_two = _unary(_power_of_two, LANES, LANES)  # Of whole numbers from -126 to 127.
minimum = _binary(_pick("<"), LANES, LANES)
maximum = _binary(_pick(">"), LANES, LANES)
any_lane = _unary(_any, types.boolean, _MASK)
_select = _operation(ir.IRBuilder.select, LANES, _MASK, LANES, LANES)
where = intrinsic(lambda context, mask, a, b: _select(mask, a, b))
_extract = _operation(ir.IRBuilder.extract_element, types.float32, LANES, types.int32)
in_lane = intrinsic(lambda context, value, lane: _extract(value, lane))


def _overload(
    symbols: list[Any], generate: Callable[..., Any], result: Any, *operands: Any
) -> None:
    """Give Python operators their meaning for vectors."""
    fits = _is_numeric if operands[0] == LANES else _MASK.__eq__

    class Template(AbstractTemplate):
        def generic(self, given: Any, keywords: Any) -> Any:
            has_vector = any(isinstance(kind, Vector) for kind in given)
            applies = has_vector and len(given) == len(operands) and all(map(fits, given))
            return result(*map(types.unliteral, given)) if applies else None

    pairs = [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]
    for symbol in symbols:
        infer_global(symbol)(type("Template", (Template,), {}))
        for kinds in pairs if len(operands) == 2 else [(Vector,)]:
            lower_builtin(symbol, *kinds)(generate)


def _define(symbols: list[Any], emit: Callable[..., Any], result: Any, *operands: Any) -> None:
    _overload(symbols, _operation(emit, result, *operands)()[1], result, *operands)


def _sum(negates: bool) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        signed = builder.fneg if negates else lambda value: value
        pairs = zip(values, signature.args, strict=True)
        left, right = (context.cast(builder, value, kind, LANES) for value, kind in pairs)
        if signature.args[1] == _PRODUCT:
            a, b = cgutils.unpack_tuple(builder, values[1], 2)
            return _llvm("fma")(builder, signed(a), b, left)
        if signature.args[0] == _PRODUCT:
            return _llvm("fma")(
                builder, *cgutils.unpack_tuple(builder, values[0], 2), signed(right)
            )
        return builder.fadd(left, signed(right))

    return generate


def _factors(builder: Any, a: Any, b: Any) -> Any:
    return cgutils.pack_array(builder, [a, b])


def _comparison(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(relation, a, b)


_overload([operator.add, operator.iadd], _sum(negates=False), LANES, LANES, LANES)
_overload([operator.sub, operator.isub], _sum(negates=True), LANES, LANES, LANES)
_define([operator.mul, operator.imul], _factors, _PRODUCT, LANES, LANES)
_define([operator.truediv, operator.itruediv], ir.IRBuilder.fdiv, LANES, LANES, LANES)
for _name, _relation in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define([getattr(operator, _name)], _comparison(_relation), _MASK, LANES, LANES)
_define([operator.neg], ir.IRBuilder.fneg, LANES, LANES)
_define([abs], _llvm("fabs"), LANES, LANES)
_define([operator.and_, operator.iand], ir.IRBuilder.and_, _MASK, _MASK, _MASK)
_define([operator.or_, operator.ior], ir.IRBuilder.or_, _MASK, _MASK, _MASK)
_define([operator.invert], lambda builder, a: builder.xor(a, _BITS([1] * WIDTH)), _MASK, _MASK)


@intrinsic
def wide(context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], cgutils.voidptr_t)

    return _View(record, True)(record), generate


@intrinsic
def narrow(context: Any, record: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = builder.bitcast(values[0], ir.FloatType().as_pointer())
        return builder.bitcast(builder.gep(floats, [values[1]]), cgutils.voidptr_t)

    return _View(record, False)(record, types.intp), generate


@infer_getattr
class _ViewAttributes(AttributeTemplate):
    key = _View

    def generic_resolve(self, view: Any, name: str) -> Any:
        record = view.record
        if name not in record.fields or getattr(record.typeof(name), "shape", 0) != (WIDTH,):
            return None
        return LANES if view.is_wide else types.float32


def _field(builder: Any, view: Any, pointer: Any, name: str) -> Any:
    address = builder.gep(pointer, [cgutils.intp_t(view.record.offset(name))])
    return builder.bitcast(address, (_FLOATS if view.is_wide else ir.FloatType()).as_pointer())


@lower_getattr_generic(_View)
def _read_field(context: Any, builder: Any, view: Any, pointer: Any, name: str) -> Any:
    return builder.load(_field(builder, view, pointer, name), align=4)


@lower_setattr_generic(_View)
def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    view, given = signature.args
    value = context.cast(builder, values[1], given, LANES if view.is_wide else types.float32)
    builder.store(value, _field(builder, view, values[0], name), align=4)
