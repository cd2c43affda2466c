"""The result of `Index.find_passages`: the text behind a topic's score."""

import dataclasses
import html
import itertools
import re
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

from ..rendering.report import ExportableReport
from ..rendering.table import DEFAULT_WIDTH, Cell, Table, escape_controls, wrap_paragraph

_WHITESPACE = re.compile(r"\s+")


class Match(NamedTuple):
    """An occurrence of a topic's word, and the position of its first token in the document."""

    word: str
    position: int


@dataclasses.dataclass(frozen=True)
class Passage:
    """A window of one document.

    Attributes:
        document: The document's row number in the corpus, from 0, as in `Index.documents_with`.
        id: The document's id, if the index has ids.
        metadata: The document's metadata fields.
        words: The topic's words that occur in the passage, in the topic's order.
        start, stop: The passage's token positions in the document, from 0 and without `stop`.
        document_length: The number of tokens in the document.
        matches: Each occurrence of those words, in text order.
        text: The passage as the corpus has it, or None if the index does not store text.
        highlights: The (start, stop) offsets in `text` of each of `matches`, in code points.
    """

    document: int
    id: str | None
    metadata: dict[str, str]
    words: list[str]
    start: int
    stop: int
    document_length: int
    matches: list[Match]
    text: str | None
    highlights: list[tuple[int, int]]

    def to_dict(self) -> dict[str, Any]:
        """Return plain data for JSON."""
        matches = [match._asdict() for match in self.matches]
        return dataclasses.asdict(self) | {"matches": matches, "highlights": list(map(list, self.highlights))}

    def describe_source(self) -> str:
        """Return the document's id or number, its metadata and the matched words."""
        name = f"Document {self.document}" if self.id is None else self.id
        metadata = ", ".join(f"{field}: {value}" for field, value in self.metadata.items())
        return f"{name}{f' ({metadata})' if metadata else ''} has {', '.join(self.words)}"

    def split_text(self) -> list[str]:
        """Return the text on one line, unescaped, as alternating plain and highlighted parts. An ellipsis marks a cut.

        The first and the last part are plain. Without stored text, the only part lists the matches' positions.
        """
        if self.text is None:
            return ["Positions: " + ", ".join(f"{word} {position}" for word, position in self.matches)]
        # Phrases can overlap other matches, so the boundaries are those of the highlights' union.
        boundaries: list[int] = []
        for start, stop in sorted(self.highlights):
            if boundaries and start <= boundaries[-1]:
                boundaries[-1] = max(boundaries[-1], stop)
            else:
                boundaries += [start, stop]
        spans = itertools.pairwise([0, *boundaries, len(self.text)])
        parts = [_WHITESPACE.sub(" ", self.text[start:stop]) for start, stop in spans]
        if self.start:
            parts[0] = f"…{parts[0]}"
        if self.stop < self.document_length:
            parts[-1] += "…"
        return parts

    def _format_quotation(self, highlight_template: str, escape: Callable[[str], str]) -> str:
        parts = list(map(escape, self.split_text()))
        parts[1::2] = map(highlight_template.format, parts[1::2])
        return "".join(parts)

    def to_text(self, label: str, width: int, ansi: bool = False) -> str:
        """Return the source after `label`, and the indented text. With `ansi`, matches are bold instead of `**so**`."""
        quotation = self._format_quotation("\x1b[1m{}\x1b[0m" if ansi else "**{}**", escape_controls)
        lines = textwrap.wrap(quotation, width - 4, break_long_words=False, break_on_hyphens=False)
        return "\n    ".join([wrap_paragraph([label, f"{self.describe_source()}:"], width), *lines])

    def to_html(self, label: str) -> str:
        """Return the source after `label`, and the text with `<mark>` elements."""
        source = html.escape(escape_controls(f"{label} {self.describe_source()}:"))
        quotation = self._format_quotation("<mark>{}</mark>", lambda text: html.escape(escape_controls(text)))
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{source}</p><blockquote>{quotation}</blockquote></div>'


class Passages(ExportableReport, list[Passage]):
    """The result of `Index.find_passages`: a list of passages, each a `Passage`, best first.

    Attributes:
        words: The topic's words that were searched for. Of several with the same term, only the first is listed.
        window: The window size in tokens.
        source: The name of the index.
        conditions: The conditions that selected the searched documents.
        notes: Remarks and warnings about the result.

    >>> passages = index.find_passages("river lake water", top=2, warn=False)
    >>> len(passages), passages[0].words
    (2, ['river', 'lake', 'water'])
    """

    def __init__(
        self,
        passages: list[Passage],
        words: list[str],
        window: int,
        source: str,
        conditions: tuple[str, ...],
        notes: list[str],
    ) -> None:
        super().__init__(passages)
        self.words = words
        self.window = window
        self.source = source
        self.conditions = conditions
        self.notes = notes

    def records(self) -> Table:
        """Return a row for each passage. The metadata's columns have a prefix, so that any field name is allowed."""
        fields = list(dict.fromkeys(field for passage in self for field in passage.metadata))
        rows: list[list[Cell]] = [
            [
                passage.document,
                passage.id,
                *map(passage.metadata.get, fields),
                ", ".join(passage.words),
                passage.start,
                passage.stop,
                passage.text and _WHITESPACE.sub(" ", passage.text),
            ]
            for passage in self
        ]
        metadata_columns = [f"metadata.{field}" for field in fields]
        return Table(["document", "id", *metadata_columns, "words", "start", "stop", "text"], rows)

    def to_dict(self) -> dict[str, Any]:
        """Return the data that `--format json` prints."""
        passages = [passage.to_dict() for passage in self]
        return {
            "passages": passages,
            "words": self.words,
            "window": self.window,
            "notes": self.notes,
            "index": self.source,
            **({"where": " and ".join(self.conditions)} if self.conditions else {}),
        }

    def text(self, *, details: bool = False, width: int = DEFAULT_WIDTH, ansi: bool = False) -> str:
        """Return the passages as the command prints them. With `ansi`, the matches are in the terminal's bold type."""
        return "\n\n".join(passage.to_text(f"{rank}.", width, ansi) for rank, passage in enumerate(self, 1))

    def _repr_html_(self) -> str:
        passages = [passage.to_html(f"{rank}.") for rank, passage in enumerate(self, 1)]
        return "".join([*passages, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])
