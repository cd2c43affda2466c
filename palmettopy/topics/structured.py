"""Parsers for files of nested values: JSON, printed Python values and MALLET's XML.

A parser returns None if the file does not have its format. `TopicFile.lines` maps line numbers to the non-blank lines,
and `Topics.read_as` tells the user which format was recognized.
"""

import re
from itertools import islice

from index_builder.errors import InputError
from index_builder.utils.tables import MAX_TITLE_LINES

from .collection import Topics
from .labeled import is_numbered_label
from .literals import parse_literals
from .nested import are_topic_lines, parse_nested
from .topic_file import TopicFile

# The start of a list of lists or strings, a dict or an (id, topic) tuple: `[[`, `["`, `{"`, `{0:` or `(0, [`.
_LITERAL_START = re.compile(r"""\s*+(?:\[\s*+(?:[\[{("'\]]|array\()|\{\s*+(?:["'}]|-?\d++:)|\(-?\d++,\s*+u?[\["'])""")
# The root element of one of MALLET's reports and its first `<topic `, after any XML declaration.
_MALLET_XML = re.compile(r"\s*+(?:<\?xml[^>]*+>\s*+)?<(?:topicModel|topics|model)>\s*+<topic ")


def parse_json(file: TopicFile) -> Topics | None:
    """Parse JSON, JSON Lines, or printed Python values, below any title lines."""
    # `file.lines` maps line numbers to the non-blank lines.
    numbers = islice(file.lines, MAX_TITLE_LINES + 1)
    start = next((number for number in numbers if re.search(r"""[\[{("']""", file.lines[number])), 1)
    # Blank lines replace the titles, so that parse errors have the file's line numbers.
    text = "\n" * (start - 1) + file.text.split("\n", start - 1)[-1]
    # Below a label such as `Topic 3` or `3.`, the value is one topic of a labeled file, which has its own parser.
    if not _LITERAL_START.match(text) or is_numbered_label(file.lines.get(start - 1, "")):
        return None
    # `values` has each top-level value: one for JSON, and one per line for JSON Lines.
    first, *others = values = parse_literals(text)
    # `are_topic_lines` is true for a list of several strings of three or more words each: each is a whole topic.
    is_one_topic = (
        isinstance(first, list | tuple) and first and isinstance(first[0], str | int) and not are_topic_lines(first)
    )
    topics = parse_nested(values if others or is_one_topic else first)
    topics.notes += file.describe_titles(start)
    topics.read_as = ", ".join(filter(None, ["JSON or Python values", topics.read_as]))
    return topics


def parse_mallet_xml(file: TopicFile) -> Topics | None:
    """Parse MALLET's XML reports, which have a `topic` element with `word` elements for each topic."""
    if not _MALLET_XML.match(file.text):
        return None
    from xml.etree import ElementTree

    try:
        elements = ElementTree.fromstring(file.text.strip()).findall("topic")
    except ElementTree.ParseError as error:
        raise InputError(f"it is MALLET's XML report, but is corrupt or truncated ({error}).") from None
    # Each topic's words, in their original case.
    typed = [[word.text.strip() for word in element.iter("word") if word.text] for element in elements]
    return Topics(typed, [element.get("id", "") for element in elements], read_as="MALLET's XML report")
