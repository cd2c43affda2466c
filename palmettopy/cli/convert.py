"""`palmetto convert`."""

import click

import palmettopy
from index_builder.utils.remote_path import parse_remote_path

from . import options
from .info import summarize_index
from .output import print_stderr


@click.command("convert")
@click.argument("source")
@options.destination
def command(source: str, path: str, overwrite: bool) -> None:
    """Copy any index into the native format.

    Scores and document numbers stay the same. SOURCE is not modified.
    """
    index = palmettopy.convert_index(source, path, overwrite=overwrite)
    print_stderr(f"Converted {parse_remote_path(source) or source} to {path}: {summarize_index(index)}.")
