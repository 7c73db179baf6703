"""What a SPIR-V module says, beyond being valid."""

import inspect
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from isoshade import ir
from isoshade.errors import Unsupported
from isoshade.ir import FLOAT, INT, Builtin, Space
from isoshade_vulkan import spirv
from isoshade_vulkan.spirv import numbers
from support.build_ir import IVEC2, VEC4, assign, buffer, each, index, local, module, op, uniform
from support.validators import check_spirv, disassemble

pytestmark = pytest.mark.needs("checkers")

GRAMMARS = Path("/usr/include/spirv/unified1")

x, i = local("x", FLOAT), local("i", INT)


def listing(shader, push=True, **options):
    code = spirv.emit(shader, push=push, **options)
    check_spirv(code)
    return disassemble(code)


def test_every_number_is_the_grammars():
    core = json.loads((GRAMMARS / "spirv.core.grammar.json").read_bytes())
    extended = json.loads((GRAMMARS / "extinst.glsl.std.450.grammar.json").read_bytes())
    official = {
        kind["kind"]: {each["enumerant"]: int(str(each["value"]), 0) for each in kind.get("enumerants", ())}
        for kind in core["operand_kinds"]
    }
    official["Op"] = {each["opname"]: each["opcode"] for each in core["instructions"]}
    official["Glsl"] = {each["opname"]: each["opcode"] for each in extended["instructions"]}
    for kind, table in inspect.getmembers(numbers, inspect.isclass):
        ours = {name: number for name, number in vars(table).items() if not name.startswith("_")}
        spelt = {name: f"Op{name}" if kind == "Op" else name.removeprefix(kind) for name in ours}
        assert ours == {name: official[kind][spelt[name]] for name in ours}


def test_a_small_shader_in_full():
    angle = uniform("angle", FLOAT)
    depth = ir.Variable("depth", FLOAT, Space.OUTPUT, builtin=Builtin.FRAG_DEPTH)
    text = listing(module("fragment", assign(depth, op("mul", op("sin", angle), 0.5))))
    assert text == Path(__file__).with_name("snapshots").joinpath("small.spvasm").read_text()


def test_no_float_arithmetic_may_be_contracted():
    body = [assign(x, op(name, x, x)) for name in ("add", "sub", "mul", "div")]
    text = listing(module("vertex", *body, assign(x, op("neg", x)), assign(i, op("add", i, i))))
    arithmetic = re.findall(r"(%\w+) = OpF(?:Add|Sub|Mul|Div|Negate) ", text)
    assert len(arithmetic) == 5
    assert re.findall(r"OpDecorate (%\w+) NoContraction", text) == arithmetic


@pytest.mark.parametrize("stage", ["vertex", "fragment", "compute"])
def test_fast_maths_is_forbidden_on_request(stage):
    mode = r"OpExecutionMode %\w+ SignedZeroInfNanPreserve 32"
    assert re.search(mode, listing(module(stage), strict_floats=True))
    assert "Preserve" not in listing(module(stage))


def test_no_name_can_be_a_word_of_metals():
    pair = ir.Struct("class", (("char", FLOAT), ("auto", FLOAT)))
    named = [local("new", FLOAT), local("private", pair), local("θ", FLOAT), local("__x__", FLOAT)]
    body = [assign(each, each) for each in named] + [assign(x, uniform("M_PI_F", FLOAT))]
    names = re.findall(r'Op(?:Member)?Name .*"(.*)"', listing(module("vertex", *body)))
    assert {"class_", "char_", "auto_", "new_", "private_", "u03b8_", "M_PI_F_"} < set(names)
    assert all(re.fullmatch(r"([A-Za-z0-9]+_)+", name) for name in names)


def test_only_a_clamp_of_floats_to_zero_and_one_is_one_instruction():
    def clamps(value):
        return listing(module("vertex", assign(x if value.type is ir.FLOAT else i, value))).count("NClamp")

    assert clamps(op("min", op("max", x, 0.0), 1.0)) == clamps(op("min", op("max", 0.0, x), 1.0)) == 1
    assert clamps(op("min", op("max", x, 2.0), 1.0)) == clamps(op("min", op("max", x, 0.0), 2.0)) == 0
    assert clamps(op("min", op("max", i, 0), 1)) == 0


def test_the_position_is_invariant():
    position = ir.Variable("position", VEC4, Space.OUTPUT, builtin=Builtin.POSITION)
    assert "OpDecorate %position_ Invariant" in listing(module("vertex", variables=[position]))


def image(format, written=False):
    return ir.Variable("image", ir.Image("2d", FLOAT, format), Space.IMAGE, binding=9, written=written)


def load(variable):
    return ir.TextureRead(VEC4, "load", variable, each([local("at", IVEC2)]))


@pytest.mark.parametrize(
    ("value", "needed"),
    [
        (load(image("rgba8")), []),
        (load(image("rg16f")), ["StorageImageExtendedFormats"]),
        (ir.TextureRead(IVEC2, "size", image("r32f"), ()), ["ImageQuery"]),
        (op("dfdx", x), ["DerivativeControl"]),
    ],
)
def test_only_the_capabilities_in_use(value, needed):
    text = listing(module("fragment", assign(local("kept", value.type), value)))
    assert re.findall(r"OpCapability (\w+)", text) == ["Shader", *needed]


@pytest.mark.parametrize("barrier", [False, True])
def test_access_decorations(barrier):
    source, target = buffer("source", FLOAT, 1, written=False), buffer("target", FLOAT, 2)
    stored_elsewhere, picture = buffer("other", FLOAT, 3), image("rgba8", written=True)
    body = [
        assign(index(target, 0), op("add", index(source, 0), index(stored_elsewhere, 0))),
        ir.ImageStore(picture, *each([local("at", IVEC2), load(picture)])),
        *[ir.Barrier()] * barrier,
    ]
    found = re.findall(r"NonWritable|Coherent", listing(module("compute", *body)))
    assert found == ["NonWritable"] * 2 + ["Coherent"] * 2 * barrier


def test_unused_resources_are_not_declared():
    text = listing(module("vertex", variables=[uniform("u", FLOAT), buffer("b", FLOAT), image("r8")]))
    assert "OpVariable" not in text


@pytest.mark.parametrize(
    ("extra", "push", "storage"),
    [([], True, "PushConstant"), ([uniform("u", FLOAT, 128)], True, "Uniform"), ([], False, "Uniform")],
)
def test_uniforms_are_pushed_while_they_fit(extra, push, storage):
    table = uniform("table", ir.Array(VEC4, spirv.PUSH_BYTES // 16))
    text = listing(
        module("vertex", assign(local("v", VEC4), index(table, i)), variables=[table, *extra]), push
    )
    assert re.search(r"%uniforms_ = OpVariable %\w+ (\w+)", text)[1] == storage
    assert ("OpDecorate %uniforms_ Binding 0" in text) == (storage == "Uniform")
    # Push constants may not be indexed by a value that differs between invocations.
    indices = re.findall(r"OpAccessChain %\w+ %uniforms_ %int_0 (%\w+)", text)
    assert all(number.startswith("%int_") for number in indices) == (storage == "PushConstant")


def test_a_table_is_stored_once_and_never_copied():
    type, value = ir.Array(FLOAT, 3), (0.0, -0.0, 2.0)
    named = ir.Variable("table", type, Space.CONSTANT, value=value)
    tables = [named, replace(named), ir.Constant(type, value), ir.Constant(type, (*value[:2], 2.0))]
    text = listing(module("vertex", *(assign(x, index(table, i)) for table in tables)))
    assert re.findall(r"OpConstantComposite %\w+ (.*)", text) == ["%float_0 %float_n0 %float_2"]
    assert len(re.findall(r"OpVariable %_ptr_\w+_arr_", text)) == 1
    assert re.findall(r"OpStore (%\w+)", text) == ["%x_"] * 4


def test_a_table_too_long_for_an_instruction_is_refused():
    def shader(length):
        return module("vertex", assign(x, index(ir.Constant(ir.Array(FLOAT, length), (1.0,) * length), i)))

    check_spirv(spirv.emit(shader(65532)))
    with pytest.raises(Unsupported, match="at most 65532 elements"):
        spirv.emit(shader(65533))


@pytest.mark.parametrize("count", [255, 256])
def test_a_function_takes_any_number_of_arguments(count):
    parameters = tuple(local(f"p{n}", FLOAT) for n in range(count))
    last = ir.Function("last", parameters, FLOAT, (ir.Return(ir.Load(FLOAT, parameters[-1])),))
    arguments = tuple(ir.Constant(FLOAT, float(n)) for n in range(count))
    text = listing(module("vertex", assign(x, ir.Call(FLOAT, last, arguments))))
    assert text.count("OpFunctionParameter") == (count if count <= 255 else 1)
