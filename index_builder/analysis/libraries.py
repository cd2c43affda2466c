"""The libraries whose data determines an index's terms, and the comparison of recorded and installed versions.

simplemma lemmatizes, and ICU finds word boundaries. `recorded` maps each library to the version that built an index.
"""

from collections.abc import Iterable, Mapping

from ..errors import InputError, import_extra, warn_user

# An index that was extended or merged across versions records all of them.
_VERSION_SEPARATOR = " and "
_PACKAGE_BY_LIBRARY = {"simplemma": "simplemma", "ICU": "icu4py"}


def get_simplemma_versions() -> dict[str, str]:
    return {"simplemma": import_extra("simplemma", "lemmatize").__version__}


def get_icu_versions() -> dict[str, str]:
    """Return ICU's version, which determines word boundaries, and icu4py's, which tells the user what to install."""
    from importlib.metadata import version

    return {"ICU": get_installed_version("ICU"), "icu4py": version("icu4py")}


def get_installed_version(library: str) -> str:
    """Return the version of "ICU" or of "simplemma"."""
    return import_extra("icu4py", "icu").icu_version if library == "ICU" else get_simplemma_versions()[library]


def list_versions(recorded_versions: Iterable[str]) -> list[str]:
    """Return the distinct single versions in some recorded versions of one library."""
    return list(dict.fromkeys(_VERSION_SEPARATOR.join(recorded_versions).split(_VERSION_SEPARATOR)))


def merge_versions(*records: Mapping[str, str]) -> dict[str, str]:
    """Return the versions of an index that has the terms of all `records`."""
    return {
        library: _VERSION_SEPARATOR.join(list_versions(record[library] for record in records if library in record))
        for library in records[0]
    }


def describe_version_change(library: str, recorded: Mapping[str, str]) -> str | None:
    """Return a clause with both versions of `library` if they differ. palmettopy 4.0 recorded none."""
    if library not in recorded or (installed := get_installed_version(library)) == recorded[library]:
        return None
    return f"The terms were made by {library} {recorded[library]}, but {installed} is installed"


def format_install_command(library: str, recorded: Mapping[str, str]) -> str:
    """Return the command that installs the first recorded version of `library`."""
    package = _PACKAGE_BY_LIBRARY[library]
    return f"pip install {package}=={list_versions([recorded[package]])[0]}"


def warn_of_version_change(library: str, recorded: Mapping[str, str]) -> None:
    """Warn if another version of `library` is installed."""
    if change := describe_version_change(library, recorded):
        warn_user(f"{change}, which may make other terms. To avoid that: {format_install_command(library, recorded)}")


def require_recorded_versions(recorded: Mapping[str, str]) -> None:
    """Raise InputError if terms that are made now would come from a version that is not in `recorded`."""
    for library in _PACKAGE_BY_LIBRARY.keys() & recorded.keys():
        if get_installed_version(library) not in list_versions([recorded[library]]):
            raise InputError(
                f"Cannot add text to this index. {describe_version_change(library, recorded)}, which may make other "
                f"terms of the same words. Run `{format_install_command(library, recorded)}`, or index all texts again."
            )
