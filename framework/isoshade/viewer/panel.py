"""The controls of a scene's parameters, and the time that its frames take."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from isoshade.errors import Error
from isoshade.frames.arguments import ParameterValues
from isoshade.frames.controls import controls_of
from isoshade.frames.parameters import Parameters
from isoshade.viewer.screen import Screen


class Panel:
    """It appears by itself for a scene that has controls or widgets."""

    def __init__(self, screen: Screen, given: ParameterValues) -> None:
        self._screen = screen
        self.values: dict[str, Any] = dict(given)  # those that were set; the others follow their defaults
        self.edits = 0
        self._asked_for = False
        self._unavailable = False
        self._seconds: float | None = None

    def toggle(self) -> None:
        self._asked_for = not self._screen.shows_gui
        self._screen.hides_gui = not self._asked_for

    def show(self, parameters: Parameters, scene_has_widgets: bool) -> None:
        if self._screen.hides_gui or self._unavailable:
            return
        controls = list(controls_of(parameters, parameters.still_valid(self.values)))
        if not (controls or scene_has_widgets or self._asked_for):
            return
        try:
            imgui = self._screen.gui()
        except Error as error:  # the scene is still worth showing
            print(f"Warning: {error}", file=sys.stderr, flush=True)
            self._unavailable = True
            return
        from isoshade.viewer.gui.widgets import edited

        time = "..." if self._seconds is None else f"{1000 * self._seconds:.2f}"
        imgui.text(f"{time} ms on {self._screen.device.backend}")
        for control in controls:
            if (value := edited(control)) is not None:
                with suppress(Error):  # such as a uint that is dragged below zero
                    self.values[control.parameter.name] = control.parameter_value(value)
                    self.edits += 1

    @contextmanager
    def timing(self) -> Iterator[None]:
        """A timer waits for the device, so frames are timed only while someone can see the result."""
        if not self._screen.shows_gui:
            yield
            return
        with self._screen.device.timer() as timer:
            yield
        self._seconds = timer.seconds
