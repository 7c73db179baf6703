"""Which thread may use a device, and why no other may."""

from threading import get_ident
from typing import NoReturn

from isoshade.errors import DeviceLost, Error


class Guard:
    def __init__(self) -> None:
        self.opener = get_ident()
        self.thread: int | None = self.opener  # None once the device is closed, lost or left behind by a fork
        self.lost = False
        self._reason = "this device belongs to the thread that opened it; open one for each thread"

    def check(self) -> None:
        if get_ident() != self.thread:
            self.refuse()

    def refuse(self) -> NoReturn:
        raise (DeviceLost if self.lost else Error)(self._reason)

    def shut(self, reason: str) -> None:
        """Refuses every thread from now on. A lost device goes on saying that it is lost."""
        self.thread = None
        if not self.lost:
            self._reason = reason

    def lose(self, cause: Error) -> NoReturn:
        self.thread, self.lost, self._reason = None, True, f"{cause}; close this device and open another"
        raise DeviceLost(self._reason) from None
