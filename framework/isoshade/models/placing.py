"""Works out each picture's matrices, and its near plane. A kernel does it, so tensors stay on their GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import isoshade as iso
from isoshade import Storage, Uniform, mat3, mat4, vec3, vec4
from isoshade.models.deforming import sphere_of
from isoshade.models.model import Model
from isoshade.models.tensors import for_numpy, is_hidden

_HUGE = 1e30
_DEPTH_RANGE = 1e6  # from within the scene, the camera sees things this many times nearer than the farthest
_FLIP = np.array([[1], [-1], [-1], [1]])


@iso.struct
class Camera:
    """One picture's camera, and a sphere around all that the picture holds."""

    eye: vec3
    rotation: mat3  # from the world to the camera
    center: vec3
    radius: float


@iso.struct
class Placement:
    """One model in one picture."""

    to_clip: mat4
    to_world: mat4
    normal_to_world: mat3
    to_pixel: mat4  # to the pixel's coordinates times the distance, and the distance
    to_next_pixel: mat4
    facing: int  # 1, or -1 if it is mirrored, or 0 if it is hidden
    texture: int


@iso.compute
def place(
    at: iso.GlobalId,
    K: Storage[mat3],
    extrinsics: Storage[mat4],
    poses: Storage[mat4],
    next_K: Storage[mat3],
    next_extrinsics: Storage[mat4],
    next_poses: Storage[mat4],
    visible: Storage[int],
    textures: Storage[int],
    spheres: Storage[vec4],
    reaches: Storage[int],
    size: Uniform[iso.vec2],
    cameras: Storage[Camera],
    placements: Storage[Placement],
) -> None:
    # A read past the end gives the last element, so all pictures share an input that has only one.
    picture, count = at.x, len(spheres)
    view = extrinsics[picture]
    nearest, farthest, low, high = _HUGE, 0.0, vec3(_HUGE), vec3(-_HUGE)
    for model in range(count):
        if _own(visible, picture, model, count) != 0:
            pose, sphere = _own(poses, picture, model, count), sphere_of(spheres[model], reaches[model])
            center, radius = _moved(sphere, pose)
            low, high = iso.min(low, center - radius), iso.max(high, center + radius)
            center, radius = _moved(sphere, view @ pose)
            if center.z + radius > 0:
                nearest, farthest = min(nearest, center.z - radius), max(farthest, center.z + radius)
    high = iso.max(low, high)
    cameras[picture] = Camera(
        iso.inverse(view)[3].xyz, mat3(view), (low + high) / 2, iso.distance(low, high) / 2
    )

    # Depth is `near / distance`, which floats hold equally well at every scale, and there is no far plane.
    near = max(nearest / 2, farthest / _DEPTH_RANGE)
    x, y = 2 / size.x, 2 / size.y
    pixel_to_clip = mat4(
        vec4(x, 0, 0, 0), vec4(0, y, 0, 0), vec4(x / 2 - 1, y / 2 - 1, 0, 1), vec4(0, 0, near, 0)
    )
    for model in range(count):
        pose = _own(poses, picture, model, count)
        to_pixel = mat4(K[picture]) @ (view @ pose)
        next_pose = _own(next_poses, picture, model, count)
        facing = -1 if iso.determinant(mat3(view @ pose)) < 0 else 1
        placements[picture * count + model] = Placement(
            pixel_to_clip @ to_pixel,
            pose,
            _for_normals(mat3(pose)),
            to_pixel,
            mat4(next_K[picture]) @ (next_extrinsics[picture] @ next_pose),
            facing if _own(visible, picture, model, count) != 0 else 0,
            _own(textures, picture, model, count),
        )


def _own(values: Any, picture: int, model: int, count: int) -> Any:
    """A model's value in a picture, where there is one for each model, or one for each in each picture."""
    return values[picture * count + model if len(values) > count else model]


def _moved(sphere: vec4, matrix: mat4) -> tuple[vec3, float]:
    """The centre and radius of a sphere that holds the transformed one."""
    products = iso.transpose(mat3(matrix)) @ mat3(matrix)
    # No eigenvalue exceeds the greatest sum of a column, and for a rotation with a scale the two are equal.
    stretch = iso.sqrt(max(iso.dot(abs(column), vec3(1)) for column in products))
    return (matrix @ vec4(sphere.xyz, 1)).xyz, sphere.w * stretch


def _for_normals(m: mat3) -> mat3:
    """The inverse transposed, but for a positive factor. It exists for a pose that flattens, too."""
    cofactors = mat3(iso.cross(m[1], m[2]), iso.cross(m[2], m[0]), iso.cross(m[0], m[1]))
    return -cofactors if iso.determinant(m) < 0 else cofactors


class Arguments:
    """Checks the arrays and tensors of one draw, and finds the size of its batch."""

    def __init__(self) -> None:
        self.batch: int | None = None
        self._first_batched = ""

    def take(self, value: Any, what: str, shape: tuple[int, ...], dtype: type = np.float64) -> Any:
        """`value` has this shape, with or without a leading axis. An array or a tensor gains one."""
        if not is_hidden(value):
            try:
                value = np.asarray(for_numpy(value), dtype)
            except (TypeError, ValueError, RuntimeError) as error:
                raise iso.Error(f"{what} must be an array of numbers: {error}") from None
            if not np.isfinite(value).all():
                raise iso.Error(f"{what} must hold finite numbers")
        given = tuple(value.shape)
        if given != shape:
            if given[1:] != shape or not given or given[0] == 0:
                batched = ", ".join(map(str, ("N", *shape)))
                raise iso.Error(f"{what} must have the shape {shape}, or ({batched}) in a batch, not {given}")
            if self.batch not in (None, given[0]):
                raise iso.Error(
                    f"{self._first_batched} is for {self.batch} pictures, but {what} is for {given[0]}"
                )
            self.batch, self._first_batched = given[0], self._first_batched or what
        return _reshaped(value, -1, *shape)


def _reshaped(value: Any, *shape: int) -> Any:
    """An argument of `iso.vjp` keeps its leading axes, which make no difference to a kernel."""
    return value if isinstance(value, iso.Argument) else value.reshape(shape)


def placing_inputs(arguments: Arguments, models: Sequence[Model], given: dict[str, Any]) -> dict[str, Any]:
    """The kernel's inputs, from the arguments of a draw. Only values on the host can be checked."""
    count = len(models)
    inputs: dict[str, Any] = {}
    for name in ("K", "extrinsics", "poses"):
        inputs[name] = _matrices(arguments, name, given[name], count)
        later = given[f"next_{name}"]
        inputs[f"next_{name}"] = (
            inputs[name] if later is None else _matrices(arguments, f"next_{name}", later, count)
        )
    for name, default in (("visible", 1), ("textures", 0)):
        value = np.full(count, default) if given[name] is None else given[name]
        inputs[name] = _reshaped(arguments.take(value, name, (count,)), -1)
    if given["textures"] is not None and not is_hidden(inputs["textures"]):
        _check_textures(inputs["textures"].reshape(-1, count), models)
    return inputs


def _matrices(arguments: Arguments, name: str, value: Any, count: int) -> Any:
    if name.endswith("K"):
        if not is_hidden(value):
            iso.pinhole(value, (1, 1), 1, 2)  # it refuses a bad matrix
        return arguments.take(value, name, (3, 3))
    if name.endswith("extrinsics"):
        # `opencv_view` checks the matrix and completes a 3x4 one. Its flip is then undone.
        return arguments.take(value if is_hidden(value) else iso.opencv_view(value) * _FLIP, name, (4, 4))
    if value is None:
        value = np.tile(np.eye(4), (count, 1, 1))
    poses = _reshaped(
        arguments.take(value, f"{name}, with a matrix for each model,", (count, 4, 4)), -1, 4, 4
    )
    if not is_hidden(poses) and abs(poses[:, 3] - (0, 0, 0, 1)).max() > 1e-5:
        raise iso.Error(f"the last row of each of {name} must be (0, 0, 0, 1): are they transposed?")
    return poses


def _check_textures(choices: Any, models: Sequence[Model]) -> None:
    for number, model in enumerate(models):
        maps = (part.material.maps.get("color_map") for part in model.parts)
        most = max(len(each.images) if each else 1 for each in maps)
        if (wrong := choices[~np.isin(choices[:, number], range(most)), number]).size:
            raise iso.Error(f"textures asks for number {wrong[0]:g} of model {number}, which has {most}")


def facings(inputs: dict[str, Any], count: int) -> list[tuple[int, ...]]:
    """For each model, the values other than 0 that `Placement.facing` may have in this batch."""
    visible, poses, views = inputs["visible"], inputs["poses"], inputs["extrinsics"]
    shown = np.ones((1, count), bool) if is_hidden(visible) else visible.reshape(-1, count) != 0
    if is_hidden(poses) or is_hidden(views):
        return [(1, -1) if each else () for each in np.count_nonzero(shown, axis=0)]
    mirrored = _determinants(poses).reshape(-1, count) * _determinants(views)[:, None] < 0
    plain, reverse = (shown & ~mirrored).any(axis=0), (shown & mirrored).any(axis=0)
    return [(1,) * bool(a) + (-1,) * bool(b) for a, b in zip(plain, reverse, strict=True)]


def _determinants(matrices: Any) -> Any:
    return np.linalg.det(matrices[:, :3, :3])
