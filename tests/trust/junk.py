"""Values of the wrong type, by name. Each is made anew, as some can be used up."""

import math

import numpy as np


def _endless():
    while True:
        yield 1


def _nested():
    value = []
    for _ in range(2000):
        value = [value]
    return value


def _cyclic():
    value = []
    value.append(value)
    return value


# No argument of a call that makes or uses a resource takes one of these.
NEVER_RIGHT = {
    "a word": lambda: "nonsense",
    "odd text": lambda: "a\0\udc80\n{}%s",
    "an object": object,
    "a class": lambda: dict,
    "a complex number": lambda: 1.5 + 2j,
    "an endless int": lambda: 10**5000,
    "an endless generator": _endless,
    "a ragged list": lambda: [[1, 2], [3]],
    "a list of words": lambda: ["a", "b"],
    "a list of None": lambda: (None, None, None, None),
    "a deep list": _nested,
    "a list in itself": _cyclic,
    "a complex array": lambda: np.ones((2, 2), complex),
    "an array of dates": lambda: np.zeros(4, "M8[s]"),
    "an array of objects": lambda: np.array([None, 1]),
    "records of text": lambda: np.zeros(2, [("name", "U3")]),
}

JUNK = NEVER_RIGHT | {
    "None": lambda: None,
    "True": lambda: True,
    "no text": str,
    "bytes": lambda: b"\xff\0ab",
    "NaN": lambda: math.nan,
    "infinity": lambda: -math.inf,
    "a fraction": lambda: 2.5,
    "zero": lambda: 0,
    "a negative int": lambda: -1,
    "a huge int": lambda: 2**64,
    "a huge float": lambda: 1e300,
    "a 0-d array": lambda: np.array(2),
    "a 0-d NaN": lambda: np.array(math.nan),
    "an empty array": lambda: np.zeros((0, 3)),
    "an array": lambda: np.full((2, 2), 1e300),
    "an array of many axes": lambda: np.zeros((1,) * 32),
    "records with no fields": lambda: np.zeros(2, []),
    "a masked array": lambda: np.ma.ones(3),
    "an empty tuple": tuple,
    "a pair of NaN": lambda: (math.nan, math.nan),
    "huge numbers": lambda: (10**400,) * 4,
    "a dict": lambda: {1: 2},
    "a dict of lists": lambda: {"color": []},
    "a set": lambda: {1, 2},
    "a generator": lambda: (n for n in (1, 2)),
    "a function": lambda: lambda *_: lambda *_: None,
}
