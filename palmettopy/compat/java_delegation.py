"""Delegate the `java` shim's calls that are not Palmetto's to the real Java.

The shim is the script named `java` that `palmetto exec` puts first on PATH, to emulate Java Palmetto.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from .java_command import JavaCommand
from .java_shim import SHIM_DIRECTORY_PREFIX, exec_command

_VERSION_OPTIONS = {"-version", "--version"}
# Scripts look for a number in quotes on the first line.
_VERSION = 'java version "1.8.0"\nThis is not Java: palmetto exec answers calls to Palmetto in its place.'


def delegate_to_java(argv: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Replace this process with the real Java. Without one, only a version query succeeds."""
    call = JavaCommand.parse(argv)
    java = _find_real_java()
    is_version_query = not _VERSION_OPTIONS.isdisjoint(call.options)
    # macOS has a `java` that fails when no Java is installed.
    if is_version_query and (not java or subprocess.run([java, "-version"], capture_output=True).returncode):
        print(_VERSION, file=sys.stdout if "--version" in call.options else sys.stderr)
        sys.exit(0)
    if java:
        exec_command([java, *argv], environment)
    print(
        f"Error: java {' '.join(argv)}: there is no Java on PATH, and palmetto exec answers only for Palmetto. If "
        "this is a call to Palmetto, check that its arguments are an index, a measure and a file of topics.",
        file=sys.stderr,
    )
    sys.exit(127)


def _find_real_java() -> str | None:
    """Return the first `java` on PATH that is not a shim. Nested `palmetto exec` calls add several shims."""
    for directory in os.get_exec_path():
        java = shutil.which("java", path=directory or os.curdir)
        if java and not Path(java).resolve().parent.name.startswith(SHIM_DIRECTORY_PREFIX):
            return os.path.abspath(java)
    return None
