"""Keep the user's home directory out of the paths in indexes and results, which may be published."""

import os


def abbreviate_home(path: str) -> str:
    """Return `path` with `~` in place of a leading home directory."""
    home = os.path.expanduser("~")
    # The working directory, and so any path that was made absolute, has its symbolic links resolved.
    for directory in (home, os.path.realpath(home)):
        if f"{path}{os.sep}".startswith(f"{directory}{os.sep}"):
            return f"~{path.removeprefix(directory)}"
    return path
