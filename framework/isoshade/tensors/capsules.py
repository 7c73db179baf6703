"""DLPack's C structures, and the capsules that carry them.

A capsule's deleter may be called on any thread, without the GIL, while an exception is being raised, or
after Python has exited. A ctypes callback is safe in only some of those cases, and numpy's deleter in all.
So each of our capsules is one that numpy made for a small array, with its description then replaced.
"""

import ctypes
from struct import Struct
from typing import Any, TypeAlias

import numpy as np

from isoshade.errors import Error
from isoshade.tensors.elements import OF_CODE, ElementType
from isoshade.tensors.views import Tensor, packed_strides

Place: TypeAlias = tuple[int, int]  # DLPack's type and number of a device

HOST: Place = (1, 0)
HOST_TYPES = (1, 3, 11)  # plain memory, and what CUDA and ROCm have pinned
VERSION = (1, 0)

# data, device type and number, ndim, dtype's code, bits and lanes, shape, strides, byte offset
DL_TENSOR = Struct("PiiiBBHPPQ")
_VERSIONED_HEAD = Struct("IIPPQ")  # major, minor, context, deleter, flags; the DLTensor follows
_FLAGS = Struct("Q")
_FLAGS_AT = _VERSIONED_HEAD.size - _FLAGS.size
_EXPORTED = Struct(f"P{DL_TENSOR.size - 8}s")  # a DLTensor as its data and the rest
_FLAGGED = Struct(_FLAGS.format + _EXPORTED.format)
_READ_ONLY, _IS_COPIED = 1, 2
_LEGACY, _VERSIONED = b"dltensor", b"dltensor_versioned"

pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_legacy_at = (ctypes.c_char * DL_TENSOR.size).from_address
_versioned_at = (ctypes.c_char * (_VERSIONED_HEAD.size + DL_TENSOR.size)).from_address
_numbers_from = (ctypes.c_int64 * (1 << 31)).from_address  # however many there are


class ExportError(Error, BufferError):
    """The array API asks for a `BufferError` when something cannot be exported."""


class Lease(np.ndarray[Any, np.dtype[np.int64]]):
    """A tensor's shape and strides. It lives until the consumer calls the deleter, and keeps `memory`."""

    __slots__ = ("memory",)
    memory: object


class Description:
    """All of an exported tensor but its address."""

    def __init__(self, place: Place, element: ElementType, shape: tuple[int, ...]) -> None:
        self._axes = np.array([*shape, *packed_strides(shape)], np.int64)
        start = self._axes.ctypes.data
        kind = element.code, 8 * element.size, 1
        self._rest = DL_TENSOR.pack(0, *place, len(shape), *kind, start, start + 8 * len(shape), 0)[8:]

    def lease(self, memory: object) -> Lease:
        lease = self._axes.view(Lease)
        lease.memory = memory
        return lease

    def capsule(self, lease: Lease, address: int, max_version: tuple[int, int] | None) -> object:
        if max_version is None or max_version[0] < 1:
            capsule = lease.__dlpack__()
            _EXPORTED.pack_into(_legacy_at(pointer_in(capsule, _LEGACY)), 0, address, self._rest)
        else:
            capsule = lease.__dlpack__(max_version=VERSION)
            managed = _versioned_at(pointer_in(capsule, _VERSIONED))
            _FLAGGED.pack_into(managed, _FLAGS_AT, _IS_COPIED, address, self._rest)
        return capsule


def host_capsule(array: np.ndarray[Any, Any], max_version: tuple[int, int] | None) -> object:
    """For an array that has just been read, and that nobody else holds."""
    capsule = array.__dlpack__(max_version=max_version)
    if _name_of(capsule) == _VERSIONED:
        _FLAGS.pack_into(_versioned_at(pointer_in(capsule, _VERSIONED)), _FLAGS_AT, _IS_COPIED)
    return capsule


def ask_for_capsule(tensor: Any, **options: object) -> object:
    try:
        return tensor.__dlpack__(max_version=VERSION, **options)
    except TypeError:  # the standard's way to find that a library is older than DLPack 1.0
        return tensor.__dlpack__(**options)


def described_by(capsule: object, source: object) -> Tensor:
    """The capsule is left unconsumed, so it calls the deleter itself when the result is dropped."""
    if _name_of(capsule) == _VERSIONED:
        managed = _versioned_at(pointer_in(capsule, _VERSIONED))
        if (major := _VERSIONED_HEAD.unpack_from(managed)[0]) != VERSION[0]:
            raise BufferError(f"it comes as DLPack {major}, and only version {VERSION[0]} is known")
        fields = DL_TENSOR.unpack_from(managed, _VERSIONED_HEAD.size)
    else:
        fields = DL_TENSOR.unpack(_legacy_at(pointer_in(capsule, _LEGACY)))
    return tensor_from(fields, source, capsule)


def tensor_from(fields: tuple[int, ...], source: object, capsule: object = None) -> Tensor:
    """Takes the fields of a DLTensor."""
    data, _, _, ndim, code, bits, lanes, shape_at, strides_at, offset = fields
    element = OF_CODE.get((code, bits))
    if element is None or lanes != 1:
        held = getattr(source, "dtype", f"DLPack's type {code}")
        raise BufferError(f"a device holds floats, integers and bools of 8 to 64 bits, not {held}")
    shape = _numbers_at(shape_at, ndim)
    strides = _numbers_at(strides_at, ndim) if strides_at else packed_strides(shape)
    return Tensor(data + offset, element, shape, strides, source, capsule)


def is_read_only(capsule: object) -> bool:
    if capsule is None or _name_of(capsule) != _VERSIONED:
        return False
    return bool(_FLAGS.unpack_from(_versioned_at(pointer_in(capsule, _VERSIONED)), _FLAGS_AT)[0] & _READ_ONLY)


def _numbers_at(address: int, count: int) -> tuple[int, ...]:
    return tuple(_numbers_from(address)[:count]) if count else ()


def not_for_tensors(dtype: np.dtype[Any]) -> ExportError:
    return ExportError(f"a tensor cannot hold {dtype}; `read()` gives it as an array")
