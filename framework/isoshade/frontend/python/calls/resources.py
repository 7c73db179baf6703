"""Textures, images, atomics and the other functions that only a shader has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import get_args

from isoshade import ir, lang
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import attributes
from isoshade.frontend.python.model import data, sequences
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import Kind, a, ir_type, kind_for
from isoshade.frontend.python.model.values import (
    NONE,
    Pack,
    ResourceValue,
    Runtime,
    Static,
    Value,
    describe,
    is_none,
)
from isoshade.ir.validate import signatures


def _as(frame: PythonFrame, value: Value, kind: Kind) -> ir.Expression:
    return data.materialise(frame, value, kind, coerced=True).expression


def _signature(resource: ResourceValue, method: ir.TextureMethod) -> tuple[list[Kind], Kind]:
    signature = signatures.texture_signature(resource.variable.type, method)
    assert signature is not None, "the resource's class has only the methods that its type takes"
    return list(map(kind_for, signature[0])), kind_for(signature[1])


def _read(method: ir.TextureMethod, frame: PythonFrame, resource: ResourceValue, *values: Value) -> Runtime:
    takes, kind = _signature(resource, method)
    arguments = tuple(_as(frame, *pair) for pair in zip(values, takes, strict=True))
    frame.costly += 1
    return Runtime(ir.TextureRead(ir_type(kind), method, resource.variable, arguments, frame.here), kind)


def _sample(frame: PythonFrame, texture: ResourceValue, at: Value, level: Value, bias: Value) -> Value:
    if is_none(bias):
        return (
            _read("sample", frame, texture, at)
            if is_none(level)
            else _read("level", frame, texture, at, level)
        )
    if not is_none(level):
        raise ShaderError("`sample` takes a level or a bias, not both")
    frame.require_stage("fragment", "a `bias`", "give a `level` instead")
    return _read("bias", frame, texture, at, bias)


def _store(frame: PythonFrame, image: ResourceValue, at: Value, value: Value) -> Value:
    (point,), texel = _signature(image, "load")
    frame.effect(ir.ImageStore(image.variable, _as(frame, at, point), _as(frame, value, texel), frame.here))
    return NONE


# Each takes the arguments of the language's method of that name, in order.
METHODS: dict[str, Callable[..., Value]] = {
    "sample": _sample,
    "sample_gradient": partial(_read, "gradient"),
    "compare": partial(_read, "compare"),
    "fetch": partial(_read, "fetch"),
    "size": partial(_read, "size"),
    "load": partial(_read, "load"),
    "store": _store,
}


def _copy(frame: PythonFrame, value: Value) -> Value:
    if isinstance(value, Pack):
        return replace(value, items=tuple(_copy(frame, item) for item in value.items))
    if isinstance(data.kind_of(frame, value), ir.Scalar):
        return value
    return data.fresh(frame, data.materialise(frame, value))


def _discard(frame: PythonFrame) -> Value:
    frame.require_stage("fragment", "`discard`", "use `return` to stop early")
    frame.effect(ir.Jump("discard", frame.here))
    frame.flow.reachable = False
    return NONE


def _barrier(frame: PythonFrame) -> Value:
    frame.require_stage("compute", "`barrier`")
    frame.effect(ir.Barrier(frame.here))
    frame.program.has_barrier = True
    return NONE


def _atomic(kind: ir.AtomicKind, frame: PythonFrame, container: Value, index: Value, *rest: Value) -> Value:
    *values, field = rest
    if isinstance(container, ResourceValue) and isinstance(container.variable.type, ir.Image):
        return _image_atomic(kind, frame, container, index, values, field)
    place = sequences.element(frame, container, index)
    if not is_none(field):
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
    if place.kind not in (ir.INT, ir.UINT) and (place.kind, kind) != (ir.FLOAT, "add"):
        help = (
            "a float has only `atomic_add`"
            if place.kind is ir.FLOAT
            else 'name one part of it, as in `field="x"`'
        )
        raise ShaderError(f"an atomic updates an int or a uint, not {a(place.kind)}", help=help)
    arguments = tuple(_as(frame, value, place.kind) for value in values)
    variable, old = frame.temporary("previous", place.kind)
    frame.effect(ir.Atomic(kind, place.expression, arguments, variable, frame.here))
    frame.changes_objects |= not (is_none(field) and isinstance(container, ResourceValue))
    return old


def _image_atomic(
    kind: ir.AtomicKind,
    frame: PythonFrame,
    image: ResourceValue,
    at: Value,
    values: list[Value],
    field: Value,
) -> Value:
    texel = _read("load", frame, image, at).expression
    scalar = ir.scalar_of(texel.type)
    if scalar is ir.FLOAT or not is_none(field):
        raise ShaderError(
            "an atomic on an image updates the one channel of an `iso.IntImage2D` or `iso.UintImage2D`",
            help="sum floats in an `iso.Storage[float]`",
        )
    arguments = tuple(_as(frame, value, scalar) for value in values)
    variable, old = frame.temporary("previous", scalar)
    frame.effect(ir.Atomic(kind, ir.Swizzle(scalar, texel, (0,)), arguments, variable, frame.here))
    return old


# Each takes the arguments of the language's function, in order.
INTRINSICS: dict[object, Callable[..., Value]] = {
    lang.copy: _copy,
    lang.discard: _discard,
    lang.barrier: _barrier,
    **{getattr(lang, f"atomic_{kind}"): partial(_atomic, kind) for kind in get_args(ir.AtomicKind)},
}
