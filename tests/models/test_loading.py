"""Model files as people have them."""

import json

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade import models

pytestmark = pytest.mark.needs("extras")

OBJ = (
    "mtllib my tile.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 1\nusemtl a b\nf 1/1 2/1 3/2 4/2\n"
)
PLY = (
    "ply\nformat ascii 1.0\ncomment é\nelement vertex 2\n"
    + "".join(f"property float {axis}\n" for axis in "xyz")
    + "".join(f"property uchar {channel}\n" for channel in ("red", "green", "blue"))
    + "end_header\n0 0 0 255 0 0\n1 2 3 0 188 0\n"
)


@pytest.mark.parametrize(
    "text",
    [OBJ, "\ufeff" + OBJ.replace("\n", " # note\r\n  "), OBJ.replace("3/2 4/2", "-2/-1\t-1/-1") + "v 9 9 9"],
)
def test_an_obj_file_gives_its_quad_and_texture(tmp_path, text):
    (tmp_path / "carré 1.OBJ").write_bytes(text.encode())
    (tmp_path / "my tile.mtl").write_text(
        "newmtl a b\nKd 0 0 0\nd 0.5\nmap_Kd -s 2 2 1 C:\\art\\Red Paint.PNG\n"
    )
    with pytest.warns(models.ModelWarning, match="Red Paint.PNG, which is missing"):
        models.load(tmp_path / "carré 1.OBJ")
    Image.new("RGB", (1, 1), "red").save(tmp_path / "red paint.png")
    [part] = models.load(tmp_path / "carré 1.OBJ").parts
    assert part.vertices[part.faces].sum(axis=1).tolist() == [[2, 1, 0], [1, 2, 0]]
    assert (part.uv[:, 1] == 1 - part.vertices[:, 1]).all()
    assert part.material.color == (1, 1, 1, 0.5)
    assert part.material.color_map.image.tolist() == [[[255, 0, 0, 255]]]


def test_a_ply_file_gives_its_points(tmp_path):
    (tmp_path / "cloud.ply").write_bytes(PLY.encode("latin-1"))
    [part] = models.load(tmp_path / "cloud.ply").parts
    assert part.faces is None and part.vertices[1].tolist() == [1, 2, 3]
    assert np.allclose(part.colors, [(1, 0, 0, 1), (0, 0.503, 0, 1)], atol=1e-3)
    (tmp_path / "cloud.ply").write_bytes(PLY.replace("vertex 2", "vertex 3").encode())
    with pytest.raises(iso.Error, match="cut short"):
        models.load(tmp_path / "cloud.ply")


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "ply", "glb", "obj"])
def test_each_format_gives_the_same_box(tmp_path, kind):
    import trimesh

    box, path = trimesh.creation.box((1, 2, 3)), tmp_path / f"box.{kind[:3]}"
    box.export(path, kind)
    model = models.load(path)
    assert (model.vertices[model.faces] == box.triangles).all()


def gltf(folder, mode=4, **more):
    (folder / "a b.bin").write_bytes(np.eye(3, dtype="f4").tobytes())
    Image.new("L", (1, 1), 7).save(folder / "grey.png")
    accessors = [
        {"bufferView": 0, "componentType": 5126, "count": 3, "type": kind} for kind in ("VEC3", "VEC2")
    ]
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "scale": [-2, 1, 1]}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0, "mode": mode}]}
        ],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{"wrapS": 33071, "wrapT": 33648}],
        "images": [{"uri": "grey.png"}],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"uri": "a%20b.bin", "byteLength": 36}],
    }
    (folder / "a.gltf").write_text(json.dumps(tree | more))
    return folder / "a.gltf"


def test_gltf_keeps_its_samplers_and_its_front_when_mirrored(tmp_path):
    [part] = models.load(gltf(tmp_path)).parts
    assert part.material.color_map.wrap == ("clamp", "mirror")
    assert np.allclose(part.face_normals(), [(-1 / 3, 2 / 3, 2 / 3)])
    assert models.load(gltf(tmp_path, mode=0)).parts[0].faces is None


def test_what_is_not_drawn_is_named(tmp_path):
    with pytest.warns(models.ModelWarning, match="KHR_materials_sheen; skinning"):
        models.load(gltf(tmp_path, skins=[{"joints": [0]}], extensionsUsed=["KHR_materials_sheen"]))
    with pytest.raises(iso.Error, match="requires the extension KHR_draco_mesh_compression"):
        models.load(gltf(tmp_path, extensionsRequired=["KHR_draco_mesh_compression"]))


# An L, a square and a dart: a fan from the first corner would leave the first and the last.
OUTLINES = [
    [(2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 0)],
    [(3, 0), (4, 0), (4, 1), (3, 1)],
    [(5, 0), (7, 1), (9, 0), (7, 3)],
]
AREAS = [3, 1, 4]


@pytest.mark.parametrize("suffix", ["obj", "ply"])
@pytest.mark.parametrize("chosen", [[0], [2], [0, 1, 2]])
@pytest.mark.parametrize("turn", [1, -1])
def test_a_concave_polygon_keeps_its_outline_and_its_front(tmp_path, suffix, chosen, turn):
    points = [f"{x} 5 {turn * z}" for number in chosen for x, z in OUTLINES[number]]
    faces = np.split(np.arange(len(points)), np.cumsum([len(OUTLINES[number]) for number in chosen])[:-1])
    if suffix == "obj":
        lines = [f"v {point}" for point in points] + ["f " + " ".join(map(str, face + 1)) for face in faces]
    else:
        lines = ["ply", "format ascii 1.0", f"element vertex {len(points)}"]
        lines += [f"property float {axis}" for axis in "xyz"]
        lines += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        lines += [*(f"property uchar {name}" for name in ("red", "green", "blue")), "end_header", *points]
        for number, face in zip(chosen, faces, strict=True):
            lines.append(" ".join(map(str, [len(face), *face, *255 * np.eye(3, dtype=int)[number]])))
    (tmp_path / f"a.{suffix}").write_text("\n".join(lines))
    [part] = models.load(tmp_path / f"a.{suffix}").parts
    a, b, c = np.moveaxis(part.vertices[part.faces], 1, 0)
    areas = -turn * np.cross(b - a, c - a)[:, 1] / 2
    assert (areas >= 0).all() and areas.sum() == sum(AREAS[number] for number in chosen)
    if suffix == "ply":
        assert (areas @ part.colors[part.faces[:, 0]])[chosen] == pytest.approx(np.take(AREAS, chosen))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"nodes": [{"children": [n + 1]} for n in range(5000)] + [{"mesh": 0}]}, "limit of 256 levels"),
        ({"nodes": [{"children": [1]}, {"mesh": 0, "children": [0]}]}, "inside itself"),
        ({"nodes": [{"children": [1, 2]}, {"children": [2]}, {"mesh": 0}]}, "node 2 has several parents"),
        ({"accessors": [{"count": 10**11}] * 2}, "limit of 268,435,456"),
        ({"accessors": [{"count": 10**6}] * 2, "nodes": [{"mesh": 0}] * 300}, "places 300,000,000"),
    ],
)
def test_a_small_file_that_asks_for_too_much_is_refused(tmp_path, more, message):
    with pytest.raises(iso.Error, match=message):
        models.load(gltf(tmp_path, **more))


def test_a_texture_is_found_under_the_name_that_macos_gives_it(tmp_path):
    Image.new("L", (1, 1), 9).save(tmp_path / "e\N{COMBINING ACUTE ACCENT}.png")
    [part] = models.load(gltf(tmp_path, images=[{"uri": "%C3%A9.png"}])).parts
    assert part.material.color_map.image[0, 0, 0] == 9
