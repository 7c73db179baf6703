"""NVIDIA's driver API over host memory, for the order of work and for failures.

It runs the kernel that copies, and only notes the launches of any other.

Streams are as late as the API allows: nothing runs until something waits for it. Freed memory is spoilt.
"""

import ctypes
from collections import deque
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
from cuda.bindings import driver as real

from isoshade.backend import copy_kernel
from isoshade_llvm.cuda.kernel import ptx

ARCHITECTURE = 80  # the newest that a GPU of compute capability 8.8 runs

OK = (real.CUresult.CUDA_SUCCESS,)
OUT_OF_MEMORY = (real.CUresult.CUDA_ERROR_OUT_OF_MEMORY,)


class Stream:
    def __init__(self):
        self.pending, self.done = deque(), 0

    def run_until(self, count):
        while self.done < count:
            self.pending.popleft()()
            self.done += 1

    @property
    def end(self):
        return self.done + len(self.pending)

    def add(self, action):
        self.pending.append(action)
        return OK


class FakeCuda:
    def __init__(self):
        self.room = 1 << 30
        self.failure = None  # what waiting for an event gives
        self.held = []  # whatever has been made, retained, pushed or pinned, and not yet undone
        self.foreign = Stream()  # another library's, which is also the legacy stream
        self._memory = {}
        self.launches = 0  # calls that start a kernel or a graph
        self.runs = []  # the first bytes of the arguments of each kernel that has run, but for copies
        self._modules = []

    def __getattr__(self, name):
        assert not name.startswith("cu") or name == "cuuint64_t", f"the fake has no {name}"
        return getattr(real, name)

    def _make(self, thing):
        self.held.append(thing)
        return *OK, thing

    def _undo(self, thing):
        self.held.remove(thing)
        return OK

    def _constant(*results):
        return lambda *_: (*OK, *results)

    cuInit = cuMemPoolSetAttribute = cuCtxSetCurrent = _constant()
    cuDriverGetVersion = _constant(13000)
    cuDeviceGetCount = _constant(2)
    cuDeviceGetAttribute = cuFuncGetAttribute = _constant(8)
    cuOccupancyMaxActiveBlocksPerMultiprocessor = _constant(1)
    cuGraphDestroy = cuGraphExecDestroy = _undo
    cuStreamDestroy = cuEventDestroy = cuMemPoolDestroy = cuModuleUnload = cuMemHostUnregister = _undo

    def CUstream(self, handle):
        assert handle == 1
        return self.foreign

    def cuDeviceGet(self, number):
        return *OK, number

    def cuDeviceGetName(self, size, device):
        return *OK, f"Fake {device}".encode().ljust(size, b"\0")

    def cuDevicePrimaryCtxRetain(self, device):
        return self._make(f"context {device}")

    def cuDevicePrimaryCtxRelease(self, device):
        return self._undo(f"context {device}")

    def cuCtxPushCurrent(self, context):
        return self._make("current")[:1]

    def cuCtxPopCurrent(self):
        return self._undo("current")

    def cuStreamCreate(self, flags):
        return self._make(Stream())

    def cuStreamSynchronize(self, stream):
        stream.run_until(stream.end)
        return OK

    def cuEventCreate(self, flags):
        return self._make(SimpleNamespace(identity=object()))

    def cuEventRecord(self, event, stream):
        event.stream, event.count = stream, stream.end
        return OK

    def cuEventQuery(self, event):
        return OK if event.stream.done >= event.count else (real.CUresult.CUDA_ERROR_NOT_READY,)

    def cuEventSynchronize(self, event):
        event.stream.run_until(event.count)
        return (self.failure,) if self.failure else OK

    def cuStreamWaitEvent(self, stream, event, flags):
        other, count = event.stream, event.count
        return stream.add(lambda: other.run_until(count))

    def _streams(self):
        return [each for each in (*self.held, self.foreign) if isinstance(each, Stream)]

    def cuCtxSynchronize(self):
        for stream in self._streams():
            self.cuStreamSynchronize(stream)
        return OK

    def cuCtxRecordEvent(self, context, event):
        joined = Stream()
        for stream in self._streams():
            self.cuEventRecord(event, stream)
            self.cuStreamWaitEvent(joined, event, 0)
        return self.cuEventRecord(event, joined)

    def cuCtxWaitEvent(self, context, event):
        for stream in self._streams():
            self.cuStreamWaitEvent(stream, event, 0)
        return OK

    def cuMemAlloc(self, size):
        return self.cuMemAllocFromPoolAsync(size, None, None)

    def cuMemFree(self, address):
        self.room += len(self._memory[address])
        self._memory[address].fill(0xDD)
        return self._undo(address)

    def cuMemPoolCreate(self, properties):
        return self._make("pool")

    def cuMemHostAlloc(self, size, flags):
        memory = np.full(size, 0xEE, np.uint8)
        self._memory[memory.ctypes.data] = memory
        return self._make(memory.ctypes.data)

    def cuMemFreeHost(self, address):
        return self._undo(address)

    def cuMemAllocFromPoolAsync(self, size, pool, stream):
        assert "current" in self.held
        if size > self.room:
            return OUT_OF_MEMORY
        self.room -= size
        return self.cuMemHostAlloc(size, 0)

    def cuMemFreeAsync(self, address, stream):
        self.room += len(self._memory[address])
        stream.add(lambda: self._memory[address].fill(0xDD))
        return self._undo(address)

    def cuMemHostRegister(self, address, size, flags):
        return self._make(address)[:1]

    def cuMemHostGetDevicePointer(self, address, flags):
        assert address in self.held
        return *OK, address

    def cuMemcpyDtoDAsync(self, destination, source, size, stream):
        return stream.add(lambda: ctypes.memmove(destination, source, size))

    cuMemcpyHtoDAsync = cuMemcpyDtoHAsync = cuMemcpyDtoDAsync

    def cuMemcpyDtoH(self, destination, source, size):
        ctypes.memmove(destination, source, size)
        return OK

    def cuMemsetD32Async(self, destination, word, count, stream):
        return stream.add(partial(_fill, destination, word, count))

    def cuModuleLoadData(self, ptx):
        self._modules.append(ptx)
        return self._make(len(self._modules))

    def cuModuleGetFunction(self, module, name):
        return *OK, real.CUfunction(module)

    def _kernel(self, function, blocks, parameters):
        """What a launch does, with the arguments that it has now."""
        assert int(function) in self.held
        arguments = ctypes.string_at(ctypes.c_void_p.from_address(parameters).value, 512)
        if self._modules[int(function) - 1] != _copy_ptx():
            return lambda: self.runs.append(arguments)
        copies, most = [*copy_kernel.COPY.iter_unpack(arguments)][: blocks[1]], blocks[0] * copy_kernel.GROUP
        return lambda: [ctypes.memmove(into, out_of, 4 * min(words, most)) for into, out_of, words in copies]

    def cuLaunchKernel(self, function, across, down, *rest):
        *_, stream, parameters, _ = rest
        self.launches += 1
        return stream.add(self._kernel(function, (across, down), parameters))

    def cuGraphCreate(self, flags):
        return (
            self._make(SimpleNamespace(identity=object(), nodes=[], earlier=[]))
            if self.room
            else OUT_OF_MEMORY
        )

    def _add_node(self, graph, before, count, action):
        assert count == len(before)
        graph.nodes.append(action)
        graph.earlier.append({each for node in before for each in (node, *graph.earlier[node])})
        return *OK, len(graph.nodes) - 1

    def cuGraphAddKernelNode(self, graph, before, count, launch):
        return self._add_node(graph, before, count, self._kernel_node(launch))

    def _kernel_node(self, launch):
        return self._kernel(launch.func, (launch.gridDimX, launch.gridDimY), launch.kernelParams)

    def cuGraphAddMemcpyNode(self, graph, before, count, copy, context):
        move = partial(ctypes.memmove, int(copy.dstDevice), int(copy.srcDevice), copy.WidthInBytes)
        return self._add_node(graph, before, count, move)

    def cuGraphAddMemsetNode(self, graph, before, count, fill, context):
        return self._add_node(graph, before, count, partial(_fill, int(fill.dst), fill.value, fill.width))

    def cuGraphInstantiate(self, graph, flags):
        """Of the nodes that are ready, the last always goes first."""
        order = []
        while left := [node for node in range(len(graph.nodes)) if node not in order]:
            order.append(max(node for node in left if graph.earlier[node].issubset(order)))
        return self._make(SimpleNamespace(identity=object(), nodes=[*graph.nodes], order=order))

    def cuGraphExecKernelNodeSetParams(self, executable, node, launch):
        executable.nodes[node] = self._kernel_node(launch)
        return OK

    def cuGraphLaunch(self, executable, stream):
        assert executable in self.held
        self.launches += 1
        stream.pending += [executable.nodes[node] for node in executable.order]
        return OK


def _fill(destination, word, count):
    np.frombuffer((ctypes.c_uint32 * count).from_address(destination), "u4").fill(word)


@cache
def _copy_ptx():
    return ptx(copy_kernel.program_for_several(), ARCHITECTURE).encode() + b"\0"
