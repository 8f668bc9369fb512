"""Explicit float32 vectors and pointers for Numba.

A *row* holds one quantity for LANES trajectories. LLVM maps a row onto whatever registers the
processor has, so the kernels keep their sums in registers without naming an instruction set.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from latentlaw.support.compiling import compiled

LANES = 16
HALF = LANES // 2

Pointer = Any
Row = Any

kernel: Callable[[Any], Any] = compiled(nogil=True, error_model="numpy")
inlined: Callable[[Any], Any] = njit(forceinline=True, error_model="numpy")


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.llvm = ir.VectorType(ir.FloatType(), width)
        super().__init__(name=f"float32x{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """A vector as it is; a scalar copied into every lane."""
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(vector.llvm(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.width)(None))


def _constructors(width: int) -> tuple[Any, Any]:
    vector = Vector(width)

    @intrinsic
    def load(_: Any, source: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = builder.bitcast(args[0], vector.llvm.as_pointer())
            return builder.load(address, align=4, typ=vector.llvm)

        return vector(source), emit

    @intrinsic
    def splat(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _spread(context, builder, args[0], signature.args[0], vector)

        return vector(value), emit

    return load, splat


load, splat = _constructors(LANES)
load_half, splat_half = _constructors(HALF)


def _store(_: Any, target: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], builder.bitcast(args[0], value.llvm.as_pointer()), align=4)

    return types.void(target, value), emit


def _total(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), value.llvm])
        name = f"llvm.vector.reduce.fadd.v{value.width}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(-0.0), args[0]], fastmath=("reassoc",))

    return types.float32(value), emit


def _if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    vector = a if isinstance(a, Vector) else b

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        left, right, yes, no = (_spread(context, builder, *pair, vector) for pair in pairs)
        return builder.select(builder.fcmp_ordered(">", left, right), yes, no)

    return vector(a, b, then, otherwise), emit


def _nonzero(_: Any, value: Any) -> Any:
    """Whether any lane is other than zero; NaN counts."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = ir.IntType(value.width)
        lanes = builder.bitcast(builder.fcmp_unordered("!=", args[0], value.llvm(None)), bits)
        return builder.icmp_unsigned("!=", lanes, bits(0))

    return types.boolean(value), emit


def _indices(_: Any, count: Any) -> Any:
    """Room for `count` integers on the stack, until the calling kernel returns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.alloca(context.get_value_type(types.intp), args[0])

    return types.CPointer(types.intp)(types.intp), emit


def _pointer(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), emit


def _advance(_: Any, start: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(args[0], [args[1]], inbounds=True)

    return start(start, types.intp), emit


store: Any = intrinsic(_store)
total: Any = intrinsic(_total)
if_greater: Any = intrinsic(_if_greater)
nonzero: Any = intrinsic(_nonzero)
indices: Any = intrinsic(_indices)
pointer: Any = intrinsic(_pointer)
advance: Any = intrinsic(_advance)


@overload(operator.add, jit_options={"forceinline": True})
def _offset(a: Any, b: Any) -> Any:
    if isinstance(a, types.CPointer) and isinstance(b, types.Integer):

        def add(a: Any, b: Any) -> Any:
            return advance(a, b)

        return add


def _arithmetic(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            operands = (_spread(context, builder, *pair, vector) for pair in pairs)
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return vector(a, b), emit

    @overload(symbol, jit_options={"forceinline": True})
    def _(a: Any, b: Any) -> Any:
        if isinstance(a, Vector) or isinstance(b, Vector):

            def operate(a: Any, b: Any) -> Any:
                return apply(a, b)  # type: ignore[call-arg]

            return operate


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
