"""Other libraries' tensors: where they are, and how the host gets at their values."""

import sys
from typing import Any

import numpy as np

from isoshade.errors import Error
from isoshade.tensors.capsules import HOST, HOST_TYPES, Place, ask_for_capsule, described_by, is_read_only
from isoshade.tensors.elements import BFLOAT16, OF_DTYPE, minifloat_values
from isoshade.tensors.views import Tensor

# What libraries raise for a tensor that they cannot hand over.
REFUSALS = (TypeError, ValueError, RuntimeError, BufferError)


def is_tensor(value: object) -> bool:
    return hasattr(type(value), "__dlpack__") and not isinstance(value, np.ndarray)


def refuse_gradient(tensor: object, what: str) -> None:
    if getattr(tensor, "requires_grad", False):
        raise Error(
            f"{what} requires a gradient, which would be lost here; make it an argument of `iso.vjp` "
            "or `iso.differentiable`, or pass `tensor.detach()` to use only its value"
        )


def place_of(tensor: Any, what: str) -> Place | None:
    """None if it has no one place, as when it is spread over several GPUs."""
    refuse_gradient(tensor, what)
    try:
        kind, number = tensor.__dlpack_device__()
    except REFUSALS:
        return None
    return HOST if kind in HOST_TYPES else (int(kind), number)


def unreadable(tensor: object, what: str, cause: Exception) -> Error:
    return Error(f"{what} ({type(tensor).__name__}) cannot be read as an array: {cause}")


class _HostView:
    """Shows numpy a tensor in host memory, and keeps it alive."""

    def __init__(self, tensor: Tensor, dtype: np.dtype[Any], writable: bool) -> None:
        self._tensor = tensor
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.address, not writable),
            "typestr": dtype.str,
            "shape": tensor.shape,
            "strides": tuple(stride * dtype.itemsize for stride in tensor.strides),
        }


def host_array(value: Any, what: str) -> np.ndarray[Any, Any]:
    """Its values, with no copy if it is on the host and numpy has its dtype."""
    on_host = place_of(value, what) == HOST
    if not on_host and hasattr(value, "cpu"):  # PyTorch gives capsules only from the GPU that is current
        value, on_host = value.cpu(), True
    try:
        capsule = ask_for_capsule(value) if on_host else ask_for_capsule(value, dl_device=HOST)
    except REFUSALS:
        if not hasattr(value, "__array__"):
            raise
        return np.asarray(value)
    tensor = described_by(capsule, value)
    element = tensor.element
    if not tensor.size:
        return np.empty(tensor.shape, element.dtype)
    if element is OF_DTYPE[element.dtype]:
        return np.asarray(_HostView(tensor, element.dtype, False))
    bits = np.asarray(_HostView(tensor, np.dtype(f"u{element.size}"), False))
    if element is BFLOAT16:
        return np.asarray(bits.astype(np.uint32) << np.uint32(16)).view(np.float32)
    return np.asarray(minifloat_values(element)[bits])


def check_fits(out: Tensor | np.ndarray[Any, Any], shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    fits = out.element is OF_DTYPE.get(dtype) if isinstance(out, Tensor) else out.dtype == dtype
    if out.shape != shape or not fits:
        held = out.element.name if isinstance(out, Tensor) else out.dtype
        raise Error(f"`out` must be {dtype} of shape {shape}, not {held} of shape {out.shape}")
    axes = zip(shape, out.strides, strict=True)
    if 0 in out.strides and out.size and any(length > 1 and not stride for length, stride in axes):
        raise Error("`out` repeats one element along an axis, so it cannot be filled")


def check_fillable(tensor: Tensor, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuses a tensor that cannot take a read's result."""
    check_fits(tensor, shape, dtype)
    if is_read_only(tensor.capsule) or _is_immutable(tensor.source):
        kind = type(tensor.source).__name__
        raise Error(f"`out` ({kind}) cannot be changed; its library's `from_dlpack` makes a new tensor")


def _is_immutable(tensor: Any) -> bool:
    """JAX's capsules do not say that they are read-only, but its arrays refuse even an empty assignment."""
    try:
        if hasattr(tensor, "__setitem__"):
            tensor[:0] = 0
    except REFUSALS:
        return True
    return False


def fill_from_host(out: Any, values: np.ndarray[Any, Any]) -> None:
    on_host = place_of(out, "`out`") == HOST
    try:
        tensor = described_by(ask_for_capsule(out), out)
    except REFUSALS as error:
        raise unreadable(out, "`out`", error) from None
    check_fillable(tensor, values.shape, values.dtype)
    if not values.size:
        return
    if on_host:
        np.asarray(_HostView(tensor, values.dtype, True))[...] = values
    else:  # only its own library can write to it
        out[...] = library_of(out).asarray(values)


def library_of(tensor: Any) -> Any:
    """The module that makes such tensors, with `asarray` and `from_dlpack`."""
    if hasattr(tensor, "__array_namespace__"):
        return tensor.__array_namespace__()
    return sys.modules[type(tensor).__mro__[-2].__module__.partition(".")[0]]
