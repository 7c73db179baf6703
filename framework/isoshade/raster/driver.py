"""The driver: it hands buffers and plain kernels straight on, and turns all else into kernels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from mmap import PAGESIZE, mmap
from typing import Any

import numpy as np

from isoshade.backend import (
    ALL_FORMATS,
    BufferRange,
    Capability,
    Command,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    Dispatch,
    DriverInfo,
    Handle,
    HostBlock,
    ImageSpec,
    PipelineSpec,
    Present,
    Program,
    ReadBuffer,
    ReadImage,
    RenderPass,
    TargetSpec,
    WriteImage,
)
from isoshade.compiler import apply_workarounds
from isoshade.errors import Unsupported
from isoshade.raster.compute import BoundImageKernel, ImageKernel
from isoshade.raster.images import Image, Target
from isoshade.raster.kernel_cache import KernelCache
from isoshade.raster.kernels.geometry import SUB_PIXEL_BITS
from isoshade.raster.kernels.indirect import COMMAND_WORDS
from isoshade.raster.memory import WorkingMemory
from isoshade.raster.pipelines import Pipeline
from isoshade.raster.planning.plan import Planner, reserve_for
from isoshade.raster.planning.regions import machine_for
from isoshade.raster.transfers import Transfers
from isoshade.raster.utilities import Utilities

NEEDED: tuple[Capability, ...] = (
    "compute",
    "storage",
    "addresses",
    "copies",
    "indirect_dispatch",
    "int64",
    "int64_atomics",
    "narrow_storage",
)
_ADDED: tuple[Capability, ...] = (
    "points",
    "lines",
    "textures",
    "indirect",
    "images",
    "vertex_stores",
    "fragment_stores",
    "depth_arrays",
    "last_vertex",
    "wraps_by_axis",
    "borders",
    "primitive_index",
    "barycentrics",
    "image_atomics",
    "region_reads",
    "stencil",
    "depth_textures",
    "volume_targets",
    "blend_constants",
    "centroid",
    "layer_reads",
    "batches",
    "image_copies",
)
_OWN_UNIFORM_BYTES = 4096  # the most that a kernel's block holds beyond a user's uniforms
_MOST_PLANNED = 1 << 16  # draws and launches, in all the plans that are kept


class RasterDriver:
    def __init__(self, driver: Any) -> None:
        self.info = _with_graphics(driver.info)
        self._driver = driver
        self._machine = machine_for(driver.info)
        self._memory = WorkingMemory(driver)
        self._kernel_cache = KernelCache(driver)
        self._utilities = Utilities(self._create_kernel)
        self._transfers = transfers = Transfers(self._memory, self._utilities)
        self._translations: dict[type, Callable[[Any], list[Command]]] = {
            WriteImage: transfers.write,
            ReadImage: transfers.read,
            CopyImageToBuffer: lambda copy: self._copy(transfers.copy_out, copy, copy.destination),
            CopyBufferToImage: lambda copy: self._copy(transfers.copy_in, copy, copy.source),
            CopyImage: lambda copy: self._planned_copy(copy.key(), transfers.copy_across, copy),
            Present: transfers.present,
        }
        self._new_images: list[Image] = []  # whose tables of levels are still to be written
        self._planned = 0
        self.create_buffer, self.address_of, self.close = (
            driver.create_buffer,
            driver.address_of,
            driver.close,
        )
        if driver.info.tensors:
            self.tensors = driver.tensors

    def create_image(self, spec: ImageSpec) -> Image:
        image = Image(self._memory, spec)
        if spec.levels > 1:
            self._new_images.append(image)
        return image

    def create_target(self, spec: TargetSpec) -> Target:
        reserve_for(spec, self._memory, self._machine)
        return Target(self._memory, spec)

    def create_pipeline(self, spec: PipelineSpec) -> Pipeline:
        return Pipeline(spec, self._machine.tiling, self._kernel_cache)

    def create_kernel(self, program: Program) -> Handle:
        if program.textures or program.images:
            return ImageKernel(program, self._create_kernel)
        return self._create_kernel(program)

    def _create_kernel(self, program: Program) -> Handle:
        return self._driver.create_kernel(apply_workarounds(program, self._driver.info.needed_workarounds))

    def submit(self, commands: Sequence[Any], wait: bool) -> Callable[[], None] | None:
        memory, translations = self._memory, self._translations
        try:
            work: list[Command] = [*map(Image.table_of_levels, self._new_images)] if self._new_images else []
            for command in commands:
                kind = type(command)
                if kind is RenderPass:
                    if plan := memory.plans.get(command.key()):
                        plan.add_to(work, command.uniforms, memory.uploads)
                    else:
                        self._add_new_pass(command, work)
                elif kind in translations:
                    work += translations[kind](command)
                elif kind is Dispatch and type(command.kernel) is ImageKernel:
                    work.append(self._with_images(command))
                else:
                    work.append(command)
            if memory.uploads.has_data:
                work[:0] = memory.uploads.writes()
            finish: Callable[[], None] | None = self._driver.submit(work, wait) if work else None
        except BaseException:
            memory.uploads.writes()
            memory.distrust()
            raise
        self._new_images.clear()
        return self._releasing_retired(finish) if memory.retired else finish

    def _releasing_retired(self, finish: Callable[[], None] | None) -> Callable[[], None]:
        retired, self._memory.retired = self._memory.retired, []

        def finish_and_release() -> None:
            if finish:
                finish()
            while retired:
                self._driver.release(retired.pop())

        return finish_and_release

    def _add_new_pass(self, render_pass: RenderPass, work: list[Command]) -> None:
        draws, memory = render_pass.draws, self._memory
        if len(draws) == 1 and draws[0].indirect and draws[0].pipeline.vertex_stores:
            render_pass = self._with_counts_read(render_pass, work)
        plans = memory.plans
        plan = Planner(render_pass, memory, self._machine, self._utilities, work).plan()
        plans[render_pass.key()] = plan
        self._count_planned(len(render_pass.draws) + len(plan.steps) + 16)
        plan.add_to(work, render_pass.uniforms, memory.uploads)

    def _copy(self, translate: Callable[[Any], list[Command]], copy: Any, held: BufferRange) -> list[Command]:
        key = type(copy), copy.image, copy.level, copy.layers, id(held.buffer), held.offset, held.size
        return self._planned_copy(key, translate, copy)

    def _planned_copy(
        self, key: object, translate: Callable[[Any], list[Command]], copy: Any
    ) -> list[Command]:
        plans: dict[object, list[Command]] = self._memory.plans
        if (steps := plans.get(key)) is None:
            steps = plans[key] = translate(copy)
            self._count_planned(len(steps))
        return steps

    def _with_images(self, run: Dispatch) -> Dispatch:
        plans: dict[object, BoundImageKernel] = self._memory.plans
        if (bound := plans.get(key := (run.kernel, id(run.bindings)))) is None:
            bound = plans[key] = run.kernel.bound_to(run.bindings)
            self._count_planned(1)
        return bound.dispatch(run)

    def _count_planned(self, count: int) -> None:
        self._planned += count
        if self._planned > _MOST_PLANNED:
            self._memory.plans, self._planned = {}, 0

    def _with_counts_read(self, render_pass: RenderPass, work: list[Command]) -> RenderPass:
        """A vertex shader that stores must run in a pass of its own, which needs room for every vertex.

        So this one kind of draw waits for its commands, and becomes direct draws.
        """
        [draw] = render_pass.draws
        assert draw.indirect is not None
        size = draw.indirect.size
        block = HostBlock(np.frombuffer(mmap(-1, size + -size % PAGESIZE), np.uint8))
        earlier = [*self._memory.uploads.writes(), *work]
        if finish := self._driver.submit([*earlier, ReadBuffer(draw.indirect, block)], True):
            finish()
        work.clear()
        records = block.data[:size].view(np.int32).reshape(-1, COMMAND_WORDS).tolist()
        draws = [
            replace(draw, indirect=None, count=n, instances=copies, first=first)
            for n, copies, first, *_ in records
        ]
        return replace(render_pass, draws=draws, uniforms=render_pass.uniforms * len(draws))

    def release(self, handle: Handle) -> None:
        owned = [handle]
        if isinstance(handle, Image):
            self._new_images = [image for image in self._new_images if image is not handle]
            owned = [handle.first.buffer]
        elif isinstance(handle, Target):
            owned = handle.own_buffers
        elif isinstance(handle, ImageKernel):
            owned = handle.handles()
        elif isinstance(handle, Pipeline):
            handle.give_back_kernels()
            owned = []
        if not isinstance(handle, HostBlock):
            self._memory.plans, self._planned = {}, 0
        for each in owned:
            self._driver.release(each)


def _with_graphics(info: DriverInfo) -> DriverInfo:
    if lacking := [name for name in NEEDED if name not in info.capabilities]:
        raise Unsupported(
            f"{info.adapter.name} cannot rasterise with kernels: it lacks {', '.join(lacking)}", lacking[0]
        )
    limits = info.limits._replace(
        image_size=16384,
        image_size_3d=2048,
        image_layers=2048,
        uniform_bytes=info.limits.uniform_bytes - _OWN_UNIFORM_BYTES,
        attributes=32,
        varyings=32,
        color_images=8,
        textures=32,
        images=32,
    )
    return info._replace(
        capabilities=info.capabilities.union(_ADDED) - {"layers"},
        formats={name: format.uses for name, format in ALL_FORMATS.items()},
        limits=limits,
        merge_draws=True,
        graphics=True,
        raster="kernels",
        subpixel_bits=SUB_PIXEL_BITS,
        workarounds=frozenset(),
    )
