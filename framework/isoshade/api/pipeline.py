"""Shaders and state. The driver's own pipelines are made when a draw shows the formats that they need."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from isoshade import ir
from isoshade.api.checks import one_of
from isoshade.api.code import module_of
from isoshade.api.planning.inputs import Inputs
from isoshade.api.resource import Resource
from isoshade.api.state import State
from isoshade.backend import Attribute, ColorState, Handle, PipelineSpec, TargetLayout
from isoshade.compiler import (
    Compilation,
    GraphicsVariant,
    Profile,
    ResourceVariant,
    Source,
    leaves_of,
    merged_members,
    passed,
    words_in,
)
from isoshade.errors import Error, ShaderError, nearest
from isoshade.runtime.plan import DrawPlan, Merged
from isoshade.runtime.queue import Owner

if TYPE_CHECKING:
    from isoshade.api.device import Device

MAX_STRIDE = 2048

_NO_FRAGMENT = ir.Module("", "fragment", (), ir.Function("main", (), None, ()))


class Variant(NamedTuple):
    """All that tells one of the driver's pipelines from another."""

    layout: TargetLayout
    names: tuple[str, ...] | None  # of the target's images; None if it has one, unnamed
    resources: ResourceVariant
    sources: tuple[Source, ...]
    strides: tuple[int, ...]  # like `sources`, one for each leaf of the attributes
    sizes: tuple[int, ...]  # the components given for each leaf
    scissored: bool  # whether the shader makes the scissor test again


class Pipeline(Resource):
    """A vertex and a fragment shader with their state. It is immutable, and draws to any target that fits."""

    def __init__(
        self,
        device: Device,
        vertex: object,
        fragment: object,
        state: State,
        clip_space: Literal["vulkan", "gl"],
        exact: bool,
    ) -> None:
        super().__init__(device)
        abilities = self._queue.abilities
        gl_clip_space = one_of(clip_space, "clip space", ("vulkan", "gl")) == "gl"
        modules = (
            module_of(vertex, "vertex"),
            _NO_FRAGMENT if fragment is None else module_of(fragment, "fragment"),
        )
        self._compilation = Compilation(
            modules, Profile.of(abilities.info), gl_clip_space=gl_clip_space, exact=exact
        )
        linked = self._compilation.linked
        self._outputs = passed(modules[1], ir.Space.OUTPUT)
        if not state.topology.startswith("triangle"):
            abilities.require(
                "points" if state.topology == "points" else "lines", f"drawing {state.topology}"
            )
        self._leaves = [(v, leaf) for v in linked.attributes for _, leaf in leaves_of(v.type)]
        self._varyings = sum(
            len(leaves_of(output.type)) for output in {output for output, _ in linked.varyings}
        )
        abilities.within("attributes", len(self._leaves), "the number of vectors in the attributes")
        abilities.within("varyings", self._varyings, "the number of vectors in the varyings")
        self._state = state
        self._fragment = fragment  # for the pixel debugger to call
        self._inputs = Inputs(self._queue, linked)
        self._variants: dict[tuple[Variant, bool], Owner] = {}
        self._mergeable = self._can_merge()
        # What each draw needs, one look-up away.
        self._planned, self._packers = self._inputs.planned, self._inputs.packers
        self._lone_packer = self._packers[0] if len(self._packers) == 1 else None
        self._input_count = len(linked.inputs)

    def __repr__(self) -> str:
        return f"<Pipeline {', '.join(module.name for module in self._inputs.linked.modules if module.name)}>"

    def _handle(self, variant: Variant, merged: bool = False) -> Handle:
        if (variant, merged) not in self._variants:
            handle = self._queue.driver.create_pipeline(self._spec(variant, merged))
            self._variants[variant, merged] = Owner(self._queue, handle)
        return self._variants[variant, merged].handle

    def _merged(self, plan: DrawPlan) -> Merged | None:
        variant = plan.variant
        if not isinstance(variant, Variant):
            return None
        offsets = tuple(member.offset or 0 for member in merged_members(self._inputs.linked))
        return Merged(self._handle(variant, merged=True), offsets)

    def _can_merge(self) -> bool:
        linked, abilities = self._inputs.linked, self._queue.abilities
        return (
            abilities.info.merge_draws
            and not linked.written
            and not any(attribute.per_instance for attribute in linked.attributes)
            and not any(ir.holds_array(field.type) for field in linked.uniforms)
            and linked.uniform_size <= MAX_STRIDE
            and len(self._leaves) + len(merged_members(linked)) <= abilities.limits.attributes
            and self._varyings + len(merged_members(linked, linked.modules[1])) <= abilities.limits.varyings
        )

    def _spec(self, variant: Variant, merged: bool) -> PipelineSpec:
        linked, state, layout = self._inputs.linked, self._state, variant.layout
        if state.depth_test and not layout.depth:
            raise Error("this pipeline tests depth, but the target has none; make it with `depth=True`")
        names = ("color",) if variant.names is None else variant.names
        for name in (*state.blends, *state.masks):
            if name is not None and layout.colors:
                one_of(name, "image", names)
        locations = tuple(self._location(output, variant) for output in self._outputs)
        colors = []
        for location, (name, format) in enumerate(zip(names, layout.colors, strict=True)):
            colors.append(state.color(name, format) if location in locations else ColorState(None, ""))
            if colors[-1].blend:
                self._queue.abilities.require_format(format, "blend")
        attributes = [
            Attribute(ir.shaped(source.scalar(ir.scalar_of(leaf)), size), stride, variable.per_instance)
            for (variable, leaf), source, stride, size in zip(
                self._leaves, variant.sources, variant.strides, variant.sizes, strict=True
            )
        ]
        for member in merged_members(linked) if merged else ():
            attributes.append(Attribute(ir.shaped(ir.UINT, words_in(member.type)), linked.uniform_size, True))
        points = state.topology == "points"
        program = self._compilation.program(
            GraphicsVariant(
                variant.resources,
                variant.sources,
                variant.sizes,
                locations,
                points,
                merged,
                variant.scissored,
            ),
        )
        self._queue.abilities.within("uniform_bytes", program.uniform_size, "the uniforms' size in bytes")
        return PipelineSpec(
            program,
            layout,
            tuple(attributes),
            tuple(colors),
            state.topology,
            state.cull,
            state.depth_test,
            state.depth_write and state.depth_test is not None,
            state.depth_bias,
        )

    def _location(self, output: ir.Variable, variant: Variant) -> int | None:
        """The image that a fragment output goes to. A target of depth alone takes any shader."""
        formats, names = variant.layout.colors, variant.names
        if not formats:
            return None
        if len(formats) == len(self._outputs) == 1 and not (
            names and output.name and output.location is None
        ):
            location = 0
        elif output.location is not None and output.location < len(formats):
            location = output.location
        elif output.location is None and output.name in (names or ("color",)):
            location = (names or ("color",)).index(output.name)
        else:
            given = f"the output `{output.name}`" if output.name else "one unnamed output"
            help = (
                nearest(output.name, list(names)) if names else "give the target `format={name: format, ...}`"
            )
            if not output.name:
                help = f"return a struct whose fields are among {', '.join(names or ())}"
            raise ShaderError(
                f"the fragment shader has {given}, which matches none of the target's images",
                output.span,
                help,
            )
        if ir.scalar_of(output.type) is not formats[location].scalar:
            message = f"the fragment shader gives {output.type}, but its image is {formats[location].name}"
            raise ShaderError(message, output.span, f"that format holds {formats[location].scalar}s")
        return location

    def _drop(self) -> None:
        self._variants.clear()
