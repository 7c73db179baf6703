"""Image formats, by the names that users give them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from isoshade.ir import FLOAT, INT, UINT, Scalar

FormatUse: TypeAlias = Literal["sample", "filter", "draw", "blend", "multisample", "store"]


class Format(NamedTuple):
    name: str
    channels: int
    dtype: str  # numpy's name for one channel as it is stored; "uint8" reads as 0..1
    scalar: Scalar  # what a shader sees
    texel_size: int  # in bytes
    srgb: bool = False

    @property
    def uses(self) -> frozenset[FormatUse]:
        """All that a driver could declare for it."""
        uses: set[FormatUse] = {"sample", "draw", "multisample"}
        if self.scalar is FLOAT and self != DEPTH:
            uses |= {"filter", "blend"}
        if self != DEPTH and not self.srgb:
            uses.add("store")
        return frozenset(uses)

    def encode(self, color: Sequence[float]) -> Sequence[float]:
        """The numbers that are stored for a linear colour in range, one for each channel."""
        if self.dtype != "uint8":
            return color[: self.channels]
        if self.srgb:
            color = (
                *(c * 12.92 if c <= 0.0031308 else 1.055 * c ** (1 / 2.4) - 0.055 for c in color[:3]),
                color[3],
            )
        return [int(c * 255 + 0.5) for c in color[: self.channels]]


DEPTH = Format("depth32f", 1, "float32", FLOAT, 4)

FORMATS: dict[str, Format] = {
    format.name: format
    for format in (
        *(
            Format(channels + suffix, len(channels), dtype, scalar, len(channels) * size)
            for suffix, dtype, scalar, size in (
                ("8", "uint8", FLOAT, 1),
                ("16f", "float16", FLOAT, 2),
                ("32f", "float32", FLOAT, 4),
                ("32i", "int32", INT, 4),
                ("32u", "uint32", UINT, 4),
            )
            for channels in ("r", "rg", "rgba")
        ),
        Format("rgba8_srgb", 4, "uint8", FLOAT, 4, srgb=True),
        DEPTH,
    )
}
