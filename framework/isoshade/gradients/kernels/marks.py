"""Notes which invocation touched each float of a buffer that a run changes, and how.

If one invocation stores where another reads or stores, the result depends on which came first, and has no
gradient. So a word that was changed and read belongs to one invocation, whose adjoint needs no atomic.

The buffer of marks starts with a header, which the host reads after the run.
"""

from isoshade import ir
from isoshade.gradients.kernels.accesses import Access
from isoshade.gradients.kernels.words import accessor, invoke, storage
from isoshade.ir.build import constant, element, load, primitive

MARKS = storage("<marks>", ir.INT)
HEADER = 2
RACE, CHUNKS = range(HEADER)  # the number of an access that raced, from 1; and how much the log has asked for

_READ, _STORED, _SUMMED, _SHARED = 1, 2, 4, 8
_FLAG_BITS = 4  # above them is the number of the first invocation to come, from 1
_FLAGS = {"read": _READ, "store": _STORED, "increase": _STORED, "sum": _SUMMED}

_claim, _set_bits = accessor(MARKS, "compare_exchange"), accessor(MARKS, "or")
_keep_greatest = accessor(MARKS, "max")


def start_of(variable: ir.Variable) -> ir.Variable:
    """A uniform that says where the marks of a buffer start."""
    return ir.Variable(f"<marks of {variable.name}>", ir.INT, ir.Space.UNIFORM)


def touch(mark: ir.Expression, invocation: ir.Expression, access: Access, number: int) -> ir.Statement:
    return invoke(_touch, mark, invocation, constant(ir.INT, _FLAGS[access.kind]), constant(ir.INT, number))


def was_changed(mark: ir.Expression) -> ir.Expression:
    return primitive("ne", primitive("bit_and", element(load(MARKS), mark), _STORED | _SUMMED), 0)


def _touch(mark: int, invocation: int, flags: int, access: int) -> None:
    own = (invocation + 1) << _FLAG_BITS
    first = _claim(mark, 0, own)
    if first != 0 and first & (-1 << _FLAG_BITS) != own:
        flags |= _SHARED
    flags |= _set_bits(mark, flags)
    if flags & _SHARED != 0 and (flags & _STORED != 0 or flags & (_READ | _SUMMED) == _READ | _SUMMED):
        _keep_greatest(RACE, access)
