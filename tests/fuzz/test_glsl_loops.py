"""Random GLSL loops, which neighbouring pixels leave in different rounds, give the reference's values."""

from random import Random

import pytest

import isoshade as iso

# Every value stays a small multiple of a quarter, so that no rounding can differ.
_STEPS = ["c -= .25", "c = c.yzx + 1.", "k += 3", "k = k.yx - 1", "m += .5", "s += c.x", "c.xz += vec2(k)"]
_STATEMENTS = [
    *_STEPS,
    "s = table[{n} & 15]",
    "s = a[{n} & 3]",
    "a[{n} & 3] += 1.",
    "s = m[1].y - c.z",
    "k.y = {n}",
]
_TESTS = ["{n} > x % 5", "s > x", "c.y < -x", "table[{n} & 15] > x", "(x + {n}) % 3 == 0", "k.x > x"]
_RESULT = "vec4(c + s, k.x - k.y) + vec4(m) + a[x & 3]"


def statements(random, counter, depth):
    lines = []
    for _ in range(random.randint(1, 4)):
        kind = random.random()
        if kind < 0.3:
            jump = random.choice(["break", "break", "continue", f"return {_RESULT}"])
            lines.append(f"if ({random.choice(_TESTS)}) {jump};".replace("{n}", counter))
        elif kind < 0.45 and depth < 2:
            lines.append(loop(random, depth + 1))
        else:
            lines.append(f"{random.choice(_STATEMENTS)};".replace("{n}", counter))
    return " ".join(lines)


def loop(random, depth=0):
    n = f"n{depth}"
    body, step = statements(random, n, depth), random.choice(_STEPS)
    limit = random.choice(["4", "40 / (x + 4)", "x", "min(x, 3)"])
    forms = [
        f"for (int {n} = 0; {n} < {limit}; {n}++) {{ {body} }}",
        f"for (int {n} = 0; {n} < {limit}; {n}++, {step}) {{ {body} }}",
        f"for (int {n} = 0; {n} < {limit}; {step}) {{ {n}++; {body} }}",
        f"{{ int {n} = 0; do {{ {step}; {body} }} while (++{n} < {limit}); }}",
        f"{{ int {n} = 0; while (true) {{ {step}; if ({n}++ >= {limit}) break; {body} }} }}",
    ]
    return random.choice(forms)


def picture(device, loops):
    """A row for each loop."""
    start = """vec3 c = vec3(1); ivec2 k = ivec2(0, 1); mat2 m = mat2(1);
        float s = 0., a[4] = float[](1., 2., 3., 4.);"""
    functions = [f"vec4 f{n}(int x) {{ {start} {each} return {_RESULT}; }}" for n, each in enumerate(loops)]
    calls = [f"if (at.y == {n}) color = f{n}(at.x);" for n in range(len(loops))]
    source = f"""#version 450
        readonly buffer Table {{ float table[]; }};
        out vec4 color;
        {" ".join(functions)}
        void main() {{ ivec2 at = ivec2(gl_FragCoord.xy); {" ".join(calls)} }}"""
    target = device.target(8, len(loops), format="rgba32f")
    pipeline = device.pipeline(iso.fullscreen, iso.glsl(source, "fragment"))
    target.draw(pipeline, 3, table=[float(n) for n in range(1, 17)])
    return dict(zip(loops, target.read().tolist(), strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_seeded_loops(seed, device, numpy_device):
    random = Random(seed)
    loops = [loop(random) for _ in range(8)]
    assert picture(device, loops) == picture(numpy_device, loops)
