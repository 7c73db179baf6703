"""Random commands over a few shared resources, in random batches, with numpy as the judge.

Under validation this is also the broadest check that every hazard has its barrier.
"""

import random

import numpy as np

from isoshade import ir
from isoshade.backend import Bindings, Dispatch, ReadBuffer, ReadImage, Sampler, WriteBuffer, WriteImage
from isoshade_vulkan.work import transfers
from support.build_ir import IVEC2, VEC4, assign, buffer, index, make, module, op, swizzle
from support.vulkan_rig import COLOR, GROUP, PIXEL, Canvas, block, flat, floats, painter, program

SIDE, SIZE = 4, 64  # each resource is 16 floats
NEAREST = Sampler("nearest", "clamp")
KINDS = "buffer", "image"


def mover(stage, source, destination):
    """A program for `destination = source + color.x`, from and to either kind of resource."""
    at = swizzle(GROUP, "xy") if stage == "compute" else op("convert", swizzle(PIXEL, "xy"), type=IVEC2)
    number = op("add", op("mul", swizzle(at, "y"), SIDE), swizzle(at, "x"))
    if source == "buffer":
        value = index(buffer("source", ir.FLOAT, 1, written=False), number)
    else:
        texture = ir.Variable("source", ir.Texture("2d"), ir.Space.TEXTURE, binding=1)
        value = swizzle(ir.TextureRead(VEC4, "fetch", texture, (at, ir.Constant(ir.INT, 0))), "x")
    value = op("add", value, swizzle(COLOR, "x"))
    if stage == "fragment":
        return painter(make(VEC4, value))
    if destination == "buffer":
        store = assign(index(buffer("destination", ir.FLOAT, 2), number), value)
    else:
        image = ir.Variable("stored", ir.Image("2d", format="r32f"), ir.Space.IMAGE, binding=2, written=True)
        store = ir.ImageStore(image, at, make(VEC4, value))
    made = program([module("compute", store)], 16)
    return made._replace(buffers=tuple(sorted(made.buffers, key=lambda each: each.binding)))


class World:
    """Each step returns a command, and does the same to `values`."""

    def __init__(self, rig, chance):
        self.chance, self.reads = chance, []
        self.canvases = {
            each.images[0]: each for each in (Canvas(rig, SIDE, SIDE, ["r32f"]) for _ in range(3))
        }
        rig.run(*(canvas.clear() for canvas in self.canvases.values()))
        self.kinds = dict.fromkeys(self.canvases, "image")
        self.kinds |= {rig.buffer(np.zeros(SIDE * SIDE, "f4")): "buffer" for _ in range(3)}
        self.values = {each: np.zeros(SIDE * SIDE, "f4") for each in self.kinds}
        pipeline = next(iter(self.canvases.values())).pipeline
        self.pipelines = {kind: pipeline(mover("fragment", kind, "image")) for kind in KINDS}
        self.kernels = {
            (a, b): rig.driver.create_kernel(mover("compute", a, b)) for a in KINDS for b in KINDS
        }

    def write(self, _, to):
        self.values[to] = np.float32(self.chance.choices(range(100), k=SIDE * SIDE))
        if self.kinds[to] == "buffer":
            return WriteBuffer(to.buffer, 0, flat(self.values[to]))
        return WriteImage(to, 0, (0, 0, 0), (SIDE, SIDE, 1), flat(self.values[to]))

    def read(self, source, _):
        into = block(SIZE, reused=self.chance.random() < 0.5)
        self.reads.append((into, self.values[source]))
        return (
            ReadBuffer(source, into) if self.kinds[source] == "buffer" else ReadImage(source, 0, SIZE, into)
        )

    def move(self, source, to):
        self.values[to] = self.values[source] + 1
        one, kinds = floats(1, 0, 0, 0), (self.kinds[source], self.kinds[to])
        textures = ((source, NEAREST),) if kinds[0] == "image" else ()
        if kinds[1] == "image" and self.chance.random() < 0.6:
            canvas, bindings = self.canvases[to], Bindings(() if textures else (source,), textures)
            start = self.chance.choice([canvas.clear, canvas.over])
            return start(canvas.draw(self.pipelines[kinds[0]], one, bindings=bindings))
        buffers = tuple(each for each in (source, to) if self.kinds[each] == "buffer")
        bindings = Bindings(buffers, textures, (to,) if kinds[1] == "image" else ())
        return Dispatch(self.kernels[kinds], one, bindings, (SIDE, SIDE, 1))

    def step(self):
        action = self.chance.choice([self.write, self.read, self.read, self.move, self.move, self.move])
        return action(*self.chance.sample(list(self.kinds), 2))


def test_every_command_sees_all_those_before_it(each_rig, monkeypatch):
    monkeypatch.setattr(transfers, "OVERLAPPED_BYTES", [SIZE])
    chance = random.Random(0)
    world, waits = World(each_rig, chance), []
    for _ in range(150):
        wait = chance.random() < 0.2
        waits.append(each_rig.driver.submit([world.step() for _ in range(chance.randint(1, 12))], wait))
        while wait and waits:
            if finish := waits.pop(0):
                finish()
    for finish in filter(None, waits):
        finish()
    assert len(world.reads) > 100
    for into, expected in world.reads:
        assert np.array_equal(into.data[:SIZE].view("f4"), expected)
