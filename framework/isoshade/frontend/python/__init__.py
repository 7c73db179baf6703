"""The Python front end: a function's AST to the typed IR, with CPython's meaning.

It walks the AST once for each use of a function, working out at compile time whatever it can.
`source` finds the AST; `model` is the state of a compilation; `calls` and `syntax` hold the rules
of the language; `checks` reads the finished IR; `entry` connects a shader to its stage.
"""

from isoshade.frontend.python.decorators import PythonShader, compute, fragment, vertex
from isoshade.frontend.python.gradients import gradient
from isoshade.frontend.python.stock_shaders import fullscreen

__all__ = ["PythonShader", "compute", "fragment", "fullscreen", "gradient", "vertex"]
