"""Tensor libraries behind one face, and a pretend GPU on which to test the exchange of tensors.

The pretend GPU is the `cpu` driver with two streams: the exchange's, and the other library's. Work on
either runs as late as the waits allow, so a missing wait gives a wrong value.
"""

import ctypes
import gc
import weakref
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import isoshade as iso
from isoshade.api.device import Device
from isoshade.raster import RasterDriver
from isoshade_llvm.cpu.driver import CpuDriver

PRETEND_GPU = 12  # DLPack's type for a device of an extension

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLTensor(ctypes.Structure):
    _fields_ = (
        *(("data", ctypes.c_void_p), ("device_type", ctypes.c_int32), ("device_id", ctypes.c_int32)),
        *(("ndim", ctypes.c_int32), ("code", ctypes.c_uint8), ("bits", ctypes.c_uint8)),
        *(("lanes", ctypes.c_uint16), ("shape", ctypes.c_void_p), ("strides", ctypes.c_void_p)),
        ("byte_offset", ctypes.c_uint64),
    )


class Versioned(ctypes.Structure):
    _fields_ = (
        *(("major", ctypes.c_uint32), ("minor", ctypes.c_uint32), ("context", ctypes.c_void_p)),
        *(("deleter", ctypes.c_void_p), ("flags", ctypes.c_uint64), ("tensor", DLTensor)),
    )


def inside(capsule):
    """The capsule's `DLManagedTensorVersioned`, or the `DLTensor` of a legacy one."""
    if "versioned" in repr(capsule):
        return Versioned.from_address(_pointer_in(capsule, b"dltensor_versioned"))
    return DLTensor.from_address(_pointer_in(capsule, b"dltensor"))


class Stream(list):
    def finish(self):
        while self:
            self.pop(0)()


class Block:
    def __init__(self, size):
        self.data = np.full(size + 256, 0xAB, np.uint8)
        self.address = self.data.ctypes.data + -self.data.ctypes.data % 256


class PretendExchange:
    device = PRETEND_GPU, 0

    def __init__(self, run):
        self.ours, self.theirs = Stream(), Stream()
        self.blocks = weakref.WeakSet()
        self.allocations = self.launches = 0
        self.capacity = 1 << 40
        self.held_streams = []
        self._run = run

    @property
    def allocated(self):
        return sum(block.data.size - 256 for block in self.blocks)

    def allocate(self, size):
        if self.allocated + size > self.capacity:
            raise iso.Error("the GPU is out of memory")
        self.allocations += 1
        self.blocks.add(block := Block(size))
        weakref.finalize(block, self._free, block.data)
        return block

    def _free(self, data):
        self.ours.finish()
        self.theirs.finish()
        data[:] = 0xCD

    def import_with(self, ask):
        return ask(stream=7)

    def copy(self, destination, source, size):
        self.ours.append(partial(ctypes.memmove, destination, source, size))

    def run(self, dispatches):
        self.launches += 1
        self.ours.append(partial(self._run, dispatches, False))

    def hold_stream(self, stream):
        self.held_streams[:] = [stream]
        self.ours.finish()

    def hold_others(self):
        self.ours.finish()

    def wait_for_stream(self, stream):
        self.theirs.finish()

    def wait_for_others(self):
        self.theirs.finish()


class PretendDriver(CpuDriver):
    def __init__(self):
        super().__init__()
        self.info = self.info._replace(tensors=True)
        self.tensors = PretendExchange(super().submit)

    def submit(self, commands, wait):
        self.tensors.ours.finish()
        return super().submit(commands, wait)


class PlainTensor:
    """Offers nothing but a shape and DLPack. `code` relabels its bits, as bfloat16 for one."""

    def __init__(self, array, code=None, place=(1, 0), stream=None):
        self.array, self.code, self.place, self.stream = array, code, place, stream

    @property
    def shape(self):
        return self.array.shape

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None):
        if self.stream is not None and (stream or dl_device):
            self.stream.finish()
        assert dl_device is None or self.stream is None, "the tensor visited the host"
        capsule = self.array.__dlpack__(max_version=max_version)
        tensor = getattr(inside(capsule), "tensor", inside(capsule))
        tensor.device_type, tensor.device_id = dl_device or self.place
        tensor.code = self.code or tensor.code
        return capsule

    def __float__(self):
        assert self.stream is None, "the tensor visited the host"
        return float(self.array)


class Plain:
    """Tensors in host memory. Every library has these methods."""

    place, stream = (1, 0), None

    def tensor(self, array):
        return PlainTensor(np.array(array), None, self.place, self.stream)

    def bfloat16(self, array):
        bits = (np.asarray(array, np.float32).view(np.uint32) >> 16).astype(np.uint16)
        return PlainTensor(bits, 4, self.place, self.stream)

    def view(self, tensor, function):
        """`function` slices or transposes."""
        return PlainTensor(function(tensor.array), tensor.code, self.place, self.stream)

    def from_dlpack(self, exporter):
        assert exporter.__dlpack_device__() == self.place
        return PlainTensor(np.from_dlpack(exporter))

    def values(self, tensor):
        self._start(lambda: None)
        if self.stream is not None:
            self.stream.finish()
        return tensor.array.copy()

    def fill(self, tensor, value):
        """Like `clone`, this only queues the work."""
        self._start(lambda: _unowned(tensor.array).fill(value))  # numpy 2.1's `from_dlpack` is read-only

    def clone(self, tensor):
        copy = self.tensor(np.zeros_like(tensor.array))
        source = _unowned(tensor.array)
        self._start(partial(np.copyto, copy.array, source))
        return copy

    @contextmanager
    def late_stream(self):
        """Within it, work goes to a stream that is not the default one, and is held up."""
        yield

    def _start(self, work):
        work()


class Pretend(Plain):
    place = PRETEND_GPU, 0

    def __init__(self, exchange):
        self.stream = exchange.theirs
        self._late = False

    def from_dlpack(self, exporter):
        assert exporter.__dlpack_device__() == self.place
        capsule = exporter.__dlpack__(stream=9, max_version=(1, 0))
        tensor = inside(capsule).tensor
        assert (tensor.device_type, tensor.device_id) == self.place
        tensor.device_type = 1
        relabelled = type("Relabelled", (), {"__dlpack__": lambda *_, **__: capsule})
        return PlainTensor(np.from_dlpack(relabelled()), None, self.place, self.stream)

    @contextmanager
    def late_stream(self):
        self._late = True
        yield
        self._late = False

    def _start(self, work):
        self.stream.append(work)
        if not self._late:
            self.stream.finish()


def _unowned(array):
    """The same memory, which this does not keep, as queued work on a GPU does not."""
    writable = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=writable))


class Torch:
    def __init__(self):
        self.torch = pytest.importorskip("torch", reason="needs PyTorch")
        self.device = "cuda" if self.torch.cuda.is_available() else "cpu"

    def tensor(self, array):
        return self.torch.tensor(np.array(array), device=self.device)

    def bfloat16(self, array):
        return self.tensor(array).bfloat16()

    def view(self, tensor, function):
        return function(tensor)

    def from_dlpack(self, exporter):
        return self.torch.from_dlpack(exporter)

    def values(self, tensor):
        return tensor.cpu().numpy().copy()

    def fill(self, tensor, value):
        tensor.fill_(value)

    def clone(self, tensor):
        return tensor.clone()

    @contextmanager
    def late_stream(self):
        if self.device == "cpu":
            yield
            return
        cuda = self.torch.cuda
        cuda.synchronize()
        with cuda.stream(cuda.Stream()):
            square = self.torch.ones(8192, 8192, device="cuda")
            for _ in range(8):
                square @ square
            yield
        cuda.synchronize()


class CuPy(Torch):
    def __init__(self):
        self.cupy = pytest.importorskip("cupy", reason="needs CuPy")

    def tensor(self, array):
        return self.cupy.array(array)

    def bfloat16(self, array):
        pytest.skip("CuPy has no bfloat16 of its own")

    def from_dlpack(self, exporter):
        if exporter.__dlpack_device__() == (1, 0):
            return self.cupy.asarray(np.from_dlpack(exporter))
        return self.cupy.from_dlpack(exporter)

    def values(self, tensor):
        return tensor.get()

    def fill(self, tensor, value):
        tensor.fill(value)

    def clone(self, tensor):
        return tensor.copy()

    @contextmanager
    def late_stream(self):
        synchronise = self.cupy.cuda.Device().synchronize
        synchronise()
        with self.cupy.cuda.Stream(non_blocking=True):
            square = self.cupy.ones((8192, 8192), "f4")
            for _ in range(8):
                square @ square
            yield
        synchronise()
        gc.collect()  # destroys the stream, which nothing may use again


class Jax(Torch):
    def __init__(self):
        self.jax = pytest.importorskip("jax", reason="needs JAX")
        self.jax.config.update("jax_enable_x64", True)

    def tensor(self, array):
        return self.jax.numpy.array(np.array(array))

    def bfloat16(self, array):
        return self.tensor(array).astype("bfloat16")

    def from_dlpack(self, exporter):
        return self.jax.numpy.from_dlpack(exporter)

    def values(self, tensor):
        return np.array(tensor)

    def fill(self, tensor, value):
        pytest.skip("JAX's arrays never change")

    def clone(self, tensor):
        return tensor.copy()

    @contextmanager
    def late_stream(self):
        yield


LIBRARIES = {"plain": Plain, "torch": Torch, "cupy": CuPy, "jax": Jax}


def pretend_gpu():
    """A device, and the library whose tensors are on it."""
    driver = PretendDriver()
    return Device("pretend", RasterDriver(driver)), Pretend(driver.tensors)
