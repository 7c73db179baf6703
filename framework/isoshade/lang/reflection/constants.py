"""Python values as IR constants, and back; and Python functions as rows of the table."""

from collections.abc import Sequence
from typing import Any

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.lang import builtins
from isoshade.lang.cpu import KINDS, Composite, made, summary
from isoshade.lang.reflection.declarations import class_of, instance_of, is_struct, type_of
from isoshade.operations import OPERATIONS, implicit, sequence_type
from isoshade.operations.numbers import INT_MAX, INT_MIN, UINT_MAX, single
from isoshade.operations.table import PUBLIC

_ROWS: dict[int, str] = {
    **{id(twin): row.name for row in OPERATIONS.values() for twin in row.twins},
    **{id(getattr(builtins, name)): key for name, key in PUBLIC.items()},
}


def operation_of(function: object) -> str | None:
    """The name in `OPERATIONS` of an `iso.` builtin, or of a Python function that means the same."""
    return _ROWS.get(id(function))


def constant_of(value: Any) -> ir.Constant:
    """A value as a constant. An int too large for `int` is a uint if it fits that.

    A sequence is an array if its elements have one type, else a tuple struct; a list's ints widen to match.
    """
    if isinstance(value, float):
        return ir.Constant(ir.FLOAT, single(value))
    if isinstance(value, int):
        if not INT_MIN <= value <= UINT_MAX:
            text = int(value) if value.bit_length() < 200 else "this number"
            raise ShaderError(f"{text} does not fit in 32 bits", help="write it as a float")
        scalar = KINDS.get(type(value)) or (ir.INT if value <= INT_MAX else ir.UINT)
        return ir.Constant(scalar, value if scalar is ir.BOOL else int(value))
    if isinstance(value, Composite):
        floats = ir.scalar_of(value._type) is ir.FLOAT
        return ir.Constant(value._type, _rounded(value._frozen()) if floats else value._frozen())
    if is_struct(type(value)):
        struct = type_of(type(value))
        assert isinstance(struct, ir.Struct)
        return ir.Constant(struct, tuple(_fitted(getattr(value, name), each) for name, each in struct.fields))
    if isinstance(value, list | tuple) and value:
        return _sequence(list(map(constant_of, value)), widen=isinstance(value, list))
    if getattr(getattr(value, "dtype", None), "kind", "") in tuple("biuf"):  # numpy
        if value.dtype.kind != "b" and value.dtype.itemsize < 4:
            raise ShaderError(
                f"a shader cannot hold {value.dtype}, whose arithmetic overflows sooner than a device's",
                help="convert it with `.tolist()`",
            )
        constant = constant_of(value.tolist())
        return _unsigned(constant) if value.dtype == "uint32" else constant
    raise ShaderError(
        f"a shader cannot hold {'an empty sequence' if isinstance(value, list | tuple) else summary(value)}",
        help="use numbers, vectors, matrices, `@iso.struct` values, or tuples and lists of them",
    )


def _rounded(value: Any) -> Any:
    return tuple(map(_rounded, value)) if type(value) is tuple else single(value)


def _unsigned(constant: ir.Constant) -> ir.Constant:
    def retyped(type: ir.Type) -> ir.Type:
        parts = ir.parts_of(type)
        return ir.Array(retyped(parts[0]), len(parts)) if parts else ir.UINT

    return ir.Constant(retyped(constant.type), constant.value)


def _fitted(value: Any, type: ir.Type) -> ir.Value:
    constant = implicit(constant_of(value), type)
    assert isinstance(constant, ir.Constant)
    return constant.value


def _sequence(parts: Sequence[ir.Constant], widen: bool) -> ir.Constant:
    types = [part.type for part in parts]
    values = tuple([part.value for part in parts])
    if widen and ir.INT in types:
        kinds = set(types) - {ir.INT}
        if kinds == {ir.FLOAT}:
            return ir.Constant(ir.Array(ir.FLOAT, len(parts)), _rounded(values))
        if kinds == {ir.UINT} and all(isinstance(value, int) and value >= 0 for value in values):
            return ir.Constant(ir.Array(ir.UINT, len(parts)), values)
    return ir.Constant(sequence_type(types), values)


def python_value(type: ir.Type, value: Any) -> Any:
    """The Python value of an IR value: the reverse of `constant_of`."""
    if not isinstance(type, ir.Array | ir.Struct):
        return made(type, value)
    parts = list(map(python_value, ir.parts_of(type), value))
    cls = class_of(type)
    return instance_of(cls, parts) if is_struct(cls) else cls(parts)
