"""The live view of a scene."""

import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from isoshade.api.checks import finite, whole
from isoshade.api.opening import Raster
from isoshade.errors import Error
from isoshade.frames.arguments import ParameterValues, Size, checked_size
from isoshade.frames.base import DEFAULT_SIZE, SceneBase
from isoshade.frames.clock import Clock, FrameRate
from isoshade.frames.frame import Draw
from isoshade.frames.parameters import Parameters
from isoshade.userfiles.explain import explain
from isoshade.viewer.panel import Panel
from isoshade.viewer.reloading import Modules, Sources, free_old_modules
from isoshade.viewer.screen import Canvas, Screen


@dataclass
class ShowOptions:
    """As for `Scene.show`."""

    size: Size | None = None
    time: float | None = None
    frames: int | None = None
    backend: str | None = None
    device: str | int | None = None
    raster: Raster | None = None
    params: ParameterValues = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.size = None if self.size is None else checked_size(self.size)
        self.time = None if self.time is None else finite(self.time, "time")
        self.frames = None if self.frames is None else whole(self.frames, "frames", 1)


class LoadedScene(NamedTuple):
    """A scene that has been set up and has drawn a frame."""

    name: str
    draw: Draw
    parameters: Parameters
    canvas: Canvas
    modules: Modules


def play(
    scene: SceneBase, sources: Sources, load: Callable[[], SceneBase] | None, options: ShowOptions
) -> None:
    """Shows a scene until its window closes. `load` gives the scene anew once `sources` have changed."""
    screen = Screen(options.size or DEFAULT_SIZE, scene.name, options.backend, options.device, options.raster)
    with closing(screen):
        player = Player(screen, sources, load, options)
        player.start(scene)
        del scene  # so that a reload can free the first version's data
        player.run()


class Player:
    def __init__(
        self, screen: Screen, sources: Sources, load: Callable[[], SceneBase] | None, options: ShowOptions
    ) -> None:
        self._screen, self._sources, self._load, self._options = screen, sources, load, options
        self._clock, self._rate = Clock(), FrameRate()
        self._current: LoadedScene
        self._previous: LoadedScene | None = None  # shown again if the current scene fails later on
        self._stopped = False  # the current scene has failed, and there was no previous one
        self._save_failed = False  # the files as last saved do not work, so an older scene is shown
        self._drawn = 0
        self._drawn_for: object = None  # the viewpoint of the last frame
        self._title = ""
        self._panel = Panel(screen, options.params)
        self._has_widgets = False  # whether the scene made widgets of its own in its last frame

    def start(self, scene: SceneBase) -> None:
        self._current = self._set_up(scene, is_first=True)
        self._present()

    def run(self) -> None:
        screen = self._screen
        while self._drawn != self._options.frames and screen.poll(self._is_idle()):
            if not self._handle_keys():
                return
            reloaded = self._load is not None and self._sources.changed() and self._reload(self._load)
            # A scene's own widgets exist only while it draws, so until then the whole panel is kept as it is.
            keeps_gui = self._has_widgets and not (reloaded or self._needs_frame())
            if screen.visible and not keeps_gui:
                self._panel.show(self._current.parameters, self._has_widgets)
            if screen.visible and not reloaded and self._needs_frame():
                self._advance()
            elif not reloaded:
                self._rate.restart()
            self._present(keeps_gui)
            screen.pace()

    def _is_idle(self) -> bool:
        return (self._clock.paused or self._stopped) and not (self._screen.gui_is_busy or self._is_steering())

    def _is_steering(self) -> bool:
        return self._screen.captured and bool(self._screen.inputs.keys)

    def _handle_keys(self) -> bool:
        """While the cursor is captured, letters and space are the scene's, and Escape only frees it."""
        screen = self._screen
        for key in (event.value for event in screen.inputs.events if event.kind == "press"):
            if key == "f1":
                self._panel.toggle()
            elif key == "f11":
                screen.fullscreen = not screen.fullscreen
            elif key == "f8":
                self._clock.toggle()
            elif key == "f12":
                self._save_screenshot()
            elif screen.captured:
                screen.captured = key != "escape"
            elif key in screen.taken_keys:
                continue
            elif key == "escape":
                return False
            elif key == "space":
                self._clock.toggle()
            elif key == "s":
                self._save_screenshot()
        return True

    def _save_screenshot(self) -> None:
        from isoshade.viewer.screenshots import save_screenshot

        try:
            pixels = self._screen.image_of(self._current.canvas.target).read()
            _print_status(f"saved {save_screenshot(pixels, self._current.name)}")
        except Error as error:
            _print_status(f"Error: {error}")

    def _needs_frame(self) -> bool:
        """A paused scene is not drawn, so that one that steps with each frame holds still too."""
        in_use = self._is_steering() or (self._has_widgets and self._screen.gui_is_busy)
        return not self._stopped and (
            not self._clock.paused or in_use or self._viewpoint() != self._drawn_for
        )

    def _viewpoint(self) -> object:
        inputs = self._screen.inputs
        return self._screen.size, inputs.drag, inputs.scroll, inputs.look, self._panel.edits

    def _draw(self, draw: Callable[..., None], parameters: Parameters, canvas: Canvas) -> None:
        frame = canvas.next_frame(self._clock.read() if self._options.time is None else self._options.time)
        keywords, requests = (
            parameters.checked(parameters.still_valid(self._panel.values)),
            self._screen.gui_requests,
        )
        with self._panel.timing():
            draw(frame, **keywords)
        self._has_widgets = self._screen.gui_requests != requests
        self._drawn += 1
        self._drawn_for = self._viewpoint()
        self._rate.count()

    def _set_up(self, scene: SceneBase, is_first: bool = False) -> LoadedScene:
        """Also draws the first frame, since that is when most of a scene's faults show."""
        device = self._screen.device
        self._screen.taken_keys.clear()
        canvas = Canvas(self._screen, partial(scene.target, device))
        draw = scene(device)
        parameters = Parameters(draw)
        if is_first:  # later, a value that no longer suits its parameter gives way to the default
            self._panel.values = parameters.checked(self._panel.values)
        self._rate.restart()
        self._draw(draw, parameters, canvas)
        return LoadedScene(scene.name, draw, parameters, canvas, self._sources.modules())

    def _advance(self) -> None:
        try:
            self._draw(self._current.draw, self._current.parameters, self._current.canvas)
        except Exception as error:
            if self._previous:
                self._current, self._previous, self._drawn_for = self._previous, None, None
                self._sources.restore(self._current.modules)
            elif self._load is None or self._options.frames is not None:
                raise
            else:
                self._stopped = True
            self._report(error)

    def _reload(self, load: Callable[[], SceneBase]) -> bool:
        kept = self._sources.modules()
        self._sources.forget()
        try:
            version = self._set_up(load())
        except (Exception, SystemExit) as error:
            self._report(error)
            self._sources.restore(kept)
            succeeded = False
        else:
            self._previous = None if self._stopped else self._current._replace(modules=kept)
            self._current, self._stopped, self._save_failed = version, False, False
            _print_status(f"reloaded {version.name}")
            succeeded = True
        free_old_modules()
        return succeeded

    def _report(self, error: BaseException) -> None:
        self._save_failed = True
        _print_status(f"Error: {explain(error, self._sources.is_users)}")

    def _present(self, keep_gui: bool = False) -> None:
        if self._screen.visible:
            self._screen.present(self._current.canvas.target, keep_gui)
        parts = [self._current.name, self._screen.device.backend]
        if self._clock.paused:
            parts.append("paused")
        elif self._rate.per_second and not self._stopped:
            parts.append(f"{self._rate.per_second:.{0 if self._rate.per_second >= 10 else 1}f} fps")
        if self._save_failed:
            parts.append("error: see the terminal")
        if (title := " - ".join(parts)) != self._title:
            self._title = title
            self._screen.native.set_title(title)


def _print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
