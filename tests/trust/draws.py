"""The steps that draw and run kernels, rightly and wrongly."""

from functools import partial

import numpy as np

from trust import model, shaders
from trust.junk import NEVER_RIGHT
from trust.mirror import Geometry, Junk
from trust.model import Buffer, Each, Format, Pipeline, Target, Texture, View
from trust.resources import KINDS, ResourceSteps


class DrawSteps(ResourceSteps):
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

    def _sampled(self, kind, format, layers=None):
        """A texture whose texels the format can hold exactly."""

        def suits(thing):
            image = thing.image if isinstance(thing, Texture) else thing.images[0]
            is_its_image = isinstance(thing, Texture) or (
                (kind == "2d" or thing.batch) and not image.is_depth and thing.is_whole
            )
            is_alike = image.kind == kind and image.format.number == format.number
            return is_its_image and is_alike and layers in (None, len(image.levels[0]))

        return self._any(Texture | Target, partial(self.texture, kind, format.name, layers), suits)

    def _drawing(self, canvas=None):
        """The arguments of a draw, less those that change from one to the next."""
        if not canvas:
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
        elif fragment.startswith("from_"):
            held = format if format.scalar == "float" else Format("r8")
            inputs |= {"image": self._sampled(fragment[5:], held), "level": self.random.randrange(3)}
        if target.batch or careless:
            inputs |= self._differing(pipeline, inputs, target.batch or 1)
        if "most" in inputs and _given(inputs["most"]) is _given(
            inputs.get("shift")
        ):  # which would be a race
            inputs["shift"] = self._ints()
        return canvas, pipeline, self._geometry(pipeline.vertex), inputs

    def _differing(self, pipeline, inputs, batch):
        """Some of a draw's inputs, by `iso.each`. Now and then one has a picture too many."""
        differing = {}
        for name in ("z", "value", "rect", "cell", "shift", "most", "image"):
            count = batch + self._chance(0.02)
            if self._chance(0.6):
                continue
            if name == "z":
                differing[name] = Each(np.zeros(count))
            elif name == "value":
                differing[name] = Each(self._rows((count,)))
            elif name == "rect" and pipeline.vertex == "box":
                differing[name] = Each(self._rows((count, 4)))
            elif name == "image" and pipeline.fragment == "from_2d":
                source = inputs[name]
                format = (source.image if isinstance(source, Texture) else source.images[0]).format
                differing[name] = Each(self._sampled("array", format, count))
            elif name != "image" and name in inputs:
                differing[name] = Each(self._rows((count, self.random.choice((1, 4, 16))), name == "most"))
        return differing

    def _rows(self, shape, in_buffer=False):
        numbers = self._numbers_below(self.random.choice((3, 16)), shape)
        if not in_buffer and (len(shape) == 1 or self._chance(0.5)):
            return numbers
        return self._any(Buffer, partial(self.buffer, numbers), lambda buffer: buffer.data.shape == shape)

    def _varied(self, pipeline, inputs):
        inputs = {name: self._refreshed(value) for name, value in inputs.items()}
        if "z" in inputs:
            depths = (self._numbers_below(7, len(inputs["z"].values)) + 1) / 8
            inputs["z"] = Each(depths if self._chance(0.7) else depths.tolist())
        inputs.setdefault("z", self.random.randrange(1, 8) / 8)
        if self._chance(0.95):
            inputs.setdefault("value", self.random.randrange(16))
        if pipeline.vertex == "box" and "rect" not in inputs:
            inputs["rect"] = self.random.choice((tuple, tuple, list, np.array))(self._rect(inputs["size"]))
        return inputs

    def _refreshed(self, value):
        if isinstance(value, Each):
            return Each(self._refreshed(value.values))
        is_array = isinstance(value, np.ndarray)
        top = (
            5 if is_array and value.shape[1:] == (4,) else 16
        )  # rectangles, which must mostly be in the picture
        return self._numbers_below(top, value.shape).astype(value.dtype) if is_array else value

    def _draw(self, canvas, pipeline, geometry, inputs):
        target, inputs = getattr(canvas, "target", canvas), self._varied(pipeline, inputs)
        if isinstance(image := _given(inputs.get("image")), Target) and not image.is_whole:
            return
        whole = (0, 0, *target.size)
        rects = (whole, whole) if canvas is target else (canvas.viewport, canvas.scissor)
        modelled = partial(model.draw, target, *rects, pipeline, geometry, inputs)
        given = geometry.get("vertices") if geometry.keys() <= {"vertices"} else geometry
        self.counts["draws to batches" if target.batch else "draws"] += 1
        self.call(canvas, "draw", pipeline, given, modelled=modelled, needs=[target], **inputs)

    def draw(self):
        self._repeatable(partial(self._draw, *self._drawing()))

    def draw_batch(self):
        target = self._any(Target, self.batch, lambda target: target.batch)
        self._repeatable(partial(self._draw, *self._drawing(target)))

    def long_run(self):
        call = partial(self._draw, *self._drawing())
        for _ in range(self.random.choice((31, 32, 33, 40, 70))):
            call()
        self._repeatable(call)

    def run_kernel(self):
        name = self.random.choice(("step", "step", "order", "stamp"))
        kernel = self._kernel(name)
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
            (canvas, "draw", (pipeline, geometry), inputs | {name: Each(wrong)}),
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
            (target, "read", (), {"out": wrong}),
            (devices, self.random.choice(("buffer", "texture", "kernel", "pipeline")), (wrong,), {}),
            (devices, "target", (4, 4), {self.random.choice(("format", "depth", "samples", "batch")): wrong}),
        ]
        for owner, method, arguments, keywords in self.random.sample(blunders, 4):
            self.counts["blunders"] += 1
            self.refused(owner, method, *arguments, **keywords)


def _adds_exactly(target):
    return all(image.format.number in ("8", "32f", "32i", "32u") for image in target.colors.values())


def _given(value):
    return value.values if isinstance(value, Each) else value
