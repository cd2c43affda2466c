"""Store and resolve the default index, to which the INDEX argument `default` refers."""

import os
from pathlib import Path

from index_builder.errors import InputError, MissingFileError
from index_builder.utils.addresses import is_address
from index_builder.utils.atomic_write import write_atomically
from index_builder.utils.remote_path import parse_remote_path


class _ImplicitName(str):
    """The name `default` as an argument's default value, which never refers to a directory of that name."""


DEFAULT: str = _ImplicitName("default")
OFFICIAL_DOCUMENT_COUNT = 4_264_684
"""The number of documents in the index that Palmetto's authors publish, and that `palmetto download` fetches."""
INDEX_VARIABLE = "PALMETTO_INDEX"
MISSING_INDEX_HINT = (
    "Fetch Palmetto's Wikipedia index with `palmetto download`, or build one, as with `palmetto index wikipedia:en "
    f"--limit 50000 -o wiki.idx`, and set {INDEX_VARIABLE} to its path. Scores from different corpora are not "
    "comparable."
)


def get_data_directory() -> Path:
    import platformdirs

    return platformdirs.user_data_path("palmettopy", False)


def _get_pointer_path() -> Path:
    return get_data_directory() / "default-index"


def set_default_index(path: Path) -> None:
    get_data_directory().mkdir(parents=True, exist_ok=True)
    with write_atomically(_get_pointer_path()) as (temporary_path,):
        temporary_path.write_bytes(os.fsencode(path.absolute()))


def get_default_index() -> str | None:
    """Return the default index's path, if there is one. The environment variable may give a URL instead."""
    if variable_value := os.environ.get(INDEX_VARIABLE):
        return variable_value
    return os.fsdecode(_get_pointer_path().read_bytes()) if _get_pointer_path().is_file() else None


def resolve_index_path(location: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """Resolve an INDEX argument to a directory or a URL. Only the bare word `default` is special, not `./default`."""
    path = get_default_index() if location == DEFAULT else location
    if location == DEFAULT and location is not DEFAULT and os.path.isdir(DEFAULT):
        _reject_ambiguous_default(path)
    if path is None:
        raise MissingFileError(f"There is no default index. {MISSING_INDEX_HINT}")
    # Any URL is the location of a remote index. So below, `is_address` matches only `wikipedia:LANG`.
    if remote_path := parse_remote_path(path):
        return remote_path
    if is_address(path) and not os.path.exists(path):
        raise MissingFileError(f"{path} is a corpus. Index it first: palmetto index {path} --limit 50000 -o wiki.idx")
    if location == DEFAULT and not os.path.exists(os.path.expanduser(path)):
        source = INDEX_VARIABLE if os.environ.get(INDEX_VARIABLE) else "`palmetto download`"
        raise MissingFileError(f"{source} made {path} the default index, but nothing is there. {MISSING_INDEX_HINT}")
    return path


def _reject_ambiguous_default(default: str | os.PathLike[str] | None) -> None:
    """Raise an error unless the existing directory `./default` is the default index."""
    directory = os.path.abspath(DEFAULT)
    if default is None:
        raise MissingFileError(f"There is no default index. For the directory {directory}, write ./{DEFAULT}.")
    if os.path.realpath(os.path.expanduser(default)) != os.path.realpath(directory):
        raise InputError(
            f"`{DEFAULT}` can mean the default index, {default}, or the directory {directory}. "
            f"Give the path of the one that you want, such as ./{DEFAULT}."
        )
