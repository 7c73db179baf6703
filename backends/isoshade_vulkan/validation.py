"""Turns the validation layer's messages into errors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from isoshade.backend import Command, DriverInfo, Handle, ImageSpec, PipelineSpec, Program, TargetSpec
from isoshade.errors import Error
from isoshade_vulkan.driver import VulkanDriver

_SHOWN = 5


class ValidatedDriver:
    """Raises, from each call, whatever the layer has reported since the one before."""

    def __init__(self, driver: VulkanDriver, messages: list[str]) -> None:
        self._driver, self._messages = driver, messages

    @property
    def info(self) -> DriverInfo:
        return self._driver.info

    def create_buffer(self, size: int) -> Handle:
        return self._create(self._driver.create_buffer, size)

    def create_image(self, spec: ImageSpec) -> Handle:
        return self._create(self._driver.create_image, spec)

    def create_target(self, spec: TargetSpec) -> Handle:
        return self._create(self._driver.create_target, spec)

    def create_pipeline(self, spec: PipelineSpec) -> Handle:
        return self._create(self._driver.create_pipeline, spec)

    def create_kernel(self, program: Program) -> Handle:
        return self._create(self._driver.create_kernel, program)

    def address_of(self, buffer: Handle) -> int:
        return self._driver.address_of(buffer)

    def submit(self, commands: Sequence[Command], wait: bool) -> Callable[[], None] | None:
        finish = self._driver.submit(commands, wait)
        if self._messages and finish is not None:
            finish()  # the caller will take the batch for failed, and may free what it uses
        self._raise_messages()
        return finish and partial(self._call, finish)

    def release(self, handle: Handle) -> None:
        self._call(self._driver.release, handle)

    def close(self) -> None:
        self._call(self._driver.close)

    def _create(self, create: Callable[[Any], Handle], spec: object) -> Handle:
        handle = create(spec)
        if self._messages:
            self._driver.release(handle)
        self._raise_messages()
        return handle

    def _call(self, function: Callable[..., None], *arguments: object) -> None:
        function(*arguments)
        self._raise_messages()

    def _raise_messages(self) -> None:
        if messages := list(dict.fromkeys(self._messages)):
            self._messages.clear()
            more = [f"and {len(messages) - _SHOWN} more"] if len(messages) > _SHOWN else []
            raise Error("\n".join(["Vulkan validation failed:", *messages[:_SHOWN], *more]))
