"""An open device: the maker of everything else."""

from collections.abc import Iterable, Mapping
from threading import get_ident
from typing import Literal, NoReturn, Self

from isoshade import ir
from isoshade.api.buffer import Buffer, new_buffer
from isoshade.api.calls.dispatches import KernelCore
from isoshade.api.calls.draws import new_pipeline
from isoshade.api.calls.mipmaps import build_mipmaps
from isoshade.api.checks import flag
from isoshade.api.images import Target, Texture, started
from isoshade.api.kernel import Kernel
from isoshade.api.new_images import depth_option, new_target, new_texture
from isoshade.api.pipeline import Pipeline
from isoshade.api.samplers import checked_sampler
from isoshade.api.state import BlendOption, checked_blend_constant, checked_state, checked_stencil
from isoshade.api.taping import catch_up, taped
from isoshade.api.timer import Timer
from isoshade.backend import Border, Compare, Driver, DriverInfo, Filter, Stencil, Topology, Wrap
from isoshade.errors import Error
from isoshade.runtime import open_devices
from isoshade.runtime.queue import Queue


class Device:
    """Calls take effect in order. A device belongs to the thread that opened it.

    `core` is for the other parts of isoshade, and may change in any version.
    """

    def __init__(self, backend: str, driver: Driver) -> None:
        self.backend = backend
        self.driver = driver  # for the conformance suite, and a plugin's own tests
        self.info: DriverInfo = driver.info
        self.core = self._queue = Queue(backend, driver)
        open_devices.track(self._queue, self)

    def __repr__(self) -> str:
        return f"<Device {self.backend}: {self.info.adapter.name}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise Error("a device cannot be copied or pickled; open one in each process")

    def pipeline(
        self,
        vertex: ir.Shader,
        fragment: ir.Shader | None = None,
        *,
        topology: Topology = "triangles",
        cull: Literal["back", "front"] | None = None,
        wireframe: bool = False,
        depth_test: Compare | None = None,
        depth_write: bool = True,
        depth_bias: float | tuple[float, float] = 0.0,
        stencil: Stencil | tuple[Stencil, Stencil] | None = None,
        blend: BlendOption | Mapping[str, BlendOption] = None,
        blend_constant: float | Iterable[float] = 0.0,
        color_mask: str | Mapping[str, str] = "rgba",
        clip_space: Literal["vulkan", "gl"] = "vulkan",
        provoking_vertex: Literal["first", "last"] | None = None,
        exact: bool = True,
    ) -> Pipeline:
        """Compiles and links the shaders. With no fragment shader it draws depth, tested by "less".

        `exact=False` lets the driver fuse and reorder float arithmetic: faster, with other low bits.
        """
        self._queue.collect_garbage()
        if fragment is None and depth_test is None:
            depth_test = "less"
        state = checked_state(
            topology, cull, depth_test, depth_write, depth_bias, blend, color_mask, wireframe
        )
        state = state._replace(
            provoking_vertex=provoking_vertex,
            stencil=checked_stencil(stencil),
            blend_constant=checked_blend_constant(blend_constant),
        )
        return Pipeline(
            self, new_pipeline(self._queue, vertex, fragment, state, clip_space, flag(exact, "`exact`"))
        )

    def kernel(self, shader: ir.Shader, *, exact: bool = True) -> Kernel:
        """Compiles a compute shader. `exact` is as for a pipeline."""
        self._queue.collect_garbage()
        return Kernel(self, KernelCore(self._queue, shader, flag(exact, "`exact`")))

    def target(
        self,
        width: int,
        height: int,
        *,
        format: str | Mapping[str, str] | None = "rgba8",
        depth: bool | Texture = False,
        stencil: bool = False,
        samples: int = 1,
        batch: int | None = None,
        mipmaps: bool = False,
    ) -> Target:
        """Starts as zeros, with depth 1. `format` may name several images, or be None for depth alone.

        With `batch` it holds that many pictures, and each clear and draw goes to them all.
        `depth` may be a depth texture, such as `other.depth`, which it then shares as it is.
        """
        self._queue.guard.check()
        core = new_target(
            self._queue,
            width,
            height,
            format,
            depth_option(self._queue, depth, stencil),
            samples,
            batch,
            flag(mipmaps, "`mipmaps`"),
        )
        target = started(Target(self, core), 0, depth)
        for texture in core.colors.values():
            build_mipmaps(texture)
        return target

    @taped
    def buffer(self, array: object) -> Buffer:
        self._queue.guard.check()
        return Buffer(self, new_buffer(self._queue, array))

    @taped
    def texture(
        self,
        array: object,
        *,
        filter: Filter = "linear",
        wrap: Wrap | tuple[Wrap, ...] = "clamp",
        border: Border = "transparent",
        anisotropy: int = 1,
        srgb: bool = False,
        mipmaps: bool = False,
        kind: ir.ImageKind = "2d",
        format: str | None = None,
    ) -> Texture:
        """From (height, width[, channels]), with an axis of layers in front for the other kinds.

        Row 0 is v = 0. Unless `format` says otherwise, uint8 reads as 0 to 1, int32 and uint32 stay
        integers, and other numbers become floats.
        """
        self._queue.guard.check()
        srgb, mipmaps = flag(srgb, "`srgb`"), flag(mipmaps, "`mipmaps`")
        sampler = checked_sampler(self._queue, filter, wrap, border, anisotropy)
        return Texture(self, new_texture(self._queue, array, kind, format, sampler, srgb, mipmaps))

    def timer(self) -> Timer:
        """After `with device.timer() as timer:`, `timer.seconds` is how long the block's work took."""
        self._queue.guard.check()
        return Timer(self.wait)

    def flush(self) -> None:
        """Starts the queued work, without waiting for it."""
        catch_up()
        self._queue.guard.check()
        self._queue.flush()

    def wait(self) -> None:
        """Returns once all queued work is done."""
        catch_up()
        self._queue.guard.check()
        self._queue.flush(wait=True)
        self._queue.collect_tensors()

    def close(self) -> None:
        """Finishes queued work and frees everything. Arrays that were read stay valid."""
        catch_up()
        if get_ident() == self._queue.guard.opener:
            open_devices.close(self._queue)
        elif self._queue.guard.thread is not None:
            self._queue.guard.refuse()
