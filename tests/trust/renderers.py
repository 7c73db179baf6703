"""The step that draws models. Each is an unlit card that faces the camera, with its sides between pixels."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from isoshade import models
from trust.model import Thing, refuse_if
from trust.resources import ResourceSteps

FACES = np.array([(0, 2, 1), (1, 2, 3)])
UV = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)
FOCAL_LENGTH = 4


class Card(NamedTuple):
    """Its width in pixels is even and its height is odd, so no pixel's centre is on its diagonal."""

    width: int
    height: int
    distance: int
    color: tuple

    @property
    def pixel(self):
        """The length that one pixel covers."""
        return self.distance / FOCAL_LENGTH

    @property
    def vertices(self):
        return np.column_stack([UV * (self.width, self.height) * self.pixel, np.full(4, self.distance)])

    def model(self):
        material = models.Material(color=self.color, unlit=True, double_sided=True)
        return models.Model(self.vertices, FACES, uv=UV, material=material)


@dataclass(eq=False)
class Renderer(Thing):
    cards: list
    size: tuple
    images: list
    can_be_released = False


def pictures_of(renderer, count, cards, corners, visible, colors):
    """`corners` has each card's top left pixel, and `visible` whether it is drawn, in each picture."""
    width, height = renderer.size
    images = {name: np.full((count, height, width, 1), -1, np.int32) for name in ("instance", "face")}
    images["color"] = np.zeros((count, height, width, 4), np.uint8)
    farthest_first = sorted(enumerate(cards), key=lambda pair: -pair[1].distance)
    for picture, (number, card), y, x in product(range(count), farthest_first, range(height), range(width)):
        u, v = ((x + 0.5, y + 0.5) - corners[picture, number]) / (card.width, card.height)
        if visible[picture, number] and 0 < u < 1 and 0 < v < 1:
            images["instance"][picture, y, x], images["face"][picture, y, x] = number, u + v > 1
            images["color"][picture, y, x] = *(255 * colors[number]), 255
    return images


class RendererSteps(ResourceSteps):
    def _card(self, distance):
        choose = self.random.choice
        return Card(choose((2, 4)), choose((1, 3)), distance, tuple(self._numbers_below(2, 3).tolist()))

    def _renderer(self):
        choose = self.random.choice
        cards = [self._card(distance) for distance in self.random.sample((1, 2, 4), choose((1, 2, 3)))]
        size, images = (choose((4, 7)), choose((3, 5))), choose((["color", "instance", "face"], ["instance"]))
        given = [card.model() for card in cards]
        real = self.call(
            self.devices, models.Renderer, given, size, images=images, antialias=self._chance(0.2)
        )
        return self.keep(Renderer(cards, size, images), real)

    def render_models(self):
        """One renderer goes from batch to batch, and from its models' own vertices and maps to others."""
        renderer = self._any(Renderer, self._renderer)
        for _ in range(self.random.choice((1, 2, 3))):
            self._render(renderer, self.random.choice((None, None, 1, 2, 3)))

    def _render(self, renderer, batch):
        cards, count = list(renderer.cards), len(renderer.cards)

        def leading():
            return (batch,) if batch and self._chance(0.6) else ()

        centers, moves = (
            self._numbers_below(3, (*leading(), 2)),
            self._numbers_below(4, (*leading(), count, 2)),
        )
        K = np.broadcast_to(np.diag([FOCAL_LENGTH, FOCAL_LENGTH, 1.0]), (*centers.shape[:-1], 3, 3)).copy()
        K[..., :2, 2] = -centers - 0.5
        poses = np.broadcast_to(np.eye(4), (*moves.shape[:-1], 4, 4)).copy()
        poses[..., :2, 3] = moves * [[card.pixel] for card in cards]
        extrinsics = np.broadcast_to(np.eye(4), (batch, 4, 4) if batch else (4, 4)).copy()
        visible = self._numbers_below(4, (*leading(), count)) > 0
        corners = np.broadcast_to(moves - centers[..., None, :], (batch or 1, count, 2)).copy()

        vertices, color_maps = [None] * count, [None] * count
        colors = np.array([card.color for card in cards])
        for number, card in enumerate(renderer.cards):
            if self._chance(0.3):
                cards[number], shifts = self._card(card.distance), self._numbers_below(3, leading())
                vertices[number] = cards[number].vertices + np.multiply.outer(shifts, [(card.pixel, 0, 0)])
                corners[:, number, 0] += shifts
            if self._chance(0.3):
                tint, side = self._numbers_below(2, 3), self.random.choice((1, 2))
                texel = (255 * tint).astype(np.uint8) if self._chance(0.5) else tint.astype(np.float32)
                color_maps[number] = np.tile(texel, (side, side, 1))
                colors[number] *= tint

        lacks_a_model = self._chance(0.05)
        targets = self.call(
            renderer,
            "draw",
            K,
            extrinsics,
            poses,
            visible=visible[..., 1:] if lacks_a_model else visible,
            vertices=tuple(vertices),
            color_maps=tuple(color_maps),
            modelled=lambda: refuse_if(lacks_a_model),
        )
        if targets:
            self.counts["draws of models"] += 1
            shown = np.broadcast_to(visible, (batch or 1, count))
            expected = pictures_of(renderer, batch or 1, cards, corners, shown, colors)
            for name in renderer.images:
                image = Thing(real=[target[name] for target in targets])
                way = self.random.choice(("now", "later", "export"))
                self.read(image, expected[name] if batch else expected[name][0], way)
