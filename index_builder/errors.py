"""The errors that users can fix. Commands print them as one message, without a traceback."""

import difflib
import importlib.util
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from types import ModuleType


class PalmettoError(Exception):
    """An error in the user's input. The message names the file, the line and the fix.

    >>> issubclass(palmettopy.InputError, palmettopy.PalmettoError)
    True
    """


class InputError(PalmettoError, ValueError):
    """A corpus, topic, option or other input cannot be used as it is.

    >>> index.score([["river", "lake"]], topn=0)
    Traceback (most recent call last):
    index_builder.errors.InputError: The number of top words must be a whole number of 1 or more, not 0.
    """


class BadIndexError(PalmettoError, ValueError):
    """A path holds no index, a corrupt one, or one that this release cannot read.

    >>> palmettopy.open_index("corpus.txt")
    Traceback (most recent call last):
    index_builder.errors.BadIndexError: ...
    """


class MissingFileError(PalmettoError, FileNotFoundError):
    """A path that the user named does not exist."""


class OutputExistsError(PalmettoError, FileExistsError):
    """Writing would replace something that the user did not ask to replace."""


class MissingExtraError(PalmettoError, ImportError):
    """A feature needs an optional dependency."""


class BrokenExtraError(PalmettoError, ImportError):
    """An optional dependency is installed, but importing it fails."""


class PalmettoWarning(UserWarning):
    """The result follows its definition, but may not mean what you expect. This silences such warnings:

    >>> with warnings.catch_warnings(action="ignore", category=palmettopy.PalmettoWarning):
    ...     score = index.coherence(["river", "lake", "absent"])
    """


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun, such as `1 topic` or `1,200 topics`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def make_unknown_name_error(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not among `choices`. It suggests the closest choice."""
    names = list(choices)
    closest = difflib.get_close_matches(str(name).lower(), names, n=1)
    suggestion = f" Did you mean {closest[0]!r}?" if closest else ""
    return InputError(f"Unknown {kind} {name!r}.{suggestion} Choose from: {', '.join(names)}.")


def validate_integer(name: str, value: object, minimum: int) -> int:
    """Return `value` as an int of at least `minimum`, or raise an InputError that begins with `name`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of {minimum} or more, not {value!r}.")
    return int(value)


_collected_warnings: ContextVar[list[str] | None] = ContextVar("collected", default=None)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Collect this thread's `warn_user` messages. `warnings.catch_warnings` would affect every thread."""
    messages: list[str] = []
    token = _collected_warnings.set(messages)
    try:
        yield messages
    finally:
        _collected_warnings.reset(token)


def warn_user(message: str) -> None:
    """Issue a `PalmettoWarning` that points at the user's line, however deep in our packages the caller is."""
    if (messages := _collected_warnings.get()) is not None:
        messages.append(message)
        return
    stack_level = 1
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("palmettopy", "index_builder"):
        stack_level = stack_level + 1
        frame = frame.f_back
    warnings.warn(message, PalmettoWarning, stacklevel=stack_level)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        if importlib.util.find_spec(package) is not None:
            raise BrokenExtraError(
                f"{package} is installed, but importing {module} failed: {error}. Repair or upgrade that installation."
            ) from error
        raise MissingExtraError(
            f"This needs {package}, which comes with the extra '{extra}'. In the palmettopy checkout, "
            f"run: pip install '.[{extra}]', or from its git URL: pip install 'palmettopy[{extra}] @ git+URL'. "
            "(The name palmettopy on PyPI is the old web client.)"
        ) from error
