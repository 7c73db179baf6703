"""Turns GLFW's callbacks into events."""

from typing import Any

from isoshade.frames.frame import Event
from isoshade.viewer.library import glfw

_KEYS = {
    code: name.removeprefix("KEY_").lower()
    for name, code in reversed(vars(glfw).items())
    if name.startswith("KEY_")
}
_BUTTONS = {
    glfw.MOUSE_BUTTON_LEFT: "mouse_left",
    glfw.MOUSE_BUTTON_RIGHT: "mouse_right",
    glfw.MOUSE_BUTTON_MIDDLE: "mouse_middle",
}


class Listener:
    def __init__(self, window: Any) -> None:
        self._window = window
        self._held: dict[int, str] = {}  # GLFW's codes for keys and buttons do not overlap
        self._events: list[Event] = []
        self._pointer = (0.0, 0.0)  # in the screen's units
        self.pixels_per_unit = 1.0
        self.captured = False
        glfw.set_key_callback(window, self._on_key)
        glfw.set_mouse_button_callback(window, self._on_button)
        glfw.set_cursor_pos_callback(window, self._on_move)
        glfw.set_scroll_callback(window, lambda _, x, y: self._events.append(Event("scroll", "", x, y)))
        glfw.set_char_callback(window, lambda _, code: self._events.append(Event("text", chr(code))))
        glfw.set_drop_callback(window, self._on_drop)  # type: ignore[arg-type]  # the stub has C's signature

    def take(self, width: int) -> list[Event]:
        """The events since the last call, for a window of so many pixels."""
        # On macOS and Wayland the pointer moves in units that are not pixels.
        self.pixels_per_unit = scale = width / max(glfw.get_window_size(self._window)[0], 1)
        events, self._events = self._events, []
        return [
            each._replace(x=each.x * scale, y=each.y * scale)
            if each.kind in ("move", "press", "release")
            else each
            for each in events
        ]

    def capture(self, captured: bool) -> None:
        self.captured = captured
        glfw.set_input_mode(
            self._window, glfw.CURSOR, glfw.CURSOR_DISABLED if captured else glfw.CURSOR_NORMAL
        )
        self._pointer = glfw.get_cursor_pos(self._window)

    def _on_key(self, _window: Any, key: int, scancode: int, action: int, _modifiers: int) -> None:
        if key != glfw.KEY_UNKNOWN:
            # A Latin letter goes by the keyboard's layout; any other key by its place on a US one.
            letter = glfw.get_key_name(key, scancode) or ""
            self._change(key, letter.lower() if letter.isascii() and letter.isalpha() else _KEYS[key], action)

    def _on_button(self, _window: Any, button: int, action: int, _modifiers: int) -> None:
        self._change(button, _BUTTONS.get(button, f"mouse_{button + 1}"), action)

    def _change(self, code: int, name: str, action: int) -> None:
        if action == glfw.PRESS:
            self._held[code] = name
            self._events.append(Event("press", name, *self._pointer))
        elif action == glfw.RELEASE and code in self._held:
            self._events.append(Event("release", self._held.pop(code), *self._pointer))

    def _on_drop(self, _window: Any, paths: list[str]) -> None:
        self._events += [Event("drop", path) for path in paths]

    def _on_move(self, _window: Any, x: float, y: float) -> None:
        if self.captured:
            self._events.append(Event("look", "", x - self._pointer[0], y - self._pointer[1]))
        else:
            self._events.append(Event("move", "", x, y))
        self._pointer = x, y
