"""The language's page tells the truth."""

import re
from pathlib import Path

import pytest

from isoshade.frontend.python import limits
from support.python_judge import define

PAGE = (Path(__file__).parents[3] / "docs" / "language.md").read_text("utf-8")


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", PAGE, re.S), ids=len)
def test_examples_run_and_compile(example):
    shaders = [value for value in define(example).values() if hasattr(value, "to_ir")]
    assert {shader.to_ir().stage for shader in shaders} == {"fragment"}


def test_every_limit_is_stated():
    stated = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert stated
    assert [limit for limit in stated if f"| {limit.most:,} |" not in PAGE] == []
