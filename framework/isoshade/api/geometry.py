"""What a draw runs over."""

from dataclasses import dataclass, field
from typing import Any

from isoshade.api.checks import whole
from isoshade.errors import Error
from isoshade.lang import struct


@struct
class DrawCommand:
    """One draw of `Geometry(indirect=...)`, which a kernel can write. `count` is of vertices or indices."""

    count: int
    instances: int
    first: int


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Geometry:
    """Counts that are left out are the lengths of the attributes.

    `indices` is a buffer or an array of any shape; `vertices` and `first` then count indices.
    `indirect` is a buffer or an array of `DrawCommand`, which gives the counts for one draw each.
    """

    vertices: int | None = field(default=None, kw_only=False)
    indices: object = None
    instances: int | None = None
    first: int = 0
    indirect: object = None

    def __post_init__(self) -> None:
        for name, count in ("vertices", self.vertices), ("instances", self.instances), ("first", self.first):
            if count is not None or name == "first":
                object.__setattr__(self, name, whole(count, f"`{name}`"))
        if self.indirect is not None and (self.vertices, self.instances, self.first) != (None, None, 0):
            raise Error("`indirect` gives the counts, so leave out `vertices`, `instances` and `first`")

    @property
    def _token(self) -> object:
        """Raises AttributeError if it holds an array, which may change, so that no plan is kept for it."""
        indices: Any = self.indices
        return self._token_with(indices is not None and indices._token)

    def _token_with(self, indices: object) -> object:
        indirect: Any = self.indirect
        return self.vertices, self.instances, self.first, indices, indirect is not None and indirect._token
