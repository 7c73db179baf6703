"""The limits of the GLSL front end, set well above what real shaders need."""

from isoshade.frontend.limits import INLINED_CALLS as INLINED_CALLS
from isoshade.frontend.limits import Limit

_AS_DATA = "pass large data in a buffer or a texture"
_SIMPLER_MACROS = "use functions and loops instead of macros that repeat each other"

SOURCE = Limit(1_000_000, "characters in a shader, with its includes", _AS_DATA)
TOKEN = Limit(1_024, "characters in a name or number", "shorten it")
DIRECTIVE = Limit(16_384, "tokens in a directive", "split the macro, or use a constant array")
INCLUDES = Limit(1_024, "includes in a shader", "give the files `#pragma once`")
INCLUDE_DEPTH = Limit(32, "includes inside each other", "include more of them from the main file")
MACRO_DEPTH = Limit(64, "macros inside each other", _SIMPLER_MACROS)
MACRO_USE = Limit(100_000, "tokens handled in expanding one use of a macro", _SIMPLER_MACROS)
MACRO_WORK = Limit(1_000_000, "tokens handled in expanding a shader's macros", _SIMPLER_MACROS)
NESTING = Limit(
    160,
    "levels of nested expressions, statements and calls",
    "give inner parts names of their own, or call fewer functions through each other",
)
CALL_DEPTH = Limit(128, "functions that call each other in turn", "use a loop")
CHOICES = Limit(256, "ways to pick the samplers of one call at run time", "use a `sampler2DArray`")
STEPS = Limit(
    500_000,
    "expressions and statements compiled for a shader",
    "a function is compiled anew for each set of samplers that it is given",
)
TYPE_DEPTH = Limit(12, "levels of arrays and structs in a type", "flatten the type")
FIELDS = Limit(1_024, "fields in a struct, with those of the structs in it", "use arrays")
VALUE = Limit(65_536, "numbers in a variable", _AS_DATA)
BUFFER_MEMBER = Limit(1 << 28, "numbers in an array", "leave the size of a buffer's array out")
COMPARED = Limit(4_096, "numbers in an array or struct that is compared", "compare them in a loop")
VARYING = Limit(256, "numbers in an attribute or varying", _AS_DATA)
SEPARATE_INPUTS = Limit(256, "inputs made from one array of samplers or blocks", "use a `sampler2DArray`")
