"""Descriptions of the objects that a driver makes. The framework has checked them against its limits."""

from typing import Any, Literal, NamedTuple, TypeAlias

from isoshade.backend.formats import Format
from isoshade.ir import ImageKind, Module, Scalar, Variable, Vector

# Whatever a driver's `create_*` returned. The framework only hands it back.
Handle: TypeAlias = Any

Topology: TypeAlias = Literal["points", "lines", "line_strip", "triangles", "triangle_strip"]
Compare: TypeAlias = Literal[
    "never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"
]
BlendFactor: TypeAlias = Literal[
    "zero",
    "one",
    "src_color",
    "one_minus_src_color",
    "dst_color",
    "one_minus_dst_color",
    "src_alpha",
    "one_minus_src_alpha",
    "dst_alpha",
    "one_minus_dst_alpha",
    # These need the capability `blend_constants`.
    "constant_color",
    "one_minus_constant_color",
    "constant_alpha",
    "one_minus_constant_alpha",
]
BlendOperation: TypeAlias = Literal["add", "subtract", "reverse_subtract", "min", "max"]
StencilOperation: TypeAlias = Literal[
    "keep", "zero", "replace", "invert", "increment", "decrement", "increment_wrap", "decrement_wrap"
]
Filter: TypeAlias = Literal["nearest", "linear"]
Wrap: TypeAlias = Literal["clamp", "repeat", "mirror", "border"]
Border: TypeAlias = Literal["transparent", "black", "white"]

_BORDERS = {"transparent": (0, 0, 0, 0), "black": (0, 0, 0, 1), "white": (1, 1, 1, 1)}


class ImageSpec(NamedTuple):
    """Any image may be written, read, and used in every way that its format allows."""

    kind: ImageKind
    format: Format
    width: int
    height: int
    layers: int = 1  # a 3d image's depth; a cube has 6, in the order +x, -x, +y, -y, +z, -z
    levels: int = 1
    stencil: bool = False  # a depth image of one level may also have 8 bits that only targets see

    def extent(self, level: int) -> tuple[int, int, int]:
        """The width, height and layers of one level."""
        if not level:
            return self.width, self.height, self.layers
        layers = max(self.layers >> level, 1) if self.kind == "3d" else self.layers
        return max(self.width >> level, 1), max(self.height >> level, 1), layers


class Surface(NamedTuple):
    """One layer of one level of an image. Drawing to a slice of a 3d one needs `volume_targets`."""

    image: Handle
    level: int = 0
    layer: int = 0


class TargetLayout(NamedTuple):
    """What a pipeline must know of the targets that it draws to."""

    colors: tuple[Format, ...]  # by the location of the fragment output
    depth: bool
    samples: int  # 1 or 4
    stencil: bool = False  # whether the depth image has one


class TargetSpec(NamedTuple):
    """With 4 samples the driver keeps images of its own, and resolves them into the surfaces after
    each pass: the mean in linear light, or sample 0 for integers and depth.
    """

    layout: TargetLayout
    width: int
    height: int
    colors: tuple[Surface, ...]
    depth: Surface | None
    # More need `batches` or `layers`, and are all the layers of array images. A clear goes to every one.
    # So does a draw with `batches`; with `layers`, each primitive goes to the one that its `LAYER` names.
    pictures: int = 1


class Sampler(NamedTuple):
    """`filter` holds within levels and between them. Cubes are seamless."""

    filter: Filter
    wrap: Wrap  # "border" only with the capability `borders`
    compare: bool = False
    border: Border = "transparent"  # never for integers; it has only the channels that the format has
    other_wraps: tuple[Wrap, Wrap] | None = None  # for v and w, only with `wraps_by_axis`
    anisotropy: int = 1  # lowering takes the extra samples, so a driver is only ever given 1

    @property
    def wraps(self) -> tuple[Wrap, Wrap, Wrap]:
        """For u, v and w."""
        return self.wrap, *(self.other_wraps or (self.wrap, self.wrap))

    @property
    def border_color(self) -> tuple[int, int, int, int]:
        return _BORDERS[self.border]


class Program(NamedTuple):
    """Lowered stages, and the resources that they declare, in the order that commands bind them."""

    modules: tuple[Module, ...]  # (vertex, fragment) or (compute,)
    uniform_size: int  # bytes in one record of the uniform block: a multiple of 4, perhaps 0
    buffers: tuple[Variable, ...]
    textures: tuple[Variable, ...]
    images: tuple[Variable, ...]


class Attribute(NamedTuple):
    """How to fetch the vertex input whose location is this one's position. Components are 32-bit."""

    type: Scalar | Vector
    stride: int  # in bytes: a multiple of 4, from 4 to 2048
    per_instance: bool


class Blend(NamedTuple):
    """`operation(source * source factor, destination * destination factor)`, in linear light."""

    source: BlendFactor
    destination: BlendFactor
    source_alpha: BlendFactor
    destination_alpha: BlendFactor
    operation: BlendOperation = "add"
    alpha_operation: BlendOperation = "add"


class Stencil(NamedTuple):
    """A sample passes if `test(reference & read_mask, stored & read_mask)`. One of the three operations then
    changes the bits of `write_mask`, unless the fragment is discarded.
    """

    test: Compare = "always"
    reference: int = 0
    on_pass: StencilOperation = "keep"
    on_fail: StencilOperation = "keep"
    on_depth_fail: StencilOperation = "keep"
    read_mask: int = 255
    write_mask: int = 255


class ColorState(NamedTuple):
    blend: Blend | None
    mask: str  # the channels written, out of "rgba"; empty if the shader has no such output


class PipelineSpec(NamedTuple):
    """Vulkan's conventions hold: y points down, depth runs from 0 to 1, front faces wind
    counter-clockwise in the picture, and flat varyings come from the first vertex. Lines follow
    Bresenham's rule, and strips never restart.
    """

    program: Program
    layout: TargetLayout
    attributes: tuple[Attribute, ...]
    colors: tuple[ColorState, ...]
    topology: Topology
    cull: Literal["back", "front"] | None
    depth_test: Compare | None  # None neither tests nor writes
    depth_write: bool
    depth_bias: tuple[float, float]  # constant and slope; triangles only
    flat_from_last: bool = False  # with the capability `last_vertex`, in place of the first
    stencil: tuple[Stencil, Stencil] | None = None  # for front faces, lines and points; and for back faces
    blend_constant: tuple[float, float, float, float] = (0, 0, 0, 0)  # each from 0 to 1
