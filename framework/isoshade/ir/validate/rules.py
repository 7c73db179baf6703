"""The rules by name, and the limits that keep recursive passes within Python's stack."""

from typing import Literal, TypeAlias

from isoshade.errors import ShaderError, Span

DEEPEST_EXPRESSION = 64
DEEPEST_BLOCK = 128  # each `elif` is a level
# Lowering wraps operands in guards, and statements in conditions.
DEEPEST_LOWERED_EXPRESSION = 160
DEEPEST_LOWERED_BLOCK = 136

Rule: TypeAlias = Literal[
    "address",
    "argument-mismatch",
    "atomic-place",
    "binding",
    "builtin",
    "call-has-effects",
    "constant-value",
    "construct-parts",
    "entry-signature",
    "jump-outside-loop",
    "location",
    "malformed-type",
    "missing-return",
    "no-such-part",
    "not-a-local",
    "not-a-place",
    "not-a-value",
    "not-lowered",
    "operand-range",
    "read-only",
    "recursion",
    "shared-local",
    "space-type",
    "texture-method",
    "too-deep",
    "type-mismatch",
    "uniform-layout",
    "unlisted-variable",
    "unreachable",
    "variable-list",
    "workgroup",
    "wrong-stage",
]


class InvalidModule(ShaderError):
    """A module breaks the rule named by `rule`."""

    def __init__(self, rule: Rule, message: str, span: Span | None = None, help: str | None = None) -> None:
        super().__init__(f"{message} [{rule}]", span, help)
        self.rule = rule
        self.args = rule, message  # what pickling calls this constructor with
