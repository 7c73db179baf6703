"""A memory barrier compiles where it adds nothing, and is refused where a shader may rely on it."""

import pytest

import isoshade as iso

DECLARATIONS = """
layout(local_size_x = 8) in;
coherent buffer A { int sums[]; };
buffer B { int done; int plain[]; };
layout(r32i) coherent uniform iimage2D image;
layout(r32i) uniform iimage2D tally;
shared int lock, total;
"""


def compiled(body):
    return iso.glsl(f"{DECLARATIONS} void main() {{ {body} }}", "compute")


@pytest.mark.parametrize(
    ("body", "data"),
    [
        ("sums[0] = 1; memoryBarrier(); barrier(); imageAtomicAdd(tally, ivec2(0), sums[1]);", "sums"),
        ("sums[0] = 1; memoryBarrierBuffer(); if (atomicAdd(done, 1) == 7) plain[0] = sums[1];", "sums"),
        ("sums[0] = 1; memoryBarrier(); barrier(); if (atomicAdd(done, 1) == 7) plain[0] = sums[1];", "sums"),
        (
            "imageStore(image, ivec2(0), ivec4(1)); memoryBarrier(); done = imageLoad(image, ivec2(1)).x;",
            "image",
        ),
        (
            "if (atomicExchange(lock, 1) == 0) { total++; memoryBarrierShared(); atomicExchange(lock, 0); }",
            "total",
        ),
    ],
)
def test_a_fence_that_hands_data_over_is_refused(body, data):
    with pytest.raises(iso.ShaderError, match=f"handing `{data}` to other invocations with `memoryBarrier"):
        compiled(body)


@pytest.mark.parametrize(
    "body",
    [
        "total = 1; memoryBarrierShared(); barrier(); atomicAdd(done, total);",
        "total = 1; barrier(); memoryBarrier(); memoryBarrierShared(); atomicAdd(done, total);",
        "sums[0] = 1; memoryBarrierBuffer(); barrier(); plain[0] = sums[0];",
        "plain[0] += 1; memoryBarrier(); atomicAdd(done, 1);",
        "sums[0] = 1; memoryBarrier(); atomicAdd(sums[1], 1);",
    ],
)
def test_a_fence_that_adds_nothing_compiles_to_nothing(body):
    def lowered(text):
        return iso.compile(compiled(text), "spirv")

    without = "".join(f"{each};" for each in body.split(";")[:-1] if "memoryBarrier" not in each)
    assert lowered(body) == lowered(without)
