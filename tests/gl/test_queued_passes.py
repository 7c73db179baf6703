"""An image that is sampled and then drawn to gives its new contents, while both passes are still queued."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec2, vec4
from support.gl_kit import WHITE, WHOLE, paint, place


@iso.fragment
def sample(image: iso.Texture2D) -> vec4:
    return image.fetch(ivec2(0))


@iso.vertex
def sample_for_depth(point: vec4, image: iso.Texture2D) -> vec4:
    return vec4(point.xy, image.fetch(ivec2(0)).x, 1)


@iso.compute
def sample_to_buffer(image: iso.Texture2D, found: iso.Storage[float]) -> None:
    found[0] = image.fetch(ivec2(0)).x


@pytest.mark.parametrize("use", ["read", "read_async", "flushed read_async", "copy", "vertex", "kernel"])
@pytest.mark.parametrize("kind", ["color", "depth"])
def test_a_queued_pass_that_samples_an_image_hides_no_later_write(device, kind, use):
    if use in ("copy", "kernel") and "compute" not in device.info.capabilities:
        pytest.skip("this needs OpenGL 4.3")
    source, other, third = (device.target(4, 4, format="r32f", depth=True) for _ in range(3))
    image = source.depth if kind == "depth" else source["color"]
    large, copy = device.target(512, 512), device.texture(np.zeros((4, 4), "f4"))
    slow, plain = device.pipeline(place, sample, blend="add"), device.pipeline(place, paint)
    lifted = device.pipeline(sample_for_depth, depth_test="always")
    for value in np.arange(1, 7) / 8:  # the first rounds may be held up by compiling
        large.draw(slow, point=np.tile(WHOLE, (20, 1)), image=image)
        source.clear(value, depth=value)
        other.draw(plain, point=WHOLE, color=WHITE)
        if use == "read":
            found = image.read()
        elif use.endswith("read_async"):
            started = image.read_async()
            if use.startswith("flushed"):
                device.flush()
            other.clear(0)
            device.flush()
            found = started.result()
        elif use == "copy":
            copy.write(image)
            found = copy.read()
        elif use == "vertex":
            third.draw(lifted, point=WHOLE, image=image)
            found = third.depth.read()
        else:
            buffer = device.buffer(np.zeros(1, "f4"))
            device.kernel(sample_to_buffer).run(1, image=image, found=buffer)
            found = buffer.read()
        assert (found == value).all()
