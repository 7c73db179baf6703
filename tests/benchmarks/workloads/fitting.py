"""One step of fitting a textured mesh to pictures: forwards, a loss, and back to vertices and texels."""

from dataclasses import dataclass
from functools import cached_property
from time import perf_counter

import numpy as np

import isoshade as iso

from ..job import Expected, Skip, Timed, WrongResult, compare, run_length
from .batches import OverAFloor
from .meshes import camera_at, paint, project


@dataclass
class Fitting(OverAFloor):
    """The time for a whole batch, in a run of steps with one wait at its end. The loss is the mean square.

    The last view is checked, and so is each gradient, along a direction in which the slope is known.
    """

    views: int
    exact: bool = True

    inputs = range(1)
    self_timed, consumed, backends = True, False, ("cuda", "cpu")
    edges, slack = 0.001, 0.15  # the share of pixels that may differ; the error in the vertices' slope

    @cached_property
    def batch(self):
        return np.array([camera_at(-0.9 * n) for n in range(self.views)[::-1]])

    def check(self, index, arrays):
        color, loss, d_vertices, d_texels, slope = arrays
        values, stride, _, _ = self.expected[0][0]
        compare(color * 255, Expected(values, stride, 4, self.edges))
        # The loss is a sum of squares of the texels, so its slope along them is twice itself.
        along_texels = (d_texels.reshape(self.picture.shape) * self.picture / 255).sum(dtype=float)
        if not abs(along_texels / (2 * loss) - 1) < 1e-3:
            raise WrongResult(f"the slope along the texels is {along_texels}, not {2 * loss}")
        along_vertices = (d_vertices * self.mesh.position).sum(dtype=float)
        if not abs(along_vertices / slope - 1) < self.slack:
            raise WrongResult(f"the slope as the mesh grows is {along_vertices}, not {slope}")

    def timed(self, torch, place, picture_of):
        """`picture_of` takes the vertices and the texels."""
        vertices, texels = (
            torch.tensor(array, dtype=torch.float32, device=place, requires_grad=True)
            for array in (self.mesh.position, self.picture / 255)
        )
        goal = torch.zeros(self.views, *self.size[::-1], 4, device=place)
        wait = torch.cuda.synchronize if place == "cuda" else lambda: None

        def loss_of(vertices):
            color = picture_of(vertices, texels)
            return color, torch.nn.functional.mse_loss(color, goal)

        with torch.no_grad():
            # One at a time, since a loss of torch's holds on to memory of the picture's size.
            slope = (float(loss_of(vertices * 1.02)[1]) - float(loss_of(vertices * 0.98)[1])) / 0.04

        def step():
            color, loss = loss_of(vertices)
            return color, loss, *torch.autograd.grad(loss, (vertices, texels))

        def run(_):
            steps = run_length(step, wait) if place == "cuda" else 1
            start = perf_counter()
            for _ in range(steps - 1):
                step()  # nothing is held from one step to the next
            color, loss, *gradients = step()
            wait()
            seconds = (perf_counter() - start) / steps
            return Timed([*(x.detach().cpu().numpy() for x in (color[-1], loss, *gradients)), slope], seconds)

        return {"step": run}

    def isoshade_picture(self, device):
        """The function to differentiate."""
        _, uv, part, faces = map(device.buffer, self.mesh)
        pipeline = device.pipeline(project, paint, depth_test="less", exact=self.exact)
        target = device.target(*self.size, format="rgba32f", depth=True, batch=self.views)
        image, cameras = device.texture(self.picture.astype("f4")), iso.each(device.buffer(self.batch))

        def picture(vertices, texels):
            image.write(texels)
            target.clear()
            target.draw(pipeline, faces, position=vertices, uv=uv, part=part, camera=cameras, image=image)
            return target

        return picture

    def on_isoshade(self, peer):
        try:
            import torch
        except ImportError as error:
            raise Skip(error) from None
        return self.timed(torch, peer.name, iso.differentiable(self.isoshade_picture(peer.device)))

    def on_nvdiffrast(self, peer):
        """Its gradients at edges come from its antialiasing, which also changes the pixels there."""
        import torch

        dr, (width, height) = peer.dr, self.size
        uv, faces = (
            torch.from_numpy(self.mesh.uv).cuda(),
            torch.from_numpy(self.mesh.faces.astype("i4")).cuda(),
        )
        cameras = torch.from_numpy(self.batch).cuda()
        cameras[:, 2] = 2 * cameras[:, 2] - cameras[:, 3]
        columns, topology = cameras.transpose(1, 2).contiguous(), dr.antialias_construct_topology_hash(faces)

        def picture(vertices, texels):
            clip = torch.nn.functional.pad(vertices, (0, 1), value=1) @ columns
            seen, _ = dr.rasterize(peer.context, clip, faces, (height, width), grad_db=False)
            at, _ = dr.interpolate(uv, seen, faces)
            color = dr.texture(texels[None], at, boundary_mode="clamp") * (seen[..., 3:] > 0)
            return dr.antialias(color, seen, clip, faces, topology)

        # It misses the edges of triangles that are smaller than a pixel, so only the sign is checked.
        self.edges, self.slack = 0.25, 1
        return self.timed(torch, "cuda", picture)
