"""A pipeline and a target that draw the same picture, and also note the serial of each pixel's primitive."""

from dataclasses import replace

from isoshade import ir
from isoshade.api.calls.draws import PipelineCore, new_pipeline
from isoshade.api.calls.variants import location_of
from isoshade.api.core.images import DeviceImage
from isoshade.api.core.targets import TargetCore, TargetForm
from isoshade.api.core.textures import TextureCore
from isoshade.api.state import State
from isoshade.backend import (
    FORMATS,
    Command,
    CopyBuffer,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    RenderPass,
    Sampler,
    WriteBuffer,
)
from isoshade.compiler import declared_in
from isoshade.ir import INT, Builtin, Space, Variable
from isoshade.ir.build import component, load, primitive
from isoshade.raster.linking.copying import Renaming

SERIALS = "<serials>"  # the name of the image
# A serial is x + y * the instance + z * the primitive.
NUMBERING = Variable("<numbering>", ir.Vector(INT, 3), Space.UNIFORM)


def numbered_target(target: TargetCore) -> TargetCore:
    """It shares the images of `target`, and has that of the serials last among its colours."""
    if SERIALS not in target.derived:
        queue, first = target.queue, target.images[0]
        what = "the number of colour images, with one that a gradient adds,"
        queue.abilities.within("color_images", len(target.colors) + 1, what)
        # A target draws to the same level and layer of each colour image.
        spec = first.spec._replace(format=FORMATS["r32i"], levels=target.part.level + 1, stencil=False)
        serials = TextureCore(
            queue, DeviceImage(queue, spec, first.is_framebuffer), Sampler("nearest", "clamp")
        )
        colors = {name: _own(each) for name, each in target.colors.items()} | {SERIALS: serials}
        depth = target.depth and _own(target.depth)
        target.derived[SERIALS] = TargetCore(queue, colors, depth, True, 1, target.part, target.batch)
    numbered: TargetCore = target.derived[SERIALS]
    return numbered


def clear_serials(target: TargetCore, numbered: TargetCore) -> None:
    """If a clear of `target` is queued and unread, the two become one, in the same pass as the next draw."""
    commands, no_serial = target.queue.encoder.batch.commands, (-1, 0, 0, 0)
    last = next((each for each in reversed(commands) if not _leaves_alone(each, target)), None)
    if isinstance(last, RenderPass) and last.target is target.handle and not last.uniforms:
        numbered.clear((*last.clear_colors, no_serial), last.clear_depth, last.clear_stencil)
        commands.remove(last)
    else:
        numbered.clear((*target.kept_colors, no_serial), None)


def _leaves_alone(command: Command, target: TargetCore) -> bool:
    if isinstance(command, CopyImageToBuffer | CopyBufferToImage | CopyImage):
        return set(map(id, target.image_handles)).isdisjoint(map(id, (*command.reads(), *command.writes())))
    return isinstance(command, CopyBuffer | WriteBuffer)


def _own(texture: TextureCore) -> TextureCore:
    return TextureCore(texture.queue, texture.image, texture.sampler, texture.part)


def locations_in(pipeline: PipelineCore, form: TargetForm) -> list[int | None]:
    """The image that each output of the fragment stage goes to."""
    outputs = declared_in(pipeline.linked.modules[1], Space.OUTPUT)
    return [location_of(each, len(outputs), form) for each in outputs]


def numbered_pipeline(pipeline: PipelineCore, form: TargetForm) -> PipelineCore:
    """For the numbered form of a target. It takes one more uniform, `NUMBERING`."""
    if (SERIALS, form) not in pipeline.derived:
        vertex, fragment, serial = with_serials(pipeline, form)
        output = Variable(SERIALS, INT, Space.OUTPUT, location=len(form.layout.colors))
        fragment = extended(fragment, (output,), after=(ir.Assign(load(output), serial),))
        state = pipeline.state if form.layout.colors else pipeline.state._replace(blends={}, masks={})
        state = state._replace(masks={**state.masks, SERIALS: "r"})
        pipeline.derived[SERIALS, form] = pipeline_like(pipeline, vertex, fragment, state)
    numbered: PipelineCore = pipeline.derived[SERIALS, form]
    return numbered


def pipeline_like(
    pipeline: PipelineCore, vertex: ir.Module, fragment: ir.Module, state: State
) -> PipelineCore:
    linked, stages = pipeline.linked, (ir.Prebuilt(vertex), ir.Prebuilt(fragment))
    return new_pipeline(
        pipeline.queue, *stages, state, "gl" if linked.gl_clip_space else "vulkan", linked.exact
    )


def with_serials(pipeline: PipelineCore, form: TargetForm) -> tuple[ir.Module, ir.Module, ir.Expression]:
    """Both stages, and the serial in the second. Each colour has its location, or is private."""
    vertex, fragment = pipeline.linked.modules
    placed = {
        each: replace(each, space=Space.PRIVATE) if at is None else replace(each, location=at)
        for each, at in zip(declared_in(fragment, Space.OUTPUT), locations_in(pipeline, form), strict=True)
    }
    variables = tuple(placed.get(each, each) for each in fragment.variables)
    fragment = replace(fragment, variables=variables, entry=Renaming(placed).function(fragment.entry))
    instance, number = (
        builtin_of(vertex, Builtin.INSTANCE_INDEX),
        builtin_of(fragment, Builtin.PRIMITIVE_INDEX),
    )
    sent = Variable("<instance>", INT, Space.OUTPUT, interpolation="flat")
    received = replace(sent, space=Space.INPUT)
    serial = component(load(NUMBERING), 0)
    for axis, counter in enumerate((received, number), 1):
        serial = primitive("add", serial, primitive("mul", component(load(NUMBERING), axis), load(counter)))
    return (
        extended(vertex, (instance, sent), after=(ir.Assign(load(sent), load(instance)),)),
        extended(fragment, (number, received, NUMBERING)),
        serial,
    )


def builtin_of(module: ir.Module, builtin: Builtin, type: ir.Type = INT) -> Variable:
    """The stage's own, or a new input."""
    declared = (each for each in module.variables if each.builtin is builtin)
    return next(declared, Variable(builtin.value, type, Space.INPUT, builtin=builtin))


def extended(module: ir.Module, variables: tuple[Variable, ...], after: ir.Block = ()) -> ir.Module:
    entry = module.entry
    if after:
        entry = replace(entry, body=(ir.Invoke(entry, ()), *after))
    return replace(module, variables=tuple(dict.fromkeys((*module.variables, *variables))), entry=entry)
