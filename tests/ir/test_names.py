import re

from hypothesis import given
from hypothesis import strategies as st

from isoshade import ir


def reserved(name):
    return name == "for" or name.startswith("gl_")


def test_names_stay_close_to_the_authors():
    namer = ir.Namer(reserved)
    wanted = ["x", "x", "x_2", "x", "for", "for", "gl", "gl", "a__b", "_a_b_", "λ", "0", "", "n" * 100]
    assert list(map(namer.name, wanted)) == [
        *("x", "x_2", "x_2_2", "x_3", "_for", "for_2", "gl", "_gl_2"),
        *("a_b", "a_b_2", "u03bb", "_0", "value", "n" * 64),
    ]


def test_scopes_share_names_with_each_other_but_not_with_the_outer_one():
    outer = ir.Namer(reserved)
    first, second = outer.scope(), outer.scope()
    assert [outer.name("a"), first.name("a"), second.name("a")] == ["a", "a_2", "a_2"]
    assert [first.name("b"), outer.name("b")] == ["b", "b_2"]


@given(st.lists(st.text() | st.text("gl_2for", max_size=5)))
def test_any_names_become_legal_and_distinct(wanted):
    names = list(map(ir.Namer(reserved).name, wanted * 2))
    assert len(set(names)) == len(names)
    for name in names:
        assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
        assert "__" not in name and not reserved(name)
