"""The types of random programs, and the expressions of each. `{name}` is a hole for another expression."""

# The steps from a type to its parts.
FIELDS = {
    "vec2": {".x": "float", ".y": "float"},
    "vec3": {".x": "float", ".y": "float", ".z": "float"},
    "vec4": {".r": "float", ".g": "float", ".b": "float", ".a": "float"},
    "ivec2": {".x": "int", ".y": "int"},
    "uvec2": {".x": "uint", ".y": "uint"},
    "bvec2": {".x": "bool", ".y": "bool"},
    "Point": {".at": "vec2", ".weight": "float", ".count": "int"},
    "Body": {".centre": "Point", ".path": "path"},
    "pair": {"[0]": "int", "[1]": "float"},
    "tagged": {"[0]": "vec2", "[1]": "int"},
}
LISTS = {
    "ints": ("int", 3),
    "floats": ("float", 2),
    "path": ("vec2", 2),
    "crowd": ("Point", 2),
    "grid": ("ints", 2),
}
SEQUENCES = {
    **LISTS,
    "triple": ("int", 3),
    "vec2": ("float", 2),
    "vec3": ("float", 3),
    "ivec2": ("int", 2),
    "mat2": ("vec2", 2),
    "mat3x2": ("vec2", 3),
}
SWIZZLES = {
    "vec2": {".yx": "vec2"},
    "vec3": {".zx": "vec2", ".yzx": "vec3"},
    "vec4": {".wy": "vec2", ".bgr": "vec3"},
    "ivec2": {".yx": "ivec2"},
}
SCALARS = ("int", "float", "bool", "uint")
TUPLES = ("pair", "tagged", "triple")
COMPOSITES = tuple(FIELDS | SEQUENCES)
SHAREABLE = ("Point", "Body", "path", "crowd", "grid", "ints", "mat2", "tagged")
ANNOTATABLE = (*SCALARS, "vec2", "vec3", "vec4", "ivec2", "uvec2", "bvec2", "mat2", "Point", "Body")


def listed(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(";")]


def _table(**texts):
    return {name: listed(text) for name, text in texts.items()}


# Where an expression must end. A hole that is no type stands for a narrower set of values.
LEAVES = _table(
    int="0; 1; 2; 3; 5; 7; 12; (-1); (-2); (-7); Mode.ON.value",
    float="0.0; 0.5; 1.0; 1.5; 2.0; 2.5; 0.25; 3.0; (-0.5); (-1.0); (-2.5); (-7.5)",
    uint="uint(0); uint(1); uint(3); uint(31); uint(0x80000000); uint(0xFFFFFFFF); uint(747796405)",
    bool="True; False; ({int} < {int}); ({int} > {int}); ({float} <= {float}); ({int} != {int})",
    vec2="vec2({float}, {float}); vec2({float}); vec2({int}, 1); CORNERS[1]",
    vec3="vec3({float}, {int}, {float}); vec3({vec2}, {float})",
    vec4="vec4({vec2}, {vec2}); vec4({float}, {vec3})",
    ivec2="ivec2({int}, {int}); ivec2({int})",
    uvec2="uvec2({uint}, {uint}); uvec2({uint}, 3)",
    bvec2="bvec2({bool}, {bool})",
    mat2="mat2({vec2}, {vec2}); mat2({float}); mat2({float}, 1, 2, {float})",
    mat3x2="mat3x2({vec2}, {vec2}, {vec2}); mat3x2({mat2})",
    Point="Point({vec2}, {widened}, {int}); Point({vec2}); Point(count={int}, at={vec2}); ORIGIN",
    Body="Body({Point}, {path})",
    pair="({int}, {float})",
    tagged="({vec2}, {int})",
    triple="({int}, {int}, {int})",
    ints="[{int}, {int}, {int}]; ([{int}] * 3)",
    floats="[{float}, {float}]; [{float}, {widened}]",
    path="[{vec2}, {vec2}]; ([{vec2}] * 2)",
    crowd="[{Point}, {Point}]",
    grid="[{ints}, {ints}]; ([{ints}] * 2)",
    extreme="2147483647; (-2147483648); 2147483645; (-2147483646); 65536; 1073741824",
    natural="0; 1; 2; 9; 65537; 0x7FFFFFFF; 0xFFFFFFF0",
    small="0; 1; 2; 3; ({int} & 3); ({int} % 4); ({int} % 5); abs({int} % -3)",
    signed="{small}; {small}; (-1); ({int} % 7 - 3); ({int} % -4)",
    count="{small}; {small}; ({int} & 31); ({int} % 40); 31; 32",
    nonzero="1; 2; 3; 4; 7; (-1); (-2); (-3); ({int} | 1); ({int} | 1); ({int} % 5 - 5)",
    step="1; 2; 3; (-1); (-2); ({signed} | 1)",
    divisor="2.0; 0.5; 1.5; (-3.0); (-0.75); 3; (abs({float}) + 0.5); (-0.25 - abs({float})); {step}",
    power="2; 4; 0.5; (-2.0); (1 << {small})",
    index2="0; 1; (-1); (-2); ({int} & 1); ({int} % 4 - 2); ({uint} & 1); {bool}",
    index3="0; 1; 2; (-1); (-3); ({int} % 3); ({int} % -3); ({int} % 6 - 3); ({uint} % 3)",
    truth="{bool}; {bool}; {bool}; ({int} & 1)",
)

BRANCHES = _table(
    int="""
        ({int} + {int}); ({int} - {int}); ({int} * {int}); ({int} + {int}); ({int} - {int})
        ({int} // {nonzero}); ({int} % {nonzero}); divmod({int}, {nonzero})[{index2}]
        ({int} & {int}); ({int} | {int}); ({int} ^ {int}); ({int} << {small}); ({int} >> {count})
        ({signed} ** {small}); (2 ** {small}); ({int} ** 2); (-{int}); (+{int}); (~{int}); abs({int})
        min({int}, {int}); max({int}, {int}, {int}); min({ints}); sum({ints}); sum({triple}, {int})
        int({float}); round({float}); math.floor({float}); math.ceil({float}); math.trunc({float})
        int({bool}); ({bool} + {int}); ({bool} - {bool}); (-{bool}); int({uint} >> 8); len({ints})
        iso.clamp({int}, -3, {small}); iso.sign({int}); PRIMES[{index3}]; math.prod({triple})
        adder({int})({int}); ({extreme} // {nonzero}); ({extreme} - {int}); ({extreme} & {int})
        math.gcd({int}, {int}); len(range({signed}, {signed}, {step})); iso.bit_count({int})
    """,
    uint="""
        ({uint} + {uint}); ({uint} - {uint}); ({uint} * {uint}); ({uint} * {natural}); ({natural} - {uint})
        ({uint} // ({uint} | 1)); ({uint} % ({uint} | 1)); ({uint} // 8); ({uint} % 10); ({uint} ** 3)
        ({uint} & {uint}); ({uint} | {natural}); ({uint} ^ {uint}); ({uint} << {count}); ({uint} >> {count})
        (-{uint}); (~{uint}); uint({int}); uint(abs({float})); uint({bool}); ({uint} + {bool})
        min({uint}, {uint}); iso.max({uint}, {uint}); iso.bitfield_reverse({uint}); abs({uint})
    """,
    float="""
        ({float} + {float}); ({float} - {float}); ({float} * {float}); ({float} + {int}); ({int} * {float})
        ({float} / {power}); ({int} / {power}); ({float} // {divisor}); ({float} % {divisor})
        ({float} ** 2); ({float} ** 3); (-{float}); (+{float}); abs({float}); ({float} * {bool})
        float({int}); float({bool}); float({uint} & 255); (float({float}) - {uint} % 16)
        min({float}, {float}); max({floats}); sum({floats}); sum({vec3}); math.fmod({float}, {divisor})
        iso.floor({float}); iso.ceil({float}); iso.round({float}); iso.trunc({float}); iso.fract({float})
        iso.sign({float}); iso.step({float}, {float}); iso.clamp({float}, -1, 2.5); math.modf({float})[0]
        iso.mix({float}, {float}, {float}); iso.dot({vec2}, {vec2}); ({vec3} @ {vec3})
        iso.determinant({mat2}); {Point}.height; math.ldexp({float}, {signed})
    """,
    bool="""
        ({int} < {int}); ({int} <= {int}); ({int} == {int}); ({int} != {int}); ({int} >= {float})
        ({float} > {float}); ({float} == {int}); ({uint} < {uint}); ({uint} >= {natural}); ({uint} == {uint})
        ({int} < {int} <= {int}); ({float} > {int} != {int} < {float}); ({int} == {int} == {int})
        ({bool} and {bool}); ({bool} or {bool}); ({bool} and {bool} or {bool}); (not {truth})
        ({bool} & {bool}); ({bool} | {bool}); ({bool} ^ {bool}); ({bool} == {bool}); ({bool} < {bool})
        bool({int}); bool({float}); any({bvec2}); all({bvec2}); any({ints}); all({triple})
        ({int} in {triple}); ({int} not in (1, 2, 5)); ({int} in range(-2, 7, 3)); ({int} == Mode.ON)
    """,
    truth="{bool}; {bool}; {bool}; {int}; {float}; {uint}; ({truth} and {truth}); ({truth} or {truth})",
    vec2="""
        ({vec2} + {vec2}); ({vec2} * {vec2}); ({vec2} * {float}); ({int} - {vec2}); ({vec2} / {power})
        ({vec2} % {divisor}); ({vec2} // {divisor}); ({vec2} ** 2); (-{vec2}); (+{vec2}); abs({vec2})
        vec2({vec2}); vec2({ivec2}); vec2({vec3}); vec2({bvec2}); vec2(*{floats}); ({ivec2} * 0.5)
        ({mat2} @ {vec2}); ({vec2} @ {mat2}); ({mat3x2} @ {vec3}); sum({path}); CORNERS[{index3}]
        iso.min({vec2}, {float}); iso.floor({vec2}); iso.select({bvec2}, {vec2}, {vec2}); {Point}.place()
    """,
    vec3="""
        ({vec3} - {vec3}); ({float} * {vec3}); iso.cross({vec3}, {vec3}); {vec2}.xyx; ({vec2} @ {mat3x2})
        vec3(*{triple}); iso.mix({vec3}, {vec3}, {float}); iso.fract({vec3})
    """,
    vec4="({vec4} + {vec4}); {vec3}.zzxy; vec4({mat2}); iso.max({vec4}, {vec4})",
    ivec2="""
        ({ivec2} + {ivec2}); ({ivec2} * {int}); ({ivec2} // {nonzero}); ({ivec2} % ({ivec2} | 1)); (~{ivec2})
        ({ivec2} >> {count}); ({ivec2} ^ {int}); ivec2({vec2}); ivec2({uvec2}); round({vec2}); abs({ivec2})
    """,
    uvec2="({uvec2} * {uvec2}); ({uvec2} - {natural}); ({uvec2} << {count}); ({uvec2} % 7); uvec2({ivec2})",
    bvec2="({vec2} < {vec2}); ({ivec2} >= {int}); ({uvec2} > {uvec2}); bvec2({vec2}); ({bvec2} & {bvec2})",
    mat2="""
        ({mat2} @ {mat2}); ({mat2} + {mat2}); ({mat2} * {float}); (-{mat2}); iso.transpose({mat2})
        iso.outer_product({vec2}, {vec2}); mat2({mat3x2}); mat2({vec4}); mat2({mat2}); mat2(*{path})
    """,
    mat3x2="({mat2} @ {mat3x2}); ({mat3x2} - {mat3x2})",
    Point="({Point} + {Point}); {Point}.moved({vec2}); {Point}.moved(times={int}, by={vec2})",
    triple="tuple({ints}); (*divmod({int}, {nonzero}), {int}); ({triple}[1:] + ({int},)); PRIMES[:3]",
    ints="list({triple}); {ints}[::-1]; ({ints}[:1] + {ints}[1:]); list(reversed({ints})); [*{ivec2}, {int}]",
    floats="list({vec2})",
    path="list({path}); {path}[::-1]; list({mat2}); {path}[:]",
    crowd="list(reversed({crowd}))",
)

# Of any type `T`. Each may give one of the very objects that it is given.
CHOICES = listed("""
    ({T} if {truth} else {T}); ({T} if {truth} else {T}); same({T}); either({T}, {T}, take_first={bool})
    iso.select({bool}, {T}, {T}); ({T}, {T})[{index2}]; iso.copy({T})
""")

# What uses the buffers. An invocation has four cells and two points to itself.
CELLS = ["cells[4 * at]", "cells[4 * at + 1]", "cells[4 * at + ({int} & 3)]"]
POINTS = ["points[2 * at]", "points[2 * at + 1]", "points[2 * at + ({int} & 1)]"]
EFFECTS = listed("""
    tick(cells, 4 * at); tick(cells, 4 * at); exchange(cells, 4 * at + 1, {int})
    iso.atomic_add(cells, 4 * at, {int}); iso.atomic_max(cells, 4 * at + 1, {int})
""")

_INTEGER_UPDATES = "+= {T}; -= {T}; *= {T}; &= {T}; |= {T}; ^= {T}; >>= {count}; <<= {small}; %= 7; //= 3"
UPDATES = _table(
    int=f"{_INTEGER_UPDATES}; += {{T}}; %= {{nonzero}}; //= {{nonzero}}; **= 2; += {{bool}}",
    uint=_INTEGER_UPDATES,
    ivec2=_INTEGER_UPDATES,
    float="+= {T}; -= {int}; *= {T}; /= {power}; //= {divisor}; %= {divisor}",
    bool="&= {T}; |= {T}; ^= {T}",
    vec2="+= {T}; -= {float}; *= {T}; @= {mat2}",
    vec3="+= {T}; /= {power}",
    mat2="+= {T}; @= {T}",
    Point="+= {T}",
)
