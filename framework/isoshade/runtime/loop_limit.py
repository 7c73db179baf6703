"""Turns a loop that the driver ended early into an error. Only Mesa's older software drivers need it."""

import mmap
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from isoshade import ir
from isoshade.backend import (
    BufferRange,
    Command,
    Dispatch,
    Draw,
    Driver,
    Handle,
    HostBlock,
    PipelineSpec,
    Program,
    ReadBuffer,
    RenderPass,
    WriteBuffer,
)
from isoshade.compiler import LOOP_ALLOWANCE, add_loop_checks
from isoshade.errors import DeviceLost, Error, Unsupported

_Work = TypeVar("_Work", Draw, Dispatch)
_STORES: dict[ir.Stage, str] = {
    "vertex": "vertex_stores",
    "fragment": "fragment_stores",
    "compute": "storage",
}


def with_loop_checks(driver: Driver) -> Driver:
    """`driver`, wrapped if it is one that may end loops early."""
    return LoopCheckingDriver(driver) if "llvmpipe_loops" in driver.info.needed_workarounds else driver


class LoopCheckingDriver:
    """Binds a counter to each shader that might run out of rounds, and reads it after every batch with one.

    It waits for such a batch within `submit`, since an error from there costs only what the batch wrote,
    and comes before any other work can use a wrong value. Other batches pass straight through.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.info = info = driver.info
        # A driver that asks for the workaround by name takes the counter in every stage.
        asked = info.workarounds is not None
        self._stages = {stage for stage, stores in _STORES.items() if asked or stores in info.capabilities}
        self._checked: dict[int, str] = {}  # the names of such shaders, by the id of their handle
        self._counter: BufferRange | None = None
        self._block = HostBlock(np.frombuffer(mmap.mmap(-1, mmap.PAGESIZE), np.uint8))
        self._block.reused = True  # so that it is imported, without which no batch that reads it is replayed
        self._waits: deque[Callable[[], None]] = deque()  # the driver's, which must be called in order
        self._waited = 0  # how many have left that queue
        # A draw that comes again stays the same object, so that the driver can reuse its work on it.
        self._bound_draw = lru_cache(maxsize=1024)(self._bind_counter)
        self.create_buffer, self.close = driver.create_buffer, driver.close

    def __getattr__(self, name: str) -> Any:
        """The driver's optional parts, which have nothing to do with loops."""
        return getattr(self._driver, name)

    def create_pipeline(self, spec: PipelineSpec) -> Handle:
        return self._create(
            spec.program, lambda new: self._driver.create_pipeline(spec._replace(program=new))
        )

    def create_kernel(self, program: Program) -> Handle:
        return self._create(program, self._driver.create_kernel)

    def release(self, handle: Handle) -> None:
        self._checked.pop(id(handle), None)
        self._bound_draw.cache_clear()
        self._driver.release(handle)

    def submit(self, commands: Sequence[Command], wait: bool) -> Callable[[], None] | None:
        names: set[str] = set()
        if self._checked:
            commands = [self._with_counter(command, names) for command in commands]
        if not names:
            return self._start(commands, wait)
        assert self._counter
        reset, read = WriteBuffer(self._counter.buffer, 0, bytes(4)), ReadBuffer(self._counter, self._block)
        finish = self._start([reset, *commands, read], True)
        interrupts = self._wait_out(finish) if finish else []
        if self._block.data[:4].any():
            raise Error(
                f"the driver ended a loop early in {' or '.join(sorted(names))}: Mesa's older software "
                f"drivers allow a shader {LOOP_ALLOWANCE:,} rounds for all its loops together; "
                "use Mesa 26.2, a GPU or another back end, or split the work over several runs"
            )
        if interrupts and not wait:
            raise interrupts[0]
        # Ctrl-C loses no work if it comes from a wait, which this caller is about to start.
        return partial(_raise_once, interrupts[:1]) if interrupts else None

    def _create(self, program: Program, create: Callable[[Program], Handle]) -> Handle:
        checked = add_loop_checks(program, self._stages)
        if checked is program:
            return create(program)
        name = " or ".join(f"`{module.name}`" for module in program.modules if module.name)
        if program.buffers and len(checked.buffers) > self.info.limits.buffers:
            raise Unsupported(
                f"{name} uses all {len(program.buffers)} buffers, and checking its loops takes one more"
            )
        if self._counter is None:
            self._counter = BufferRange(self._driver.create_buffer(4), 0, 4)
        handle = create(checked)
        self._checked[id(handle)] = name
        return handle

    def _with_counter(self, command: Command, names: set[str]) -> Command:
        """Adds the checked shaders that `command` runs to `names`."""
        checked = self._checked
        if isinstance(command, Dispatch) and id(command.kernel) in checked:
            names.add(checked[id(command.kernel)])
            return self._bind_counter(command)
        if isinstance(command, RenderPass):
            changed = {
                draw: self._bound_draw(draw) for draw in set(command.draws) if id(draw.pipeline) in checked
            }
            if changed:
                names.update(checked[id(draw.pipeline)] for draw in changed)
                return replace(command, draws=[changed.get(draw, draw) for draw in command.draws])
        return command

    def _bind_counter(self, work: _Work) -> _Work:
        assert self._counter
        return replace(work, bindings=work.bindings._replace(buffers=(*work.bindings.buffers, self._counter)))

    def _start(self, commands: Sequence[Command], wait: bool) -> Callable[[], None] | None:
        finish = self._driver.submit(commands, wait)
        if finish is None:
            return None
        self._waits.append(finish)
        return partial(self._wait_until, self._waited + len(self._waits))

    def _wait_until(self, count: int) -> None:
        while self._waited < count:
            self._waits[0]()
            self._waits.popleft()
            self._waited += 1

    def _wait_out(self, finish: Callable[[], None]) -> list[KeyboardInterrupt]:
        """Nothing may be running when `submit` raises, so this waits on through Ctrl-C."""
        interrupts = []
        while True:
            try:
                finish()
            except KeyboardInterrupt as interrupt:
                interrupts.append(interrupt)
            except Error as error:
                raise DeviceLost(str(error)) from None
            else:
                return interrupts


def _raise_once(interrupts: list[KeyboardInterrupt]) -> None:
    if interrupts:
        raise interrupts.pop()
