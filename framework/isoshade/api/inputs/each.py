"""`iso.each`: an input that has a value for each picture of a batch."""

from collections.abc import Mapping
from dataclasses import dataclass

from isoshade.api.core.buffers import BufferCore, BufferField
from isoshade.api.core.targets import TargetCore
from isoshade.api.core.textures import TextureCore
from isoshade.api.data.arrays import as_array
from isoshade.api.resource import Resource
from isoshade.errors import Error, shown


@dataclass(slots=True, eq=False, repr=False)
class Each:
    """What `iso.each` gives."""

    values: object

    def __repr__(self) -> str:
        return f"iso.each({shown(self.values)})"


def each(values: object) -> Each:
    """As an input of a draw to a batched target, gives picture `n` the value `values[n]`.

    `values` is an array or a buffer. For a texture, it is an array texture or a batched target.
    """
    return Each(list(values) if type(values) is tuple else values)  # a tuple could pass for one struct


def check_leading_axis(name: str, values: object, batch: int) -> None:
    length = _leading_axis(name, values)
    if length != batch:
        found = f"{shown(values)} has none" if length is None else f"it is {length:,}"
        raise Error(
            f"`{name}` is given by `iso.each`, so its leading axis must be the batch's {batch:,} pictures, "
            f"but {found}"
        )


def _leading_axis(name: str, values: object) -> int | None:
    held = values.core if isinstance(values, Resource) else values
    if isinstance(held, BufferField):
        held = held.buffer
    if isinstance(held, BufferCore):
        return held.shape[0]
    if isinstance(held, list | tuple):
        return len(held)
    if isinstance(held, TargetCore):
        return held.batch
    if isinstance(held, TextureCore):
        return held.spec.layers if held.spec.kind == "array" else None
    shape = held.shape if hasattr(held, "shape") else as_array(values, f"`{name}`").shape
    return int(shape[0]) if shape else None


def refuse_each(inputs: Mapping[str, object]) -> None:
    """Explains a failed call, if one of its inputs is an `iso.each` where none can be."""
    for name, value in inputs.items():
        if type(value) is not Each:
            continue
        if name.startswith("<"):
            raise Error(
                f"`{name.strip('<>')}` cannot be given by `iso.each`: all pictures share one geometry"
            ) from None
        raise Error(
            f"`{name}` is given by `iso.each`, which is only for draws to a batch: "
            "make the target with `device.target(..., batch=N)`"
        ) from None
