"""Image formats, by the names that users give them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from isoshade.ir import FLOAT, INT, UINT, Scalar

FormatUse: TypeAlias = Literal["sample", "filter", "draw", "blend", "multisample", "store"]


class Format(NamedTuple):
    name: str
    channels: int
    dtype: str  # numpy's name for one channel as it is stored; see `is_unorm`
    scalar: Scalar  # what a shader sees
    texel_size: int  # in bytes
    srgb: bool = False

    @property
    def is_unorm(self) -> bool:
        """Whether it holds bytes that read as 0 to 1."""
        return self.dtype == "uint8" and self.scalar is FLOAT

    @property
    def narrow_range(self) -> tuple[int, int] | None:
        """The least and the greatest number in a format of 8- or 16-bit integers."""
        bits = 8 * self.texel_size // self.channels
        if self.scalar is FLOAT or bits == 32:
            return None
        return (0, (1 << bits) - 1) if self.scalar is UINT else (-1 << bits - 1, (1 << bits - 1) - 1)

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
        if not self.is_unorm:
            return color[: self.channels]
        if self.srgb:
            color = (
                *(c * 12.92 if c <= 0.0031308 else 1.055 * c ** (1 / 2.4) - 0.055 for c in color[:3]),
                color[3],
            )
        return [int(c * 255 + 0.5) for c in color[: self.channels]]


DEPTH = Format("depth32f", 1, "float32", FLOAT, 4)


def _of_each_size(*kinds: tuple[str, str, Scalar, int]) -> dict[str, Format]:
    """Each kind is a suffix, a dtype, a scalar and the bytes in a channel."""
    return {
        channels + suffix: Format(channels + suffix, len(channels), dtype, scalar, len(channels) * size)
        for suffix, dtype, scalar, size in kinds
        for channels in ("r", "rg", "rgba")
    }


# The basic formats. A driver may declare whatever is in this table, so nothing is ever added to it.
FORMATS: dict[str, Format] = {
    **_of_each_size(
        ("8", "uint8", FLOAT, 1),
        ("16f", "float16", FLOAT, 2),
        ("32f", "float32", FLOAT, 4),
        ("32i", "int32", INT, 4),
        ("32u", "uint32", UINT, 4),
    ),
    "rgba8_srgb": Format("rgba8_srgb", 4, "uint8", FLOAT, 4, srgb=True),
    DEPTH.name: DEPTH,
}
# Those, and the 8- and 16-bit integers. Lowering clamps what shaders write to them.
ALL_FORMATS: dict[str, Format] = FORMATS | _of_each_size(
    ("8i", "int8", INT, 1), ("8u", "uint8", UINT, 1), ("16i", "int16", INT, 2), ("16u", "uint16", UINT, 2)
)
