"""Read human ratings, and put them in the order of the topics that they rate."""

import math
import operator
import os
import re
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from index_builder.errors import InputError, format_count
from index_builder.utils.tables import (
    DELIMITERS,
    ROW_NUMBER_NAME,
    Table,
    find_column,
    is_binary_table,
    is_data_frame,
    is_number,
    is_sequential,
    matches_column,
    normalize_name,
    parse_table,
)
from index_builder.utils.text_files import decode_text, prefix_errors, read_input_file

from ..topics import Topics
from .label_pairing import find_permutation

_OPTION = "--ratings-column"
# The normalized names of a rating column, in order of precedence. "ratings" may be a count, and "score" a measure's.
_RATING_NAMES = (
    # `rating`, `goldstandard`, `meanhumanscore`
    r"(?=.*(?:rating|gold|human))(?!(?:rating|human)s$)"
    r"(?:(?:rating|gold|standard|human|mean|average|avg|score|topic|coherence)s?)+",
    r"(?:mean|average|avg)(?:score)?",
)
# Words in the name of a column that describes the ratings or the rows.
_STATISTIC = re.compile(
    r"\b(?:n|num|number|counts?|cnt|votes|raters|annotators|responses|size|sum|total|min|max|range|rank|position|order"
    r"|s[de]m?|std?(?:dev|v)?|stderr|deviation|error|var|variance|ci)\b|#"
)
# The normalized name of a column of topic ids: `topic`, `id`, `topicno`, `clusterid`.
_ID_NAME = re.compile(r"topics?|(?:topic|cluster|t)?(?:id|no|nr|num|number)|topic(?:index|idx)")
# `3`, `3.0`, `#3` or `Topic 3`. Group 1 is the number.
_TOPIC_NUMBER = re.compile(r"(?:[a-z]+(?:-|[ _#.]*)|#)?(\d{1,9})(?:\.0+)?", re.IGNORECASE | re.ASCII)
# A cell matches a topic if this fraction of the shorter word list is also in the other.
_MIN_WORD_OVERLAP = 0.7


@dataclass(frozen=True)
class Ratings:
    """A rating, or NaN, for each topic, and how they were read."""

    values: list[float]
    notes: list[str]
    """Warnings for the user, such as which lines were skipped."""
    read_as: str
    """The format and the column that were read, and how the rows were paired with the topics."""


def read_ratings(topics: Topics, source: Any, column: str | int | None = None) -> Ratings:
    """Read the ratings of `topics` from a file, a data frame, a sequence or a mapping from topic id."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "ratings"
    with prefix_errors(name):
        table = _read_table(source, column)
        if not table.row_count:
            raise InputError("it has no ratings. Give a number on each line, in the order of the topics.")
        index = _select_rating_column(table) if column is None else find_column(column, table.header, _OPTION)
        values = table.get_numbers(index).tolist()
        notes = [f"{name}: {note}" for note in table.notes]
        read_as = table.describe_selection(index)
        if len(values) != len(topics):
            # The header `[""]` means a single column without a name.
            hint = f" If the first 0 is a header, use {_OPTION} 0." if table.header == [""] and not values[0] else ""
            problem = (
                f"it has {format_count(len(values), 'rating')}, but {topics.name} has "
                f"{format_count(len(topics), 'topic')}. Give one for each topic, with NA (NaN) for a topic that has "
                f"none. It is read as: {read_as}.{hint}"
            )
            raise InputError(" ".join([problem, *topics.notes, *notes]))
        if sum(map(math.isfinite, values)) < 2:
            raise InputError(f"a correlation needs at least two rated topics in {table.describe_column(index)}.")
        key, order = _join_topics(table, index, topics)
    pairing = f"paired with the topics by {key!r}" if key else "in the order of the topics"
    # `format_name` is empty for a sequence or a mapping, which needs no description.
    return Ratings([values[row] for row in order], notes, f"{read_as}, {pairing}" if table.format_name else "")


def _read_table(source: Any, column: str | int | None) -> Table:
    def is_header(row: list[str]) -> bool:
        return (bool(_find_rating_columns(row)) and not any(map(is_number, row))) or matches_column(column, row)

    if isinstance(source, str | os.PathLike):
        content = read_input_file(source, "ratings")
        has_decimal_commas = not is_binary_table(content) and _has_decimal_commas(decode_text(content), column)
        return parse_table(content, is_header, delimiters="" if has_decimal_commas else DELIMITERS + " ")
    if is_data_frame(source):
        return Table.from_frame(source)
    if hasattr(source, "items"):  # A mapping and a pandas Series have topic ids.
        columns = {"rating": [rating for _, rating in source.items()], "id": list(source.keys())}
    elif isinstance(source, Iterable) and not isinstance(source, set | frozenset):
        columns = {"rating": list(source)}
    else:
        raise InputError(
            f"expected a path, a data frame, a list of ratings or a mapping from topic id, not {reprlib.repr(source)}."
        )
    line_numbers = range(1, len(columns["rating"]) + 1)
    return Table(format_name="", header=list(columns), columns=list(columns.values()), line_numbers=line_numbers)


def _has_decimal_commas(text: str, column: str | int | None) -> bool:
    """Return whether lines such as `2,5` are single numbers. In a table, the header has commas and no id repeats."""
    lines = [line for line in map(str.strip, text.split("\n")) if line and not line.startswith("```")]
    numbers = list(filter(is_number, lines))
    if "," not in "".join(numbers) or any(re.search(r",\S", line) for line in lines if not is_number(line)):
        return False
    may_be_ids = len({number.partition(",")[0] for number in numbers if "," in number}) == len(numbers)
    if may_be_ids and not _find_rating_columns(lines[:1]) and column is None:
        raise InputError(
            f"{numbers[-1][:40]!r} could be one number, or a topic's id and its rating. "
            f"Use {_OPTION} 1 for the first, or {_OPTION} 2 for the second."
        )
    return str(column) != "2"


def _find_rating_columns(header: list[str]) -> list[int]:
    """Return the columns that match the first of `_RATING_NAMES` that any matches."""
    for pattern in _RATING_NAMES:
        if indices := [index for index, name in enumerate(header) if re.fullmatch(pattern, normalize_name(name))]:
            return indices
    return []


def _is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(normalize_name(name)))


def _is_statistic_name(name: str) -> bool:
    # Split `numRaters` or `num_raters` into words. `#` is a word too.
    words = re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(_STATISTIC.search(" ".join(words).lower())) and not _is_id_name(name)


def _select_rating_column(table: Table) -> int:
    """Return the column with a known name, or else the only numeric one that holds neither ids nor statistics."""
    # `ROW_NUMBER_NAME` matches the names of saved row numbers, such as `Unnamed: 0`. `is_numeric` is true if most
    # values are numbers, and `is_sequential` if they are consecutive integers from 0 or 1.
    candidates = _find_rating_columns(table.header) or [
        index
        for index, name in enumerate(table.header)
        if not (_is_id_name(name) or _is_statistic_name(name))
        if not (table.has_header and ROW_NUMBER_NAME.fullmatch(normalize_name(name)))
        if len(table.header) == 1 or (table.is_numeric(index) and not is_sequential(table.get_strings(index)))
    ]
    # This raises `InputError` unless there is exactly one candidate.
    return table.select_column(candidates, "the ratings", f"{_OPTION}. If each rater has a column, average them first")


def _join_topics(table: Table, rating_index: int, topics: Topics) -> tuple[str, list[int]]:
    """Return the name of the column that identifies the topics, if any, and the row of each topic.

    The topics' words take precedence over a column named as ids, and that over any other column of ids.
    """
    keys = {
        name or table.describe_column(index): table.get_strings(index)
        for index, name in enumerate(table.header)
        if index != rating_index and not _is_statistic_name(name)
    }
    for name, cells in keys.items():
        if order := _match_words(name, cells, topics):
            return name, order
    id_names = [name for name in keys if _is_id_name(name) and all(map(_TOPIC_NUMBER.fullmatch, keys[name]))]
    candidates = [name for name in id_names if "topic" in name.lower()] or id_names or keys
    orders = {name: order for name in candidates if (order := _match_ids(keys[name], topics))}
    names = list(orders)
    if len(names) > 1 and is_sequential(keys[names[0]]):  # A leading column of row numbers.
        del names[0]
    if len({tuple(orders[name]) for name in names}) > 1:
        raise InputError(f"the topics' ids could be in any of the columns {names}. Name only one 'topic'.")
    if names:
        return names[0], orders[names[0]]
    if id_names:
        raise InputError(
            f"the ids are not those of {topics.name}, which run from {topics.ids[0]} to {topics.ids[-1]}. "
            "Correct them, or remove them to pair the ratings with the topics in order."
        )
    return "", list(range(len(topics)))


def _match_ids(cells: list[str], topics: Topics) -> list[int] | None:
    """Return the row of each topic, if `cells` are the topics' own ids, or their positions counted from 0 or 1."""
    numbers = [str(int(match[1])) if (match := _TOPIC_NUMBER.fullmatch(cell)) else cell for cell in cells]
    positions = ([str(position) for position in range(start, start + len(topics))] for start in (0, 1))
    # `topics.ids` are the topics' names in their source, or else "0", "1", ... `find_permutation` returns the row of
    # each id, or None unless both lists have the same ids, each once.
    orders = (find_permutation(numbers, ids) for ids in (topics.ids, *positions))
    return find_permutation(cells, topics.ids) or next(filter(None, orders), None)


def _split_words(text: str) -> list[str]:
    """Return the distinct lower-cased words of `text`, in order."""
    return list(dict.fromkeys(re.findall(r"[^\W_]+", text.lower())))


def _match_words(name: str, cells: list[str], topics: Topics) -> list[int] | None:
    """Return the row of each topic, if the column `name` lists the topics' words. Either may have only the first few.

    Each cell takes the remaining topic that it equals up to the shorter one's length, or else that it overlaps most.
    """
    remaining = {topic: _split_words(" ".join(words)) for topic, words in enumerate(topics)}
    vocabulary = set().union(*remaining.values())
    rows_by_topic = {}
    unmatched = []
    for row, cell in enumerate(cells):
        # Numbers that are in no topic are weights.
        words = [word for word in _split_words(cell) if word in vocabulary or not word.isdecimal()]
        word_set = set(words)
        ranks = {}
        for topic, topic_words in remaining.items() if len(words) > 1 else ():
            common_count = len(word_set.intersection(topic_words))
            if common_count > 1 and (overlap := common_count / min(len(words), len(topic_words))) >= _MIN_WORD_OVERLAP:
                ranks[topic] = (all(map(operator.eq, words, topic_words)), overlap)
        if ranks:
            topic = max(ranks, key=ranks.__getitem__)
            rows_by_topic[topic] = row
            del remaining[topic]
        else:
            unmatched.append(cell)
    if not unmatched:
        return [rows_by_topic[topic] for topic in range(len(topics))]
    if len(unmatched) <= len(rows_by_topic) or (re.search("words|terms|tokens", name.lower()) and " " in unmatched[0]):
        raise InputError(
            f"{name!r} has the topics' words, but {topics.name} has no topic {unmatched[0][:40]!r}. "
            "Correct it, or remove the column to pair the ratings by their ids or their order."
        )
    return None
