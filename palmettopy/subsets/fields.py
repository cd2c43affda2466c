"""A metadata field with its inferred type: text, number or date."""

import functools
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from index_builder.errors import InputError, make_unknown_name_error
from index_builder.jit import Int32Array
from index_builder.stores.protocol import Store
from index_builder.stores.stored_documents import MISSING, StoredDocuments

from ..rendering.messages import join_names
from .values import infer_day_first, parse_date, parse_number

FieldType = Literal["text", "number", "date"]
# How R, pandas, spreadsheets and databases write a missing number or date. In a text field, `NA` can be Namibia.
_MISSING_MARKERS = frozenset(["na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "unknown", "-", "?", "."])
_TYPE_SAMPLE_SIZE = 200
_YEAR_LENGTH = 4


@dataclass(frozen=True)
class Field:
    """One field of a store's documents. Document i has the value `codes[i]`, or none if that is `MISSING`.

    Attributes:
        labels: By code, each distinct value as it was written.
        keys: By code, each value as it compares: a `Decimal`, a `datetime`, or else its normalized text.
        parse: Converts a condition's value to the field's type, or returns None.
    """

    name: str
    type: FieldType
    labels: list[str]
    keys: list[Any]
    codes: Int32Array
    parse: Callable[..., Any]

    def list_used_codes(self) -> list[int]:
        """Return the codes of the values that some document has."""
        return np.unique(self.codes[self.codes != MISSING]).tolist()

    def parse_range(self, text: str, hint: str = "") -> tuple[Any, Any]:
        """Return the first and the last key that `text` denotes. They differ for a date: `2001-01` is a whole month.

        If `text` is not of the field's type, raise InputError with `hint` as its last sentence.
        """
        try:
            first = self.parse(text)
            # `default` supplies the parts that a date lacks. The parser raises InputError if day and month are
            # ambiguous.
            last = self.parse(text, default=datetime.max) if self.type == "date" else first
        except InputError as error:
            raise InputError(f"For the field {self.name!r}, {error}. Write it as YYYY-MM-DD.") from None
        if first is None or last is None:
            message = f"{text!r} is not a {self.type}, as the values of {self.name!r} are: {self.describe_values()}."
            raise InputError(f"{message} {hint}".rstrip())
        return first, last

    def require_ordered(self) -> None:
        """Raise InputError unless each document's value is missing, or is a number or date of the field's type."""
        if self.type == "text":
            raise InputError(
                f"The field {self.name!r} has text, which has no order and no bins: {self.describe_values()}. "
                "Compare it with = or !=. If these are dates, write them as YYYY-MM-DD and index the corpus again."
            )
        if texts := [self.labels[code] for code in self.list_used_codes() if isinstance(self.keys[code], str)]:
            raise InputError(
                f"The field {self.name!r} has values that are not {self.type}s: {join_names(map(repr, texts))}. "
                "Correct them in the corpus, or exclude them with an earlier condition: "
                f"--where '{self.name}!={texts[0]}'"
            )

    def describe_values(self) -> str:
        """Return the range of the documents' numbers or dates, or else the first values."""
        codes = self.list_used_codes()
        ordered = sorted((code for code in codes if not isinstance(self.keys[code], str)), key=self.keys.__getitem__)
        if len(ordered) > 1:
            return f"{self.labels[ordered[0]]} to {self.labels[ordered[-1]]}"
        return join_names(self.labels[code] for code in codes) or "no values"


def normalize_text(text: str) -> str:
    """Return the key under which texts compare: without differences in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def read_field(store: Store, name: str) -> Field:
    """Return the field `name` of the documents of `store`. Its type is inferred from all documents of the index.

    `store` can be a filtered view, and `store.base` is then the whole index.
    """
    documents = StoredDocuments(store.base)
    if not documents.field_names:
        raise InputError(
            f"{store.name} has no metadata, so it has no field {name!r}. "
            f"Build it with: palmetto index CORPUS -o INDEX --metadata-field {name}"
        )
    if name not in documents.field_names:
        names = [each for each in documents.field_names if normalize_text(each) == normalize_text(name)]
        if len(names) != 1:
            raise make_unknown_name_error("field", name, documents.field_names)
        (name,) = names
    # `column.values` are the distinct strings, and `column.codes` has each document's index in them, or MISSING.
    column = documents.read_column(name)
    labels = [" ".join(value.split()) for value in column.values]
    texts = list(map(normalize_text, labels))
    is_marker = np.array([text in _MISSING_MARKERS for text in texts], bool)
    try:
        field_type, parse, keys = _infer_type(labels, is_marker)
    except InputError as error:
        raise InputError(
            f"In the field {name!r}, {error}, and the other dates do not settle the order. "
            "Write them as YYYY-MM-DD and index the corpus again."
        ) from None
    document_count = sum(segment.document_count for segment in store.segments)
    codes = column.codes[store.to_base_documents(np.arange(document_count))]
    if field_type != "text":
        codes[np.isin(codes, np.flatnonzero(is_marker))] = MISSING
    keys = [text if key is None else key for key, text in zip(keys, texts, strict=True)]
    return Field(name, field_type, labels, keys, codes, parse)


def _infer_type(labels: list[str], is_marker: NDArray[np.bool_]) -> tuple[FieldType, Callable[..., Any], list[Any]]:
    """Return the type that fits the most `labels`, its parser, and each label's parsed value or None.

    A type must fit half of the labels, not counting those that are missing markers. Otherwise the field is text.
    """
    values = [labels[index] for index in np.flatnonzero(~is_marker)]
    sample = values[:: len(values) // _TYPE_SAMPLE_SIZE + 1]
    parsers: list[tuple[FieldType, Callable[..., Any]]] = [
        ("number", parse_number),
        ("number", functools.partial(parse_number, decimal_comma=True)),
    ]
    # The first parser wins a tie: `20010120` is a date, but a field of years is a number.
    has_long_integers = any(len(value) > _YEAR_LENGTH and value.isdecimal() for value in sample)
    date_position = 0 if has_long_integers else len(parsers)
    # `infer_day_first` tells whether `03/04/2001` is 3 April, and returns None if the values do not settle that.
    parsers.insert(date_position, ("date", functools.partial(parse_date, day_first=infer_day_first(values))))
    candidates = [
        (field_type, parse, list(map(parse, labels)))
        for field_type, parse in parsers
        if 2 * sum(_is_parsable(parse, value) for value in sample) >= len(sample) > 0
    ]
    text_type: Any = ("text", normalize_text, [None] * len(labels))
    return min(candidates, key=lambda candidate: candidate[2].count(None), default=text_type)


def _is_parsable(parse: Callable[..., Any], text: str) -> bool:
    """An ambiguous date counts as parsable: it is an error only if its field turns out to be a date field."""
    try:
        return parse(text) is not None
    except InputError:
        return True
