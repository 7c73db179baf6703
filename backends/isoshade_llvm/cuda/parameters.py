"""How a kernel's arguments reach the GPU."""

from isoshade.backend import Program
from isoshade_llvm.drivers import POINTER_BYTES, uniforms_offset

PARAMETER_BYTES = 4096 - POINTER_BYTES  # a kernel's other parameter is the address of its counts of groups


def arguments_size(program: Program) -> int:
    return uniforms_offset(program) + program.uniform_size


def fits_parameters(program: Program) -> bool:
    """Whether the arguments travel in the launch. If not, they are copied to device memory before it."""
    return arguments_size(program) <= PARAMETER_BYTES
