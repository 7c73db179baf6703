"""What buffers, textures, targets, pipelines and kernels share."""

from typing import Any, NoReturn

from isoshade.api.core.base import Core
from isoshade.api.taping import catch_up
from isoshade.errors import Error


class Resource:
    """Freed when the last reference goes, or by `release`; queued work that uses it still runs.

    `core` is for the other parts of isoshade, and may change in any version.
    """

    def __init__(self, device: Any, core: Core) -> None:
        self.device = device  # the `Device` that made it, which stays open while this is held
        self.core = core

    def release(self) -> None:
        """Frees it now. Using it afterwards is an error."""
        catch_up()
        self.core.release()

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise Error(f"{self!r} is on the device, and is not an array; `read()` gives a copy")

    def __reduce__(self) -> NoReturn:
        raise Error(f"a {self.core.noun} lives on its device, so cannot be copied or pickled")
