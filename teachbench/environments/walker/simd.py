"""A Numba type for WIDTH floats that share each instruction.

`Lanes` values support + - * /, comparisons, and the functions below. A comparison gives a `Mask`,
which supports & | ~ and selects through `where`. Plain numbers are broadcast.

Data lives in records whose fields each hold WIDTH floats. `wide(record).x` reads or assigns a
whole field as Lanes, and `narrow(record, lane).x` one lane's float of it.

No operation mixes lanes except `any_lane`, so a lane's result cannot depend on its neighbours.
"""

import itertools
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

WIDTH = 16

Lanes = Any
Mask = Any

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)


def lane_record(names: str, *others: tuple[Any, ...]) -> np.dtype:
    """A record type with WIDTH floats for each name, then any ordinary fields."""
    fields = [*((name, "f4", WIDTH) for name in names.split()), *others]
    packed = np.dtype(fields, align=True)
    # Padded, so that in an aligned array no field straddles two cache lines.
    return np.dtype([*fields, ("padding", "u1", 64 - packed.itemsize % 64)], align=True)


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class _Vector(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if self == _lanes and isinstance(other, types.Number) else None


class _View(types.Type):
    """A pointer to a record, or to one lane's place in it."""

    def __init__(self, record: Any, is_wide: bool) -> None:
        self.record, self.is_wide = record, is_wide
        super().__init__(f"{'wide' if is_wide else 'narrow'}({record})")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return "wide" if self.is_wide else "narrow", (self.record,)


_lanes, _mask = _Vector("Lanes"), _Vector("Mask")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _lanes else _BITS)


@register_model(_View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


@lower_cast(types.Number, _Vector)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    number = context.cast(builder, value, source, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None))


def _operation(emit: Callable[..., Any], result: Any, *operands: Any) -> Callable[..., Any]:
    """Numba's signature and code generator for `emit(builder, *values)`."""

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


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(function, [value])

    return emit


def _pick(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def _any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


lanes = _unary(lambda builder, value: value, _lanes, _lanes)
sqrt = _unary(_llvm("sqrt"), _lanes, _lanes)
nearest_whole = _unary(_llvm("rint"), _lanes, _lanes)
minimum = _binary(_pick("<"), _lanes, _lanes)
maximum = _binary(_pick(">"), _lanes, _lanes)
any_lane = _unary(_any, types.boolean, _mask)
_select = _operation(ir.IRBuilder.select, _lanes, _mask, _lanes, _lanes)
where = intrinsic(lambda context, mask, a, b: _select(mask, a, b))


def _define(symbols: list[Any], emit: Callable[..., Any], result: Any, *operands: Any) -> None:
    """Give Python operators their meaning for vectors."""
    generate = _operation(emit, result, *operands)()[1]
    accepted = [(kind, types.Number) if kind == _lanes else (kind,) for kind in operands]

    class Template(AbstractTemplate):
        def generic(self, given: Any, keywords: Any) -> Any:
            numbers = sum(isinstance(kind, types.Number) for kind in given)
            vectors = given.count(operands[0])
            fits = vectors + numbers * (operands[0] == _lanes) == len(given) == len(operands)
            return result(*map(types.unliteral, given)) if vectors and fits else None

    for symbol in symbols:
        infer_global(symbol)(type("Template", (Template,), {}))
        for kinds in itertools.product(*accepted):
            if operands[0] in kinds:
                lower_builtin(symbol, *kinds)(generate)


def _arithmetic(name: str) -> Callable[..., Any]:
    # "contract" lets a product and a sum fuse. Nothing is reordered or approximated.
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(relation, a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _symbols = [getattr(operator, _name), getattr(operator, f"i{_name}")]
    _define(_symbols, _arithmetic(_instruction), _lanes, _lanes, _lanes)
for _name, _relation in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define([getattr(operator, _name)], _comparison(_relation), _mask, _lanes, _lanes)
_define([operator.neg], ir.IRBuilder.fneg, _lanes, _lanes)
_define([abs], _llvm("fabs"), _lanes, _lanes)
_define([operator.and_, operator.iand], ir.IRBuilder.and_, _mask, _mask, _mask)
_define([operator.or_, operator.ior], ir.IRBuilder.or_, _mask, _mask, _mask)
_define([operator.invert], lambda builder, a: builder.xor(a, _BITS([1] * WIDTH)), _mask, _mask)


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
        if name not in view.record.fields or getattr(view.record.typeof(name), "shape", 0) != (
            WIDTH,
        ):
            return None
        return _lanes if view.is_wide else types.float32


def _field(builder: Any, view: Any, pointer: Any, name: str) -> Any:
    address = builder.gep(pointer, [cgutils.intp_t(view.record.offset(name))])
    return builder.bitcast(address, (_FLOATS if view.is_wide else ir.FloatType()).as_pointer())


@lower_getattr_generic(_View)
def _read_field(context: Any, builder: Any, view: Any, pointer: Any, name: str) -> Any:
    return builder.load(_field(builder, view, pointer, name), align=4)


@lower_setattr_generic(_View)
def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    view, given = signature.args
    value = context.cast(builder, values[1], given, _lanes if view.is_wide else types.float32)
    builder.store(value, _field(builder, view, values[0], name), align=4)
