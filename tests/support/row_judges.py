"""What each row of the table should give, by CPython and numpy alone.

A judge raises ArithmeticError or ValueError where the row promises nothing.
"""

import math
import operator
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

ULP = 2.0**-23
LARGEST = float(np.finfo("float32").max)


class Judge(NamedTuple):
    answer: Callable
    ulps: Callable | float = 0  # the relative error allowed a float32 result, beyond its rounding
    slack: Callable | float = 0  # the absolute error allowed
    whole: bool = False  # takes whole vectors and matrices, of moderate size, instead of one component
    typed: bool = False  # takes first the name of the first operand's scalar


def promised(condition):
    if not condition:
        raise ValueError


def signed(number):
    return (number + 2**31) % 2**32 - 2**31


def digits(number):
    """The 32 bits as text, lowest first."""
    return f"{number % 2**32:032b}"[::-1]


def clamped(low, high, rounding=int):
    def answer(x):
        if isinstance(x, int):
            return int(x)
        return 0 if math.isnan(x) else rounding(min(max(x, low), high))

    return answer


def dividing(function):
    def answer(x, y):
        if isinstance(x, int):
            return function(x, y) if y else 0
        promised(math.isfinite(x) and abs(y) > 1e-37)
        return function(x, y)

    return answer


def power(x, y):
    if isinstance(x, float):
        promised(x or y >= 0)
        promised(math.isfinite(y) and (math.isfinite(x) or x > 0))
        return math.pow(x, y)
    return pow(x, y, 2**32) if y >= 0 else x ** (y % 2) if abs(x) == 1 else 0


def log_slack(x):
    """Vulkan's bound, which would swamp the answer near 1."""
    return 0 if 0.75 < x < 1.35 else 2.0**-21


def power_ulps(x, y):
    # Vulkan's bound, from `exp2(y * log2(x))`; it also covers repeated products.
    return 4 + abs(y) * (4 + 6 * abs(math.log2(abs(x)))) if x and math.isfinite(x) else 0


def extract(scalar, value, offset, bits):
    promised(offset >= 0 and bits >= 0 and offset + bits <= 32)
    field = digits(value)[offset : offset + bits]
    return int(field.ljust(32, field[-1] if field and scalar == "int" else "0")[::-1], 2)


def insert(base, new, offset, bits):
    promised(offset >= 0 and bits >= 0 and offset + bits <= 32)
    return int((digits(base)[:offset] + digits(new)[:bits] + digits(base)[offset + bits :])[::-1], 2)


def smoothstep(low, high, x):
    promised(low != high)
    t = float(np.clip((x - low) / (high - low), 0, 1))
    return 3 * t**2 - 2 * t**3


def glsl_mod(x, y):
    promised(y != 0 and (x % y == 0 or 1e-3 < x / y % 1 < 1 - 1e-3))  # float32 may round across the jump
    return x % y


def refract(incident, normal, eta):
    cosine = np.dot(normal, incident)
    k = 1 - eta**2 * (1 - cosine**2)
    promised(abs(k) > 0.1)
    return incident * 0 if k < 0 else eta * incident - (eta * cosine + math.sqrt(k)) * normal


def faceforward(normal, incident, reference):
    promised(abs(np.dot(reference, incident)) > 1e-3)
    return -np.sign(np.dot(reference, incident)) * normal


def inverse(m):
    promised(abs(np.linalg.det(m)) > 0.5)
    return np.linalg.inv(m)


def pack(code, low, steps):
    def answer(v):
        scaled = np.clip(v, low, 1) * steps
        promised(all(abs(scaled % 1 - 0.5) > 0.01))  # float32 may round a near tie either way
        return int(np.rint(scaled).astype(code).view("<u4")[0])

    return Judge(answer, whole=True)


def unpack(code, steps):
    return Judge(lambda p: np.maximum(np.array([p], "<u4").view(code) / steps, -1), 3, whole=True)


def pack_half(v):
    with np.errstate(over="ignore"):
        return int(v.astype("<f2").view("<u4")[0])


def reread(source, target):
    def answer(x):
        result = struct.unpack(target, struct.pack(source, x))[0]
        promised(result == result)
        return result

    return Judge(answer)


def within(limit, function):
    def answer(*arguments):
        promised(all(abs(x) <= limit for x in arguments))
        return function(*arguments)

    return answer


def divide(x, y):
    promised(abs(y) < 2.0**126)  # Vulkan's bound holds only that far
    return x / y


def rounded(function):
    return Judge(lambda x: float(function(x)))


def linear(function, slack=1e-5):
    return Judge(function, 8, slack, whole=True)


def exponential(function):
    return Judge(function, lambda x: 8 + 2 * min(abs(x), 128))


words = str.split
truncate = dividing(lambda x, y: int(x / y))
floor_div, mod = dividing(operator.floordiv), dividing(operator.mod)
to_int = clamped(-(2**31), 2**31 - 1)
constant = Judge(lambda x: 0.0)

JUDGES = {
    **{name: Judge(getattr(operator, name)) for name in words("add sub mul neg abs lt le gt ge eq ne")},
    **{name: Judge(getattr(operator, f"{name}_")) for name in ("and", "or", "not")},
    **{name: Judge(getattr(math, name)) for name in words("fabs copysign modf frexp ldexp gcd lcm isqrt")},
    **{name: Judge(getattr(math, name)) for name in ("isnan", "isinf", "isfinite")},
    **{name: Judge(getattr(math, name), 8) for name in words("sqrt cbrt hypot radians degrees erf")},
    **{name: Judge(getattr(math, name), 8) for name in words("asin acos tanh asinh acosh atanh log1p")},
    **{name: exponential(getattr(math, name)) for name in words("exp exp2 expm1 sinh cosh")},
    **{name: Judge(getattr(math, name), 4, log_slack) for name in ("log2", "log10")},
    **{
        name: Judge(within(1e5, getattr(math, name)), 0, lambda x: 1e-6 * (1 + abs(x)))
        for name in ("sin", "cos")
    },
    "tan": Judge(within(1e5, math.tan), 8, lambda x: 1e-13 * abs(x) / math.cos(x) ** 2),
    "atan2": Judge(within(2.0**126, math.atan2), 8),
    "atan": Judge(within(2.0**126, lambda y, x=1.0: math.atan2(y, x)), 8),
    "log": Judge(
        math.log,
        lambda x, base=2: 8 + log_slack(base) / ULP / abs(math.log2(base)),
        lambda x, base=2: log_slack(x) / abs(math.log2(base)),
    ),
    "erfc": Judge(math.erfc, lambda x: 12 + 3 * min(x * x, 100)),
    "inversesqrt": Judge(lambda x: 1 / math.sqrt(x), 3),
    "pow": Judge(power, power_ulps),
    "float_pow": Judge(power, power_ulps),
    "min": Judge(min),
    "max": Judge(max),
    "div": Judge(divide, 3),
    "floor_div": Judge(floor_div, lambda x, y: 0 if abs(x) < abs(y) * 2**20 else 4),
    "mod": Judge(mod),
    "divmod": Judge(
        lambda x, y: (floor_div(x, y), mod(x, y)), lambda x, y: 0 if abs(x) < abs(y) * 2**20 else 4
    ),
    "glsl_mod": linear(np.vectorize(glsl_mod)),
    "fmod": Judge(dividing(math.fmod)),
    "trunc_div": Judge(truncate),
    "trunc_mod": Judge(dividing(lambda x, y: int(math.fmod(x, y)))),
    "to_float": Judge(float),
    "to_int": Judge(to_int),
    "to_uint": Judge(clamped(0, 2**32 - 1)),
    "to_bool": Judge(bool),
    "floor": rounded(np.floor),
    "ceil": rounded(np.ceil),
    "trunc": rounded(np.trunc),
    "round_even": rounded(np.rint),
    "floor_int": Judge(clamped(-(2**31), 2**31 - 1, math.floor)),
    "ceil_int": Judge(clamped(-(2**31), 2**31 - 1, math.ceil)),
    "trunc_int": Judge(to_int),
    "round_int": Judge(clamped(-(2**31), 2**31 - 1, round)),
    "sign": Judge(lambda x: np.sign(x).item()),
    "fract": Judge(within(LARGEST, lambda x: x % 1)),
    "clamp": Judge(lambda x, low, high: np.clip(x, low, high).item()),
    "step": Judge(lambda edge, x: float(x >= edge)),
    "mix": linear(lambda x, y, a: np.where(a, y, x) if np.asarray(a).dtype == bool else x + (y - x) * a),
    "smoothstep": linear(np.vectorize(smoothstep)),
    "fma": linear(lambda a, b, c: a * b + c),
    "select": Judge(lambda condition, x, y: x if condition else y),
    "any": Judge(np.any, whole=True),
    "all": Judge(np.all, whole=True),
    "equals": Judge(np.array_equal, whole=True),
    "bit_and": Judge(operator.and_),
    "bit_or": Judge(operator.or_),
    "bit_xor": Judge(operator.xor),
    "bit_not": Judge(lambda x: not x if isinstance(x, bool) else ~x),
    "shift_left": Judge(lambda x, count: x << (count if 0 <= count < 99 else 99)),
    "shift_right": Judge(lambda x, count: x >> (count if count >= 0 else 99)),
    "uadd_carry": Judge(lambda x, y: divmod(x + y, 2**32)[::-1]),
    "usub_borrow": Judge(lambda x, y: (x - y, int(x < y))),
    "umul_extended": Judge(lambda x, y: divmod(x * y, 2**32)),
    "imul_extended": Judge(lambda x, y: divmod(x * y, 2**32)),
    "bitfield_extract": Judge(extract, typed=True),
    "bitfield_insert": Judge(insert),
    "bitfield_reverse": Judge(lambda x: int(digits(x), 2)),
    "bit_count": Judge(lambda x: digits(x).count("1")),
    "find_lsb": Judge(lambda x: digits(x).find("1")),
    "find_msb": Judge(lambda x: digits(x).rfind("0" if x < 0 else "1")),
    "float_bits_to_int": reread("<f", "<i"),
    "float_bits_to_uint": reread("<f", "<I"),
    "int_bits_to_float": reread("<i", "<f"),
    "uint_bits_to_float": reread("<I", "<f"),
    "pack_unorm2x16": pack("<u2", 0, 65535),
    "pack_snorm2x16": pack("<i2", -1, 32767),
    "pack_unorm4x8": pack("u1", 0, 255),
    "pack_snorm4x8": pack("i1", -1, 127),
    "unpack_unorm2x16": unpack("<u2", 65535),
    "unpack_snorm2x16": unpack("<i2", 32767),
    "unpack_unorm4x8": unpack("u1", 255),
    "unpack_snorm4x8": unpack("i1", 127),
    "pack_half2x16": Judge(pack_half, whole=True),
    "unpack_half2x16": Judge(lambda p: np.array([p], "<u4").view("<f2").astype(float), whole=True),
    "dot": linear(np.dot),
    "length": linear(np.linalg.norm),
    "distance": linear(lambda x, y: np.linalg.norm(x - y)),
    "cross": linear(np.cross),
    "normalize": linear(lambda x: x * (1 / float(np.linalg.norm(x)))),
    "faceforward": linear(faceforward),
    "reflect": linear(lambda incident, normal: incident - 2 * np.dot(normal, incident) * normal),
    "refract": linear(refract, 2e-4),
    "matmul": linear(np.matmul),
    "matrix_comp_mult": linear(np.multiply),
    "outer_product": linear(np.outer),
    "transpose": linear(np.transpose),
    "determinant": linear(np.linalg.det),
    "inverse": linear(inverse, 2e-4),
    **dict.fromkeys(("dfdx", "dfdy", "fwidth"), constant),
}
