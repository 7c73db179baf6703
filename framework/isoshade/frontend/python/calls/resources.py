"""Textures, images, atomics and the other functions that only a shader has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from isoshade import ir, lang
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import attributes
from isoshade.frontend.python.model import data, sequences
from isoshade.frontend.python.model.frame import Frame
from isoshade.frontend.python.model.kinds import Kind, a
from isoshade.frontend.python.model.values import NONE, Pack, Resource, Runtime, Static, Value, describe

_LEVEL_0 = Static(0)


def _given(value: Value) -> bool:
    return not (isinstance(value, Static) and value.obj is None)


def _as(frame: Frame, value: Value, kind: Kind) -> ir.Expression:
    return data.materialise(frame, value, kind, coerced=True).expression


def _type(resource: Resource) -> ir.Texture | ir.Image:
    assert isinstance(resource.variable.type, ir.Texture | ir.Image)
    return resource.variable.type


def _point(resource: Resource, scalar: ir.Scalar) -> ir.Vector:
    return ir.Vector(scalar, 2 if _type(resource).kind == "2d" else 3)


def _read(frame: Frame, resource: Resource, method: ir.TextureMethod, *arguments: ir.Expression) -> Runtime:
    type = _type(resource)
    kind: ir.Scalar | ir.Vector = ir.FLOAT if method == "compare" else ir.Vector(type.scalar, 4)
    if method == "size":
        kind = ir.Vector(ir.INT, 2 if type.kind in ("2d", "cube") else 3)
    frame.costly += 1
    return Runtime(ir.TextureRead(kind, method, resource.variable, arguments, frame.here), kind)


def _sample(frame: Frame, texture: Resource, at: Value, level: Value = NONE, bias: Value = NONE) -> Value:
    where = _as(frame, at, _point(texture, ir.FLOAT))
    if _given(level) and _given(bias):
        raise ShaderError("`sample` takes a level or a bias, not both")
    if _given(bias):
        frame.require_stage("fragment", "a `bias`", "give a `level` instead")
        return _read(frame, texture, "bias", where, _as(frame, bias, ir.FLOAT))
    if _given(level):
        return _read(frame, texture, "level", where, _as(frame, level, ir.FLOAT))
    return _read(frame, texture, "sample", where)


def _sample_gradient(frame: Frame, texture: Resource, at: Value, dx: Value, dy: Value) -> Value:
    slope = ir.Vector(ir.FLOAT, 2 if _type(texture).kind in ("2d", "array") else 3)
    where = _as(frame, at, _point(texture, ir.FLOAT))
    return _read(frame, texture, "gradient", where, _as(frame, dx, slope), _as(frame, dy, slope))


def _compare(frame: Frame, texture: Resource, at: Value, depth: Value) -> Value:
    where = _as(frame, at, _point(texture, ir.FLOAT))
    return _read(frame, texture, "compare", where, _as(frame, depth, ir.FLOAT))


def _fetch(frame: Frame, texture: Resource, at: Value, level: Value = _LEVEL_0) -> Value:
    return _read(frame, texture, "fetch", _as(frame, at, _point(texture, ir.INT)), _as(frame, level, ir.INT))


def _size(frame: Frame, resource: Resource, level: Value = _LEVEL_0) -> Value:
    if isinstance(_type(resource), ir.Image):
        return _read(frame, resource, "size")
    return _read(frame, resource, "size", _as(frame, level, ir.INT))


def _load(frame: Frame, image: Resource, at: Value) -> Value:
    return _read(frame, image, "load", _as(frame, at, _point(image, ir.INT)))


def _store(frame: Frame, image: Resource, at: Value, value: Value) -> Value:
    where, texel = _as(frame, at, _point(image, ir.INT)), _as(frame, value, ir.Vector(_type(image).scalar, 4))
    frame.effect(ir.ImageStore(image.variable, where, texel, frame.here))
    return NONE


# Each takes the arguments of the language's method of that name, in order.
METHODS: dict[str, Callable[..., Value]] = {
    "sample": _sample,
    "sample_gradient": _sample_gradient,
    "compare": _compare,
    "fetch": _fetch,
    "size": _size,
    "load": _load,
    "store": _store,
}


def _copy(frame: Frame, value: Value) -> Value:
    if isinstance(value, Pack):
        return replace(value, items=tuple(_copy(frame, item) for item in value.items))
    if isinstance(data.kind_of(frame, value), ir.Scalar):
        return value
    return data.fresh(frame, data.materialise(frame, value))


def _discard(frame: Frame) -> Value:
    frame.require_stage("fragment", "`discard`", "use `return` to stop early")
    frame.effect(ir.Jump("discard", frame.here))
    frame.flow.reachable = False
    return NONE


def _barrier(frame: Frame) -> Value:
    frame.require_stage("compute", "`barrier`")
    frame.effect(ir.Barrier(frame.here))
    frame.program.has_barrier = True
    return NONE


def _atomic(kind: ir.AtomicKind, frame: Frame, container: Value, index: Value, *rest: Value) -> Value:
    *values, field = rest
    place = sequences.element(frame, container, index)
    if _given(field):
        if not (isinstance(field, Static) and isinstance(field.obj, str)):
            raise ShaderError(f"`field` must be a compile-time string, not {describe(field)}")
        for name in field.obj.split("."):
            place = attributes.attribute(frame, place, name)
    root = ir.root_of(place.expression) if isinstance(place, Runtime) else None
    if not isinstance(place, Runtime) or not root or root.space not in (ir.Space.STORAGE, ir.Space.SHARED):
        raise ShaderError(
            f"an atomic updates an `iso.Storage` or `iso.Shared` parameter, not {describe(container)}",
            help="nothing else sees a local: assign it as usual",
        )
    if place.kind not in (ir.INT, ir.UINT):
        help = "scale it to an int" if place.kind is ir.FLOAT else 'name one part of it, as in `field="x"`'
        raise ShaderError(f"an atomic updates an int or a uint, not {a(place.kind)}", help=help)
    arguments = tuple(_as(frame, value, place.kind) for value in values)
    variable, old = frame.temporary("previous", place.kind)
    frame.effect(ir.Atomic(kind, place.expression, arguments, variable, frame.here))
    frame.changes_objects |= _given(field) or not isinstance(container, Resource)
    return old


_ATOMICS: tuple[ir.AtomicKind, ...] = (
    "add",
    "min",
    "max",
    "and",
    "or",
    "xor",
    "exchange",
    "compare_exchange",
)

# Each takes the arguments of the language's function, in order.
INTRINSICS: dict[object, Callable[..., Value]] = {
    lang.copy: _copy,
    lang.discard: _discard,
    lang.barrier: _barrier,
    **{getattr(lang, f"atomic_{kind}"): partial(_atomic, kind) for kind in _ATOMICS},
}
