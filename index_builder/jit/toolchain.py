"""Identify the installed numba and llvmlite without importing numba, and select the backend that is safe with them.

The "object" backend loads cached object files without numba, and relies on private interfaces. "numba" uses numba's
documented interface, and "checked" adds bounds checks to that.
"""

import functools
import importlib.util
import os
import re
from pathlib import Path
from typing import Any

from ..errors import make_unknown_name_error

TESTED_VERSIONS = {"numba": "0.68", "llvmlite": "0.50"}
"""The feature releases with which the tests of the object backend have passed."""
_BACKENDS = ("numba", "checked")


@functools.cache
def select_backend() -> str:
    """Return "object", "numba" or "checked". The environment variable `PALMETTO_JIT` can request the last two."""
    if requested := os.environ.get("PALMETTO_JIT"):
        if requested not in _BACKENDS:
            raise make_unknown_name_error("value of PALMETTO_JIT", requested, _BACKENDS)
        return requested
    is_tested = all(read_version(package).startswith(f"{release}.") for package, release in TESTED_VERSIONS.items())
    return "object" if is_tested else "numba"


@functools.cache
def read_version(package: str) -> str:
    """Return the version in the package's `_version.py`, or "" if it has none. `importlib.metadata` loads slowly."""
    spec: Any = importlib.util.find_spec(package)
    path = Path(spec.origin).with_name("_version.py")
    # Matches `"version": "0.68.0"` and `version = '0.68.0'`.
    match = path.is_file() and re.search(r"""version["']?\s*[:=]\s*["'](\d[^"']*)""", path.read_text("utf-8"))
    return match[1] if match else ""
