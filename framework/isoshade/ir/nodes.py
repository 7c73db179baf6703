"""The IR: a typed, structured statement tree. Nodes are immutable and compare by identity.

Expressions are pure trees, so a back end may evaluate their parts in any order, or both sides of a
choice. Sharing a value takes a local variable. A call to a function with effects (a store outside
its locals, an atomic, a barrier, a discard) is only ever an `Invoke` statement.

Front ends make every conversion and splat explicit, and leave no statement after one that jumps.
`isoshade.compiler` then narrows a module to what "Once lowered" says below: all that back ends see.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from isoshade.errors import Span
from isoshade.ir.records import by_identity
from isoshade.ir.types import Type

Stage: TypeAlias = Literal["vertex", "fragment", "compute"]

# A scalar, or a tuple with one value for each of `parts_of(type)`. Floats are exact in float32.
Value: TypeAlias = "bool | int | float | tuple[Value, ...]"


def numbers_in(value: Value) -> Iterator[float]:
    """The numbers of a constant's value, in order."""
    if isinstance(value, tuple):
        for part in value:
            yield from numbers_in(part)
    else:
        yield value


class Space(Enum):
    """Where a variable lives. All but `LOCAL` are listed in `Module.variables`."""

    LOCAL = "local"  # a parameter, or a local of the one function that names it; zero at each call
    PRIVATE = "private"  # one for each invocation; starts as zero
    CONSTANT = "constant"  # a read-only table holding `value`
    INPUT = "input"  # an attribute, varying or built-in; read-only
    OUTPUT = "output"  # a varying, colour or built-in; may be read back; starts as zero
    UNIFORM = "uniform"  # one read-only value for a draw; `value` is its default, if it has one
    STORAGE = "storage"  # a buffer: an `Array` of no length
    SHARED = "shared"  # one for each workgroup; lowering adds the code that zeroes it
    TEXTURE = "texture"
    IMAGE = "image"


class Builtin(Enum):
    """An input or output that the pipeline supplies or consumes."""

    VERTEX_INDEX = "vertex_index"  # int
    INSTANCE_INDEX = "instance_index"  # int, from 0
    BATCH_INDEX = "batch_index"  # int, in both stages: the number of the picture in a batch
    LAYER = "layer"  # int, vertex output that only lowering adds: the picture to draw the primitive to
    POSITION = "position"  # vec4, vertex output
    POINT_SIZE = "point_size"  # float, vertex output; once lowered, there exactly when drawing points
    FRAG_COORD = "frag_coord"  # vec4
    FRONT_FACING = "front_facing"  # bool
    POINT_COORD = "point_coord"  # vec2, (0, 0) at the top left
    PRIMITIVE_INDEX = "primitive_index"  # int, fragment input: from 0 in each instance of a draw
    BARYCENTRIC = "barycentric"  # vec3, fragment input: the share of each corner, with perspective
    FRAG_DEPTH = "frag_depth"  # float, fragment output
    LOCAL_ID = "local_id"  # ivec3
    GROUP_ID = "group_id"  # ivec3
    # Lowering derives these from the two above.
    GLOBAL_ID = "global_id"  # ivec3
    LOCAL_INDEX = "local_index"  # int
    GROUP_COUNT = "group_count"  # ivec3


@by_identity
class Variable:
    """Names are the author's: any text, and not unique. Code targets make them legal and distinct.

    Once lowered:
    - Inputs and outputs are built-ins, or numeric scalars and vectors with a `location`. A varying
      has the same name, location and interpolation in both stages; integer ones are flat.
    - Uniforms are numeric scalars and vectors, or arrays of numeric 4-vectors that are only ever
      indexed. They are the members of one std140 block at binding 0: every stage lists them all,
      in order of `offset`, with no gaps but those that std140 makes.
    - Storage elements are numeric scalars, 2-vectors or 4-vectors, so there is no padding.
    - Storage, textures and images have a `binding`, unique in the program and counted from 1.

    Storage with an `address` has no binding. Its elements start at the device address which that
    `UINT64` holds at the time of each access, a multiple of an element's size. It is a private, a
    uniform, or a local of the one function that uses the storage.
    Several such variables may view one buffer, and an element may lie more than 2**31 bytes in.
    If one is not `written`, nothing stores to its memory during the dispatch.
    """

    name: str
    type: Type
    space: Space = Space.LOCAL
    span: Span | None = None
    builtin: Builtin | None = None
    location: int | None = None
    interpolation: Literal["smooth", "linear", "flat"] = "smooth"  # "linear" ignores perspective
    per_instance: bool = False
    value: Value | None = None
    offset: int | None = None  # in bytes
    binding: int | None = None
    written: bool = False  # storage and images, set by lowering: whether the program stores to it
    address: Variable | None = None
    zeroed: bool = True  # False for one that is assigned before it is read, so needs no zero
    centroid: bool = False  # a varying that is taken at a covered place in the pixel, if it has 4 samples
    clips: bool = False  # a vertex output of floats, which cut away what is below 0; gone once lowered


@by_identity
class Constant:
    type: Type
    value: Value
    span: Span | None = None


@by_identity
class Load:
    """A variable's value. With `Field`, `Index` and `Swizzle` around it, it is also a place."""

    type: Type
    variable: Variable
    span: Span | None = None


@by_identity
class Operation:
    """A row of the table of operations. Once lowered, one of `PRIMITIVES`."""

    type: Type
    name: str
    arguments: tuple[Expression, ...]
    span: Span | None = None


@by_identity
class Construct:
    """A composite, from one argument for each of `parts_of(type)`.

    A vector may also take vectors of its scalar that add up to its size, or one scalar to repeat.
    """

    type: Type
    arguments: tuple[Expression, ...]
    span: Span | None = None


@by_identity
class Swizzle:
    """Components of a vector: a scalar if there is one. In a place it is outermost, with no repeats."""

    type: Type
    base: Expression
    components: tuple[int, ...]
    span: Span | None = None


@by_identity
class Index:
    """An element, column or component of any expression, by an `int` that counts from 0.

    Out of range, a store to storage does nothing and all else uses the nearest element.
    Once lowered, the index is always in range.
    """

    type: Type
    base: Expression
    index: Expression
    span: Span | None = None


@by_identity
class Field:
    type: Type
    base: Expression
    number: int
    span: Span | None = None


@by_identity
class Length:
    """The number of elements in a storage variable, as an `int`. Gone once lowered."""

    type: Type
    variable: Variable
    span: Span | None = None


@by_identity
class Call:
    """The result of a function that has no effects. Arguments are copied in."""

    type: Type
    function: Function
    arguments: tuple[Expression, ...]
    span: Span | None = None


TextureMethod: TypeAlias = Literal[
    "sample", "bias", "level", "gradient", "compare", "fetch", "size", "load", "blends", "stretch"
]


@by_identity
class TextureRead:
    """A question put to a texture or image variable.

    `at` has 2 components for 2d, else 3; an array's layer is the third.

    | method   | arguments               | notes                                                   |
    |----------|-------------------------|---------------------------------------------------------|
    | sample   | at                      | once lowered, in the fragment stage only; else level 0  |
    | bias     | at, float               | fragment stage only                                     |
    | level    | at, float               |                                                         |
    | gradient | at, d(at)/dx, d(at)/dy  | an array's gradients have 2 components                  |
    | compare  | at, float               | the filtered share of level 0 where float <= texel      |
    | fetch    | integer at, int level   | not for cubes; lowering clamps both arguments           |
    | size     | int level               | ivec2 (2d, cube) or ivec3; an image takes no argument   |
    | load     | integer at              | images only; lowering clamps it                         |
    | blends   | none                    | whether sampling mixes two levels; lowering removes it  |
    | stretch  | none                    | the sampler's anisotropy, a float; lowering removes it  |
    """

    type: Type
    method: TextureMethod
    variable: Variable
    arguments: tuple[Expression, ...]
    span: Span | None = None


Expression: TypeAlias = (
    Constant | Load | Operation | Construct | Swizzle | Index | Field | Length | Call | TextureRead
)


@by_identity
class Assign:
    place: Expression
    value: Expression
    span: Span | None = None


@by_identity
class Invoke:
    """Calls a function for its effects, and keeps any result in a local."""

    function: Function
    arguments: tuple[Expression, ...]
    result: Variable | None = None
    span: Span | None = None


AtomicKind: TypeAlias = Literal["add", "min", "max", "and", "or", "xor", "exchange", "compare_exchange"]


@by_identity
class Atomic:
    """Updates an int or uint place in storage or shared memory, and keeps its old value in a local.

    There is one argument, or (expected, new) for `compare_exchange`.
    A `UINT64` in storage has every kind but `and`, `or` and `xor`.
    A float has only `add`. Once lowered, its place is the int or uint that holds its bits.
    The place may also be component 0 of a `load` from an image of one 32-bit integer: see `texel_of`.
    """

    kind: AtomicKind
    place: Expression
    arguments: tuple[Expression, ...]
    result: Variable
    span: Span | None = None


@by_identity
class ImageStore:
    """Stores a 4-vector. Lowering skips a store that is out of range."""

    variable: Variable
    at: Expression
    value: Expression
    span: Span | None = None


@by_identity
class If:
    condition: Expression
    then: Block
    otherwise: Block = ()
    span: Span | None = None


@by_identity
class Loop:
    """C's `for (; condition; step) body`. `continue` goes to `step`, which assigns locals and privates."""

    condition: Expression
    body: Block
    step: tuple[Assign, ...] = ()
    span: Span | None = None
    most_rounds: int | None = None  # a bound that its maker knows, though the code may not show it


@by_identity
class Jump:
    """`discard` ends the invocation and drops its fragment."""

    kind: Literal["break", "continue", "discard"]
    span: Span | None = None


@by_identity
class Return:
    """One that `retires` is all of an `If` at the top of a kernel's entry, and a barrier follows.
    Lowering lets such an invocation run on, storing nothing, so that the barrier is not left waiting.
    """

    value: Expression | None = None
    span: Span | None = None
    retires: bool = False


@by_identity
class Barrier:
    """Waits for the workgroup, and makes its stores to shared memory, storage and images visible to it."""

    span: Span | None = None
    shared_only: bool = False  # a hint that only the stores to shared memory need be


Statement: TypeAlias = Assign | Invoke | Atomic | ImageStore | If | Loop | Jump | Return | Barrier
Block: TypeAlias = tuple[Statement, ...]


@by_identity
class Function:
    """No recursion. Parameters are locals and may be assigned; resources are never parameters.

    With a `result`, no path reaches the end of the body. Unless it is `exact`, a back end may fuse
    and reorder its float operations.
    """

    name: str
    parameters: tuple[Variable, ...]
    result: Type | None
    body: Block
    span: Span | None = None
    exact: bool = True


@by_identity
class Module:
    """One stage. `entry` has no parameters or result; the functions are those that it reaches.

    `variables` includes inputs that are declared but never read. A fragment output named `""`
    goes to the target's only colour image; others go by `location` if they have one, else by name.
    """

    name: str
    stage: Stage
    variables: tuple[Variable, ...]
    entry: Function
    workgroup: tuple[int, int, int] | None = None  # None leaves the choice to lowering
    span: Span | None = None
    unused: frozenset[str] = frozenset()  # inputs left out of `variables`: the host may pass them, or not
    members: frozenset[str] = frozenset()  # each `instance.name` whose input is plain `name`
    pads_attributes: bool = False  # whether a vector may be given short, to end as (0, 0, 0, 1) does
    flat_follows_api: bool = False  # whether, in OpenGL's clip space, its flat inputs take the last vertex


@runtime_checkable
class Shader(Protocol):
    """What a front end hands to users, and they to `pipeline`, `kernel` or `compile`."""

    def to_ir(self) -> Module:
        """Compiles the source as it stands now, or raises `ShaderError`."""


@by_identity
class Prebuilt:
    """A `Shader` that is already in the IR."""

    module: Module

    def to_ir(self) -> Module:
        return self.module
