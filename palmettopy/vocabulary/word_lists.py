"""The result types of `Index.vocabulary` and `Index.related`."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from index_builder.analysis import Analysis
from index_builder.errors import format_count

from ..coherence.provenance import IndexIdentity, Provenance
from ..rendering.report import ExportableReport
from ..rendering.table import DEFAULT_WIDTH, Table, escape_controls, to_json_number

_MAX_PREVIEW_WORDS = 20


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Vocabulary(ExportableReport, Sequence[str]):
    """The result of `Index.vocabulary`: a sequence of terms, most frequent first. A slice is a `Vocabulary` too.

    Attributes:
        words: The terms, as a list. An index that stems or lemmatizes has stems or lemmas.
        counts: The number of occurrences of each term.
        documents: The document frequency of each term.
        identity: The index's path, fingerprint, sources and size.
        analysis: The analysis chain of that index.
        notes: Remarks and warnings about the result.

    >>> words = index.vocabulary(top=3)
    >>> words[0], len(words), bool(words.counts[0] >= words.counts[1] >= words.documents[1])
    ('the', 3, True)
    """

    words: list[str]
    counts: NDArray[np.int64]
    documents: NDArray[np.int64]
    identity: IndexIdentity
    analysis: Analysis
    notes: list[str]

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Vocabulary": ...
    def __getitem__(self, index: int | slice) -> "str | Vocabulary":
        if not isinstance(index, slice):
            return self.words[index]
        return dataclasses.replace(
            self, words=self.words[index], counts=self.counts[index], documents=self.documents[index]
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._word_set

    @property
    def source(self) -> str:
        """The path of the index."""
        return self.identity.name

    @cached_property
    def _word_set(self) -> frozenset[str]:
        return frozenset(self.words)

    def records(self) -> Table:
        """Return a row for each word."""
        rows = zip(self.words, self.counts.tolist(), self.documents.tolist(), strict=True)
        return Table(["word", "count", "documents"], list(rows))

    def to_dict(self) -> dict[str, Any]:
        """Return the data that `--format json` prints."""
        table = self.records()
        words = [dict(zip(table.header, row, strict=True)) for row in table.rows]
        return {"words": words, "notes": self.notes, **self.identity.to_dict()}

    def text(self, *, details: bool = False, width: int = DEFAULT_WIDTH) -> str:
        """Return the whole table, as the command prints it."""
        return self.records().to_text()

    def _get_caption(self) -> str:
        prefix = f"The first {_MAX_PREVIEW_WORDS} of " if len(self) > _MAX_PREVIEW_WORDS else ""
        return f"{prefix}{format_count(len(self), 'word')} of {self.identity}."

    def _format_preview(self) -> str:
        return f"{self._build_preview_table().to_text()}\n{escape_controls(self._get_caption())}"

    def _build_preview_table(self) -> Table:
        return self[:_MAX_PREVIEW_WORDS].records()


class RelatedWord(NamedTuple):
    """A word and its mean pair score with the query words."""

    word: str
    value: float


class Related(ExportableReport, list[RelatedWord]):
    """The result of `Index.related`: a list of (word, value) pairs, best first.

    Attributes:
        words: The query words that are in the index. Each value is a mean over them.
        provenance: The index, the compatibility mode and the measure's settings.
        notes: Remarks and warnings about the result.

    >>> related = index.related("river lake", top=3)
    >>> len(dict(related)), related[0].value >= related[1].value
    (3, True)
    """

    def __init__(self, pairs: list[RelatedWord], words: list[str], provenance: Provenance, notes: list[str]) -> None:
        super().__init__(pairs)
        self.words = words
        self.provenance = provenance
        self.notes = notes

    def table(self) -> Table:
        return Table(["word", *self.provenance.measures], self)

    def records(self) -> Table:
        """Return a row for each word, with its value and provenance."""
        columns = self.provenance.to_columns()
        return Table([*self.table().header, *columns], [[*row, *columns.values()] for row in self])

    def to_dict(self) -> dict[str, Any]:
        """Return the data that `--format json` prints."""
        related = [{"word": word, "value": to_json_number(value)} for word, value in self]
        return {"words": self.words, "related": related, "notes": self.notes, **self.provenance.to_dict()}

    def footer(self) -> list[str]:
        value = "the mean score" if len(self.words) > 1 else "the score"
        return [
            f"Each value is {value} of the word paired with: {', '.join(self.words)}.",
            self.provenance.format_summary(),
        ]

    def _list_settings(self) -> list[str]:
        return self.provenance.list_settings()
