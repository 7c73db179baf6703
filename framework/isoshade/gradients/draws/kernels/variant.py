"""What the kernels of a draw know at compile time, and the inputs that they have beside the user's."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from isoshade import ir
from isoshade.backend import Blend, Compare
from isoshade.gradients.draws.kernels.library import buffer, uniform
from isoshade.lang import ivec2, ivec4, vec2, vec4

# A shaded vertex has a slot. Slots go by the draw's own order, unless its primitives share them.
Indexing: TypeAlias = Literal["none", "shared", "in order"]

size = uniform("target size", ivec2)
pictures = uniform("pictures", int)
# A large batch is taken in rounds, and only the pictures from x up to y have slots.
in_round = uniform("pictures in the round", ivec2)
viewport = uniform("viewport", vec4)  # as the rasteriser has it
scissor = uniform("scissor", ivec4)  # a box
centre = uniform("centre", vec2)  # where a pixel is shaded; 0 unless the target stands for one sample
first = uniform("first", int)  # vertex or index
slots = uniform("slots", int)  # in an instance
instances = uniform("instances", int)
# A serial numbers a primitive among those of all the draws of a pass.
first_serial = uniform("first serial", int)
per_instance = uniform("primitives", int)
first_overlay = uniform("first overlay", int)  # the serial of the next draw that ignores depth

indices = buffer("index list", ir.INT)
serials = buffer("serials", ir.INT)  # of the last primitive that was drawn to each pixel, or -1
depths = buffer("depths")
# For each slot: the position, the size of a point, the float varyings, and the snapped x and y.
vertices = buffer("vertices", ir.Vector(ir.FLOAT, 4))
# Zeros, which are added to those of its floats that vary. Only their adjoint is ever stored.
changes = buffer("changes")
vertex_words = buffer("vertex words", ir.INT)  # the other varyings
edges = buffer("edges", ir.INT)  # for each strip of pixels, a mask of those that may pull
depth_pulls = buffer("depth pulls")  # the adjoint that intersections give to a depth from the shader
# A kernel stores the product of its outputs with their adjoints here, so its one seed is 1.
loss = buffer("loss")


@dataclass(frozen=True, eq=False)
class Stages:
    vertex: Any  # (picture, vertex index, instance index) -> (position, point size, varyings)
    fragment: Any  # (picture, an input for each lane, flips) -> (depth, *colours), each a vec4
    perspective_count: int  # each of these three counts takes in the one before
    interpolated_count: int
    float_count: int
    word_count: int
    has_derivatives: bool
    is_continuous: bool  # whether primitives that share a vertex and flat varyings have one colour there
    discards: bool
    writes_depth: bool


@dataclass(frozen=True, eq=False)
class Output:
    """An image of the target that has an adjoint."""

    place: int  # among the outputs
    result: int  # which of the fragment stage's results goes there; 0 is depth
    channels: int
    mask: vec4  # 1 for each channel that is written
    is_unorm: bool
    blend: Blend | None
    blend_constant: vec4
    start: Any  # the uniform that says where the target's pixels lie in the adjoint
    adjoint: Any  # of the image just after this draw
    last_adjoint: Any  # of the image as it was read, and then its pixels at that time
    last_colors: Any


@dataclass(frozen=True, eq=False)
class Variant:
    stages: Stages
    corners: int
    is_strip: bool
    indexing: Indexing
    flat_from_last: bool
    gl_clip_space: bool
    flips_y: bool
    depth_test: Compare | None
    depth_write: bool
    varies: tuple[bool, ...] = ()  # for each float of a vertex, whether the active inputs change it
    outputs: tuple[Output, ...] = ()
    has_depth_pulls: bool = False
    # It takes each corner's first word, and then an amount for each of the corners' moving floats.
    add_to_vertices: Any = None

    @property
    def header(self) -> int:
        """The floats of a vertex that come before its varyings."""
        return 5 if self.corners == 1 else 4

    @property
    def floats(self) -> int:
        return self.header + self.stages.float_count

    @property
    def vectors(self) -> int:
        """Of a vertex, with its snapped x and y."""
        return (self.floats + 2 + 3) // 4

    @property
    def changes(self) -> tuple[int, ...]:
        """The numbers of the floats of a vertex that vary."""
        return tuple(number for number, varies in enumerate(self.varies) if varies)

    @property
    def moving(self) -> tuple[int, ...]:
        """Those of them that are in its header."""
        return tuple(number for number in self.changes if number < self.header)
