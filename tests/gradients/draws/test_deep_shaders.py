"""A shader that nests as deeply as the language allows has a gradient too."""

import numpy as np

import isoshade as iso
from support.glsl_cases import chain_of_calls

CHAIN = chain_of_calls("return a * a;")


def test_in_a_draw(device):
    main = "uniform float u; out vec4 color; void main() { color = vec4(f126(u)); }"
    pipeline = device.pipeline(iso.fullscreen, iso.glsl(CHAIN + main, "fragment"))
    target = device.target(1, 1, format="r32f")
    picture, pullback = iso.vjp(lambda u: target.draw(pipeline, 3, u=u) or target, 4.0)
    assert (picture.item(), pullback(np.ones((1, 1, 1)))) == (142, (8,))


def test_in_a_kernel(device):
    main = """uniform float u; buffer Out { float sums[]; }; layout(local_size_x = 1) in;
    void main() { sums[0] = f126(u); }"""
    kernel, sums = device.kernel(iso.glsl(CHAIN + main, "compute")), device.buffer([0.0])
    values, pullback = iso.vjp(lambda u: kernel.run(1, u=u, sums=sums) or sums, 4.0)
    assert (values.item(), pullback(np.ones(1))) == (142, (8,))
