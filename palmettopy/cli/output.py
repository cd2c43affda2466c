"""Commands print results on standard output, and notes, warnings and errors on standard error."""

import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from index_builder.errors import PalmettoError
from index_builder.utils.addresses import redact_url
from index_builder.utils.limits import translate_limit_errors

from ..rendering.table import DEFAULT_WIDTH, escape_controls


def run_as_command(action: Callable[[], object]) -> None:
    """Run `action` as the process's main function. A `PalmettoError` or `OSError` becomes one message and status 1."""
    # No command multiplies large matrices, and starting BLAS's threads would slow every one of them.
    # `exec` is the exception, since the user's script inherits its environment.
    if sys.argv[1:2] != ["exec"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Garbage collection over the libraries' objects, mostly at exit, would take a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if sys.stdin is None:
        sys.stdin = io.TextIOWrapper(io.BytesIO())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: print_stderr(f"Warning: {message}")
    try:
        with translate_limit_errors("finish the command"):
            action()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Redirect stdout so that the flush at exit cannot fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except (PalmettoError, OSError) as error:
        print_stderr(f"Error: {_redact_url_arguments(_format_error(error))}")
        sys.exit(1)


def _format_error(error: Exception) -> str:
    """Return the message of `error`, without the errno prefix of an `OSError`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else error.strerror
    return str(error)


def _redact_url_arguments(message: str) -> str:
    """Remove the credentials of the command line's URLs from `message`, which may quote one as a missing file."""
    for url in (argument for argument in sys.argv[1:] if "://" in argument):
        # As a path, a URL loses one of its two slashes.
        message = message.replace(url, redact_url(url)).replace(os.path.normpath(url), redact_url(url))
    return message


def print_stderr(message: str) -> None:
    """Print `message` with control characters escaped, except line breaks."""
    print("\n".join(map(escape_controls, message.split("\n"))), file=sys.stderr)


def print_result(result: Any, output_format: str, details: bool = False, **formatters: Callable[[], str]) -> None:
    """Print a result as a table, CSV or JSON, and then its notes. `formatters` add or override formats by name."""
    if output_format in formatters:
        print(formatters[output_format]().removesuffix("\n"))
    elif output_format == "json":
        print_json(result.to_dict())
    elif output_format == "csv":
        print(result.records().to_csv(), end="")
    else:
        print(result.text(details=details, width=get_table_width()))
    print_notes(result.notes)


def get_table_width() -> int:
    """Return the terminal's width in columns, but at least `DEFAULT_WIDTH`."""
    return (
        max(DEFAULT_WIDTH, os.get_terminal_size(sys.stdout.fileno()).columns) if sys.stdout.isatty() else DEFAULT_WIDTH
    )


def print_notes(notes: Iterable[str]) -> None:
    # Flushing puts the notes last when both streams go to one file.
    sys.stdout.flush()
    for note in notes:
        print_stderr(f"Note: {note}")


def print_json(data: Any) -> None:
    import json

    text = json.dumps(data, ensure_ascii=False, allow_nan=False)
    # `json` escapes only the C0 control characters, but a terminal also interprets DEL and the C1 controls.
    print(re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", text))
