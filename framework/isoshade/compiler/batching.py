"""How a program draws a batch: which inputs differ between pictures, and who repeats the draw."""

from typing import Literal, NamedTuple, TypeAlias

from isoshade.backend import DriverInfo
from isoshade.compiler.uniforms import Implicit
from isoshade.ir import Space, Variable

# "driver": the driver repeats each draw for every picture, and supplies the built-in `BATCH_INDEX`.
# "instances": each instance becomes one for every picture, and the vertex stage chooses its layer.
# "draws": the host draws each picture, with that picture's uniforms and attributes.
BatchMethod: TypeAlias = Literal["driver", "instances", "draws"]


def batch_method(info: DriverInfo) -> BatchMethod:
    if not info.capabilities >= {"storage", "textures"}:
        return "draws"
    if "batches" in info.capabilities:
        return "driver"
    return "instances" if "layers" in info.capabilities else "draws"


class Batching(NamedTuple):
    method: BatchMethod
    each: frozenset[str]  # the inputs that have a value for each picture

    def reads_from_storage(self, variable: Variable) -> bool:
        """Whether a uniform or an attribute must become a buffer, which the shader indexes itself."""
        if self.method == "draws":
            return False
        return variable.name in self.each or (variable.per_instance and self.method == "instances")

    def implicit(self, inputs: dict[str, Variable], unindexed: bool) -> list[tuple[str, Implicit]]:
        """The ints that the host adds to the uniform block."""
        attributes = [name for name, variable in inputs.items() if variable.space is Space.INPUT]
        pitches = [(name, Implicit.PITCH) for name in attributes if name in self.each]
        if self.method == "driver":
            return pitches
        firsts = [("", Implicit.FIRST_PICTURE), ("", Implicit.FIRST_LAYER)]
        if self.method == "draws":
            return [*pitches, *firsts] if unindexed else firsts
        return [*pitches, *firsts, ("", Implicit.PICTURES)]
