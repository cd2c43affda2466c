"""Scripts that are written without spaces between words: Chinese, Japanese, Thai, Lao, Burmese and Khmer."""

import operator
import re
from typing import NamedTuple

from ..errors import import_extra

_HAN_AND_HIRAGANA = "\u3005-\u3007\u3041-\u309f\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
_SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"
_VARIATION_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_LETTERS = _HAN_AND_HIRAGANA + _KATAKANA + _SOUTHEAST_ASIAN
UNSPACED_RUN = re.compile(f"([{_LETTERS}][{_LETTERS}{_VARIATION_SELECTORS}]*)")
"""Consecutive letters of these scripts."""
# Few single words are this long. Katakana does not count, because it spells long foreign words.
_SEVERAL_WORDS = re.compile(f"(?:[{_HAN_AND_HIRAGANA}][{_KATAKANA}]*+){{5}}|[{_SOUTHEAST_ASIAN}]{{15}}")
# Three or more words with only commas, semicolons or bars between them, such as `river,lake,water`.
_JOINED_BY_COMMAS = re.compile(r"(?<!\S)(?:[^\W\d][\w'-]*+[,;|]){2}\S++")
# A link or a user name, such as `https://t.co/x` or `@name`.
_URL_OR_HANDLE = re.compile(rb"(?:https?://|@)[!-~]*+")
_MIN_JOINED_BYTES = 200
_SAMPLE_COUNT = 16
_SAMPLE_BYTES = 512


def insert_word_spaces(text: str) -> str:
    """Return `text` with a space on both sides of each word that ICU's dictionaries find in these scripts."""
    parts = UNSPACED_RUN.split(text)
    if len(parts) > 1:
        # One call serves all runs. ICU loads its dictionary at the first Han word, and until then would break a run
        # that starts with the mark ー in another way.
        breaker = import_extra("icu4py.breakers", "icu").WordBreaker("\n".join(["漢字", *parts[1::2], ""]), "en")
        parts[1::2] = " ".join(breaker).split("\n")[1:-1]
    return "".join(parts)


class SpacingStatistics(NamedTuple):
    """How much of a corpus lacks spaces between its words."""

    unspaced_bytes: int = 0
    all_bytes: int = 0
    joined_bytes: int = 0
    """In runs such as `river,lake,water`, which stay whole as `1,000` does."""

    def add_counts(self, other: "SpacingStatistics") -> "SpacingStatistics":
        """Return the field-wise sum of both statistics."""
        return SpacingStatistics(*map(operator.add, self, other))

    @classmethod
    def from_text(cls, text: bytes, tokenizer: str) -> "SpacingStatistics":
        """Estimate the byte counts from evenly spaced samples of `text`, which is UTF-8."""
        starts = range(0, len(text), max(_SAMPLE_BYTES, len(text) // _SAMPLE_COUNT))
        # In posts from social media, links and names can outweigh the prose.
        sample = _URL_OR_HANDLE.sub(b"", b"".join(text[start : start + _SAMPLE_BYTES] for start in starts))
        prose = sample.decode(errors="ignore")
        unspaced = (
            [] if tokenizer == "icu" or prose.isascii() else filter(_SEVERAL_WORDS.search, UNSPACED_RUN.findall(prose))
        )
        # Only the default tokenizer is checked. Counting the separators first avoids a slow search on normal prose.
        may_be_joined = tokenizer == "unicode" and 4 * sum(map(prose.count, ",;|")) > prose.count(" ")
        joined = _JOINED_BY_COMMAS.findall(prose) if may_be_joined else []
        sizes = [len("".join(runs).encode()) * len(text) // max(1, len(sample)) for runs in (unspaced, joined)]
        return cls(sizes[0], len(text), sizes[1])

    @property
    def error_message(self) -> str | None:
        """The error message if most of the corpus lacks spaces between words, else None."""
        if self.joined_bytes > max(_MIN_JOINED_BYTES, self.all_bytes / 2) > self.unspaced_bytes:
            return (
                "most of this text has commas or bars between its words but no spaces, as in river,lake,water, so "
                "whole lists would become single terms. Put spaces there, or read a table's column with --field."
            )
        if 2 * self.unspaced_bytes <= self.all_bytes:
            return None
        return (
            "most of this text has no spaces between its words, as in Chinese, Japanese or Thai, so whole clauses "
            "would become single terms. Use --tokenizer icu (tokenizer='icu'), or put spaces "
            "between the words with a segmenter of your own."
        )
