"""A user who does anything at all. Each public method is one step, whose details come from `random`."""

import gc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import isoshade as iso
from trust import model, shaders
from trust.junk import NEVER_RIGHT
from trust.mirror import Geometry, Junk, Mirror
from trust.model import FORMATS, Buffer, Format, Image, Kernel, Pipeline, Target, Texture, View, refuse_if

COMMAND = iso.dtype(iso.DrawCommand)
KINDS = ("2d", "array", "3d", "cube")
LARGE = 70_000  # numbers: more than a queue copies aside


class User(Mirror):
    """The last back end is numpy, which judges the one thing that the model lacks: mipmaps."""

    def __init__(self, backends, counts):
        super().__init__(backends, counts)
        self.random = None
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
        return self._any(Buffer, self.buffer, lambda b: b.data.dtype != COMMAND and len(b.data) < LARGE)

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
        self.call(buffer, "write", values, start, modelled=partial(buffer.write, values, start))

    def texture(self, kind=None, format=None):
        choose = self.random.choice
        kind, format = kind or choose(KINDS), Format(format or choose(FORMATS))
        width, height, layers = choose((1, 2, 5, 8)), choose((1, 3, 8)), choose((1, 3))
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
            refuse_if(image.is_depth and texels.max() > 1)
            image.levels[level][tuple(map(slice, start, np.add(start, extent)))] = texels

        given = texels[0] if image.kind == "2d" else texels
        done = self.call(texture, "write", given, at=tuple(start[::-1]), level=level, modelled=modelled)
        if done and (level == 0 or (self._chance(0.3) and self.call(texture, "build_mipmaps"))):
            self._learn_mipmaps(texture)

    def target(self):
        choose = self.random.choice
        size = (280, 256) if self._chance(0.03) else (choose((1, 3, 4, 7)), choose((1, 4, 5)))
        first = choose(FORMATS if self._chance(0.4) else ("rgba8", "rgba32f"))
        format = choose((first, first, first, {"color": choose(("rgba8", "r32f")), "id": "r32i"}, None))
        depth, samples = not format or self._chance(0.6), choose((1, 1, 4))
        names = format if isinstance(format, dict) else {"color": format} if format else {}
        colors = {name: model.blank(each, *size, samples > 1) for name, each in names.items()}
        target = Target(colors, model.blank(None, *size, samples > 1) if depth else None, size)
        real = self.call(self.devices, "target", *size, format=format, depth=depth, samples=samples)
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
            Target, self.target, lambda t: t.usable and t.images[0].kind == "2d" and not t.level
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

    def _pipeline(self, target):
        choose = self.random.choice
        fragments = ["paint", "paint", "paint", "paint_int", "paint_uint", "mark", "tally"]
        fragments += ["from_2d", f"from_{choose(KINDS)}"]
        fragment = choose([name for name in fragments if model.fits(name, target)])
        test = choose((None, *model.COMPARISONS)) if target.depth else None
        fragment = None if test and self._chance(0.1) else fragment
        add = self._chance(0.5) and _adds_exactly(target)
        made = Pipeline(
            choose(("box", "dots", "tiles")),
            fragment,
            test,
            self._chance(0.8),
            add,
            choose(("rgba", "rgba", "ra")),
        )
        real = self.call(
            self.devices,
            "pipeline",
            getattr(shaders, made.vertex),
            fragment and getattr(shaders, fragment),
            topology="points" if made.vertex == "dots" else "triangles",
            depth_test=test,
            depth_write=made.depth_write,
            blend="add" if add else None,
            color_mask=made.mask,
        )
        return self.keep(made, real)

    def _geometry(self, vertex):
        choose, geometry = self.random.choice, Geometry()
        if vertex != "dots":
            geometry["vertices"] = 6
        elif self._chance(0.4):
            geometry["indices"] = self._int_source()
        if vertex == "dots" and self._chance(0.3):
            geometry["indirect"] = self._command_buffer() if self._chance(0.7) else self._commands(2)
            return geometry
        if vertex == "dots" and self._chance(0.3):
            geometry |= choose(({"first": 2}, {"vertices": 3}, {"vertices": 2, "first": 1}))
        if self._chance(0.2):
            geometry["instances"] = choose((0, 1, 2, 3))
        return geometry

    def _sampled(self, kind, format):
        """A texture whose texels the format can hold exactly."""

        def suits(thing):
            image = thing.image if isinstance(thing, Texture) else thing.images[0]
            own = isinstance(thing, Texture) or (kind == "2d" and not image.is_depth and thing.is_whole)
            return own and image.kind == kind and image.format.number == format.number

        return self._any(Texture | Target, partial(self.texture, kind, format.name), suits)

    def _drawing(self):
        """The arguments of a draw, less those that change from one to the next."""
        canvas = self._any(View, self.view) if self._chance(0.3) else self._any(Target, self.target)
        canvas = canvas or self.target()
        target = getattr(canvas, "target", canvas)
        careless = self._chance(0.05)

        def suits(pipeline):
            fits = model.fits(pipeline.fragment, target) and (target.depth or not pipeline.depth_test)
            return (fits or careless) and (_adds_exactly(target) or not pipeline.add)

        pipeline = self._any(Pipeline, partial(self._pipeline, target), suits)
        format, fragment = target.images[0].format, pipeline.fragment or ""
        inputs = {"size": canvas.viewport[2:] if canvas is not target else target.size}
        if pipeline.vertex != "box":
            inputs["cell"] = self._int_source()
        if pipeline.vertex == "tiles":
            inputs["shift"] = self._int_source(large=True)
        if fragment in ("paint", "mark"):
            inputs |= {"levels": format.levels, "unit": format.unit}
        elif fragment == "tally":
            inputs["most"] = self._int_buffer()
            if inputs["most"] is inputs.get("shift"):  # which would be a race
                inputs["shift"] = self._ints()
        elif fragment.startswith("from_"):
            held = format if format.scalar == "float" else Format("r8")
            inputs |= {"image": self._sampled(fragment[5:], held), "level": self.random.randrange(3)}
        return canvas, pipeline, self._geometry(pipeline.vertex), inputs

    def _varied(self, pipeline, inputs):
        inputs = {name: self._refreshed(value) for name, value in inputs.items()}
        inputs["z"] = self.random.randrange(1, 8) / 8
        if self._chance(0.95):
            inputs["value"] = self.random.randrange(16)
        if pipeline.vertex == "box":
            inputs["rect"] = self.random.choice((tuple, tuple, list, np.array))(self._rect(inputs["size"]))
        return inputs

    def _refreshed(self, value):
        is_array = isinstance(value, np.ndarray)
        return self._numbers_below(16, value.shape).astype(value.dtype) if is_array else value

    def _draw(self, canvas, pipeline, geometry, inputs):
        target, inputs = getattr(canvas, "target", canvas), self._varied(pipeline, inputs)
        if isinstance(image := inputs.get("image"), Target) and not image.is_whole:
            return
        whole = (0, 0, *target.size)
        rects = (whole, whole) if canvas is target else (canvas.viewport, canvas.scissor)
        modelled = partial(model.draw, target, *rects, pipeline, geometry, inputs)
        given = geometry.get("vertices") if geometry.keys() <= {"vertices"} else geometry
        self.counts["draws"] += 1
        self.call(canvas, "draw", pipeline, given, modelled=modelled, needs=[target], **inputs)

    def _repeatable(self, call):
        self._calls = [*self._calls[-7:], call]
        call()

    def draw(self):
        self._repeatable(partial(self._draw, *self._drawing()))

    def again(self):
        """What was right before may now be wrong, or mean something else."""
        for call in self.random.sample(self._calls, min(len(self._calls), 3)):
            call()

    def long_run(self):
        call = partial(self._draw, *self._drawing())
        for _ in range(self.random.choice((31, 32, 33, 40, 70))):
            call()
        self._repeatable(call)

    def run_kernel(self):
        name = self.random.choice(("step", "step", "order", "stamp"))
        make = lambda: self.keep(Kernel(name), self.call(self.devices, "kernel", getattr(shaders, name)))  # noqa: E731
        kernel = self._any(Kernel, make, lambda kernel: kernel.name == name)
        if name == "stamp":
            texture = self._any(Texture, partial(self.texture, "2d"))
            format, size = texture.image.format, (self.random.randrange(9), self.random.randrange(9))
            inputs = {"image": texture, "levels": format.levels, "unit": format.unit}
        else:
            size = self.random.choice((0, 1, 5, 16, 130))
            result = self._int_buffer() if name == "step" else self._command_buffer()
            inputs = {"source": self._int_source(large=True), "result": result}

        def call():
            given = {key: self._refreshed(value) for key, value in inputs.items()}
            given["value"] = self.random.randrange(16)
            self.call(kernel, "run", size, modelled=partial(model.run, kernel, size, given), **given)

        self._repeatable(call)

    def _read(self, thing, wait):
        if isinstance(thing, Texture):
            level = self.random.randrange(len(thing.image.levels))
            self.read(thing, thing.image.read(level), wait, level)
        else:
            self.read(thing, thing.data.copy() if isinstance(thing, Buffer) else thing.read(), wait)

    def read_now(self):
        self._read(self._any(Buffer | Texture | Target, self.target), wait=True)

    def read_later(self):
        self._read(self._any(Buffer | Texture | Target, self.target), wait=False)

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
        if how < 2:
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

    def blunder(self):
        """A call that is right but for one argument."""
        junk = Junk(*self.random.choice([*NEVER_RIGHT.items()]))
        canvas, pipeline, geometry, inputs = self._drawing()
        inputs, target, devices = self._varied(pipeline, inputs), self._any(Target, self.target), self.devices
        buffer, texture = self._int_buffer(), self._any(Texture, self.texture)
        name = self.random.choice([*inputs])
        wrong = self.random.choice((junk, junk, pipeline, devices))
        blunders = [
            (canvas, "draw", (pipeline, geometry), inputs | {name: wrong}),
            (canvas, "draw", (pipeline, geometry), inputs | {name + "s": 1}),
            (canvas, "draw", (pipeline, geometry), {key: inputs[key] for key in inputs if key != "z"}),
            (canvas, "draw", (pipeline, self.random.choice((wrong, -1, 2**31, 2.5))), inputs),
            (canvas, "draw", (pipeline, Geometry(indices=wrong)), inputs),
            (canvas, "draw", (pipeline, Geometry(indirect=wrong)), inputs),
            (canvas, "draw", (self.random.choice((junk, buffer)), geometry), inputs),
            (target, "clear", (), {self.random.choice([*target.colors, "depth"]): wrong}),
            (target, "view", (), {"scissor": wrong}),
            (buffer, "write", (wrong,), {}),
            (buffer, "write", (np.full(1, 2**40),), {}),
            (texture, "write", (wrong,), {}),
            (texture, "read_async", (wrong,), {}),
            (devices, self.random.choice(("buffer", "texture", "kernel", "pipeline")), (wrong,), {}),
            (devices, "target", (4, 4), {self.random.choice(("format", "depth", "samples")): wrong}),
        ]
        for owner, method, arguments, keywords in self.random.sample(blunders, 4):
            self.counts["blunders"] += 1
            self.refused(owner, method, *arguments, **keywords)

    def check_everything(self):
        for thing in [*self.things]:
            if thing.usable and isinstance(thing, Buffer | Texture | Target):
                self._read(thing, wait=False)
            if thing.usable and isinstance(thing, Target) and len(thing.images) > 1:
                others = [
                    [real.depth if image.is_depth else real["id"] for real in thing.real]
                    for image in thing.images[1:]
                ]
                for image, real in zip(thing.images[1:], others, strict=True):
                    self._read(Texture(image, real=real), wait=False)


def _adds_exactly(target):
    return all(image.format.number in ("8", "32f", "32i", "32u") for image in target.colors.values())
