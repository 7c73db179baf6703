"""Requests far past a limit, under caps on memory and time. It prints how each ends, as JSON."""

import json
import resource
import signal
import sys
from contextlib import suppress
from typing import Annotated

import numpy as np

import isoshade as iso
from isoshade import Length, Shared, Storage, Uniform, vec4
from support.host_shaders import COVER, doubled, placed, solid, white

BILLION = 10**9
SPARE_BYTES = 600 << 20
CPU_SECONDS = 60


def unbacked(*shape, dtype="f8"):
    return np.broadcast_to(np.zeros((), dtype), shape)


def kernel_of(kind, length, element=float):
    """A kernel with a list of that length in one place."""
    numbers = Annotated[list[element], Length(length)]

    def local(out: Storage[float]) -> None:
        table = [0.0] * length
        out[0] = table[int(out[1])]

    def uniform(out: Storage[float], table: Uniform[numbers]) -> None:
        out[0] = len(table)

    def shared(out: Storage[float], table: Shared[numbers]) -> None:
        out[0] = len(table)

    def stored(out: Storage[float], tables: Storage[numbers]) -> None:
        table = iso.copy(tables[0])
        out[0] = table[int(out[1])]

    def unrolled(out: Storage[float]) -> None:
        out[0] = sum([out[n] for n in range(length)])

    return iso.compute(locals()[kind])


def stages_of(kind, length):
    numbers = Annotated[list[float], Length(length)]

    @iso.struct
    class Varyings:
        position: iso.Position
        table: numbers

    def attribute(table: numbers) -> vec4:
        return vec4(table[0])

    def passing(table: Uniform[numbers]) -> Varyings:
        return Varyings(vec4(0), table)

    def reading(v: Varyings) -> vec4:
        return vec4(v.table[0])

    return (
        (iso.vertex(attribute), white)
        if kind == "attribute"
        else (iso.vertex(passing), iso.fragment(reading))
    )


def requests(device):
    target, pipeline = device.target(2, 2), device.pipeline(placed, solid)
    buffer, texture = device.buffer(np.zeros(2, "f4")), device.texture(np.zeros((2, 2), "u1"))
    kernel, huge = device.kernel(doubled), 10**6 * BILLION

    def draw(geometry=None, **inputs):
        target.draw(pipeline, geometry, **{"position": COVER, "color": (1, 1, 1, 1)} | inputs)

    def idle() -> None:
        pass

    square = Annotated[list[float], Length(60_000)]
    return {
        "a buffer": lambda: device.buffer(unbacked(huge)),
        "a buffer just too large": lambda: device.buffer(unbacked(device.info.limits.buffer_bytes // 4 + 1)),
        "a buffer of a range": lambda: device.buffer(range(BILLION)),
        "a buffer of repeated rows": lambda: device.buffer([[0] * 10**5] * 10**5),
        "a buffer of repeated arrays": lambda: device.buffer([np.zeros(10**5)] * 10**5),
        "a write": lambda: buffer.write(unbacked(BILLION)),
        "an attribute": lambda: draw(position=unbacked(huge, 2)),
        "indices": lambda: draw(iso.Geometry(indices=unbacked(huge, dtype="i8"))),
        "commands": lambda: draw(iso.Geometry(indirect=unbacked(huge, dtype=iso.dtype(iso.DrawCommand)))),
        "a uniform's value": lambda: draw(color=unbacked(BILLION)),
        "a storage array": lambda: kernel.run(1, source=unbacked(huge), result=buffer),
        "a clear colour": lambda: target.clear(unbacked(BILLION)),
        "a target": lambda: device.target(10**6, 10**6),
        "a batch": lambda: device.target(1, 1, batch=10**8),
        "a batch's bytes": lambda: device.target(4096, 4096, batch=10**6),
        "a target's images": lambda: device.target(1, 1, format={f"a{n}": "r8" for n in range(10**4)}),
        "a texture": lambda: device.texture(unbacked(10**6, 10**6), mipmaps=True),
        "a texture's layers": lambda: device.texture(unbacked(BILLION, 1, 1), kind="array"),
        "a volume": lambda: device.texture(unbacked(10**5, 256, 256, 4), kind="3d"),
        "a texture's write": lambda: texture.write(unbacked(10**5, 10**5)),
        "a viewport": lambda: target.view(viewport=(0, 0, BILLION, BILLION)),
        "vertices": lambda: target.draw(device.pipeline(iso.fullscreen, white), 2**31),
        "vertices after the first": lambda: target.draw(
            device.pipeline(iso.fullscreen, white), iso.Geometry(2**31 - 1, first=9)
        ),
        "instances": lambda: draw(iso.Geometry(instances=2**31)),
        "invocations": lambda: kernel.run((BILLION,) * 3, source=buffer, result=buffer),
        "a workgroup": lambda: device.kernel(iso.compute(workgroup=BILLION)(idle)),
        "a dtype": lambda: iso.dtype(Annotated[list[float], Length(BILLION)]),
        "a local list": lambda: device.kernel(kernel_of("local", BILLION)),
        "an unrolled list": lambda: device.kernel(kernel_of("unrolled", BILLION)),
        "a uniform list": lambda: device.kernel(kernel_of("uniform", BILLION)),
        "a uniform list of lists": lambda: device.kernel(kernel_of("uniform", 60_000, square)),
        "a stored list": lambda: device.kernel(kernel_of("stored", BILLION)),
        "shared memory": lambda: device.kernel(kernel_of("shared", BILLION)),
        "more shared memory than there is": lambda: device.kernel(kernel_of("shared", 60_000)),
        "attributes": lambda: device.pipeline(*stages_of("attribute", BILLION)),
        "more attributes than there are": lambda: device.pipeline(*stages_of("attribute", 60_000)),
        "varyings": lambda: device.pipeline(*stages_of("varying", BILLION)),
        "more varyings than there are": lambda: device.pipeline(*stages_of("varying", 60_000)),
        "attributes with no device": lambda: iso.compile(stages_of("attribute", 60_000)[0], "spirv"),
        "varyings with no device": lambda: iso.compile(stages_of("varying", 60_000)[1], "glsl"),
    }


def within_limits(device):
    """Requests that the device allows, but that the cap on memory does not."""
    side, target, floats = 14_000, device.target(2, 2), 250_000_000
    pipeline = device.pipeline(placed, white)
    return {
        "a buffer": lambda: device.buffer(unbacked(floats)),
        "an attribute": lambda: target.draw(pipeline, position=unbacked(floats // 2, 2)),
        "a texture": lambda: device.texture(unbacked(side, side, 3, dtype="f2"), format="rgba8"),
        "a target": lambda: device.target(side, side, depth=True).read(),
    }


def longest_draw(device):
    """The most vertices that a draw may have take no more memory than a few. Ctrl-C ends it."""
    target, pipeline = device.target(2, 2), device.pipeline(nowhere, white)

    def draw():
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
        with suppress(KeyboardInterrupt):
            target.draw(pipeline, 2**31 - 1)
            device.wait()
        target.read()

    return {"the longest draw": draw}


@iso.vertex
def nowhere(index: iso.VertexIndex) -> vec4:
    return vec4(index, 0, 0, 1)


def outcome(request):
    try:
        request()
    except Exception as error:
        return f"{'refused' if isinstance(error, iso.Error) else type(error).__name__}: {error}"
    return "accepted"


def main(backend, which):
    with iso.open(backend) as device:
        cases, witness = globals()[which](device), device.buffer([7])
        witness.read()
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
        for name, request in cases.items():
            print(json.dumps([name, outcome(request)]), flush=True)
        assert witness.read().tolist() == [7]


if __name__ == "__main__":
    main(*sys.argv[1:])
