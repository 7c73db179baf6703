"""What a draw runs over."""

from dataclasses import dataclass, field

from isoshade.api.checks import whole
from isoshade.errors import Error
from isoshade.lang import struct
from isoshade.operations import INT_MAX


@struct
class DrawCommand:
    """One draw of `Geometry(indirect=...)`, which a kernel can write. `count` is of vertices or indices."""

    count: int
    instances: int
    first: int


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Geometry:
    """Counts that are left out are the lengths of the attributes.

    `indices` is a buffer or an array, flat or in rows of whole primitives. `vertices` and `first` then
    count indices. `indirect` is a buffer or an array of `DrawCommand`, each with the counts of one draw.
    """

    vertices: int | None = field(default=None, kw_only=False)
    indices: object = None
    instances: int | None = None
    first: int = 0
    indirect: object = None

    def __post_init__(self) -> None:
        for name, count in ("vertices", self.vertices), ("instances", self.instances), ("first", self.first):
            if (type(count) is not int or not 0 <= count <= INT_MAX) and (
                count is not None or name == "first"
            ):
                object.__setattr__(self, name, whole(count, f"`{name}`"))
        if self.indirect is not None and (self.vertices, self.instances, self.first) != (None, None, 0):
            raise Error("`indirect` gives the counts, so leave out `vertices`, `instances` and `first`")
