"""Rebuilding IR trees."""

from dataclasses import replace

from isoshade.ir.calls import functions_of, locals_of
from isoshade.ir.nodes import (
    Assign,
    Atomic,
    Block,
    Call,
    Constant,
    Construct,
    Expression,
    Field,
    Function,
    If,
    ImageStore,
    Index,
    Invoke,
    Load,
    Loop,
    Module,
    Operation,
    Return,
    Statement,
    Swizzle,
    TextureRead,
    Variable,
)

_DEEP_IN_CALLS = 6


class Rewriter:
    """Copies a tree. A pass overrides the methods for the nodes that it changes.

    Without `exact`, no function in the copy is exact.
    """

    def __init__(self, exact: bool = True) -> None:
        self._exact = exact
        self._functions: dict[Function, Function] = {}
        self._calls_deep = 0

    def module(self, old: Module) -> Module:
        """Rewrites callees first, so that no function is rewritten in the midst of another."""
        *_, entry = map(self.function, functions_of(old.entry))
        return replace(old, entry=entry)

    def function(self, old: Function) -> Function:
        if old not in self._functions:
            self._calls_deep += 1
            if self._calls_deep == _DEEP_IN_CALLS:  # callees first from here on, to spare Python's stack
                for callee in functions_of(old)[:-1]:
                    self.function(callee)
            self._functions[old] = Function(
                old.name,
                old.parameters,
                old.result,
                self.block(old.body),
                old.span,
                old.exact and self._exact,
            )
            self._calls_deep -= 1
        return self._functions[old]

    def block(self, old: Block) -> Block:
        return tuple([new for statement in old for new in self.statement(statement)])

    def statement(self, old: Statement) -> Block:
        match old:
            case Assign():
                return (self.assign(old),)
            case If():
                condition = self.expression(old.condition)
                return (If(condition, self.block(old.then), self.block(old.otherwise), old.span),)
            case Loop():
                step = tuple(map(self.assign, old.step))
                condition = self.expression(old.condition)
                return (Loop(condition, self.block(old.body), step, old.span, old.most_rounds),)
            case Return(value=value) if value is not None:
                return (Return(self.expression(value), old.span),)
            case Invoke():
                return (Invoke(self.function(old.function), self.each(old.arguments), old.result, old.span),)
            case Atomic():
                place = self.expression(old.place)
                return (Atomic(old.kind, place, self.each(old.arguments), old.result, old.span),)
            case ImageStore():
                return (
                    ImageStore(old.variable, self.expression(old.at), self.expression(old.value), old.span),
                )
        return (old,)

    def assign(self, old: Assign) -> Assign:
        return Assign(self.expression(old.place), self.expression(old.value), old.span)

    def each(self, old: tuple[Expression, ...]) -> tuple[Expression, ...]:
        return tuple(map(self.expression, old))

    def expression(self, old: Expression) -> Expression:
        match old:
            case Load() | Constant():  # more than half of all nodes
                return old
            case Operation():
                return Operation(old.type, old.name, self.each(old.arguments), old.span)
            case Swizzle():
                return Swizzle(old.type, self.expression(old.base), old.components, old.span)
            case Construct():
                return Construct(old.type, self.each(old.arguments), old.span)
            case Field():
                return Field(old.type, self.expression(old.base), old.number, old.span)
            case Index():
                return Index(old.type, self.expression(old.base), self.expression(old.index), old.span)
            case Call():
                return Call(old.type, self.function(old.function), self.each(old.arguments), old.span)
            case TextureRead():
                return TextureRead(old.type, old.method, old.variable, self.each(old.arguments), old.span)
        return old


class OwnLocals(Rewriter):
    """Gives every function locals of its own, as the IR requires.

    A pass needs this if it makes several functions from one, or calls those of a builtin's formula,
    which the compiler also uses as they are.
    """

    def __init__(self, exact: bool = True) -> None:
        super().__init__(exact)
        self._locals: list[dict[Variable, Variable]] = []

    def function(self, old: Function) -> Function:
        if old not in self._functions:
            self._locals.append({each: replace(each) for each in (*old.parameters, *locals_of(old))})
            copy, own = super().function(old), self._locals.pop()
            self._functions[old] = replace(copy, parameters=tuple(own[each] for each in old.parameters))
        return self._functions[old]

    def statement(self, old: Statement) -> Block:
        [new] = super().statement(old)
        if isinstance(new, Invoke | Atomic) and new.result:
            return (replace(new, result=self._locals[-1][new.result]),)
        return (new,)

    def expression(self, old: Expression) -> Expression:
        if isinstance(old, Load):
            return Load(old.type, self._locals[-1].get(old.variable, old.variable), old.span)
        return super().expression(old)
