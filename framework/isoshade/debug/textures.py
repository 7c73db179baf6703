"""Textures and storage images for Python code. Every read is made by the device."""

from collections.abc import Callable
from typing import Any, TypeAlias

from isoshade import ir
from isoshade.ir.validate.signatures import texture_signature
from isoshade.lang import copy, dfdx, dfdy
from isoshade.lang.reflection.coercion import coerce_to

# Given a method, the type of its result, and the type and value of each argument.
Read: TypeAlias = Callable[[ir.TextureMethod, ir.Type, list[tuple[ir.Type, Any]]], Any]


class _LiveResource:
    def __init__(self, type: ir.Texture | ir.Image, read: Read) -> None:
        self._type = type
        self._read_on_device = read

    def __repr__(self) -> str:
        return f"<{self._type}>"

    def _read(self, method: ir.TextureMethod, *values: Any) -> Any:
        signature = texture_signature(self._type, method)
        assert signature is not None, "the shader compiled, so its resource has this method"
        return self._read_on_device(method, signature[1], list(zip(signature[0], values, strict=True)))


class LiveTexture(_LiveResource):
    def __init__(self, type: ir.Texture, read: Read, has_levels: bool) -> None:
        super().__init__(type, read)
        self._has_levels = has_levels

    def sample(self, uv: Any, *, level: float | None = None, bias: float | None = None) -> Any:
        if level is not None or not self._has_levels:
            return self._read("level", uv, level or 0.0)
        filtered, scale = uv.xy if self._type.kind in ("2d", "array") else uv, 2.0 ** (bias or 0.0)
        return self.sample_gradient(uv, dfdx(filtered) * scale, dfdy(filtered) * scale)

    def sample_gradient(self, uv: Any, dx: Any, dy: Any) -> Any:
        return self._read("gradient", uv, dx, dy)

    def compare(self, uv: Any, z: float) -> Any:
        return self._read("compare", uv, z)

    def fetch(self, xy: Any, level: int = 0) -> Any:
        return self._read("fetch", xy, level)

    def size(self, level: int = 0) -> Any:
        return self._read("size", level)


class LiveImage(_LiveResource):
    """Keeps what is stored to it apart from the device's image, which the real draw will store to."""

    def __init__(self, type: ir.Image, read: Read, stored: dict[tuple[int, ...], Any]) -> None:
        super().__init__(type, read)
        self._stored = stored

    def load(self, xy: Any) -> Any:
        nearest = tuple(max(min(at, side - 1), 0) for at, side in zip(xy, self.size(), strict=True))
        if nearest in self._stored:
            return copy(self._stored[nearest])
        return self._read("load", xy)

    def store(self, xy: Any, value: Any) -> None:
        self._stored[tuple(xy)] = copy(coerce_to(value, ir.Vector(self._type.scalar, 4)))

    def size(self) -> Any:
        return self._read("size")
