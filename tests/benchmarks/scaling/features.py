"""Each function takes a `Work`, makes its data, and returns a function that loads its scene.

Making the data is not timed, and loading is. Files go in the current folder, which is a temporary one.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import isoshade as iso
from isoshade import Storage, models

from ..job import Skip, WrongResult
from ..workloads import toys
from ..workloads.batches import OverAFloor
from ..workloads.fitting import Fitting
from ..workloads.meshes import camera_at, chain, paint, project


@dataclass(frozen=True)
class Work:
    """How much there is to do. Each field is an axis that a row may stretch."""

    pixels: int = 50_000
    triangles: int = 5_300
    pictures: int = 3
    objects: int = 1
    steps: int = 1
    frames: int = 1  # that are timed together

    @property
    def size(self):
        """Both sides are odd, so that they fit no tile."""
        height = int((self.pixels / 1.4) ** 0.5) | 1
        return self.pixels // height | 1, height


class HostTensor:
    """An array that offers only DLPack, so that isoshade cannot take numpy's shorter route."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def require(module):
    if find_spec(module) is None:
        raise Skip(f"{module} is not installed")


def tensor_library(backend):
    """Functions that make a tensor of an array, and that take one through DLPack."""
    if backend != "cuda":
        return HostTensor, np.from_dlpack
    require("torch")
    import torch

    return lambda array: torch.from_numpy(array).cuda(), torch.from_dlpack


def on_host(tensor):
    return tensor if isinstance(tensor, np.ndarray) else tensor.cpu().numpy()


def check_picture(picture):
    pixels = picture[::3, ::3, :3].reshape(-1, 3)
    if np.ptp(pixels, axis=0).max() < 32 or len(np.unique(pixels @ [1, 1 << 8, 1 << 16])) < 8:
        raise WrongResult("the picture is blank")


def check_gradient(gradient):
    if not (np.isfinite(gradient).all() and gradient.any()):
        raise WrongResult("a gradient is zero or not finite")


def cameras(count):
    return np.array([camera_at(0.9 * index) for index in range(count)])


def kernels(work, backend):
    """A textured mesh, in a draw for each object."""
    job = OverAFloor(work.triangles, work.size)
    mesh, texels, views = job.mesh, job.picture, cameras(work.objects)

    def setup(device):
        position, uv, part, faces = map(device.buffer, mesh)
        pipeline = device.pipeline(project, paint, depth_test="less")
        inputs = {"position": position, "uv": uv, "part": part, "image": device.texture(texels)}

        def draw(frame):
            frame.target.clear()
            for camera in views:
                frame.target.draw(pipeline, faces, camera=camera, **inputs)

        return draw

    return lambda: iso.Scene(setup, depth=True)


def batches(work, backend):
    """Views of the mesh with colour, depth and id. All are read, and the last is shown."""
    job, views = OverAFloor(work.triangles, work.size), cameras(work.pictures)
    job.mesh, job.picture  # noqa: B018 (made now, so that it is not timed)

    def setup(device):
        draw_batch, images = job.isoshade_batch(device, work.pictures)

        def draw(frame):
            draw_batch(views)
            color, _, _ = (image.read() for image in images)
            frame.target["color"].write(color[-1])

        return draw

    return lambda: iso.Scene(setup)


def tensors(work, backend):
    """The mesh's vertices go in as tensors in each frame. The API and `frames` give the picture as one."""
    job, (to_tensor, _) = OverAFloor(work.triangles, work.size), tensor_library(backend)
    position, uv, part, faces = job.mesh
    arrays = {"position": position, "uv": uv, "part": part, "camera": camera_at(0)}
    inputs, texels = {name: to_tensor(array) for name, array in arrays.items()}, job.picture

    def setup(device):
        pipeline = device.pipeline(project, paint, depth_test="less")
        indices, image = device.buffer(faces), device.texture(texels)

        def draw(frame):
            frame.target.clear()
            frame.target.draw(pipeline, indices, image=image, **inputs)

        return draw

    return lambda: iso.Scene(setup, depth=True)


def model_file(work, backend):
    """A PLY file on the turntable that the command line makes of one."""
    require("trimesh")
    mesh, path = chain(work.triangles), Path("rings.ply")
    faces = np.rec.fromarrays([np.full(len(mesh.faces), 3), mesh.faces], "u1, 3<u4")
    header = [
        "ply\nformat binary_little_endian 1.0",
        f"element vertex {len(mesh.position)}",
        *(f"property float {axis}" for axis in "xyz"),
        f"element face {len(faces)}",
        "property list uchar uint vertex_indices\nend_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + mesh.position.astype("<f4").tobytes() + faces.tobytes())
    return lambda: models.turntable(models.load(path))


def model_labels(work, backend):
    """Views of several models with colour, distance and instance. All are read, and the last is shown."""
    mesh, names = chain(work.triangles), ("color", "distance", "instance")
    poses = np.tile(np.eye(4), (work.objects, 1, 1))
    poses[:, 1, 3] = np.linspace(0, 0.5, work.objects)

    def setup(device):
        rings = [models.Model(mesh.position, mesh.faces) for _ in poses]
        K, extrinsics = models.cameras_around(rings[0], work.pictures, work.size)
        renderer = models.Renderer(device, rings, work.size, images=names)

        def draw(frame):
            target = renderer.draw(K, extrinsics, poses)
            color, _, _ = (target[name].read() for name in names)
            frame.target["color"].write(color[-1])

        return draw

    return lambda: iso.Scene(setup)


def shadertoy(work, backend):
    """Three tabs that blur a wave. It is drawn afresh every few frames, or it would fade away."""
    Path("common.glsl").write_text(toys.COMMON)
    for name, (source, color) in toys.TABS.items():
        color = color.replace("iFrame == 0", f"iFrame % {toys.FRAMES} == 0")
        main = f"void mainImage(out vec4 color, vec2 at) {{ color = {color}; }}"
        Path(f"{name}.glsl").write_text(f'#pragma iChannel0 "{source}"\n{main}')
    return lambda: iso.shadertoy(Path.cwd())


def draw_gradients(work, backend):
    """A step of fitting: views of the mesh, and their gradients by its vertices and texels."""
    job = Fitting(work.triangles, work.size, work.pictures)
    arguments = job.mesh.position, job.picture.astype("f4") / 255

    def setup(device):
        picture = job.isoshade_picture(device)

        def draw(frame):
            pictures, pullback = iso.vjp(picture, *arguments)
            gradients = pullback(pictures)
            if frame.index == 0:
                for gradient in gradients:
                    check_gradient(gradient)
            frame.target["color"].write((255 * pictures[-1]).astype("u1"))

        return draw

    return lambda: iso.Scene(setup)


@iso.compute
def drift(at: iso.GlobalId, values: Storage[float], dt: iso.Uniform[float]) -> None:
    values[at.x] += dt * iso.sin(values[at.x])


def compute_gradients(work, backend):
    """The gradient through many runs of a kernel, with a value for each pixel. The gradient is shown."""
    width, height = work.size
    start = np.linspace(0, 20, width * height, dtype="f4")

    def setup(device):
        kernel, values = device.kernel(drift), device.buffer(start)

        def simulate(first):
            values.write(first)
            for _ in range(work.steps):
                kernel.run(len(start), values=values, dt=1 / work.steps)
            return values

        def draw(frame):
            last, pullback = iso.vjp(simulate, start)
            [gradient] = pullback(last)
            grey = (gradient * (255 / gradient.max())).astype("u1")
            frame.target["color"].write(grey.repeat(4).reshape(height, width, 4))

        return draw

    return lambda: iso.Scene(setup)
