"""The two workarounds that need a buffer of their own."""

import mmap
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from isoshade import ir
from isoshade.backend import (
    FORMATS,
    Bindings,
    BufferRange,
    Command,
    Dispatch,
    Draw,
    Driver,
    Handle,
    HostBlock,
    ImageSpec,
    PipelineSpec,
    Program,
    ReadBuffer,
    ReadImage,
    RenderPass,
    WriteBuffer,
    WriteImage,
)
from isoshade.compiler import LOOP_ALLOWANCE, add_loop_checks, move_tables_to_buffer
from isoshade.errors import DeviceLost, Error, Unsupported

_Work = TypeVar("_Work", Draw, Dispatch)
_STORES: dict[ir.Stage, str] = {
    "vertex": "vertex_stores",
    "fragment": "fragment_stores",
    "compute": "storage",
}


def with_extra_buffers(driver: Driver) -> Driver:
    """`driver`, wrapped if it asks for either."""
    needed = driver.info.needed_workarounds & {"llvmpipe_loops", "tables_in_buffer"}
    return ExtraBuffersDriver(driver) if needed else driver


class _Extras(NamedTuple):
    """What was added to a pipeline or a kernel."""

    name: str
    tables: BufferRange | None
    flag: "_Flag | None"


class _Flag:
    """The uint that a shader makes nonzero if one of its loops was cut short."""

    def __init__(self, driver: Driver, in_image: bool) -> None:
        self._block = HostBlock(np.frombuffer(mmap.mmap(-1, mmap.PAGESIZE), np.uint8))
        self._block.reused = True  # so that it is imported, without which no batch that reads it is replayed
        self.reset: Command
        self.read: Command
        if in_image:
            image = driver.create_image(ImageSpec("2d", FORMATS["r32u"], 1, 1))
            self.bindings = Bindings(images=(image,))
            self.reset = WriteImage(image, 0, (0, 0, 0), (1, 1, 1), bytes(4))
            self.read = ReadImage(image, 0, 4, self._block)
        else:
            word = BufferRange(driver.create_buffer(4), 0, 4)
            self.bindings = Bindings(buffers=(word,))
            self.reset, self.read = WriteBuffer(word.buffer, 0, bytes(4)), ReadBuffer(word, self._block)

    def is_raised(self) -> bool:
        return bool(self._block.data[:4].any())


class ExtraBuffersDriver:
    """Binds a shader's large tables, and a flag if its loops might be ended early.

    The flag is read after every batch that uses it. Such a batch is waited for within `submit`, since an
    error from there costs only what the batch wrote, and comes before other work can use a wrong value.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.info = info = driver.info
        # A driver that asks for the workaround by name takes the flag in every stage.
        asked = info.workarounds is not None
        self._stages = {stage for stage, stores in _STORES.items() if asked or stores in info.capabilities}
        self._checks_loops = "llvmpipe_loops" in info.needed_workarounds
        self._extras: dict[int, _Extras] = {}  # by the id of the handle
        self._uploads: dict[int, WriteBuffer] = {}  # likewise, the tables that are still to be written
        self._flag = cache(partial(_Flag, driver))
        self._waits: deque[Callable[[], None]] = deque()  # the driver's, which must be called in order
        self._waited = 0  # how many have left that queue
        # A draw that comes again stays the same object, so that the driver can reuse its work on it.
        self._bound_draw = lru_cache(maxsize=1024)(self._bind)

    def __getattr__(self, name: str) -> Any:
        """The driver's other methods, which have nothing to do with shaders."""
        return getattr(self._driver, name)

    def create_pipeline(self, spec: PipelineSpec) -> Handle:
        return self._create(
            spec.program, lambda new: self._driver.create_pipeline(spec._replace(program=new))
        )

    def create_kernel(self, program: Program) -> Handle:
        return self._create(program, self._driver.create_kernel)

    def release(self, handle: Handle) -> None:
        extras = self._extras.pop(id(handle), None)
        self._uploads.pop(id(handle), None)
        self._bound_draw.cache_clear()
        self._driver.release(handle)
        if extras and extras.tables:
            self._driver.release(extras.tables.buffer)

    def submit(self, commands: Sequence[Command], wait: bool) -> Callable[[], None] | None:
        if not self._extras:  # only a check of loops waits out of turn, and must know of earlier batches
            return self._start(commands, wait) if self._checks_loops else self._driver.submit(commands, wait)
        used: list[_Extras] = []
        uploads = list(self._uploads.values())
        commands = [*uploads, *(self._with_extras(command, used) for command in commands)]
        flagged = [(extras.flag, extras.name) for extras in used if extras.flag]
        finish = self._run_checked(commands, flagged, wait) if flagged else self._start(commands, wait)
        self._uploads.clear()
        return finish

    def _run_checked(
        self, commands: list[Command], flagged: list[tuple[_Flag, str]], wait: bool
    ) -> Callable[[], None] | None:
        flags = dict(flagged)
        finish = self._start(
            [*(flag.reset for flag in flags), *commands, *(flag.read for flag in flags)], True
        )
        interrupts = self._wait_out(finish) if finish else []
        if names := {name for flag, name in flagged if flag.is_raised()}:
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
        info, name = self.info, " or ".join(f"`{each.name}`" for each in program.modules if each.name)
        in_image = 0 < info.limits.buffers <= len(program.buffers)
        checked = add_loop_checks(program, self._stages, in_image) if self._checks_loops else program
        if in_image and checked is not program and not self._has_images(len(checked.images)):
            raise Unsupported(
                f"{name} leaves no buffer or storage image free, and checking its loops takes one", "buffers"
            )
        final, contents = checked, b""
        has_room = "storage" in info.capabilities and len(checked.buffers) < info.limits.buffers
        if has_room and "tables_in_buffer" in info.needed_workarounds:
            final, contents = move_tables_to_buffer(checked)
        if final is program:
            return create(program)
        flag = None if checked is program else self._flag(in_image)
        with ExitStack() as failure:
            tables = None
            if contents:
                tables = BufferRange(self._driver.create_buffer(len(contents)), 0, len(contents))
                failure.callback(self._driver.release, tables.buffer)
            handle = create(final)
            failure.pop_all()
        if tables:
            self._uploads[id(handle)] = WriteBuffer(tables.buffer, 0, contents)
        self._extras[id(handle)] = _Extras(name, tables, flag)
        return handle

    def _has_images(self, count: int) -> bool:
        info = self.info
        stores = "images" in info.capabilities and "store" in info.formats.get("r32u", ())
        return stores and count <= info.limits.images

    def _with_extras(self, command: Command, used: list[_Extras]) -> Command:
        """Appends to `used` the extras that it binds."""
        if isinstance(command, Dispatch) and (extras := self._extras.get(id(command.kernel))):
            used.append(extras)
            return self._bind(command)
        if isinstance(command, RenderPass):
            draws = [draw for draw in set(command.draws) if id(draw.pipeline) in self._extras]
            if draws:
                used += [self._extras[id(draw.pipeline)] for draw in draws]
                bound = {draw: self._bound_draw(draw) for draw in draws}
                return replace(command, draws=[bound.get(draw, draw) for draw in command.draws])
        return command

    def _bind(self, work: _Work) -> _Work:
        extras = self._extras[id(work.pipeline if isinstance(work, Draw) else work.kernel)]
        buffers, textures, images = work.bindings
        if extras.flag:
            buffers, images = buffers + extras.flag.bindings.buffers, images + extras.flag.bindings.images
        if extras.tables:
            buffers += (extras.tables,)
        return replace(work, bindings=Bindings(buffers, textures, images))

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
