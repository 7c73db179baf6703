"""The limits of the Python front end, set well above what real shaders need."""

from typing import NamedTuple

from isoshade.errors import ShaderError


class Limit(NamedTuple):
    most: int
    what: str
    help: str

    def check(self, count: int) -> None:
        if count > self.most:
            raise ShaderError(f"past the limit of {self.most:,} {self.what}", help=self.help)


NESTING = Limit(
    160,
    "levels of nested expressions, statements and calls",
    "give inner parts names of their own, or call fewer helpers through each other",
)
UNROLLED = Limit(
    32_768, "unrolled iterations in a shader", "fill the list, or add up the total, in a `for` loop"
)
SPECIALISATIONS = Limit(
    4_096,
    "specialised helpers in a shader",
    "a helper is compiled anew for each constant int that it is given: call it from a `for` loop",
)
INLINED_CALLS = Limit(
    100_000, "calls once every helper is inlined", "drivers inline every call: use a `for` loop instead"
)
CLOSURES = Limit(1_024, "functions that one call passes on", "compose fewer functions inside the shader")
ELEMENTS = Limit(65_536, "numbers in a list or tuple", "pass the data as an `iso.Storage` parameter")
INTEGER_BITS = Limit(4_096, "bits in a compile-time int", "use a float")
