"""Which integer extremes NVIDIA's drivers are given as they stand. `parity` checks the values."""

import isoshade as iso
from isoshade import ir
from isoshade.compiler import Compilation, Profile


def test_only_those_that_put_an_index_in_range_are_kept():
    @iso.compute
    def pick(values: iso.Storage[int], a: iso.Uniform[int], b: iso.Uniform[int]) -> None:
        values[0] = values[max(a, -b, 3) - min(abs(a), b)]

    profile = Profile(16384, frozenset({"extremes_as_choices"}))
    entry = Compilation([pick.to_ir()], profile).program().modules[0].entry
    kept = [
        (function.name, node.name)
        for function in ir.functions_of(entry)
        for node in ir.walk(*function.body)
        if isinstance(node, ir.Operation) and node.name in ("min", "max", "abs")
    ]
    assert sorted(kept) == [("load_values", "max"), ("load_values", "min"), ("wrap_index", "min")]
