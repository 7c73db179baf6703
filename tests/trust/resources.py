"""The steps that make, write, read and drop buffers, textures and targets."""

import gc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import isoshade as iso
from trust import model, shaders
from trust.mirror import Mirror
from trust.model import FORMATS, Buffer, Format, Image, Kernel, Target, Texture, View, refuse_if

COMMAND = iso.dtype(iso.DrawCommand)
KINDS = ("2d", "array", "3d", "cube")
LARGE = 70_000  # numbers: more than a queue copies aside


class ResourceSteps(Mirror):
    """The last back end is numpy, which judges the one thing that the model lacks: mipmaps."""

    def __init__(self, backends, counts):
        super().__init__(backends, counts)
        self._calls = []  # to be made again

    def _chance(self, probability):
        return self.random.random() < probability

    def _any(self, kind, make, suits=lambda _: True):
        """Mostly one that works, and now and then one that is released or from a closed device."""
        careless = self._chance(0.04)
        found = [t for t in self.things if isinstance(t, kind) and (t.usable or careless) and suits(t)]
        return self.random.choice(found) if found and self._chance(0.9) else make()

    def _numbers_below(self, top, shape):
        return np.random.default_rng(self.random.getrandbits(32)).integers(0, top, shape)

    def _ints(self, length=None):
        length = self.random.choice((0, 1, 3, 6, 16, 16, 20)) if length is None else length
        dtype = self.random.choice(("i4", "i4", "u4", "i8", "u1", ">i2"))
        return self._numbers_below(self.random.choice((3, 16)), length).astype(dtype)

    def _commands(self, length):
        rows = self._numbers_below((9, 4, 6), (length, 3)) - 1
        return np.array([*map(tuple, rows)], COMMAND)

    def _int_buffer(self):
        def suits(buffer):
            return buffer.data.dtype != COMMAND and buffer.data.ndim == 1 and len(buffer.data) < LARGE

        return self._any(Buffer, self.buffer, suits)

    def _kernel(self, name):
        make = lambda: self.keep(Kernel(name), self.call(self.devices, "kernel", getattr(shaders, name)))  # noqa: E731
        return self._any(Kernel, make, lambda kernel: kernel.name == name)

    def _command_buffer(self):
        make = lambda: self.buffer(self._commands(self.random.randrange(4)))  # noqa: E731
        return self._any(Buffer, make, lambda buffer: buffer.data.dtype == COMMAND)

    def _int_source(self, large=False):
        if large and self._chance(0.1):
            return self._ints(LARGE)
        return self._int_buffer() if self._chance(0.6) else self._ints()

    def buffer(self, data=None):
        data = self._ints() if data is None else data
        return self.keep(Buffer(data.copy()), self.call(self.devices, "buffer", data))

    def write_buffer(self):
        buffer = self._any(Buffer, lambda: self.buffer(self._ints(LARGE)))
        size = len(buffer.data)
        start = 0 if self._chance(0.6) else self.random.randint(0, size)
        length = size - start if self._chance(0.6) else self.random.randint(0, size - start + 1)
        values = self._commands(length) if buffer.data.dtype == COMMAND else self._ints(length)
        if buffer.data.ndim > 1:
            values = self._numbers_below(16, (length, *buffer.data.shape[1:]))
        self.call(buffer, "write", values, start, modelled=partial(buffer.write, values, start))

    def texture(self, kind=None, format=None, layers=None):
        choose = self.random.choice
        kind, format = kind or choose(KINDS), Format(format or choose(FORMATS))
        width, height, layers = choose((1, 2, 5, 8)), choose((1, 3, 8)), layers or choose((1, 3))
        shape = {"2d": (1, height, width), "cube": (6, width, width)}.get(kind, (layers, height, width))
        texels = format.stored(self._numbers_below(16, (*shape, format.channels)))
        options = {"kind": kind, "format": format.name, "filter": "nearest"}
        mipmaps = format.scalar == "float" and self._chance(0.4)
        given = texels[0] if kind == "2d" else texels
        real = self.call(self.devices, "texture", given, mipmaps=mipmaps, **options)
        texture = self.keep(Texture(Image(format, kind, [texels]), nearest=True), real)
        self._learn_mipmaps(texture)
        return texture

    def _learn_mipmaps(self, texture):
        judge, image = texture.real[-1], texture.image
        levels = [judge.read(level) for level in range(1, judge.levels)]
        image.levels[1:] = [level[None].copy() if image.kind == "2d" else level.copy() for level in levels]

    def write_texture(self):
        texture = self._any(Texture, self.texture)
        image = texture.image
        level = self.random.randrange(len(image.levels))
        room = image.levels[level].shape[:3]
        start = [self.random.randrange(side) * self._chance(0.5) for side in room]
        extent = [self.random.randint(1, side - at) for side, at in zip(room, start, strict=True)]
        extent[2] += self._chance(0.1)
        texels = image.format.stored(self._numbers_below(16, (*extent, image.format.channels)))

        def modelled():
            refuse_if(image.resolved or start[2] + extent[2] > room[2])
            refuse_if(image.is_depth and texels.max() > 1, model.RefusedForNumbers)
            image.levels[level][tuple(map(slice, start, np.add(start, extent)))] = texels

        given = texels[0] if image.kind == "2d" else texels
        done = self.call(texture, "write", given, at=tuple(start[::-1]), level=level, modelled=modelled)
        if done and (level == 0 or (self._chance(0.3) and self.call(texture, "build_mipmaps"))):
            self._learn_mipmaps(texture)

    def batch(self):
        return self.target(self.random.choice((1, 2, 3, 3, 5)))

    def target(self, batch=None, format=None):
        choose = self.random.choice
        size = (280, 256) if self._chance(0.03) else (choose((1, 3, 4, 7)), choose((1, 4, 5)))
        first = choose(FORMATS if self._chance(0.4) else ("rgba8", "rgba32f"))
        format = format or choose(
            (first, first, first, {"color": choose(("rgba8", "r32f")), "id": "r32i"}, None)
        )
        depth, samples = not format or self._chance(0.6), choose((1, 1, 4))
        names = format if isinstance(format, dict) else {"color": format} if format else {}
        colors = {name: model.blank(each, *size, samples > 1, batch) for name, each in names.items()}
        depths = model.blank(None, *size, samples > 1, batch) if depth else None
        target = Target(colors, depths, size, batch=batch)
        real = self.call(
            self.devices, "target", *size, format=format, depth=depth, samples=samples, batch=batch
        )
        return self.keep(target, real)

    def target_over_texture(self):
        texture = self._any(Texture, self.texture)
        # A depth image is refused as the target only if it is asked for a second depth.
        image, depth = texture.image, self._chance(0.5) or texture.image.is_depth
        level = self.random.randrange(len(image.levels))
        layers, height, width, _ = image.levels[level].shape
        layer = self.random.randrange(layers)
        check = partial(refuse_if, image.is_depth or image.resolved)
        real = self.call(texture, "target", level=level, layer=layer, depth=depth, modelled=check)
        own_depth = model.blank(None, width, height) if depth else None
        self.keep(Target({"color": image}, own_depth, (width, height), level, layer, texture), real)

    def image_of_target(self):
        """A texture of its own, so that releasing it leaves the target whole."""
        # Any other level or layer would be a texture of just that part, which the model does not have.
        target = self._any(
            Target, self.target, lambda t: t.usable and (t.batch or t.images[0].kind == "2d") and not t.level
        )
        if target.is_whole:
            name, image = self.random.choice([*target.colors.items(), (None, target.images[-1])])
            images = [
                real.depth if image.is_depth else real[name or [*target.colors][-1]] for real in target.real
            ]
            self.keep(Texture(image, nearest=True), [each.sampled(filter="nearest") for each in images])

    def _rect(self, size):
        between = self.random.randint
        return (
            between(-1, min(size[0], 4) - 1),
            between(-1, min(size[1], 4) - 1),
            between(1, 7),
            between(1, 6),
        )

    def view(self):
        target = self._any(Target, self.target)
        viewport = self._rect(target.size) if self._chance(0.5) else (0, 0, *target.size)
        scissor = self._rect(target.size) if self._chance(0.7) else viewport
        real = self.call(target, "view", viewport=viewport, scissor=scissor)
        return self.keep(View(target, viewport, scissor), real)

    def clear(self):
        target = self._any(Target, self.target)
        codes = {name: self.random.choice((None, "zeros", 3, 8)) for name in target.colors}
        depth = self.random.choice((None, 1, 0.5, 0.25))
        keywords = {"depth": depth} if target.depth and depth != 1 else {}
        for name, image in target.colors.items():
            format, code = image.format, codes[name]
            if code != "zeros":
                color = code and [(code + n) % format.levels * format.unit for n in range(4)]
                keywords[name] = color and self.random.choice((tuple, list, np.array))(color)

        def modelled():
            for name, image in target.colors.items():
                if code := codes[name]:
                    color = 0 if code == "zeros" else image.format.painted(code)[: image.format.channels]
                    target.pixels(image)[...] = color
            if target.depth and depth:
                target.pixels(target.depth)[...] = depth

        self._repeatable(lambda: self.call(target, "clear", modelled=modelled, **keywords))

    def _repeatable(self, call):
        self._calls = [*self._calls[-7:], call]
        call()

    def again(self):
        """What was right before may now be wrong, or mean something else."""
        for call in self.random.sample(self._calls, min(len(self._calls), 3)):
            call()

    def _read(self, thing, way):
        if isinstance(thing, Texture):
            level = 0 if way == "export" else self.random.randrange(len(thing.image.levels))
            self.read(thing, thing.image.read(level), way, level)
        elif isinstance(thing, Buffer) and thing.data.dtype == COMMAND and way in ("export", "fill"):
            self.refused(thing, "__dlpack__")  # no tensor holds structs
        else:
            self.read(thing, thing.data.copy() if isinstance(thing, Buffer) else thing.read(), way)

    def read_now(self):
        self._read(self._any(Buffer | Texture | Target, self.target), "now")

    def read_later(self):
        self._read(self._any(Buffer | Texture | Target, self.target), "later")

    def read_as_tensor(self):
        self._read(self._any(Buffer | Texture | Target, self.target), self.random.choice(("export", "fill")))

    def collect_one(self):
        if self.pending:
            self.collect(1, self.random.randrange(len(self.pending)))

    def flush(self):
        self.call(self.devices, self.random.choice(("flush", "flush", "wait")))

    def let_go(self):
        """Releases an object, or drops it: here, on another thread, or into a cycle for the collector."""
        if not self.things:
            return
        thing, how = self.random.choice(self.things), self.random.randrange(5)
        if how < 2 and thing.can_be_released:
            for real in thing.real:
                real.release()
            thing.usable = False
            return
        self.things.remove(thing)
        held, thing.real = thing.real, None
        if how == 2:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(held.clear).result()
        elif how == 3:
            held.append(held)

    def collect_garbage(self):
        gc.collect(self.random.choice((0, 1, 1, 2)))

    def close_and_open(self):
        if self._chance(0.15):
            self.check_everything()
            self.reopen()

    def check_everything(self):
        for thing in [*self.things]:
            if thing.usable and isinstance(thing, Buffer | Texture | Target):
                self._read(thing, "later")
            if thing.usable and isinstance(thing, Target) and len(thing.images) > 1:
                others = [
                    [real.depth if image.is_depth else real["id"] for real in thing.real]
                    for image in thing.images[1:]
                ]
                for image, real in zip(thing.images[1:], others, strict=True):
                    self._read(Texture(image, real=real), "later")
