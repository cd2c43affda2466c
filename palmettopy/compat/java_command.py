"""Parse a `java` command line, to find whether it runs Palmetto and which release."""

import os
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from index_builder.errors import InputError, PalmettoError

from ..coherence.compat_modes import COMPAT_VARIABLE, RELEASES
from ..coherence.named_measures import get_canonical_name

_MAIN_CLASS = "org.aksw.palmetto.Palmetto"
_PACKAGE = "org/aksw/palmetto/"
_POM = "META-INF/maven/org.aksw/palmetto/pom.properties"
_MANIFEST = "META-INF/MANIFEST.MF"
_CLASS_PATH_OPTIONS = ("-cp", "-classpath", "--class-path")
_OPTIONS_WITH_VALUE = (
    *_CLASS_PATH_OPTIONS,
    *("-p", "--module-path", "--upgrade-module-path", "--add-modules", "--limit-modules", "--patch-module"),
    *("--add-exports", "--add-opens", "--add-reads", "--enable-native-access", "--source"),
)
_MAX_METADATA_BYTES = 1 << 20


class JavaCommand(NamedTuple):
    """`java OPTIONS TARGET ARGUMENTS`, where the target is a jar or a class."""

    options: list[str]
    target: str | None
    arguments: list[str]
    class_path: str

    @classmethod
    def parse(cls, argv: Sequence[str]) -> "JavaCommand":
        options: list[str] = []
        class_path = os.environ.get("CLASSPATH", "")
        remaining = iter(argv)
        for argument in remaining:
            if not argument.startswith("-"):
                return cls(options, argument, list(remaining), class_path)
            option, equals, value = argument.partition("=")
            options.append(option)
            if option in _OPTIONS_WITH_VALUE and not equals:
                value = next(remaining, "")
            if option in (*_CLASS_PATH_OPTIONS, "-Djava.class.path"):
                class_path = value
        return cls(options, None, [], class_path)


class Jar(NamedTuple):
    """A jar's metadata. A jar that is missing, or is not a zip file, keeps the defaults."""

    path: Path
    contains_palmetto: bool = False
    main_class: str | None = None
    version: str | None = None

    @classmethod
    def read(cls, path: Path) -> "Jar":
        try:
            with zipfile.ZipFile(path) as jar:
                contains_palmetto = any(name.startswith(_PACKAGE) for name in jar.namelist())
                return cls(
                    path,
                    contains_palmetto,
                    _read_property(jar, _MANIFEST, "Main-Class"),
                    _read_property(jar, _POM, "version"),
                )
        except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
            return cls(path)


def find_palmetto_jars(call: JavaCommand) -> list[Jar] | None:
    """Return the jars that may be Palmetto's, or None if the call is to another program."""
    if call.target and "-jar" in call.options:
        jar = Jar.read(Path(call.target))
        # Some other programs bundle Palmetto as a library.
        runs_palmetto = jar.contains_palmetto and jar.main_class in (None, _MAIN_CLASS)
        return [jar] if runs_palmetto or _has_palmetto_arguments(call.arguments, jar) else None
    if call.target is None or call.target.replace("/", ".") != _MAIN_CLASS:
        return None
    paths = [
        path
        for entry in map(Path, call.class_path.split(os.pathsep))
        for path in (sorted(entry.parent.glob("*.[jJ][aA][rR]")) if entry.name == "*" else [entry])
    ]
    jars = [Jar.read(path) for path in paths]
    return [jar for jar in jars if jar.contains_palmetto] or [
        jar for jar in jars if "palmetto" in jar.path.name.lower()
    ]


def detect_release(jars: list[Jar]) -> str:
    """Return the single release that `jars` identify, or raise `InputError`: a default could change the scores."""
    versions = {
        version for jar in jars for version in ([jar.version] if jar.version else _parse_filename_versions(jar.path))
    }
    # `RELEASES` is keyed by the versions of Java Palmetto that can be reproduced, "0.1.0" to "0.1.5".
    if len(versions) == 1 and versions <= RELEASES.keys():
        return versions.pop()
    source = ", ".join(str(jar.path) for jar in jars) or "the class path"
    detail = f" (it says {' and '.join(sorted(versions))})" if versions else ""
    raise InputError(
        f"Cannot tell which Palmetto release {source} is{detail}, and C_V and C_A depend on that. Name it with "
        f"`palmetto exec --compat RELEASE` or {COMPAT_VARIABLE}: one of {', '.join(RELEASES)}."
    )


def _parse_filename_versions(path: Path) -> list[str]:
    """Return the versions in the file name, with any snapshot suffix. A symlink's target takes precedence."""
    names = (os.path.basename(os.path.realpath(path)), path.name)
    # `0.1.5` in `palmetto-0.1.5-exec.jar`.
    candidates = (re.findall(r"\d+(?:\.\d+){2,}(?:-SNAPSHOT)?", name, re.IGNORECASE) for name in names)
    return next(filter(None, candidates), [])


def _read_property(jar: zipfile.ZipFile, member: str, key: str) -> str | None:
    """Return the value of the line `key: value` or `key=value` in the jar's file `member`, if there is one."""
    if member not in jar.namelist():
        return None
    with jar.open(member) as file:
        match = re.search(
            rf"^{key}[ \t]*[:=][ \t]*(\S+)", file.read(_MAX_METADATA_BYTES).decode("latin-1"), re.MULTILINE
        )
    return match[1] if match else None


def _has_palmetto_arguments(arguments: list[str], jar: Jar) -> bool:
    """Return whether the arguments are those that Palmetto takes: an index, a measure and a file."""
    from ..api.index import open_index

    if len(arguments) != 3:
        return False
    try:
        # This and `open_index` are called only to validate: they raise `PalmettoError` for an unknown measure or index.
        get_canonical_name(arguments[1])
        # Java could not run a missing or empty jar. Handle the call even if a path is wrong, to report that error.
        if jar.main_class is None:
            return True
        open_index(arguments[0])
    except PalmettoError:
        return False
    return os.path.exists(arguments[2])
