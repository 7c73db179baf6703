"""All that the kernels of one pipeline know at compile time."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from isoshade.backend import Blend, Compare, Stencil
from isoshade.lang import ivec2, uvec4
from isoshade.raster.kernels.memory import Address, local_id
from isoshade.raster.kernels.texels import Codec

# Where a launch finds its draws: one in its uniforms, many in a table, or the commands of an indirect one.
Draws: TypeAlias = Literal["one", "table", "indirect"]


@dataclass(frozen=True)
class Tiling:
    """A workgroup steps across its tile, a block of `width` by `height` pixels at a time."""

    width: int
    height: int
    widest_tile: int
    tallest_tile: int

    @property
    def threads(self) -> int:
        return self.width * self.height

    @property
    def most_pixels(self) -> int:
        return self.widest_tile * self.tallest_tile

    @property
    def is_vector(self) -> bool:
        """Whether a workgroup is the lanes of one vector on a CPU."""
        return self.height == 1

    def thread(self) -> int:
        return local_id.x if self.is_vector else local_id.y * self.width + local_id.x


@dataclass(frozen=True, eq=False)
class Sample:
    number: int
    offset: ivec2  # from the pixel's centre, in sub-pixels


SAMPLES = {
    1: (Sample(0, ivec2(0, 0)),),
    4: tuple(Sample(n, ivec2(*at)) for n, at in enumerate([(-32, -96), (96, -32), (-96, 32), (32, 96)])),
}


@dataclass(frozen=True, eq=False)
class Attachment:
    """A colour or depth image of the target. The samples of a pixel lie together."""

    bit: int  # in `launch.clears`
    codec: Codec
    samples: int
    address: Address  # of the launch's first picture
    clear_texel: uvec4
    output: int | None  # which of the fragment stage's results goes here, if any does
    blend: Blend | None = None
    kept_bits: uvec4 | None = None  # of the channels that are masked, if any are


@dataclass(frozen=True, eq=False)
class Stages:
    """The user's shaders, as functions.

    A vertex is `(position, point size, varyings)`, and varyings are `(*interpolated floats, *flat words)`.
    """

    vertex: Any  # (origin, vertex index, instance index, primitive index) -> vertex
    fragment: Any  # (origin, an input for each lane, flips) -> (discarded, depth, *colours)
    perspective_count: int  # the first of the interpolated floats have perspective, and the rest have none
    interpolated_count: int
    flat_count: int
    has_derivatives: bool
    discards: bool
    writes_depth: bool
    fragment_stores: bool
    centroids: tuple[int, ...]  # which of the interpolated floats are taken there


@dataclass(frozen=True, eq=False)
class Shared:
    """A workgroup's shared memory. Each is a list."""

    total: Any  # of one int
    counts: Any  # of the slots that are set under each summary word of a bin
    marks: Any  # of bits, for the staged primitives that touch each row and each column
    staged: Any
    huge: Any  # of the primitives that the whole workgroup bins
    leaders: Any  # of each sample's least key in a vector's batch, and the number of its primitive


@dataclass(frozen=True, eq=False)
class Variant:
    shape: Any  # the class: `Triangle`, `Line` or `Point`
    corners: int
    is_strip: bool
    is_indexed: bool
    draws: Draws
    rows: Address
    has_vertex_pass: bool
    vertex_bytes: int  # that it saves for each
    is_opaque: bool
    is_binned: bool  # false if the primitives are so few that every tile stages them all, in one batch
    flat_from_last: bool
    cull: Literal["back", "front"] | None
    depth_test: Compare | None
    depth_write: bool
    depth_bias: tuple[float, float]
    samples: tuple[Sample, ...]
    colors: tuple[Attachment, ...]
    depth: Attachment | None
    stencil: Attachment | None  # None unless the pipeline tests it
    stencil_sides: tuple[Stencil, Stencil] | None  # the front and the back
    blend_constant: tuple[float, float, float, float]
    stages: Stages
    tiling: Tiling
    batch: int  # the primitives that a tile stages at once
    shared: Shared
    no_inputs: Any  # () -> zeros, in the form of `shading.inputs_at`

    @property
    def sample_reach(self) -> int:
        return max(abs(part) for sample in self.samples for part in sample.offset)

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return (*self.colors, self.depth) if self.depth else self.colors
