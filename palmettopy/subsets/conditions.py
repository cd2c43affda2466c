"""Select documents by conditions such as `year>=2000` or `party=Labour|Liberal`. They are parsed, never evaluated."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from index_builder.errors import InputError
from index_builder.stores.filtered import FilteredStore
from index_builder.stores.protocol import Store

from .fields import Field, normalize_text, read_field

# The groups are the field, the operator and the value: `year`, `>=` and `2000`.
_CONDITION = re.compile(r"\s*([^<>=]+?)\s*(<=|>=|!=|==|=|<|>)\s*(\S.*?)\s*", re.DOTALL)
# Text between a pair of equal quotes, such as `"New York"`. Group 2 is the text.
_QUOTED = re.compile(r"""(["'`])(.*)\1""", re.DOTALL)
_SYNTAX_HINT = "Separate alternatives with |, and give each condition its own --where."
# A key is a value in the form in which it compares: a number, a date or normalized text. Each test takes a document's
# key, and the first and the last key that the condition's value denotes, such as the start and the end of `2001-01`.
_ORDER_TESTS: dict[str, Callable[[Any, Any, Any], bool]] = {
    "<": lambda key, first, last: key < first,
    "<=": lambda key, first, last: key <= last,
    ">": lambda key, first, last: key > last,
    ">=": lambda key, first, last: key >= first,
}


def filter_store(store: Store, conditions: Iterable[str]) -> Store:
    """Return a view of the documents that match all `conditions`, or raise InputError if none does."""
    for condition in conditions:
        match = _CONDITION.fullmatch(condition) if isinstance(condition, str) else None
        if not match:
            raise InputError(
                f"{condition!r} is not a condition. Write a field, one of = != < <= > >=, and a value, such as "
                "'year>=2000' or 'party=Labour|Liberal'. In a shell, put it in quotes."
            )
        name, operator, value = match.groups()
        field = read_field(store, _remove_quotes(name))
        # `field.codes` has each document's index in `field.keys`, or -1 for a missing value, which matches no
        # condition, not even `!=`.
        documents = np.flatnonzero(np.isin(field.codes, _find_matching_codes(field, operator, value)))
        if not len(documents):
            scope = f" with {' and '.join(store.conditions)}" if store.conditions else ""
            raise InputError(
                f"No document{scope} matches {condition.strip()}. "
                f"In the documents{scope}, {field.name!r} has: {field.describe_values()}."
            )
        store = FilteredStore(store, documents, [f"{field.name}{operator}{value}"])
    return store


def _find_matching_codes(field: Field, operator: str, value: str) -> list[int]:
    """Return the codes (indices in `field.keys`) of the distinct values for which `operator value` holds."""
    keys = {code: field.keys[code] for code in field.list_used_codes()}
    if test := _ORDER_TESTS.get(operator):
        # Raises InputError unless all values are numbers, or all are dates.
        field.require_ordered()
        first, last = field.parse_range(_remove_quotes(value), _SYNTAX_HINT)
        return [code for code, key in keys.items() if test(key, first, last)]

    # A label is a value as it was written. `normalize_text` removes differences in case, spacing and Unicode form.
    texts = {key: label for key, label in zip(field.keys, field.labels, strict=True) if isinstance(key, str)}
    # A value of the field can contain the separator, or quotes.
    is_literal = normalize_text(value) in texts
    alternatives = [value] if is_literal else map(_remove_quotes, _split_alternatives(value))
    ranges = [_parse_alternative(field, texts, alternative) for alternative in alternatives]
    return [
        code
        for code, key in keys.items()
        if any(type(key) is type(first) and first <= key <= last for first, last in ranges) == (operator != "!=")
    ]


def _parse_alternative(field: Field, texts: dict[str, str], value: str) -> tuple[Any, Any]:
    """Return the range of keys that equal `value`. `texts` has the field's text keys, with their labels.

    A text that no document has is an error, since a misspelling in `party!=X` or `party=X|Y` would pass unnoticed.
    """
    key = normalize_text(value)
    if key in texts:
        return key, key
    # The other types are "number" and "date".
    if field.type != "text":
        return field.parse_range(value, _SYNTAX_HINT)
    suggestion = "".join(f" Did you mean {texts[each]!r}?" for each in difflib.get_close_matches(key, texts, n=1))
    raise InputError(
        f"No document has {field.name}={value}.{suggestion} The field has: {field.describe_values()}. {_SYNTAX_HINT}"
    )


def _split_alternatives(value: str) -> list[str]:
    """Split `value` at each `|` that is not within double or single quotes: `"A|B"|C` gives `"A|B"` and `C`."""
    return re.findall(r"""\s*("[^"]*"|'[^']*'|[^|]+?)\s*(?:\||$)""", value) or [value]


def _remove_quotes(text: str) -> str:
    match = _QUOTED.fullmatch(text)
    return match[2] if match else text
