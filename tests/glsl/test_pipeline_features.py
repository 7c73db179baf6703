"""GLSL's own names for clip distances, centroids, atomics on floats and images, and shadow cubes."""

import numpy as np
import pytest

import isoshade as iso
from support.project import ROOT

COVER = "gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0.5, 1);"
WHITE = iso.glsl("#version 450\nout vec4 color; void main() { color = vec4(1); }", "fragment")


def test_clip_distances_are_set_in_a_loop_and_read_back(device):
    vertex = iso.glsl(
        f"""#version 450
        out gl_PerVertex {{ vec4 gl_Position; float gl_ClipDistance[2]; }};
        uniform int planes;
        void main() {{ {COVER} for (int n = 0; n < planes; n++) gl_ClipDistance[n] = gl_Position[n]; }}""",
        "vertex",
    )
    distance = iso.glsl("#version 450\nout float d; void main() { d = gl_ClipDistance[0]; }", "fragment")
    target = device.target(4, 4, format="r32f")
    target.draw(device.pipeline(vertex, WHITE), 3, planes=2)
    assert target.read()[..., 0].tolist() == [[0] * 4] * 2 + [[0, 0, 1, 1]] * 2
    target.draw(device.pipeline(vertex, distance), 3, planes=1)
    assert np.allclose(target.read()[..., 0], [0, 0, 0.25, 0.75])


def test_a_centroid_is_never_taken_outside_its_triangle(device):
    vertex = iso.glsl(
        """#version 450
        in vec2 at; centroid out float x;
        void main() { x = at.x; gl_Position = vec4(at, 0, 1); }""",
        "vertex",
    )
    fragment = iso.glsl(
        """#version 450
        centroid in float x; out vec4 color;
        void main() { color = vec4(x <= -0.2, x > -0.2, 0, 1); }""",
        "fragment",
    )
    target = device.target(8, 8, samples=4)
    target.draw(device.pipeline(vertex, fragment), at=[(-0.2, -1), (-0.2, 1), (-1, 0)])
    assert target.read()[4, 3, 0] > 0
    assert not target.read()[..., 1].any()


def test_atomics_on_floats_and_images(device):
    kernel = iso.glsl(
        """#version 450
        #extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 16) in;
        layout(r32ui) uniform uimage3D cells;
        buffer Sums { float total; };
        shared float in_group;
        void main() {
            atomicAdd(in_group, 0.25);
            barrier();
            if (gl_LocalInvocationIndex == 0u) atomicAdd(total, in_group);
            imageAtomicOr(cells, ivec3(0, 0, 1), 1u << gl_GlobalInvocationID.x);
            if (imageAtomicCompSwap(cells, ivec3(0), 0u, 5u) == 0u) imageAtomicAdd(cells, ivec3(0), 2u);
        }""",
        "compute",
    )
    cells, total = device.texture(np.zeros((2, 1, 1), np.uint32), kind="3d"), device.buffer([1.0])
    device.kernel(kernel).run(32, cells=cells, total=total)
    assert (total.read().tolist(), cells.read().ravel().tolist()) == ([9], [7, 2**32 - 1])


def test_a_shadow_cube(device):
    fragment = iso.glsl(
        """#version 450
        uniform samplerCubeShadow depths;
        out vec4 color;
        float lit(float x) { return texture(depths, vec4(x, 0, 0, 0.5)); }
        void main() { color = vec4(lit(1), lit(-1), 0, 0); }""",
        "fragment",
    )
    depths = device.texture(np.arange(6).repeat(4).reshape(6, 2, 2) % 2, kind="cube", format="depth32f")
    target = device.target(1, 1)
    target.draw(device.pipeline(iso.fullscreen, fragment), 3, depths=depths)
    assert target.read().ravel().tolist() == [0, 255, 0, 0]


@pytest.mark.parametrize(
    ("source", "stage"),
    [
        ("", "geometry"),
        ("void main() { EmitVertex(); }", "vertex"),
        ("patch in float p; void main() {}", "vertex"),
    ],
)
def test_other_stages_are_refused_with_a_page_to_read(source, stage):
    with pytest.raises(iso.ShaderError, match=r"docs/stages\.md"):
        iso.glsl(f"#version 450\n{source}", stage)
    assert (ROOT / "docs/stages.md").is_file()
