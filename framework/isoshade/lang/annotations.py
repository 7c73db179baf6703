"""What a shader's parameters and fields are annotated with. To a type checker, each is the plain type."""

from enum import Enum
from numbers import Integral
from typing import Annotated, TypeAlias, TypeVar

from isoshade.errors import ShaderError, shown
from isoshade.ir import Builtin, Space
from isoshade.lang.values import ivec3, vec2, vec3, vec4

__all__ = [
    "Barycentric",
    "BatchIndex",
    "Centroid",
    "ClipDistance",
    "Flat",
    "FragCoord",
    "FragDepth",
    "FrontFacing",
    "GenFloat",
    "GlobalId",
    "GroupCount",
    "GroupId",
    "InstanceIndex",
    "Length",
    "LocalId",
    "LocalIndex",
    "Location",
    "NoPerspective",
    "PerInstance",
    "PointCoord",
    "PointSize",
    "Position",
    "PrimitiveIndex",
    "Shared",
    "Uniform",
    "VertexIndex",
]


class InputQualifier(Enum):
    PER_INSTANCE = "per_instance"
    FLAT = "flat"
    LINEAR = "linear"
    CENTROID = "centroid"
    CLIPS = "clips"


class _Numbered:
    _least = 0

    def __init__(self, number: int, /) -> None:
        if not isinstance(number, Integral) or number < self._least:
            name = type(self).__name__
            raise ShaderError(f"{name} takes an int of at least {self._least}, not {shown(number)}")
        self.number: int = int(number)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.number})"


class Location(_Numbered):
    """In `Annotated[T, Location(n)]`: matches an input or output by number instead of by name."""


class Length(_Numbered):
    """In `Annotated[list[T], Length(n)]`: the fixed length of a list."""

    _least = 1


_T = TypeVar("_T")

GenFloat = TypeVar("GenFloat", float, vec2, vec3, vec4)
"""For a helper that takes a float or any float vector, and gives the same."""

Uniform: TypeAlias = Annotated[_T, Space.UNIFORM]
"""One value for a whole draw or kernel run."""
PerInstance: TypeAlias = Annotated[_T, InputQualifier.PER_INSTANCE]
"""An attribute that advances once for each instance."""
Shared: TypeAlias = Annotated[_T, Space.SHARED]
"""Memory that a workgroup shares. It starts as zeros, and the host passes nothing."""
Flat: TypeAlias = Annotated[_T, InputQualifier.FLAT]
"""A varying that takes the first vertex's value."""
NoPerspective: TypeAlias = Annotated[_T, InputQualifier.LINEAR]
"""A varying that is interpolated linearly across the picture."""
Centroid: TypeAlias = Annotated[_T, InputQualifier.CENTROID]
"""A varying that, with 4 samples, is taken inside its triangle even if the pixel's centre is outside."""
ClipDistance: TypeAlias = Annotated[float, InputQualifier.CLIPS]
"""A vertex output, and a varying. Wherever it is below zero, the primitive is cut away."""

Position: TypeAlias = Annotated[vec4, Builtin.POSITION]
"""A vertex's place in clip space. In the fragment stage, the `FragCoord`."""
PointSize: TypeAlias = Annotated[float, Builtin.POINT_SIZE]
"""A vertex output: the width of a point, in pixels."""
FragDepth: TypeAlias = Annotated[float, Builtin.FRAG_DEPTH]
"""A fragment output that replaces its depth."""
VertexIndex: TypeAlias = Annotated[int, Builtin.VERTEX_INDEX]
"""This vertex's number."""
InstanceIndex: TypeAlias = Annotated[int, Builtin.INSTANCE_INDEX]
"""This instance's number, from 0."""
BatchIndex: TypeAlias = Annotated[int, Builtin.BATCH_INDEX]
"""The number of the picture in a batch, or 0 on a plain target."""
FragCoord: TypeAlias = Annotated[vec4, Builtin.FRAG_COORD]
"""The pixel's centre, counted from the top left; then depth, and 1 / w."""
FrontFacing: TypeAlias = Annotated[bool, Builtin.FRONT_FACING]
"""Whether the triangle winds counter-clockwise in the picture."""
PointCoord: TypeAlias = Annotated[vec2, Builtin.POINT_COORD]
"""The place within a point, from (0, 0) at its top left to (1, 1)."""
PrimitiveIndex: TypeAlias = Annotated[int, Builtin.PRIMITIVE_INDEX]
"""The number of the fragment's triangle, line or point, from 0 in each instance of a draw."""
Barycentric: TypeAlias = Annotated[vec3, Builtin.BARYCENTRIC]
"""The share that each corner of the primitive has in this fragment, with perspective. They add up to 1."""
GlobalId: TypeAlias = Annotated[ivec3, Builtin.GLOBAL_ID]
"""This invocation's place in the whole run."""
LocalId: TypeAlias = Annotated[ivec3, Builtin.LOCAL_ID]
"""This invocation's place in its workgroup."""
GroupId: TypeAlias = Annotated[ivec3, Builtin.GROUP_ID]
"""This workgroup's place in the run."""
LocalIndex: TypeAlias = Annotated[int, Builtin.LOCAL_INDEX]
"""This invocation's number in its workgroup, with x counting fastest."""
GroupCount: TypeAlias = Annotated[ivec3, Builtin.GROUP_COUNT]
"""The number of workgroups each way."""
