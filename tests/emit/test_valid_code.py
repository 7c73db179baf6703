"""Every node and primitive becomes code that Khronos's checkers accept."""

import pytest

from isoshade import ir
from isoshade.backend import ALL_FORMATS
from isoshade.ir import BOOL, FLOAT, INT, UINT, Builtin, Space
from isoshade.ir.validate import DEEPEST_BLOCK, DEEPEST_EXPRESSION, validate
from isoshade.ir.validate.signatures import texture_signature
from isoshade_gl import glsl
from isoshade_vulkan import spirv
from support.build_ir import (
    BREAK,
    CONTINUE,
    DISCARD,
    IVEC3,
    VEC2,
    VEC3,
    VEC4,
    assign,
    buffer,
    call,
    count,
    each,
    expression,
    field,
    function,
    give,
    index,
    local,
    loop,
    make,
    module,
    op,
    swizzle,
    uniform,
    when,
)
from support.validators import check_spirv, glsl_problems

pytestmark = pytest.mark.needs("checkers")

NUMBERS = (FLOAT, INT, UINT)


def check(*modules):
    for one in modules:
        validate(one, lowered=True)
        check_spirv(spirv.emit(one))
    shaders = [(glsl.emit(one, version), one.stage) for one in modules for version in (400, 410, 450)]
    assert not "\n".join(glsl_problems(shaders).values())


def keep(value):
    return assign(local("kept", value.type), value)


def test_every_primitive_on_every_type():
    body = []
    for name, (arity, scalars) in ir.PRIMITIVES.items():
        for scalar in scalars:
            for size in range(2 if name in ("any", "all") else 1, 5):
                arguments = [local("a", ir.shaped(scalar, size)) for _ in range(arity)]
                if name == "choose":
                    arguments[0] = local("c", ir.shaped(BOOL, size))
                if name in ("convert", "bitcast"):
                    body += [keep(op(name, *arguments, type=ir.shaped(to, size))) for to in NUMBERS]
                else:
                    body.append(keep(op(name, *arguments)))
    check(module("fragment", *body))


def read(variable, method):
    arguments, result = texture_signature(variable.type, method)
    return ir.TextureRead(result, method, variable, each(local("a", type) for type in arguments))


@pytest.mark.parametrize("stage", ["vertex", "fragment", "compute"])
def test_every_texture_read(stage):
    types = [ir.Texture(kind, scalar) for kind in ("2d", "array", "3d", "cube") for scalar in NUMBERS]
    types += [ir.Texture(kind, compare=True) for kind in ("2d", "array", "cube")]
    methods = ["level", "gradient", "compare", "fetch", "size"] + ["sample", "bias"] * (stage == "fragment")
    textures = [ir.Variable("t", type, Space.TEXTURE, binding=n) for n, type in enumerate(types, 1)]
    reads = [read(t, method) for t in textures for method in methods if texture_signature(t.type, method)]
    assert {one.method for one in reads} == set(methods)
    check(module(stage, *map(keep, reads)))


@pytest.mark.parametrize("kind", ["2d", "3d"])
def test_every_image_format(kind):
    body = []
    for number, format in enumerate(ALL_FORMATS.values()):
        if format.name not in ("rgba8_srgb", "depth32f"):
            type = ir.Image(kind, format.scalar, format.name)
            source = ir.Variable("source", type, Space.IMAGE, binding=2 * number + 1)
            target = ir.Variable("target", type, Space.IMAGE, binding=2 * number + 2, written=True)
            body.append(ir.ImageStore(target, read(source, "size"), read(source, "load")))
    check(module("compute", *body, ir.Barrier()), module("fragment", *body))


def test_every_atomic():
    body = []
    for binding, scalar in enumerate((INT, UINT), 1):
        shared = ir.Variable("cells", ir.Array(scalar, 4), Space.SHARED)
        pairs = buffer("pairs", ir.Vector(scalar, 2), binding)
        for place in (
            index(shared, 1),
            swizzle(index(pairs, 0), "y"),
            index(index(pairs, 0), local("i", INT)),
        ):
            for kind in ("add", "min", "max", "and", "or", "xor", "exchange", "compare_exchange"):
                arguments = (ir.Constant(scalar, 1),) * (2 if kind == "compare_exchange" else 1)
                body.append(ir.Atomic(kind, place, arguments, local("old", scalar)))
    check(module("compute", *body, ir.Barrier()))


def builtins(space, **types):
    return [ir.Variable(name, type, space, builtin=Builtin(name)) for name, type in types.items()]


def test_every_input_and_output():
    def connections(space, modes=("smooth", "linear", "flat")):
        kinds = [(VEC3, mode) for mode in modes] + [(INT, "flat"), (ir.Vector(UINT, 2), "flat")]
        return [
            ir.Variable("value", type, space, location=location, interpolation=mode)
            for location, (type, mode) in enumerate(kinds)
        ]

    stages = {
        "vertex": builtins(Space.INPUT, vertex_index=INT, instance_index=INT)
        + builtins(Space.OUTPUT, position=VEC4, point_size=FLOAT),
        "fragment": builtins(Space.INPUT, frag_coord=VEC4, front_facing=BOOL, point_coord=VEC2)
        + builtins(Space.OUTPUT, frag_depth=FLOAT),
        "compute": builtins(Space.INPUT, local_id=IVEC3, group_id=IVEC3),
    }
    for stage, variables in stages.items():
        if stage != "compute":
            variables += connections(Space.INPUT) + connections(Space.OUTPUT)
        check(module(stage, *map(keep, each(variables))), module(stage, variables=variables))


@pytest.mark.parametrize("length", [2, 6, 7, 100])
def test_uniforms(length):
    table = uniform("table", ir.Array(VEC4, length), 32)
    variables = [uniform("i", INT), uniform("p", VEC2, 8), uniform("q", VEC3, 16), uniform("x", FLOAT, 28)]
    reads = [*each(variables), index(table, 1), index(index(table, variables[0]), variables[0])]
    check(module("vertex", *map(keep, reads), variables=[*variables, table]))


def test_parts_of_any_expression():
    row = ir.Array(FLOAT, 2)
    grid = ir.Array(ir.Array(row, 2), 1)
    thing = ir.Struct("Thing", (("grid", grid), ("m", ir.Matrix(2, 3)), ("flags", ir.Vector(BOOL, 2))))
    value = ((((1.0, 2.0), (3.0, 4.0)),), ((1.0, 0.0, 0.0), (0.0, float("inf"), 0.0)), (True, False))
    i, given = local("i", INT), local("given", thing)
    copy = function("copy", [given], thing, give(given))
    sources = [
        ir.Constant(thing, value),
        ir.Variable("table", thing, Space.CONSTANT, value=value),
        ir.Variable("own", thing, Space.PRIVATE),
        ir.Variable("common", thing, Space.SHARED),
        local("mine", thing),
        call(copy, local("argument", thing)),
        make(
            thing,
            make(grid, make(grid.element, local("r", row), make(row, 1.0, 2.0))),
            *(local("part", type) for type in ir.parts_of(thing)[1:]),
        ),
    ]
    body = []
    for source in sources:
        rows, column = index(field(source, 0), 0), index(field(source, 1), i)
        parts = [expression(source), rows, index(rows, i), index(index(rows, i), i), column, index(column, i)]
        parts += [swizzle(column, "zx"), swizzle(field(source, 2), "y")]
        body += [*map(keep, parts), keep(index(swizzle(column, "zx"), i))]
        if isinstance(source, ir.Variable) and source.space is not Space.CONSTANT:
            body += [assign(part, local("new", part.type)) for part in parts]
    check(module("compute", *body))


def test_vector_constructors():
    x, pair = local("x", FLOAT), local("pair", VEC2)
    ways = [(x,), (x, x, x, x), (pair, pair), (x, pair, x), (local("whole", VEC4),)]
    check(module("vertex", *(keep(make(VEC4, *parts)) for parts in ways)))


def test_control_flow():
    def bodies():
        c, x, i = local("c", BOOL), local("x", FLOAT), local("i", INT)
        small = op("lt", op("mul", x, x), 4.0)
        yield [when(c, [give(1)], [give(2)])]
        yield [when(c, [DISCARD], [DISCARD])]
        yield [DISCARD]
        yield [when(c, [], []), give(1)]
        yield [when(c, [give(1)], [when(small, [give(2)], [when(c, [give(3)], [give(4)])])])]
        yield [when(c, [give(1)], [give(2)]), give(3)]
        yield [loop(True, [give(1)], [assign(x, op("add", x, 1.0))])]
        yield [loop(True, [when(c, [give(1)])])]
        yield [loop(True, [BREAK]), give(1)]
        yield [loop(False, []), give(1)]
        yield [loop(c, [when(c, [BREAK], [CONTINUE])]), give(1)]
        yield [loop(c, [loop(True, [give(1)])]), give(2)]
        yield [*count(i, 3, [loop(small, [when(c, [CONTINUE]), BREAK]), when(c, [give(i)])]), give(i)]
        yield [
            loop(small, [], [assign(i, op("convert", op("mul", x, x), type=INT)), assign(c, small)]),
            give(i),
        ]

    helpers = [function("helper", [], INT, *list(bodies())[n]) for n, _ in enumerate(bodies())]
    nothing = function("nothing", [], None, give())
    calls = [ir.Invoke(helper, (), local("result", INT)) for helper in helpers]
    check(module("fragment", *calls, ir.Invoke(helpers[0], ()), ir.Invoke(nothing, ()), give()))


AWKWARD_NAMES = [
    *("input", "sample", "main", "half", "defined", "true", "vec3", "mat2x3", "dmat4", "float16_t"),
    *("sampler2D", "texture", "textureLod", "dot", "min", "length", "packUnorm2x16"),
    *("gl_x", "gl", "gl", "GL_ES", "a__b", "a_b", "__LINE__", "_", "", "0", "λ", "😀", "\ud800"),
    *("a b", "x */ y", "a\nb", "a\0b", "n" * 5000, "n" * 5001, "x", "x", "x_2"),
    *("Uniforms", "v0_x", "b1_x", "tmp", "table", "zeros", "Row", "a", "b", "c", "choose_vec2"),
]


@pytest.mark.parametrize("first", ["uniforms", "others"])
def test_any_text_is_a_name(first):
    uniforms = [uniform(name, FLOAT, 4 * n) for n, name in enumerate(AWKWARD_NAMES) if first == "uniforms"]
    varying = ir.Variable("x", FLOAT, Space.INPUT, location=0)
    texture = ir.Variable("x", ir.Texture("2d"), Space.TEXTURE, binding=1)
    privates, body = [], []
    for name in AWKWARD_NAMES:
        struct = ir.Struct(name, ((name, FLOAT), (name, FLOAT)))
        parameter, private = local(name, struct), ir.Variable(name, struct, Space.PRIVATE)
        helper = function(name, [parameter], FLOAT, give(op("min", field(parameter, 0), field(private, 1))))
        privates.append(private)
        body.append(assign(local(name, FLOAT), op("add", call(helper, private), varying)))
    pair = local("pair", VEC2)
    body += [keep(read(texture, "level")), keep(op("choose", op("lt", pair, pair), pair, pair))]
    check(module("fragment", *body, variables=[*uniforms, *privates, varying, texture]))


def test_the_deepest_nesting_that_is_allowed():
    x = local("x", FLOAT)
    total = expression(x)
    for _ in range(DEEPEST_EXPRESSION - 1):
        total = op("sub", x, total)
    statement = assign(x, total)
    for _ in range(DEEPEST_BLOCK):
        statement = when(op("lt", op("mul", x, x), 1.0), [], [statement])
    check(module("vertex", statement))


def test_a_long_chain_of_calls():
    helper = function("helper", [], INT, give(1))
    for _ in range(1200):
        helper = function("helper", [], INT, give(call(helper)))
    shader = module("vertex", keep(call(helper)))
    validate(shader, lowered=True)
    assert glsl.emit(shader).count("return") == 1201
    check_spirv(spirv.emit(shader))
