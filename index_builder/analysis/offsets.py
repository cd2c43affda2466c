"""Map token positions to character offsets, by analyzing a document's text again.

The index has no offsets, and Whoosh's would refer to the normalized text. Like the indexer, this module analyzes each
string between ASCII white space on its own.
"""

import bisect
import itertools
import re
from collections.abc import Iterator

from . import Analysis

# Matches a string between ASCII white space, such as `(river),`.
_STRING = re.compile(r"\S+", re.ASCII)
# Batch size in strings: amortizes the analyzer's calls, and little text after the last position is analyzed.
_STRING_BATCH_SIZE = 256


def locate_tokens(analysis: Analysis, text: str, is_tokenized: bool, positions: range) -> list[tuple[int, int]]:
    """Return the (start, stop) offsets in `text` of the tokens at `positions`, as far as it has them.

    With `is_tokenized`, `text` is a token list that is joined by spaces, and skips the tokenizer.
    """
    offsets = []
    position = 0
    for string, tokens, terms in _analyze_strings(analysis, text, is_tokenized):
        term_count = len(_STRING.findall(terms))
        if position + term_count > positions.start:
            selection = slice(max(0, positions.start - position), positions.stop - position)
            for start, stop in _locate_in_string(analysis, string[0], _STRING.findall(tokens), selection):
                offsets.append((string.start() + start, string.start() + stop))
        position += term_count
        if position >= positions.stop:
            break
    return offsets


def _analyze_strings(analysis: Analysis, text: str, is_tokenized: bool) -> Iterator[tuple[re.Match[str], str, str]]:
    """Yield each string of `text`, with its tokens and its terms, which are both separated by spaces."""
    for strings in itertools.batched(_STRING.finditer(text), _STRING_BATCH_SIZE, strict=False):
        lines = "\n".join(string[0] for string in strings)
        # `tokenize_lines` separates tokens by spaces, and `filter_tokens` converts them to terms, removing stop words.
        # Both keep every line feed.
        tokens = lines if is_tokenized else analysis.tokenize_lines(lines)
        yield from zip(strings, tokens.split("\n"), analysis.filter_tokens(tokens).split("\n"), strict=True)


def _locate_in_string(analysis: Analysis, string: str, tokens: list[str], selection: slice) -> Iterator[list[int]]:
    """Yield the start and stop offsets in `string` of the `selection` of those `tokens` that the filters keep."""
    # With `keep_case`, this applies only the tokenizer's Unicode normalization, which can change a string's length.
    normalize = Analysis(analysis.tokenizer, keep_case=True).normalize_tokens
    normalized = normalize(string)
    spans = []
    stop = 0
    for token, term in zip(map(normalize, tokens), analysis.filter_tokens("\n".join(tokens)).split("\n"), strict=False):
        start = normalized.index(token, stop)
        stop = start + len(token)
        if term:
            spans.append((start, stop))

    def convert_offset(offset: int) -> int:
        """Return the length of the longest prefix of `string` that normalizes to at most `offset` characters."""
        return bisect.bisect(range(1, len(string) + 1), offset, key=lambda length: len(normalize(string[:length])))

    for span in spans[selection]:
        yield list(span if normalized == string else map(convert_offset, span))
