"""A function's statements, as text."""

from collections.abc import Sequence

from isoshade import ir
from isoshade.ir.build import load
from isoshade_gl.glsl.body import FunctionText
from isoshade_gl.glsl.expressions import Expressions
from isoshade_gl.glsl.interface import holds_struct
from isoshade_gl.glsl.primitives import ATOMICS
from isoshade_gl.glsl.unit import ShaderText


def write_function(
    unit: ShaderText, function: ir.Function, name: str, zeroed: Sequence[ir.Variable] = ()
) -> None:
    """Defines `function`, whose callees are defined. The variables in `zeroed` start as zero."""
    given, block = _with_changed_structs_copied(function)
    values, body = unit.values, FunctionText(unit, given, function.exact)
    expressions = Expressions(unit, body)
    statements = _Statements(unit, body, expressions)
    statements.block(block)
    if function.result is not None and not _ends_in_return(function.body):
        body.line(f"return {values.zero(function.result)};")  # never reached, but compilers want it
    prologue = [
        f"{body.name(variable)} = {values.zero(variable.type)};"
        for variable in zeroed
        if variable not in statements.assigned_first
    ]
    result = "void" if function.result is None else values.type(function.result)
    parameters = ", ".join(map(body.parameter, given))
    unit.definitions.append(f"{result} {name}({parameters}) {body.text(prologue)}")
    unit.function_names[function] = name
    if expressions.derivatives:
        unit.with_derivatives.add(function)


def _with_changed_structs_copied(function: ir.Function) -> tuple[tuple[ir.Variable, ...], ir.Block]:
    """The parameters and the body, with a local for each struct parameter that the body assigns to.

    Such a struct must be `precise` (see `holds_struct`), which glslang ignores on an input parameter.
    """
    structs = [each for each in function.parameters if function.exact and holds_struct(each.type)]
    changed = ir.assigned_in(*function.body) if structs else []
    given = {each: ir.Variable(each.name, each.type) for each in structs if each in changed}
    copies = [ir.Assign(load(local), load(parameter)) for local, parameter in given.items()]
    return tuple(given.get(each, each) for each in function.parameters), (*copies, *function.body)


def _ends_in_return(block: ir.Block) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ir.If):
        return _ends_in_return(last.then) and _ends_in_return(last.otherwise)
    return isinstance(last, ir.Return)


def _starts(node: ir.Statement | None, loop: ir.Statement | None) -> bool:
    """Whether `node` sets the counter of `loop`, and so reads best in its header."""
    return (
        isinstance(loop, ir.Loop)
        and isinstance(node, ir.Assign)
        and isinstance(node.place, ir.Load)
        and any(ir.root_of(step.place) is node.place.variable for step in loop.step)
    )


class _Statements:
    def __init__(self, unit: ShaderText, body: FunctionText, expressions: Expressions) -> None:
        self.assigned_first: set[ir.Variable] = set()  # globals that are always set before any other use
        self._may_have_returned = False
        self._interface = unit.interface
        self._body = body
        self._expressions = expressions
        self._text = expressions.text

    def block(self, statements: ir.Block) -> None:
        start = None
        for node, following in zip(statements, (*statements[1:], None), strict=False):
            match node:
                case ir.Assign() if _starts(node, following):
                    start = node
                case ir.Loop():
                    self._loop(node, start)
                    start = None
                case ir.If():
                    self._if(node, self._text(node.condition))
                case _:
                    self._simple(node)

    def _simple(self, node: ir.Statement) -> None:
        body = self._body
        match node:
            case ir.Assign(place=ir.Load(variable=variable)):
                self._set(variable, self._value(node))
            case ir.Assign():
                self._line(f"{self._assignment(node)};")
            case ir.Return(value=value):
                self._may_have_returned = True
                self._line("return;" if value is None else f"return {self._text(value)};")
            case ir.Jump():
                body.line(f"{node.kind};")
            case ir.Invoke():
                call = self._expressions.call(node.function, node.arguments)
                if node.result is None:
                    self._line(f"{call};")
                else:
                    self._set(node.result, call)
            case ir.Atomic() if (counter := ir.root_of(node.place)) and counter in self._interface.counters:
                self._set(node.result, f"atomicCounterIncrement({body.name(counter)})")
            case ir.Atomic() if texel := ir.texel_of(node.place):
                arguments = ", ".join(map(self._text, (*texel.arguments, *node.arguments)))
                self._set(
                    node.result, f"imageA{ATOMICS[node.kind][1:]}({body.name(texel.variable)}, {arguments})"
                )
            case ir.Atomic():
                arguments = ", ".join(map(self._text, (node.place, *node.arguments)))
                self._set(node.result, f"{ATOMICS[node.kind]}({arguments})")
            case ir.ImageStore():
                image = body.name(node.variable)
                self._line(f"imageStore({image}, {self._text(node.at)}, {self._text(node.value)});")
            case ir.Barrier():
                self._interface.has_barrier = True
                body.line("groupMemoryBarrier();")
                body.line("barrier();")

    def _value(self, node: ir.Assign) -> str:
        root = ir.root_of(node.place)
        return self._text(node.value, root is not None and self._body.is_precise(root))

    def _assignment(self, node: ir.Assign) -> str:
        return f"{self._text(node.place)} = {self._value(node)}"

    def _set(self, variable: ir.Variable, value: str) -> None:
        body = self._body
        self._declare_temporaries()
        if body.is_new(variable):
            body.may_declare(variable)
        elif body.depth == 1 and not self._may_have_returned and variable not in self._interface.names:
            self.assigned_first.add(variable)
        body.line(f"{body.name(variable)} = {value};")

    def _line(self, text: str) -> None:
        self._declare_temporaries()
        self._body.line(text)

    def _declare_temporaries(self) -> None:
        for type, name, value in self._expressions.take_temporaries():
            self._body.line(f"{self._body.declarator(type, name)} = {value};")

    def _enter(self) -> None:
        self._body.depth += 1
        self._body.open_scope()

    def _leave(self) -> None:
        self._body.close_scope()
        self._body.depth -= 1

    def _if(self, node: ir.If, condition: str) -> None:
        self._line(f"if ({condition}) {{")
        while True:
            self._enter()
            self.block(node.then)
            self._leave()
            if len(node.otherwise) != 1 or not isinstance(node.otherwise[0], ir.If):
                break
            node = node.otherwise[0]
            condition = self._text(node.condition)
            if self._expressions.has_temporaries():
                self._body.line("} else {")
                self._enter()
                self._if(node, condition)
                self._leave()
                self._body.line("}")
                return
            self._body.line(f"}} else if ({condition}) {{")
        if node.otherwise:
            self._body.line("} else {")
            self._enter()
            self.block(node.otherwise)
            self._leave()
        self._body.line("}")

    def _loop(self, node: ir.Loop, start: ir.Assign | None) -> None:
        body, first, declared = self._body, "", None
        if start is not None and isinstance(start.place, ir.Load):
            counter, value = start.place.variable, self._value(start)
            self._declare_temporaries()
            declared = counter if body.is_new(counter) else None
            first = f"{body.name(counter)} = {value}"
        condition = self._clause(self._text(node.condition))
        step = ", ".join([self._clause(self._assignment(each)) for each in node.step])
        body.open_scope()
        if declared is not None:
            body.may_declare(declared, before="for (")
        body.line(f"for ({first}; {condition}; {step}) {{" if step else f"while ({condition}) {{")
        self._enter()
        self.block(node.body)
        self._leave()
        body.close_scope()
        body.line("}")

    def _clause(self, text: str) -> str:
        """Part of a loop's header. Its temporaries are declared above, and assigned in each round."""
        temporaries = self._expressions.take_temporaries()
        for type, name, _ in temporaries:
            self._body.line(f"{self._body.declarator(type, name)};")
        return ", ".join([*(f"{name} = {value}" for _, name, value in temporaries), text])
