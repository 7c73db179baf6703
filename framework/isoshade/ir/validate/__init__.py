"""Checks a module against the IR's rules, so that no pass or code target has to."""

from isoshade.ir.validate.functions import validate
from isoshade.ir.validate.interface import BUILTINS
from isoshade.ir.validate.rules import DEEPEST_BLOCK, DEEPEST_EXPRESSION, InvalidModule, Rule

__all__ = ["BUILTINS", "DEEPEST_BLOCK", "DEEPEST_EXPRESSION", "InvalidModule", "Rule", "validate"]
