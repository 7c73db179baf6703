"""A value that outlives a loop is that of the round in which its own invocation left."""

import numpy as np
import pytest

import isoshade as iso

# `t` is 0.5 to 7.5, so that invocations which run in step leave in different rounds.
BODIES = {
    "stepped vector": "vec3 c = vec3(1); for (; t > .01; c -= .04) t *= .5; o = c.x;",
    "stepped matrix": "mat2 m = mat2(1); for (; t > .01; m -= .04) t *= .5; o = m[1].y;",
    "stepped ints": "ivec2 c = ivec2(1); for (; t > .01; c += 3) { t *= .5; if (t > 1.) continue; } o = c.y;",
    "before a break": "vec3 c = vec3(1); while (true) { c -= .04; if (t < .01) break; t *= .5; } o = c.z;",
    "vector in a do loop": "vec2 c = vec2(1); do { c *= 1.5; t *= .5; } while (t > .01); o = c.y;",
    "buffer": "for (int i = 0; ; i++) { o = numbers[i]; if (o > t) break; }",
    "buffer in the test": "for (int i = 0; (o = numbers[i]) < t; i++) {}",
    "buffer read again": "int i = 0; while (numbers[i] < t) i++; o = numbers[i];",
    "returned": "o = first_above(t);",
    "returned from an inner loop": "o = first_sum_above(t);",
    "array": """float a[4] = float[](1., 2., 3., 4.);
        for (int i = int(t); ; i++) { o = a[i & 3]; a[i & 3] += 1.; if (o > t) break; }""",
    "atomic": "int old; do old = atomicAdd(counts[int(t)], 1); while (old < t); o = old;",
}
SHADER = """#version 450
layout(local_size_x = 8) in;
readonly buffer Numbers {{ float numbers[]; }};
buffer Counts {{ int counts[]; }};
buffer Results {{ float results[]; }};
float first_above(float t) {{ for (int i = 0; ; i++) {{ float x = numbers[i]; if (x > t) return x; }} }}
float first_sum_above(float t) {{
    for (int i = 0; i < 9; i++)
        for (int j = 0; j < i; j++) {{ float x = numbers[i] + numbers[j]; if (x > t) return x; }}
    return -1.;
}}
void main() {{ float t = gl_LocalInvocationID.x + .5, o; {} results[gl_LocalInvocationID.x] = o; }}"""


def results_of(device, body):
    results, counts = device.buffer(np.zeros(8, "f4")), device.buffer(np.zeros(8, "i4"))
    kernel = device.kernel(iso.glsl(SHADER.format(body), "compute"))
    kernel.run(8, numbers=np.arange(1, 20, dtype="f4"), counts=counts, results=results)
    return results.read().tolist()


@pytest.mark.parametrize("name", BODIES)
def test_it_agrees_with_the_reference(name, device):
    with iso.open("numpy") as reference:
        expected = results_of(reference, BODIES[name])
    assert len(set(expected)) > 2
    assert results_of(device, BODIES[name]) == expected
