"""Parse topics from a `Table`. The column names select a layout, which applies only if the rows conform to it.

A layout is an arrangement of the topics: a row per topic, a column per topic, a row per word, or a matrix of weights. A
table may hold several models; a topic's group is the column values that identify its model, such as {"method": "LDA"}.
`typed` is a list of words for each topic, in their original case. `Topics.ranking` is set if those lists rank a whole
vocabulary, so that only their first words are scored by default.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import accumulate, chain, combinations
from typing import Any, NamedTuple

from index_builder.errors import InputError
from index_builder.utils.tables import (
    ROW_NUMBER_NAME,
    Table,
    find_column,
    format_cell,
    is_number,
    is_sequential,
    normalize_name,
)

from .collection import Topics
from .words import WEIGHT_KEYS, WORD_KEYS, clean_cells, extract_words, is_descending, sort_by_weight, split_word_lists

COLUMN_OPTION = "--topics-column"
_WORD = "|".join(WORD_KEYS)
_WEIGHT = "|".join(WEIGHT_KEYS)
# `3`, `3.0`, `Topic #3` or `cluster_3:`. Group 1 is the number.
_TOPIC_ID = re.compile(r"(?:(?:topic|cluster)[ _#.-]{0,3}?)?(-1|\d{1,9})(?:\.0)?:?", re.IGNORECASE)
# Bounds on the search for the columns that distinguish models.
_MAX_GROUP_COLUMNS = 3
_MAX_GROUP_CANDIDATES = 8


class Role(Enum):
    """What a column holds. The value is a pattern for its name, lower-cased and with only its letters and digits."""

    TOPIC_ID = r"(?:(?:dominant)?topic|cluster|category)(?:id|no|nr|num|number|index)?|topics|id"
    # All words of a topic in one cell: `Top 10 words`, `Keywords`.
    WORD_LIST = rf"representation|(?:topic)?(?:top\d*)?(?:key)?(?:{_WORD}|key)s|wordlist|highestranking"
    WORD = rf"(?:topic|top)?(?:{_WORD})"
    RANK = rf"(?:{_WORD})?(?:rank|position|order)"
    WEIGHT = rf"(?:{_WORD}|c?tfidf)?(?:{_WEIGHT}|importance|c?tfidf|logprob)s?"
    # One of a series of columns: `Word 1`, `Weight 1`, `Topic 1`, or pandas' and R's default names `0` and `V1`.
    NTH_WORD = rf"(?:(?:top)?(?:{_WORD})|w|top|rank)\d+"
    NTH_WEIGHT = rf"(?:{_WORD})?(?:{_WEIGHT})(?:{_WORD})?\d+|(?:{_WORD}|topic)\d+(?:{_WEIGHT})s?"
    NTH_TOPIC = r"(?:topic|cluster)\d+(?:words?|terms?)?"
    NUMBERED = r"[vx]?\d+"
    # A saved data frame index, such as `Unnamed: 0`.
    ROW_LABEL = ROW_NUMBER_NAME.pattern
    MODEL = r"(?:model|method|algorithm|seed|run)(?:id|name)?"
    OTHER = r".*"


_NAMED_ROLES = set(Role) - {Role.ROW_LABEL}


class _Column(NamedTuple):
    """A column of a `Table`, with its cells as stripped strings."""

    position: int
    name: str
    role: Role
    cells: list[str]


def get_role(column_name: object) -> Role:
    """Return the first role whose pattern matches `column_name`."""
    name = normalize_name(column_name)
    return next(role for role in Role if re.fullmatch(role.value, name))


def parse_topic_id(label: object) -> str:
    """Return "3" for "Topic #3". A name is returned unchanged."""
    text = re.sub(r"^(?:−1|\(1\)|1-)$", "-1", format_cell(label))  # Spreadsheet notations for -1.
    return match[1] if (match := _TOPIC_ID.fullmatch(text)) else text


def is_topic_header(row: Sequence[str]) -> bool:
    """Return whether `row` names the columns of some layout."""
    roles = Counter(map(get_role, row))
    numbers = [name.lstrip("VXvx") for name in row if get_role(name) is Role.NUMBERED]
    return (
        Role.WORD_LIST in roles
        or (Role.TOPIC_ID in roles and (Role.WORD in roles or Role.NTH_WORD in roles))
        or roles[Role.NTH_WORD] > 1
        or roles[Role.NTH_TOPIC] > (Role.OTHER in roles)
        # `is_sequential` tests for consecutive integers, here from -1, 0 or 1.
        or (len(numbers) >= max(2, len(row) - 1) and is_sequential(numbers, (-1, 0, 1)))
    )


class TableParser:
    """The layouts of a topic table. A method returns None if the table does not have its layout."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.columns = [
            _Column(position, name, get_role(name), table.get_strings(position))
            for position, name in enumerate(table.header)
        ]
        # `Topic` takes precedence over `Category` or `id`, and those over row labels.
        named = sorted(self._select(Role.TOPIC_ID), key=lambda column: "topic" not in column.name.lower())
        labeled = (column for column in self._select(Role.ROW_LABEL)[:1] if _are_topic_ids(column.cells))
        self.id_column = next(chain(named, labeled), None)

    def parse(self) -> Topics | None:
        """Parse a table in the layout that its header selects."""
        if not self.table.row_count:
            return None
        return (
            self._parse_weight_matrix()
            or self._parse_topic_columns(self._select(Role.NTH_TOPIC))
            or self._parse_named_column()
            or self._parse_ranked_columns()
            or self._parse_numbered_columns()
        )

    def parse_selected_column(self, choice: str | int) -> Topics | None:
        """Parse the column of words with the name or 1-based number `choice`."""
        position = find_column(choice, self.table.header, COLUMN_OPTION)
        if position and not self.id_column and _are_topic_ids(self.columns[0].cells):
            self.id_column = self.columns[0]
        return self._parse_word_column(self.columns[position], is_selected=True)

    def parse_rows(self) -> Topics:
        """Parse a row per topic, whatever the column names are."""
        columns = self._select(Role.NTH_WORD) or self._select_words()
        return self._parse_word_cells([column for column in columns if column is not self.id_column])

    def parse_columns(self) -> Topics | None:
        """Parse a column per topic, whatever the column names are."""
        word_columns = self._select_words()
        weight_columns = list(filter(_has_weights, self.columns))
        return self._parse_topic_columns(
            weight_columns if len(word_columns) < 2 <= len(weight_columns) else word_columns
        )

    def parse_grid(self) -> Topics | None:
        """Parse a table without a header: a topic per row, or MALLET's (topic, word, weight) rows."""
        if _has_weights(*self.columns[1:]):
            raise InputError("it holds weights, not lists of words. Add a header that names the words or the topics.")
        others = self.columns[1:]
        if not (self.id_column and others and self.table.row_count > 1):
            if len(others) == 1 and all(cell.count(" ") > 1 for cell in others[0].cells):
                raise InputError(f"column 1 may hold names or words. To read column 2 alone, use {COLUMN_OPTION} 2.")
            self.id_column = None
            return self._parse_word_cells(self.columns, is_grid=True)
        # `is_numeric` is true if most of the column's non-missing values are numbers.
        if len(others) == 2 and self.table.is_numeric(2):
            self.columns[2] = others.pop()._replace(role=Role.WEIGHT)
        others = _drop_weights(others)
        if len(others) == 1:
            return self._parse_word_column(others[0], is_selected=True)
        return self._parse_word_cells(others, is_grid=True)

    def parse_frame(self) -> Topics | None:
        """Parse a data frame of words. Without a known layout, each column is a topic unless the index names topics."""
        if topics := self.parse():
            return topics
        if not all(_are_strings(self.table.columns[column.position]) for column in self._select(*_NAMED_ROLES)):
            raise InputError(
                "no column name says where the words are, and not every column is a topic. Name a column of word "
                "lists 'words'. If each word has a row, name the columns 'topic' and 'word'."
            )
        if self.id_column and all(get_role(label) is Role.NTH_TOPIC for label in self.id_column.cells):
            return self.parse_rows()
        self.table.notes.append("No column name says where the words are, so each column is read as a topic.")
        return self.parse_columns()

    def _select(self, *roles: Role) -> list[_Column]:
        return [column for column in self.columns if column.role in roles]

    def _select_words(self) -> list[_Column]:
        """Return the named columns that hold anything but numbers and rank labels."""
        return [
            column
            for column in self._select(*_NAMED_ROLES)
            if not all(is_number(cell) or get_role(cell) is Role.NTH_WORD for cell in column.cells if cell)
        ]

    def _make_topics(self, typed: list[list[str]], layout: str, labels: Iterable[str] = ()) -> Topics:
        ids = list(map(parse_topic_id, labels)) or None
        return Topics(typed, ids, self.table.notes, read_as=f"{self.table.format_name}, {layout}")

    def _rank_vocabulary(self, vocabulary: list[str], weights: Any, axis: str, labels: Iterable[str]) -> Topics:
        """Rank `vocabulary` by each topic's `weights`. A weight of 0 or NaN is padding."""
        pairs = (zip(vocabulary, row, strict=True) for row in weights)
        typed = [sort_by_weight([(word, weight) for word, weight in row if abs(weight) > 0]) for row in pairs]
        topics = self._make_topics(typed, f"a topic's weights in each {axis}", labels)
        topics.ranking = typed
        return topics

    def _parse_weight_matrix(self) -> Topics | None:
        """Parse a row of weights per topic, below a header that is the vocabulary."""
        first = self.columns[0]
        start = int(first.role in (Role.TOPIC_ID, Role.ROW_LABEL) and not _has_weights(first))
        columns = self.columns[start:]
        min_width = max(self.table.row_count, len(self._select(Role.NTH_TOPIC, Role.NUMBERED)))
        if len(columns) <= min_width or not _has_weights(*columns):
            return None
        weights = zip(*map(self._get_numbers, columns), strict=True)
        return self._rank_vocabulary(self.table.header[start:], weights, "row", first.cells if start else ())

    def _get_numbers(self, column: _Column) -> Any:
        # A float array, with NaN for each missing value.
        return self.table.get_numbers(column.position)

    def _parse_topic_columns(self, columns: list[_Column]) -> Topics | None:
        """Parse a column per topic: its words, or its weights beside a column of words."""
        if not columns:
            return None
        for column in self._select_group_candidates(columns):
            if _is_partition(column, [""] * self.table.row_count):
                raise InputError(f"column {column.name!r} divides the rows into several models. Save each separately.")
        if word_columns := _drop_weights(columns):
            # `clean_cells` drops empty cells, trailing padding such as `NA`, and quotes or weights that all cells have.
            typed = clean_cells(column.cells for column in word_columns)
            return self._make_topics(typed, "a topic in each column", (column.name for column in word_columns))
        for vocabulary in self.columns:
            if not all(map(is_number, filter(None, vocabulary.cells))):
                names = (column.name for column in columns)
                return self._rank_vocabulary(vocabulary.cells, map(self._get_numbers, columns), "column", names)
        raise InputError("the table holds weights, not words. Put the vocabulary in its first column.")

    def _parse_ranked_columns(self) -> Topics | None:
        """Parse `Word 1`, `Word 2`, ...: a row per topic, unless adjacent weights are sorted down the columns only."""
        columns = _drop_weights(self._select(Role.NTH_WORD))
        columns.sort(key=lambda column: int(re.sub(r"\D", "", column.name)))
        weights = [] if self._select(Role.TOPIC_ID) else list(map(self._get_numbers, self._select(Role.NTH_WEIGHT)))
        # `weights` is (columns, rows). `is_descending` compares magnitudes, and allows ties.
        if all(map(is_descending, weights)) and not all(map(is_descending, zip(*weights, strict=True))):
            return self._parse_topic_columns(columns)
        return self._parse_word_cells(columns, is_grid=bool(weights)) or None

    def _parse_numbered_columns(self) -> Topics | None:
        """Parse columns with pandas' or R's default names. The row labels, if any, say whether rows are topics."""
        columns = self._select(Role.NUMBERED)
        if not is_topic_header([column.name for column in columns]):
            return None
        label_roles = {get_role(column.cells[0]) for column in self._select(Role.ROW_LABEL)}
        if self._select(Role.WORD, Role.RANK) or Role.NTH_WORD in label_roles or _has_weights(*columns):
            return self._parse_topic_columns(columns)
        return self._parse_word_cells(
            columns, is_grid=not (self._select(Role.TOPIC_ID) or Role.NTH_TOPIC in label_roles)
        )

    def _parse_word_cells(self, columns: list[_Column], is_grid: bool = False) -> Topics:
        """Parse a row per topic and a cell per word. `is_grid` means that this orientation is an assumption."""
        typed = clean_cells(zip(*(column.cells for column in _drop_weights(columns)), strict=True))
        topics = self._make_row_topics(typed, "a topic in each row", columns)
        # If this is set, scoring checks whether the columns, rather than the rows, are the topics.
        topics.is_grid = is_grid
        return topics

    def _parse_named_column(self) -> Topics | None:
        """Parse the column named `Word`, `Words` or the like. Several such columns must agree."""
        results: dict[int, Topics] = {}
        for column in self._select(Role.WORD, Role.WORD_LIST):
            topics = None if self.table.is_numeric(column.position) else self._parse_word_column(column)
            if topics and topics not in results.values():
                results[column.position] = topics
        # `select_column` returns the only candidate, and raises `InputError` if there are several.
        return results[self.table.select_column(list(results), "the words", COLUMN_OPTION)] if results else None

    def _parse_word_column(self, column: _Column, is_selected: bool = False) -> Topics | None:
        """Parse a column that has one word of a topic, or all its words, in each row."""
        values = self.table.columns[column.position]
        if _are_strings(values):
            typed = split_word_lists(column.cells)
            has_lists = sum(len(words) > 1 for words in typed) * 2 > sum(map(bool, typed))
            is_word_column = not has_lists or (column.role is Role.WORD and ", " not in "".join(column.cells))
            labels = self.id_column.cells if self.id_column else []
            if is_word_column and len(set(labels) - {""}) < len(labels):
                return self._parse_long_format(labels, column)
            if not (has_lists or is_selected or (self._select(Role.TOPIC_ID) and _TOPIC_ID.fullmatch(labels[0]))):
                return None
        else:
            typed = [extract_words(value) if format_cell(value) else [] for value in values]
        layout = f"words from {self.table.describe_column(column.position)}"
        return self._make_row_topics(typed, layout, [column])

    def _parse_long_format(self, labels: list[str], word_column: _Column) -> Topics:
        """Parse a row per word. An empty label repeats the one above, which is how merged cells are saved."""
        ids = list(accumulate(labels, lambda above, label: label or above, initial=""))[1:]
        layout = f"a word in each row of {self.table.describe_column(word_column.position)}"
        weights: Any = range(len(ids), 0, -1)
        for column in (self._select(Role.RANK) + self._select(Role.WEIGHT))[:1]:
            layout += f", ordered by {self.table.describe_column(column.position)}"
            weights = self._get_numbers(column)
            weights = 1 / (1 + abs(weights)) if column.role is Role.RANK else weights
        is_ldavis = {"logprob", "Category"} <= set(self.table.header)

        group_columns = [
            column
            for column in self._select_group_candidates([word_column])
            if column.role is Role.MODEL or _is_partition(column, ids)
        ]
        first_rows: dict[tuple[str, ...], int] = {}
        word_weights: dict[int, dict[str, float]] = defaultdict(dict)  # By the topic's first row.
        for row, word in enumerate(word_column.cells):
            if not word or (is_ldavis and ids[row] == "Default"):  # LDAvis's overview of the corpus is not a topic.
                continue
            key = (ids[row], *(column.cells[row] for column in group_columns))
            topic = word_weights[first_rows.setdefault(key, row)]
            if word in topic or math.isnan(weights[row]):
                problem = "two rows" if word in topic else "no weight"
                raise InputError(
                    f"line {self.table.line_numbers[row]}: topic {ids[row]} has {problem} for {word[:40]!r}."
                )
            topic[word] = weights[row]
        typed = clean_cells(sort_by_weight(list(topic.items())) for topic in word_weights.values())
        topics = self._make_topics(typed, layout, (ids[row] for row in word_weights))
        topics.groups = _find_groups(topics.ids, group_columns, list(word_weights))
        # LDAvis lists the words for every setting of its slider; other tables may rank the whole vocabulary.
        if is_ldavis or (len(typed) > 1 and len(set(map(frozenset, typed))) == 1):
            topics.ranking = typed
        return topics

    def _make_row_topics(self, typed: list[list[str]], layout: str, word_columns: list[_Column]) -> Topics:
        """Attach each row's id and group. A row without words or a topic number is a remark, and is dropped."""
        labels = self.id_column.cells if self.id_column else []
        rows = [row for row, words in enumerate(typed) if words or (labels and _TOPIC_ID.fullmatch(labels[row]))]
        if self.id_column:
            layout += f", ids from {self.table.describe_column(self.id_column.position)}"
        topics = self._make_topics([typed[row] for row in rows], layout, (labels[row] for row in rows if labels))
        topics.groups = _find_groups(topics.ids, self._select_group_candidates(word_columns), rows)
        return topics

    def _select_group_candidates(self, word_columns: list[_Column]) -> list[_Column]:
        """Return the columns that could distinguish models."""
        columns = self._select(Role.MODEL, Role.OTHER, Role.TOPIC_ID)
        return [column for column in columns if column not in [self.id_column, *word_columns]]


def _is_partition(column: _Column, ids: list[str]) -> bool:
    """Return whether `column` splits the rows of some id, and always into parts of several rows."""
    sizes = Counter(zip(ids, column.cells, strict=True))
    return all(column.cells) and len(sizes) > len(set(ids)) and min(sizes.values()) > 1


def _find_groups(ids: list[str], columns: list[_Column], rows: list[int]) -> list[dict[str, str]]:
    """Return the values that identify the model of each of `rows`, or [] if no `columns` distinguish models.

    Columns such as `model` always count. Others are added to make `ids` unique with the fewest groups.
    """
    columns = [column for column in columns if len({column.cells[row] for row in rows}) > 1]
    required = [column for column in columns if column.role is Role.MODEL]
    optional = sorted(columns, key=lambda column: len(set(column.cells)))[:_MAX_GROUP_CANDIDATES]
    groups = []
    min_group_count = len(ids)  # A key that is unique to each row, such as a document number, identifies no model.
    for size in range(1 if len(set(ids)) == len(ids) else _MAX_GROUP_COLUMNS + 1):
        for key in combinations(optional, size):
            values = [tuple((column.name, column.cells[row]) for column in (*required, *key)) for row in rows]
            if len(set(values)) < min_group_count and len(set(zip(ids, values, strict=True))) == len(ids):
                min_group_count = len(set(values))
                groups = [dict(pairs) for pairs in values if pairs]
    return groups


def _has_weights(*columns: _Column) -> bool:
    """Return whether `columns` hold only numbers, and not only integers, which could be words."""
    cells = [cell for column in columns for cell in column.cells if cell]
    return len(cells) > 1 and all(map(is_number, cells)) and not all(cell.lstrip("-").isdecimal() for cell in cells)


def _drop_weights(columns: list[_Column]) -> list[_Column]:
    return [column for column in columns if not _has_weights(column)]


def _are_topic_ids(labels: list[str]) -> bool:
    """Return whether `labels` are `Topic 3` or the like, or small numbers from -1, 0 or 1. A year is a word."""
    if not labels or not all(map(_TOPIC_ID.fullmatch, labels)):
        return False
    numbers = [int(parse_topic_id(label)) for label in labels]
    return labels[0][0].isalpha() or (min(numbers) <= 1 and max(numbers) < 1000 + len(labels))


def _are_strings(values: Iterable[Any]) -> bool:
    # `format_cell` gives "" for a missing value: None, NaN or pandas' NA.
    return all(isinstance(value, str) or not format_cell(value) for value in values)
