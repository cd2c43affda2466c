"""Convert any source to `Topics`: a path, a fitted model, a data frame or plain Python data."""

import os
import re
from collections.abc import Iterable
from typing import Any

from index_builder.errors import InputError
from index_builder.utils.tables import Table, is_data_frame, wrap_frame
from index_builder.utils.text_files import prefix_errors

from .arrays import get_row_labels, is_series, unwrap_array
from .collection import DEFAULT_TOPN, Topics, check_topn, finalize_topics
from .matrices import TopicWordMatrix, is_matrix, is_vocabulary
from .model_adapters import extract_model_topics
from .nested import parse_nested
from .tables import TableParser, parse_topic_id
from .words import split_plain

# A path is absolute, or is short and has a directory or a topic file's extension. `and/or` matches, but is no topic.
# Examples: `-` (standard input), `~/topics`, `C:\topics`, `runs/lda` and `my topics.csv`.
PATH_PATTERN = re.compile(
    r"-|(?:[.~]{0,2}|[a-z]:)[/\\].*|\S+[/\\]\S+|(?:\S+ )?\S+\.(?:txt|[ct]sv|jsonl?|keys|md|log)", re.I
)


def as_topics(source: Any, *, vocabulary: Any = None, topn: int | None = None) -> Topics:
    """Convert a file, a model or Python data to `Topics`.

    Args:
        source: A path, an open file, word lists, (word, weight) pairs, a data frame, a fitted model, or a matrix with
            a row for each topic.
        vocabulary: The words for the columns of a matrix, or of a model that has none. Other sources ignore it.
        topn: Keep this many of each topic's first words. By default, models and matrices give up to 10 words, and
            other sources all that they have.

    Returns:
        The topics. Their `read_as` says which attribute and vocabulary were used.

    >>> topics = as_topics([[0.1, 0.7, 0.2]], vocabulary=["game", "river", "lake"], topn=2)
    >>> topics[0], topics.read_as
    (['river', 'lake'], 'matrix of weights, with the given vocabulary')
    """
    check_topn(topn)
    if isinstance(source, Topics):
        # `finalize_topics` names the topics, drops BERTopic's outlier topic and truncates each to `topn` words.
        return source if topn is None else finalize_topics(source, source.name, topn)
    if isinstance(source, str | os.PathLike):
        from .reading import read_topics

        return read_topics(source, topn=topn)
    if hasattr(source, "readline") and isinstance(source.read(0), str):
        from .reading import parse_topics

        return parse_topics(source.read(), name=str(getattr(source, "name", "topics")), topn=topn)
    word_count = topn or DEFAULT_TOPN
    if not (is_data_frame(source) or is_series(source)):  # Their columns and labels would pass for attributes.
        name = type(source).__name__
        with prefix_errors(name):
            # The result is None if `source` is not a model of a known library.
            topics = extract_model_topics(source, vocabulary, word_count)
        if topics is not None:
            return finalize_topics(topics, name, topn)
    with prefix_errors("topics"):
        topics = _parse_data(source, vocabulary, word_count)
    return finalize_topics(topics, "topics", topn)


def parse_single_topic(words: str | Iterable[str]) -> Topics:
    """Return `words` as one topic. A string is split at ASCII white space, as in Palmetto."""
    return as_topics([split_plain(words) if isinstance(words, str) else words])


def is_topic_file_name(text: str) -> bool:
    """Return whether `text` names a file, even a missing one, and so must not be scored as words."""
    return (os.path.exists(text) and not os.path.isdir(text)) or bool(PATH_PATTERN.fullmatch(text))


def _parse_data(data: Any, vocabulary: Any, topn: int) -> Topics:
    if is_data_frame(data):
        return _parse_frame(data, vocabulary, topn)
    if is_series(data):
        labels = get_row_labels(data)
        # `typed` holds the word lists in their original case. The series' index, if any, gives the topic ids.
        return Topics(parse_nested(unwrap_array(data)).typed, labels and map(parse_topic_id, labels))
    if isinstance(data, dict) and vocabulary is not None and "topic-word-matrix" in data:
        return _parse_octis(data, vocabulary, topn)
    if is_matrix(data):
        return TopicWordMatrix("matrix of weights", data).rank_words(vocabulary, topn)
    return parse_nested(data.tolist() if hasattr(data, "tolist") else data)


def _parse_octis(output: dict[str, Any], vocabulary: Any, topn: int) -> Topics:
    """Return OCTIS's listed words, or more from its matrix if `vocabulary` reproduces the listed ones."""
    listed = parse_nested(output.get("topics", []))
    if topn > max(map(len, listed), default=0):
        ranked = TopicWordMatrix("OCTIS's topic-word-matrix", output["topic-word-matrix"]).rank_words(vocabulary, topn)
        if all(set(words) <= set(ranking) for words, ranking in zip(listed, ranked, strict=False)):
            return ranked
    return Topics([words[:topn] for words in listed.typed], read_as="OCTIS's topics")


def _parse_frame(source: Any, vocabulary: Any, topn: int) -> Topics:
    """Parse a table of words, or a topic-word matrix whose words label its columns or its rows."""
    frame = wrap_frame(source)
    row_labels = get_row_labels(source)
    if not all(dtype.is_numeric() for dtype in frame.schema.dtypes()):
        return TableParser(Table.from_frame(source)).parse_frame() or Topics([])
    row_count, column_count = frame.shape
    # `is_vocabulary` is false for None, and for generated names such as `0`, `V1` or `topic_3`.
    words = frame.columns if is_vocabulary(frame.columns) else None
    if is_vocabulary(row_labels) and words is None and row_count >= column_count:
        ids = map(parse_topic_id, frame.columns)
        matrix = TopicWordMatrix("DataFrame of weights, a row for each word", frame.to_numpy().T, row_labels, ids)
    elif is_vocabulary(row_labels) and row_count > column_count:
        raise InputError(
            "both the rows and the columns have names, so either could be the words. If the rows are, pass "
            "frame.T. If the columns are, pass frame.to_numpy() with vocabulary=frame.columns."
        )
    else:
        topic_ids = row_labels and map(parse_topic_id, row_labels)
        matrix = TopicWordMatrix("DataFrame of weights, a column for each word", frame.to_numpy(), words, topic_ids)
    return matrix.rank_words(vocabulary, topn)
