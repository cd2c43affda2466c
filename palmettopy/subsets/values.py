"""Parse metadata values as numbers and dates. Each parser returns None for a text that is not of its type."""

import contextlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import dateutil.parser

from index_builder.errors import InputError

# `-1,200.5`, `1'200`, `.5` or `2e3`. `0,125` does not match: after a leading zero, a comma cannot separate thousands.
_NUMBER = re.compile(r"[+-]?([1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?|\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE)
_SWAPPED_SEPARATORS = str.maketrans(",.", ".,")
# These are the only numbers that are also dates: a year, YYYYMMDD, and Unix time from September 2001 on.
_COMPACT_DATE = re.compile(r"\d{4}|(1[5-9]|20)\d{6}")
# Seconds in group 1, and optional milliseconds in group 2: `1600000000` or `1600000000123`.
_UNIX_TIME = re.compile(r"(1\d{9})(\d{3})?(\.\d+)?")
# `03/04/2001` or `3.4.2001`. The two groups are the day and the month, in either order.
_YEAR_LAST_DATE = re.compile(r"(?<![\d:])(\d\d?)\W+(\d\d?)\W+\d{4}\b")
# Four digits that are not a UTC offset or a fraction of a second: both numbers in `1990,1991`, but none in `+0100`.
_YEAR = re.compile(r"(?<![+.-])\b\d{4}\b")
_MONTH_COUNT = 12


def parse_number(text: str, decimal_comma: bool = False) -> Decimal | None:
    """Parse `1200`, `1,200.0` or `1.2e3`. A `Decimal` keeps all digits of a long id, which a float would round."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if decimal_comma:
        text = text.translate(_SWAPPED_SEPARATORS)
    return Decimal(re.sub("[,' ]", "", text)) if _NUMBER.fullmatch(text) else None


def infer_day_first(texts: Iterable[str]) -> bool | None:
    """Return whether dates such as `03/04/2001` have the day first, or None if `texts` show neither or both orders."""
    orders = set()
    for match in filter(None, map(_YEAR_LAST_DATE.search, texts)):
        first, second = map(int, match.groups())
        if max(first, second) > _MONTH_COUNT:
            orders.add(first > _MONTH_COUNT)
    return orders.pop() if len(orders) == 1 else None


def parse_date(text: str, day_first: bool | None = None, default: datetime = datetime.min) -> datetime | None:
    """Parse a date or a timestamp with a four-digit year, and return it in UTC without a time zone.

    The parts that `text` lacks come from `default`, so `datetime.min` gives the start of `2001-01`, and `datetime.max`
    its end. Raise InputError if `day_first` is None and the result depends on it.
    """
    if unix_time := _UNIX_TIME.fullmatch(text):
        return datetime(1970, 1, 1) + timedelta(seconds=int(unix_time[1]), milliseconds=int(unix_time[2] or 0))
    if parse_number(text) is not None and not _COMPACT_DATE.fullmatch(text):
        return None
    # dateutil would read the list `1990,1991` as 1990.
    if len(_YEAR.findall(text)) > 1:
        return None
    try:
        date = _parse_with_libraries(text, bool(day_first and _YEAR_LAST_DATE.search(text)), default)
        # dateutil would guess the century of a two-digit year from today's date.
        if f"{date.year:04}" not in text:
            return None
        utc_date = date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, ArithmeticError):
        return None
    if day_first is None and _YEAR_LAST_DATE.search(text) and date.month != date.day <= _MONTH_COUNT:
        raise InputError(f"the date {text!r} is ambiguous between day and month")
    return utc_date


def _parse_with_libraries(text: str, day_first: bool, default: datetime) -> datetime:
    if default == datetime.min:
        # This is a hundred times faster than dateutil, which matters in a field of distinct timestamps.
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(text)
    # `tzinfos` keeps a zone's abbreviation from being resolved by this machine's local time zone.
    return dateutil.parser.parse(text, default=default, dayfirst=day_first, tzinfos=lambda _, offset: offset)
