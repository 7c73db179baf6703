"""glTF through trimesh, which decodes the buffers and pictures and walks the nodes.

trimesh drops samplers, tangents, second texture coordinates and much of a material. So those are taken from
the file's JSON, and the attributes are renamed as custom ones, which trimesh hands over untouched.
"""

import json
import struct
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from math import cos, sin
from typing import Any, TypeAlias

import numpy as np

import isoshade as iso
from isoshade.models.files import ModelFiles
from isoshade.models.materials import Map, Material, Wrap
from isoshade.models.model import Array, Part

Json: TypeAlias = dict[str, Any]

_SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"
_DRAWN_EXTENSIONS = (
    *("KHR_texture_transform", "KHR_materials_unlit", "KHR_materials_emissive_strength"),
    *("KHR_mesh_quantization", "EXT_texture_webp", _SPECULAR_GLOSSINESS),
)
_ATTRIBUTES = ("POSITION", "NORMAL", "TANGENT", "TEXCOORD_0", "TEXCOORD_1", "COLOR_0")
_SLOTS = {
    "color_map": "baseColorTexture",
    "metallic_roughness_map": "metallicRoughnessTexture",
    "normal_map": "normalTexture",
    "occlusion_map": "occlusionTexture",
    "emissive_map": "emissiveTexture",
}
# The rest are OpenGL's numbers, which glTF uses.
_WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST, _LINEAR = 9728, 9729
_POINTS, _TRIANGLES, _TRIANGLE_STRIP = 0, 4, 5
_OTHER_MODES = {1: "lines", 2: "line loops", 3: "line strips", 6: "triangle fans"}

MOST_NODE_LEVELS = 256  # trimesh takes minutes for a few thousand
MOST_ELEMENTS = 1 << 28


def gltf_parts(files: ModelFiles) -> Iterator[Part]:
    import trimesh

    tree = _read_json(files)
    _name_omissions(tree, files)
    primitives = _separate_primitives(tree, files)
    _check_size(tree, primitives)
    scene = trimesh.load_scene(StringIO(json.dumps(tree)), "gltf", resolver=files)  # type: ignore[arg-type]
    materials: dict[int, Material] = {}
    placed = [(node, *scene.graph[node]) for node in scene.graph.nodes_geometry]
    for node, matrix, key in sorted(placed, key=lambda each: scene.geometry[each[2]].metadata["primitive"]):
        mesh = scene.geometry[key]
        primitive = primitives[mesh.metadata["primitive"]]
        if (number := primitive["material"]) not in materials:
            materials[number] = _material(tree["materials"][number], mesh.visual.material, tree, files)
        arrays = {
            name: _as_floats(mesh.vertex_attributes[f"_{name}"], tree["accessors"][accessor])
            for name, accessor in primitive["attributes"].items()
            if name in _ATTRIBUTES
        }
        material = materials[number] if "TEXCOORD_0" in arrays else files.without_maps(materials[number])
        faces = None if primitive.get("mode") == _POINTS else np.asarray(mesh.faces)
        yield _placed(arrays, faces, material, matrix, str(node))


def _read_json(files: ModelFiles) -> Json:
    """The binary chunk of a GLB file becomes a file that `files` serves."""
    data = text = files.path.read_bytes()
    if is_binary := data.startswith(b"glTF"):
        version, size, text_size = struct.unpack_from("<3I", data, 4)
        if version != 2:
            raise iso.Error(f"it is glTF {version}, and only glTF 2 can be read")
        if len(data) < size:
            raise iso.Error(f"it is cut short: it has {len(data)} of its {size} bytes")
        text, files.contents["chunk"] = data[20 : 20 + text_size], data[28 + text_size :]
    tree: Json = json.loads(text)
    if not (version := str(tree["asset"]["version"])).startswith("2"):
        raise iso.Error(f"it is glTF {version}, and only glTF 2 can be read")
    if is_binary and tree.get("buffers"):
        tree["buffers"][0].setdefault("uri", "chunk")
    return tree


def _name_omissions(tree: Json, files: ModelFiles) -> None:
    if lacking := [name for name in tree.get("extensionsRequired", ()) if name not in _DRAWN_EXTENSIONS]:
        raise iso.Error(f"it requires the extension {', '.join(lacking)}, which is not supported")
    ignored = [name for name in tree.get("extensionsUsed", ()) if name not in _DRAWN_EXTENSIONS]
    files.omissions += [f"the extension {name}" for name in ignored]
    features = {"skins": "skinning", "animations": "animations"}
    files.omissions += [feature for key, feature in features.items() if tree.get(key)]


def _separate_primitives(tree: Json, files: ModelFiles) -> list[Json]:
    """Rewrites the tree so that each primitive is a mesh, which knows its place in the returned list."""
    primitives: list[Json] = []
    meshes: list[Json] = []
    numbers: list[range] = []
    tree["materials"] = [*tree.get("materials", ()), {}]  # the last is glTF's default
    for mesh in tree.get("meshes", ()):
        start = len(primitives)
        for primitive in mesh["primitives"]:
            if _is_drawn(primitive, tree, files):
                primitive.setdefault("material", len(tree["materials"]) - 1)
                meshes.append({"primitives": [_for_trimesh(primitive)], "extras": {"primitive": len(meshes)}})
                primitives.append(primitive)
        numbers.append(range(start, len(primitives)))
    tree["meshes"] = meshes
    nodes = tree.get("nodes", [])
    for node in list(nodes):
        node.pop("camera", None)  # trimesh would lose the node's transform
        for number in numbers[node.pop("mesh")] if "mesh" in node else ():
            node.setdefault("children", []).append(len(nodes))
            nodes.append({"mesh": number, "name": node.pop("name", "part")})
    return primitives


def _check_size(tree: Json, primitives: list[Json]) -> None:
    """A small file can ask for any amount, by an accessor with no data or a mesh that many nodes use."""
    nodes, counts = tree.get("nodes", []), [accessor["count"] for accessor in tree.get("accessors", ())]
    children = Counter(child for node in nodes for child in node.get("children", ()))
    if shared := [child for child, parents in children.items() if parents > 1]:
        raise iso.Error(f"its node {shared[0]} has several parents, which glTF forbids")
    level, reached = [number for number in range(len(nodes)) if number not in children], 0
    for _ in range(MOST_NODE_LEVELS + 1):  # a primitive has been given a level of its own
        reached += len(level)
        level = [child for number in level for child in nodes[number].get("children", ())]
    if level:
        raise iso.Error(f"its nodes are nested past the limit of {MOST_NODE_LEVELS} levels")
    if reached < len(nodes):
        raise iso.Error("one of its nodes lies inside itself")
    placed = (primitives[node["mesh"]] for node in nodes if "mesh" in node)
    used = ((each["attributes"]["POSITION"], each.get("indices")) for each in placed)
    total = max([*counts, sum(counts[at] for pair in used for at in pair if at is not None)])
    if total > MOST_ELEMENTS:
        raise iso.Error(f"it places {total:,} vertices and indices, past the limit of {MOST_ELEMENTS:,}")


def _is_drawn(primitive: Json, tree: Json, files: ModelFiles) -> bool:
    if primitive.get("targets"):
        files.omissions.append("morph targets")
    accessors = [number for name, number in primitive["attributes"].items() if name in _ATTRIBUTES]
    if any(
        "sparse" in tree["accessors"][at] for at in (*accessors, primitive.get("indices")) if at is not None
    ):
        raise iso.Error("it has sparse accessors, which are not supported")
    if other := _OTHER_MODES.get(primitive.get("mode", _TRIANGLES)):
        files.omissions.append(other)
    return not other and "POSITION" in primitive["attributes"]


def _for_trimesh(primitive: Json) -> Json:
    attributes = {f"_{name}": at for name, at in primitive["attributes"].items() if name in _ATTRIBUTES}
    attributes["POSITION"] = attributes["_POSITION"]
    if primitive.get("mode") == _POINTS:  # trimesh keeps attributes and materials only for triangles
        return {"attributes": attributes, "material": primitive["material"], "mode": _TRIANGLE_STRIP}
    kept: Json = {key: primitive[key] for key in ("indices", "material", "mode") if key in primitive}
    return {"attributes": attributes, **kept}


def _as_floats(array: Array, accessor: Json) -> Array:
    if accessor.get("normalized"):
        return np.asarray(np.maximum(array / np.iinfo(array.dtype).max, -1))
    return array.astype(np.float64)


def _placed(
    arrays: dict[str, Array], faces: Array | None, material: Material, matrix: Array, name: str
) -> Part:
    """The primitive in its node's place. A node that mirrors it also reverses its winding."""
    linear = matrix[:3, :3]
    sign = -1 if np.linalg.det(linear) < 0 else 1
    normals, tangents, uv = arrays.get("NORMAL"), arrays.get("TANGENT"), arrays.get("TEXCOORD_0")
    if tangents is not None:
        tangents = np.column_stack([tangents[:, :3] @ linear.T, tangents[:, 3] * sign])
    return Part(
        arrays["POSITION"] @ linear.T + matrix[:3, 3],
        None if faces is None else faces[:, ::sign],
        normals=None if normals is None else normals @ np.linalg.pinv(linear),
        tangents=None if normals is None else tangents,
        uv=None if uv is None else np.hstack([uv, arrays.get("TEXCOORD_1", uv)]),
        colors=arrays.get("COLOR_0"),
        material=material,
        name=name,
    )


def _material(entry: Json, loaded: Any, tree: Json, files: ModelFiles) -> Material:
    """`loaded` is trimesh's material, which has the pictures."""
    entry = entry | entry.get("pbrMetallicRoughness", {})
    extensions = entry.get("extensions", {})
    if (glossy := extensions.get(_SPECULAR_GLOSSINESS)) is not None:  # trimesh has converted it
        place = glossy.get("diffuseTexture") or glossy.get("specularGlossinessTexture")
        entry |= {
            slot: getattr(loaded, slot) and place for slot in ("baseColorTexture", "metallicRoughnessTexture")
        }
        entry |= {key: getattr(loaded, key) for key in ("metallicFactor", "roughnessFactor")}
        entry["baseColorFactor"] = None if loaded.baseColorFactor is None else loaded.baseColorFactor / 255
        entry = {key: value for key, value in entry.items() if value is not None}
    maps = {}
    for field, slot in _SLOTS.items():
        if slot in entry:
            pixels = files.pixels(getattr(loaded, slot), f"a material's {slot}")
            maps[field] = None if pixels is None else _map(pixels, entry[slot], tree, files)
    glow = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
    return Material(
        color=np.clip(entry.get("baseColorFactor", (1, 1, 1, 1)), 0, 1).tolist(),
        metallic=entry.get("metallicFactor", 1),
        roughness=entry.get("roughnessFactor", 1),
        emissive=[glow * each for each in entry.get("emissiveFactor", (0, 0, 0))],
        normal_scale=entry.get("normalTexture", {}).get("scale", 1),
        occlusion_strength=entry.get("occlusionTexture", {}).get("strength", 1),
        alpha=entry.get("alphaMode", "OPAQUE").lower(),
        alpha_cutoff=entry.get("alphaCutoff", 0.5),
        double_sided=entry.get("doubleSided", False),
        unlit="KHR_materials_unlit" in extensions,
        **maps,
    )


def _map(pixels: Array, reference: Json, tree: Json, files: ModelFiles) -> Map | None:
    texture = tree["textures"][reference["index"]]
    sampler = tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
    moved = reference.get("extensions", {}).get("KHR_texture_transform", {})
    if (uv_set := moved.get("texCoord", reference.get("texCoord", 0))) > 1:
        files.omissions.append(f"the textures that use TEXCOORD_{uv_set}")
        return None
    (x, y), (width, height) = moved.get("offset", (0, 0)), moved.get("scale", (1, 1))
    c, s = cos(moved.get("rotation", 0)), sin(moved.get("rotation", 0))
    return Map(
        pixels,
        wrap=(_WRAPS.get(sampler.get("wrapS", 0), "repeat"), _WRAPS.get(sampler.get("wrapT", 0), "repeat")),
        filter="nearest" if sampler.get("magFilter") == _NEAREST else "linear",
        mipmaps=sampler.get("minFilter") not in (_NEAREST, _LINEAR),
        uv_set=uv_set,
        transform=((c * width, s * height, x), (-s * width, c * height, y)),
    )
