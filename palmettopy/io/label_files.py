"""Read a file or a table that has a row for each document: its label, its cluster, or its topic proportions.

Labels are the true classes, and clusters are a model's predictions. Each column gets a `Role`, from its name and its
values, and the roles select the column to read. A key column may identify the documents, for a later join.
"""

import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, Literal
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, import_extra, warn_user
from index_builder.utils.tables import (
    DELIMITERS,
    MISSING_VALUES,
    ROW_NUMBER_NAME,
    Table,
    find_column,
    is_number,
    is_sequential,
    matches_column,
    normalize_name,
    parse_table,
)
from index_builder.utils.text_files import read_input_file

from .document_topics import extract_document_topics

MAX_BYTES = 1_000_000_000
COLUMN_OPTIONS = {"labels": "--labels-column", "clusters": "--column"}
# Up to this many unnamed columns of integers may be several clusterings. More are a matrix of counts.
_MAX_CLUSTER_COLUMNS = 4
# numpy.savetxt writes the integer 12 as 1.2e+01.
# So this matches a nonzero decimal digit, as in `0.25`, only if no positive exponent follows.
_FRACTION = re.compile(r"[.,]\d*[1-9](?!\d*e\+0*[1-9])")

type Content = Literal["labels", "clusters"]


class Role(Enum):
    """What a column holds. The value matches its name's lower-cased letters and digits; the first match applies."""

    # One topic's proportion: `topic_3`, `prob3`.
    PROPORTION = r"(?:(?:topic|cluster)(?:prob)?|proba?)\d+(?:prob)?"
    # Derived values that are never labels: `score`, `distance`, `umap_x`.
    STATISTIC = (
        r".*(?:prob|weight|score|confidence|size|(?<!ac)count$|distance|keywords|contrib|gamma).*"
        r"|[xz]|(?:umap|tsne|pca?|mds|dim|coord)[xyz123]"
    )
    GOLD = r"(?!pred).*(?:true|truth|gold|actual|target|human|manual).*|gt"
    PREDICTION = r".*(?:cluster|^y?pred|pred(?:icted|iction)?s?$|^yhat$|assign|dominant).*"
    LABEL = r"(?:label|class|categor(?:y|ie))(?:e?s|id|name|text)?|y"
    TOPIC = r".*topic(?:s|id|no|num|number|name|label)?"
    ID = r"(?:doc|document|text|tweet|post|article|item|sample|u)?id|doc(?:ument)?(?:no|num|number)"
    # Not named as an id, but possibly unique: a file name, the text, or a saved row number.
    KEY = rf"(?:file|doc|document)?name|file|doc|document|text|title|{ROW_NUMBER_NAME.pattern}"
    UNKNOWN = r".*"


# The roles that may hold each content, in order of precedence. A gold column never holds the clusters.
_PRECEDENCE = {
    "labels": ({Role.GOLD}, {Role.LABEL}, {Role.TOPIC, Role.UNKNOWN}, {Role.PREDICTION}),
    "clusters": ({Role.PREDICTION, Role.TOPIC}, {Role.LABEL, Role.UNKNOWN}),
}
_HEADER_ROLES = {Role.GOLD, Role.PREDICTION, Role.LABEL, Role.TOPIC, Role.ID}


@dataclass(frozen=True)
class DocumentRows:
    """A label, a cluster or a row of proportions for each document."""

    values: Any
    """A vector of labels or clusters, or a (documents, topics) matrix."""
    read_as: str = ""
    """The format and the columns that were read, for the user."""
    keys: dict[str, list[str]] = field(default_factory=dict)
    """The columns that may identify the documents, by description."""
    has_ids: bool = False
    """Whether `keys` are named as ids. Otherwise they may be saved row numbers."""
    column_name: str = ""
    """The normalized name of the column of `values`."""
    has_alternatives: bool = False
    """Whether other columns of the table could hold the clusters."""
    may_have_header: bool = False
    """Whether the first value could be an unrecognized header."""
    row_mask: Sequence[bool] = ()
    """For each row of the file below the header, whether it is data, as opposed to empty or a repeated header."""
    name: str = ""
    """The source, for messages."""


def read_document_rows(path: str, content: Content, column: str | int | None) -> DocumentRows:
    """Read the labels, or the clusters or proportions, in a file. `column` selects a column or an array."""
    data = read_input_file(path, content, MAX_BYTES)
    if data.startswith((np.lib.format.MAGIC_PREFIX, b"MATLAB ")) or os.path.splitext(path)[1] in (".npz", ".mat"):
        return _parse_array(data, column, COLUMN_OPTIONS[content])

    def is_header(row: list[str]) -> bool:
        numbers = list(filter(is_number, row))  # pandas numbers the columns of a matrix.
        # `is_sequential` is true for consecutive integers from 0 or 1, and for an empty list.
        has_known_name = any(map(_is_known_name, row)) and len(numbers) != 1 and is_sequential(numbers)
        return has_known_name or matches_column(column, row)

    # If `is_header` accepts no row, a header is inferred from its structure, such as text above numbers. Without a
    # header, `table.header` has "" for each column.
    table = parse_table(data, is_header, delimiters=DELIMITERS + " ")
    known_columns = (pair for pair in zip(table.header, table.columns, strict=True) if _is_known_name(pair[0]))
    recurs = [name in list(cells) for name, cells in known_columns]
    if len(table.header) == 1 and re.fullmatch("labels?|cluster|pred", table.header[0].lower()):
        # Concatenated files repeat the header.
        rows = zip(table.line_numbers, table.columns[0], strict=True)
        cells_by_line = {line: cell for line, cell in rows if cell != table.header[0]}
        table = Table(table.format_name, table.header, [list(cells_by_line.values())], list(cells_by_line))
    elif column is None and recurs and all(recurs):
        # Any other name that recurs in its column is a class, such as "True".
        table = parse_table(data, is_header=lambda row: False, delimiters=DELIMITERS + " ")
    for note in table.notes:
        warn_user(f"{path}: {note}")
    return replace(extract_document_rows(table, content, column), row_mask=table.row_mask)


def _parse_array(data: bytes, choice: str | int | None, option: str) -> DocumentRows:
    """Parse a NumPy or MATLAB file. `choice`, the value of `option`, selects one of several arrays."""
    is_numpy = data.startswith((np.lib.format.MAGIC_PREFIX, b"PK"))
    load = np.load if is_numpy else import_extra("scipy.io", "cluster").loadmat
    try:
        loaded = load(io.BytesIO(data))
        if isinstance(loaded, np.ndarray):
            return DocumentRows(loaded, "NumPy array")
        arrays = dict(loaded)
    except Exception as error:  # These libraries raise many error classes for a corrupt file.
        raise InputError(f"cannot read arrays of numbers from it ({error}). Save it again as .npy or CSV.") from None
    names = [name for name in arrays if not name.startswith("__")]
    if choice is None and len(names) != 1:
        raise InputError(f"it holds the arrays {names}. Select one with {option}.")
    name = names[find_column(1 if choice is None else choice, names, option)]
    return DocumentRows(arrays[name], f"{'NumPy' if is_numpy else 'MATLAB'} array {name!r}")


def extract_document_rows(table: Table, content: Content, column: str | int | None) -> DocumentRows:
    """Return the column of labels or clusters in `table`, or else its columns of proportions."""
    if not table.row_count:
        raise InputError("it is empty, or has only a header. Give a line for each document.")
    if column is None and _has_mallet_pairs(table):
        return _extract_mallet_pairs(table)
    option = COLUMN_OPTIONS[content]
    roles = _assign_roles(table)

    def find_columns(*requested: Role) -> list[int]:
        return [index for index, role in enumerate(roles) if role in requested]

    key_columns = find_columns(Role.ID) or find_columns(Role.KEY)
    keys = {table.describe_column(index): _get_canonical_strings(table, index) for index in key_columns}
    matrix_columns = find_columns(Role.PROPORTION)
    if column is not None:
        index = find_column(column, table.header, option)
    elif len(matrix_columns) > 1 and content == "clusters" and not find_columns(Role.PREDICTION, Role.TOPIC):
        matrix = np.column_stack(list(map(table.get_numbers, matrix_columns)))
        span = f"{table.describe_column(matrix_columns[0])} to {table.describe_column(matrix_columns[-1])}"
        return DocumentRows(matrix, f"{table.format_name}, proportions from {span}", keys, has_ids=Role.ID in roles)
    else:
        candidates = next(filter(None, (find_columns(*tier) for tier in _PRECEDENCE[content])), [])
        # Columns that partition the documents alike, such as a class's number and its name, are one candidate.
        partitions = {encode_labels(table.get_strings(index)).tobytes(): index for index in reversed(candidates)}
        # `select_column` returns the only candidate, and raises `InputError` for none or several.
        index = table.select_column(sorted(partitions.values()), f"the {content}", option)
        has_repeated_keys = any(2 * len(set(cells)) <= len(cells) for cells in list(keys.values())[:1])
        if roles[index] is Role.TOPIC and has_repeated_keys and Role.STATISTIC in roles:
            raise InputError("it seems to have a row for each topic of each document. Give each topic a column.")
    keys.pop(table.describe_column(index), None)
    alternatives = find_columns(Role.LABEL, Role.TOPIC, Role.UNKNOWN, Role.PROPORTION, Role.STATISTIC)
    return DocumentRows(
        _get_labels(table, index),
        table.describe_selection(index),
        keys,
        has_ids=Role.ID in roles,
        column_name=normalize_name(table.header[index]),
        has_alternatives=roles[index] is not Role.PREDICTION and len(alternatives) > 1,
        may_have_header=table.header == [""] and column is None,
    )


def _get_role(name: str) -> Role:
    role = next(role for role in Role if re.fullmatch(role.value, normalize_name(name)))
    # Any other name that ends in the word "id", such as `user_id` or `userId`, is an id too.
    return Role.ID if role is Role.UNKNOWN and re.search(r"[ _.](?i:id)$|[a-z]I[Dd]$", name) else role


def _is_known_name(cell: str) -> bool:
    """Return whether `cell` marks its row as the header."""
    return len(cell) < 40 and _get_role(cell) in _HEADER_ROLES


def _assign_roles(table: Table) -> list[Role]:
    """Give each column the role of its name, except that fractions are never labels and distinct values are keys."""
    roles = [_get_role(name) if table.has_header else Role.UNKNOWN for name in table.header]
    if len(roles) == 1:
        return roles
    fractional = [index for index, role in enumerate(roles) if role is not Role.ID and _has_fractions(table, index)]
    for index, role in enumerate(roles):
        if role is Role.UNKNOWN and index not in fractional and _is_key(table, index):
            roles[index] = Role.KEY
    proportions = _find_proportions(table, roles, fractional)
    overrides = dict.fromkeys(fractional, Role.STATISTIC) | dict.fromkeys(proportions, Role.PROPORTION)
    return [overrides.get(index, role) for index, role in enumerate(roles)]


def _find_proportions(table: Table, roles: list[Role], fractional: list[int]) -> list[int]:
    """Return the columns named as proportions, else those that sum to 1, else the unknown ones if they are weights."""
    if Role.PROPORTION in roles:
        return [index for index, role in enumerate(roles) if role is Role.PROPORTION]
    unknown = [index for index, role in enumerate(roles) if role is Role.UNKNOWN]
    for indices in (fractional, list(filter(table.is_numeric, unknown))):
        if _has_unit_sums(table, indices):
            return indices
    # Empty names, or pandas' and R's default names: `0`, `V1`, `X1`.
    is_unnamed = all(re.fullmatch(r"[VX]?\d*", table.header[index]) for index in unknown)
    if len(set(unknown) & set(fractional)) > 1:
        # Named fractions beside a column such as `label` may be the coordinates of a plot.
        return unknown if is_unnamed or Role.LABEL not in roles else []
    return unknown if is_unnamed and len(unknown) > _MAX_CLUSTER_COLUMNS else []


def _has_fractions(table: Table, index: int) -> bool:
    # `is_numeric` is true if most of the column's non-missing values are numbers.
    return table.is_numeric(index) and any(map(_FRACTION.search, map(str, table.columns[index])))


def _has_unit_sums(table: Table, indices: list[int]) -> bool:
    """Return whether several columns sum to 1 in nine of ten of the first 100 rows."""
    sample = replace(table, columns=[cells[:100] for cells in table.columns])
    try:
        sums = np.sum(list(map(sample.get_numbers, indices)), axis=0) if len(indices) > 1 else 0
    except InputError:
        return False
    return bool(np.mean(np.abs(sums - 1) < 0.02) > 0.9)


def _is_key(table: Table, index: int) -> bool:
    """Return whether nine in ten values are distinct. Unnamed numbers must also be in one of the first two columns."""
    cells = table.get_strings(index)
    is_leading = index < min(2, len(table.columns) - 1)
    is_eligible = is_leading or table.header[index].isalpha() or not table.is_numeric(index)
    return is_eligible and len(cells) > 2 and 10 * len(set(cells)) > 9 * len(cells)


def encode_labels(labels: Iterable[object]) -> NDArray[Any]:
    """Number the distinct labels in order of first occurrence, so that equal partitions give equal arrays."""
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(normalize("NFKC", str(label)), len(codes)) for label in labels])


def _get_canonical_strings(table: Table, index: int) -> list[str]:
    """Return a column with 3.0 and 3e0 spelled as 3. Plain digits are not parsed, since a float would round an id."""
    cells = table.get_strings(index)
    numbers = {cell: float(cell) for cell in set(cells) if not cell.isdecimal() and "," not in cell and is_number(cell)}
    integers = {cell: str(int(number)) for cell, number in numbers.items() if number.is_integer()}
    return [integers.get(cell, cell) for cell in cells]


def _get_labels(table: Table, index: int) -> NDArray[Any]:
    """Return a column as strings, or raise an error for a missing value, a list or a fraction."""
    labels = _get_canonical_strings(table, index)
    # "NA" and "#1" may name classes, but not among numbers.
    is_numeric = table.is_numeric(index)
    for label in dict.fromkeys(labels):
        is_missing = is_numeric and (label.lower() in (*MISSING_VALUES, "inf") or label.startswith("#"))
        # An empty cell, a list or a dict, or a decimal number.
        if is_missing or re.fullmatch(r"|[\[{].*|-?\d*[.,]\d+", label):
            raise table.make_cell_error(index, labels.index(label), "where exactly one name or integer is expected")
    return np.array(labels, object)


def _has_mallet_pairs(table: Table) -> bool:
    """Return whether each row is a number, a name, and (topic, proportion) pairs, as in MALLET before 2.0.8."""
    topics = "".join(map(str, (cell for cells in table.columns[2::2] for cell in cells[:20])))
    column_count = len(table.columns)
    if table.has_header or column_count % 2 or not topics.isdecimal():
        return False
    return all(_has_fractions(table, index) for index in range(3, column_count, 2))


def _extract_mallet_pairs(table: Table) -> DocumentRows:
    cells = np.column_stack(list(map(table.get_numbers, range(2, len(table.columns)))))
    # (documents, pairs, 2). A short row is padded with NaN, which fails the test `topic >= 0`.
    pairs = cells.reshape(table.row_count, -1, 2)
    rows = [[(int(topic), proportion) for topic, proportion in row if topic >= 0] for row in pairs]
    keys = {table.describe_column(index): table.get_strings(index) for index in (1, 0)}
    return DocumentRows(extract_document_topics(rows), "MALLET's pairs of a topic and its proportion", keys)
