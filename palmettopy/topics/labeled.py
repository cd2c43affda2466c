"""Parsers for text in which a label, or a blank line, starts each topic.

A parser returns None if the file does not have its format, so that the next parser can try. `TopicFile.lines` maps
line numbers to the non-blank lines, and `Topics.read_as` tells the user which format was recognized.
"""

import re
from itertools import chain, groupby
from typing import NamedTuple

from index_builder.utils.tables import MAX_TITLE_LINES, NUMBER, WHITESPACE, is_sequential

from .collection import Topics
from .topic_file import TopicFile
from .words import split_word_lists

# A list marker: `- `, `* `, `1. ` or `1) `.
_BULLET = re.compile(r"^(?:[-+*•]|\d++[.)]) ")
# A topic's name before its words: `Sports: ` or `**Sports** - `, but not a weighted word such as `game: 0.3`.
_NAME = r"(?:\*\*(?=[^*]++\*\*)|\*?)(?P<id>[^:：,;\t*]{1,60}+)(?:\**+(?::\**+\s|：)|\*\* [-–—] )(?!\W*0\.\d++(?!\*))"
# A name after a label, as in `1. Sports: game, team` or `1. Sports - game, team`.
_INLINE_NAME = re.compile(rf"^(?:{_NAME}|[^,:*]{{1,60}} [-–—] (?=[^,]++, ))")
# The start of the line that has a topic's words: `Top words:`, `Keywords:`, or `Highest Prob:` from R's stm.
_WORDS_FIELD = re.compile(r"[-*• ]*+(?:(?:top )?(?:key ?)?(?:words?|terms)|highest prob)\**+[:：]\**+", re.IGNORECASE)
# A separator line such as `-----`, or a lone `|`.
_HORIZONTAL_RULE = re.compile(r"[-=*_]{3,}|\|")
# `game: 0.3` or `game, 0.3`; `game (0.3)`; `game 0.3`. Group 1 is the word.
_WEIGHTED_WORDS = [re.compile(rf"^(.+?){separator}{NUMBER}\)?$") for separator in (r"[:,]\s*+", r"\s*+\(", r"\s++")]
# The IDs at which a numbering can start. BERTopic gives -1 to its outliers.
_FIRST_IDS = (-1, 0, 1)


class _Label(NamedTuple):
    """A syntax for the start of a topic."""

    pattern: str
    """Has a group `id`, and ends where the words begin."""
    description: str = "labelled topics"
    """The template for `Topics.read_as`, which is formatted with the ids."""
    min_count: int = 2
    """The fewest labels in a file. A word such as `note:` or `2.` may start a plain line, so one is rarely enough."""
    is_explicit: bool = False
    """Whether it cannot be a word, so that a line that does not fit is an error even if few lines have a label."""
    is_consecutive: bool = False
    """Whether every line must have one, with consecutive ids, because any number may be a word."""


class _Section(NamedTuple):
    """A label, the text after it on its line, and the lines up to the next label, by line number."""

    line_number: int
    id: str
    text: str
    lines: dict[int, str]


# `Topic 3`, `Cluster #3` or `Top words for topic 3`, after any Markdown or logging prefix, with a `(remark)` if any.
_TOPIC_NUMBER = r"""(?xi)
    (?:.{0,60}?INFO\W{1,3}(?:gensim[\w.]++:)?|[-=*#|•\s]*+) (?:.{0,30}?words\ (?:of|for|in)\ |\d++\.\ \**)?
    (?:topic|cluster|主题|主題|トピック)[\s_#:-]{0,4}? (?P<id>-1|\d{1,9})(?:st|nd|rd|th)?\b(?!\.\d)
    (?:\ top\ words)? (?:\ ?\([^()]*+\))? [ *]*+"""
_MALLET_FORMAT = "MALLET's topic keys: an id, a number and the words"
_BARE_ID_FORMAT = "a topic on each line, after its id ({}, {})"
_TOPIC_LABEL = _Label(_TOPIC_NUMBER + r"(?:[-–—=:：.|>]++\**+|$|(?<=\ )(?=[^,;]))", is_explicit=True)
# `3.`, `3)`, `3:` or `3 (120):`.
_NUMBER_LABEL = _Label(r"[-*#| ]*?(?P<id>-1|\d{1,9})(?:(?:(?: \(\d++\))? ?:|[.)])(?:\s|$)|[：．、](?!\d))")
# A line that is only `## Sports`, `**Sports**` or `Sports:`.
_HEADING_LABEL = _Label(r"(?:#++ |(?=\*\*.*\*\*:?$|[^,:]*+:$))\**+(?P<id>[^*:]++)[*:]*+$", is_explicit=True)
# By precedence.
_LABELS = (
    # `3 0.25 game team`, separated by tabs, and then by spaces.
    _Label(rf"(?P<id>\d++)\t(?:{NUMBER}|\d++,\d++|NaN|NA|n/a)?(?:\t(?!.*\t)|$)", _MALLET_FORMAT, min_count=1),
    _Label(r"(?P<id>\d{1,3})\s++\d++[.,]\d++(?:E-\d++)? (?!.*\t)", _MALLET_FORMAT, min_count=1, is_consecutive=True),
    _TOPIC_LABEL,
    # `Topic 3:` is unambiguous even as the only label.
    _Label(_TOPIC_NUMBER + r"(?:[:：]\**+|$)", min_count=1, is_explicit=True),
    _NUMBER_LABEL,
    _HEADING_LABEL,
    _Label(rf"(?:[-+*•] )?{_NAME}"),
    # `3 game team`, with a tab after the ID, and then with a space.
    _Label(r"(?P<id>-1|\d{1,9})\t(?!.*\t)", _BARE_ID_FORMAT),
    _Label(r"(?P<id>-1|\d{1,9})(?: |$)", _BARE_ID_FORMAT, is_consecutive=True),
)


def is_numbered_label(line: str) -> bool:
    """Return whether `line` starts like `Topic 3` or `3.`."""
    return any(re.match(label.pattern, line) for label in (_TOPIC_LABEL, _NUMBER_LABEL))


def parse_labeled(file: TopicFile) -> Topics | None:
    """Parse topics that each start with a label. The words follow on the same line, or on the lines below."""
    lines = {number: line for number, line in file.lines.items() if not _HORIZONTAL_RULE.fullmatch(line)}
    for label in _LABELS:
        sections = _split_sections(lines, label)
        ids = [section.id for section in sections]
        # `is_sequential` tests for consecutive integers that start at one of `_FIRST_IDS`.
        if len(ids) < label.min_count or (label.is_consecutive and not is_sequential(sorted(ids, key=int), _FIRST_IDS)):
            continue
        start = sections[0].line_number
        title_lines = [number for number in lines if number < start]
        unlabeled_lines = [number for section in sections for number in section.lines]
        # The line above the first label may be a topic without one, unless its form or the first id shows otherwise.
        above = lines.get(start - 1, "")
        is_title = len(ids) > 1 and (not above or above.endswith(":") or label is _HEADING_LABEL)
        if title_lines and (len(title_lines) > MAX_TITLE_LINES or not (is_title or _is_first_id(ids[0], above))):
            unlabeled_lines = title_lines
        elif not (label.is_consecutive and unlabeled_lines) and (word_lists := _parse_sections(sections)):
            # `describe_titles` gives a warning for each line above `start`, since those lines are skipped.
            return Topics(word_lists, ids, file.describe_titles(start), read_as=label.description.format(*ids))
        # The file has this syntax but does not follow it throughout, so another parser would misread it.
        if label.is_explicit or len(ids) * 2 > len(lines):
            raise file.make_line_error(unlabeled_lines[0], "has no label, unlike the other topics")
    return None


def parse_paragraphs(file: TopicFile) -> Topics | None:
    """Parse a word per line, with a blank line between topics."""
    blocks = [list(lines) for has_text, lines in groupby(map(str.strip, file.text.split("\n")), bool) if has_text]
    if len(blocks) < 2 or min(map(len, blocks)) < 2:
        return None
    # An unbulleted line above a bulleted list is its name.
    blocks = [block[not _BULLET.match(block[0]) and all(map(_BULLET.match, block[1:])) :] for block in blocks]
    word_lists = _parse_blocks(blocks)
    if not word_lists or all(" " in word for word in chain(*word_lists)):
        return None
    return Topics(word_lists, read_as="a word on each line, a blank line between topics")


def strip_bullets(lines: list[str]) -> list[str]:
    """Remove each line's bullet or list number, if all have one."""
    return [_BULLET.sub("", line) for line in lines] if all(map(_BULLET.match, lines)) else lines


def _is_first_id(topic_id: str, line_above: str) -> bool:
    """Return whether the numbering starts at `topic_id`, so that `line_above` cannot be a malformed topic 0."""
    return topic_id in ("-1", "0") or (topic_id == "1" and not re.search(r"\b0\W", line_above))


def _split_sections(lines: dict[int, str], label: _Label) -> list[_Section]:
    """Start a section at each line that matches `label`. Lines above the first one are omitted."""
    pattern = re.compile(label.pattern)
    sections: list[_Section] = []
    for number, line in lines.items():
        if match := pattern.match(line):
            if label is _HEADING_LABEL and len(sections) == 1 and not sections[0].lines:
                sections.clear()  # A heading directly above the first topic's is the file's title.
            sections.append(_Section(number, match["id"], line[match.end() :].strip(WHITESPACE), {}))
        elif sections:
            sections[-1].lines[number] = line
    return sections


def _parse_sections(sections: list[_Section]) -> list[list[str]] | None:
    """Return each section's words, or None if its lines may be topics of their own."""
    texts = [section.text for section in sections]
    blocks = [[line for line in section.lines.values() if not _WORDS_FIELD.fullmatch(line)] for section in sections]
    if not any(blocks):
        # `split_word_lists` splits each text into words, in one syntax that all share: weights, delimiters or spaces.
        has_names = all(map(_INLINE_NAME.match, texts))
        return split_word_lists(_INLINE_NAME.sub("", text) if has_names else text for text in texts)
    fields = [[line[match.end() :] for line in block if (match := _WORDS_FIELD.match(line))] for block in blocks]
    if all(len(values) == 1 for values in fields):
        return split_word_lists(chain(*fields))
    # The text after a label is the topic's name only if a bulleted or a comma-separated list follows it.
    has_lists = all(block and (_BULLET.match(block[0]) or ", " in block[0]) for block in blocks)
    if any(texts) and (not has_lists or "," in "".join(texts)):
        return None
    return _parse_blocks(blocks)


def _parse_blocks(blocks: list[list[str]]) -> list[list[str]] | None:
    """Parse a block of lines per topic: a word per line, or one list. Return None if the lines may be topics."""
    is_bulleted = all(map(_BULLET.match, chain(*blocks)))
    items = list(map(strip_bullets, blocks)) if is_bulleted else blocks
    is_one_list = max(map(len, blocks)) == 1 or all(block[0].endswith((",", "+")) for block in blocks if block)
    for pattern in _WEIGHTED_WORDS:
        if all(map(pattern.fullmatch, chain(*items))):
            word_lists = [[pattern.sub(r"\1", item) for item in block] for block in items]
            if not is_one_list or " " not in "".join(chain(*word_lists)):
                return word_lists
    if is_one_list:
        return split_word_lists(map(" ".join, items))
    # Unbulleted lines of several words may be phrases, wrapped lists or whole topics, so most must be one word.
    is_word = [" " not in line for line in chain(*blocks)]
    return items if is_bulleted or sum(is_word) * 2 > len(is_word) else None
