"""How each primitive operation, texture read and atomic is spelt."""

from isoshade import ir

# Precedence, from the loosest binding to the tightest.
CHOICE, OR, AND, BIT_OR, BIT_XOR, BIT_AND, EQUALITY, ORDER, SHIFT, SUM, PRODUCT, PREFIX, ATOM = range(13)

INFIX = {
    "add": ("+", SUM),
    "sub": ("-", SUM),
    "mul": ("*", PRODUCT),
    "div": ("/", PRODUCT),
    "quotient": ("/", PRODUCT),
    "bit_and": ("&", BIT_AND),
    "bit_or": ("|", BIT_OR),
    "bit_xor": ("^", BIT_XOR),
    "shl": ("<<", SHIFT),
    "shr": (">>", SHIFT),
    "lt": ("<", ORDER),
    "le": ("<=", ORDER),
    "gt": (">", ORDER),
    "ge": (">=", ORDER),
    "eq": ("==", EQUALITY),
    "ne": ("!=", EQUALITY),
    "and": ("&&", AND),
    "or": ("||", OR),
}
PREFIXES = {"neg": "-", "bit_not": "~", "not": "!"}

# The operators that work on scalars alone have these for vectors.
VECTOR_FUNCTIONS = {
    "lt": "lessThan",
    "le": "lessThanEqual",
    "gt": "greaterThan",
    "ge": "greaterThanEqual",
    "eq": "equal",
    "ne": "notEqual",
    "not": "not",
}

# A primitive that is listed nowhere is a function of the same name.
FUNCTIONS = {
    "popcount": "bitCount",
    "reverse_bits": "bitfieldReverse",
    "highest_bit": "findMSB",
    "round_even": "roundEven",
    "rough_log2": "log2",
    "positive_pow": "pow",
    "dfdx": "dFdx",
    "dfdy": "dFdy",
}

# By (from, to). Between int and uint, a constructor keeps the bits.
BIT_CASTS = {
    (ir.FLOAT, ir.INT): "floatBitsToInt",
    (ir.FLOAT, ir.UINT): "floatBitsToUint",
    (ir.INT, ir.FLOAT): "intBitsToFloat",
    (ir.UINT, ir.FLOAT): "uintBitsToFloat",
}

TEXTURE_FUNCTIONS = {
    "sample": "texture",
    "bias": "texture",
    "level": "textureLod",
    "gradient": "textureGrad",
    "fetch": "texelFetch",
    "size": "textureSize",
    "load": "imageLoad",
}

# At level 0. Array and cube shadow samplers have no `textureLod`, but zero gradients mean the same.
COMPARISONS = {
    "2d": "textureLod({}, vec3({}, {}), 0.0)",
    "array": "textureGrad({}, vec4({}, {}), vec2(0.0), vec2(0.0))",
    "cube": "textureGrad({}, vec4({}, {}), vec3(0.0), vec3(0.0))",
}

ATOMICS = {
    "add": "atomicAdd",
    "min": "atomicMin",
    "max": "atomicMax",
    "and": "atomicAnd",
    "or": "atomicOr",
    "xor": "atomicXor",
    "exchange": "atomicExchange",
    "compare_exchange": "atomicCompSwap",
}
