"""Random programs whose ints pass 32 bits, in branches, loops, lists, structs and helpers."""

from random import Random

import pytest

import isoshade as iso
from isoshade.testing import evaluate_many
from support.python_judge import define

LIBRARY = """
@iso.struct
class Pair:
    low: int
    high: int
def scaled(n, by):
    if n > by:
        return n * by - 1
    return n + by
def swapped(pair):
    return Pair(pair.high, pair.low + 1)
"""
PLACES = ("a", "b", "c", "pair.low", "pair.high", "items[0]", "items[b & 1]")
CONSTANTS = ("0", "1", "2", "3", "-1", "-7", "16", "255", "65537", "2147483647", "-2147483648", "1103515245")
CONSTANTS += ("0xFFFFFFFF", "2**32", "-(2**40)")
EXPRESSIONS = """
    ({} + {}); ({} - {}); ({} * {}); ({} * {}); (-{}); (~{}); abs({}); ({} & {}); ({} | {}); ({} ^ {})
    ({} // ({} | 1)); ({} % ({} | 1)); ({} // 8); ({} % 64); ({} % 1000003); ({} // 10); ({} >> 13)
    ({} >> ({} & 63)); ({} << ({} & 31)); ({} << 7); ({} ** 2); min({}, {}); max({}, {}); scaled({}, {})
    ({} & 1023); ({} if {} < {} else {}); int({} >= {}); int(iso.uint({}))
"""
FORMS = [form.strip() for line in EXPRESSIONS.strip().splitlines() for form in line.split(";")]
STATEMENTS = (
    *["{place} = {int}"] * 3,
    *["{place} += {int}"] * 2,
    "{place} -= {int}",
    "pair = swapped(pair)",
    "a, b = b, {int}",
    "if {name} {compare} {int}:\n{block}\nelse:\n{block}",
    "if {int} {compare} {name} and not {name} {compare} {int}:\n{block}",
    "for i in range(3):\n{block}",
    "for i in range({int} & 3):\n{block}\n    if {name} {compare} {int}:\n        {jump}\n    c += i",
    "for i in range(5, {int} & 3, -2):\n{block}\n    {place} += i",
)
ARGUMENTS = (0, 1, -1, 5, 1000, -46341, 65536, 123456789, -987654321, 2**31 - 1, -(2**31))


class Holes:
    def __init__(self, random, depth):
        self.random, self.depth = random, depth

    def __getitem__(self, hole):
        choose = self.random.choice
        if hole == "block":
            return block(self.random, self.depth - 1, 2)
        if hole == "int":
            return expression(self.random, 2)
        options = {"place": PLACES, "name": "abc", "jump": ("break", "continue")}
        return choose(options.get(hole, ("<", "<=", ">", ">=", "==", "!=")))


def expression(random, depth):
    if depth == 0 or random.random() < 0.3:
        return random.choice(PLACES)
    form = random.choice(FORMS)
    parts = [expression(random, depth - 1) for _ in range(form.count("{}"))]
    if parts[1:] and random.random() < 0.3:
        parts[1] = f"({random.choice(CONSTANTS)})"
    return "checked(" + form.format(*parts) + ")"


def block(random, depth, length):
    forms = STATEMENTS if depth else [form for form in STATEMENTS if "{block}" not in form]
    text = "\n".join(random.choice(forms).format_map(Holes(random, depth)) for _ in range(length))
    return "\n".join("    " + line for line in text.splitlines())


def generate(random):
    start = "def f(a, b, c):\n    pair, items = Pair(a, c), [b, c]\n    a, b, c = c, a, b\n"
    results = ", ".join(f"{place} % 999983, {place} > 5" for place in random.sample(PLACES, 3))
    return f"{LIBRARY}{start}{block(random, 2, 4)}\n    return {results}\n"


def within_120_bits(number):
    if number.bit_length() > 120:
        raise OverflowError
    return number


def is_compared(seed, device):
    random = Random(seed)
    text = generate(random)
    judge, expected = define(text, "judge.py", checked=within_120_bits)["f"], {}
    for _ in range(24):
        row = tuple(random.choices(ARGUMENTS, k=3))
        try:
            expected[row] = judge(*row)
        except OverflowError:
            continue
    try:
        found = evaluate_many(define(text.replace("checked(", "("))["f"], list(expected), backend=device)
    except iso.ShaderError as error:
        assert "high bits reach the result" in error.message or "does not fit" in error.message, text
        return False
    assert dict(zip(expected, found, strict=True)) == expected, text
    return bool(expected)


@pytest.mark.parametrize("first_seed", [0, 20, 40])
def test_on_numpy(numpy_device, first_seed):
    assert sum(is_compared(seed, numpy_device) for seed in range(first_seed, first_seed + 20)) >= 15


def test_on_each_back_end(device):
    assert sum(is_compared(seed, device) for seed in range(100, 104)) >= 3
