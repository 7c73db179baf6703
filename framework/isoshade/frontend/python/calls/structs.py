"""Making structs, by the rules of dataclasses."""

from __future__ import annotations

import inspect
from collections.abc import Sequence

from isoshade import lang
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls.arguments import Keywords, match_arguments, require
from isoshade.frontend.python.calls.resources import INTRINSICS
from isoshade.frontend.python.model import data, names
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import StructKind
from isoshade.frontend.python.model.values import Value, describe, lift
from isoshade.lang import reflection


def construct(frame: PythonFrame, kind: StructKind, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """The signature has `kw_only` fields last, lacks those with `init=False`, and has each `InitVar`."""
    fields, taken = kind.fields, kind.signature
    for name in keywords.keys() - taken.parameters.keys():
        if name in kind.fields:
            raise ShaderError(f"the field `{name}` of {kind} has `init=False`", help="assign it afterwards")
        raise ShaderError(f"{kind} has no field `{name}`", help=names.suggestion(name, kind.fields))
    given = match_arguments(str(kind), taken, arguments, keywords)
    required = [name for name, each in taken.parameters.items() if each.default is inspect.Parameter.empty]
    require(str(kind), required, given)
    if fields.keys() - given.keys():
        for name, default in reflection.defaults_of(kind.cls).items():
            if name not in given:
                is_shared = getattr(kind.cls, name, None) is default or kind.is_tuple
                given[name] = (
                    lift(default, name)
                    if is_shared and not kind.converts
                    else INTRINSICS[lang.copy](frame, lift(default, name))
                )
    parts = []
    for name, field in kind.fields.items():
        try:
            parts.append(data.materialise(frame, given[name], field, kind.converts).expression)
        except ShaderError as error:
            error.span = frame.span_of(given[name])
            error.message = f"field `{name}` of {kind}: {error.message}"
            raise
    return data.derived(frame, data.composite(frame, kind, parts), kind, list(given.values()))


def replaced(frame: PythonFrame, original: Value, changes: Keywords) -> Value:
    """`dataclasses.replace`, which gives a field with `init=False` its default again; or `_replace`."""
    whole = data.materialise(frame, original)
    if not isinstance(whole.kind, StructKind):
        raise ShaderError(f"`replace` takes a struct, not {describe(original)}")
    pairs = zip(whole.kind.fields, data.parts(frame, whole), strict=True)
    kept = {name: part for name, part in pairs if name in whole.kind.signature.parameters}
    return construct(frame, whole.kind, (), kept | changes)
