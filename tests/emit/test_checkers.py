"""The checks on emitted code can fail."""

import pytest

from isoshade.ir import FLOAT
from isoshade_gl import glsl
from isoshade_vulkan import spirv
from support.build_ir import assign, local, module
from support.validators import EmittedCode, check_glsl, check_spirv

pytestmark = pytest.mark.needs("checkers")

CUT_SHORT = spirv.emit(module("vertex"))[:-4]
UNDECLARED = "#version 410 core\nvoid main() { x = 1; }\n"


def test_bad_code_is_refused():
    with pytest.raises(AssertionError, match="OpFunctionEnd"):
        check_spirv(CUT_SHORT)
    with pytest.raises(AssertionError, match="undeclared identifier"):
        check_glsl(UNDECLARED, "vertex")


def test_the_plugin_names_the_test_behind_each_bad_module(monkeypatch):
    good = [glsl.emit(module("vertex"), version) for version in (400, 410)]
    texts = iter([good[0], UNDECLARED, good[1], UNDECLARED])
    monkeypatch.setattr(spirv, "emit", lambda module: CUT_SHORT)
    monkeypatch.setattr(glsl, "emit", lambda module: next(texts))
    plugin = EmittedCode()
    try:
        for _ in range(4):
            spirv.emit(module("vertex"))
            glsl.emit(module("vertex"))
        with pytest.raises(pytest.fail.Exception, match="type-mismatch"):
            spirv.emit(module("vertex", assign(local("x", FLOAT), 1)))
    finally:
        plugin.pytest_unconfigure()
    from_spirv, from_glsl = plugin.problems()
    assert "test_the_plugin_names" in from_spirv and "OpFunctionEnd" in from_spirv
    assert "test_the_plugin_names" in from_glsl and "undeclared identifier" in from_glsl
