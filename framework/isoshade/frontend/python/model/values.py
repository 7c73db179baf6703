"""What a Python expression evaluates to while compiling."""

from __future__ import annotations

import sys
from collections.abc import Callable, Container, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from isoshade import ir
from isoshade.frontend.python import limits
from isoshade.frontend.python.model.kinds import Flavor, Kind, a
from isoshade.lang import reflection, uint

if TYPE_CHECKING:
    from isoshade.frontend.python.model.definition import Definition
    from isoshade.frontend.python.model.foresight import Foresight


@dataclass(slots=True, eq=False)
class Static:
    """A Python object. If it can be changed, it belongs to the program outside the shader."""

    obj: Any
    name: str = "table"


@dataclass(slots=True, eq=False)
class Runtime:
    expression: ir.Expression
    kind: Kind
    depth: int = 0  # of the operations in the expression


@dataclass(slots=True, eq=False)
class Pack:
    """A new tuple, list or dict of keywords, whose items are still apart and may be of any sort."""

    items: tuple[Value, ...]
    flavor: Flavor | Literal["dict"] = "tuple"
    names: tuple[str, ...] = ()
    size: int = field(init=False)  # counts the items of nested packs too

    def __post_init__(self) -> None:
        self.size = sum([item.size if isinstance(item, Pack) else 1 for item in self.items])
        limits.ELEMENTS.check(self.size)


@dataclass(slots=True, eq=False)
class ResourceValue:
    """A buffer, shared memory, texture or image: it is named, and never copied."""

    variable: ir.Variable
    kind: Kind | None  # of what it stores; None for textures and images


@dataclass(slots=True, eq=False)
class Closure:
    """A Python function, with the scope that it was defined in."""

    definition: Definition
    scope: NameScope
    defaults: dict[str, Value]
    declared: Mapping[str, Kind | None]  # by its annotations, with "return"
    outdated_by: str | None = None  # a name in `scope` that its owner may since have rebound


@dataclass(slots=True, eq=False)
class Method:
    owner: Value
    function: Any


@dataclass(slots=True, eq=False)
class LoopItems:
    """What a loop reads: a run-time `range`, or an iterator, which is used up where it is made."""

    length: Callable[[], Value]
    item: Callable[[Value], Value]
    sources: tuple[Value, ...] = ()  # the sequences that it reads
    bounds: tuple[Value, Value, Value] | None = None  # a range's start, stop and step


Value: TypeAlias = Static | Runtime | Pack | ResourceValue | Closure | Method | LoopItems

NONE, TRUE, FALSE = Static(None), Static(True), Static(False)


@dataclass(slots=True, eq=False)
class KnownVariable:
    """A variable whose value is known at this point, or is known to be an int still."""

    value: Static | Runtime
    variable: Runtime
    as_int: Runtime | None = None  # holds the exact value of a variable that will become a float


@dataclass(slots=True, eq=False)
class Cell:
    """A variable that inner functions assign with `nonlocal`. They share it as they would a list of one."""

    box: Runtime
    foresight: Foresight  # of the function that it belongs to


class Varies(Enum):
    """Why a name that is bound has no value."""

    VARIES = "varies"  # it is a compile-time value that is not the same on every path
    FAILED = "failed"  # its assignment was an error


VARIES, FAILED = Varies.VARIES, Varies.FAILED
Binding: TypeAlias = Value | KnownVariable | Cell | Varies


@dataclass(slots=True, eq=False)
class NameScope:
    """Names, inside `parent`, or else inside the cells and globals of `function`."""

    function: FunctionType
    parent: NameScope | None = None
    names: dict[str, Binding | None] = field(default_factory=dict)
    own: Container[str] = ()
    rebound: Container[str] = ()

    def owner(self, name: str) -> NameScope | None:
        scope: NameScope | None = self
        while scope is not None and name not in scope.own:
            scope = scope.parent
        return scope


def _numpy_class(name: str) -> Any:
    """A class of numpy's, for `isinstance`. It matches nothing until numpy has been imported."""
    return getattr(sys.modules.get("numpy"), name, ())


def is_ndarray(obj: object) -> bool:
    return isinstance(obj, _numpy_class("ndarray"))


def is_plain_dtype(dtype: Any) -> bool:
    """Whether numpy's arithmetic on a dtype is also a shader's."""
    return dtype.kind == "f" or dtype in ("int32", "int64", "uint32")


def lift(obj: Any, name: str = "table") -> Static:
    """A Python object as a value. numpy's scalars become Python's."""
    if issubclass(type(obj), _numpy_class("generic")) and (is_plain_dtype(obj.dtype) or obj.dtype == bool):
        obj = uint(obj.item()) if obj.dtype == "uint32" else obj.item()
    return Static(obj, name)


def scalar_kind(obj: object) -> ir.Scalar | None:
    if isinstance(obj, float):
        return ir.FLOAT
    if isinstance(obj, bool):
        return ir.BOOL
    if isinstance(obj, uint):
        return ir.UINT
    return ir.INT if isinstance(obj, int) else None


def is_none(value: Value | None) -> bool:
    return isinstance(value, Static) and value.obj is None


def is_uint(value: Value) -> bool:
    if isinstance(value, Static):
        return isinstance(value.obj, uint)
    return isinstance(value, Runtime) and value.kind is ir.UINT


def is_literal(value: Value) -> bool:
    """Whether `value` can adopt uint: it is a plain int that is known, or a choice among them."""
    match value:
        case Runtime(kind=ir.INT, expression=ir.Operation(name="select", arguments=(_, *choices))):
            return all(is_literal(computed(choice, ir.INT)) for choice in choices)
    return isinstance(value, Static) and type(value.obj) is int


def computed(expression: ir.Expression, kind: Kind, depth: int = 0) -> Value:
    """An expression as a value: a compile-time one if it is a constant number."""
    if isinstance(expression, ir.Constant) and isinstance(kind, ir.Scalar) and kind.bits != 64:
        return Static(reflection.python_value(kind, expression.value))
    return Runtime(expression, kind, depth)


def load(variable: ir.Variable, kind: Kind) -> Runtime:
    return Runtime(ir.Load(variable.type, variable, variable.span), kind)


def as_static(value: Value) -> Static | None:
    """`value` as one Python object, if all of it is known."""
    if isinstance(value, Pack) and value.flavor != "dict":
        items = [item.obj for item in map(as_static, value.items) if item]
        if len(items) == len(value.items):
            return Static(tuple(items) if value.flavor == "tuple" else items)
    return value if isinstance(value, Static) else None


def key_of(value: Binding | None) -> Hashable:
    """A key that is equal for values that one compiled helper can serve. It holds ids: keep the objects."""
    match value:
        case Runtime():
            path, base = [], value.expression
            while isinstance(base, ir.Field | ir.Index):
                step = base.number if isinstance(base, ir.Field) else base.index
                path.append(step.value if isinstance(step, ir.Constant) else step)
                base = base.base
            outside = isinstance(base, ir.Load) and base.variable.space is not ir.Space.LOCAL
            return (ir.root_of(base), *path) if outside else value.kind
        case Static(obj=obj):
            if isinstance(obj, int | str | range):
                return id(type(obj)), obj
            return (id(type(obj)), obj.hex()) if isinstance(obj, float) else id(obj)
        case Pack():
            return value.flavor, value.names, *map(key_of, value.items)
        case ResourceValue():
            return value.variable
        case Cell():
            return id(value.foresight), value.box.kind
        case Method():
            return value.function, key_of(value.owner)
        case Closure():
            held = (*value.scope.names.values(), *value.defaults.values())
            return value.definition, value.scope.function, value.outdated_by, *map(key_of, held)
    return value


def describe(value: Value) -> str:
    """What a value is, for a message."""
    match value:
        case Runtime():
            return a(value.kind)
        case Pack():
            return a(f"{value.flavor} of {len(value.items)}" if value.items else f"empty {value.flavor}")
        case ResourceValue():
            return a(value.kind or value.variable.type)
        case LoopItems():
            return "a run-time range" if value.bounds else "an iterator"
        case Static(obj=None):
            return "None"
        case Static(obj=type() | ModuleType() as obj):
            return f"the {'class' if isinstance(obj, type) else 'module'} `{obj.__name__}`"
        case Static(obj=obj) if not callable(obj):
            return (
                "a numpy array"
                if is_ndarray(obj)
                else a("float" if isinstance(obj, float) else type(obj).__name__)
            )
    return "a function"
