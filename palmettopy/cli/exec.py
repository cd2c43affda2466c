"""`palmetto exec`."""

import click

from ..coherence.compat_modes import COMPAT_VARIABLE, RELEASES


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.option(
    "--compat",
    type=click.Choice(list(RELEASES)),
    envvar=COMPAT_VARIABLE,
    show_envvar=True,
    help="The Palmetto release to reproduce.  [default: that of the jar that the script names]",
)
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, required=True)
def command(compat: str | None, argv: tuple[str, ...]) -> None:
    """Run a script unedited, emulating its calls to Java Palmetto.

    Other Java programs go to the real java. For example: palmetto exec -- python evaluate.py
    """
    from ..compat.java_shim import run_with_shim

    run_with_shim(argv, compat)
