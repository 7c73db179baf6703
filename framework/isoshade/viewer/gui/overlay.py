"""One window's Dear ImGui: its frames, and its share of the events."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from types import ModuleType

from imgui_bundle import imgui

from isoshade.api import Device
from isoshade.frames.arguments import Size
from isoshade.frames.frame import Event
from isoshade.viewer.gui.painter import GuiPainter

_BUTTONS = {"mouse_left": 0, "mouse_right": 1, "mouse_middle": 2}
_KEYS = {
    **imgui.Key.__members__,
    **{side: imgui.Key[f"{side}_arrow"] for side in ("left", "right", "up", "down")},
    **{
        f"{side}_{name}": imgui.Key[f"mod_{own}"]
        for side in ("left", "right")
        for name, own in {"control": "ctrl", "shift": "shift", "alt": "alt", "super": "super"}.items()
    },
    "kp_enter": imgui.Key.keypad_enter,
}
_SETTLING_FRAMES = 4  # ImGui shows what an event did only some frames later


class Overlay:
    def __init__(self, device: Device, scale: float) -> None:
        self.painter = GuiPainter(device)
        self._context = imgui.create_context()
        imgui.set_current_context(self._context)
        self._io = io = imgui.get_io()
        io.set_ini_filename("")
        io.backend_flags |= imgui.BackendFlags_.renderer_has_textures.value
        # A draw function that fails may leave a widget open, and its own error is the one to report.
        io.config_error_recovery_enable_assert = False
        # ImGui can spread quick events over frames itself, but it may then give a drag's last move and its
        # release in one frame, where a slider ignores the move. So `_event_groups` does the spreading.
        io.config_input_trickle_event_queue = False
        imgui.get_style().scale_all_sizes(scale)
        imgui.get_style().font_scale_dpi = scale
        self._event_groups: deque[list[Callable[[], None]]] = deque()  # one for each coming frame
        self._begun = False
        self._began_at = perf_counter()
        self._taken_buttons: set[str] = set()
        self._pointer = 0.0, 0.0
        self._since_click = _SETTLING_FRAMES
        self._since_event = 0

    @property
    def is_busy(self) -> bool:
        """Whether it needs more frames to show what the user has done."""
        return self._since_event < _SETTLING_FRAMES

    def begin(self, size: Size) -> ModuleType:
        """Starts a frame and its panel, unless that has been done."""
        imgui.set_current_context(self._context)
        if not self._begun:
            before, self._began_at = self._began_at, perf_counter()
            self._io.display_size = imgui.ImVec2(*size)
            self._io.delta_time = max(self._began_at - before, 1e-6)
            for send in self._event_groups.popleft() if self._event_groups else ():
                send()
            imgui.new_frame()
            imgui.set_next_window_pos(imgui.ImVec2(8, 8), imgui.Cond_.once.value)
            imgui.begin("Controls", flags=imgui.WindowFlags_.always_auto_resize.value)
            self._begun = True
        return imgui

    def end(self, keep: bool) -> None:
        """With no frame begun it shows nothing, unless told to `keep` the last."""
        if self._begun:
            imgui.set_current_context(self._context)
            imgui.end()
            imgui.render()
            self.painter.take(imgui.get_draw_data())
        elif not keep:
            self.painter.lists = []
        if not (self._begun and self._event_groups):  # settling starts when ImGui has had every event
            self._since_click += 1
            self._since_event += 1
        self._begun = False

    def leftover(self, events: Sequence[Event]) -> list[Event]:
        """Takes its own events, and gives those that are the scene's."""
        return [event for event in events if not self._takes(event)]

    def _takes(self, event: Event) -> bool:
        kind, value, x, y = event
        io, down = self._io, kind == "press"
        if kind == "release" and value in self._taken_buttons:
            self._taken_buttons.remove(value)
            self._send_button(event)
            self._since_click = self._since_event = 0
            return True
        if not self.painter.lists:
            return False
        # A text box that has just been clicked does not yet ask for the keyboard.
        has_keyboard = io.want_text_input or self._since_click < _SETTLING_FRAMES
        taken = False
        if kind == "move":
            self._pointer = x, y
            self._send(io.add_mouse_pos_event, x, y)
            if self._taken_buttons or self.painter.covers(x, y):
                self._since_event = 0
        elif kind == "scroll" and self.painter.covers(*self._pointer):
            self._send(io.add_mouse_wheel_event, x, y)
            taken = True
        elif kind == "text" and has_keyboard:
            self._send(io.add_input_characters_utf8, value)
            taken = True
        elif kind in ("press", "release") and value in _BUTTONS:
            self._send_button(event)
            if taken := down and self.painter.covers(x, y):
                self._taken_buttons.add(value)
                self._since_click = 0
            self._since_event = 0
        elif kind in ("press", "release"):
            if value in _KEYS:
                self._send(io.add_key_event, _KEYS[value], down)
                self._defer_later_events()
            taken = down and has_keyboard
        if taken:
            self._since_event = 0
        return taken

    def _send_button(self, event: Event) -> None:
        """A button has a frame to itself, since it may end an edit that an earlier event belongs to."""
        self._defer_later_events()
        self._send(self._io.add_mouse_pos_event, event.x, event.y)
        self._send(self._io.add_mouse_button_event, _BUTTONS[event.value], event.kind == "press")
        self._defer_later_events()

    def _send(self, function: Callable[..., None], *arguments: object) -> None:
        if not self._event_groups:
            self._event_groups.append([])
        self._event_groups[-1].append(partial(function, *arguments))

    def _defer_later_events(self) -> None:
        if self._event_groups and self._event_groups[-1]:
            self._event_groups.append([])

    def close(self) -> None:
        imgui.destroy_context(self._context)
