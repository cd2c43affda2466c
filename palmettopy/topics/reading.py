"""Read a topic file: the registry of parsers, and the checks that apply to every format."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

from index_builder.errors import InputError, make_unknown_name_error
from index_builder.utils.text_files import prefix_errors, read_input_file

from .collection import Topics, finalize_topics, split_models
from .delimited import parse_known_table, parse_other_table, parse_selected_table, parse_transposed_grid
from .labeled import parse_labeled
from .markup import check_markup
from .structured import parse_json, parse_mallet_xml
from .topic_file import TopicFile
from .unlabeled import parse_commas, parse_lines, parse_plain, parse_unlabeled

# A topic may rank a whole vocabulary. A longer one is a document.
_MAX_TOPIC_WORDS = 250_000
# White space other than a space, a tab or a line feed, such as a no-break space.
_NON_ASCII_SPACE = re.compile(r"[^\S \t\n]")

type Parser = Callable[[TopicFile], Topics | None]
"""Returns None if the file lacks the format's signature, and raises `InputError` if it has it but is malformed."""

FORMATS: dict[str, tuple[Parser, ...]] = {
    "plain": (parse_plain,),
    "commas": (parse_commas,),
    "csv": (parse_known_table, parse_other_table),
    "rows": (parse_selected_table,),
    "columns": (parse_selected_table,),
    "transposed": (parse_transposed_grid,),
    "json": (parse_json,),
    "labelled": (parse_labeled,),
    "mallet": (parse_mallet_xml, parse_labeled, parse_other_table),
    "gensim": (parse_json, parse_labeled, parse_lines),
    "bertopic": (parse_json, parse_known_table),
}
"""The parsers that each value of `--topics-format` tries, in order."""

# Without a format, the parsers with the most specific signatures come first.
_DEFAULT_PARSERS: tuple[Parser, ...] = (parse_json, parse_mallet_xml, parse_known_table, parse_labeled, parse_unlabeled)


def read_topics(
    path: str | os.PathLike[str], *, format: str | None = None, column: str | int | None = None, topn: int | None = None
) -> Topics:
    """Read the topics in a text file or a workbook. docs/topics.md lists the formats.

    Args:
        path: The file, or "-" for standard input.
        format: A key of `FORMATS`. By default, the file's structure decides.
        column: For a table, the name of the column with the words, or its number counted from 1.
        topn: Keep this many of each topic's first words. It is an error if most topics have fewer.

    Returns:
        The topics. Their `read_as` says which format and columns were taken.

    Raises:
        InputError: If the file is malformed, or holds several models. `read_models` reads those.

    >>> topics = read_topics("topics.txt", topn=3)
    >>> topics[0], topics.read_as
    (['river', 'lake', 'water'], 'plain, a topic on each line')
    """
    name, content = _read_file(path)
    return parse_topics(content, name=name, format=format, column=column, topn=topn)


def read_models(
    path: str | os.PathLike[str], *, format: str | None = None, column: str | int | None = None, topn: int | None = None
) -> dict[str, Topics]:
    """Read each model in a topic file. The arguments are those of `read_topics`.

    Returns:
        The topics by `path`. A table in which topic ids repeat has several keys, such as "a.csv [method=LDA]".

    >>> list(read_models("topics.txt"))
    ['topics.txt']
    """
    name, content = _read_file(path)
    models = split_models(_parse_content(content, name, format, column), os.fspath(path))
    # `model.group` has the column values that identify a model, and is empty if the file has only one.
    # `finalize_topics` names the result, drops BERTopic's outlier topic and applies `topn`.
    return {key: finalize_topics(model, key if model.group else name, topn) for key, model in models.items()}


def parse_topics(
    text: str | bytes,
    *,
    name: str = "topics",
    format: str | None = None,
    column: str | int | None = None,
    topn: int | None = None,
) -> Topics:
    """Read topics from a file's content, which need not be trusted: nothing in it is evaluated.

    `name` stands for the file in messages. The other arguments, and the result, are those of `read_topics`.

    >>> topics = parse_topics("Topic 7: River, fresh water, lake")
    >>> topics[0], topics.ids
    (['river', 'fresh water', 'lake'], ['7'])
    """
    return finalize_topics(_parse_content(text, name, format, column), name, topn)


def _read_file(path: str | os.PathLike[str]) -> tuple[str, bytes]:
    """Return the file's name for messages, and its content."""
    name = "standard input" if path == "-" else os.fspath(path)
    with prefix_errors(name):
        return name, read_input_file(path, "topics")


def _parse_content(content: str | bytes, name: str, format: str | None, column: str | int | None) -> Topics:
    if format is not None and format not in FORMATS:
        raise make_unknown_name_error("topics format", format, FORMATS)
    with prefix_errors(name):
        # `file.lines` has the non-blank lines. It is empty if `file.is_binary`, which means a workbook or Parquet.
        file = TopicFile(content, format, column)
        parsers = FORMATS[format] if format else _DEFAULT_PARSERS
        if column is not None:
            parsers = (parse_selected_table,)
        elif file.is_binary and format not in ("rows", "columns", "transposed"):
            parsers = FORMATS["csv"]
        results = (parser(file) for parser in parsers) if file.lines or file.is_binary else [Topics([])]
        topics = next((result for result in results if result is not None), None)
        if topics is None:
            raise InputError(f"it is not in the topics format {format!r}. Name another, or none to have it detected.")
        _validate_topics(topics)
        # `is_grid` makes scoring check whether rows or columns are the topics. An explicit format settles that.
        if format:
            topics.is_grid = False
        elif not topics.read_as.startswith(("JSON", "MALLET's XML")):
            # Reject words that still contain an unsupported format's syntax, such as weights or tags. `read_as`
            # describes the parsed format; in JSON and XML, the words are delimited exactly.
            check_markup(file, topics.typed)
        topics.notes += _generate_warnings(topics)
    return topics


def _validate_topics(topics: Topics) -> None:
    """Raise `InputError` if `topics` is empty, is a corpus, or pools several models, which would give a wrong mean."""
    if not any(topics.typed):
        raise InputError("it holds no topics. Give a topic on each line, such as: river lake water")
    # `typed` holds the word lists, and `ranking` is set if they come from weights for a whole vocabulary.
    if not topics.ranking and max(map(len, topics.typed)) > _MAX_TOPIC_WORDS:
        raise InputError(f"a topic has over {_MAX_TOPIC_WORDS:,} words. Is it a corpus? Give a topic on each line.")
    id_counts = Counter(topics.ids)
    topic_id, count = id_counts.most_common(1)[0]
    # `groups` is set if a table's columns assign the topics to several models, which may reuse the ids.
    # Two topics may have the same name, but not the same number.
    if count > 1 and not topics.groups and (topic_id.lstrip("-").isdecimal() or len(id_counts) * 2 <= len(topics)):
        raise InputError(
            f"topic {topic_id} occurs {count:,} times. Give each topic once, not once per document. Put several "
            "models in separate files, or in a table with a column such as 'model'."
        )


def _generate_warnings(topics: Topics) -> Iterator[str]:
    """Yield notes about a result that is valid, but probably not what the user meant."""
    words = list(chain.from_iterable(topics.typed))
    if len(words) == len(topics) > 1:
        yield "Every topic has one word. If these words are one topic, put them on one line."
    elif len(topics) > 1 and "".join(words).isdecimal():
        yield "Every word is a number. If these are indices into a vocabulary, replace them by its words."
    # These are the indices of a first or last line that differs from the others in length, case or spacing.
    for index in topics.possible_titles:
        yield f"{' '.join(topics.typed[index])[:40]!r} is read as a topic. If it is a title or a remark, remove it."
    if word := next(filter(_NON_ASCII_SPACE.search, words), None):
        yield f"{word[:40]!r} is one word, since only ASCII white space separates words. Replace its no-break spaces."
