"""Device memory, from a pool of the driver's, allocated and freed in the order of the context's stream."""

from cuda.bindings import driver as cu

from isoshade_llvm.cuda.api import Context, OutOfMemory, checked

_KEPT_BYTES = 1 << 30  # past this, the pool hands idle memory back for other libraries to use


class Buffer:
    __slots__ = ("address",)

    def __init__(self, address: int) -> None:
        self.address = address


class Allocator:
    def __init__(self, context: Context) -> None:
        properties = cu.CUmemPoolProps()
        properties.allocType = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = context.number
        self._pool = checked(cu.cuMemPoolCreate(properties))
        threshold = cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        checked(cu.cuMemPoolSetAttribute(self._pool, threshold, cu.cuuint64_t(_KEPT_BYTES)))
        self._context = context
        self._buffers: set[Buffer] = set()

    def allocate(self, size: int) -> Buffer:
        try:
            address = checked(cu.cuMemAllocFromPoolAsync(size, self._pool, self._context.stream))
        except OutOfMemory:
            raise OutOfMemory(f"the GPU is out of memory for {size:,} more bytes") from None
        buffer = Buffer(int(address))
        self._buffers.add(buffer)
        return buffer

    def free(self, buffer: Buffer) -> None:
        """Work that the stream already has may still use it."""
        if buffer in self._buffers:
            self._buffers.remove(buffer)
            checked(cu.cuMemFreeAsync(buffer.address, self._context.stream))

    def close(self) -> None:
        while self._buffers:
            cu.cuMemFreeAsync(self._buffers.pop().address, self._context.stream)
        cu.cuStreamSynchronize(self._context.stream)
        cu.cuMemPoolDestroy(self._pool)
