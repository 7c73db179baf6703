"""The materials of an OBJ file, in metallic-roughness terms."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from isoshade.models.files import ModelFiles
from isoshade.models.materials import Map, Material

# The options that stand before a map's file name, such as `-s 2 2 1` or `-clamp on`.
_OPTION = re.compile(r"-(\w+)((?: (?:on|off|[rgbmlz]|[-+]?[\d.]+(?:e[-+]?\d+)?)(?= ))+) ")
_DRAWN_MAPS = ("map_kd", "map_d", "map_ke", "norm")


def statements(data: bytes) -> str:
    """The text with no comments or empty lines, and one space between words: all that trimesh copes with."""
    text = data.decode("utf-8-sig", errors="surrogateescape")  # so that any file name keeps its bytes
    lines = (" ".join(line.split()) for line in re.sub(r"(?<!\S)#[^\r\n]*", "", text).splitlines())
    return "\n".join(filter(None, lines))


def mtl_materials(libraries: list[str], files: ModelFiles) -> dict[str, Material]:
    from trimesh.exchange.obj import parse_mtl

    materials = {}
    for library in libraries:
        for name in re.split(r"(?i)(?<=\.mtl) ", library):
            with suppress(FileNotFoundError):  # `files` has taken note
                # trimesh would open this one map itself, with its options as part of the name.
                text = re.sub(r"(?im)^map_kd ", "diffuse_map ", statements(files.get(name)))
                for key, entry in parse_mtl(text).items():  # type: ignore[no-untyped-call]
                    entry["map_kd"] = entry.pop("diffuse_map", None)
                    materials[key] = _material(entry, files)
    return materials


def _material(entry: dict[str, Any], files: ModelFiles) -> Material:
    for keyword in entry:
        if keyword.startswith(("map_", "bump", "disp")) and keyword not in (*_DRAWN_MAPS, "map_ka"):
            files.omissions.append(f"its {keyword} maps")
    color_map, opacity_map, emissive_map, normal_map = (_map(entry.get(key), files) for key in _DRAWN_MAPS)

    def number(keyword: str, default: float) -> float:
        return float(np.ravel(entry.get(keyword, default))[-1])

    def color(keyword: str, default: float) -> list[float]:
        return list(np.broadcast_to(np.array(entry.get(keyword, default), float), 3))

    # Exporters write any Kd beside a map, even black, so the map replaces it.
    base = [1.0] * 3 if color_map else np.clip(color("kd", 0.6), 0, 1).tolist()
    opacity = min(number("d", 1 - number("tr", 0)), 1)
    if opacity_map:
        color_map = _with_opacity(color_map, opacity_map)
    phong_roughness = (2 / (max(number("ns", 10), 0) + 2)) ** 0.25  # gives a highlight of the same width
    return Material(
        color=(*base, opacity),
        metallic=number("pm", 0),
        roughness=number("pr", phong_roughness),
        emissive=[1, 1, 1] if emissive_map else color("ke", 0),
        color_map=color_map,
        emissive_map=emissive_map,
        normal_map=normal_map,
        alpha="blend" if opacity < 1 or opacity_map else "opaque",
    )


def _map(words: list[str] | None, files: ModelFiles) -> Map | None:
    if not words:
        return None
    name, options = " ".join(words), {}
    while option := _OPTION.match(name):
        name, options[option[1]] = name[option.end() :], option[2].split()
    if (pixels := files.picture(name)) is None:
        return None
    (su, sv, *_), (ou, ov, *_) = (
        [*map(float, options.get(key, ())), default, default] for key, default in (("s", 1), ("o", 0))
    )
    transform = ((su, 0, ou), (0, sv, 1 - sv - ov))  # the file's v counts from the bottom
    return Map(pixels, wrap="clamp" if options.get("clamp") == ["on"] else "repeat", transform=transform)


def _with_opacity(color_map: Map | None, opacity_map: Map) -> Map:
    """An opacity map is the alpha of its picture if that has any, and otherwise its grey."""
    from PIL import Image

    mask = opacity_map.image
    alpha = Image.fromarray(mask[..., 3 if mask[..., 3].min() < 255 else 0])
    image = Image.fromarray(color_map.image) if color_map else Image.new("RGBA", alpha.size, "white")
    image.putalpha(alpha.resize(image.size))
    placed = color_map or opacity_map
    return Map(np.asarray(image), wrap=placed.wrap, transform=placed.transform)
