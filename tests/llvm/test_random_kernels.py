"""The emitter against the numpy back end's interpreter."""

import numpy as np
import pytest

from isoshade_llvm.cpu import native
from support.llvm_kit import bare_driver, run
from support.random_kernels import GROUPS, random_kernel


@pytest.mark.parametrize("seed", range(60))
def test_a_random_kernel_gives_what_numpy_does(driver, seed):
    program, arrays = random_kernel(seed)
    with bare_driver("numpy") as judge:
        expected = run(judge, program, GROUPS, *arrays)
    for found, wanted in zip(run(driver, program, GROUPS, *arrays), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("seed", range(60, 70))
@pytest.mark.parametrize("lanes", [8, 16])
def test_either_width_of_vector_runs_on_this_processor(cpu, monkeypatch, lanes, seed):
    if lanes > native.host().lanes:
        pytest.skip("that width needs AVX-512")
    monkeypatch.setenv("ISOSHADE_CACHE", "")  # the cache knows only the processor, not this other width
    monkeypatch.setattr(native.Processor, "lanes", lanes)
    test_a_random_kernel_gives_what_numpy_does(cpu, seed)
