"""Stop reading a corpus after its first documents.

Each input row arrives as one line of UTF-8, in fragments: byte strings with several lines or a part of one. A
`TokenRecord` fragment holds token lists, and a `FieldRecord` holds a row's id and metadata.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from .fields import FieldRecord
from .records import TokenRecord


@dataclass
class DocumentLimit:
    """Counts documents as an index does: a text that `is_blank` is not one, but an empty token list is."""

    limit: int | None
    is_blank: Callable[[str], bool]
    document_count: int = 0

    def truncate_records(self, fragments: Iterable[bytes]) -> Iterator[bytes]:
        """Yield `fragments` up to the end of the last document within the limit."""
        if self.limit is None:
            yield from fragments
            return
        is_document = False
        for fragment in fragments:
            is_tokenized = isinstance(fragment, TokenRecord)
            end = 0
            for line in () if isinstance(fragment, FieldRecord) else fragment.splitlines(keepends=True):
                end += len(line)
                is_document = is_document or is_tokenized or not self.is_blank(line.decode())
                if line.endswith(b"\n"):
                    self.document_count += is_document
                    is_document = False
                    if self.document_count == self.limit:
                        yield type(fragment)(fragment[:end])
                        return
            yield fragment
