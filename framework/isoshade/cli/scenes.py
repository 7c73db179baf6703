import click


@click.command()
def scenes() -> None:
    """List the installed scenes."""
    from isoshade import plugins

    found = plugins.scenes()
    margin = max(map(len, found), default=0)
    for name, scene in found.items():
        size = "{}x{}".format(*scene.size)
        click.echo(f"{name:{margin}}  {size:9}  {scene.summary}".rstrip())
    for problem in plugins.problems():
        click.echo(f"warning: {problem}", err=True)
