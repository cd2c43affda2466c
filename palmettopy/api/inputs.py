"""Convert the arguments of the public functions into `Topics`, a sequence of word lists."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from index_builder.errors import InputError
from index_builder.utils.tables import is_data_frame

from ..topics import Topics, as_topics
from ..topics.matrices import list_vocabulary_words
from ..topics.sources import is_topic_file_name, parse_single_topic

if TYPE_CHECKING:
    from ..vocabulary.word_lists import Vocabulary


def convert_words_or_topics(source: Any, vocabulary: Any, topn: int | None) -> Topics:
    """Convert one topic's words, or anything that `as_topics` accepts."""
    source = list(source) if isinstance(source, Iterator) and not hasattr(source, "readline") else source
    return as_topics(parse_single_topic(source) if _is_word_list(source) else source, vocabulary=vocabulary, topn=topn)


def _is_word_list(source: Any) -> bool:
    """Return whether `source` is the words of one topic, and not a file, a table or several topics."""
    if isinstance(source, str):
        # A string names a file if that file exists, or if the string has the form of a path.
        return not is_topic_file_name(source)
    is_flat = isinstance(source, Iterable) and not (
        isinstance(source, Mapping) or hasattr(source, "columns") or hasattr(source, "readline")
    )
    return is_flat and any(isinstance(item, str) for item in source)


def convert_word_list(source: Any) -> "Topics | Vocabulary":
    """Convert the words that index an array's rows. Unlike a topic's, none may be dropped or reordered."""
    from ..io.word_lists import get_frame_words, read_words
    from ..vocabulary.word_lists import Vocabulary

    # A `Vocabulary` is a list of an index's own terms. It keeps its type, so that they are not analyzed again.
    if isinstance(source, Vocabulary):
        return source
    if isinstance(source, os.PathLike) or (isinstance(source, str) and is_topic_file_name(source)):
        words, notes = read_words(source)
        return Topics([words], notes=notes)
    if isinstance(source, str):
        return parse_single_topic(source)
    if isinstance(source, set | frozenset):
        raise InputError("A set has no order, so no row would be any particular word's. Give a list.")
    if is_data_frame(source):
        return Topics([get_frame_words(source)])
    try:
        # A column of a sorted table is meant in its new order.
        return Topics([list_vocabulary_words(source.tolist() if hasattr(source, "tolist") else source)])
    except InputError:
        raise InputError(
            "Give the words as a list of strings, a file, a dict that numbers them from 0, a DataFrame with a column "
            "'word', a fitted vectorizer or a gensim Dictionary."
        ) from None
