"""Reverse-mode differentiation, from functions in the IR to functions in the IR.

It runs before builtins are expanded, and its output is ordinary code, which can be differentiated again.

| File | Job |
|---|---|
| `requests` | Replaces each gradient that a front end asked for with the code that computes it |
| `jumps` | Turns `break`, `continue` and `return` into branches, which can be run backwards |
| `activity` | Which values depend on the chosen parameters, and reach the result |
| `reverse` | The pullback of a function: a forward sweep that keeps values, then a backward one |
| `loops` | Visits the rounds of a loop in reverse, from a few checkpoints |
| `slopes` | Reads the derivative of a builtin from its row |
| `adjoints` | Sums of values of any type |
"""

from isoshade.autodiff.adjoints import holds_floats
from isoshade.autodiff.requests import request_gradient, with_gradients
from isoshade.autodiff.reverse import Pullbacks

__all__ = ["Pullbacks", "holds_floats", "request_gradient", "with_gradients"]
