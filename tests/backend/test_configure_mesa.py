"""The setting that Mesa takes from the environment. On Mesa 26, conformance fails without it."""

import os

import pytest

from isoshade.backend import configure_mesa
from support.command_line import python


def test_the_users_own_flags_are_kept(monkeypatch):
    monkeypatch.setenv("LP_PERF", "no_tex")
    configure_mesa()
    configure_mesa()
    assert os.environ["LP_PERF"] == "no_tex,no_rast_linear"


@pytest.mark.parametrize("backend", ["vulkan", "gl"])
def test_opening_a_driver_makes_the_setting(backend):
    source = f"import os, isoshade; isoshade.open({backend!r}); print(os.environ['LP_PERF'])"
    assert python("-c", source, LP_PERF="").stdout.strip() == "no_rast_linear"
