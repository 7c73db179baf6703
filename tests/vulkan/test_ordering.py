"""Random commands over a few shared resources, in random batches, with numpy as the judge.

Under validation this is also the broadest check that every hazard has its barrier.
"""

import random

import numpy as np
import pytest

from isoshade import ir
from isoshade.backend import (
    Bindings,
    ColorState,
    CopyBuffer,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    Dispatch,
    FillBuffer,
    ReadBuffer,
    ReadImage,
    Sampler,
    Surface,
    WriteBuffer,
    WriteImage,
)
from isoshade_vulkan.work import replays
from isoshade_vulkan.work.recording import Recording
from isoshade_vulkan.work.transfers import Transfers
from support.build_ir import IVEC2, VEC4, assign, buffer, index, make, module, op, swizzle
from support.vulkan_rig import COLOR, GROUP, PIXEL, Canvas, block, floats, painter, program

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
    if stage == "fragment" and destination == "image":
        return painter(make(VEC4, value))
    if destination == "buffer":
        store = assign(index(buffer("destination", ir.FLOAT, 2), number), value)
    else:
        image = ir.Variable("stored", ir.Image("2d", format="r32f"), ir.Space.IMAGE, binding=2, written=True)
        store = ir.ImageStore(image, at, make(VEC4, value))
    modules = [painter(COLOR).modules[0]] if stage == "fragment" else []
    made = program([*modules, module(stage, store)], 16)
    return made._replace(buffers=tuple(sorted(made.buffers, key=lambda each: each.binding)))


class World:
    """Each step returns a command, and does the same to `values`."""

    def __init__(self, rig, chance):
        self.chance, self.numbers, self.reads = chance, np.random.default_rng(0), []
        self.canvases = {
            each.images[0]: each for each in (Canvas(rig, SIDE, SIDE, ["r32f"]) for _ in range(3))
        }
        rig.run(*(canvas.clear() for canvas in self.canvases.values()))
        self.kinds = dict.fromkeys(self.canvases, "image")
        self.kinds |= {rig.buffer(np.zeros(SIDE * SIDE, "f4")): "buffer" for _ in range(3)}
        self.values = {each: np.zeros(SIDE * SIDE, "f4") for each in self.kinds}
        pipeline = next(iter(self.canvases.values())).pipeline
        self.pipelines = {kind: pipeline(mover("fragment", kind, "image")) for kind in KINDS}
        self.idle = Canvas(rig, SIDE, SIDE, ["r32f"])
        rig.run(self.idle.clear())
        self.storing = {
            kind: pipeline(mover("fragment", kind, "buffer"), colors=(ColorState(None, ""),))
            for kind in KINDS
            if "fragment_stores" in rig.driver.info.capabilities
        }
        self.draws, self.blocks = {}, []
        self.kernels = {
            (a, b): rig.driver.create_kernel(mover("compute", a, b)) for a in KINDS for b in KINDS
        }

    def write(self, _, to):
        self.values[to] = self.numbers.integers(100, size=SIDE * SIDE).astype("f4")
        if self.kinds[to] == "buffer":
            return WriteBuffer(to.buffer, 0, self.values[to].tobytes())
        return WriteImage(to, 0, (0, 0, 0), (SIDE, SIDE, 1), self.values[to].tobytes())

    def read(self, source, _):
        into = self.blocks.pop() if self.blocks else block(SIZE, reused=self.numbers.random() < 0.5)
        self.reads.append((into, self.values[source]))
        return (
            ReadBuffer(source, into) if self.kinds[source] == "buffer" else ReadImage(source, 0, SIZE, into)
        )

    def move(self, source, to):
        amount = int(self.numbers.integers(9))
        self.values[to] = self.values[source] + amount
        record, kinds = floats(amount, 0, 0, 0), (self.kinds[source], self.kinds[to])
        textures = ((source, NEAREST),) if kinds[0] == "image" else ()
        buffers = tuple(each for each in (source, to) if self.kinds[each] == "buffer")
        if (kinds[1] == "image" or self.storing) and self.chance.random() < 0.6:
            canvas = self.canvases.get(to, self.idle)
            pipeline = (self.storing if canvas is self.idle else self.pipelines)[kinds[0]]
            [(draw, _)] = canvas.draw(pipeline, bindings=Bindings(buffers, textures))
            start = self.chance.choice([canvas.clear, canvas.over])
            return start([(self.draws.setdefault((source, to), draw), record)])
        bindings = Bindings(buffers, textures, (to,) if kinds[1] == "image" else ())
        return Dispatch(self.kernels[kinds], record, bindings, (SIDE, SIDE, 1))

    def copy(self, source, to):
        """Or now and then a fill."""
        if self.kinds[to] == "buffer" and self.chance.random() < 0.3:
            return self.fill(source, to)
        self.values[to] = self.values[source]
        if self.kinds[source] == self.kinds[to] == "image":
            return CopyImage(Surface(source), Surface(to))
        if self.kinds[source] == "image":
            return CopyImageToBuffer(source, 0, to)
        return CopyBuffer(source, to) if self.kinds[to] == "buffer" else CopyBufferToImage(source, to, 0)

    def fill(self, _, to):
        self.values[to] = np.full(SIDE * SIDE, self.chance.randrange(100), "f4")
        return FillBuffer(to, int(self.values[to].view("u4")[0]))

    def step(self):
        action = self.chance.choice([self.write, self.copy, *[self.read] * 2, *[self.move] * 3])
        return action(*self.chance.sample(list(self.kinds), 2))

    def batch(self):
        return [self.step() for _ in range(self.chance.randint(1, 12))]

    def check(self):
        for into, expected in self.reads:
            assert np.array_equal(into.data[:SIZE].view("f4"), expected)


def test_every_command_sees_all_those_before_it(each_rig, monkeypatch):
    monkeypatch.setattr(each_rig.inner, "_overlapped", each_rig.inner._overlapped and [SIZE])
    chance = random.Random(0)
    world, waits = World(each_rig, chance), []
    for _ in range(150):
        wait = chance.random() < 0.2
        waits.append(each_rig.driver.submit(world.batch(), wait))
        while wait and waits:
            if finish := waits.pop(0):
                finish()
    for finish in filter(None, waits):
        finish()
    assert len(world.reads) > 100
    world.check()


def test_so_does_every_command_that_is_replayed(each_rig, monkeypatch):
    monkeypatch.setattr(replays, "LEAST_PARTS", 0)
    monkeypatch.setattr(each_rig.inner, "_overlapped", each_rig.inner._overlapped and [SIZE])
    replayed, leave = [], Recording.apply_final_layouts
    monkeypatch.setattr(Recording, "apply_final_layouts", lambda self: (replayed.append(self), leave(self)))
    world, blocks = World(each_rig, random.Random()), [block(SIZE, reused=True) for _ in range(24)]
    for seed in range(20):
        for _ in range(8):
            world.chance.seed(seed)
            world.blocks, world.reads = list(blocks), []
            waits = [each_rig.driver.submit(world.batch(), wait) for wait in (False, seed % 2)]
            for finish in filter(None, waits):
                finish()
            world.check()
    assert len(set(replayed)) > (2 if each_rig.inner.device.traits.import_alignment is None else 20)


@pytest.mark.parametrize(
    ("name", "idle", "busy"), [("pass", 0, 1), ("write", 1, 2), ("dispatch", 1, 2), ("store", 2, 2)]
)
def test_the_barriers_that_validation_does_not_ask_for(rig, spy, monkeypatch, name, idle, busy):
    """One at the start, behind a batch in flight or before a draw that stores. One at the end, if the
    device has written a buffer that the host may write next.
    """
    world, record = World(rig, None), floats(0, 0, 0, 0)
    bindings = Bindings(tuple(each for each in world.kinds if world.kinds[each] == "buffer")[:2])
    command = {
        "pass": world.idle.clear(),
        "write": WriteBuffer(bindings.buffers[0].buffer, 0, record),
        "dispatch": Dispatch(world.kernels["buffer", "buffer"], record, bindings, (1, 1, 1)),
        "store": world.idle.over(world.idle.draw(world.storing["buffer"], record, bindings=bindings)),
    }[name]
    monkeypatch.setattr(Transfers, "write_in_place", lambda _, commands: commands)
    spy.watch(rig.inner.device)
    for barriers in (idle, busy):
        spy.calls.clear()
        finish = rig.driver.submit([command], False)
        assert spy.calls["barrier"] == barriers
    finish()
