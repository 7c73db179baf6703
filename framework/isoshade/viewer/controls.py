"""Gathers a window's events into the inputs of a frame."""

from typing import Any, NamedTuple

import glfw

from isoshade.frames.frame import Mouse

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


class UserInput(NamedTuple):
    """The fields of `Frame` that come from the keyboard and the mouse."""

    mouse: Mouse = Mouse()
    scroll: float = 0.0
    keys: frozenset[str] = frozenset()
    drag: tuple[float, float] = (0.0, 0.0)


class Controls:
    def __init__(self, window: Any) -> None:
        self._window = window
        self._held: dict[int, str] = {}  # GLFW's codes for keys and buttons do not overlap
        self._pressed: list[str] = []
        self._pointer = (0.0, 0.0)
        self._drag = (0.0, 0.0)
        self._scroll = 0.0
        glfw.set_key_callback(window, self._on_key)
        glfw.set_mouse_button_callback(window, self._on_button)
        glfw.set_cursor_pos_callback(window, self._on_move)
        glfw.set_scroll_callback(window, self._on_scroll)

    def take(self, pixels: tuple[int, int]) -> tuple[UserInput, list[str]]:
        """The inputs now, and each press since the last call. A tap between two calls counts as held."""
        pressed, self._pressed = self._pressed, []
        # On macOS and Wayland the pointer moves in units that are not pixels.
        units = glfw.get_window_size(self._window)
        x, y = (at * size / max(unit, 1) for at, size, unit in zip(self._pointer, pixels, units, strict=True))
        keys = frozenset((*self._held.values(), *pressed))
        return UserInput(Mouse(x, y), self._scroll, keys, self._drag), pressed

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
            self._pressed.append(name)
        elif action == glfw.RELEASE:
            self._held.pop(code, None)

    def _on_move(self, _window: Any, x: float, y: float) -> None:
        if glfw.MOUSE_BUTTON_LEFT in self._held:
            self._drag = self._drag[0] + x - self._pointer[0], self._drag[1] + y - self._pointer[1]
        self._pointer = x, y

    def _on_scroll(self, _window: Any, _sideways: float, notches: float) -> None:
        self._scroll += notches
