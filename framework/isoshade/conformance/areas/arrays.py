"""Arrays as people have them give the same results as clean float32."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from PIL import Image

import isoshade as iso
from isoshade import vec3, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect, noise, refused
from isoshade.conformance.rig import Probed, column, probe, show

_VALUES = noise(4, 3).astype(np.float32)


class _Tensor:
    """What numpy sees of a CPU tensor from another library."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)


def _unaligned(array: Array) -> Array:
    """It is read-only too."""
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


_FORMS: dict[str, Callable[[Array], Any]] = {
    "float64": lambda array: array.astype(np.float64),
    "float16": lambda array: array.astype(np.float16),
    "int64": lambda array: array.astype(np.int64),
    "big-endian": lambda array: array.astype(">f4"),
    "stepped": lambda array: array.repeat(2, axis=0)[::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "Fortran": np.asfortranarray,
    "read-only, unaligned": _unaligned,
    "nested list": np.ndarray.tolist,
    "tensor": _Tensor,
}


@iso.vertex
def _both(
    index: iso.VertexIndex,
    number: iso.InstanceIndex,
    value: iso.PerInstance[vec3],
    table: iso.Uniform[Annotated[list[vec3], iso.Length(4)]],
) -> Probed:
    return Probed(column(index, number, 4), vec4(value + table[number] * 1000, 0))


@case()
def as_attributes_and_uniforms(device: iso.Device) -> None:
    target, pipeline = (
        device.target(4, 1, format="rgba32f"),
        device.pipeline(_both, show, topology="triangle_strip"),
    )
    for name, form in _FORMS.items():
        for value in (form(_VALUES), device.buffer(form(_VALUES))):
            target.clear()
            target.draw(pipeline, 4, value=value, table=form(_VALUES))
            expect(f"a {name} array", target.read()[0, :, :3], _VALUES * 1001)


@iso.fragment
def _stored(v: Probed, values: iso.Storage[vec3]) -> vec4:
    return vec4(values[int(v.at.x)], 0)


@case("storage", each=["float64", "big-endian", "Fortran", "nested list"])
def as_storage(device: iso.Device, form: str) -> None:
    expect("the values", probe(device, _stored, range(4), values=_FORMS[form](_VALUES))[:, :3], _VALUES)


@case()
def buffers_keep_shape_and_dtype(device: iso.Device) -> None:
    others = [noise(3, 1, 5, below=2).astype(dtype) for dtype in ("bool", "int8", "uint16", "uint64")]
    for given in (*(form(_VALUES) for form in _FORMS.values()), *others):
        wanted, buffer = np.asarray(given), device.buffer(given)
        got = buffer.read()
        expect(
            f"the shape and dtype of {wanted.dtype}",
            (got.shape, got.dtype) == (wanted.shape, wanted.dtype),
            True,
        )
        expect(f"a buffer of {wanted.dtype}", got, wanted)
        buffer.write(wanted[:1], start=2)
        expect(
            f"a row written to a buffer of {wanted.dtype}", buffer.read(), wanted[[0, 1, 0, 3][: len(wanted)]]
        )


@case("textures")
def as_textures(device: iso.Device) -> None:
    for name, form in _FORMS.items():
        expect(f"a {name} array", device.texture(form(_VALUES)).read()[..., 0], _VALUES)


@case("textures", each=["RGB", "RGBA", "L", "P", "LA", "CMYK"])
def pillow_images(device: iso.Device, mode: str) -> None:
    picture = Image.fromarray(noise(5, 3, 4).astype(np.uint8)).convert(mode)
    expect("the texels", device.texture(picture).read(), np.asarray(picture.convert("RGBA")))


@iso.vertex
def _whole(number: int, other: iso.Uniform[iso.uint]) -> vec4:
    return vec4(number, other, 0, 1)


@case()
def a_value_that_does_not_fit_is_an_error(device: iso.Device) -> None:
    target, pipeline = device.target(1, 1, format=None, depth=True), device.pipeline(_whole)
    with refused("an int64 past 32 bits in a buffer", naming="does not fit"):
        device.buffer(np.array([2**40]))
    for number, other in ((2**31, 0), (1.5, 0), (0, -1), (0, 2**32)):
        with refused(f"the int {number} with the uint {other}", naming="does not fit"):
            target.draw(pipeline, number=[number] * 3, other=other)
