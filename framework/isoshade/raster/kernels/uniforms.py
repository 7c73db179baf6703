"""Uniform blocks: the variables that a kernel reads, and the bytes that the host packs for them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from struct import Struct
from typing import Any, TypeVar

from isoshade import ir
from isoshade.lang import ivec2, ivec4, reflection, vec4
from isoshade.raster.kernels.memory import Address

_CODES = {ir.FLOAT: "f", ir.INT: "i", ir.UINT: "I", ir.INT64: "q", ir.UINT64: "Q"}
_Fields = TypeVar("_Fields")


class UniformBlock:
    """Lays members out by the rules of std140."""

    def __init__(self, start: "UniformBlock | None" = None) -> None:
        self.members: list[ir.Variable] = [*start.members] if start else []
        self.size: int = start.size if start else 0
        self._format: str = start._format if start else "="

    def add(self, name: str, type: ir.Type) -> Any:
        size, alignment = ir.padded(type)
        gap = -self.size % alignment
        self.members.append(ir.Variable(name, type, ir.Space.UNIFORM, offset=self.size + gap))
        self.size += gap + size
        codes = f"{size}x" if isinstance(type, ir.Array) else _CODES[ir.scalar_of(type)] * ir.size_of(type)
        self._format += "x" * gap + codes
        return self.members[-1]

    def add_fields(self, cls: type[_Fields]) -> _Fields:
        """An instance of a dataclass, whose every field holds a new member of the field's type."""
        named: Any = fields(cls)  # type: ignore[arg-type]
        return cls(*[self.add(field.name, reflection.type_of(field.type)) for field in named])

    def align(self) -> None:
        """Ends the block at a multiple of 16 bytes, where another layout can follow unchanged."""
        while self.size % 16:
            self.members.append(ir.Variable("padding", ir.INT, ir.Space.UNIFORM, offset=self.size))
            self.size += 4
            self._format += "4x"

    def packer(self) -> Struct:
        """Takes each number of each member in turn."""
        return Struct(self._format)


@dataclass(frozen=True)
class Launch:
    """What one launch of a pipeline's kernels is to do.

    Primitives are known by their serial: their place in the order of the draws that are drawn together.
    """

    region: ivec4  # the box of each picture that is drawn
    tile_shift: ivec2  # log2 of a tile's width and height
    tiles: ivec2  # across and down the region
    visibility: Address  # a key for each sample of the region
    key_flags: Address  # a word for each tile, set if it has any key; 0 if every tile may
    summaries: Address  # of the bins
    leaves: Address
    rows: Address  # of an indirect draw
    vertices: Address  # of a pipeline that shades them beforehand
    row_count: int
    start: int  # the first serial
    end: int
    summary_shift: int  # log2 of the summary words in a bin
    first_picture: int
    width: int  # of the target
    pixels: int  # in each of its pictures
    clears: int  # a bit for each attachment that is cleared first
    finishes: int  # 0 if other pipelines are still to draw to the same visibility keys

    @staticmethod
    def numbers(values: Mapping[str, Any]) -> list[int]:
        """Each number of each field in turn, for packing. A field that is not given is 0."""
        given = [values.get(name, 0) for name in Launch.__annotations__]
        return [number for value in given for number in (value if isinstance(value, tuple) else (value,))]


@dataclass(frozen=True)
class OnlyDraw:
    """The same facts as a table has for each draw, for a launch that has only one."""

    viewport: vec4
    scissor: ivec4
    indices: Address
    first_serial: int
    per_instance: int  # primitives
    first: int  # vertex or index
    first_instance: int


LAUNCH_BLOCK = UniformBlock()
launch = LAUNCH_BLOCK.add_fields(Launch)
ONLY_DRAW_BLOCK = UniformBlock(LAUNCH_BLOCK)
only_draw = ONLY_DRAW_BLOCK.add_fields(OnlyDraw)
