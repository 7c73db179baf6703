"""The reference refuses the stray addresses that a GPU would follow, and ignores those of idle lanes."""

from dataclasses import replace

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.conformance.direct import LANE, LANES, DirectDriver, at, dispatch, storage
from support.build_ir import assign, index, op, uniform, when

WORDS = ir.Variable(
    "words", ir.Array(ir.INT, None), ir.Space.STORAGE, address=uniform("at", ir.UINT64), written=True
)


@pytest.fixture
def driver():
    with iso.open("numpy") as device, DirectDriver(device) as direct:
        yield direct


@pytest.mark.parametrize(
    ("offset", "listed", "message"),
    [
        (0, None, "lists as addressed"),
        (0, "addressed", "lists as stored"),
        (4, "stored", "outside its buffer"),
        (2, "stored", "misaligned"),
    ],
)
def test_a_stray_access_is_an_error(driver, offset, listed, message):
    words = driver.buffer(np.zeros(LANES, "i4"))
    record = np.uint64(driver.address_of(words) + offset).tobytes()
    command = dispatch(driver.kernel([assign(at(WORDS), op("add", at(WORDS), 1))]), LANES, uniforms=record)
    with pytest.raises(iso.Error, match=message):
        driver.run(replace(command, **{listed: (words.buffer,)} if listed else {}))


def test_an_index_need_be_in_range_only_where_it_is_used(driver):
    shared = ir.Variable("shared", ir.Array(ir.INT, LANES), ir.Space.SHARED)
    shift = assign(at(storage(ir.INT, 1, written=True)), index(shared, op("add", LANE, 1)))
    body = [assign(index(shared, LANE), LANE), ir.Barrier(), when(op("lt", LANE, LANES - 1), [shift])]
    made = driver.buffer(np.zeros(LANES, "i4"))
    driver.run(dispatch(driver.kernel(body), LANES, made))
    assert driver.read(made).tolist() == [*range(1, LANES), 0]
