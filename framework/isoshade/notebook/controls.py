"""A parameter's control, as Jupyter's own widgets."""

from collections.abc import Callable
from math import ceil, floor
from typing import Any

import ipywidgets

from isoshade.frames.controls import Control

_SLIDER_STEPS = 1000


def widget_of(control: Control, changed: Callable[[Any], None]) -> Any:
    """`changed` is told each new value of the control."""
    if control.kind == "color":
        rgb, alpha = control.value[:3], control.value[3:]
        text = "#" + bytes(round(255 * min(max(each, 0), 1)) for each in rgb).hex()
        parts = [ipywidgets.ColorPicker(value=text, concise=True, layout={"width": "3em"})]
        parts += [ipywidgets.FloatSlider(each, min=0, max=1, step=1 / _SLIDER_STEPS) for each in alpha]
    elif control.kind == "switch":
        parts = [ipywidgets.Checkbox(control.value, indent=False)]
    elif control.kind == "text":
        parts = [ipywidgets.Text(control.value)]
    elif control.kind == "choice":
        parts = [ipywidgets.Dropdown(options=control.labels, value=control.value)]
    else:
        parts = [_number(control, each) for each in control.value]

    def report(_change: object) -> None:
        values = [part.value for part in parts]
        if control.kind == "color":
            values[:1] = [level / 255 for level in bytes.fromhex(values[0][1:])]
        changed(values)

    for part in parts:
        part.observe(report, "value")
    return ipywidgets.HBox([ipywidgets.Label(control.parameter.name, layout={"width": "8em"}), *parts])


def _number(control: Control, value: float) -> Any:
    if (slider := control.slider) is None:
        return ipywidgets.IntText(value) if control.kind == "int" else ipywidgets.FloatText(value, step=0.01)
    # The range takes in the first value, or the slider would show another than the one that is drawn.
    low, high = min(slider.low, value), max(slider.high, value)
    if control.kind == "int":
        return ipywidgets.IntSlider(value, min=ceil(low), max=floor(high))
    return ipywidgets.FloatSlider(
        value, min=low, max=high, step=(high - low) / _SLIDER_STEPS, readout_format=".3g"
    )
