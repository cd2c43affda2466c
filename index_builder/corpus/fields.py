"""The ids and metadata of records, on their way from a reader to the index. Every value becomes one line of text."""

import datetime
import json
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from ..errors import InputError
from ..utils.tables import find_column, format_cell
from .options import FieldSelection

DEFAULT_ID = ""
"""The key of a format's own id, such as an article's title, among a record's values."""


class FieldRecord(bytes):
    """A fragment with the fields of the record that follows it. It contains no line feed."""


def find_field_columns(selection: FieldSelection, header: Sequence[str]) -> dict[str, int]:
    """Return the index in `header` of each selected field, leaving out the optional ones that it lacks."""
    columns = {}
    # `option` is the name of the option that selected the field, for error messages. A field is optional if it comes
    # from the index being appended to, and the user has not named it.
    for name, option in selection.options_by_field.items():
        try:
            columns[name] = find_column(name, header, option)
        except InputError:
            if name in selection.required_fields:
                raise
    return columns


def encode_fields(values: Mapping[str, object], source_fields: Iterable[str] = ()) -> FieldRecord:
    """Encode the selected fields that a record has. If it lacks one, `source_fields` are the names of all its fields.

    Raises UnicodeEncodeError if a value contains a lone surrogate.
    """
    lines = {name: " ".join(format_value(value).splitlines()) for name, value in values.items()}
    return FieldRecord(json.dumps([lines, list(source_fields)], ensure_ascii=False).encode())


def decode_fields(fields: bytes) -> tuple[dict[str, str], Sequence[str]]:
    """Return the arguments of `encode_fields`."""
    return json.loads(fields.decode())


def format_value(value: Any) -> str:
    """Return a date in ISO form, a number without an exponent, and a missing value (null, NaN, NaT) as empty text."""
    match value:
        case str():
            # `format_cell` strips white space from a string, and converts None, NaN and pandas' NA to empty text.
            return format_cell(value)
        case bool():
            return str(value).lower()
        case datetime.date() if value != value:
            return ""
        case datetime.datetime() if value.time() == datetime.time() and not value.tzinfo:
            return value.date().isoformat()
        case datetime.date() | datetime.time():
            return value.isoformat()
        case Real() | Decimal() if value == value and not isinstance(value, Integral):
            # `str` gives the shortest digits for the value's own precision, which may be 32 bits.
            digits = format(Decimal(str(value)), "f")
            return digits.rstrip("0").removesuffix(".") if "." in digits else digits
        case list() | tuple():
            return "; ".join(filter(None, map(format_value, value)))
        case dict():
            return json.dumps(value, ensure_ascii=False, default=format_value)
    # A NumPy array or boolean has `tolist`.
    return format_value(value.tolist()) if hasattr(value, "tolist") else format_cell(value)
