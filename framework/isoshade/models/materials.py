"""What a surface is made of, in glTF's metallic-roughness terms."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

import isoshade as iso

Wrap: TypeAlias = Literal["clamp", "repeat", "mirror"]

MAPS = ("color_map", "metallic_roughness_map", "normal_map", "occlusion_map", "emissive_map")


@dataclass(frozen=True, eq=False)
class Map:
    """A picture and how it is sampled. `image` is anything that `device.texture` takes.

    A colour map may have a list of pictures of one size, from which each drawn picture chooses.
    """

    image: Any
    _: KW_ONLY
    wrap: Wrap | tuple[Wrap, Wrap] = "repeat"
    filter: Literal["linear", "nearest"] = "linear"
    mipmaps: bool = True
    uv_set: int = 0
    transform: ArrayLike = ((1, 0, 0), (0, 1, 0))  # takes (u, v, 1) to the place in the picture

    def __post_init__(self) -> None:
        if self.uv_set not in (0, 1):
            raise iso.Error(f"a map's uv_set must be 0 or 1, not {self.uv_set!r}")
        if np.shape(self.transform) != (2, 3):
            raise iso.Error(f"a map's transform must be a 2x3 matrix, not {self.transform!r}")

    @property
    def images(self) -> Sequence[Any]:
        return self.image if isinstance(self.image, list | tuple) else [self.image]


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """Colours are linear, and each map multiplies its factor. A map is a `Map`, or just its picture."""

    color: Sequence[float] | NDArray[Any] = (1, 1, 1, 1)
    metallic: float = 0
    roughness: float = 0.6
    emissive: Sequence[float] | NDArray[Any] = (0, 0, 0)
    color_map: Any = None
    metallic_roughness_map: Any = None  # roughness is green, and metalness is blue
    normal_map: Any = None
    occlusion_map: Any = None
    emissive_map: Any = None
    normal_scale: float = 1
    occlusion_strength: float = 1
    alpha: Literal["opaque", "mask", "blend"] = "opaque"
    alpha_cutoff: float = 0.5
    double_sided: bool = True
    unlit: bool = False

    def __post_init__(self) -> None:
        if self.alpha not in ("opaque", "mask", "blend"):
            raise iso.Error(f"a material's alpha must be 'opaque', 'mask' or 'blend', not {self.alpha!r}")
        if np.shape(self.color) not in ((3,), (4,)) or max(self.color) > 1:
            raise iso.Error(f"a material's color must be 3 or 4 numbers from 0 to 1, not {self.color!r}")

    @property
    def maps(self) -> dict[str, Map]:
        given = {name: getattr(self, name) for name in MAPS}
        return {name: x if isinstance(x, Map) else Map(x) for name, x in given.items() if x is not None}


def srgb_to_linear(levels: NDArray[Any]) -> NDArray[Any]:
    """Decodes colours from 0 to 1. A fourth channel is alpha, which is never encoded."""
    linear = np.where(levels <= 0.04045, levels / 12.92, ((abs(levels) + 0.055) / 1.055) ** 2.4)
    linear[..., 3:] = levels[..., 3:]
    return linear
