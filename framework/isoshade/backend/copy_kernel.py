"""Kernels that copy or fill by address, for a device that is slow to turn from kernels to copies."""

from struct import Struct

from isoshade import ir
from isoshade.backend.commands import Bindings, Dispatch
from isoshade.backend.copier import Move
from isoshade.backend.specs import Handle, Program
from isoshade.ir.build import cast, component, element, load, primitive

GROUP = 256
UNIFORMS = Struct("QQIi")  # the destination's address, the source's, the word to fill with, and the count

MOST_COPIES = 16  # in one dispatch
COPY = Struct("QQi12x")  # the same with a count of words, as two `uvec4`
_KEPT_LAUNCHES = 1024

_UVEC4 = ir.Vector(ir.UINT, 4)
_GROUP_ID = ir.Variable("group", ir.Vector(ir.INT, 3), ir.Space.INPUT, builtin=ir.Builtin.GROUP_ID)
_LOCAL_ID = ir.Variable("local", ir.Vector(ir.INT, 3), ir.Space.INPUT, builtin=ir.Builtin.LOCAL_ID)


def program(fills: bool, type: ir.Type) -> Program:
    """One invocation for each element: `if at < count: destination[at] = word if fills else source[at]`."""
    into = ir.Variable("into", ir.UINT64, ir.Space.UNIFORM, offset=0)
    out_of = ir.Variable("out_of", ir.UINT64, ir.Space.UNIFORM, offset=8)
    word = ir.Variable("word", ir.UINT, ir.Space.UNIFORM, offset=16)
    count = ir.Variable("count", ir.INT, ir.Space.UNIFORM, offset=20)
    source = _array("source", type, out_of)
    destination = _array("destination", type, into, written=True)
    value: ir.Expression = element(load(source), _invocation())
    if fills:
        value = load(word) if type is ir.UINT else ir.Construct(type, (load(word),))
    body = (_store(destination, value, load(count)),)
    variables = into, out_of, word, count, destination, source
    return _program("fill" if fills else "copy", variables, body, UNIFORMS.size)


def program_for_several() -> Program:
    """Each row of groups makes one of the copies that `Launches` lists."""
    copies = ir.Variable("copies", ir.Array(_UVEC4, 2 * MOST_COPIES), ir.Space.UNIFORM, offset=0)
    into, out_of = (ir.Variable(name, ir.UINT64, ir.Space.PRIVATE) for name in ("into", "out_of"))
    source = _array("source", ir.UINT, out_of)
    destination = _array("destination", ir.UINT, into, written=True)
    first = primitive("mul", component(load(_GROUP_ID), 1), 2)
    addresses, rest = element(load(copies), first), element(load(copies), primitive("add", first, 1))
    words = cast("bitcast", component(rest, 0), ir.INT)
    body = (
        ir.Assign(load(into), _address_in(addresses, 0)),
        ir.Assign(load(out_of), _address_in(addresses, 2)),
        _store(destination, element(load(source), _invocation()), words),
    )
    variables = copies, into, out_of, destination, source
    return _program("copy_several", variables, body, MOST_COPIES * COPY.size)


class Launches(dict[tuple[Move, ...], list[Dispatch]]):
    """Gives the dispatches for any copies of whole words that do not overlap. A loop finds its own again."""

    kernel: Handle = None  # of `program_for_several`

    def __missing__(self, copies: tuple[Move, ...]) -> list[Dispatch]:
        if len(self) >= _KEPT_LAUNCHES:
            self.clear()
        starts = range(0, len(copies), MOST_COPIES)
        self[copies] = [self._dispatch(copies[at : at + MOST_COPIES]) for at in starts]
        return self[copies]

    def _dispatch(self, copies: tuple[Move, ...]) -> Dispatch:
        listed = b"".join([COPY.pack(into, out_of, size // 4) for into, out_of, size in copies])
        groups = -(-max([size for _, _, size in copies]) // (4 * GROUP)), len(copies), 1
        return Dispatch(self.kernel, listed.ljust(MOST_COPIES * COPY.size, b"\0"), Bindings(), groups)


def _address_in(words: ir.Expression, first: int) -> ir.Expression:
    low, high = (cast("convert", component(words, at), ir.UINT64) for at in (first, first + 1))
    return primitive("bit_or", low, primitive("shl", high, 32))


def _array(name: str, type: ir.Type, address: ir.Variable, written: bool = False) -> ir.Variable:
    return ir.Variable(name, ir.Array(type, None), ir.Space.STORAGE, address=address, written=written)


def _invocation() -> ir.Expression:
    first = primitive("mul", component(load(_GROUP_ID), 0), GROUP)
    return primitive("add", first, component(load(_LOCAL_ID), 0))


def _store(destination: ir.Variable, value: ir.Expression, count: ir.Expression) -> ir.Statement:
    at = _invocation()
    return ir.If(primitive("lt", at, count), (ir.Assign(element(load(destination), at), value),))


def _program(name: str, variables: tuple[ir.Variable, ...], body: ir.Block, uniform_size: int) -> Program:
    entry = ir.Function(name, (), None, body)
    module = ir.Module(name, "compute", (*variables, _GROUP_ID, _LOCAL_ID), entry, (GROUP, 1, 1))
    return Program((module,), uniform_size, (), (), ())
