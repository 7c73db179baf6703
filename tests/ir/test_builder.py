from isoshade import ir
from isoshade.ir.build import constant, load
from isoshade.ir.builder import Arm, Builder
from isoshade.ir.validate import DEEPEST_BLOCK

X, FLAG = load(ir.Variable("x", ir.INT)), load(ir.Variable("flag", ir.BOOL))
STORE, DISCARD = ir.Assign(X, constant(ir.INT, 1)), ir.Jump("discard")


def depth(block):
    return max((1 + depth(x.then + x.otherwise) for x in block if isinstance(x, ir.If)), default=0)


def test_an_operand_is_saved_before_the_effects_that_follow_it():
    builder = Builder()
    mark = builder.mark()
    builder.emit(STORE)
    with builder.back_at(mark):
        saved = builder.copied(X)
    assert [(each.place, each.value) for each in builder.body] == [(saved, X), (X, STORE.value)]


def test_only_a_side_with_no_effects_and_no_cost_can_always_run():
    builder = Builder()
    assert builder.deferred(lambda: FLAG).can_always_run
    assert not builder.deferred(lambda: builder.emit(STORE)).can_always_run
    assert not builder.deferred(lambda: setattr(builder, "costly", 1)).can_always_run
    assert builder.body == []


def test_a_side_that_jumps_gives_no_value():
    builder = Builder()
    result = builder.short_circuit("or", FLAG, builder.deferred(lambda: builder.emit(DISCARD) or FLAG), None)
    first, branch = builder.body
    assert (first.place, branch.condition.arguments, branch.then) == (result, (result,), (DISCARD,))


def test_a_long_chain_does_not_nest():
    short, long = Builder(), Builder()
    short.chain([Arm((), ir.If(FLAG, (STORE,)))] * 3, [STORE])
    long.chain([Arm((), ir.If(FLAG, (STORE,)))] * DEEPEST_BLOCK, [STORE])
    assert (depth(short.body), depth(long.body)) == (3, 2)
