"""Refuses, in advance and by name, what a driver has not declared."""

from isoshade.backend import Capability, DriverInfo, Format, FormatUse
from isoshade.errors import Unsupported

_USES: dict[FormatUse, str] = {
    "sample": "use as a texture",
    "filter": "filter linearly",
    "draw": "draw to",
    "blend": "blend into",
    "multisample": "multisample",
    "store": "use as a storage image",
}


class Abilities:
    def __init__(self, backend: str, info: DriverInfo) -> None:
        self.info = info
        self.limits = info.limits
        self._who = f"the {backend} back end ({info.version})"

    def require(self, capability: Capability, purpose: str) -> None:
        if capability not in self.info.capabilities:
            raise Unsupported(
                f"{purpose} needs the {capability!r} capability, which {self._who} lacks", capability
            )

    def require_format(self, format: Format, use: FormatUse) -> None:
        if use not in self.info.formats.get(format.name, ()):
            others = ", ".join(name for name, uses in self.info.formats.items() if use in uses) or "none"
            raise Unsupported(
                f"{format.name} is not a format that {self._who} can {_USES[use]}; it has {others}",
                format.name,
            )

    def within(self, limit: str, amount: int, what: str, axis: int | None = None) -> None:
        most = getattr(self.limits, limit) if axis is None else getattr(self.limits, limit)[axis]
        if amount > most:
            raise Unsupported(
                f"{what} is {amount:,}, past the limit of {most:,} ({limit}) on {self._who}", limit
            )
