"""What GLSL says, beyond being valid."""

import re
import struct
from dataclasses import replace
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isoshade import ir
from isoshade.ir import BOOL, FLOAT, INT, Builtin, Space
from isoshade_gl import glsl
from isoshade_gl.glsl.values import scalar_literal
from support.build_ir import (
    BREAK,
    VEC2,
    VEC4,
    assign,
    buffer,
    call,
    count,
    each,
    expression,
    function,
    give,
    index,
    local,
    loop,
    make,
    module,
    op,
    swizzle,
    uint,
    uniform,
    when,
)

a, b, c = uniform("a", FLOAT), uniform("b", FLOAT, 4), ir.Variable("c", BOOL, Space.PRIVATE)
n, v = uniform("n", INT, 8), uniform("v", VEC2, 16)
x, i = local("x", FLOAT), local("i", INT)
TEXTURE = ir.Variable("picture", ir.Texture("2d"), Space.TEXTURE, binding=1)
POSITION = ir.Variable("position", VEC4, Space.OUTPUT, builtin=Builtin.POSITION)
PRODUCT = op("mul", a, b)


def main_of(*body, stage="fragment", variables=(), version=410):
    shader = module(stage, *body, variables=[a, b, n, v, c, TEXTURE, *variables])
    return dedent(glsl.emit(shader, version).partition("void main() {\n")[2].removesuffix("}\n")).splitlines()


def keep(value):
    value = expression(value)
    return assign(local("kept", value.type), value)


def sample(at):
    return ir.TextureRead(VEC4, "sample", TEXTURE, each([at]))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (op("sub", op("sub", a, b), op("sub", a, b)), "a - b - (a - b)"),
        (op("add", a, op("add", a, b)), "a + (a + b)"),
        (op("div", op("add", a, b), PRODUCT), "(a + b) / (a * b)"),
        (op("neg", op("neg", a)), "-(-a)"),
        (op("sub", op("neg", -1.0), -2.0), "-(-1.0) - -2.0"),
        (op("eq", op("bit_and", n, 1), op("shl", n, op("add", n, 1))), "(n & 1) == n << n + 1"),
        (op("and", op("or", c, c), op("not", op("lt", a, b))), "(c || c) && !(a < b)"),
        (op("add", op("choose", c, a, op("choose", c, b, a)), a), "(c ? a : c ? b : a) + a"),
        (op("choose", make(ir.Vector(BOOL, 2), c), v, v), "c ? v : v"),
        (op("choose", op("lt", v, v), v, v), "choose_vec2(lessThan(v, v), v, v)"),
        (swizzle(op("add", v, v), "yx"), "(v + v).yx"),
        (op("sub", n, -(2**31)), "n - (-2147483647 - 1)"),
        (uint(2**32 - 1), "4294967295u"),
        (0.1, "0.1"),
        (1e20, "1e+20"),
        (3.4028235e38, "3.40282347e+38"),
        (1e-40, "uintBitsToFloat(0x000116c2u)"),
        (-0.0, "uintBitsToFloat(0x80000000u)"),
        (float("inf"), "uintBitsToFloat(0x7f800000u)"),
        (float("nan"), "uintBitsToFloat(0x7fc00000u)"),
        (ir.Constant(VEC2, (0.0, -0.0)), "vec2(0.0, uintBitsToFloat(0x80000000u))"),
        (ir.Constant(VEC2, (1.0, 1.0)), "vec2(1.0)"),
    ],
)
def test_expressions(value, text):
    [line] = main_of(keep(value))
    assert line.endswith(f" kept = {text};")


@given(st.floats(width=32, allow_nan=False))
def test_float_literals_keep_every_bit(value):
    text = scalar_literal(FLOAT, value)
    bits = re.fullmatch(r"uintBitsToFloat\(0x(\w{8})u\)", text)
    assert (bytes.fromhex(bits[1]) if bits else struct.pack(">f", float(text))) == struct.pack(">f", value)
    assert bits or "." in text or "e" in text


def identity():
    given = local("given", FLOAT)
    return function("same", [given], FLOAT, give(given))


@pytest.mark.parametrize(
    ("statement", "text"),
    [
        (when(op("lt", PRODUCT, a), []), "if (tmp < a) {"),
        (keep(call(identity(), PRODUCT)), "precise float kept = same(tmp);"),
        (keep(index(v, op("convert", PRODUCT, type=INT))), "precise float kept = v[int(tmp)];"),
        (keep(make(ir.Array(FLOAT, 1), PRODUCT)), "float kept[1] = float[1](tmp);"),
        (assign(c, op("eq", PRODUCT, a)), "c = tmp == a;"),
    ],
)
def test_float_operations_always_reach_a_precise_variable(statement, text):
    assert main_of(statement)[:2] == ["precise float tmp = a * b;", text]


def test_precise_texture_coordinates_and_results():
    helper = function("helper", [], VEC4, give(op("sqrt", sample(make(VEC2, PRODUCT, a)))))
    assert dedent("""
        vec4 helper() {
            precise vec2 tmp = vec2(a * b, a);
            precise vec4 tmp_2 = sqrt(texture(b1_picture, tmp));
            return tmp_2;
        }
    """) in glsl.emit(module("fragment", keep(call(helper))))


def test_precise_loop_headers_are_worked_out_in_each_round():
    step = assign(i, op("convert", op("add", x, a), type=INT))
    assert main_of(loop(op("lt", op("mul", x, x), 4.0), [], [step]))[2:] == [
        "precise float tmp;",
        "precise float tmp_2;",
        "for (; tmp = x * x, tmp < 4.0; tmp_2 = x + a, i = int(tmp_2)) {",
        "}",
    ]


def test_derivatives_are_never_skipped():
    helper = function("helper", [], BOOL, give(op("lt", op("dfdx", a), b)))
    assert main_of(keep(op("choose", op("and", c, call(helper)), swizzle(sample(v), "x"), a))) == [
        "bool tmp = helper();",
        "precise float tmp_2 = texture(b1_picture, v).x;",
        "precise float kept = c && tmp ? tmp_2 : a;",
    ]


@pytest.mark.parametrize(("version", "name"), [(440, "dFdy"), (450, "dFdyFine")])
def test_fine_derivatives_where_there_are_any(version, name):
    assert main_of(keep(op("dfdy", a)), version=version) == [f"precise float kept = {name}(a);"]


def test_locals_are_declared_where_they_are_first_set_if_that_is_enough():
    inner, escapes, carried, j = (
        local("inner", INT),
        local("escapes", INT),
        local("sum", INT),
        local("j", INT),
    )
    body = [assign(inner, i), assign(escapes, inner), assign(carried, op("add", carried, 1))]
    choices = when(c, [BREAK], [when(op("not", c), [assign(inner, 1)], [assign(inner, 2)])])
    assert main_of(*count(i, n, [*body, choices]), *count(j, escapes, []), keep(j)) == [
        "int escapes = 0;",
        "int sum = 0;",
        "int j = 0;",
        "for (int i = 0; i < n; i = i + 1) {",
        "    int inner = i;",
        "    escapes = inner;",
        "    sum = sum + 1;",
        "    if (c) {",
        "        break;",
        "    } else if (!c) {",
        "        inner = 1;",
        "    } else {",
        "        inner = 2;",
        "    }",
        "}",
        "for (j = 0; j < escapes; j = j + 1) {",
        "}",
        "int kept = j;",
    ]


SET = assign(POSITION, make(VEC4, a))


@pytest.mark.parametrize(
    ("body", "zeroed"),
    [
        ([SET], False),
        ([], True),
        ([when(c, [SET])], True),
        ([when(c, [give()]), SET], True),
        ([assign(swizzle(POSITION, "x"), a), SET], True),
        ([assign(POSITION, swizzle(POSITION, "wzyx"))], True),
        ([ir.Invoke(function("peek", [], None, keep(POSITION)), ()), SET], True),
    ],
)
def test_outputs_start_as_zero_unless_set_first(body, zeroed):
    assert ("gl_Position = vec4(0.0);" in main_of(*body, stage="vertex", variables=[POSITION])) == zeroed


@pytest.mark.parametrize("version", [400, 410])
def test_stages_agree_on_names_whatever_else_they_declare(version):
    uniforms = [uniform("color", FLOAT), uniform("color", FLOAT, 4), uniform("input", FLOAT, 8)]
    varying = ir.Variable("color", INT, Space.OUTPUT, location=3, interpolation="flat")
    attribute, received = replace(varying, space=Space.INPUT, location=0), replace(varying, space=Space.INPUT)
    data = buffer("color", INT, 2)
    vertex = module("vertex", assign(varying, attribute), variables=[attribute, varying, *uniforms])
    fragment = module("fragment", assign(index(data, 0), received), variables=[data, *uniforms, received])
    vertex, fragment = glsl.emit(vertex, version), glsl.emit(fragment, version)
    block = f"uniform {glsl.UNIFORM_BLOCK} {{\n    float color;\n    float color_2;\n    float _input;\n}};"
    location = "layout(location = 3) " * (version >= 410)
    assert block in vertex and f"\n{location}flat out int v3_color;" in vertex
    assert block in fragment and f"\n{location}flat in int v3_color;" in fragment
    assert f"buffer {glsl.resource_name(data)} {{" in fragment
    assert vertex.startswith(f"#version {version} core") and fragment.startswith("#version 430 core")


def test_nothing_unused_is_declared():
    unused = [TEXTURE, buffer("data", INT, 2), c, ir.Variable("at", VEC2, Space.INPUT, location=0)]
    assert glsl.emit(module("vertex", variables=unused)) == "#version 410 core\n\nvoid main() {\n}\n"


def test_a_table_is_declared_once():
    type = ir.Array(ir.Array(INT, 2), 1)
    tables = [ir.Variable("grid", type, Space.CONSTANT, value=((1, 2),)), ir.Constant(type, ((1, 2),))]
    assert glsl.emit(module("vertex", *(assign(i, index(index(t, 0), i)) for t in tables))) == dedent("""\
        #version 410 core

        struct Row {
            int items[2];
        };

        const Row grid[1] = Row[1](Row(int[2](1, 2)));

        void main() {
            int i = 0;
            i = grid[0].items[i];
            i = grid[0].items[i];
        }
    """)


def test_depth_is_remapped_after_every_return():
    shader = module("vertex", assign(POSITION, make(VEC4, 1.0)), give())
    assert glsl.emit(shader, 400, remap_depth=True) == dedent("""\
        #version 400 core

        invariant gl_Position;

        void shader() {
            gl_Position = vec4(1.0);
            return;
        }

        void main() {
            shader();
            gl_Position.z = 2.0 * gl_Position.z - gl_Position.w;
        }
    """)
    assert glsl.emit(module("fragment"), remap_depth=True) == glsl.emit(module("fragment"))
