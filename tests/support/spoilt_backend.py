"""A back end behind a wrapper that may spoil what passes through it."""

from contextlib import contextmanager
from types import SimpleNamespace

from isoshade import plugins
from isoshade.backend import hookimpl


class Wrapper:
    """Each keyword is a function that replaces the argument of that method, `info`, or each `command`."""

    def __init__(self, driver, info=None, command=None, **arguments):
        self._driver, self._command, self._arguments = driver, command, arguments
        self.info = info(driver.info) if info else driver.info

    def __getattr__(self, name):
        method = getattr(self._driver, name)
        spoil = self._arguments.get(name)
        return (lambda argument: method(spoil(argument))) if spoil else method

    def submit(self, commands, wait):
        commands = self._arguments.get("batch", list)(commands)
        return self._driver.submit([*map(self._command, commands)] if self._command else commands, wait)


@contextmanager
def spoilt(inner="numpy", /, **changes):
    """Within the block, it is installed under the name "spoilt"."""
    sound = plugins.backend(inner)
    backend = sound._replace(name="spoilt", open=lambda adapter: Wrapper(sound.open(adapter), **changes))
    with plugins.added(SimpleNamespace(isoshade_backends=hookimpl(lambda: [backend]))):
        yield
