from isoshade import ir
from isoshade.ir import INT
from support.build_ir import call, function, give, op


def test_functions_come_once_and_after_their_callees():
    leaf = function("leaf", [], INT, give(1))
    middle = function("middle", [], INT, give(op("add", call(leaf), call(leaf))))
    entry = function("entry", [], None, ir.Invoke(middle, ()), ir.Invoke(leaf, ()))
    assert ir.functions_of(entry) == [leaf, middle, entry]
