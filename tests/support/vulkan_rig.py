"""Drives the Vulkan driver through the back-end protocol, with no framework in between."""

import mmap
import struct
import sys
from collections import Counter
from importlib import import_module

import numpy as np

from isoshade import ir
from isoshade.backend import (
    ALL_FORMATS,
    DEPTH,
    Attribute,
    Bindings,
    BufferRange,
    ColorState,
    Dispatch,
    Draw,
    HostBlock,
    ImageSpec,
    PipelineSpec,
    Program,
    ReadBuffer,
    ReadImage,
    RenderPass,
    Surface,
    TargetLayout,
    TargetSpec,
    WriteBuffer,
    WriteImage,
)
from isoshade_vulkan.device import api
from isoshade_vulkan.opening import open_driver
from support.build_ir import IVEC3, VEC4, assign, buffer, index, module, op, swizzle, uniform

WHOLE = np.array([[-1, -1, 0.5, 1], [3, -1, 0.5, 1], [-1, 3, 0.5, 1]], "f4")  # covers any target
GROUP = ir.Variable("group", IVEC3, ir.Space.INPUT, builtin=ir.Builtin.GROUP_ID)
PIXEL = ir.Variable("pixel", VEC4, ir.Space.INPUT, builtin=ir.Builtin.FRAG_COORD)
COLOR = uniform("color", VEC4)


def block(size, reused=False):
    pages = mmap.mmap(-1, api.round_up(size, mmap.PAGESIZE), access=mmap.ACCESS_COPY)
    made = HostBlock(np.frombuffer(pages, np.uint8))
    made.reused = reused
    return made


def floats(*values):
    return struct.pack(f"{len(values)}f", *values)


def flat(array):
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def program(modules, uniform_size=0):
    variables = dict.fromkeys(variable for each in modules for variable in each.variables)
    spaces = ir.Space.STORAGE, ir.Space.TEXTURE, ir.Space.IMAGE
    kinds = (tuple(each for each in variables if each.space is space) for space in spaces)
    return Program(tuple(modules), uniform_size, *kinds)


def painter(*colors):
    """A program that takes clip-space positions, and gives each expression to one colour image."""
    point = ir.Variable("point", VEC4, ir.Space.INPUT, location=0)
    position = ir.Variable("position", VEC4, ir.Space.OUTPUT, builtin=ir.Builtin.POSITION)
    outputs = [ir.Variable("out", each.type, ir.Space.OUTPUT, location=n) for n, each in enumerate(colors)]
    fragment = module("fragment", *map(assign, outputs, colors))
    uniforms = [each for each in fragment.variables if each.space is ir.Space.UNIFORM]
    vertex = module("vertex", assign(position, point), variables=[point, position, *uniforms])
    size = sum(16 * getattr(each.type, "length", 1) for each in uniforms)
    return program([vertex, fragment], size)


def adder():
    """A kernel for `sums[i] = terms[i] + amount`, with one workgroup for each element."""
    terms, sums = buffer("terms", ir.FLOAT, 1, written=False), buffer("sums", ir.FLOAT, 2)
    at = swizzle(GROUP, "x")
    add = assign(index(sums, at), op("add", index(terms, at), uniform("amount", ir.FLOAT)))
    return Program((module("compute", add),), 4, (terms, sums), (), ())


def _unzipped(runs):
    return [draw for run in runs for draw, _ in run], [record for run in runs for _, record in run]


class Canvas:
    """A target with images of its own, unless `surfaces` are given."""

    def __init__(self, rig, width, height, formats=("rgba8",), depth=False, samples=1, surfaces=None):
        self.rig, self.rect = rig, (0, 0, width, height)
        self.layout = TargetLayout(tuple(ALL_FORMATS[name] for name in formats), depth, samples)
        surfaces = surfaces or [Surface(rig.image("2d", name, width, height)) for name in formats]
        self.images = [surface.image for surface in surfaces]
        self.depth = rig.image("2d", DEPTH.name, width, height) if depth else None
        spec = TargetSpec(self.layout, width, height, tuple(surfaces), Surface(self.depth) if depth else None)
        self.target = rig.driver.create_target(spec)
        self.whole = rig.buffer(WHOLE)

    def pipeline(self, shaders=None, **changes):
        colors = (ColorState(None, "rgba"),) * len(self.layout.colors)
        attributes = (Attribute(VEC4, 16, False),)
        shaders = shaders or painter(COLOR)
        spec = PipelineSpec(shaders, self.layout, attributes, colors, "triangles", None, None, False, (0, 0))
        return self.rig.driver.create_pipeline(spec._replace(**changes))

    def draw(self, pipeline, *uniforms, points=None, **changes):
        points = points or self.whole
        fields = {"bindings": Bindings(), "count": points.size // 16, "instances": 1, "first": 0}
        fields |= {"indices": None, "indirect": None, "viewport": self.rect, "scissor": self.rect}
        draw = Draw(pipeline, attributes=(points,), **fields | changes)
        return [(draw, record) for record in uniforms or [b""]]

    def clear(self, *draws, colors=None):
        colors = colors or ((0, 0, 0, 0),) * len(self.images)
        return RenderPass(self.target, tuple(colors), 1.0 if self.depth else None, *_unzipped(draws))

    def over(self, *draws):
        return RenderPass(self.target, (None,) * len(self.images), None, *_unzipped(draws))

    def pixels(self, number=0):
        return self.rig.texels(self.images[number])[0]


class Rig:
    def __init__(self, window=None):
        self.driver = open_driver(None, window)
        self.inner = getattr(self.driver, "_driver", self.driver)  # behind any validation

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.close()

    def run(self, *commands):
        if finish := self.driver.submit(commands, True):
            finish()

    def buffer(self, array):
        handle = self.driver.create_buffer(array.nbytes)
        self.run(WriteBuffer(handle, 0, flat(array)))
        return BufferRange(handle, 0, array.nbytes)

    def values(self, source, dtype="f4"):
        into = block(source.size)
        self.run(ReadBuffer(source, into))
        return into.data[: source.size].view(dtype)

    def image(self, kind, format, *size, texels=None):
        spec = ImageSpec(kind, ALL_FORMATS[format], *size)
        image = self.driver.create_image(spec)
        if texels is not None:
            self.run(WriteImage(image, 0, (0, 0, 0), spec.extent(0), flat(texels)))
        return image

    def texels(self, image, level=0):
        """Shaped (layers, height, width, channels)."""
        format, shape = image.spec.format, image.spec.extent(level)[::-1]
        size = int(np.prod(shape)) * format.texel_size
        into = block(size)
        self.run(ReadImage(image, level, size, into))
        return into.data[:size].view(format.dtype).reshape(*shape, format.channels)

    @staticmethod
    def add(kernel, terms, sums, amount):
        return Dispatch(kernel, floats(amount), Bindings((terms, sums)), (sums.size // 4, 1, 1))


class Spy:
    """Stands in for the loader: counts calls, and gives a result of the test's choosing to some."""

    def __init__(self, monkeypatch):
        import_module("isoshade_vulkan.work.presenter")  # or, imported later, it would keep the spy
        self._lib = api.lib
        self.calls = Counter()
        self.result_for = lambda name: None
        for name, each in list(sys.modules.items()):
            if name.startswith("isoshade_vulkan.") and getattr(each, "lib", None) is self._lib:
                monkeypatch.setattr(each, "lib", self)

    def __getattr__(self, name):
        found = getattr(self._lib, name)
        return self.wrap(name, found) if callable(found) else found

    def wrap(self, name, function):
        def call(*arguments):
            if (result := self.result_for(name)) is not None:
                return result
            self.calls[name] += 1
            return function(*arguments)

        return call

    def watch(self, device):
        """Also sees the calls that skip the loader, by their names in `Calls`."""
        for name, function in vars(device.calls).items():
            setattr(device.calls, name, self.wrap(name, function))

    def alive(self):
        """How many objects have been made and not destroyed."""
        signs = {"vkCreate": 1, "vkAllocateMemory": 1, "vkDestroy": -1, "vkFreeMemory": -1}
        return sum(
            n * sign for name, n in self.calls.items() for it, sign in signs.items() if name.startswith(it)
        )
