"""Pair each document's cluster, or its topic proportions, with its true label.

Each side is a `DocumentRows`. Its `values` have a row for each document, and its `keys` are the columns that may
identify the documents: `has_ids` is true if they are named as ids, and false if they may be mere row numbers.
`may_have_header` means that the first value could be an unrecognized header, and `has_alternatives` that another column
could hold the clusters. `row_mask` marks the file's rows that are data, and `read_as` describes the format and the
columns for the user.
"""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, format_count, make_unknown_name_error, warn_user
from index_builder.utils.tables import Table, is_data_frame, is_sequential
from index_builder.utils.text_files import prefix_errors

from ..topics.arrays import get_row_labels, unwrap_array
from .document_topics import extract_document_topics
from .label_files import Content, DocumentRows, encode_labels, extract_document_rows, read_document_rows

MATCH_MODES = ("ids", "order")
# With fewer documents, a label that occurs only once is not unusual.
_MIN_DOCUMENTS = 20


@dataclass(frozen=True)
class PairedLabels:
    """Cluster numbers or proportions, and class numbers, both in the order of the labels."""

    name: str
    labels_pred: NDArray[Any]
    labels_true: NDArray[Any]
    read_as: str
    """What was taken from each side, and how the rows were paired. Empty for two plain arrays."""
    class_names: list[Any]
    """The label that each class number stands for."""
    cluster_names: list[Any] | None
    """The same for the cluster numbers, or None for proportions."""


def read_labels(source: Any, column: str | int | None = None) -> DocumentRows:
    """Read the labels in a file, a data frame, a mapping or a sequence. The result can be passed as `source` again."""
    if isinstance(source, DocumentRows):
        return source
    rows = _read_source(source, "labels", column, "labels")
    if rows.values.ndim != 1:
        raise InputError(f"{rows.name}: it holds a matrix, not a label for each document. The labels come last.")
    if _MIN_DOCUMENTS < len(rows.values) == len(set(rows.values.tolist())):
        raise InputError(
            f"{rows.name}: every document has a label of its own, such as {str(rows.values[0])[:40]!r}, so these are "
            "ids or texts. Give each document's class alone, or select its column with --labels-column."
        )
    return rows


def pair_with_labels(
    source: Any, true: DocumentRows, column: str | int | None = None, match: str | None = None
) -> PairedLabels:
    """Read clusters or proportions from a file or an object, and align them with the labels `true`.

    `column` selects the clusters' column in a table. `match` is "ids" or "order"; by default, rows are joined on their
    ids if both sides have them.

    >>> labels = read_labels({"a.txt": "sea", "b.txt": "sport"})
    >>> pair_with_labels({"b.txt": [0.2, 0.8], "a.txt": [0.9, 0.1]}, labels).labels_pred.tolist()
    [[0.9, 0.1], [0.2, 0.8]]
    """
    if match is not None and match not in MATCH_MODES:
        raise make_unknown_name_error("way to match rows", match, MATCH_MODES)
    # None unless `source` is a fitted model or gensim's sparse rows.
    model_rows = extract_document_topics(source)
    predicted = _read_source(source if model_rows is None else model_rows, "clusters", column, "assignments")
    with prefix_errors(predicted.name):
        true = _resolve_header(predicted, true)
        predicted = _match_row_count(predicted, true)
        key, order = (None, None) if match == "order" else _join_rows(predicted, true, match)
        values = predicted.values if order is None else predicted.values[order]
        # `encode_labels` numbers labels by first occurrence, so equal partitions give equal arrays.
        labels_true = encode_labels(true.values.tolist())
        cluster_names = None
        if values.ndim == 2:
            _validate_proportions(values)
        else:
            codes = encode_labels(values.tolist())
            cluster_names = _list_names(values, codes)
            values = codes
        # `column_name` is the normalized name of the column that was read, or "" if it has none.
        may_be_labels = predicted.has_alternatives or "" != predicted.column_name == true.column_name
        if column is None and may_be_labels and np.array_equal(values, labels_true):
            raise InputError(
                f"its clusters ({predicted.read_as}) are identical to the labels of {true.name}. "
                "Give the model's output, or select its column with --column."
            )
    read_as = _describe_sources(predicted, true)
    pairing = f"by {key}" if key else "in order"
    read_as = read_as and f"{read_as}; rows paired {pairing}"
    class_names = _list_names(true.values, labels_true)
    return PairedLabels(predicted.name, values, labels_true, read_as, class_names, cluster_names)


def _list_names(labels: NDArray[Any], codes: NDArray[Any]) -> list[Any]:
    """Return the first of `labels` that has each of `codes`, in the order of the codes."""
    return labels[np.unique(codes, return_index=True)[1]].tolist()


def _describe_sources(predicted: DocumentRows, true: DocumentRows) -> str:
    sides = {"clusters": predicted.read_as, "labels": true.read_as}
    return "; ".join(f"{side}: {description}" for side, description in sides.items() if description)


def _resolve_header(predicted: DocumentRows, true: DocumentRows) -> DocumentRows:
    """Return `true` without a first line that occurs only once and is one row too many."""
    if not true.may_have_header:
        return true
    counts = Counter(true.values)
    first = true.values[0]
    if len(true.values) == len(predicted.values) + 1 and counts[first] == 1 and not first.lstrip("0").isdecimal():
        warn_user(f"{true.name}: the first line, {first[:40]!r}, is read as a header.")
        return replace(true, values=true.values[1:], read_as=f"lines, column {first[:40]!r}")
    # pandas writes the header 0 above an unnamed column, so both files may have a header.
    if predicted.may_have_header and predicted.values[0] == "0":
        options = f"For headers, use --column 0 --labels-column {first[:40]!r}. For a document, use --labels-column 1."
        if [label for label, count in counts.items() if count == 1] == [first] and counts.total() > _MIN_DOCUMENTS:
            raise InputError(f"its first line and that of {true.name} may be headers or a document. {options}")
        if first == "0" and predicted.name.endswith(".csv") and true.name.endswith(".csv"):
            warn_user(f"{predicted.name} and {true.name} start with 0, which is read as a document. {options}")
    return true


def _match_row_count(predicted: DocumentRows, true: DocumentRows) -> DocumentRows:
    """Return `predicted` with a row for each label: transposed, or without the rows that the labels' table skips."""
    row_count = len(predicted.values)
    if row_count == len(true.values):
        return predicted
    if row_count == len(true.row_mask):
        skipped = format_count(row_count - len(true.values), "row")
        warn_user(f"{true.name}: empty rows and repeated headers have no label, so {skipped} of both are left out.")
        keys = {name: np.compress(true.row_mask, cells).tolist() for name, cells in predicted.keys.items()}
        return replace(predicted, values=predicted.values[true.row_mask], keys=keys)
    if predicted.values.shape[1:] == true.values.shape:
        read_as = f"{predicted.read_as or 'a matrix'}, with a document in each column"
        return DocumentRows(predicted.values.T, read_as, name=predicted.name)
    longer, option = (predicted, "--column") if row_count > len(true.values) else (true, "--labels-column")
    hint = f"If {longer.values[0]!r} is a header, pass it to {option}. " if longer.may_have_header else ""
    raise InputError(
        f"it has {format_count(row_count, 'document')}, but {true.name} has {len(true.values):,}. Both need a row for "
        f"each document; blank lines and headers do not count. {hint}{_describe_sources(predicted, true)}".strip()
    )


def find_permutation(keys: Sequence[str], expected: Sequence[str]) -> list[int] | None:
    """Return the index in `keys` of each expected key, if both hold the same keys and none is repeated."""
    indices = {key: index for index, key in enumerate(keys)}
    is_permutation = len(indices) == len(keys) and indices.keys() == set(expected)
    return [indices[key] for key in expected] if is_permutation else None


def _join_rows(predicted: DocumentRows, true: DocumentRows, match: str | None) -> tuple[str | None, list[int] | None]:
    """Return the key column and the row of `predicted` for each label, or None for both to pair the rows in order."""
    are_ids = match == "ids" or (predicted.has_ids and true.has_ids)
    true_keys = list(true.keys.values())
    if all(set(keys).isdisjoint(expected) for keys, expected in product(predicted.keys.values(), true_keys)):
        # Shuffled numbers may refer to the lines of the labels.
        sorted_keys = (sorted(keys, key=lambda key: (len(key), key)) for keys in predicted.keys.values())
        # `is_sequential` tests for consecutive integers from 0 or 1.
        true_keys += filter(is_sequential, sorted_keys)
    problem = f"it has no ids in common with {true.name}" if match == "ids" else ""
    for (name, keys), expected in product(predicted.keys.items(), true_keys):
        order = find_permutation(keys, expected) or find_permutation(_get_file_stems(keys), _get_file_stems(expected))
        if not are_ids and (is_sequential(keys) or is_sequential(expected)):
            if order and order != sorted(order):
                problem = f"its {name} may hold ids, in another order than {true.name}, or may only number the rows"
        elif order:
            return name, order
        elif keys != expected and (are_ids or 2 * len({*keys} & {*expected}) > len(keys)):
            unmatched = min({*keys} ^ {*expected}, default=None)
            cause = "some occur twice" if unmatched is None else f"only one has {unmatched[:40]!r}"
            problem = f"the ids in its {name} differ from those of {true.name}: {cause}"
    if problem:
        raise InputError(f"{problem}. Correct the ids, or say how to pair the rows with --match ids or --match order.")
    return None, None


def _get_file_stems(names: list[str]) -> list[str]:
    """Reduce MALLET's `file:/texts/d3.txt` to `d3`."""
    return [re.sub(r"\A.*[/\\]|\.[a-z]{2,4}\Z", "", name) for name in names]


def _read_source(source: Any, content: Content, column: str | int | None, default_name: str) -> DocumentRows:
    """Read a file, a data frame, a mapping or a sequence. The result's `values` are a validated array."""
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else default_name
    with prefix_errors(name):
        if is_path:
            rows = read_document_rows(name, content, column)
        elif is_data_frame(source):
            rows = extract_document_rows(Table.from_frame(source), content, column)
            rows = replace(rows, keys=rows.keys or {"index": list(map(str, range(len(rows.values))))})
        elif column is not None:
            raise InputError(f"it is not a table, so it has no column {column!r}.")
        elif isinstance(source, Mapping):
            rows = DocumentRows(list(source.values()), "a mapping", keys={"key": list(map(str, source))}, has_ids=True)
        else:
            index = get_row_labels(source)
            rows = DocumentRows(source, keys={"index": list(map(str, index))} if index else {})
        values = _convert_to_array(rows.values)
    if values.ndim == 1:
        _warn_about_spellings(name, values)
    return replace(rows, values=values, name=name)


def _convert_to_array(source: Any) -> NDArray[Any]:
    """Return a vector of labels or a matrix of floats, with no missing value."""
    try:
        source = source.toarray() if hasattr(source, "toarray") else unwrap_array(source)
        rows = np.asarray(source)
        if rows.dtype.kind == "U":  # Among strings, NumPy converts a missing value to the label "nan".
            rows = np.asarray(source, object)
        if rows.ndim == 2:
            rows = rows.ravel() if 1 in rows.shape else rows.astype(float, copy=False)
    except (ValueError, TypeError):
        raise InputError("every row must be one cluster, or the same number of proportions.") from None
    if rows.ndim not in (1, 2) or not rows.size:
        raise InputError(f"expected a cluster or a row of proportions for each document, found {rows.shape}.")
    if rows.dtype.kind == "f":
        _require_all(np.isfinite(rows).reshape(len(rows), -1).all(axis=1), "has a value that is not a number")
        if rows.ndim == 1:
            _require_all(rows == rows.round(), "has a single fraction, which is neither a cluster nor proportions")
    elif rows.dtype.kind == "O":
        _require_all(np.array([isinstance(row, str | int | np.integer) for row in rows]), "has no label")
    return rows


def _require_all(is_valid: Any, problem: str) -> None:
    if not is_valid.all():
        raise InputError(f"document {is_valid.argmin() + 1:,} {problem}. Correct it, or remove it everywhere.")


def _validate_proportions(matrix: NDArray[Any]) -> None:
    """Reject a column of cluster or document numbers, as in (cluster, probability) pairs."""
    if np.allclose(matrix.sum(axis=1), 1, atol=0.01):
        return
    # `matrix` is (documents, topics).
    is_integral = (matrix == matrix.round()).all(axis=0)
    is_invalid = is_integral & matrix.any(axis=0) & ~is_integral.all()
    is_invalid[0] |= len(matrix) > 4 and bool((np.diff(matrix[:, 0]) == 1).all())
    if is_invalid.any():
        raise InputError(
            f"column {is_invalid.argmax() + 1} of its matrix holds the numbers of clusters or documents. Select the "
            "clusters with --column, or give the proportions alone."
        )


def _warn_about_spellings(name: str, labels: NDArray[Any]) -> None:
    """Warn about `Sport` beside `sport`. They are not merged, because `A` and `a` may be two classes."""
    spellings: dict[str, str] = {}
    for label in sorted(map(str, set(labels.tolist()))):
        if (other := spellings.setdefault(label.casefold().rstrip("."), label)) != label:
            warn_user(f"{name}: {other!r} and {label!r} count as two labels. If they are one, spell them alike.")
            break
