"""The user's tensors, and the library that each device exchanges them with."""

import numpy as np

import isoshade as iso
from support.tensor_libraries import Plain, PlainTensor, pretend_gpu


class Tensor(PlainTensor):
    """It adds what the tensors of PyTorch, JAX and CuPy all have, on which models and gradients rely."""

    def __init__(self, array, library):
        super().__init__(array, None, library.place, library.stream)
        self.dtype, self._library = array.dtype, library

    def reshape(self, shape):
        return Tensor(self.array.reshape(shape), self._library)

    def __array_namespace__(self):
        return self._library

    def __array__(self, dtype=None, copy=None):
        assert self.stream is None, "the tensor visited the host"
        return np.array(self.array, dtype, copy=copy)


class HostLibrary(Plain):
    def from_dlpack(self, exporter):
        return PlainTensor(np.from_dlpack(exporter, device="cpu"))


def device_and_library(name):
    """`name` is a back end's, such as "gl" or "vulkan/kernels", or "pretend" for a GPU that keeps tensors."""
    if name == "pretend":
        return pretend_gpu()
    backend, _, raster = name.partition("/")
    return iso.open(backend, raster=raster or None), HostLibrary()


def laid_out(random, library, array):
    """A tensor of these values: in order, with its axes reversed, or with a gap after each number."""
    layouts = array.copy(), array.T.copy().T, np.stack([array, array], axis=-1)[..., 0]
    return Tensor(random.choice(layouts), library)


def values_in(library, result):
    """A call may give its results as arrays or as tensors."""
    return library.values(result) if isinstance(result, PlainTensor) else result
