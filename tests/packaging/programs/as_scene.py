import triangle
from triangle import shade, spin

import isoshade as iso


@iso.scene(size=(256, 256), format="rgba8_srgb")
def spinning(device: iso.Device) -> iso.Draw:
    pipeline = device.pipeline(spin, shade)

    def draw(frame: iso.Frame) -> None:  # .target .time .dt .index .mouse .scroll .keys
        frame.target.clear((0.1, 0.1, 0.15, 1))
        frame.target.draw(pipeline, 3, angle=frame.time)

    return draw


pixels = spinning.render(time=0.5, backend="gl")
assert abs(pixels.astype(int) - triangle.pixels).max() <= 1
times = [0.0, 0.5, 1.0]
for pixels in spinning.frames(times, size=(1920, 1080)):
    assert pixels.shape == (1080, 1920, 4)
spinning.record("spin.gif", frames=12, fps=30)
