"""The `palmetto` command. Each subcommand is `command` in the module of the same name, and calls the public API."""


def main() -> None:
    """Run `palmetto`. The imports are local, because `palmetto-jar` imports this package and does not need click."""
    from .group import palmetto
    from .output import run_as_command

    run_as_command(palmetto)
