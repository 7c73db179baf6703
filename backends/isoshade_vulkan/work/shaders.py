"""Records the commands that run shaders: render passes and dispatches."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from struct import Struct, pack

from isoshade.backend import Bindings, BufferRange, CopyImage, Dispatch, Draw, RenderPass, Surface
from isoshade_vulkan.device.api import lib
from isoshade_vulkan.device.calls import Function, wide
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.objects.images import FOR_SHADERS, Image
from isoshade_vulkan.objects.pipelines import Pipeline
from isoshade_vulkan.work.copies import copy_image
from isoshade_vulkan.work.staging import StagingRing
from isoshade_vulkan.work.submission import Submission

_INLINE, _UINT32 = lib.VK_SUBPASS_CONTENTS_INLINE, lib.VK_INDEX_TYPE_UINT32
_INDIRECT_STRIDE = 20
_pack_viewport = Struct("6f").pack
_pack_rect = Struct("2i2I").pack
_program_of = attrgetter("program")
_pack_offset = Struct("I").pack


class ShaderCommands:
    def __init__(self, device: Device, uploads: StagingRing) -> None:
        self._calls, self._uploads = device.calls, uploads
        multi_draw = "multiDrawIndirect" in device.traits.features
        self._most_indirect: int = device.limits.maxDrawIndirectCount if multi_draw else 1

    def render(self, submission: Submission, command: RenderPass) -> None:
        calls, commands, target = self._calls, submission.commands, command.target
        sampled, stores = [], False
        for draw in dict.fromkeys(command.draws):
            stores |= draw.pipeline.stores
            if draw.pipeline.uses_images:
                sampled += _lay_out(submission, draw.bindings)
        for image in target.images:
            submission.order.lay_out(image, image.layout or image.attachment.layout)
        submission.order.draw(target.images, sampled, stores)
        calls.begin_pass(commands, target.begin_info(command), _INLINE)
        for draw, records in command.runs():
            self._draw(submission, draw, records)
        calls.end_pass(commands)
        for image, surface in target.copies:
            copy_image(calls, submission, CopyImage(Surface(image), surface))
        for resolve in target.resolves:
            self.render(submission, resolve)

    def dispatch(self, submission: Submission, command: Dispatch) -> None:
        calls, commands, kernel, bindings = self._calls, submission.commands, command.kernel, command.bindings
        if kernel.uses_images:
            _lay_out(submission, bindings)
        if kernel is not submission.kernel:
            submission.kernel, submission.kernel_bindings = kernel, None
            calls.bind_pipeline(commands, kernel.point, kernel.raw)
        if kernel.sets is not None and not kernel.block_size and bindings != submission.kernel_bindings:
            submission.kernel_bindings = bindings
            self._bind(submission, kernel, bindings)
        if (accesses := submission.accesses.get(key := command.key())) is None:
            accesses = submission.accesses[key] = set(command.reads()), set(command.writes(_program_of))
            submission.order.needs_host_barrier |= bool(accesses[1])
        counts = command.indirect
        submission.order.dispatch(*accesses, counts and counts.buffer)
        arguments: tuple[object, ...]
        run, arguments = calls.dispatch, (commands, *command.groups)
        if counts is not None:
            run, arguments = calls.dispatch_indirect, (commands, counts.buffer.raw, wide(counts.offset))
        if kernel.block_size:
            self._with_blocks(submission, kernel, bindings, [command.uniforms], partial(run, *arguments))
            return
        if kernel.push_size:
            calls.push(commands, kernel.layout, kernel.stages, 0, kernel.push_size, command.uniforms)
        run(*arguments)

    def _draw(self, submission: Submission, draw: Draw, records: list[bytes]) -> None:
        calls, commands, pipeline = self._calls, submission.commands, draw.pipeline
        if pipeline is not submission.pipeline:
            submission.pipeline, submission.bindings = pipeline, None
            calls.bind_pipeline(commands, pipeline.point, pipeline.raw)
        if draw.viewport != submission.viewport:
            submission.viewport = x, y, width, height = draw.viewport
            calls.set_viewport(commands, 0, 1, _pack_viewport(x, y, width, height, 0.0, 1.0))
        if draw.scissor != submission.scissor:
            submission.scissor = draw.scissor
            calls.set_scissor(commands, 0, 1, _pack_rect(*draw.scissor))
        if draw.attributes and draw.attributes != submission.attributes:
            submission.attributes = draw.attributes
            self._bind_attributes(submission, draw.attributes)
        if pipeline.sets is not None and not pipeline.block_size and draw.bindings != submission.bindings:
            submission.bindings = draw.bindings
            self._bind(submission, pipeline, draw.bindings)
        indices = draw.indices
        if indices is not None and indices != submission.indices:
            submission.indices = indices
            calls.bind_indices(commands, indices.buffer.raw, wide(indices.offset), _UINT32)

        run: Callable[..., object]
        arguments: tuple[object, ...]
        if draw.indirect is not None:
            function = calls.draw_indirect if indices is None else calls.draw_indexed_indirect
            run, arguments = self._draw_indirect, (submission, function, draw.indirect)
        elif indices is None:
            run, arguments = calls.draw, (commands, draw.count, draw.instances, draw.first, 0)
        else:
            run, arguments = calls.draw_indexed, (commands, draw.count, draw.instances, draw.first, 0, 0)
        if pipeline.block_size:
            self._with_blocks(submission, pipeline, draw.bindings, records, partial(run, *arguments))
            return
        push, size = calls.push, pipeline.push_size
        for record in records:
            if size:
                push(commands, pipeline.layout, pipeline.stages, 0, size, record)
            run(*arguments)

    def _with_blocks(
        self,
        submission: Submission,
        pipeline: Pipeline,
        bindings: Bindings,
        records: Sequence[bytes],
        run: Callable[[], object],
    ) -> None:
        """Calls `run` with each record in turn as the uniform buffer."""
        assert pipeline.sets is not None
        page, offsets = submission.place(self._uploads, records)
        sets = submission.descriptors(pipeline.sets, bindings, page)
        bind = partial(
            self._calls.bind_sets, submission.commands, pipeline.point, pipeline.layout, 0, 1, sets, 1
        )
        for offset in offsets:
            bind(_pack_offset(offset))
            run()

    def _bind(self, submission: Submission, pipeline: Pipeline, bindings: Bindings) -> None:
        assert pipeline.sets is not None
        sets = submission.descriptors(pipeline.sets, bindings, None)
        self._calls.bind_sets(submission.commands, pipeline.point, pipeline.layout, 0, 1, sets, 0, None)

    def _bind_attributes(self, submission: Submission, attributes: tuple[BufferRange, ...]) -> None:
        words = f"{len(attributes)}Q"
        buffers = pack(words, *[attribute.buffer.packed_handle for attribute in attributes])
        offsets = pack(words, *[attribute.offset for attribute in attributes])
        self._calls.bind_vertices(submission.commands, 0, len(attributes), buffers, offsets)

    def _draw_indirect(self, submission: Submission, function: Function, records: BufferRange) -> None:
        count = records.size // _INDIRECT_STRIDE
        for first in range(0, count, self._most_indirect):
            offset, run = records.offset + first * _INDIRECT_STRIDE, min(count - first, self._most_indirect)
            function(submission.commands, records.buffer.raw, wide(offset), run, _INDIRECT_STRIDE)


def _lay_out(submission: Submission, bindings: Bindings) -> list[Image]:
    images = [*(image for image, _ in bindings.textures), *bindings.images]
    for image in images:
        submission.order.lay_out(image, FOR_SHADERS)
    return images
