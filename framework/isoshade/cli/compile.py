import sys
from pathlib import Path

import click

from isoshade.cli import options


@click.command("compile")
@click.argument("reference", metavar="FILE.py:NAME")
@click.option(
    "--to", "target", default="glsl", show_default=True, metavar="ir|spirv|glsl", help="Or a plugin's target."
)
@click.option("-o", "--output", type=options.FILE, help="[default: standard output]")
def compile_shader(reference: str, target: str, output: Path | None) -> None:
    """Print the code generated for a shader. Needs no driver."""
    import isoshade
    from isoshade.ir import Shader
    from isoshade.recording.files import replacing, writing
    from isoshade.scenes.loading import find_in_file, split_reference

    path, name = split_reference(reference)
    if path is None:
        raise click.ClickException(f"{reference!r} is not of the form FILE.py:NAME")
    shader = find_in_file(path, name, "shader", lambda value: isinstance(value, Shader))
    code: str | bytes = isoshade.compile(shader, target)
    if output:
        with replacing(output) as draft, writing(output):
            draft.write_bytes(code.encode() if isinstance(code, str) else code)
    elif isinstance(code, bytes) and sys.stdout.isatty():
        raise click.ClickException(f"{target} is binary: give -o FILE, or pipe it into a program")
    else:
        click.echo(code, nl=isinstance(code, str) and not code.endswith("\n"))
