"""Allocate a word-by-word matrix in memory or in a `.npy` file, after checking that it fits."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, OutputExistsError
from index_builder.utils.atomic_write import write_atomically
from index_builder.utils.memory import get_available_memory

from ..rendering.table import escape_controls

FilePath = str | os.PathLike[str]
ArrayOpener = Callable[[], NDArray[Any]]
"""Returns the writable matrix. A file is mapped again by each call, so that earlier pages can be released."""


class MatrixPaths(NamedTuple):
    """The path of a matrix, and those of its two sidecar files."""

    array: Path
    words: Path
    settings: Path

    @classmethod
    def from_path(cls, path: FilePath) -> "MatrixPaths":
        if (array := Path(path)).suffix != ".npy":
            raise InputError(f"{path}: the name of a matrix file must end in .npy.")
        return cls(array, array.with_suffix(".words.txt"), array.with_suffix(".settings.json"))


@contextlib.contextmanager
def allocate_matrix(
    words: list[str], dtype: np.dtype[Any], working_bytes: int, path: FilePath | None, settings: dict[str, Any]
) -> Iterator[ArrayOpener]:
    """Allocate an uninitialized square matrix, in memory if `path` is None. Raise `InputError` if it does not fit.

    `working_bytes` is the additional memory that filling the matrix takes. The files appear only if the `with` block
    succeeds. `settings` is serialized after the block, which may update it.
    """
    shape = (len(words), len(words))
    size = len(words) ** 2 * dtype.itemsize
    requirement = f"A matrix of {len(words):,} words takes {_format_size(size)} as {dtype}"
    hint = "use fewer words" + (" or --dtype float32 (dtype='float32')" if dtype == np.float64 else "")
    memory = get_available_memory()
    if memory is not None and working_bytes + (size if path is None else 0) > memory:
        hint = "Use fewer words" if working_bytes > memory else f"Give index.matrix a path, or {hint}"
        raise InputError(
            f"{requirement}, counting takes another {_format_size(working_bytes)} of memory, and only "
            f"{_format_size(memory)} is free. {hint}."
        )
    if path is None:
        array = np.empty(shape, dtype)
        yield lambda: array
        return

    paths = MatrixPaths.from_path(path)
    _check_sidecar_files(paths)
    # Yields a temporary path for each of `paths`, and renames them when the block succeeds.
    with write_atomically(*paths) as (array_path, words_path, settings_path):
        # Measured inside the block, after `write_atomically` has deleted what a killed run left.
        if size > (free := shutil.disk_usage(array_path.parent).free):
            raise InputError(
                f"{requirement}, and {array_path.parent} has {_format_size(free)} free. Free some space, or {hint}."
            )
        np.lib.format.open_memmap(array_path, "w+", dtype, shape)
        # Writing to a mapped sparse file on a full disk raises SIGBUS, so its blocks are reserved first.
        if hasattr(os, "posix_fallocate"):
            with array_path.open("r+b") as file:
                os.posix_fallocate(file.fileno(), 0, array_path.stat().st_size)
        yield lambda: np.asarray(np.load(array_path, "r+"))
        words_path.write_text("".join(escape_controls(word) + "\n" for word in words), "utf-8", newline="\n")
        settings_path.write_text(json.dumps(settings, indent=1) + "\n", "utf-8")


def _check_sidecar_files(paths: MatrixPaths) -> None:
    """Raise an error if a sidecar file exists and is not an earlier matrix's, since the user did not name it."""
    content = paths.settings.read_bytes() if paths.settings.is_file() else b""
    # The settings file of every matrix has these two JSON keys.
    if b'"entries":' in content and b'"compat":' in content:
        return
    for file in (paths.words, paths.settings):
        if file.exists():
            raise OutputExistsError(f"Writing {paths.array} would replace {file}. Move it, or choose another name.")


def _format_size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
