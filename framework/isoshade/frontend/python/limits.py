"""The limits of the Python front end, set well above what real shaders need."""

from isoshade.frontend.limits import INLINED_CALLS as INLINED_CALLS
from isoshade.frontend.limits import Limit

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
CLOSURES = Limit(1_024, "functions that one call passes on", "compose fewer functions inside the shader")
ELEMENTS = Limit(65_536, "numbers in a list or tuple", "pass the data as an `iso.Storage` parameter")
INTEGER_BITS = Limit(4_096, "bits in a compile-time int", "use a float")
