"""What a back end provides: a way to open a driver, and the driver's few methods."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from isoshade.backend.commands import Command, Dispatch
from isoshade.backend.formats import FormatUse
from isoshade.backend.specs import Handle, ImageSpec, PipelineSpec, Program, TargetSpec
from isoshade.backend.workarounds import Workaround, known_workarounds
from isoshade.ir import Module

API_VERSION = 1

# What a driver may do beyond drawing triangles. Formats have a table of their own.
Capability: TypeAlias = Literal[
    "points",
    "lines",
    "textures",
    "indirect",
    "storage",
    "images",
    "compute",
    "vertex_stores",
    "fragment_stores",
    "wraps_by_axis",
    "borders",
    "primitive_index",
    "barycentrics",
    "image_atomics",
    "float_atomics",
    "region_reads",
    "stencil",
    "depth_textures",
    "volume_targets",
    "blend_constants",
    "centroid",
    "batches",
    "layers",
    "depth_arrays",
    "last_vertex",
    "layer_reads",
    "copies",
    "image_copies",
    "indirect_dispatch",
    "int64",
    "int64_atomics",
    "narrow_storage",
    "addresses",
]


class Adapter(NamedTuple):
    """A device that a back end could open."""

    number: int  # its position in the back end's list
    name: str
    hardware: bool


class Limits(NamedTuple):
    """The defaults are what both Vulkan and OpenGL guarantee."""

    image_size: int = 4096
    image_size_3d: int = 256
    image_layers: int = 256
    buffer_bytes: int = 1 << 30
    storage_bytes: int = 1 << 24  # in one binding
    uniform_bytes: int = 16384
    attributes: int = 16
    varyings: int = 14
    color_images: int = 4
    textures: int = 16
    buffers: int = 4
    images: int = 4
    groups: tuple[int, int, int] = (65535, 65535, 65535)
    workgroup: tuple[int, int, int] = (128, 128, 64)
    workgroup_invocations: int = 128
    shared_bytes: int = 16384


class DriverInfo(NamedTuple):
    """The framework refuses, by name, whatever is not declared here."""

    adapter: Adapter
    version: str  # of the API and the driver, in the driver's own words
    capabilities: frozenset[Capability]
    formats: Mapping[str, frozenset[FormatUse]]
    limits: Limits = Limits()
    merge_draws: bool = True  # whether runs of draws may arrive as one instanced draw
    graphics: bool = True  # False for a driver that has no `Graphics` part
    raster: Literal["driver", "kernels"] = "driver"  # whose rasteriser draws
    prefers_kernels: bool = False  # True for a GPU with little raster hardware
    lanes: int | None = None  # on a CPU, the SIMD width: a workgroup of that size runs best
    workarounds: frozenset[Workaround] | None = None  # None asks for those that are known for `version`
    tensors: bool = False  # True for a driver with no graphics that has a `TensorExchange`
    subpixel_bits: int = 8  # the bits of a vertex's place within its pixel that the rasteriser keeps

    @property
    def needed_workarounds(self) -> frozenset[Workaround]:
        if self.workarounds is None:
            return known_workarounds(self.version, self.adapter.hardware)
        return self.workarounds


class ComputeDriver(Protocol):
    """What every driver has. It is called from one thread, with valid arguments, and never after `close`.

    Failures, such as exhausted memory, are raised as `isoshade.Error`, and a lost device as `DeviceLost`.
    """

    @property
    def info(self) -> DriverInfo: ...

    def create_buffer(self, size: int) -> Handle:
        """A buffer for any use, of a positive multiple of 4 bytes. It is written before it is read."""

    def create_kernel(self, program: Program) -> Handle:
        """Called only with the `compute` capability."""

    def submit(self, commands: Sequence[Command], wait: bool) -> Callable[[], None] | None:
        """Starts a batch, after all earlier ones. `wait` hints that the caller will wait at once.

        Returns None if the batch needs no waiting for, or else a function that waits for it and
        finishes its reads. Those are called in order, each until it returns: Ctrl-C may interrupt one,
        and an error from one loses the device. If `submit` itself raises, any part of the batch may
        have run, but none is still running.
        """

    def release(self, handle: Handle) -> None:
        """Destroys an object, or forgets a `HostBlock`, that no unfinished batch uses.

        A target goes before its images.
        """

    def close(self) -> None:
        """Waits for the device, then destroys it with every object not yet released."""


class Graphics(Protocol):
    """The part that a driver has if its `info.graphics` is true."""

    def create_image(self, spec: ImageSpec) -> Handle:
        """An image, which is written or cleared before it is read."""

    def create_target(self, spec: TargetSpec) -> Handle:
        """Surfaces to draw to. A multisampled target's first pass clears everything."""

    def create_pipeline(self, spec: PipelineSpec) -> Handle: ...


class Addresses(Protocol):
    """The part that a driver has if it declares the capability `addresses`."""

    def address_of(self, buffer: Handle) -> int:
        """Where kernels find the buffer's first byte, for as long as it lives: a multiple of 16."""


class ExportableMemory(Protocol):
    """Device memory that stays valid after its driver is closed.

    It frees itself when its last reference goes, on any thread, after all work that may still use it.
    """

    @property
    def address(self) -> int:
        """A multiple of 256."""


class TensorExchange(Protocol):
    """What a driver has as `driver.tensors` if its `info.tensors` is true.

    Its work joins the driver's batches in the order of the calls, and none of it waits on the host.
    A buffer that this work uses may be released while it is still queued.

    Such a driver also lets a dispatch read any object that has an `address` as if it were a buffer. That
    address is taken anew at each submit, and there is nothing to free when the object is released.
    A batch may also end with dispatches like those of `run`, which must follow all of its other commands.
    """

    @property
    def device(self) -> tuple[int, int]:
        """DLPack's type and number for the device."""

    def allocate(self, size: int) -> ExportableMemory: ...

    def import_with(self, ask: Callable[..., object]) -> object:
        """Returns `ask(stream=...)`, which gives a tensor's capsule and makes that stream wait for it."""

    def copy(self, destination: int, source: int, size: int) -> None:
        """Copies bytes between addresses, which may be another library's."""

    def run(self, dispatches: Sequence[Dispatch]) -> None:
        """Starts kernels that may read and write any address, whatever the dispatches list."""

    def hold_stream(self, stream: int | None) -> None:
        """Makes a stream, numbered as for `__dlpack__`, wait for the driver's work so far."""

    def wait_for_stream(self, stream: int | None) -> None:
        """Makes the driver's later work wait for what that stream has been given."""

    def hold_others(self) -> None:
        """Makes all later work of other libraries, on any stream, wait for the driver's work so far."""

    def wait_for_others(self) -> None:
        """Makes the driver's later work wait for all that other libraries have started."""


class Driver(ComputeDriver, Graphics, Protocol):
    """An open device that computes and draws."""


class WindowSupport(NamedTuple):
    """How a back end presents. Without it, frames reach a window through another back end."""

    hints: Callable[[], Mapping[int, int]]  # GLFW window hints; GLFW is initialised
    open: Callable[[Adapter | None, Any], Driver]  # given the GLFW window; the driver takes `Present`


class Openers:
    """Stands for a back end's `open`. `plain` is called if `raster="driver"` was asked for, and else
    `for_kernels`, which may give a driver with no graphics on a GPU that prefers kernels.
    """

    def __init__(
        self, plain: Callable[[Adapter | None], Driver], for_kernels: Callable[[Adapter | None], Any]
    ) -> None:
        self.plain, self.for_kernels = plain, for_kernels

    def __call__(self, adapter: Adapter | None) -> Driver:
        return self.plain(adapter)


class Backend(NamedTuple):
    """The functions raise `BackendUnavailable`. They import what they need, so registering is cheap."""

    name: str
    api_version: int  # the value of `API_VERSION` that it was written for
    adapters: Callable[[], Sequence[Adapter]]
    # None asks for the best device, hardware first. It may give a `ComputeDriver` that has no graphics.
    open: Callable[[Adapter | None], Driver | Any]
    rank: int = 50  # among equal hardware, `isoshade.open()` prefers the lowest; past 90, only by name
    windows: WindowSupport | None = None
    # False if it runs on the processor with no system driver. It then opens in any forked child, and is
    # tried only once no hardware has been found.
    needs_driver: bool = True


class CodeTarget(NamedTuple):
    """Turns a lowered module into code, for `isoshade.compile`."""

    name: str
    api_version: int
    emit: Callable[[Module], str | bytes]
