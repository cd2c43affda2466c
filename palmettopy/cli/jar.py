"""`palmetto-jar`, and the `java` shim of `palmetto exec`. Scripts start these once per topic, so they avoid click."""

import getopt
import os
import sys

from index_builder.errors import InputError
from index_builder.utils.progress import has_terminal

from ..coherence.compat_modes import COMPAT_VARIABLE, LATEST_RELEASE, RELEASES
from ..coherence.named_measures import PALMETTO_MEASURES
from .output import print_stderr, run_as_command

_USAGE = "Usage: palmetto-jar [--compat RELEASE] INDEX MEASURE TOPICS"
_HELP = f"""{_USAGE}

  Take the arguments of Java Palmetto's jar, and print what it prints.

  INDEX    Java Palmetto's index or one of ours, or `default`
  MEASURE  {", ".join(PALMETTO_MEASURES)} or c_v2, in any letter case
  TOPICS   a file with a topic on each line, and spaces between its words

Options:
  --compat RELEASE  The release to reproduce: {", ".join(RELEASES)}.
                    [env var: {COMPAT_VARIABLE}; default: {LATEST_RELEASE}]
  -h, --help        Show this message and exit."""


def main() -> None:
    """Run `palmetto-jar`."""
    run_as_command(_run_jar)


def java(compat: str | None) -> None:
    """Run a `java` command under `palmetto exec --compat COMPAT`. Installed shims import this function by name."""
    # The real Java must get the environment as it was before `run_as_command` added to it.
    environment = dict(os.environ)
    run_as_command(lambda: _run_java(compat or environment.get(COMPAT_VARIABLE), environment))


def _run_jar() -> None:
    try:
        options, arguments = getopt.gnu_getopt(sys.argv[1:], "h", ["help", "compat="])
    except getopt.GetoptError as error:
        raise InputError(f"{error}.\n{_USAGE}") from error
    values = dict(options)
    if "-h" in values or "--help" in values:
        print(_HELP)
        return
    if len(arguments) > 3:
        raise InputError(f"Too many arguments: {len(arguments)}, not 3. Does a path with spaces lack quotes?\n{_USAGE}")
    _print_scores(arguments, values.get("--compat", os.environ.get(COMPAT_VARIABLE) or None))


def _run_java(compat: str | None, environment: dict[str, str]) -> None:
    from ..compat.java_command import JavaCommand, detect_release, find_palmetto_jars

    call = JavaCommand.parse(sys.argv[1:])
    jars = find_palmetto_jars(call)
    if jars is None:
        from ..compat.java_delegation import delegate_to_java

        delegate_to_java(sys.argv[1:], environment)
    # The jar ignores further arguments.
    _print_scores(call.arguments[:3], compat or detect_release(jars))


def _print_scores(arguments: list[str], compat: str | None) -> None:
    """Print the jar's output for `arguments`, which are INDEX, MEASURE and TOPICS."""
    if len(arguments) < 3:
        raise InputError(f"Palmetto needs an index, a measure and a file of topics.\n{_USAGE}")
    from ..compat.jar_io import emulate_jar

    index, measure, topics = arguments
    notes = emulate_jar(index, measure, topics, compat)
    if has_terminal():
        print_stderr("\n".join(notes))
