"""A scene's expectations catch the mistakes that people make with its technique."""

from pathlib import Path

import pytest

import isoshade as iso
import isoshade_gallery
from isoshade.scenes.loading import find_scene
from isoshade.testing import check_parity

# By scene and mistake: the right source, the wrong source, and the reason that the failure must give.
FAULTS = {
    "cube": {
        "no depth test": (', depth_test="less"', "", "the near face hides the far ones"),
        "texture upside down": ("(glazed_tile(),", "(glazed_tile()[::-1],", "row 0 of the texture"),
        "no perspective": ("    uv: vec2\n", "    uv: iso.NoPerspective[vec2]\n", "with perspective"),
        "transposed matrix": ("turn @ position", "position @ turn", "a quarter turn"),
    },
    "instancing": {
        "one instance": ("indices=peg.indices", "indices=peg.indices, instances=1", "each peg has"),
        "colours out of step": ("buffer(COLORS)", "buffer(np.roll(COLORS, 9, axis=0))", "each peg has"),
        "time ignored": ("time=frame.time % tau", "time=0", "at time 2"),
    },
    "views": {
        "one camera": ("iso.each(cameras)", "cameras[0]", "its own camera"),
        "colours out of step": ("iso.each(COLORS)", "iso.each(COLORS[::-1])", "its own colour"),
        "number ignored": ("(picture + picture // COLUMNS)", "picture * 0", "its picture's number"),
    },
    "multisampling": {
        "one sample": ("in (1, 4)", "in (1, 1)", "four samples give quarters"),
        "sides swapped": ("in (1, 4)", "in (4, 1)", "one sample is all or nothing"),
        "a spoke missing": ("instances=SPOKES", "instances=SPOKES - 1", "add up to the area"),
    },
    "skybox": {
        "faces swapped": ("(X, Z, Y), (X, -Z, -Y)", "(X, -Z, -Y), (X, Z, Y)", "the ball mirrors"),
        "face mirrored": ("(-X, -Y, -Z)", "(X, -Y, -Z)", "the sun is in its own direction"),
        "face upside down": ("(-X, -Y, -Z)", "(-X, Y, -Z)", "the lake is below the sky"),
        "reflection backwards": ("reflect(v.ray,", "reflect(-v.ray,", "the ball mirrors"),
    },
    "shadows": {
        "no offset": ("normal * 0.06", "normal * 0", "does not shade itself"),
        "map upside down": ("seen.xy * 0.5", "seen.xy * vec2(0.5, -0.5)", "along the sun's ray"),
        "OpenGL's depth range": ("seen.z)", "seen.z * 0.5 + 0.5)", "does not shade itself"),
        "map from a fixed sun": (
            "look_at(to_sun * 6)",
            "look_at(sun_at(0) * 6)",
            "shadows move with the sun",
        ),
    },
    "lantern": {
        "faces mirrored": ("vec4(x, y, z - NEAR, z)", "vec4(-x, y, z - NEAR, z)", "shadows point away"),
        "depth by length": ("max(abs(ray))", "iso.length(ray) / 2", "shadows point away"),
        "cube from a fixed lamp": ("lamp=lamp, face=face", "lamp=lamp_at(1), face=face", "at time 4"),
    },
    "outlines": {
        "no test": ('iso.Stencil("not_equal", 1)', "None", "keeps it off the ball"),
        "hidden parts unmarked": (', on_depth_fail="replace"', "", "even where hidden"),
        "outline tests depth": (
            "(place, glow,",
            '(place, glow, depth_test="less",',
            "even behind the column",
        ),
    },
    "glass": {
        "depth of its own": ("depth=solids.depth", "depth=True", "the column hides"),
        "shared depth cleared": (", depth=None)", ")", "the column hides"),
        "depth written": ("depth_write=False", "depth_write=True", "both show"),
    },
    "roughness": {
        "one level": ("level=v.level", "level=0", "spreads the sun out"),
        "no mipmaps": ("    sky.build_mipmaps()\n", "", "spreads light over"),
    },
    "deferred": {
        "images mixed up": ('normals=surfaces["normal"]', 'normals=surfaces["material"]', "faces away"),
        "points clamped": ('"point": "rgba32f"', '"point": "rgba8"', "light fades with distance"),
        "no falloff": ("/ (0.1 + iso.dot(offset, offset))", "/ 2", "light fades with distance"),
        "one lamp": ("total += lamp.color * arriving", "total = lamp.color * arriving", "lamp hangs over"),
    },
    "bloom": {
        "light clamped": ('format="rgba16f"', 'format="rgba8"', "one holds far more light"),
        "no way back up": ("opacity=count / (count + 1)", "opacity=0", "light spreads all round"),
        "lopsided blur": ("vec2(x, y) * texel", "vec2(x + 1, y) * texel", "spreads evenly"),
        "weights too heavy": ("total / 16", "total / 9", "little of it gets far"),
    },
    "raymarch": {
        "normals inwards": ("normalize(slope)", "normalize(-slope)", "normals face outwards"),
        "shadow ray backwards": ("p + SUN * travelled", "p - SUN * travelled", "along the sun's ray"),
        "too few steps": ("range(80)", "range(2)", "the ring's radius"),
    },
    "pathtracer": {
        "the farthest hit": ("hit.distance < nearest", "hit.distance > nearest", "hides the floor"),
        "colours ignored": ("kept *= hit.material.color", "kept *= 0.8", "the surface's colour"),
        "bounces that pass through": (
            "ray = bounce(ray, hit, random)",
            "ray = Ray(EYE, vec3(0, 1, 0))",
            "seldom reach",
        ),
    },
    "mandelbrot": {
        "wrong product": ("a.x * b.x - a.y * b.y", "a.x * b.x + a.y * b.y", "the set's area"),
        "escape too soon": ("> 1e4", "> 0.3", "the main cardioid is inside"),
        "too few steps": ("range(STEPS)", "range(20)", "the set's area"),
        "upside down": ("vec2(pixel, -pixel)", "vec2(pixel, pixel)", "at time 6"),
        "corners for centres": ("vec2(at.xy) + 0.5", "vec2(at.xy)", "mirrors in the real axis"),
    },
    "particles": {
        "no half in g t^2 / 2": ("GRAVITY / 2 * airborne", "GRAVITY * airborne", "most sparks rise"),
        "bounces gain energy": ("rise *= BOUNCE", "rise /= BOUNCE", "the energy to rise higher"),
        "no blending": (', blend="add"', "", "their light adds up"),
        "kernel not run": ("kernel.run(COUNT,", "kernel.run(0,", "most sparks rise"),
    },
    "culling": {
        "centres only": ("> -RADIUS", "> 0", "even partly in view"),
        "no far plane": (", w - z)", ")", "outside the frustum"),
        "OpenGL's near plane": ("w - y, z,", "w - y, w + z,", "outside the frustum"),
        "count never reset": ("command.write(nothing_yet)", "pass", "outside the frustum"),
    },
}


@pytest.fixture(scope="module")
def one_device(backends):
    with iso.open(backends[0]) as device:
        yield device


def failures_of(source, device):
    Path("copy_of_scene.py").write_text(source)
    [outcome] = check_parity(find_scene("copy_of_scene.py"), [device])
    assert len(outcome.shots) == len(outcome.scene.expect), outcome.failures  # it ran to its end
    return "\n".join(outcome.failures)


def source_of(name):
    return Path(isoshade_gallery.__file__).with_name(f"{name}.py").read_text()


def test_every_scene_past_the_triangles_has_faults_to_catch():
    assert set(isoshade_gallery.SCENES) - set(FAULTS) == {"spin", "rgb", "legacy"}


def test_a_faithful_copy_passes(one_device, workdir):
    assert failures_of(source_of("shadows"), one_device) == ""


@pytest.mark.parametrize(("name", "fault"), [(name, fault) for name in FAULTS for fault in FAULTS[name]])
def test_a_fault_fails(name, fault, one_device, workdir):
    right, wrong, reason = FAULTS[name][fault]
    source = source_of(name)
    assert source.count(right) == 1
    assert reason in failures_of(source.replace(right, wrong), one_device)
