"""Many views of a textured mesh over a floor, with colour, depth and id: as arrays, and as CUDA tensors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from time import perf_counter

import numpy as np

import isoshade as iso

from ..job import Skip, Timed, run_length
from .meshes import RINGS, Mesh, MeshJob, Views, camera_at, chain, label, project


class OverAFloor(MeshJob):
    labelled = True

    @cached_property
    def mesh(self):
        rings, corners = chain(self.triangles), np.array([[0, 0], [1, 0], [0, 1], [1, 1]], "f4")
        faces = len(rings.position) + np.array([[0, 1, 2], [2, 1, 3]], "u4")
        floor = Mesh(
            np.insert(corners * 3.2 - 1.6, 1, 0.5, axis=1), corners, np.full(4, RINGS + 1, "i4"), faces
        )
        return Mesh(*map(np.concatenate, zip(rings, floor, strict=True)))

    def isoshade_batch(self, device, views, color="rgba8"):
        """A function that draws a picture for each of some cameras, and the images that it draws to."""
        position, uv, part, faces = map(device.buffer, self.mesh)
        pipeline, geometry = device.pipeline(project, label, depth_test="less"), iso.Geometry(indices=faces)
        target = device.target(*self.size, format={"color": color, "id": "r32i"}, depth=True, batch=views)
        inputs = {"position": position, "uv": uv, "part": part, "image": device.texture(self.picture)}

        def draw(cameras):
            target.clear()
            target.draw(pipeline, geometry, camera=iso.each(cameras), **inputs)

        return draw, (target["color"], target.depth, target["id"])


class Batch(OverAFloor, Views):
    """isoshade draws `stream` views at once, and its peers one after another."""

    def on_isoshade(self, peer):
        draw, images = self.isoshade_batch(peer.device, self.stream)
        cameras = np.array(self.cameras)

        def batch(indices):
            while True:
                draw(cameras[list(islice(indices, self.stream))])
                reads = [image.read_async() for image in images]
                yield from zip(*[read.result() for read in reads], strict=True)

        return {"batch": batch}


@dataclass
class Tensors(OverAFloor):
    """The time for a whole batch, in a run of batches with one wait at its end. The last view is checked."""

    views: int
    color: str = "rgba8"

    inputs = range(2)
    self_timed, consumed, backends = True, False, ("cuda",)

    def timed(self, torch, forward, cameras):
        def run(index):
            steps = run_length(lambda: forward(cameras[index]), torch.cuda.synchronize)
            start = perf_counter()
            for _ in range(steps):
                tensors = forward(cameras[index])
            torch.cuda.synchronize()
            seconds = (perf_counter() - start) / steps
            color, depth, ids = (tensor[-1].cpu().numpy() for tensor in tensors)
            return Timed([color if color.dtype == "u1" else color * 255, depth, ids], seconds)

        return run

    def camera_tensors(self, torch):
        """For each input, cameras all round the mesh that end with its own."""
        batches = [[camera_at(0.9 * (last - n)) for n in range(self.views)[::-1]] for last in self.inputs]
        return [torch.from_numpy(np.array(batch)).cuda() for batch in batches]

    def on_isoshade(self, peer):
        try:
            import torch
        except ImportError as error:
            raise Skip(error) from None
        draw, images = self.isoshade_batch(peer.device, self.views, self.color)

        def forward(cameras):
            draw(cameras)
            return [torch.from_dlpack(image) for image in images]

        cameras = self.camera_tensors(torch)
        buffers = list(map(peer.device.buffer, cameras))
        return {"tensor": self.timed(torch, forward, cameras), "buffer": self.timed(torch, forward, buffers)}

    def on_nvdiffrast(self, peer):
        """Its colour is always float32. Its depth, from -1 to 1, is converted after the timing."""
        import torch

        dr, (width, height) = peer.dr, self.size
        position, uv, part = (torch.from_numpy(array).cuda() for array in self.mesh[:3])
        faces = torch.from_numpy(self.mesh.faces.astype("i4")).cuda()
        points = torch.nn.functional.pad(position, (0, 1), value=1)
        texture = torch.from_numpy(self.picture).cuda()[None] / 255
        labels = torch.cat([part[:1] * 0, part[faces[:, 0].long()]])
        cameras = self.camera_tensors(torch)
        for batch in cameras:
            batch[:, 2] = 2 * batch[:, 2] - batch[:, 3]

        @torch.no_grad()
        def forward(columns):
            seen, _ = dr.rasterize(peer.context, points @ columns, faces, (height, width), grad_db=False)
            at, _ = dr.interpolate(uv, seen, faces)
            color = dr.texture(texture, at, boundary_mode="clamp") * (seen[..., 3:] > 0)
            return color, seen[..., 2], labels[seen[..., 3].int()]

        run = self.timed(torch, forward, [batch.transpose(1, 2).contiguous() for batch in cameras])

        def with_our_depth(index):
            (color, depth, ids), seconds = run(index)
            return Timed([color, np.where(ids > 0, depth / 2 + 0.5, 1), ids], seconds)

        # With 4 sub-pixel bits to our 8, its edges and depths are further from the oracle's.
        self.expected = [
            [color._replace(share=0.02), depth._replace(slack=2e-3, share=0.02), ids._replace(share=0.02)]
            for color, depth, ids in self.expected
        ]
        return {"forward": with_our_depth}
