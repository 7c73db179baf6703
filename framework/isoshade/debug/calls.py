"""Calls a draw's Python fragment function with the values that the device would give it."""

from copy import deepcopy
from functools import cached_property, partial
from inspect import signature
from typing import Any

from isoshade import ir
from isoshade.api import Target
from isoshade.api.calls.draws import PipelineCore
from isoshade.debug.capture import inputs_of
from isoshade.debug.quads import Quad, run_in_quad
from isoshade.debug.resources import ResourceReader
from isoshade.debug.textures import LiveImage, LiveTexture
from isoshade.frontend.python.decorators import stage_annotations
from isoshade.ir import Builtin, Space, Variable
from isoshade.lang.reflection import Declaration, class_of, describe, fields_of, instance_of
from isoshade.lang.reflection.coercion import coerce_to

_RESOURCES = (Space.UNIFORM, Space.STORAGE, Space.TEXTURE, Space.IMAGE)


class FragmentCaller:
    """Serves one draw. Stores go to copies, which its later fragments see and the device does not."""

    def __init__(self, pipeline: PipelineCore, given: dict[str, Any], reader: ResourceReader) -> None:
        linked = pipeline.linked
        self.name = linked.modules[1].name
        self._shader: Any = pipeline.fragment
        self._annotations = stage_annotations(self._shader) or {}
        self.is_python = stage_annotations(self._shader) is not None
        self._inputs = inputs_of(pipeline)
        self._resources = {v.name: v for v in linked.modules[1].variables if v.space in _RESOURCES}
        self._written = linked.written
        self._y_up = linked.gl_clip_space
        self._given = given
        self._reader = reader
        self._reads: dict[object, Any] = {}

    def named(self, values: list[Any]) -> dict[str, Any]:
        return {variable.name: value for variable, value in zip(self._inputs, values, strict=True)}

    def call(self, quad: Quad) -> Any:
        before = self._copy(self._contents)
        return run_in_quad(
            quad, partial(self._run, self._contents), lambda: partial(self._run, self._copy(before))
        )

    @cached_property
    def _contents(self) -> dict[str, Any]:
        """The value of each uniform and buffer, and what has been stored to each image."""
        contents: dict[str, Any] = {}
        for name, variable in self._resources.items():
            if variable.space is Space.UNIFORM:
                contents[name] = self._reader.uniform(variable, self._given[name])
            elif variable.space is Space.STORAGE:
                contents[name] = self._reader.elements(variable, self._given[name])
            elif variable.space is Space.IMAGE:
                contents[name] = {}
        return contents

    def _copy(self, contents: dict[str, Any]) -> dict[str, Any]:
        return {name: deepcopy(each) if name in self._written else each for name, each in contents.items()}

    def _run(self, contents: dict[str, Any], values: list[Any]) -> Any:
        inputs = {each.builtin or each.name: value for each, value in zip(self._inputs, values, strict=True)}
        positional, by_name = [], {}
        for name, parameter in signature(self._shader).parameters.items():
            declared = describe(self._annotations[name])
            if declared.space in _RESOURCES:
                value = self._resource(self._resources[name], contents)
            else:
                value = _input(name, declared, inputs)
            if parameter.kind is parameter.KEYWORD_ONLY:
                by_name[name] = value
            else:
                positional.append(value)
        return self._shader(*positional, **by_name)

    def _resource(self, variable: Variable, contents: dict[str, Any]) -> Any:
        name, read = variable.name, partial(self._read, variable)
        if isinstance(variable.type, ir.Texture):
            return LiveTexture(variable.type, read, getattr(self._given[name], "levels", 1) > 1)
        if isinstance(variable.type, ir.Image):
            return LiveImage(variable.type, read, contents[name])
        return contents[name]

    def _read(
        self,
        variable: Variable,
        method: ir.TextureMethod,
        result: ir.Type,
        arguments: list[tuple[ir.Type, Any]],
    ) -> Any:
        key = variable, method, repr(arguments)
        if key not in self._reads:
            given = self._given[variable.name]
            texture = given.core.as_texture() if isinstance(given, Target) else given.core
            if self._y_up and texture.image.is_framebuffer and method != "size":
                (type, (x, y)), *rest = arguments  # the kernel that reads counts rows from the top
                top = given.size[1] - 1 if ir.scalar_of(type) is ir.INT else 1
                arguments = [(type, (x, top - y)), *rest]
            (self._reads[key],) = self._reader.texels(variable, given, method, result, arguments)
        return coerce_to(self._reads[key], result)


def _input(name: str, declared: Declaration, inputs: dict[Builtin | str, Any], whole: bool = True) -> Any:
    """A varying or a built-in input, or the struct that a whole parameter gathers them in."""
    if declared.builtin is Builtin.POINT_SIZE:
        return 1.0
    if declared.builtin:
        return inputs[Builtin.FRAG_COORD if declared.builtin is Builtin.POSITION else declared.builtin]
    cls = class_of(declared.type)
    if whole and isinstance(declared.type, ir.Struct) and cls is not tuple:
        return instance_of(
            cls, [_input(field, each, inputs, False) for field, each in fields_of(cls).items()]
        )
    return inputs[name]
