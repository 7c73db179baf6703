"""The step that plays Shadertoy exports, whose tabs are wired at random and only add up small integers."""

import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import isoshade as iso
from trust.model import Target, Thing
from trust.resources import ResourceSteps

# The site's own identifiers of its buffers: in its API, and in an export.
BUFFERS = {"Buffer A": (257, "4dXGR8"), "Buffer B": (258, "XsXGR8"), "Buffer C": (259, "4sXGR8")}
PICTURES = ("upright", "unflipped")
COMMON = """
vec4 texel(sampler2D channel, vec2 at, float scale) {
    return round(scale * texelFetch(channel, ivec2(at) % textureSize(channel, 0), 0));
}
"""
TAB = """
void mainImage(out vec4 color, vec2 at) {{
    vec4 sum = texel(iChannel0, at, {0}.) + 2. * texel(iChannel1, at + vec2(1, 0), {1}.).yzwx;
    ivec4 code = (ivec4(sum) + iFrame + int(at.x) + 3 * int(at.y) + ivec4(0, 1, 2, 3)) % 16;
    color = vec4(code) * {2};
}}
"""


@dataclass(eq=False)
class Toy(Thing):
    """Its arrays have the bottom row first, as the site's do."""

    tabs: dict  # the two sources of each, in the order in which they are drawn
    picture: np.ndarray
    buffers: dict = field(default_factory=dict)
    size: tuple | None = None
    frames: int = 0
    first_frame: int = 0
    can_be_released = False

    @property
    def keeps_state(self):
        names = list(self.tabs)
        return any(source in names[place:] for place, name in enumerate(names) for source in self.tabs[name])

    def play(self, target):
        width, height = target.size
        if target.size != self.size:
            self.size, self.first_frame = target.size, self.frames if self.keeps_state else 0
            self.buffers = {name: np.zeros((height, width, 4), int) for name in self.tabs}
        sources = self.buffers | {"upright": self.picture[::-1], "unflipped": self.picture}
        y, x = np.indices((height, width))
        for name, (first, second) in self.tabs.items():
            total = _texels(sources[first], x, y) + 2 * np.roll(_texels(sources[second], x + 1, y), -1, -1)
            total += (self.frames - self.first_frame + x + 3 * y)[..., None] + np.arange(4)
            sources[name] = self.buffers[name] = total % 16
        self.frames += 1
        [image] = target.colors.values()
        # As in OpenGL, a texture gets the bottom row first. A target's own image stays upright.
        colors = image.format.stored(self.buffers["Image"][:: -1 if image.is_framebuffer else 1])
        colors[..., 3] = 1
        target.pixels(image)[...] = colors[..., : image.format.channels]
        if target.depth:
            target.pixels(target.depth)[...] = 1

    def export(self, from_api):
        kind, address = ("ctype", "src") if from_api else ("type", "filepath")

        def channel(number, source):
            sampler = {"filter": "nearest", "vflip": str(source == "upright").lower()}
            id = BUFFERS[source][not from_api] if source in BUFFERS else 5
            type = "buffer" if source in BUFFERS else "texture"
            return {"channel": number, kind: type, "id": id, address: "/media/a/wood.png", "sampler": sampler}

        passes = [{"type": "common", "name": "Common", "code": COMMON}]
        for name, sources in reversed(self.tabs.items()):
            scales = (255 if source in PICTURES else 1 for source in sources)
            passes.append(
                {
                    "type": "buffer" if name in BUFFERS else "image",
                    "name": name,
                    "code": TAB.format(*scales, 1.0 if name in BUFFERS else 0.25),
                    "inputs": [channel(*each) for each in enumerate(sources)],
                    "outputs": [{"id": BUFFERS.get(name, (37, "4dfGRr"))[not from_api]}],
                }
            )
        toy = {"info": {}, "renderpass": passes}
        return json.dumps({"Shader": toy} if from_api else [toy])


def _texels(image, x, y):
    return image[y % image.shape[0], x % image.shape[1]]


def _draw_frame(draw, target, index):
    draw(iso.Frame(target, index=index))


class ToySteps(ResourceSteps):
    def _toy(self):
        names = [name for name in BUFFERS if self._chance(0.5)]
        tabs = {name: self.random.choices([*names, *names, *PICTURES], k=2) for name in (*names, "Image")}
        toy = Toy(tabs, self._numbers_below(16, (3, 2, 4)))
        with TemporaryDirectory() as folder:
            Image.fromarray(toy.picture.astype(np.uint8)).save(Path(folder, "wood.png"))
            Path(folder, "toy.json").write_text(toy.export(from_api=self._chance(0.5)))
            return self.keep(toy, self.call(self.devices, iso.shadertoy(Path(folder, "toy.json"))))

    def play_toy(self):
        """A toy goes on where it stopped, on a target that other steps use too. A new size restarts it."""

        def suits(target):
            numbers = [image.format.number for image in target.colors.values()]
            return target.usable and not target.batch and numbers in (["16f"], ["32f"])

        toy = self._any(Toy, self._toy)
        target = self._any(Target, partial(self.target, format="rgba32f"), suits)
        for _ in range(self.random.choice((1, 2, 4))):
            if self.call(toy, _draw_frame, target, toy.frames, modelled=partial(toy.play, target)):
                self.counts["frames of toys"] += 1
