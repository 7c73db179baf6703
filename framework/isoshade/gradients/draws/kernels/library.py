"""Makes kernels from library code, which names its uniforms and buffers as plain Python values."""

from collections.abc import Callable
from typing import Any

from isoshade import ir
from isoshade.api.device import Device
from isoshade.gradients.kernels.words import DerivedKernel, compiled, storage, variables_in
from isoshade.lang import ivec3, reflection, vec4

invocation: ivec3 = ir.Variable(  # type: ignore[assignment]
    "id", ir.Vector(ir.INT, 3), ir.Space.INPUT, builtin=ir.Builtin.GLOBAL_ID
)


def uniform(name: str, type: type) -> Any:
    """The brackets keep its name apart from those of the user's inputs."""
    return ir.Variable(f"<{name}>", reflection.type_of(type), ir.Space.UNIFORM)


def buffer(name: str, type: ir.Type = ir.FLOAT) -> Any:
    return storage(f"<{name}>", type)


def load_vec4(held: Any, first: int, channels: int = 4) -> vec4:
    """A missing colour is 0, and a missing alpha 1."""
    return vec4(*[held[first + n] if n < channels else float(n == 3) for n in range(4)])


def load_texel(held: Any, index: int, channels: int) -> vec4:
    """From a buffer of vectors with so many channels, which load faster than their floats do."""
    return vec4(held[index], *(0.0, 0.0, 0.0, 1.0)[channels:])


def store_texel(into: Any, index: int, channels: int, texel: vec4) -> Any:
    into[index] = texel if channels == 4 else texel.xy if channels == 2 else texel.x


def module_of(function: Callable[..., None], *arguments: object) -> ir.Module:
    entry = compiled(function, *arguments)
    return ir.Module(entry.name, "compute", variables_in(entry), entry)


def kernel_of(device: Device, module: ir.Module, exact: bool = True) -> DerivedKernel:
    return DerivedKernel(device, module, module.entry, exact)


def own_kernel(device: Device, function: Callable[..., None], *arguments: object) -> DerivedKernel:
    """It is compiled once for each device."""
    kernels, key = device.core.own_kernels, (function, *arguments)
    kernel = kernels.get(key)
    if not isinstance(kernel, DerivedKernel):
        kernel = kernels[key] = kernel_of(device, module_of(function, *arguments))
    return kernel
