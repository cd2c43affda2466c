"""Detect the syntax of an unsupported format in parsed words, so that it is refused instead of scored.

Vocabularies contain tokens such as `c++`, `1,000`, `said,` and `<td link=`, so a single token is never evidence.
Syntax is a pattern that spans a whole topic, or that occurs in every topic.
"""

import re
import reprlib

from index_builder.errors import InputError

from .topic_file import TopicFile

# Only the start of each topic is searched, since some patterns take quadratic time.
_MAX_WORDS = 30
_MAX_CHARACTERS = 1000
# The patterns match from the start of a topic whose words are joined by spaces. Keys go into the error message.
_IN_ANY_TOPIC = {
    # `river, lake, fresh water`
    "separators": r"(?:(?:[^, ]++ ){0,2}[^, ]+[,;] ){2,}+(?:[^, ]++(?: |$)){1,3}$",
    # `0.3*river + 0.2*lake`, or `river(0.3) lake(0.2)`
    "weights": r".*\d\*\S++ \+ -?\d|(?:[^ (]++\(\d?\.\d++\),?(?: |$)){2,}+$",
    # Three words joined by U+00A0
    "no-break spaces": r"(?:.* )?[^ \xa0]*+\xa0[^ \xa0]++\xa0",
    # `2024-01-31 12:00`, `INFO:`, `perplexity = 7.5` or `-----`
    "log text": r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d|(?:INFO|DEBUG|WARNING) ?:|.*\w ?[:=] -?\d++\.\d++$|[-=*_]{3,}+$",
}
_IN_EVERY_TOPIC = {
    # `river 0:12 3:5`
    "MALLET's word-topic counts, not its --output-topic-keys,": r"\S++(?: \d++:\d++)++$",
    # `river lake 0.35`, or only decimal numbers
    "weights or scores": r"(?:.* )?-?0\.\d\d|(?:-?\d\.\d\S*+ ?)++$",
    # `river 12 lake 7`, `river lake 120` or `river:12`
    "counts or weights": r"(?:[^\d ]++ [\d.]++%?(?: |$))++$|.* \d{1,3}$|.*[^\W\d][:=/]-?\d",
    # `3 river lake`, `a) river lake` or `Topic3 river lake`
    "an id or a count": r"\d{1,3}%?(?: |$)|[a-zA-Z][.)] |[A-Z][a-z]*+\d++ [^A-Z\d]++$",
    # `river (lake)` or `'river' 'lake'`
    "brackets or quotes": r""".*(?:[(\[{][^)\]}]++[)\]}](?!\w)|(?<!\S)b?(["'`*])\**+\w[^"'`*]*+\1(?!\w))""",
    # An HTML end tag, an ANSI escape sequence, or the end of a LaTeX table row
    "tags": r".*(?:</\w++>|\x1b\[|\\\\$)",
    # `water - river lake`, or `river;lake;shore`
    "separators": r"(?:\S++ ){1,3}[-–—=>→·&/,;]++ |.*\w[,;|] ?\w[^,;|]*+[,;|]",
}


def check_markup(file: TopicFile, topics: list[list[str]]) -> None:
    """Raise `InputError` if the word lists `topics`, which were parsed from `file`, still contain syntax."""
    texts = [" ".join(words[:_MAX_WORDS])[:_MAX_CHARACTERS] for words in topics]
    for kind, pattern in _IN_EVERY_TOPIC.items():
        if len(texts) > 1 and all(map(re.compile(pattern).match, texts)):
            _reject_unless_quoted(file, topics[0], kind)
    for words, text in zip(topics, texts, strict=True):
        if not text.replace(" ", "").isalnum():
            for kind, pattern in _IN_ANY_TOPIC.items():
                if re.match(pattern, text):
                    _reject_unless_quoted(file, words, kind)


def _reject_unless_quoted(file: TopicFile, words: list[str], kind: str) -> None:
    """Raise `InputError` about syntax of `kind`, unless `file` quotes each of `words`, which makes them literal."""
    if all(f'"{word}"' in file.text or repr(word) in file.text for word in words):
        return
    # `file.lines` maps line numbers to the non-blank lines.
    locations = (f"line {number}" for number, line in file.lines.items() if all(word in line for word in words))
    raise InputError(
        f"{next(locations, 'a topic')} has {kind} among its words: {reprlib.repr(words)}. Correct it; for phrases, put "
        "commas between the words of every line. To keep these words as they are, use --topics-format plain or commas."
    )
