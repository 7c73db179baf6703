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
| `inlining` | Turns a kernel into one block, whose only calls are to functions of their arguments |
| `ports` | Differentiates such a block between the places where values enter and leave it |
"""

from isoshade.autodiff.adjoints import holds_floats
from isoshade.autodiff.inlining import Hoisting, inlined
from isoshade.autodiff.ports import Ports
from isoshade.autodiff.requests import request_gradient, with_gradients
from isoshade.autodiff.reverse import Pullbacks

__all__ = ["Hoisting", "Ports", "Pullbacks", "holds_floats", "inlined", "request_gradient", "with_gradients"]
