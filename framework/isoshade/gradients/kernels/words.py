"""The words that an access touches, and what else the kernels that are made here share."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, reduce
from typing import Any, TypeAlias

from isoshade import ir
from isoshade.api.device import Device
from isoshade.api.kernel import Kernel
from isoshade.compiler.indices import clamped, count_in, count_up, in_range
from isoshade.compiler.memory import WordOffset
from isoshade.errors import Unsupported
from isoshade.frontend.python.library import compile_library
from isoshade.gradients.kernels.accesses import Access, FlatKernel
from isoshade.ir.build import TRUE, component, constant, element, load, part, primitive

MOST_INVOCATIONS = (1 << 28) - 1  # a mark has 28 bits for the number of one

# Is given the number of a word, and the scalar of the value that belongs there.
Visit: TypeAlias = Callable[[ir.Expression, ir.Expression], Iterable[ir.Statement]]

_IVEC3 = ir.Vector(ir.INT, 3)
_SIZE = ir.Variable("<size>", _IVEC3, ir.Space.UNIFORM)


def each_float(
    kernel: FlatKernel, access: Access, indices: Iterable[ir.Expression], value: ir.Expression, visit: Visit
) -> ir.Block:
    """Visits the floats that an access reaches with these indices, unless it is out of range and skipped."""
    given, checks = iter(indices), []

    def region_of(place: ir.Expression) -> WordOffset:
        if isinstance(place, ir.Field):
            return region_of(place.base).field(place.number)
        if not isinstance(place, ir.Index):
            return WordOffset(place.type)
        outer, index = region_of(place.base), next(given)
        count = count_in(outer.type) or load(kernel.lengths[access.variable])
        if access.kind != "read":
            checks.append(in_range(index, count))
            return outer.indexed(index)
        if not isinstance(count, int):
            checks.append(primitive("gt", count, 0))
        return outer.indexed(clamped(index, count))

    def floats(word: ir.Expression, number: ir.Expression) -> Iterable[ir.Statement]:
        return visit(word, number) if number.type is ir.FLOAT else ()

    place = access.place
    region = region_of(place.base if isinstance(place, ir.Swizzle) else place)
    first = load(ir.Variable("word", ir.INT))
    chosen = place.components if isinstance(place, ir.Swizzle) else None
    visits = each_number(value, floats, region._replace(terms=((first, 1),), offset=0), chosen)
    inside = reduce(lambda a, b: primitive("and", a, b), checks or [TRUE])
    return (ir.If(inside, (ir.Assign(first, region.word()), *visits)),)


def each_number(
    value: ir.Expression,
    visit: Visit,
    region: WordOffset | None = None,
    chosen: tuple[int, ...] | None = None,
) -> ir.Block:
    """Visits the scalars of a value that lies in `region`, or in the `chosen` components of it."""
    type, region = value.type, region or WordOffset(value.type)
    if isinstance(type, ir.Scalar | ir.Vector):
        numbers = enumerate(chosen or range(ir.size_of(type)))
        return tuple(each for n, at in numbers for each in visit(region.word(at), component(value, n)))
    if isinstance(type, ir.Array):
        at = load(ir.Variable("element", ir.INT))
        body = each_number(element(value, at), visit, region.indexed(at))
        return count_up(at.variable, constant(ir.INT, 0), count_in(type), 1, body)
    inner = region.field if isinstance(type, ir.Struct) else lambda n: region.indexed(constant(ir.INT, n))
    return tuple(
        each for n in range(len(ir.parts_of(type))) for each in each_number(part(value, n), visit, inner(n))
    )


def storage(name: str, type: ir.Type) -> ir.Variable:
    return ir.Variable(name, ir.Array(type, None), ir.Space.STORAGE)


def store(into: Any, index: int, value: Any) -> Any:
    """Library code can change a buffer only under a name of its own."""
    into[index] = value


def accessor(words: ir.Variable, kind: ir.AtomicKind | None = None) -> Any:
    """For library code: `(index) -> word`, or with a `kind`, `(index, *operands) -> the old word`."""
    index = ir.Variable("index", ir.INT)
    place = element(load(words), load(index))
    if kind is None:
        return ir.Function("word_at", (index,), place.type, (ir.Return(place),))
    operands = [ir.Variable("operand", place.type) for _ in range(1 + (kind == "compare_exchange"))]
    old = ir.Variable("old", place.type)
    body = ir.Atomic(kind, place, tuple(map(load, operands)), old), ir.Return(load(old))
    return ir.Function(f"atomic_{kind}", (index, *operands), place.type, body)


def compiled(function: Callable[..., object], *arguments: object) -> ir.Function:
    """Library code as IR. Each `ir.Type` among the arguments becomes a parameter."""
    return compile_library(function, *arguments)[0]


_compiled_once = cache(compiled)


def invoke(function: Callable[..., object], *arguments: ir.Expression) -> ir.Invoke:
    """A call to library code."""
    return ir.Invoke(_compiled_once(function, *(each.type for each in arguments)), arguments)


def global_id(module: ir.Module) -> ir.Variable:
    """Its own, or a new input."""
    declared = (each for each in module.variables if each.builtin is ir.Builtin.GLOBAL_ID)
    return next(declared, ir.Variable("id", _IVEC3, ir.Space.INPUT, builtin=ir.Builtin.GLOBAL_ID))


def invocation_number(id: Any) -> ir.Expression:
    at = load(id)
    number = component(at, 2)
    for axis in 1, 0:
        number = primitive("add", primitive("mul", number, component(load(_SIZE), axis)), component(at, axis))
    return number


def invocations_in(size: tuple[int, ...]) -> int:
    count = reduce(int.__mul__, size)
    if count > MOST_INVOCATIONS:
        raise Unsupported(
            f"{count:,} invocations are past the limit of {MOST_INVOCATIONS:,} for a run that has a gradient"
        )
    return count


def variables_in(entry: ir.Function) -> tuple[ir.Variable, ...]:
    """Those that a module with this entry must declare."""
    nodes = ir.walk(*entry.body, calls=True)
    named = (node.variable for node in nodes if isinstance(node, ir.Load | ir.Length | ir.TextureRead))
    return tuple(dict.fromkeys(each for each in named if each.space is not ir.Space.LOCAL))


class DerivedKernel:
    """A kernel made from another. It takes only the inputs that it uses, from all that it is offered."""

    def __init__(self, device: Device, origin: ir.Module, entry: ir.Function, exact: bool) -> None:
        module = ir.Module(origin.name, "compute", variables_in(entry), entry, origin.workgroup, origin.span)
        try:  # only the core is kept, since it does not hold the device
            self._core = device.kernel(ir.Prebuilt(module), exact=exact).core
        except Unsupported as error:
            raise Unsupported(f"the gradient of `{origin.name}` needs more than it does: {error}") from None
        self.inputs = self._core.linked.inputs.keys()
        self.written = self._core.linked.written

    def run(self, device: Device, size: tuple[int, ...], inputs: Mapping[str, Any]) -> None:
        offered = {**inputs, _SIZE.name: (*size, 1, 1)[:3]}
        Kernel(device, self._core).run(size, **{name: offered[name] for name in self.inputs & offered.keys()})
