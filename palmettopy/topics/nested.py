"""Parse topics from nested lists and dicts: Python objects, or the values in a JSON file.

`get_role` classifies a key as it does a column name: `Role.WORD_LIST` is a key such as "words" or "top_terms".
`Topics.typed` holds the word lists in their original case.
"""

import reprlib
from collections.abc import Iterable, Mapping
from numbers import Integral, Number
from typing import Any

from index_builder.errors import InputError
from index_builder.utils.tables import Table

from .collection import Topics
from .tables import Role, TableParser, get_role, parse_topic_id
from .words import extract_words, split_word_lists

# The keys under which BERTopic, OCTIS, LDAvis and scripts store the topics, beside other data.
_CONTAINER_KEYS = ("topic_representations", "topics", "topic_words", "top_words", "tinfo")


def parse_nested(data: Any) -> Topics:
    """Parse a sequence or a mapping of topics, a list of records, or a mapping of columns."""
    if isinstance(data, Mapping):
        return _parse_mapping(data)
    if isinstance(data, set | frozenset | bytes | str) or not isinstance(data, Iterable):
        raise InputError(
            f"cannot read topics from an object of the unknown type {type(data).__name__}. Give a list of word lists, "
            "a file, or a topic-word matrix with vocabulary=."
        )
    items = list(data)
    if all(isinstance(item, str) for item in items):
        # Each string is split into words, in one syntax that all share: weights, delimiters or spaces.
        typed = split_word_lists(items)
        if any(len(words) == 1 for words in typed):
            raise InputError(
                f"{reprlib.repr(items)} is a flat list of words: one topic, or one word from each of several? "
                "For one topic, put it in a list of its own: [words]."
            )
        return Topics(typed)
    if all(isinstance(item, Mapping) for item in items) and not all(map(_is_topic, items)):
        keys = dict.fromkeys(key for record in items for key in record)
        if topics := _parse_column_mapping({key: [record.get(key) for record in items] for key in keys}):
            return topics
    if all(isinstance(item, list | tuple) and len(item) == 2 for item in items):
        return _parse_pairs(items)
    return _parse_topic_list(items)


def _parse_mapping(data: Mapping[Any, Any]) -> Topics:
    """Dispatch on the types of the values before the keys, so that a topic's name cannot change the result."""
    values = list(data.values())
    # `parse_topic_id` reduces "Topic 3" to "3", and keeps any other name.
    ids = list(map(parse_topic_id, data))
    if values and _is_topic(data):
        return _parse_topic_list([data])
    is_list_of_lines = len(values) == 1 and are_topic_lines(values[0])
    if all(isinstance(value, str) for value in values) or (all(map(_is_topic, values)) and not is_list_of_lines):
        return _parse_topic_list(values, ids)
    for key in _CONTAINER_KEYS:
        if key in data and (is_list_of_lines or not _is_topic(data[key])):
            return parse_nested(data[key])
    if topics := _parse_column_mapping(data):
        return topics
    if any(get_role(key) is Role.WORD_LIST and _is_topic(value) for key, value in data.items()):
        return parse_nested([data])
    if all(isinstance(value, Mapping) and Role.WORD_LIST in map(get_role, value) for value in values):
        return Topics(parse_nested(values).typed, ids)
    return _parse_topic_list(values, ids)


def are_topic_lines(value: Any) -> bool:
    """Return whether `value` is a list of strings that each hold a topic, rather than the phrases of one topic."""
    is_list = isinstance(value, list) and len(value) > 1
    return is_list and all(isinstance(item, str) and item.count(" ") > 1 for item in value)


def _is_topic(value: Any) -> bool:
    """Return whether `value` is a list of words or of (word, weight) pairs, or a mapping from word to weight."""
    if isinstance(value, Mapping):
        return all(isinstance(weight, Number) for weight in value.values())
    try:
        # `extract_words` returns one topic's words, and raises `InputError` if `value` is not a topic.
        return not isinstance(value, str) and extract_words(value) is not None
    except InputError:
        return False


def _parse_column_mapping(data: Mapping[Any, Any]) -> Topics | None:
    """Parse a table that has a list, or a mapping from row label to cell, for each column."""
    columns = [list(cells.values()) if isinstance(cells, Mapping) else cells for cells in data.values()]
    if not all(isinstance(cells, list) for cells in columns) or len(set(map(len, columns))) != 1:
        return None
    table = Table("records", header=list(map(str, data)), columns=columns, line_numbers=range(1, len(columns[0]) + 1))
    # The result is None unless the keys name a known table layout, such as "topic" and "word".
    return TableParser(table).parse()


def _parse_pairs(pairs: list[Any]) -> Topics:
    """Parse (id, topic), (topic, score) or (word, weight) pairs, or else topics of two items each."""
    firsts, seconds = map(list, zip(*pairs, strict=True))
    if all(isinstance(second, Number) for second in seconds):
        # One topic's (word, weight) pairs, or the (topic, coherence) pairs of gensim's top_topics().
        return _parse_topic_list([pairs] if isinstance(firsts[0], str) else firsts)
    if all(isinstance(first, Integral) for first in firsts) or all(
        isinstance(first, str) and isinstance(second, list) for first, second in pairs
    ):
        return _parse_topic_list(seconds, list(map(parse_topic_id, firsts)))
    is_one_topic = all(isinstance(first, Number) for first in firsts)  # (weight, word) pairs.
    return _parse_topic_list([pairs] if is_one_topic else pairs)


def _parse_topic_list(topics: list[Any], ids: list[str] | None = None) -> Topics:
    if all(isinstance(topic, str) for topic in topics):
        return Topics(split_word_lists(topics), ids)
    typed: list[list[str]] = []
    try:
        for topic in topics:
            typed.append(extract_words(topic))
    except InputError as error:
        raise InputError(f"topic {ids[len(typed)] if ids else len(typed)}: {error}") from None
    return Topics(typed, ids)
