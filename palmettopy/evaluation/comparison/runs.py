"""A run is one training of a topic model. Runs with the same key are the seeds of one table row."""

import math
import os
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any

from ...topics import Topics

KeyValue = str | int | float | None
Key = dict[str, KeyValue]


@dataclass(frozen=True, eq=False)
class Run:
    """One training of a topic model, for `compare`. Runs with the same key make one row of the table.

    Args:
        topics: A fitted model, word lists, a topic file, or anything else that `Index.score` takes.
        key: The fields that identify the row, such as `{"model": "lda", "k": 50}`. A string is the model's name.
        seed: The identifier of this run within its row.
        vocabulary: The words of a matrix's columns, or of a model that does not store its own.
        documents: Each document's topic proportions or cluster, for the metrics that need `labels`.

    >>> run = palmettopy.Run([["river", "lake"], ["game", "team"]], {"model": "lda", "k": 2}, seed=0)
    >>> run.name
    'model=lda, k=2, seed=0'
    """

    topics: Any
    key: Mapping[str, Any] | str
    seed: KeyValue = None
    _: KW_ONLY
    vocabulary: Any = None
    documents: Any = None

    @property
    def fields(self) -> Key:
        """The key, with its values converted to built-in numbers and strings."""
        key = self.key if isinstance(self.key, Mapping) else {"model": self.key}
        return {str(field): convert_key_value(value) for field, value in key.items()}

    @property
    def name(self) -> str:
        """The name in messages: the path of the topic file, or else the key and the seed."""
        if is_path(self.topics):
            return os.fspath(self.topics)
        return format_key(self.fields if self.seed is None else self.fields | {"seed": self.seed})


@dataclass(eq=False)
class LoadedRun:
    """A run whose topics have been read. `clusters` is its `ClusterScores`, if a metric needs them."""

    source: Run
    name: str
    key: Key
    seed: KeyValue
    topics: Topics
    clusters: Any = None

    @property
    def median_length(self) -> int:
        """The median number of words in the topics that are not empty."""
        return statistics.median_high(len(words) for words in self.topics.typed if words)

    @property
    def requested_k(self) -> KeyValue:
        """The key's field `k`: the number of topics that the model was asked for, or a word such as `auto`."""
        return self.key.get("k", self.key.get("K"))


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def list_sources(source: Any) -> list[Any]:
    """Return the items of an iterable, or a list of `source` alone if it is a path or is not iterable."""
    return list(source) if isinstance(source, Iterable) and not is_path(source) else [source]


def convert_key_value(value: Any) -> KeyValue:
    """Convert a finite number to `int` or `float`, and any other value except None to `str`."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return int(value) if isinstance(value, Integral) else float(value)
    return None if value is None else str(value)


def format_key(key: Mapping[str, object]) -> str:
    """Return text such as "model=lda, k=50", without the fields that are None."""
    return ", ".join(f"{field}={value}" for field, value in key.items() if value is not None)


def find_varying_fields(keys: Sequence[Key]) -> list[str]:
    return [field for field in keys[0] if len({key[field] for key in keys}) > 1]


def group_by_key(runs: Iterable[LoadedRun]) -> list[list[LoadedRun]]:
    """Return the runs of each row, in order of first appearance."""
    groups: dict[tuple[object, ...], list[LoadedRun]] = {}
    for run in runs:
        groups.setdefault(tuple(run.key.values()), []).append(run)
    return list(groups.values())
