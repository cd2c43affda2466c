"""What a corpus gives to the indexer: blocks of text, and a count of the bad records that were skipped.

A record is one input row as a line of text. A bad record is one that cannot be decoded or parsed.
"""

from dataclasses import dataclass, field

BLOCK_BYTES = 1 << 20
INNER_SPACE = "␣"
"""Replaces ASCII white space inside a token of a token list."""
_MAX_EXAMPLES = 5


@dataclass(frozen=True)
class Block:
    """About `BLOCK_BYTES` of valid UTF-8 in which each record, empty ones too, ends with one line feed.

    A long record continues in the next block; it is split only after ASCII white space.
    """

    data: bytes
    progress: int = 0
    """How much of `Corpus.size` has been read since the last block."""
    is_tokenized: bool = False
    """The records are tokens joined by spaces: they skip the tokenizer, and an empty record is still a document."""
    fields: dict[int, bytes] = field(default_factory=dict)
    """Each record's encoded id and metadata, if any, by its offset. `len(data)` is the next block's start."""


@dataclass
class SkippedRecords:
    """The number of bad records that `skip_bad` skipped, and the first error messages."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, examples: list[str], count: int = 1) -> None:
        self.count += count
        self.examples = (self.examples + examples)[:_MAX_EXAMPLES]


def describe_empty_corpus(has_documents: bool, skipped: SkippedRecords) -> str:
    """Return the error message for a corpus that has no tokens."""
    if skipped.count:
        cause = f"{skipped.count:,} records were skipped as bad. The first: {skipped.examples[0]}"
    elif has_documents:
        cause = "its documents have no tokens, only punctuation or stop words. Check the file and the analysis options."
    else:
        cause = "the corpus is empty. Give text with one document per line."
    return f"nothing to index: {cause}"
