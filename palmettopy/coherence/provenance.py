"""`Provenance`: the index, mode and settings that produced a result, in each form that results print.

A mode (`compat`) is the tool whose scores are reproduced: palmettopy, gensim or a release of Java Palmetto. A window is
fitted if scoring reduced it to suit the index's document lengths.
"""

import os
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from index_builder.errors import format_count
from index_builder.stores.origins import Origin
from index_builder.stores.protocol import Store
from index_builder.utils.home_directory import abbreviate_home

from .. import __version__
from ..counting.totals import count_documents, count_tokens
from ..rendering.messages import join_names
from .compat_modes import NATIVE_MODE, CompatMode
from .measure import Measure
from .named_measures import NAMED_MEASURES, NATIVE_MEASURES
from .options import Options

_MAX_LISTED_NAMES = 3
_MAX_LISTED_ORIGINS = 10


class IndexIdentity(NamedTuple):
    """What identifies an index in a paper: its name, its fingerprint, its sources and its size."""

    name: str
    """The path or URL, or the corpus's name if no index was kept."""
    fingerprint: str | None
    """A hash of the index's content, or None if no index was kept."""
    origins: Sequence[Origin]
    """The input of each build that went into the index."""
    document_count: int
    token_count: int | None
    conditions: Sequence[str]
    """The conditions that selected the documents, if they are a subset. The counts are then those of the subset."""

    @classmethod
    def from_store(cls, store: Store) -> "IndexIdentity":
        counts = (count_documents(store), count_tokens(store))
        return cls(store.name, store.fingerprint, store.origins, *counts, store.conditions)

    def list_sources(self) -> list[str]:
        """Return a description of the input of each build that went into the index, in document order."""
        return list(map(_describe_origin, self.origins))

    def format_sources(self) -> str:
        """Return `list_sources` as one line of bounded length."""
        return join_names(self.list_sources(), "; ", _MAX_LISTED_ORIGINS)

    def to_dict(self) -> dict[str, Any]:
        """Return plain data for JSON."""
        return {
            "index": abbreviate_home(self.name),
            "index_fingerprint": self.fingerprint,
            "index_sources": self.format_sources() or None,
            "index_documents": self.document_count,
            "index_tokens": self.token_count,
            **({"where": " and ".join(self.conditions)} if self.conditions else {}),
        }

    def format_name(self) -> str:
        """Return the last component of the name, with the conditions."""
        return os.path.basename(self.name) + (f" where {' and '.join(self.conditions)}" if self.conditions else "")

    def __str__(self) -> str:
        fingerprint = f", fingerprint {self.fingerprint}" if self.fingerprint else ""
        return f"{self.format_name()} ({format_count(self.document_count, 'document')}{fingerprint})"


def _describe_origin(origin: Origin) -> str:
    """Return the names of the sources, and each fact without which they would suggest other documents."""
    parts = [join_names(origin.sources, limit=_MAX_LISTED_NAMES)]
    # `limit` is the build's `--limit`, or None. If the build reached it, the sources may have more documents.
    if origin.limit == origin.documents:
        parts.append(f"the first {format_count(origin.documents, 'document')}")
    if origin.skipped:
        parts.append(f"without {format_count(origin.skipped, 'bad record')}")
    # The URL of a Wikipedia dump has its date.
    if urls := [url for url in origin.downloads if url not in origin.sources]:
        parts.append(f"downloaded from {join_names(urls, limit=1)}")
    return ", ".join(parts)


class TopicLength(NamedTuple):
    """The number of words in the shortest and in the longest scored topic. Every measure depends on it."""

    minimum: int
    maximum: int

    @classmethod
    def from_topics(cls, topics: Iterable[Sized]) -> "TopicLength":
        lengths = set(map(len, topics))
        return cls(min(lengths, default=0), max(lengths, default=0))

    def __str__(self) -> str:
        longest = format_count(self.maximum, "word")
        return longest if self.minimum == self.maximum else f"{self.minimum:,} to {longest}"


@dataclass(frozen=True)
class Provenance:
    """Everything that determines a result's numbers."""

    identity: IndexIdentity
    analysis: str | None
    """The index's text analysis, if it records one."""
    mode: CompatMode
    measures: dict[str, Measure]
    """The resolved measures by label, each with the window, the minimum count and the rules that were applied."""
    options: Options
    """The measures and options as they were requested."""
    topic_length: TopicLength | None = None
    """None for results that score word pairs and not topics."""

    @property
    def index(self) -> str:
        """The index's path or URL."""
        return self.identity.name

    def format_summary(self) -> str:
        """Return the sentence under a table: the mode, the index and the topic length."""
        length = f", with {self.topic_length} per topic" if self.topic_length else ""
        return f"{self.describe_mode()} on {self.identity}{length}."

    def describe_mode(self) -> str:
        """Return the mode's tool, with each fitted window and each deviation that the labels do not show."""
        min_count = self.options.min_count
        remarks = [] if min_count is None else [f"with a minimum count of {min_count:,}"]
        for label, measure in self.measures.items():
            requested = self.options.measures[label]
            # `NATIVE_MEASURES` and `NATIVE_MODE` are palmettopy's own. `NAMED_MEASURES` has all predefined measures.
            if label in NATIVE_MEASURES and self.mode is not NATIVE_MODE:
                remarks.append(f"{label} is ours")
            elif label in NAMED_MEASURES and requested != replace(
                Measure.parse(label, self.mode.name), min_count=requested.min_count
            ):
                remarks.append(f"{label} has other settings")
            if label in NATIVE_MEASURES or measure.window != requested.window:
                remarks.append(f"{label} window {measure.window}")
        return f"{self.mode.tool}'s numbers" + (f" ({'; '.join(remarks)})" if remarks else "")

    def list_settings(self) -> list[str]:
        """Return a line for the index and the options, and one for each measure."""
        common = ", ".join(f"{name}={value}" for name, value in self._get_common_fields().items() if value)
        return [common, *(f"{label}: {measure}" for label, measure in self.measures.items())]

    def to_dict(self, *labels: str) -> dict[str, Any]:
        """Return plain data for JSON, with the settings of the measures in `labels`, or else of all."""
        settings = {label: self.measures[label].to_settings() for label in labels or self.measures}
        return self._get_common_fields() | {"measures": settings}

    def to_columns(self) -> dict[str, Any]:
        """Return the cells that every CSV row repeats, so that a copied row still identifies its source."""
        return {
            **{f"{label}_min_count": measure.min_count for label, measure in self.measures.items()},
            **self._get_common_fields(),
            **{f"{label}_settings": str(measure) for label, measure in self.measures.items()},
        }

    def _get_common_fields(self) -> dict[str, Any]:
        min_length, max_length = self.topic_length or (None, None)
        return {
            **self.identity.to_dict(),
            "compat": self.mode.name,
            "analysis": self.analysis,
            "topn": self.options.topn,
            "min_topic_length": min_length,
            "max_topic_length": max_length,
            "lemmatize": self.options.lemmatize,
            "phrase_separator": self.options.phrase_separator,
            "stemmed": self.options.stemmed,
            "palmettopy": __version__,
        }
