"""`iso.testing.evaluate`."""

import math
import threading

import numpy as np
import pytest

import isoshade as iso
from isoshade import api, mat2, uint, vec2, vec3
from isoshade.testing.evaluate import evaluate, evaluate_many


def same(value):
    return value


@iso.struct
class Sample:
    at: vec2
    hit: bool


@pytest.mark.parametrize(
    "value",
    [
        -0.0,
        math.inf,
        -(2**31),
        uint(0xFFFFFFFF),
        True,
        iso.bvec2(True, False),
        mat2(1, 2, 3, 4),
        (1, 2.5, (vec3(1), False)),
        [[1, 2], [3, 4], [5, 6]],
        [Sample(vec2(1, 2), True)],
        None,
    ],
    ids=repr,
)
def test_values_come_back_whole(value, device):
    assert repr(evaluate(same, value, backend=device)) == repr(value)


def test_the_result_has_32_bits(device):
    assert evaluate(same, 0.1, backend=device) == float(np.float32(0.1))
    assert evaluate(lambda x: (x + 1) - x, 1e10, backend=device) == 0
    assert evaluate(lambda n: n + 1, 2**31 - 1, backend=device) == -(2**31)


def test_tiny_constants_are_not_lost(device):
    assert evaluate(lambda: 1e-40, backend=device) == float(np.float32(1e-40))


def test_arguments_are_converted_by_their_annotations(device):
    def scale(v: vec2, by: float, seed: uint, m: mat2):
        return v * by, by, seed - 1, m @ v

    found = evaluate(scale, (1, 2), 3, 0, np.array([[1, 1], [0, 1]]), backend=device)
    assert repr(found) == repr((vec2(3, 6), 3.0, uint(0xFFFFFFFF), vec2(3, 2)))


def test_builtins_and_compile_time_arguments(device):
    assert evaluate(iso.mix, 1.0, 3.0, 0.5, backend=device) == 2
    assert evaluate(lambda g, how, x: g(x) if how == "once" else x, abs, "once", -2, backend=device) == 2


def test_many_rows(device):
    rows = [(k, 0.5 if k % 2 else 1) for k in range(2500)]
    assert evaluate_many(lambda a, b: a * b, rows, backend=device) == [a * b for a, b in rows]
    assert evaluate_many(same, [], backend=device) == []


def test_derivatives_see_one_row(device):
    assert evaluate_many(iso.fwidth, [(2.5,), (7.0,), (1.0,)], backend=device) == [0, 0, 0]


def test_discard(device):
    def positive(x):
        if x < 0:
            iso.discard()
        return x

    assert evaluate(positive, 1, backend=device) == 1
    with pytest.raises(iso.Discarded):
        evaluate(positive, -1, backend=device)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(1,), (1, 2)], "same number of arguments"),
        ([(1, 2)], "too many positional"),
        ([(1,), (vec2(1),)], "must have one type"),
        ([("a",), ("b",)], "same in every row"),
        ([(2**40,)], "does not fit"),
        ([([0.0] * 5000,)], "at most 4,000 numbers"),
    ],
)
def test_bad_arguments(rows, message):
    with pytest.raises(iso.Error, match=message):
        evaluate_many(same, rows)


def test_each_thread_keeps_one_device(backend, monkeypatch):
    opened, results, real = [], [], iso.open
    monkeypatch.setattr(api, "open", lambda *choice: opened.append(real(*choice)) or opened[-1])

    def work():
        results.extend(evaluate(same, number, backend=backend) for number in (1, 2))
        opened[-1].close()

    for _ in range(2):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert (results, len(opened)) == ([1, 2, 1, 2], 2)
