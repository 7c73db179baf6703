"""Films the README's clip: a real window, beside its file as that is edited.

Run it from the folder `tests`, as `python -m docs.readme_clip`.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw, ImageFont

from support.display import screenshot, x_server, xdotool
from support.live import Live

CLIP = Path(__file__).parents[2] / "docs" / "images" / "live.webp"
SOURCE = """\
from typing import Annotated
import isoshade as iso
from isoshade import cos, length, vec2, vec3, vec4

@iso.fragment
def rings(uv: vec2, count: iso.Uniform[float]) -> vec4:
    p = uv - 0.5
    d = length(p)
    return vec4(0.5 + 0.5 * cos(count * d + vec3(0, 1, 2)), 1)

@iso.scene
def live(device):
    pipeline = device.pipeline(iso.fullscreen, rings)
    def draw(frame, count: Annotated[float, iso.Slider(5, 90)] = 12):
        frame.target.draw(pipeline, 3, count=count)
    return draw
"""
BEFORE, TYPED = "d = length(p)", " + 0.04 * cos(7 * iso.atan2(p.y, p.x))"
SIDE, EDITOR, MARGIN, LINE = 320, 460, 12, 18
SLIDER = 60  # its height in the window
MILLISECONDS = 70


def filmed(live, source, pointer=None):
    picture = Image.new("RGB", (EDITOR + SIDE, SIDE), "#1e1f26")
    picture.paste(Image.fromarray(screenshot(live.window)), (EDITOR, 0))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for number, line in enumerate(source.splitlines()):
        place = MARGIN + 6 * (len(line) - len(line.lstrip())), MARGIN + LINE * number
        pen.text(place, line.lstrip(), "#ffd866" if BEFORE in line else "#d0d3dc", font)
    if pointer:  # the X server leaves its own out of a screenshot
        x, y = EDITOR + pointer, SLIDER
        pen.polygon([(x, y), (x, y + 16), (x + 11, y + 11)], "white", "black")
    return picture


def film(folder):
    (file := folder / "live.py").write_text(SOURCE)
    live = Live(folder, "-m", "isoshade", "show", file, "--size", f"{SIDE}x{SIDE}", "--backend", "vulkan")
    try:
        live.find_window().until(lambda: "fps" in live.title)
        for x in range(28, 110, 4):
            xdotool("mousemove", x, SLIDER, *(("mousedown", 1) if x == 28 else ()), "sleep", 0.15)
            yield filmed(live, SOURCE, x)
        xdotool("mouseup", 1)
        for count in range(0, len(TYPED) + 1, 2):
            yield filmed(live, SOURCE.replace(BEFORE, BEFORE + TYPED[:count]))
        file.write_text(edited := SOURCE.replace(BEFORE, BEFORE + TYPED))
        live.until(lambda: "reloaded" in live.errors)
        time.sleep(3)  # the time on the panel is at first that of compiling
        yield from [filmed(live, edited)] * 25
    finally:
        live.process.kill()
        live.process.wait()


if __name__ == "__main__":
    with x_server(), TemporaryDirectory() as name:
        first, *others = film(Path(name))
    first.save(CLIP, save_all=True, append_images=others, duration=MILLISECONDS, quality=70)
