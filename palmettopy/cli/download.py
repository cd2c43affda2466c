"""`palmetto download`."""

import os
from pathlib import Path

import click

import palmettopy

from ..compat import OFFICIAL_URL
from ..io.default_index import DEFAULT, INDEX_VARIABLE, get_data_directory
from .output import print_stderr
from .verify import print_verification


@click.command("download")
@click.option("--url", default=OFFICIAL_URL, metavar="URL", show_default=True, help="The URL of a zipped index.")
@click.option(
    "--folder",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="The output directory.  [default: your data directory]",
)
def command(url: str, directory: Path | None) -> None:
    """Download Palmetto's Wikipedia index (5.5 GB).

    It becomes the default index. After an interruption, the same command resumes.
    """
    from ..compat.official_index import download_index

    print_verification(palmettopy.open_index(download_index(url, directory or get_data_directory(), print_stderr)))
    print_stderr(f"Every command now takes this index as the INDEX `{DEFAULT}`.")
    if override := os.environ.get(INDEX_VARIABLE):
        print_stderr(f"{INDEX_VARIABLE} is set to {override}, and takes precedence until you unset it.")
