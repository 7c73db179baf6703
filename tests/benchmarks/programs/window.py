"""Spins the triangle in a window. Writes the seconds for each frame, then the last one, as read back."""

import sys
import time

import numpy as np

from ..peers.common import CLEAR, GLSL_SHADE, GLSL_SPIN

SIZE, WARM_UP, FRAMES, LAST_ANGLE = (800, 600), 10, 100, 1.0


def frame_time(show):
    for _ in range(WARM_UP):
        show(0.0)
    start = time.perf_counter()
    for index in range(1, FRAMES + 1):
        show(LAST_ANGLE * index / FRAMES)
    return (time.perf_counter() - start) / FRAMES


def with_isoshade(backend):
    import isoshade as iso

    from ..peers.isoshade_peer import shade, spin

    with iso.Window(*SIZE, format="rgba8_srgb", backend=backend) as window:
        pipeline = window.device.pipeline(spin, shade)

        def show(angle):
            target = window.next_frame().target
            target.clear(CLEAR)
            target.draw(pipeline, 3, angle=angle)
            window.present()

        return frame_time(show), window.target.read()


def with_moderngl():
    import glfw
    import moderngl

    from ..peers.moderngl_peer import Peer

    glfw.ERROR_REPORTING = "raise"
    glfw.init()
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 4)
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 5)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.window_hint(glfw.SRGB_CAPABLE, True)
    glfw.window_hint(glfw.DEPTH_BITS, 0)
    glfw.window_hint(glfw.STENCIL_BITS, 0)
    window = glfw.create_window(*SIZE, "moderngl", None, None)
    glfw.make_context_current(window)
    glfw.swap_interval(1)
    peer = Peer("moderngl", moderngl.create_context(require=450))
    y_up = GLSL_SPIN.replace("color = ", "gl_Position.y *= -1; color = ")
    vao, screen = peer.vertex_array(y_up, GLSL_SHADE), peer.gl.screen
    uniform = vao.program["angle"]

    def draw(angle):
        screen.clear(*CLEAR)
        uniform.value = angle
        vao.render(vertices=3)

    def show(angle):
        glfw.poll_events()
        draw(angle)
        glfw.swap_buffers(window)

    seconds = frame_time(show)
    draw(LAST_ANGLE)  # a swap leaves the back buffer undefined
    return seconds, np.frombuffer(screen.read(components=4), "u1").reshape(*SIZE[::-1], 4)[::-1]


if __name__ == "__main__":
    seconds, pixels = with_moderngl() if sys.argv[1] == "moderngl" else with_isoshade(sys.argv[1])
    print(seconds, flush=True)
    sys.stdout.buffer.write(pixels.tobytes())
