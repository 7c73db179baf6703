"""Assignment to names, to parts of values, and to several targets at once."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import arithmetic, attributes
from isoshade.frontend.python.calls.annotations import conform
from isoshade.frontend.python.model import data, kinds, names, order, sequences
from isoshade.frontend.python.model.definition import names_in, root_node
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import StructKind
from isoshade.frontend.python.model.values import Pack, ResourceValue, Runtime, Static, Value, describe
from isoshade.frontend.python.syntax.expressions import annotated
from isoshade.lang import reflection

Bind = Callable[[str, Value], None]


def assign(frame: PythonFrame, node: ast.Assign) -> None:
    if len(node.targets) == 1 and isinstance(node.targets[0], ast.Tuple | ast.List):
        frame.wanted_generator = node.value
    value = frame.evaluate(node.value)
    if len(node.targets) > 1:
        value = order.save(frame, value)
    for target in node.targets:
        store(frame, target, value)


def annotated_assign(frame: PythonFrame, node: ast.AnnAssign) -> None:
    kind = annotated(frame, node.annotation)
    if isinstance(node.target, ast.Name) and kind and (kind is ir.UINT or not node.value):
        with frame.at(node.target):
            names.declare(frame, node.target.id, kind)
    if node.value:
        value = frame.evaluate(node.value)
        with frame.at(node.value):
            value = conform(frame, value, kind)
        store(frame, node.target, value)


def augmented_assign(frame: PythonFrame, node: ast.AugAssign) -> None:
    target, op = node.target, type(node.op)
    start = frame.mark()
    place = None if isinstance(target, ast.Name) else _place(frame, target, [], again=True)
    left = [place or frame.evaluate(target)]
    if (place and isinstance(place.kind, kinds.Items)) or _is_list(frame, left[0]):
        raise ShaderError(
            "this would change a list in place, and a list has a fixed length",
            help="assign to its elements, or make a new list under a new name",
        )
    right = order.after(frame, left, node.value)
    in_place = f"__i{arithmetic.OPERATORS[op][1]}__"
    if isinstance(old := left[0], Static) and hasattr(old.obj, in_place) and not arithmetic.struct_class(old):
        raise ShaderError(
            f"in Python this would change {describe(old)} that is defined outside the shader",
            help="write it out in full, as in `a = a | b`",
        )
    value = arithmetic.special(frame, in_place, left[0], right) or arithmetic.binary(
        frame, op, left[0], right
    )
    if place:
        _store_part(frame, place, value, start)
    else:
        store(frame, target, value)


def _is_list(frame: PythonFrame, value: Value) -> bool:
    if isinstance(value, Pack):
        return value.flavor == "list"
    return kinds.flavor_of(data.kind_if_data(frame, value) or ir.INT) in ("list", "ndarray")


def store(frame: PythonFrame, target: ast.expr, value: Value, bind: Bind | None = None) -> None:
    """`target = value`. Names are bound as locals, unless `bind` does it."""
    with frame.at(target):
        if isinstance(target, ast.Name):
            (bind or partial(names.bind, frame))(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            _unpack(frame, target, value, bind)
        else:
            start, earlier = frame.mark(), [value]
            place = _place(frame, target, earlier)
            _store_part(frame, place, earlier[0], start)


def _unpack(frame: PythonFrame, target: ast.Tuple | ast.List, value: Value, bind: Bind | None) -> None:
    data.refuse_optional(value)
    if (kind := data.kind_if_data(frame, value)) and not kinds.has_items(kind):
        raise ShaderError(f"{describe(value)} cannot be unpacked")
    items, targets = sequences.items_of(frame, value, "unpacking"), list(target.elts)
    stars = [position for position, each in enumerate(targets) if isinstance(each, ast.Starred)]
    if len(items) < len(targets) - len(stars) or (not stars and len(items) > len(targets)):
        raise ShaderError(f"cannot unpack {len(items)} values into {len(targets)} targets")
    for star in stars:
        end = len(items) - len(targets) + star + 1
        items[star:end] = [Pack(tuple(items[star:end]), "list")]
    if bind is None:
        for position in range(1, len(items)):  # the right side comes first
            if _disturbs(frame, targets[:position], items[position]):
                items[position] = order.keep(frame, items[position], "value")
    for each, item in zip(targets, items, strict=True):
        store(frame, each.value if isinstance(each, ast.Starred) else each, item, bind)


def _disturbs(frame: PythonFrame, targets: Sequence[ast.expr], value: Value) -> bool:
    """Whether storing to `targets` could change `value`."""
    if isinstance(value, Static):
        return False
    if not isinstance(value, Runtime) or not all(isinstance(target, ast.Name) for target in targets):
        return True
    bound = {name for target in targets for name in names_in(target)}
    return any(
        isinstance(node, ir.Load) and node.variable.name in bound for node in ir.walk(value.expression)
    )


def _place(frame: PythonFrame, target: ast.expr, earlier: list[Value], again: bool = False) -> Runtime:
    """The part that `target` names. With `again`, it still names it after more is evaluated."""
    steps: list[ast.Attribute | ast.Subscript] = []
    node = target
    while isinstance(node, ast.Attribute | ast.Subscript):
        steps.insert(0, node)
        node = node.value
    whole = order.after(frame, earlier, root_node(target))
    values = list(earlier)
    for step in steps:
        if isinstance(step, ast.Subscript):
            index = order.after(frame, values, step.slice)
            values.append(_kept_index(frame, index) if again else index)
    earlier[:], indices = values[: len(earlier)], iter(values[len(earlier) :])
    for step in steps:
        with frame.at(step):
            if step is target:
                _check_container(frame, whole, step)
            if isinstance(step, ast.Subscript):
                whole = sequences.element(frame, whole, next(indices))
            else:
                whole = attributes.attribute(frame, whole, step.attr)
    if not isinstance(whole, Runtime):
        raise ShaderError("only one element can be assigned at a time", help="assign each in a loop")
    components = whole.expression.components if isinstance(whole.expression, ir.Swizzle) else ()
    if len(set(components)) < len(components):
        raise ShaderError("a swizzle that is assigned cannot repeat a component")
    frame.changes_objects |= len(steps) > 1 or not _is_memory(whole)
    return whole


def _kept_index(frame: PythonFrame, index: Value) -> Value:
    """An index that the right side of an assignment cannot change.

    Only `:=` can change a local number there, but a helper can change any object.
    """
    if isinstance(index, Runtime) and not frame.definition.has_walrus:
        nodes = list(ir.walk(index.expression))
        loads = [node.variable.space for node in nodes if isinstance(node, ir.Load)]
        costly = any(isinstance(node, ir.Call | ir.TextureRead) for node in nodes)
        in_object = not frame.program.is_library and any(
            isinstance(node, ir.Load)
            and node.variable.space is ir.Space.LOCAL
            and not isinstance(node.type, ir.Scalar)
            for node in nodes
        )
        if not (costly or in_object) and set(data.MEMORY).isdisjoint(loads):
            return index
    return order.save(frame, index, "index")


def _is_memory(place: Runtime) -> bool:
    root = ir.root_of(place.expression)
    return root is not None and root.space in data.MEMORY


def _check_container(frame: PythonFrame, whole: Value, step: ast.Attribute | ast.Subscript) -> None:
    """Refuses a store into an object that the shader may not change, or that nothing keeps."""
    text = ast.unparse(step.value)
    copy = f"change a copy: `mine = iso.copy({text})`"
    if isinstance(whole, ResourceValue) and whole.kind is None:
        raise ShaderError(f"{describe(whole)} cannot be assigned to", help="an image has a `store` method")
    data.refuse_optional(whole)
    whole = sequences.contents(frame, whole)
    kind = data.kind_if_data(frame, whole)
    if kinds.flavor_of(kind or ir.INT) == "tuple":
        raise ShaderError("a tuple cannot be changed", help="use a list")
    if isinstance(kind, StructKind) and kind.is_frozen:
        raise ShaderError(f"{kind} is frozen", help="make a new one, with `dataclasses.replace`")
    if kinds.flavor_of(kind or ir.INT) == "ndarray":
        raise ShaderError("a shader cannot store into a numpy array", help="use a list, or an `iso.Storage`")
    if isinstance(whole, Static) and not isinstance(kind, ir.Scalar):
        raise ShaderError(f"`{text}` is defined outside the shader, which cannot change it", help=copy)
    if not isinstance(whole, Runtime) or isinstance(kind, ir.Scalar):
        raise ShaderError(f"a shader cannot store into {describe(whole)}")
    if isinstance(step, ast.Attribute) and isinstance(kind, StructKind) and step.attr not in kind.fields:
        help = names.suggestion(step.attr, kind.fields) or f"its fields are {', '.join(kind.fields)}"
        raise ShaderError(f"{kind} has no field `{step.attr}` to assign", help=help)
    base = whole.expression
    if isinstance(base, ir.Swizzle):
        raise ShaderError(
            f"`{text}` is a new vector, so in Python this store changes nothing",
            help="store to the component of the vector itself",
        )
    while isinstance(base, ir.Field | ir.Index) and base not in frame.program.sharing.fresh:
        base = base.base
    if not isinstance(base, ir.Load) or base in frame.program.sharing.fresh:
        raise ShaderError(f"`{text}` is not kept in a variable", help="give it a name, and store into that")
    if base.variable.space not in (ir.Space.LOCAL, ir.Space.STORAGE, ir.Space.SHARED):
        raise ShaderError(f"`{base.variable.name}` is read-only in a shader", help=copy)


def _store_part(frame: PythonFrame, place: Runtime, value: Value, start: int) -> None:
    """`start` is where the statements that found the place begin."""
    _check_still_there(place.expression, frame.body[start:])
    container = place.expression.base.type if isinstance(place.expression, ir.Index) else None
    in_list = isinstance(container, ir.Array) and not _is_memory(place)
    if in_list and place.kind is ir.INT and data.kind_if_data(frame, value) is ir.FLOAT:
        raise ShaderError(
            "this list holds ints, so it cannot take a float", help="fill it with floats: write `0.0` for `0`"
        )
    in_plain_class = isinstance(place.expression, ir.Field) and not reflection.converts_fields(
        reflection.class_of(place.expression.base.type)
    )
    stored = data.materialise(frame, value, place.kind, coerced=not (in_list or in_plain_class))
    if isinstance(container, ir.Matrix):  # a matrix copies the column that it is given
        stored = data.fresh(frame, stored)
    statement = ir.Assign(place.expression, stored.expression, frame.here)
    (frame.effect if _is_memory(place) else frame.emit)(statement)


def _check_still_there(place: ir.Expression, since: Sequence[ir.Statement]) -> None:
    """Python would store into the object that it found first, even if that was replaced meanwhile."""
    assert isinstance(place, ir.Field | ir.Index | ir.Swizzle)
    for node in ir.walk(*since, calls=True):
        if isinstance(node, ir.Assign) and order.may_replace(node.place, place.base):
            raise ShaderError(
                "the object that this stores into may be replaced while the statement runs",
                help="work out the index and the value first, in statements of their own",
            )
