"""Whatever reads an image in place must copy it before it changes."""

from collections.abc import Callable, Container

from isoshade.backend import Handle


class Watchers(dict[Callable[[], None], Handle]):
    """Each function is called before a batch that changes its image is submitted."""

    def warn(self, changed: Container[int]) -> None:
        """`changed` has the identities of handles."""
        for watcher, handle in self.copy().items():  # the garbage collector may remove one
            if id(handle) in changed:
                watcher()
