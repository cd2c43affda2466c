"""Run a command with our `java` shim first on its PATH.

This implements `palmetto exec`. The shim is a shell script that emulates calls to Java Palmetto, and passes other calls
to the real Java. `compat` is the release to reproduce; if None, it is taken from the environment or the jar.
"""

import contextlib
import hashlib
import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from index_builder.errors import InputError
from index_builder.utils.atomic_write import write_atomically
from index_builder.utils.cache_directory import get_cache_directory

from ..coherence.compat_modes import COMPAT_VARIABLE

SHIM_DIRECTORY_PREFIX = "palmetto-java-"


def run_with_shim(command: Sequence[str], compat: str | None) -> NoReturn:
    """Replace this process with `command`, so that the exit status and signals are the command's."""
    if os.name != "posix":
        raise InputError(
            "palmetto exec needs Linux, macOS or WSL. Here, replace `java -jar JAR` by "
            "`palmetto-jar --compat RELEASE`. Name the jar's release, because C_V and C_A differ between releases."
        )
    if not command[0]:
        raise InputError("The command's name is empty. Give a script, as in: palmetto exec -- python evaluate.py")
    shim_directory = _install_script(_generate_script(compat))
    environment = {**os.environ, "PATH": os.pathsep.join([str(shim_directory), *os.get_exec_path()])}
    if compat:
        # The script may also score through `Palmetto` or `palmetto-jar`.
        environment[COMPAT_VARIABLE] = compat
    exec_command(command, environment)


def exec_command(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Replace this process. If that fails, exit as a shell does: 127 for a missing command, otherwise 126."""
    # Python ignores these signals, and the command would inherit that.
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signal_number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except OSError as error:
        hint = "Check its name, or put its interpreter first, as in `python script.py` or `sh script.sh`."
        print(f"Error: Cannot run {command[0]}: {error.strerror}. {hint}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def _generate_script(compat: str | None) -> bytes:
    """Return the shim. It embeds the interpreter and `sys.path`, as the command may change the environment."""
    modules = [os.path.abspath(entry) for entry in sys.path]
    # `java` is the shim's entry point: it reads the `java` command line from `sys.argv`.
    program = f"import sys; sys.path[:] = {modules!a}; from palmettopy.cli.jar import java; java({compat!a})"
    return os.fsencode(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-E", "-c", program])} "$@"\n')


def _install_script(script: bytes) -> Path:
    """Return a directory with `script` as `java`. It is kept, because background jobs may outlive the command."""
    cache = get_cache_directory()
    with contextlib.suppress(OSError):
        directory = cache / f"{SHIM_DIRECTORY_PREFIX}{hashlib.sha256(script).hexdigest()[:16]}"
        directory.mkdir(parents=True, exist_ok=True)
        if _write_script(script, directory):
            return directory
    directory = Path(tempfile.mkdtemp(prefix=SHIM_DIRECTORY_PREFIX))
    if _write_script(script, directory):
        return directory
    raise InputError(f"{cache} and {directory.parent} do not allow executables. Set TMPDIR to a directory that does.")


def _write_script(script: bytes, directory: Path) -> bool:
    """Write the script, which other commands may be running now. Return whether it can be run through PATH."""
    with write_atomically(directory / "java") as (temporary_path,):
        temporary_path.write_bytes(script)
        temporary_path.chmod(0o700)
    return os.access(directory / "java", os.X_OK) and os.pathsep not in str(directory)
