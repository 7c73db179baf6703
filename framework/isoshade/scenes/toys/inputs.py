"""The mouse, the keyboard and the date, in the forms that the site gives them."""

from datetime import datetime, timedelta
from string import ascii_lowercase, digits

import numpy as np

from isoshade.frames.frame import Frame

# Keys whose codes follow each other, by the code of the first.
_KEY_RUNS = {
    8: "backspace tab",
    13: "enter",
    16: "left_shift left_control left_alt pause caps_lock",
    27: "escape",
    32: "space page_up page_down end home left up right down",
    45: "insert delete",
    106: "kp_multiply kp_add kp_separator kp_subtract kp_decimal kp_divide",
    186: "semicolon equal comma minus period slash grave_accent",
    219: "left_bracket backslash right_bracket apostrophe",
}
# The `keyCode` that a browser gives each key.
_KEY_CODES = {
    **{key: ord(key.upper()) for key in ascii_lowercase + digits},
    **{f"kp_{number}": 96 + number for number in range(10)},
    **{f"f{number}": 111 + number for number in range(1, 13)},
    "right_shift": 16,
    "right_control": 17,
    "right_alt": 18,
    "kp_enter": 13,
    **{key: first + offset for first, keys in _KEY_RUNS.items() for offset, key in enumerate(keys.split())},
}


class KeyboardTexels:
    """A column for each key. The rows say whether it is held, was just pressed, and is toggled on."""

    def __init__(self) -> None:
        self.texels = np.zeros((3, 256), bool)

    def update(self, frame: Frame) -> bool:
        """Whether the texels have changed."""
        held = np.zeros(256, bool)
        held[[_KEY_CODES[key] for key in frame.keys if key in _KEY_CODES]] = True
        before = self.texels
        pressed = held & ~before[0]
        self.texels = np.stack([held, pressed, before[2] ^ pressed])
        return not np.array_equal(self.texels, before)


def date_uniform(start: datetime, time: float) -> tuple[float, ...]:
    """The month counts from 0, and the last number is the seconds since midnight."""
    days, seconds = divmod(3600 * start.hour + 60 * start.minute + start.second + time, 86400)
    date = start + timedelta(days if abs(days) < 100_000 else 0)
    return date.year, date.month - 1, date.day, seconds


class MouseUniform:
    """`iMouse`: xy is where the button was last down, and zw where it was pressed.

    z is negative while the button is up, and w is negative in all but the frame of the press.
    """

    def __init__(self) -> None:
        self._at = self._pressed_at = (0.0, 0.0)
        self._down = False

    def after(self, frame: Frame) -> tuple[float, ...]:
        down = "mouse_left" in frame.keys
        pressed, self._down = down and not self._down, down
        if down:
            self._at = frame.mouse.x, frame.target.size[1] - frame.mouse.y
        if pressed:
            self._pressed_at = self._at
        x, y = self._pressed_at
        return *self._at, x if down else -x, y if pressed else -y
