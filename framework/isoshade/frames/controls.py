"""Which control each parameter gets, in a window and in a notebook alike."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from isoshade.errors import Error
from isoshade.frames.arguments import ParameterValues
from isoshade.frames.hints import ColorPicker, Slider
from isoshade.frames.parameters import Parameter, Parameters, choices_of
from isoshade.lang.scalars import uint
from isoshade.lang.vector import Vector


class Control(NamedTuple):
    """`value` is a bool, a text, the label of a choice, or a list of one to four numbers."""

    parameter: Parameter
    kind: Literal["switch", "text", "choice", "color", "float", "int"]
    value: Any

    @property
    def slider(self) -> Slider | None:
        return self.parameter.hint if isinstance(self.parameter.hint, Slider) else None

    @property
    def labels(self) -> list[str]:
        return list(choices_of(self.parameter.type))

    def parameter_value(self, value: Any) -> Any:
        """From a new value of the control."""
        return self.parameter.checked(value[0] if isinstance(value, list) and len(value) == 1 else value)


def controls_of(parameters: Parameters, values: ParameterValues) -> Iterator[Control]:
    for name, parameter in parameters.declared.items():
        try:
            value = parameter.checked(values.get(name, parameter.default))
        except Error:  # a default that is not of the annotated type, such as None
            continue
        if choices := choices_of(parameter.type):
            yield Control(parameter, "choice", next(label for label in choices if choices[label] == value))
        elif parameter.type in (bool, str):
            yield Control(parameter, "switch" if parameter.type is bool else "text", value)
        elif parameter.type in (float, int, uint) or (
            parameter.type is type(value) and isinstance(value, Vector)
        ):
            numbers = np.atleast_1d(value)
            if isinstance(parameter.hint, ColorPicker):
                yield Control(parameter, "color", numbers.tolist())
            elif numbers.dtype.kind != "b":
                yield Control(parameter, "float" if numbers.dtype.kind == "f" else "int", numbers.tolist())
