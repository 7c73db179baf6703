"""A model into a labelled data set: lit colour, distance and instance, as arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

import isoshade as iso
from isoshade import models

from ..job import Expected, Job

SIZE, NEAR, FAR = (640, 480), 1, 10
K = np.array([[600, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])
CENTERS, RADIUS = np.array([(-0.7, 0, 0), (0.7, 0, 0)]), 0.6
PAINT, LIGHT, AMBIENT = np.array([200, 120, 60]), 2.0, 0.3
STRIDE = 4


@dataclass
class Labelled(Job):
    """Two textured balls under a light at the camera. pyrender always antialiases, and draws ids apart."""

    triangles: int
    stream: int
    antialias: bool = False

    inputs = range(8)
    consumed = False

    @cached_property
    def views(self):
        angles = 0.3 + 0.7 * np.array(self.inputs)
        return iso.opencv_view(
            iso.look_at(np.column_stack([3 * np.sin(angles), angles / 4, 3 * np.cos(angles)]))
        )

    @cached_property
    def ball(self):
        """Its normals, texture coordinates, faces and picture."""
        side = round((self.triangles / 4) ** 0.5) + 1
        uv = np.indices((side, side)).reshape(2, -1).T / (side - 1)
        around, down = (uv * (2 * np.pi, np.pi)).T
        normals = np.column_stack(
            [np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)]
        )
        cells = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
        faces = (cells + np.array([0, side, 1, 1, side, side + 1])).reshape(-1, 3)
        return normals, uv, faces, np.full((1024, 1024, 3), PAINT, np.uint8)

    @property
    def poses(self):
        poses = np.tile(np.eye(4), (2, 1, 1))
        poses[:, :3, 3] = CENTERS
        return poses

    def expect(self, index):
        """By casting rays at true spheres. The colour is Lambert's, which both libraries come near."""
        rays = iso.unproject(np.ones(SIZE[::-1]), K)[::STRIDE, ::STRIDE].astype("f8")
        centers = (self.views[index] @ self.poses)[:, :3, 3]
        square, along = (rays**2).sum(-1, keepdims=True), rays @ centers.T
        gap = along**2 - square * ((centers**2).sum(-1) - RADIUS**2)
        distances = np.where(gap > 0, (along - np.sqrt(abs(gap))) / square, np.inf)
        hit, nearest = (gap > 0).any(-1), distances.argmin(-1)
        distance = np.where(hit, distances.min(-1), 0)
        facing = np.maximum((centers[nearest, 2] - distance) / RADIUS, 0)
        color = PAINT * ((AMBIENT + LIGHT / np.pi * facing) * hit)[..., None] ** (1 / 2.2)
        return [
            Expected(color, STRIDE, 25, 0.02),
            Expected(distance, STRIDE, 0.02, 0.02),
            Expected(np.where(hit, nearest, -1), STRIDE, 0, 0.01),
        ]

    def on_isoshade(self, peer):
        normals, uv, faces, picture = self.ball
        material = models.Material(color_map=picture, roughness=1, double_sided=False)
        ball = models.Model(normals * RADIUS, faces, normals=normals, uv=uv, material=material)
        images = ("color", "distance", "instance")
        renderer = models.Renderer(
            peer.device, [ball] * 2, SIZE, images=images, antialias=self.antialias, environment=AMBIENT
        )
        lights = [models.DirectionalLight((0, 0, 1), intensity=LIGHT, follows_camera=True)]

        def batch(indices):
            while True:
                target = renderer.draw(
                    K, self.views[list(islice(indices, self.stream))], self.poses, lights=lights
                )
                reads = [target[name].read_async() for name in images]
                color, distance, instance = (read.result() for read in reads)
                yield from zip(color[..., :3], distance, instance, strict=True)

        return {"batch": batch}

    def on_pyrender(self, peer):
        pyrender, renderer = peer.pyrender, peer.renderer
        normals, uv, faces, picture = self.ball
        renderer.viewport_width, renderer.viewport_height = SIZE
        material = pyrender.MetallicRoughnessMaterial(
            baseColorTexture=picture, metallicFactor=0, roughnessFactor=1
        )
        ball = pyrender.Mesh(
            [pyrender.Primitive(normals * RADIUS, normals, texcoord_0=uv, indices=faces, material=material)]
        )
        scene = pyrender.Scene(bg_color=(0, 0, 0, 0), ambient_light=np.full(3, AMBIENT))
        ids = {scene.add(ball, pose=pose): (number + 1, 0, 0) for number, pose in enumerate(self.poses)}
        camera = scene.add(pyrender.IntrinsicsCamera(600, 600, 320, 240, NEAR, FAR))
        scene.add(pyrender.DirectionalLight(intensity=LIGHT), parent_node=camera)
        camera_poses = np.linalg.inv(iso.opencv_view(self.views).astype("f8"))

        def views(indices):
            for index in indices:
                scene.set_pose(camera, camera_poses[index])
                color, distance = renderer.render(scene)
                painted, _ = renderer.render(scene, pyrender.RenderFlags.SEG, ids)
                yield color, distance, painted[..., 0].astype("i4") - 1

        return {"views": views}
