"""Makes the driver's pipelines. One pipeline needs one for each form of target and inputs that it meets."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple
from weakref import proxy

from isoshade import ir
from isoshade.api.checks import one_of
from isoshade.api.core.targets import TargetForm
from isoshade.api.inputs.buffers import MAX_STRIDE
from isoshade.api.state import State
from isoshade.backend import Attribute, ColorState, Handle, PipelineSpec, Stencil
from isoshade.compiler import (
    OF_THE_PRIMITIVE,
    Compilation,
    GraphicsVariant,
    ResourceVariant,
    Unindexing,
    WordFormat,
    clip_distances,
    declared_in,
    leaves_of,
    merged_members,
    needs_picture,
    words_in,
)
from isoshade.errors import Error, ShaderError, nearest
from isoshade.runtime.lifetimes import HandleOwner
from isoshade.runtime.plans import MergedPipeline
from isoshade.runtime.queue import Queue

# Where OpenGL's y is not flipped, triangles wind the other way in the image.
_OTHER_SIDE: dict[str | None, Literal["back", "front"] | None] = {
    "back": "front",
    "front": "back",
    None: None,
}


class PipelineVariant(NamedTuple):
    """All that tells one of the driver's pipelines from another."""

    target: TargetForm
    resources: ResourceVariant
    sources: tuple[WordFormat, ...]  # one for each leaf of the attributes
    strides: tuple[int, ...]  # likewise
    sizes: tuple[int, ...]  # the components given for each leaf
    scissored: bool  # whether the shader makes the scissor test again
    places: tuple[tuple[int, int], ...]  # the stride and the offset of each leaf that is pulled from storage
    unindexing: Unindexing | None


class DriverPipeline(NamedTuple):
    handle: Handle
    merged: Callable[[], MergedPipeline] | None  # makes its form for merged draws, if it can have one


class Variants:
    def __init__(self, queue: Queue, compilation: Compilation, state: State) -> None:
        abilities, linked = queue.abilities, compilation.linked
        self._queue = queue
        self._compilation = compilation
        self._linked = linked
        self._state = state
        self._outputs = declared_in(linked.modules[1], ir.Space.OUTPUT)
        self._leaves = [(v, leaf) for v in linked.attributes for _, leaf in leaves_of(v.type)]
        self._owners: dict[tuple[PipelineVariant, bool], HandleOwner] = {}
        varyings = sum(len(leaves_of(output.type)) for output in {output for output, _ in linked.varyings})
        by_instances = linked.batching is not None and linked.batching.method == "instances"
        varyings += by_instances and needs_picture(linked.modules[1], linked.each)
        varyings += -(-clip_distances(linked.modules[0]) // 4)
        if linked.unindexed:
            varyings += sum(variable.builtin in OF_THE_PRIMITIVE for variable in linked.modules[1].variables)
        abilities.within("attributes", len(self._leaves), "the number of vectors in the attributes")
        abilities.within("varyings", varyings, "the number of vectors in the varyings")
        self._can_merge = (
            abilities.info.merge_draws
            and not linked.written
            and not by_instances
            and not any(attribute.per_instance for attribute in linked.attributes)
            and not any(ir.holds_array(field.type) for field in linked.uniforms)
            and linked.uniform_size <= MAX_STRIDE
            and len(self._leaves) + len(merged_members(linked)) <= abilities.limits.attributes
            and varyings + len(merged_members(linked, linked.modules[1])) <= abilities.limits.varyings
        )

    def pipeline(self, variant: PipelineVariant) -> DriverPipeline:
        if not self._linked.gl_clip_space:  # only there is a texture drawn another way up
            variant = variant._replace(target=variant.target._replace(is_framebuffer=True))
        # Plans hold this, and must not keep the pipeline alive. It is called only during a draw with it.
        merged = partial(Variants.merged, proxy(self), variant) if self._can_merge else None
        return DriverPipeline(self._handle(variant, False), merged)

    def merged(self, variant: PipelineVariant) -> MergedPipeline:
        offsets = tuple(member.offset or 0 for member in merged_members(self._linked))
        return MergedPipeline(self._handle(variant, True), offsets)

    def clear(self) -> None:
        self._owners.clear()

    def _handle(self, variant: PipelineVariant, merged: bool) -> Handle:
        owner = self._owners.get((variant, merged))
        if owner is None:
            spec = self._spec(variant, merged)
            owner = self._queue.lifetimes.own(self._queue.driver.create_pipeline(spec))
            self._queue.losses.note_program(owner.handle, spec.program)
            self._owners[variant, merged] = owner
        return owner.handle

    def _spec(self, variant: PipelineVariant, merged: bool) -> PipelineSpec:
        linked, state, layout = self._linked, self._state, variant.target.layout
        if state.depth_test and not layout.depth:
            raise Error("this pipeline tests depth, but the target has none; make it with `depth=True`")
        if state.stencil and not layout.stencil:
            raise Error(
                "this pipeline has a stencil test, but the target has no stencil; make it with `stencil=True`"
            )
        if layout.samples > 1 and any(end.centroid for pair in linked.varyings for end in pair):
            self._queue.abilities.require("centroid", "a centroid varying on a multisampled target")
        names = ("color",) if variant.target.names is None else variant.target.names
        for name in (*state.blends, *state.masks):
            if name is not None and layout.colors:
                one_of(name, "image", names)
        locations = tuple(location_of(output, len(self._outputs), variant.target) for output in self._outputs)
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
            if variable not in linked.pulled
        ]
        points, flips_y = state.topology == "points", variant.target.is_framebuffer
        program = self._compilation.program(
            GraphicsVariant(
                variant.resources,
                variant.sources,
                variant.sizes,
                locations,
                points,
                merged,
                variant.scissored,
                flips_y,
                variant.places,
                variant.unindexing,
                tuple(None if c.blend else f.name for f, c in zip(layout.colors, colors, strict=True)),
                layout.samples > 1,
            ),
        )
        self._queue.abilities.within("uniform_bytes", program.uniform_size, "the uniforms' size in bytes")
        for member in merged_members(linked) if merged else ():
            attributes.append(
                Attribute(ir.shaped(ir.UINT, words_in(member.type)), program.uniform_size, True)
            )
        return PipelineSpec(
            program,
            layout,
            tuple(attributes),
            tuple(colors),
            variant.unindexing.drawn_topology if variant.unindexing else state.topology,
            state.cull if flips_y else _OTHER_SIDE[state.cull],
            state.depth_test,
            state.depth_write and state.depth_test is not None,
            state.depth_bias,
            flat_from_last=state.provoking_vertex == "last",
            stencil=state.stencil if flips_y or not state.stencil else self._other_sides(*state.stencil),
            blend_constant=state.blend_constant,
        )

    def _other_sides(self, front: Stencil, back: Stencil) -> tuple[Stencil, Stencil]:
        """Where OpenGL's y is not flipped. Lines and points face the front either way."""
        has_sides = self._state.topology.startswith("triangle") and not self._state.wireframe
        return (back, front) if has_sides else (front, back)


def location_of(output: ir.Variable, outputs: int, target: TargetForm) -> int | None:
    """The image that one of `outputs` fragment outputs goes to. A target of depth alone takes any shader."""
    formats, names = target.layout.colors, target.names
    if not formats:
        return None
    if len(formats) == outputs == 1 and not (names and output.name and output.location is None):
        location = 0
    elif output.location is not None and output.location < len(formats):
        location = output.location
    elif output.location is None and output.name in (names or ("color",)):
        location = (names or ("color",)).index(output.name)
    else:
        given = f"the output `{output.name}`" if output.name else "one unnamed output"
        help = nearest(output.name, list(names)) if names else "give the target `format={name: format, ...}`"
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
