"""A parameter's control, as an ImGui widget."""

from math import ceil, floor
from typing import Any

from imgui_bundle import imgui

from isoshade.frames.controls import Control

_MOST_INT = 2**30 - 1  # ImGui's sliders take half the range of an int


def edited(control: Control) -> Any:
    """Shows the control, and gives its new value, or None if it has not changed."""
    name, value = control.parameter.name, control.value
    imgui.set_next_item_width(12 * imgui.get_font_size())
    if control.kind == "switch":
        changed, value = imgui.checkbox(name, value)
    elif control.kind == "text":
        changed, value = imgui.input_text(name, value)
    elif control.kind == "choice":
        changed, number = imgui.combo(name, control.labels.index(value), control.labels)
        value = control.labels[number]
    else:
        changed, value = _numbers(control)
    return value if changed else None


def _numbers(control: Control) -> tuple[bool, list[float]]:
    numbers, slider = control.value, control.slider
    widget = f"{'slider' if slider else 'drag'}_{control.kind}"
    options: list[Any] = []
    if control.kind == "color":
        widget = "color_edit"
    elif control.kind == "int":
        numbers = [_bounded(number) for number in numbers]
        options = [_bounded(ceil(slider.low)), _bounded(floor(slider.high))] if slider else [0.2]
    else:
        options = [slider.low, slider.high, "%.4g"] if slider else [0.01, 0, 0, "%.4g"]
    if len(numbers) == 1:
        changed, number = getattr(imgui, widget)(control.parameter.name, numbers[0], *options)
        return changed, [number]
    changed, numbers = getattr(imgui, f"{widget}{len(numbers)}")(control.parameter.name, numbers, *options)
    return changed, list(numbers)


def _bounded(number: int) -> int:
    return min(max(number, -_MOST_INT), _MOST_INT)
