"""Partition documents into groups by a field's values, or by bins of a number or date.

The field is dictionary-encoded: each document has a code, which indexes the distinct values. A value's label is its
spelling, and its key is the `Decimal`, `datetime` or normalized text by which it compares.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from index_builder.errors import InputError
from index_builder.jit import Int64Array

from .fields import Field, normalize_text
from .values import parse_number

Binner = Callable[[Any], tuple[Any, str]]
"""Maps a value's key to the sort key and the name of its bin."""

_YEARS_BY_UNIT = {"decade": "10", "year": "1"}
_DATE_FORMATTERS: dict[str, Callable[[datetime], str]] = {
    "quarter": lambda date: f"{date.year:04}-Q{(date.month + 2) // 3}",
    "month": lambda date: f"{date.year:04}-{date.month:02}",
    "week": lambda date: f"{date.isocalendar().year:04}-W{date.isocalendar().week:02}",
    "day": lambda date: date.date().isoformat(),
}


class Grouping(NamedTuple):
    """The arguments of `Index.score_by_group` that define the groups."""

    field_name: str
    bin_width: object
    bin_edges: Sequence[object]


def group_documents(field: Field, grouping: Grouping) -> dict[str, Int64Array]:
    """Return each group's ascending document numbers by its name, in the order of the values. No group is empty."""
    bin_width = grouping.bin_width
    bin_edges = grouping.bin_edges
    codes = field.list_used_codes()
    if not codes:
        raise InputError(f"None of these documents has a value in {field.name!r}, so there are no groups.")
    if bin_width is not None and bin_edges:
        raise InputError("Give either --bin-width or --bin-edge (bin_width or bin_edges), not both.")
    if bin_width is None and not bin_edges:
        # Text that is not of the field's type sorts last.
        bins = [((isinstance(field.keys[code], str), field.keys[code]), field.labels[code]) for code in codes]
    else:
        # Raises InputError unless all values are numbers, or all are dates.
        field.require_ordered()
        find_bin = _make_edge_binner(field, bin_edges) if bin_edges else _make_width_binner(field, str(bin_width))
        bins = [find_bin(field.keys[code]) for code in codes]
    # Values that differ only in spelling share a group, which takes the first spelling as its name.
    names = dict(reversed(bins))
    group_ids = {key: group_id for group_id, key in enumerate(sorted(names))}
    # The extra last entry is for the code of a missing value, -1. Those documents sort after all groups.
    group_by_code = np.full(len(field.keys) + 1, len(names))
    group_by_code[codes] = [group_ids[key] for key, _ in bins]
    groups = group_by_code[field.codes]
    parts = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups)))
    return {names[key]: parts[group_id] for key, group_id in group_ids.items()}


def _make_edge_binner(field: Field, bin_edges: Sequence[object]) -> Binner:
    """Each edge starts a bin. The values before the first edge are a bin too."""
    # `parse_range` gives the first and the last key that a text denotes: `2001-01` is a whole month.
    label_by_edge = {field.parse_range(str(edge))[0]: str(edge) for edge in bin_edges}
    edges = sorted(label_by_edge)
    labels = [label_by_edge[edge] for edge in edges]
    names = [f"before {labels[0]}", *(f"[{start}, {stop})" for start, stop in pairwise(labels)), f"from {labels[-1]}"]
    return lambda key: (index := bisect_right(edges, key), names[index])


def _make_width_binner(field: Field, bin_width: str) -> Binner:
    """Bins start at the multiples of `bin_width`, which for dates is a number of years or a calendar unit."""
    unit = normalize_text(bin_width).removesuffix("s")
    is_date = field.type == "date"
    if is_date and unit in _DATE_FORMATTERS:
        return lambda date: (name := _DATE_FORMATTERS[unit](date), name)
    width = parse_number(_YEARS_BY_UNIT.get(unit, bin_width))
    if width is None or width <= 0 or (is_date and width != int(width)):
        units = ", ".join([*_YEARS_BY_UNIT, *_DATE_FORMATTERS])
        expected = f"a whole number of years, or one of {units}" if is_date else "a positive number"
        raise InputError(
            f"The bin width of the {field.type} field {field.name!r} must be {expected}, not {bin_width!r}."
        )
    numbers = (key for key in field.keys if isinstance(key, Decimal))
    is_integral = all(number == int(number) for number in (width, *numbers))

    def find_bin(key: Any) -> tuple[Decimal, str]:
        start = ((key.year if is_date else key) / width).to_integral_value(ROUND_FLOOR) * width
        if not is_integral:
            return start, f"[{start:f}, {start + width:f})"
        return start, f"{start:.0f}" if width == 1 else f"{start:.0f} to {start + width - 1:.0f}"

    return find_bin
