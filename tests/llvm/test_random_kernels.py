"""The emitter against the numpy back end's interpreter."""

import numpy as np
import pytest

from support.llvm_kit import bare_driver, run
from support.random_kernels import GROUPS, random_kernel


@pytest.mark.parametrize("seed", range(60))
def test_a_random_kernel_gives_what_numpy_does(driver, seed):
    program, arrays = random_kernel(seed)
    with bare_driver("numpy") as judge:
        expected = run(judge, program, GROUPS, *arrays)
    for found, wanted in zip(run(driver, program, GROUPS, *arrays), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
