"""Decode a topic file to the text that the page edits, and replace one word in that text.

`topics[i]` is a topic's lower-cased words, and `topics.typed[i]` the same words in their original case.
"""

import contextlib
import csv
import io
import json
import re
from collections.abc import Callable, Iterator

from index_builder.errors import InputError
from index_builder.utils.lowercase import lowercase_like_java
from index_builder.utils.tables import WORKBOOK_MAGIC, read_workbook
from index_builder.utils.text_files import decode_text

from ..counting.threads import raise_if_cancelled
from ..topics import Topics

_MAX_EDIT_ATTEMPTS = 30


def decode_topic_file(content: bytes) -> str:
    """Return a file's content as text. A workbook becomes CSV."""
    if not content.startswith(WORKBOOK_MAGIC):
        return decode_text(content)
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(read_workbook(content)[1].values())
    return buffer.getvalue()


def replace_topic_word(text: str, parse: Callable[[str], Topics], topic_index: int, old: str, new: str) -> str:
    """Return `text` with `new` instead of the first `old` in one topic. If the topic has `new`, swap the two."""
    topics = parse(text)
    words = topics[topic_index] if topic_index < len(topics) else []
    if lowercase_like_java(old) not in words:
        raise InputError(f"That topic no longer has the word {old!r}. Score the topics again.")
    typed_words = topics.typed[topic_index]
    word_index = typed_words.index(old) if old in typed_words else words.index(lowercase_like_java(old))
    if lowercase_like_java(new) in words[word_index + 1 :]:
        text = _set_word(
            text, parse, topic_index, words.index(lowercase_like_java(new), word_index + 1), typed_words[word_index]
        )
    return _set_word(text, parse, topic_index, word_index, new)


def _set_word(text: str, parse: Callable[[str], Topics], topic_index: int, word_index: int, new: str) -> str:
    """Generate and test: return the first candidate edit that parses to the expected topics, whatever the format."""
    topics = parse(text)
    expected = list(map(list, topics.typed))
    old = expected[topic_index][word_index]
    expected[topic_index][word_index] = new
    preceding_count = sum(words.count(old) for words in topics.typed[:topic_index])
    for candidate in _generate_edits(text, old, new, preceding_count, topics.ids, expected):
        raise_if_cancelled()
        with contextlib.suppress(InputError):
            parsed = parse(candidate)
            if parsed.ids == topics.ids and parsed.typed == expected:
                return candidate
    raise InputError(f"Topics in this format cannot hold {new!r}. Edit them by hand, or leave out --topics-format.")


def _generate_edits(
    text: str, old: str, new: str, preceding_count: int, ids: list[str], expected: list[list[str]]
) -> Iterator[str]:
    """Yield in-place edits of `text`, and then `expected` in increasingly expressive formats."""
    matches = list(re.finditer(rf"(?<!\w){re.escape(old)}(?!\w)", text))
    # Most formats list the topics in order, so start after the occurrences of `old` in the preceding topics.
    for match in [*matches[preceding_count:], *matches[:preceding_count]][:_MAX_EDIT_ATTEMPTS]:
        yield text[: match.start()] + new + text[match.end() :]
    yield "\n".join(map(", ".join, expected))
    yield "\n".join(f"{topic_id}: {', '.join(words)}" for topic_id, words in zip(ids, expected, strict=True))
    yield json.dumps(dict(zip(ids, expected, strict=True)), ensure_ascii=False, indent=1)
