"""What `apply`, `implicit` and `construct` accept, make and refuse."""

import math

import pytest

import isoshade as iso
from isoshade import ir
from isoshade.errors import Span
from isoshade.ir import BOOL, FLOAT, INT, UINT
from isoshade.lang.reflection import constant_of, python_value
from isoshade.operations import apply, construct, convert, expand, implicit, tuple_type
from support.build_ir import IVEC3, VEC2, VEC3, VEC4

MAT2, MAT3 = ir.Matrix(2, 2), ir.Matrix(3, 3)
SPAN = Span("shader.py", 1, 0, 1, "x")


def given(thing):
    """A run-time value for a type; else a constant, where an int is a literal of any size."""
    if isinstance(thing, ir.Type):
        return ir.Load(thing, ir.Variable("x", thing))
    return ir.Constant(INT, thing) if type(thing) is int else constant_of(thing)


def applied(name, *things):
    return apply(name, *map(given, things), span=SPAN)


def operations_in(expression):
    return [node.name for node in ir.walk(expression, calls=True) if isinstance(node, ir.Operation)]


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("add", (INT, FLOAT), FLOAT),
        ("add", (BOOL, BOOL), INT),
        ("add", (UINT, -1), UINT),
        ("mul", (UINT, 2654435761), UINT),
        ("mul", (UINT, FLOAT), FLOAT),
        ("mul", (IVEC3, 0.5), VEC3),
        ("mul", (INT, MAT3), MAT3),
        ("div", (INT, INT), FLOAT),
        ("div", (UINT, 2**32), FLOAT),
        ("pow", (2, INT), INT),
        ("pow", (INT, -1), FLOAT),
        ("shift_left", (1, UINT), UINT),
        ("shift_left", (UINT, INT), UINT),
        ("bit_and", (BOOL, BOOL), BOOL),
        ("bit_not", (BOOL,), INT),
        ("lt", (VEC3, 0), ir.Vector(BOOL, 3)),
        ("equals", (IVEC3, VEC3), BOOL),
        ("equals", (0, UINT), BOOL),
        ("select", (BOOL, 1, FLOAT), FLOAT),
        ("matmul", (((1, 2, 3), (4, 5, 6)), VEC3), VEC2),
        ("frexp", (VEC3,), tuple_type([VEC3, IVEC3])),
        ("modf", (FLOAT,), ir.Array(FLOAT, 2)),
    ],
)
def test_result_types(name, arguments, result):
    assert applied(name, *arguments).type == result


def test_widening_and_repeating_are_explicit():
    vector, repeated = applied("mul", VEC3, INT).arguments
    assert (vector.type, repeated.type) == (VEC3, VEC3)
    assert [(x.name, x.type) for x in repeated.arguments] == [("to_float", FLOAT)]


@pytest.mark.parametrize(
    ("name", "arguments", "message", "help"),
    [
        ("mul", (MAT3, VEC3), "`*` cannot take (mat3, vec3)", "write `@` for the matrix product"),
        ("mul", (MAT3, MAT3), "`*` cannot take (mat3, mat3)", "matrix_comp_mult"),
        ("matmul", (MAT3, VEC2), "`@` cannot take (mat3, vec2)", "(matCxR, vecC) -> vecR"),
        ("matmul", (MAT3, 2), "`@` cannot take (mat3, int)", "write `*`"),
        ("add", (VEC2, VEC3), "`+` cannot take (vec2, vec3)", "F is float or vecN"),
        ("add", (INT, UINT), "`+` cannot mix int and uint: it was given (int, uint)", "iso.uint("),
        ("pow", (INT, UINT), "`**` cannot mix int and uint: it was given (int, uint)", "iso.uint("),
        ("equals", (INT, UINT), "`==` cannot mix int and uint: it was given (int, uint)", "iso.uint("),
        ("shift_right", (INT, UINT), "`>>` cannot mix int and uint: it was given (int, uint)", "int("),
        ("sub", (BOOL, UINT), "`-` cannot take (bool, uint)", "around the bool"),
        ("lt", (UINT, -1), "-1 does not fit in a uint", "iso.uint(-1)"),
        ("bit_and", (INT, 0xFFFFFFFF), "4294967295 does not fit in a 32-bit int", "iso.uint"),
        ("add", (INT, 10**5000), "this number does not fit in a 32-bit int", "float"),
        ("bit_and", (FLOAT, 1), "`&` cannot take (float, int)", "(I, I) -> I"),
        ("dot", (VEC3, FLOAT), "`dot` cannot take (vec3, float)", "(vecN, vecN) -> float"),
        ("equals", (VEC3, 0), "`==` cannot take (vec3, int)", "one type"),
        ("floor_int", (MAT2,), "`floor` cannot take (mat2)", "(F) -> I"),
        ("atan", (), "`atan` takes 1 or 2 arguments, but was given 0", ""),
        ("mod", (1,), "`mod` takes 2 arguments, but was given 1", ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(name, arguments, message, help):
    with pytest.raises(iso.ShaderError) as caught:
        applied(name, *arguments)
    assert (caught.value.message, caught.value.span) == (message, SPAN)
    assert help in (caught.value.help or "")


def test_folding_is_32_bit_and_never_raises():
    assert applied("add", 2**31 - 1, 1).value == -(2**31)
    assert applied("add", 16777216.0, 1.0).value == 16777216.0
    assert applied("floor_div", -(2**31), -1).value == -(2**31)
    assert applied("div", -1, 0).value == -math.inf
    assert applied("exp", 1000).value == math.inf
    assert applied("pow", 2, -2).value == 0.25
    assert math.isnan(applied("sqrt", -1).value)
    assert convert(given(3e9), INT).value == 2**31 - 1


@pytest.mark.parametrize(
    ("name", "arguments", "primitives"),
    [
        ("pow", (FLOAT, 2), ["mul"]),
        ("pow", (VEC3, 4.0), ["mul", "mul"]),
        ("pow", (FLOAT, 0.5), ["sqrt"]),
        ("pow", (2.0, FLOAT), ["exp2"]),
        ("floor_div", (INT, 8), ["shr"]),
        ("mod", (IVEC3, 8), ["bit_and"]),
        ("mod", (FLOAT, 1.0), ["sub", "floor"]),
        ("floor_div", (UINT, 7), ["quotient"]),
        ("shift_left", (UINT, 3), ["shl"]),
        ("shift_right", (UINT, 32), []),
        ("dot", (VEC3, VEC3), ["mul", "add", "add"]),
    ],
)
def test_expansions_do_no_needless_work(name, arguments, primitives):
    assert operations_in(expand(applied(name, *arguments))) == primitives


def test_an_expansion_is_one_named_function_however_often_it_is_used():
    first, second = (expand(applied("inverse", MAT3)) for _ in range(2))
    assert first.function is second.function
    assert first.function.name == "inverse_mat3"


def test_an_argument_is_computed_once():
    square = expand(apply("pow", applied("sin", FLOAT), given(2)))
    assert operations_in(square).count("sin") == 1


def test_a_primitive_comes_back_as_it_is():
    operation = applied("add", VEC2, VEC2)
    assert expand(operation) is operation


def test_long_arrays_compare_without_a_deep_tree():
    long = ir.Array(FLOAT, 3000)
    assert operations_in(expand(applied("equals", long, long))).count("eq") == 3000


def test_implicit_conversions():
    assert implicit(given(3), FLOAT).value == 3.0
    assert implicit(given(2**32 - 1), UINT).type is UINT
    assert implicit(given((1, 2.5)), ir.Array(FLOAT, 2)).value == (1.0, 2.5)
    assert implicit(given(IVEC3), VEC3).type == VEC3
    for thing, type in [(FLOAT, INT), (INT, UINT), (-1, UINT), (2**31, INT), (FLOAT, VEC3), (1, BOOL)]:
        with pytest.raises(iso.ShaderError):
            implicit(given(thing), type)


M23 = iso.mat2x3(1, 2, 3, 4, 5, 6)


@pytest.mark.parametrize(
    ("cls", "arguments", "components"),
    [
        (iso.vec3, (2,), [2, 2, 2]),
        (iso.vec4, (True, iso.ivec2(2, 3), 4.5), [1, 2, 3, 4.5]),
        (iso.vec2, (iso.vec4(1, 2, 3, 4),), [1, 2]),
        (iso.vec3, (1, iso.vec4(2, 3, 4, 5)), [1, 2, 3]),
        (iso.vec4, (M23,), [1, 2, 3, 4]),
        (iso.vec3, ((1, 2.5, 3),), [1, 2.5, 3]),
        (iso.ivec3, (-1.5, 3e9, iso.uint(2**32 - 1)), [-1, 2**31 - 1, -1]),
        (iso.ivec2, (2**32 - 1, 0), [-1, 0]),
        (iso.uvec2, (-1, -1.5), [2**32 - 1, 0]),
        (iso.bvec2, (0.0, -3), [False, True]),
        (iso.mat2x3, (2,), [2, 0, 0, 0, 2, 0]),
        (iso.mat3, (M23,), [1, 2, 3, 4, 5, 6, 0, 0, 1]),
        (iso.mat2, (M23,), [1, 2, 4, 5]),
        (iso.mat2, (1, iso.ivec3(2, 3, 4)), [1, 2, 3, 4]),
        (iso.mat3x2, (((1, 2, 3), (4, 5, 6)),), [1, 4, 2, 5, 3, 6]),
    ],
)
def test_constructors_agree_with_the_cpu(cls, arguments, components):
    folded = construct(cls._type, list(map(given, arguments)))
    assert cls(*arguments)._values == python_value(folded.type, folded.value)._values == components
    assert construct(cls._type, [given(given(x).type) for x in arguments]).type == cls._type


@pytest.mark.parametrize(
    ("type", "arguments", "message"),
    [
        (VEC3, (FLOAT, FLOAT), r"vec3 takes 3 components, but \(float, float\) has 2"),
        (VEC3, (VEC3, FLOAT), "has 4"),
        (VEC4, (), "has 0"),
        (FLOAT, (FLOAT, FLOAT), "float takes 1 component,"),
        (MAT3, (MAT2, VEC4, FLOAT), "only as its one argument"),
        (VEC2, (ir.Array(FLOAT, 9),), r"not of float\[9\]"),
    ],
)
def test_wrong_constructors(type, arguments, message):
    with pytest.raises(iso.ShaderError, match=message):
        construct(type, list(map(given, arguments)))
