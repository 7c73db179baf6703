"""What the two drivers share: what they declare, and how a kernel is given its arguments."""

from isoshade.backend import Adapter, BufferRange, Capability, Dispatch, DriverInfo, Limits, Program

POINTER_BYTES = 8

_CAPABILITIES: frozenset[Capability] = frozenset(
    (
        "compute",
        "storage",
        "copies",
        "indirect_dispatch",
        "int64",
        "int64_atomics",
        "float_atomics",
        "narrow_storage",
        "addresses",
    )
)

# They are the same on both, so that what runs on one runs on the other.
_LIMITS = Limits(
    buffer_bytes=1 << 40,
    storage_bytes=(1 << 33) - 4,  # an index is an int, and counts words
    uniform_bytes=65536,
    buffers=32,
    groups=((1 << 31) - 1, 65535, 65535),
    workgroup=(1024, 1024, 64),
    workgroup_invocations=1024,
    shared_bytes=48 << 10,
)


def driver_info(adapter: Adapter, version: str, lanes: int | None = None) -> DriverInfo:
    return DriverInfo(
        adapter, version, _CAPABILITIES, {}, _LIMITS, graphics=False, lanes=lanes, workarounds=frozenset()
    )


def address_in(range: BufferRange) -> int:
    address: int = range.buffer.address + range.offset
    return address


def uniforms_offset(program: Program) -> int:
    return POINTER_BYTES * len(program.buffers)


def arguments_of(dispatch: Dispatch) -> bytes:
    """The address of each bound buffer, and then the record of uniforms."""
    addresses = b""
    for buffer, offset, _ in dispatch.bindings.buffers:
        addresses += (buffer.address + offset).to_bytes(POINTER_BYTES, "little")
    return addresses + dispatch.uniforms
