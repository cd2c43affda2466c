"""The click group of subcommands.

Only the subcommand that runs is imported. `--help` imports them all, so each imports heavy libraries locally.
"""

import importlib

import click

from .. import __version__

COMMANDS = (
    "demo",
    "index",
    "score",
    "compare",
    "diagnose",
    "explain",
    "passages",
    "evaluate",
    "related",
    "matrix",
    "vocabulary",
    "info",
    "verify",
    "merge",
    "convert",
    "download",
    "exec",
    "serve",
    "cluster",
)


class _LazyGroup(click.Group):
    """Imports a subcommand's module on first use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"{__package__}.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="palmettopy")
def palmetto() -> None:
    """Topic coherence with Palmetto's measures: index a reference corpus once, then score topics against it."""
