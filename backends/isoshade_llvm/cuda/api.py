"""NVIDIA's driver API, with its results as exceptions."""

from typing import Any

from cuda.bindings import driver as cu

from isoshade import BackendUnavailable, DeviceLost, Error
from isoshade.backend import Adapter

ARCHITECTURES = (70, 75, 80, 90)  # PTX for one of these runs on every later GPU

_NAME_BYTES = 256

# After one of these, every call in the context fails until the process ends.
_FATAL = frozenset(
    f"CUDA_ERROR_{name}"
    for name in (
        *(
            "ILLEGAL_ADDRESS",
            "ILLEGAL_INSTRUCTION",
            "MISALIGNED_ADDRESS",
            "INVALID_ADDRESS_SPACE",
            "INVALID_PC",
        ),
        *("HARDWARE_STACK_ERROR", "LAUNCH_FAILED", "LAUNCH_TIMEOUT", "ASSERT", "ECC_UNCORRECTABLE"),
        *("CONTEXT_IS_DESTROYED", "DEINITIALIZED"),
    )
)


class OutOfMemory(Error):
    pass


def checked(results: tuple[Any, ...]) -> Any:
    """What a call gives after its status, if anything."""
    if status := results[0]:
        if status == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise OutOfMemory("the GPU is out of memory")
        raise (DeviceLost if status.name in _FATAL else Error)(f"NVIDIA's driver failed with {status.name}")
    return results[-1]


def adapters() -> list[Adapter]:
    """The GPUs that CUDA_VISIBLE_DEVICES leaves, in CUDA's order, which is also PyTorch's."""
    try:
        checked(cu.cuInit(0))
    except Error as error:
        raise BackendUnavailable(f"CUDA finds no GPU that this process may use: {error}") from None
    except (RuntimeError, OSError):  # the bindings load the driver's library at their first call
        raise BackendUnavailable(
            "it needs an NVIDIA GPU with its driver, and libcuda was not found"
        ) from None
    found = []
    for number in range(checked(cu.cuDeviceGetCount())):
        name = checked(cu.cuDeviceGetName(_NAME_BYTES, checked(cu.cuDeviceGet(number))))
        found.append(Adapter(number, name.partition(b"\0")[0].decode(errors="replace"), hardware=True))
    if not found:
        raise BackendUnavailable("CUDA finds no GPU that this process may use")
    return found


class Context:
    """A GPU's primary context, which PyTorch, JAX and CuPy share, and the stream of all that we run in it.

    Calls are made inside `with context:`, which leaves the thread's own context as it was.
    """

    def __init__(self, adapter: Adapter) -> None:
        self.number = adapter.number
        self._device = checked(cu.cuDeviceGet(adapter.number))
        major, minor = (
            self._attribute("COMPUTE_CAPABILITY_MAJOR"),
            self._attribute("COMPUTE_CAPABILITY_MINOR"),
        )
        if 10 * major + minor < ARCHITECTURES[0]:
            raise BackendUnavailable(
                f"it needs compute capability 7.0, and {adapter.name} has {major}.{minor}"
            )
        self.architecture = max(each for each in ARCHITECTURES if each <= 10 * major + minor)
        self.multiprocessors = self._attribute("MULTIPROCESSOR_COUNT")
        self.handle = checked(cu.cuDevicePrimaryCtxRetain(self._device))
        self._streams: list[Any] = []
        self._events: list[Any] = []
        self._idle_events: list[Any] = []
        with self:
            self.stream = self.new_stream()

    def __enter__(self) -> None:
        checked(cu.cuCtxPushCurrent(self.handle))

    def __exit__(self, *_: object) -> None:
        cu.cuCtxPopCurrent()

    def new_stream(self) -> Any:
        """One that does not wait for the legacy default stream, on which PyTorch works."""
        self._streams.append(checked(cu.cuStreamCreate(cu.CUstream_flags.CU_STREAM_NON_BLOCKING)))
        return self._streams[-1]

    def move_to(self, stream: Any) -> None:
        """Runs all later work on a stream that is not our own, after the work so far."""
        done = self.mark(self.stream)
        checked(cu.cuStreamWaitEvent(stream, done, 0))
        self.recycle(done)
        self.stream = stream

    def mark(self, stream: Any) -> Any:
        """An event for all that the stream has been given so far. `recycle` it afterwards."""
        if not self._idle_events:
            self._events.append(checked(cu.cuEventCreate(cu.CUevent_flags.CU_EVENT_DISABLE_TIMING)))
            self._idle_events.append(self._events[-1])
        event = self._idle_events.pop()
        checked(cu.cuEventRecord(event, stream))
        return event

    def recycle(self, event: Any) -> None:
        """Streams that were told to wait for it still wait for the work that it marked then."""
        self._idle_events.append(event)

    def synchronise(self) -> None:
        for stream in (*self._streams, self.stream):
            checked(cu.cuStreamSynchronize(stream))

    def close(self) -> None:
        with self:
            for event in self._events:
                cu.cuEventDestroy(event)
            for stream in self._streams:
                cu.cuStreamDestroy(stream)
        cu.cuDevicePrimaryCtxRelease(self._device)

    def _attribute(self, name: str) -> int:
        attribute = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(checked(cu.cuDeviceGetAttribute(attribute, self._device)))
