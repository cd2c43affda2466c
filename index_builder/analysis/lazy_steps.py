"""Deferred import of `steps`, so that commands that analyze no text do not import Whoosh."""

import functools
import warnings
from types import ModuleType


@functools.cache
def import_steps() -> ModuleType:
    """Import `steps`, suppressing the `SyntaxWarning`s that compiling Whoosh emits."""
    with warnings.catch_warnings(action="ignore"):
        from . import steps
    return steps
