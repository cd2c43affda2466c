"""`palmetto verify`."""

import click

import palmettopy

from .info import summarize_index


def print_verification(index: "palmettopy.Index") -> None:
    """Report that `index` passed verification. If it looks like the official index, compare published scores."""
    print(f"No corruption found in {index.path}: {summarize_index(index)}.")
    if index.looks_official:
        from ..compat.published_scores import compare_with_published

        print("\nThis looks like Palmetto's Wikipedia index. Others have published these values from it.")
        print("They are unconfirmed, so a difference need not mean that anything is wrong.\n")
        print(compare_with_published(index).to_text())


@click.command("verify")
@click.argument("index_path", metavar="INDEX")
def command(index_path: str) -> None:
    """Read a whole index, and check it for corruption.

    For Palmetto's Wikipedia index, also compare published scores. Only corruption sets the exit status.
    """
    index = palmettopy.open_index(index_path)
    index.verify()
    print_verification(index)
