"""The rules for a module's variables."""

from collections.abc import Iterable

from isoshade.ir.nodes import Builtin, Module, Space, Stage, Variable
from isoshade.ir.padding import padded
from isoshade.ir.types import (
    BOOL,
    FLOAT,
    INT,
    UINT64,
    Array,
    Image,
    Scalar,
    Texture,
    Type,
    Vector,
    scalar_of,
    size_of,
)
from isoshade.ir.validate.rules import InvalidModule, Rule
from isoshade.ir.validate.values import ValueChecker

# The stages that have each built-in variable, its space and its type.
BUILTINS: dict[Builtin, tuple[str, Space, Type]] = {
    Builtin.VERTEX_INDEX: ("vertex", Space.INPUT, INT),
    Builtin.INSTANCE_INDEX: ("vertex", Space.INPUT, INT),
    Builtin.BATCH_INDEX: ("vertex and fragment", Space.INPUT, INT),
    Builtin.LAYER: ("vertex", Space.OUTPUT, INT),
    Builtin.POSITION: ("vertex", Space.OUTPUT, Vector(FLOAT, 4)),
    Builtin.POINT_SIZE: ("vertex", Space.OUTPUT, FLOAT),
    Builtin.FRAG_COORD: ("fragment", Space.INPUT, Vector(FLOAT, 4)),
    Builtin.FRONT_FACING: ("fragment", Space.INPUT, BOOL),
    Builtin.POINT_COORD: ("fragment", Space.INPUT, Vector(FLOAT, 2)),
    Builtin.PRIMITIVE_INDEX: ("fragment", Space.INPUT, INT),
    Builtin.BARYCENTRIC: ("fragment", Space.INPUT, Vector(FLOAT, 3)),
    Builtin.FRAG_DEPTH: ("fragment", Space.OUTPUT, FLOAT),
    Builtin.LOCAL_ID: ("compute", Space.INPUT, Vector(INT, 3)),
    Builtin.GROUP_ID: ("compute", Space.INPUT, Vector(INT, 3)),
    Builtin.GLOBAL_ID: ("compute", Space.INPUT, Vector(INT, 3)),
    Builtin.LOCAL_INDEX: ("compute", Space.INPUT, INT),
    Builtin.GROUP_COUNT: ("compute", Space.INPUT, Vector(INT, 3)),
}
_DERIVED = (Builtin.GLOBAL_ID, Builtin.LOCAL_INDEX, Builtin.GROUP_COUNT)
_CONNECTED = (Space.INPUT, Space.OUTPUT)
_BOUND = (Space.STORAGE, Space.TEXTURE, Space.IMAGE)


def check_interface(module: Module, lowered: bool, values: ValueChecker) -> None:
    if module.entry.parameters or module.entry.result is not None:
        message = "an entry point has no parameters and no result"
        raise InvalidModule("entry-signature", message, module.entry.span)
    _check_workgroup(module, lowered)
    _check_distinct("variable-list", "is listed twice", ((each, each) for each in module.variables))
    for variable in module.variables:
        _check_type(variable, values)
        _check_stage(variable, module.stage)
        if variable.address is not None:
            _check_address(variable, variable.address, module)
    if lowered:
        for variable in module.variables:
            _check_lowered(variable, module.stage)
        _check_numbers(module.variables)
        _check_uniform_layout(each for each in module.variables if each.space is Space.UNIFORM)


def _broken(rule: Rule, variable: Variable, problem: str) -> InvalidModule:
    return InvalidModule(rule, f"the {variable.space.value} `{variable.name}` {problem}", variable.span)


def _check_distinct(rule: Rule, problem: str, keyed: Iterable[tuple[object, Variable]]) -> None:
    seen = set()
    for key, variable in keyed:
        if key in seen:
            raise _broken(rule, variable, problem)
        seen.add(key)


def _check_workgroup(module: Module, lowered: bool) -> None:
    size = module.workgroup
    if size is None:
        if lowered and module.stage == "compute":
            raise InvalidModule("workgroup", "a lowered compute shader has a workgroup size", module.span)
    elif module.stage != "compute":
        raise InvalidModule("workgroup", f"a {module.stage} shader has no workgroup", module.span)
    elif len(size) != 3 or min(size) < 1:
        raise InvalidModule("workgroup", f"a workgroup is three positive sizes, not {size}", module.span)


def _check_type(variable: Variable, values: ValueChecker) -> None:
    match variable.space, variable.type:
        case Space.LOCAL, _:
            raise _broken("variable-list", variable, "belongs to a function, not to the module")
        case Space.STORAGE, Array(element=Scalar(), length=None):
            pass
        case ((Space.INPUT | Space.OUTPUT), Scalar(bits=64)):
            raise _broken("space-type", variable, "cannot be 64 bits wide")
        case Space.STORAGE, Array(element=element, length=None):
            values.check_type(element, variable.span)
        case Space.TEXTURE, Texture(scalar=scalar, compare=False) if scalar is not BOOL:
            pass
        case Space.TEXTURE, Texture(kind="2d" | "array" | "cube", scalar=Scalar.FLOAT):
            pass
        case Space.IMAGE, Image(kind="2d" | "3d", scalar=scalar) if scalar is not BOOL:
            pass
        case space, type if space in _BOUND:
            raise _broken("space-type", variable, f"cannot have the type {type}")
        case space, type:
            values.check_type(type, variable.span)
            if space is Space.CONSTANT or variable.value is not None:
                values.check_constant(type, variable.value, variable.span)


def _check_address(variable: Variable, address: Variable, module: Module) -> None:
    if variable.space is not Space.STORAGE or variable.binding is not None:
        raise _broken("address", variable, "has an address, so it must be storage with no binding")
    if address.type is not UINT64 or address.space not in (Space.LOCAL, Space.PRIVATE, Space.UNIFORM):
        raise _broken("address", variable, "needs a local, private or uniform uint64 as its address")
    if address.space is not Space.LOCAL and address not in module.variables:
        raise _broken("unlisted-variable", address, "is not among the module's variables")


def _is_bound(variable: Variable) -> bool:
    return variable.space in _BOUND and variable.address is None


def _check_stage(variable: Variable, stage: Stage) -> None:
    if variable.builtin is not None:
        home, space, type = BUILTINS[variable.builtin]
        if stage not in home.split():
            raise _broken("wrong-stage", variable, f"is for {home} shaders only")
        if variable.space is not space or variable.type != type:
            raise _broken("builtin", variable, f"must be an {space.value} of type {type}")
    elif variable.space in _CONNECTED and stage == "compute":
        raise _broken("wrong-stage", variable, "is for vertex and fragment shaders only")
    elif variable.space is Space.SHARED and stage != "compute":
        raise _broken("wrong-stage", variable, "is for compute shaders only")


def _is_numeric(type: Type, sizes: tuple[int, ...] = (1, 2, 3, 4)) -> bool:
    return isinstance(type, Scalar | Vector) and scalar_of(type) is not BOOL and size_of(type) in sizes


def _has_lowered_type(variable: Variable) -> bool:
    match variable.space, variable.type:
        case Space.STORAGE, Array(element=element):
            return _is_numeric(element, (1, 2, 4))
        case Space.UNIFORM, Array(element=element):
            return _is_numeric(element, (4,))
        case ((Space.UNIFORM | Space.INPUT | Space.OUTPUT), type):
            return variable.builtin is not None or _is_numeric(type)
        case Space.IMAGE, Image(format=format):
            return format is not None
    return True


def _check_lowered(variable: Variable, stage: Stage) -> None:
    if variable.builtin in _DERIVED:
        raise _broken("not-lowered", variable, "is a built-in that lowering derives")
    if not _has_lowered_type(variable):
        raise _broken("not-lowered", variable, f"still has the type {variable.type}")
    if _is_bound(variable) and (variable.binding is None or variable.binding < 1):
        raise _broken("binding", variable, "needs a binding, counted from 1")
    if variable.space in _CONNECTED and variable.builtin is None:
        if variable.location is None or variable.location < 0:
            raise _broken("location", variable, "needs a location, counted from 0")
        is_varying = (variable.space is Space.OUTPUT) == (stage == "vertex")
        if is_varying and scalar_of(variable.type) is not FLOAT and variable.interpolation != "flat":
            raise _broken("not-lowered", variable, "is an integer varying, and must be flat")


def _check_numbers(variables: tuple[Variable, ...]) -> None:
    bindings = ((each.binding, each) for each in variables if _is_bound(each))
    _check_distinct("binding", "has the binding of another", bindings)
    builtins = ((each.builtin, each) for each in variables if each.builtin)
    _check_distinct("builtin", "is the same built-in as another", builtins)
    connected = (each for each in variables if each.space in _CONNECTED and not each.builtin)
    locations = (((each.space, each.location), each) for each in connected)
    _check_distinct("location", "has the location of another", locations)


def _check_uniform_layout(uniforms: Iterable[Variable]) -> None:
    end = 0
    for uniform in uniforms:
        size, alignment = padded(uniform.type)
        offset = end + -end % alignment
        if uniform.offset != offset:
            raise _broken(
                "uniform-layout", uniform, f"is at {uniform.offset}, and std140 puts it at {offset}"
            )
        end = offset + size
