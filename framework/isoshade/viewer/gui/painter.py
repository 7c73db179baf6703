"""Draws Dear ImGui's triangles over a copy of the picture, which itself stays clean."""

import ctypes
from typing import Any, NamedTuple

import numpy as np
from imgui_bundle import imgui

from isoshade.api import Device, Geometry, Texture
from isoshade.api.data.arrays import Array
from isoshade.frames.arguments import Size
from isoshade.frontend.python import fragment, fullscreen, vertex
from isoshade.lang import Position, Texture2D, Uniform, mix, step, struct, vec2, vec4

_VERTEX = np.dtype([("position", "f4", 2), ("uv", "f4", 2), ("color", "u1", 4)])


@struct
class _Corner:
    position: Position
    uv: vec2
    color: vec4


@vertex
def _place(position: vec2, uv: vec2, color: vec4, size: Uniform[vec2]) -> _Corner:
    return _Corner(vec4(2 * position / size - 1, 0, 1), uv, color)


@fragment
def _paint(uv: vec2, color: vec4, atlas: Texture2D) -> vec4:
    return color * atlas.sample(uv)


@fragment
def _stored_values(uv: vec2, picture: Texture2D, srgb: Uniform[bool]) -> vec4:
    """Sampling decodes sRGB, and a window shows a picture as it is stored."""
    color = picture.sample(uv).rgb
    if srgb:
        color = mix(12.92 * color, 1.055 * color ** (1 / 2.4) - 0.055, step(0.0031308, color))
    return vec4(color, 1)


class _TriangleList(NamedTuple):
    """One of ImGui's windows. Each part has a scissor, a texture's number, a first index and a count."""

    vertices: Array
    indices: Array
    parts: list[tuple[tuple[int, int, int, int], int, int, int]]


class GuiPainter:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._copy = device.pipeline(fullscreen, _stored_values)
        self._triangles = device.pipeline(_place, _paint, blend="alpha")
        self._textures: dict[int, Texture] = {}
        self._target = device.target(1, 1)
        self.lists: list[_TriangleList] = []

    def take(self, data: imgui.ImDrawData) -> None:
        """Copies what ImGui has just made, so that it can be painted again."""
        for texture in imgui.get_platform_io().textures:
            if texture.status in (imgui.ImTextureStatus.want_create, imgui.ImTextureStatus.want_updates):
                texels = texture.get_pixels_array().reshape(texture.height, texture.width, 4)
                self._textures[texture.unique_id + 1] = self._device.texture(texels)
                texture.set_tex_id(texture.unique_id + 1)  # 0 stands for no texture
                texture.set_status(imgui.ImTextureStatus.ok)
            elif texture.status == imgui.ImTextureStatus.want_destroy:
                self._textures.pop(texture.tex_id, None)
                texture.set_tex_id(0)
                texture.set_status(imgui.ImTextureStatus.destroyed)
        self.lists = [_copied(each) for each in data.cmd_lists if each.idx_buffer.size()]

    def covers(self, x: float, y: float) -> bool:
        """The first part of a window is its background."""
        for vertices, indices, parts in self.lists:
            _, _, first, count = parts[0]
            corners = vertices["position"][indices[first : first + count]]
            if (corners.min(axis=0) <= (x, y)).all() and (corners.max(axis=0) >= (x, y)).all():
                return True
        return False

    def over(self, picture: Texture, size: Size) -> Texture:
        if self._target.size != size:
            self._target = self._device.target(*size)
        unfiltered = picture.sampled(filter="nearest")  # not every format can be filtered
        self._target.draw(self._copy, 3, picture=unfiltered, srgb=picture.format == "rgba8_srgb")
        for vertices, indices, parts in self.lists:
            attributes = {name: vertices[name] for name in ("position", "uv", "color")}
            for scissor, texture, first, count in parts:
                geometry = Geometry(indices=indices[first : first + count])
                atlas = self._textures[texture]
                self._target.view(scissor=scissor).draw(
                    self._triangles, geometry, size=size, atlas=atlas, **attributes
                )
        return self._target["color"]


def _copied(made: imgui.ImDrawList) -> _TriangleList:
    parts = []
    for command in made.cmd_buffer:
        left, top, right, bottom = map(int, command.clip_rect)
        if command.elem_count:
            scissor = left, top, max(right - left, 0), max(bottom - top, 0)
            parts.append((scissor, command.get_tex_id(), command.idx_offset, command.elem_count))
    indices = _array(made.idx_buffer, np.dtype(f"u{imgui.INDEX_SIZE}"))
    return _TriangleList(_array(made.vtx_buffer, _VERTEX), indices, parts)


def _array(vector: Any, dtype: np.dtype[Any]) -> Array:
    return np.frombuffer(ctypes.string_at(vector.data_address(), vector.size() * dtype.itemsize), dtype)
