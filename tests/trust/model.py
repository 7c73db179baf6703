"""What each call must do, worked out with plain loops over numpy arrays and nothing of isoshade's."""

import operator
from dataclasses import dataclass, field, replace

import numpy as np

_DTYPES = {"8": "u1", "8_srgb": "u1", "16f": "f2", "32f": "f4", "32i": "i4", "32u": "u4"}
FORMATS = [
    *(name + size for size in _DTYPES if size != "8_srgb" for name in ("r", "rg", "rgba")),
    "rgba8_srgb",
]
COMPARISONS = {"less": operator.lt, "greater_equal": operator.ge, "always": lambda *_: True}


class Refused(Exception):
    """The call must raise `iso.Error`, and change nothing."""


class RefusedForNumbers(Refused):
    """A device whose tensors never visit the host may clamp those numbers instead."""


def refuse_if(condition, refusal=Refused):
    if condition:
        raise refusal


@dataclass(eq=False)
class Each:
    """The argument of an `iso.each`."""

    values: object


class Format:
    """A code is a whole number below `levels`. A shader gives it as `code * unit`."""

    def __init__(self, name):
        self.name, self.number = name, name.lstrip("rgba")
        self.dtype = np.dtype(_DTYPES[self.number])
        self.channels = len(name) - len(self.number)
        self.scalar = {"32i": "int", "32u": "uint"}.get(self.number, "float")
        self.levels = 2 if self.number == "8_srgb" else 16
        self.unit = {"8": 1 / 255, "16f": 0.25, "32f": 0.25}.get(self.number, 1)
        self.one = 255 if self.dtype == np.uint8 else 1

    def stored(self, codes):
        scale = {"8": 1, "8_srgb": 255}.get(self.number, self.unit)
        return (np.asarray(codes) % self.levels * scale).astype(self.dtype)

    def painted(self, value):
        return self.stored(value + np.arange(4))


@dataclass(eq=False)
class Thing:
    """One object on each device. `real` is None once it is dropped."""

    real: list | None = field(default=None, kw_only=True)
    usable: bool = field(default=True, kw_only=True)
    can_be_released = True


@dataclass(eq=False)
class Buffer(Thing):
    data: np.ndarray
    shader_wrote: bool = False

    def write(self, values, start):
        refuse_if(start + len(values) > len(self.data))
        self.data[start : start + len(values)] = values
        self.shader_wrote &= len(values) < len(self.data)


@dataclass(eq=False)
class Image:
    format: Format
    kind: str
    levels: list  # each (layers, height, width, channels)
    is_depth: bool = False
    resolved: bool = False  # whether it belongs to a multisampled target
    is_framebuffer: bool = False  # whether `device.target` made it

    def read(self, level):
        texels = self.levels[level][0 if self.kind == "2d" else slice(None)].copy()
        return texels[..., 0] if self.is_depth else texels

    def fetch(self, x, y, layer, level):
        texels = self.levels[min(level, len(self.levels) - 1)]
        texel = texels[tuple(np.minimum((layer, y, x), np.subtract(texels.shape[:3], 1)))]
        return np.array([*texel, *(0, 0, 0, self.format.one)[len(texel) :]], texel.dtype)


@dataclass(eq=False)
class Texture(Thing):
    image: Image
    nearest: bool = False


@dataclass(eq=False)
class Target(Thing):
    colors: dict  # of Image, by name
    depth: Image | None
    size: tuple
    level: int = 0
    layer: int = 0
    over: Texture | None = None
    batch: int | None = None

    @property
    def is_whole(self):
        """Whether it can stand for its image, which it cannot once that texture is released."""
        return not self.over or self.over.usable

    @property
    def images(self):
        return [*self.colors.values(), *([self.depth] if self.depth else [])]

    def pixels(self, image):
        if self.batch:
            return image.levels[0]
        is_own_depth = image.is_depth and image.kind == "2d"
        return image.levels[0][0] if is_own_depth else image.levels[self.level][self.layer]

    def picture(self, number):
        return replace(self, batch=None, layer=number) if self.batch else self

    def read(self):
        first = self.images[0]
        return first.read(0) if first.is_depth else self.pixels(first).copy()


@dataclass(eq=False)
class View(Thing):
    target: Target
    viewport: tuple
    scissor: tuple


@dataclass(eq=False)
class Pipeline(Thing):
    vertex: str
    fragment: str | None
    depth_test: str | None
    depth_write: bool
    add: bool
    mask: str


@dataclass(eq=False)
class Kernel(Thing):
    name: str


def values_of(given):
    return given.data if isinstance(given, Buffer) else given


def nearest(values, index):
    return int(values[min(index, len(values) - 1)]) if len(values) else 0


def blank(format, width, height, resolved=False, batch=None):
    """A depth image if there is no format."""
    held = Format(format or "r32f")
    texels = np.full((batch or 1, height, width, held.channels), not format, held.dtype)
    return Image(held, "array" if batch else "2d", [texels], not format, resolved, is_framebuffer=True)


def fits(fragment, target):
    """Whether a fragment shader's outputs are those that a target's images take."""
    scalars = [image.format.scalar for image in target.colors.values()]
    wanted = {"paint_int": ["int"], "paint_uint": ["uint"], "mark": ["float", "int"]}
    return not scalars or fragment is None or scalars == wanted.get(fragment, ["float"])


def spots(vertex, geometry, inputs, picture):
    """Each (x, y, width, height, value) that a draw covers, in order."""
    (width, height), value = inputs["size"], inputs.get("value", 5)
    if vertex == "box":
        return [(*inputs["rect"], value + instance) for instance in range(geometry.get("instances", 1))]
    cells = values_of(inputs["cell"]).tolist()
    if vertex == "tiles":
        instances, shift = geometry.get("instances", len(cells)), values_of(inputs["shift"])
        refuse_if(instances > len(cells))
        return [
            (cell % width, cell // width % height, 2, 2, value + nearest(shift, instance) + picture)
            for instance, cell in enumerate(cells[:instances])
        ]
    return [
        (place % width, place // width % height, 1, 1, value + cells[number])
        for numbers, instances in _vertices(geometry, len(cells))
        for instance in range(instances)
        for number in numbers
        for place in [cells[number] + 3 * instance]
    ]


def _vertices(geometry, available):
    """For each command of a draw, its vertices' numbers and its count of instances."""
    indices = geometry.get("indices")
    numbers = list(range(available)) if indices is None else values_of(indices).tolist()
    if "indirect" in geometry:
        commands = values_of(geometry["indirect"]).tolist()
        idle = not commands or not numbers
    else:
        first, instances = geometry.get("first", 0), geometry.get("instances", 1)
        count = geometry.get("vertices", max(len(numbers) - first, 0))
        refuse_if(first + count > len(numbers))
        commands, idle = [(count, instances, first)], not count or not instances
    clamps = isinstance(indices, Buffer) and indices.shader_wrote and available
    refuse_if(not idle and not clamps and max(numbers) >= available, RefusedForNumbers)
    numbers = [min(number, available - 1) for number in numbers]
    return [(numbers[max(first, 0) :][: max(count, 0)], instances) for count, instances, first in commands]


def draw(target, viewport, scissor, pipeline, geometry, inputs):
    """A batch is drawn one picture at a time, each as if it were a plain target."""
    differing = {name: value.values for name, value in inputs.items() if isinstance(value, Each)}
    refuse_if(any(not target.batch or _leading_axis(each) != target.batch for each in differing.values()))
    refuse_if(not fits(pipeline.fragment, target) or (pipeline.depth_test and not target.depth))
    inputs = inputs | differing
    if "image" in inputs:
        inputs["image"] = _sampled_image(inputs["image"], target)
        kind = "2d" if "image" in differing else inputs["image"].kind
        refuse_if(f"from_{kind}" != pipeline.fragment)
    most = inputs.get("most")
    refuse_if(most and (most is inputs.get("cell") or most is geometry.get("indices")))
    allowed = set(_pixels(0, 0, *target.size)) & set(_pixels(*viewport)) & set(_pixels(*scissor))
    for number in range(target.batch or 1):
        own = inputs | {name: _row(inputs[name], number) for name in differing}
        covered = spots(pipeline.vertex, geometry, own, number)
        if most and allowed and (covered or _has_commands(geometry, own)):
            most.shader_wrote = True
        picture, tallies = target.picture(number), values_of(own.get("most", ()))
        for left, top, width, height, value in covered:
            for x, y in allowed.intersection(_pixels(viewport[0] + left, viewport[1] + top, width, height)):
                if x + y < len(tallies):
                    tallies[x + y] = max(tallies[x + y], value % 16)
                _shade(picture, pipeline, x, y, value + number * (pipeline.fragment == "paint_uint"), own)


def _sampled_image(source, target):
    image = source.image if isinstance(source, Texture) else source.images[0]
    level = source.level if isinstance(source, Target) else None
    refuse_if(image in target.images and level in (None, target.level))  # another level may be read
    stands_for_one_level = level or image in target.images
    return replace(image, levels=[image.levels[level]]) if stands_for_one_level else image


def _leading_axis(given):
    if isinstance(given, Target):
        return given.batch
    if isinstance(given, Texture):
        return len(given.image.levels[0]) if given.image.kind == "array" else None
    return len(values_of(given))


def _row(given, number):
    if isinstance(given, Image):
        return replace(given, kind="2d", levels=[level[number : number + 1] for level in given.levels])
    return values_of(given)[number]


def _has_commands(geometry, inputs):
    """Whether an indirect draw reaches the device, where it may still come to nothing."""
    needed = (geometry.get("indirect", ()), geometry.get("indices", inputs.get("cell", ())))
    return all(len(values_of(each)) for each in needed)


def _pixels(left, top, width, height):
    return [(x, y) for x in range(left, left + width) for y in range(top, top + height)]


def _shade(target, pipeline, x, y, value, inputs):
    source = inputs.get("image")
    if pipeline.depth_test:
        depth = target.pixels(target.depth)[y, x]
        if not COMPARISONS[pipeline.depth_test](inputs["z"], depth[0]):
            return
        if pipeline.depth_write:
            depth[0] = inputs["z"]
    for image in target.colors.values() if pipeline.fragment else ():
        format, pixel = image.format, target.pixels(image)[y, x]
        if source:
            at = (0, 0, 4) if source.kind == "cube" else (x, y, value % 4)
            color = source.fetch(*at, inputs["level"])
        else:
            color = np.full(4, format.one) if pipeline.fragment == "tally" else format.painted(value)
        color = color[: format.channels].astype(format.dtype)
        if pipeline.add and format.scalar == "float":
            color = np.minimum(pixel.astype(int) + color, 255) if format.one == 255 else pixel + color
        written = [channel in pipeline.mask for channel in "rgba"[: format.channels]]
        pixel[written] = color[written]


def run(kernel, size, inputs):
    value = inputs["value"]
    if kernel.name == "stamp":
        image = inputs["image"].image
        refuse_if(image.kind != "2d" or image.format.scalar != "float")
        refuse_if(image.is_depth or image.resolved or image.format.levels == 2)
        for x in range(min(size[0], image.levels[0].shape[2])):
            image.levels[0][0, : size[1], x] = image.format.painted(value + x)[: image.format.channels]
        return
    source, result = values_of(inputs["source"]).copy(), inputs["result"]
    for at in range(min(size, len(result.data))):
        if kernel.name == "step":
            result.data[at] = (3 * nearest(source, at) + value) % 16
        else:
            result.data[at] = nearest(source, at) - 2, value % 4 - 1, nearest(source, at + 1) % 6 - 1
    result.shader_wrote |= size > 0
