"""The calls on images. No gradient passes through them, so they are refused."""

from collections.abc import Callable
from functools import partial
from typing import Any

from isoshade.api.buffer import Buffer
from isoshade.api.images import Target, Texture
from isoshade.errors import Unsupported
from isoshade.gradients.adjoints import Adjoints
from isoshade.gradients.tape import Tape


def _refuse(call: str, *_: Any, **__: Any) -> None:
    raise Unsupported(f"{call} cannot be used inside `iso.vjp`; draw before it, or use a kernel")


def seed_image(tape: Tape, resource: Target | Texture) -> Callable[[Adjoints, Buffer], None] | None:
    return None


HANDLERS: dict[str, Callable[..., Any]] = {
    name: partial(_refuse, f"`{name}`")
    for name in ("View.draw", "Target.clear", "Device.texture", "Texture.write", "Texture.build_mipmaps")
}
