"""Parsers for text with a topic on each line and no labels, where only its form distinguishes a title from a topic.

`TopicFile.lines` maps line numbers to the non-blank lines. `typed` is each topic's words as the user spelled them, and
`Topics.read_as` tells the user which format was recognized.

`TopicFile.lines` maps line numbers to the non-blank lines. `typed` is a list of words for each topic, in their original
case, and `Topics.read_as` tells the user which format was recognized.
"""

import re
from collections.abc import Sequence
from itertools import takewhile
from statistics import mode

from .collection import Topics
from .delimited import parse_other_table
from .labeled import parse_paragraphs, strip_bullets
from .tables import Role, get_role
from .topic_file import TopicFile
from .words import COMMA_SPLITTERS, apply_splitters, split_plain, split_word_lists

# In a shorter file, lines may have the same number of words by coincidence.
_MIN_LONG_FILE_LINES = 4
# A line that ends in a colon, or starts with `# ` or `// `.
_MARKED_TITLE = re.compile(r".*[\w)]:|(?:#++|//) .*")


def parse_plain(file: TopicFile) -> Topics:
    """Split each line at white space, as Java Palmetto does."""
    return Topics(list(map(split_plain, file.lines.values())), read_as="plain, a topic on each line")


def parse_commas(file: TopicFile) -> Topics | None:
    """Split each line at a delimiter. Quotes and numbers have no special meaning."""
    # The first delimiter (comma, semicolon, bar or tab) that fits all lines applies. None means that none fits.
    typed = apply_splitters(list(file.lines.values()), COMMA_SPLITTERS)
    return Topics(typed, read_as="a topic on each line, with separators between words") if typed else None


def parse_lines(file: TopicFile) -> Topics:
    """Parse a word list per line, in any syntax that all lines share."""
    lines = list(file.lines.values())
    typed = split_word_lists(strip_bullets(lines) if len(lines) > 1 else lines)
    syntax = "plain" if typed == list(map(split_plain, lines)) else "word lists"
    return Topics(typed, read_as=f"{syntax}, a topic on each line")


def parse_unlabeled(file: TopicFile) -> Topics:
    """Parse a grid, paragraphs or lines, below any marked titles. This fallback accepts any text."""
    titles = list(takewhile(_is_marked_title, list(file.lines.values())[:-1]))
    numbers = list(file.lines)
    notes = file.describe_titles(numbers[len(titles)])
    if titles:
        last_number = numbers[len(titles) - 1]
        if titles[-1].count(" ") == file.lines.get(last_number + 1, "").count(" ") > 0:
            raise file.make_line_error(last_number, "may be a title or a topic")
        file = TopicFile("\n".join("" if line.strip() in titles else line for line in file.text.split("\n")))
    # The first two return None unless the file has delimited cells, or blocks of words between blank lines.
    topics = parse_other_table(file) or parse_paragraphs(file) or parse_lines(file)
    topics.notes += notes
    if len(topics) == len(file.lines):
        # These lines stay topics, but the user is warned about them.
        topics.possible_titles = _find_possible_titles(file, list(map(len, topics.typed)))
    return topics


def _is_marked_title(line: str) -> bool:
    """Return whether `line` is a comment, ends with a colon, or is the name of a single column of word lists."""
    # `Role.WORD_LIST` is the role of a column name such as `keywords` or `top_words`.
    return bool(_MARKED_TITLE.fullmatch(line)) or (line.isidentifier() and get_role(line) is Role.WORD_LIST)


def _find_possible_titles(file: TopicFile, lengths: list[int]) -> list[int]:
    """Return the index of the first and of the last line, if it alone differs from a feature that most lines share.

    The features are the number of words (`lengths`), the letter case, and whether another line is adjacent. Raise
    `InputError` if a line differs in several of them, or if headings of one word recur.
    """
    numbers = list(file.lines)
    if lengths[0] == 1 < lengths.count(1) < lengths.count(mode(lengths)):
        raise file.make_line_error(numbers[0], "and other lines of one word may divide it into several models")
    cases = [line.lower() == line for line in file.lines.values()]
    spacings = [number - 1 in file.lines or number + 1 in file.lines for number in numbers]
    is_long_file = len(numbers) >= _MIN_LONG_FILE_LINES
    indices = []
    for index in (0, len(numbers) - 1):
        is_odd_length = is_long_file and _is_outlier(lengths[index], lengths)
        odd_style_count = _is_outlier(cases[index], cases) + _is_outlier(spacings[index], spacings)
        if is_long_file and is_odd_length + odd_style_count > 1:
            raise file.make_line_error(numbers[index], "differs in form from all topics, as a title or a remark does")
        if odd_style_count or (is_odd_length and index == 0):  # A model's last topic is often its shortest.
            indices.append(index)
    return indices


def _is_outlier(value: object, values: Sequence[object]) -> bool:
    return values.count(value) == 1 and values.count(mode(values)) * 2 > max(2, len(values))
