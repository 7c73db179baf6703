"""Work that has come before starts as one CUDA graph.

The host takes as long to launch a graph as to launch one kernel, and a third of that to give one of its
kernels new arguments. The GPU also goes from one kernel to the next sooner within a graph.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeAlias, TypeGuard

from cuda.bindings import driver as cu

from isoshade.backend import CopyBuffer, Dispatch, FillBuffer, Handle
from isoshade_llvm.cuda.api import Context, OutOfMemory, checked
from isoshade_llvm.cuda.launching import Kernel, KernelParameters, Launcher, Work
from isoshade_llvm.drivers import address_in, arguments_of

# A graph is made once its work has come this many times, and has taken this many launches in all.
LEAST_REPEATS, LEAST_LAUNCHES = 3, 64
CAUTION = 16  # work whose graph was dropped must come so many times as often to get another
# In work of so many commands, those that share no memory run side by side, on a few branches.
LEAST_TO_BRANCH, BRANCHES = 16, 3
MOST_GRAPHS, MOST_COUNTED_COMMANDS = 128, 1 << 13
_LONGEST_ROW = (1 << 31) - 1  # in bytes. A graph takes a copy or a fill as one row of a rectangle

_Key: TypeAlias = tuple[tuple[object, ...], ...]  # a part for each command, which starts with any kernel
_launch_of = attrgetter("kernel", "groups", "indirect")
_with_memory = attrgetter("kernel", "groups", "indirect", "addressed", "stored")


@dataclass(slots=True)
class _KernelNode:
    place: int  # in the work
    handle: Any
    launch: Any
    arguments: bytes | None  # those that the graph holds, if that is known


class _Graph:
    """It is built node by node, since capturing a stream would make other threads' calls fail meanwhile."""

    def __init__(self, context: Context, work: Sequence[Work], branches: bool) -> None:
        self._context = context
        self._parameters = KernelParameters()
        self._kernels: list[_KernelNode] = []
        self.handles = {handle for command in work for handle in _fixed_handles(command)}
        if branches:
            self.handles.update(*[each.reads() for each in work if _names_its_memory(each)])
        self._template = checked(cu.cuGraphCreate(0))  # its nodes are the names by which to change arguments
        try:
            before: list[Any] = []
            for wave in _waves(work) if branches else [[place] for place in range(len(work))]:
                ends: dict[int, Any] = {}  # of each branch
                for place in wave:
                    branch = place % BRANCHES
                    ends[branch] = self._add(place, work[place], [ends[branch]] if branch in ends else before)
                before = [*ends.values()]
            self._executable = checked(cu.cuGraphInstantiate(self._template, 0))
        except BaseException:
            cu.cuGraphDestroy(self._template)
            raise

    def launch(self, work: Sequence[Any]) -> None:
        """Launches that are under way keep the arguments that they had."""
        executable, change = self._executable, cu.cuGraphExecKernelNodeSetParams
        parameters = self._parameters
        for node in self._kernels:
            dispatch = work[node.place]
            arguments = arguments_of(dispatch) if dispatch.bindings.buffers else dispatch.uniforms
            if arguments != node.arguments:
                if dispatch.indirect:
                    parameters.prepare(dispatch)
                node.arguments, parameters.arguments.raw = None, arguments
                if (result := change(executable, node.handle, node.launch))[0]:
                    checked(result)
                node.arguments = arguments
        checked(cu.cuGraphLaunch(executable, self._context.stream))

    def destroy(self) -> None:
        """Launches that are under way still finish."""
        cu.cuGraphExecDestroy(self._executable)
        cu.cuGraphDestroy(self._template)

    def _add(self, place: int, command: Work, before: list[Any]) -> Any:
        where = self._template, before, len(before)
        match command:
            case Dispatch():
                launch, parameters = cu.CUDA_KERNEL_NODE_PARAMS(), self._parameters
                launch.func, (launch.gridDimX, launch.gridDimY, launch.gridDimZ) = parameters.prepare(command)
                launch.blockDimX, launch.blockDimY, launch.blockDimZ = command.kernel.workgroup
                launch.kernelParams = parameters.address
                parameters.arguments.raw = arguments = arguments_of(command)
                handle = checked(cu.cuGraphAddKernelNode(*where, launch))
                self._kernels.append(_KernelNode(place, handle, launch, arguments))
                return handle
            case CopyBuffer(source, destination):
                copy = cu.CUDA_MEMCPY3D()
                copy.srcMemoryType = copy.dstMemoryType = cu.CUmemorytype.CU_MEMORYTYPE_DEVICE
                copy.srcDevice, copy.dstDevice = address_in(source), address_in(destination)
                copy.WidthInBytes = copy.srcPitch = copy.dstPitch = source.size
                copy.Height = copy.srcHeight = copy.dstHeight = copy.Depth = 1
                return checked(cu.cuGraphAddMemcpyNode(*where, copy, self._context.handle))
            case FillBuffer(destination, word):
                fill = cu.CUDA_MEMSET_NODE_PARAMS()
                fill.dst, fill.value, fill.elementSize = address_in(destination), word, 4
                fill.pitch, fill.width, fill.height = destination.size, destination.size // 4, 1
                return checked(cu.cuGraphAddMemsetNode(*where, fill, self._context.handle))


class Graphs:
    def __init__(self, context: Context, launcher: Launcher) -> None:
        self._context = context
        self._launcher = launcher
        self._graphs: dict[_Key, _Graph] = {}  # the oldest first
        self._repeats_left: dict[_Key, int] = {}  # before work that has no graph gets one
        self._counted_commands = 0

    def start(self, work: Sequence[Work]) -> None:
        if len(work) > 1:
            graph = None
            if len(work) >= LEAST_TO_BRANCH:  # one with branches serves only the same memory
                key = tuple([_with_memory(c) if type(c) is Dispatch else c.key() for c in work])
                graph = self._graphs.get(key) or self._new_graph_if_due(key, work, branches=True)
            if not graph:  # a kernel's buffers are among its arguments, so this serves whichever it is given
                key = tuple([_launch_of(c) if type(c) is Dispatch else c.key() for c in work])
                graph = self._graphs.get(key) or self._new_graph_if_due(key, work, branches=False)
            if graph:
                graph.launch(work)
                return
        for command in work:
            self._launcher.start(command)

    def forget(self, handle: Handle) -> None:
        """It must be called before a kernel or a buffer is freed."""
        for key in [key for key, graph in self._graphs.items() if handle in graph.handles]:
            self._graphs.pop(key).destroy()
        if isinstance(handle, Kernel):  # it holds all of its IR
            counts = self._repeats_left.items()
            self._repeats_left = {key: n for key, n in counts if all(part[0] is not handle for part in key)}

    def close(self) -> None:
        while self._graphs:
            self._graphs.popitem()[1].destroy()

    def _new_graph_if_due(self, key: _Key, work: Sequence[Work], branches: bool) -> _Graph | None:
        if key not in self._repeats_left:
            self._start_counting(key, len(work), 1)
        self._repeats_left[key] -= 1
        if self._repeats_left[key] > 0:
            return None
        self._start_counting(key, len(work), CAUTION)  # for if it cannot be made now, or must make room later
        if not all(map(_fits_a_graph, work)):
            return None
        if len(self._graphs) >= MOST_GRAPHS:
            self._graphs.pop(next(iter(self._graphs))).destroy()
        try:
            graph = self._graphs[key] = _Graph(self._context, work, branches)
        except OutOfMemory:  # single launches need less
            return None
        return graph

    def _start_counting(self, key: _Key, commands: int, caution: int) -> None:
        if self._counted_commands > MOST_COUNTED_COMMANDS:
            self._repeats_left, self._counted_commands = {}, 0
        self._counted_commands += commands
        self._repeats_left[key] = caution * max(LEAST_REPEATS, LEAST_LAUNCHES // commands)


def _waves(work: Sequence[Work]) -> list[list[int]]:
    """Runs of places in the work, whose commands need not wait for each other."""
    waves: list[list[int]] = []
    read: set[Handle] = set()
    stored: set[Handle] = set()
    for place, command in enumerate(work):
        # Only the rasteriser's dispatches take part, as the key names all of the memory that they use.
        if not _names_its_memory(command):
            waves.append([place])
            stored.clear()
            continue
        if not stored or not stored.isdisjoint(command.reads()) or not read.isdisjoint(command.stored):
            waves.append([])
            read.clear()
            stored.clear()
        waves[-1].append(place)
        read.update(command.addressed)
        stored.update(command.stored)
    return waves


def _names_its_memory(work: Work) -> TypeGuard[Dispatch]:
    return isinstance(work, Dispatch) and bool(work.stored) and not (work.bindings.buffers or work.indirect)


def _fixed_handles(work: Work) -> list[Handle]:
    """Those that a graph names itself, and not in a kernel's arguments."""
    if isinstance(work, Dispatch):
        return [work.kernel, work.indirect.buffer] if work.indirect else [work.kernel]
    return [*work.reads(), *work.writes()]


def _fits_a_graph(work: Work) -> bool:
    return (
        work.kernel.fits_parameters if isinstance(work, Dispatch) else work.destination.size <= _LONGEST_ROW
    )
