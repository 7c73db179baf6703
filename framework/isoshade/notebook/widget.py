"""The widget: a canvas, a pause button and the controls."""

from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import Any
from uuid import uuid4

import anywidget
import ipywidgets
import traitlets
from IPython import display as ipython

from isoshade.errors import Error
from isoshade.frames.controls import Control, controls_of
from isoshade.frames.frame import Event
from isoshade.notebook.controls import widget_of
from isoshade.notebook.session import Session
from isoshade.userfiles.explain import explain

_display: Callable[..., Any] = ipython.display


class _Picture(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("view.js").read_text("utf-8")
    size = traitlets.List[int]().tag(sync=True)
    still = traitlets.Unicode().tag(sync=True)  # the HTML class of the picture that a saved notebook keeps
    running = traitlets.Bool(True).tag(sync=True)
    playing = traitlets.Bool(True).tag(sync=True)
    edits = traitlets.Int(0).tag(sync=True)


class SceneWidget:
    """It shows itself at the end of a cell."""

    def __init__(self, open_session: Callable[[], Session], size: tuple[int, int]) -> None:
        # A kernel may run cells and widgets' messages on different threads, and a device belongs to one.
        self._thread = ThreadPoolExecutor(1, "isoshade-widget")
        self._session = session = self._thread.submit(open_session).result()
        self._picture = picture = _Picture(size=list(size), still=f"isoshade-{uuid4().hex}")
        picture.on_msg(self._on_request)
        self._pause = ipywidgets.ToggleButton(description="Pause")
        self._pause.observe(self._on_pause, "value")
        self._status = ipywidgets.HTML()
        controls = controls_of(session.parameters, session.values)
        rows = [widget_of(control, partial(self._on_edit, control)) for control in controls]
        self._box = ipywidgets.VBox([picture, ipywidgets.HBox([self._pause, self._status]), *rows])

    @property
    def params(self) -> dict[str, Any]:
        """The values that have been set, ready for `scene.render(params=...)`."""
        return dict(self._session.values)

    def close(self) -> None:
        """Frees the device, and leaves the last picture."""
        if self._picture.running:
            self._picture.running = False
            self._show_still(update=True)
            self._thread.submit(self._session.close).result()
            self._thread.shutdown()
            self._box.close()

    def _ipython_display_(self) -> None:
        _display(self._box)
        self._show_still(update=False)

    def _show_still(self, update: bool) -> None:
        """An output of its own, since a widget whose kernel has gone shows only an error."""
        png, name = b64encode(self._session.encoded(exact=True)).decode(), self._picture.still
        html = f'<img class="{name}" alt="a still of the scene" src="data:image/png;base64,{png}">'
        _display({"text/html": html, "image/png": png}, raw=True, display_id=name, update=update)

    def _on_pause(self, _change: object) -> None:
        self._picture.playing = not self._pause.value
        self._picture.edits += 1  # so that the picture that stays is an exact one

    def _on_edit(self, control: Control, value: Any) -> None:
        with suppress(Error):  # such as a uint below zero
            self._session.values[control.parameter.name] = control.parameter_value(value)
            self._picture.edits += 1

    def _on_request(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        """Every request is answered, since the browser sends no other until then."""
        picture, session, buffers = self._picture, self._session, []
        try:
            events, playing = [Event(*each) for each in request["events"]], picture.playing
            session.window.captured &= "captured" not in request["ended"]
            session.window.fullscreen &= "fullscreen" not in request["ended"]
            is_new = self._thread.submit(session.draw, events, playing, picture.edits).result()
            if is_new or not events:  # a view that has just appeared has no events, and no picture yet
                buffers.append(session.encoded(exact=not playing))
                self._status.value = f"{1000 * session.seconds:.2f} ms"
            if is_new and not playing:
                self._show_still(update=True)
        except Exception as error:
            self._status.value = f"<pre>{escape(explain(error))}</pre>"
            self._pause.unobserve(self._on_pause, "value")  # which would ask for the failing frame again
            self._pause.value, picture.playing = True, False
            self._pause.observe(self._on_pause, "value")
        window = {"captured": bool(session.window.captured), "fullscreen": bool(session.window.fullscreen)}
        picture.send({"view": request["view"], "window": window}, buffers)
