from __future__ import annotations

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

from isoshade.cli import options

if TYPE_CHECKING:
    from isoshade.ir import Shader, Stage


@click.command("compile")
@click.argument("reference", metavar="FILE.py:NAME|FILE.glsl")
@click.option(
    "--to", "target", default="glsl", show_default=True, metavar="ir|spirv|glsl", help="Or a plugin's target."
)
@click.option(
    "--stage",
    type=click.Choice(["vertex", "fragment", "compute"]),
    help="Of a GLSL file. [default: by its suffix, such as .vert, .frag or .comp]",
)
@click.option("-o", "--output", type=options.OutputPath(allow_dash=True), help="[default: standard output]")
def compile_shader(reference: str, target: str, stage: Stage | None, output: Path | None) -> None:
    """Print the code generated for a shader. Needs no driver."""
    import isoshade
    from isoshade.recording.files import replacing
    from isoshade.scenes.loading import split_reference

    source = split_reference(reference)[0] or Path(reference)
    if output and os.path.exists(output) and os.path.exists(source) and output.samefile(source):
        raise click.ClickException(f"cannot write {output}: it is the shader's own source")
    with redirect_stdout(sys.stderr):  # what the user's file prints is not part of the code
        code: str | bytes = isoshade.compile(_shader(reference, stage), target)
    data = code.encode() if isinstance(code, str) else code  # the same bytes on every system
    if output:
        with replacing(output) as draft:
            draft.write_bytes(data)
    elif sys.stdout is None:
        raise click.ClickException("standard output is closed: give -o FILE")
    elif isinstance(code, bytes) and sys.stdout.isatty():
        raise click.ClickException(f"{target} is binary: give -o FILE, or pipe it into a program")
    else:
        click.echo(data, nl=isinstance(code, str) and not code.endswith("\n"))


def _shader(reference: str, stage: Stage | None) -> Shader:
    from isoshade.frontend.glsl import glsl, is_glsl_name
    from isoshade.frontend.glsl.shadertoy import ShadertoyShader, is_shadertoy
    from isoshade.frontend.glsl.text.source import SourceText
    from isoshade.ir import Shader
    from isoshade.scenes.loading import find_in_file, split_reference

    path, name = split_reference(reference)
    if path is not None:
        if stage:
            raise click.UsageError("--stage is for GLSL files: a Python shader's decorator gives its stage")
        shader: Shader = find_in_file(path, name, "shader", lambda value: isinstance(value, Shader))
        return shader
    path = Path(reference)
    if not (is_glsl_name(reference) or path.is_file()):
        raise click.ClickException(f"{reference!r} is not of the form FILE.py:NAME, nor a GLSL file")
    if stage in (None, "fragment") and is_shadertoy(path):
        return ShadertoyShader(SourceText.read(path))
    return glsl(path, stage)
