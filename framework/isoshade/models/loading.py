"""Turns what trimesh reads from a file into a model."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import isoshade as iso
from isoshade.models.files import ModelFiles, ModelWarning
from isoshade.models.gltf import gltf_parts
from isoshade.models.materials import Material, srgb_to_linear
from isoshade.models.model import Model, Part
from isoshade.models.mtl import mtl_materials, statements
from isoshade.models.polygons import triangulated


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a glTF, GLB, OBJ, PLY or STL file. A `ModelWarning` names whatever of it will not be drawn."""
    if not isinstance(path, str | os.PathLike):
        raise iso.Error(f"a model is given by its path, not by {path!r}")
    files = ModelFiles(Path(path))
    if (read := READERS.get(files.path.suffix.lower())) is None:
        raise iso.Error(f"cannot tell what kind of model {path} is: the suffixes are {', '.join(READERS)}")
    for package in ("trimesh", "mapbox_earcut"):
        if find_spec(package) is None:
            raise iso.Error(f'reading a model needs {package}: pip install "isoshade[models]"')
    try:
        model = Model.from_parts(read(files))
    except (iso.Error, OSError) as error:
        raise iso.Error(
            f"cannot read the model {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    except MemoryError:
        raise iso.Error(f"cannot read the model {path}: out of host memory") from None
    except Exception as error:  # trimesh raises errors of many kinds for a damaged file
        cause = f"{type(error).__name__}: {error}"
        raise iso.Error(f"cannot read the model {path}: it is damaged or cut short ({cause})") from error
    if files.omissions:
        omissions = "; ".join(dict.fromkeys(files.omissions))
        warnings.warn(f"{path} is drawn without: {omissions}", ModelWarning, stacklevel=2)
    return model


def _obj_parts(files: ModelFiles) -> Iterator[Part]:
    from trimesh.exchange.obj import load_obj

    text = statements(files.path.read_bytes()).replace("\\\n", "")
    if re.search(r"^(l|curv|surf) ", text, re.MULTILINE):
        files.omissions.append("its lines, curves and free-form surfaces")
    materials = mtl_materials(re.findall(r"^mtllib (.+)", text, re.MULTILINE), files)
    used = dict.fromkeys(re.findall(r"^usemtl (.+)", text, re.MULTILINE))
    files.omissions += [
        f"the material {name}, which is not defined" for name in used if name not in materials
    ]
    # trimesh gets a library of bare names, so that it says which material each mesh has.
    files.contents["names"] = "".join(f"newmtl {number}\n" for number in range(len(used))).encode()
    numbers = {name: number for number, name in enumerate(used)}
    text = re.sub(r"^usemtl (.+)", lambda found: f"usemtl {numbers[found[1]]}", text, flags=re.MULTILINE)
    by_number = {str(number): materials.get(name) for name, number in numbers.items()}

    text = _with_triangles(_with_absolute_indices(text))
    loaded = load_obj(StringIO("mtllib names\n" + text), resolver=files)  # type: ignore[arg-type]
    for mesh in reversed(_meshes(loaded)):  # trimesh starts from the end of the file
        visual = mesh.get("visual")
        yield _part(mesh, by_number.get(visual.material.name) if visual else None, files)


def _with_absolute_indices(text: str) -> str:
    """A negative index counts back from its own line, but trimesh would count from the end of the file."""
    if not re.search(r"^f .*-", text, re.MULTILINE):
        return text
    counts, lines = {"v": 0, "vt": 0, "vn": 0}, []

    def absolute(corner: str) -> str:
        indices = zip(corner.split("/"), counts.values(), strict=False)
        return "/".join(str(count + 1 + int(at)) if at.startswith("-") else at for at, count in indices)

    for line in text.split("\n"):
        keyword, _, rest = line.partition(" ")
        if keyword in counts:
            counts[keyword] += 1
        lines.append(" ".join(["f", *map(absolute, rest.split())]) if keyword == "f" else line)
    return "\n".join(lines)


def _with_triangles(text: str) -> str:
    """The text of an OBJ file, in which each polygon has become the lines of its triangles."""
    polygon = re.compile(r"^f ((?:\S+ ){3}.+)", re.MULTILINE)
    if not (found := polygon.findall(text)):
        return text
    corners, sizes = np.array(" ".join(found).split(), object), np.array([x.count(" ") + 1 for x in found])
    vertices = np.array(re.findall(r"^v (\S+) (\S+) (\S+)", text, re.MULTILINE), float)
    triangles = triangulated(vertices[[int(corner.partition("/")[0]) - 1 for corner in corners]], sizes)
    counts = np.bincount(np.arange(len(sizes)).repeat(sizes)[triangles[:, 0]], minlength=len(sizes))
    lines, next_count = map("f {} {} {}".format, *corners[triangles].T), iter(counts).__next__
    return polygon.sub(lambda _: "\n".join(islice(lines, next_count())), text)


def _ply_parts(files: ModelFiles) -> Iterator[Part]:
    from trimesh.exchange.ply import load_ply

    header, end, body = files.path.read_bytes().partition(b"end_header")
    text = statements(header) + "\n"
    if not (end and text.lower().startswith("ply")):
        raise iso.Error("it does not start with a PLY header")
    if "format ascii" in text:
        body = f"\n{statements(body)}\n".encode()
    if re.search(r"^element edge [1-9]", text, re.MULTILINE):
        files.omissions.append("its edges")
    textures = re.findall(r"(?im)^comment texturefile (.+)", text)
    if len(textures) > 1:
        files.omissions.append("its textures, as it has several")
    pixels = files.picture(textures[0]) if len(textures) == 1 else None
    file = BytesIO(text.encode(errors="replace") + end + body)
    try:
        loaded = load_ply(file, skip_materials=True)
    except ValueError as error:
        if "unexpected length" not in str(error):
            raise
        raise iso.Error(
            "it is cut short, or its faces have several numbers of corners, which only a PLY in text may "
            "have here: save it as text, or with triangles"
        ) from None
    for mesh in _meshes(loaded):
        _check_count(mesh, text)
        if mesh.get("faces") is not None:
            _cut_again(mesh)
        yield _part(mesh, None if pixels is None else Material(color_map=pixels), files)


def _cut_again(mesh: dict[str, Any]) -> None:
    """trimesh has cut a PLY file's polygons as fans if their sizes differ, and their colours always."""
    from trimesh.geometry import triangulate_quads

    faces = np.asarray(mesh["faces"])
    listed = mesh["metadata"]["_ply_raw"]["face"]["data"]
    sizes = np.full(len(faces), faces.shape[1])
    if isinstance(listed, dict):  # the file is text
        sizes = np.array(
            list(map(len, listed["vertex_index" if "vertex_index" in listed else "vertex_indices"]))
        )
    if (sizes == 3).all():
        return
    places = np.arange(sizes.sum())
    is_uniform = (sizes == sizes[0]).all()
    polygons = places.reshape(len(sizes), -1) if is_uniform else np.split(places, sizes.cumsum()[:-1])
    fans, vertices = triangulate_quads(polygons), np.zeros_like(places)
    vertices[polygons if is_uniform else fans] = faces
    triangles = triangulated(mesh["vertices"][vertices], sizes)
    mesh["faces"] = vertices[triangles]
    if (colors := mesh.get("face_colors")) is not None:
        fan_triangles = np.zeros_like(places)
        fan_triangles[fans] = np.arange(len(fans))[:, None]
        mesh["face_colors"] = colors[fan_triangles[triangles[:, 0]]]


def _check_count(mesh: dict[str, Any], header: str) -> None:
    """trimesh takes a text file that was cut short for a smaller model."""
    counts = dict(re.findall(r"^element (\w+) (\d+)", header, re.MULTILINE))
    vertices, faces = int(counts["vertex"]), int(counts.get("face", 0))
    found, promised = (len(mesh.get("faces", ())), faces) if faces else (len(mesh["vertices"]), vertices)
    if found < promised:
        raise iso.Error(f"it is cut short: it has {found} of its {promised} {'faces' if faces else 'points'}")


def _stl_parts(files: ModelFiles) -> Iterator[Part]:
    from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

    data = files.path.read_bytes()
    # Binary files often start with "solid" too, but only text has no zero bytes.
    is_text = b"\0" not in data
    loaded = load_stl_ascii(StringIO(statements(data))) if is_text else load_stl_binary(BytesIO(data))
    for mesh in _meshes(loaded):
        yield Part(mesh["vertices"], mesh["faces"])


def _meshes(loaded: dict[str, Any]) -> list[dict[str, Any]]:
    return list(loaded["geometry"].values()) if "geometry" in loaded else [loaded]


def _part(mesh: dict[str, Any], material: Material | None, files: ModelFiles) -> Part:
    """A mesh of an OBJ or PLY file, whose colours are sRGB and whose v counts from the bottom."""
    faces, uv = mesh.get("faces"), getattr(mesh.get("visual"), "uv", None)
    arrays = {"vertices": mesh["vertices"], "normals": mesh.get("vertex_normals")}
    arrays |= {"colors": mesh.get("vertex_colors"), "uv": None if uv is None else uv * (1, -1) + (0, 1)}
    count = len(mesh["vertices"])
    for name, array in arrays.items():
        if array is not None and len(array) != count:
            files.omissions.append(f"its {name}, which do not match its vertices")
            arrays[name] = None
    if faces is not None and mesh.get("face_colors") is not None:  # each face needs corners of its own
        arrays = {name: None if array is None else array[faces.ravel()] for name, array in arrays.items()}
        arrays["colors"] = mesh["face_colors"].repeat(3, axis=0)
        faces = np.arange(faces.size).reshape(-1, 3)
    if (colors := arrays["colors"]) is not None and colors.dtype.kind == "f":
        arrays["colors"] = srgb_to_linear(colors / (255 if colors.max() > 2 else 1))
    if material and arrays["uv"] is None:
        material = files.without_maps(material)
    return Part(faces=faces, material=material, **arrays)


READERS: dict[str, Callable[[ModelFiles], Iterator[Part]]] = {
    ".gltf": gltf_parts,
    ".glb": gltf_parts,
    ".obj": _obj_parts,
    ".ply": _ply_parts,
    ".stl": _stl_parts,
}
