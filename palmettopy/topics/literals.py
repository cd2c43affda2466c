"""Parse JSON, JSON Lines and printed Python or NumPy values into lists and dicts. Nothing is evaluated."""

import ast
import json
import re
import warnings
from typing import Any

from index_builder.errors import InputError

# A string literal on one line, in single or double quotes.
_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
# A value, and the white space that separates it from the next one without a comma, as NumPy and JSON Lines do.
_VALUE_END = re.compile(rf"""({_STRING}|[\])}}])(\s++(?=u?["'\[({{]))?""")
# What NumPy prints that is no Python literal: `np.float32(0.3)`, `array([...], dtype=object)` and `nan` as padding.
_NUMPY_SYNTAX = re.compile(rf"({_STRING})|\b(?:np\.\w++|array)(?=\()|,\s*+dtype=[^)]*+|\bnan\b,?")


def parse_literals(text: str) -> list[Any]:
    """Return the top-level values in `text`: one for JSON, one per line for JSON Lines."""
    source = f"[{_VALUE_END.sub(_insert_comma, text)}]"
    try:
        try:
            values: list[Any] = json.loads(source, object_pairs_hook=_make_dict)
        except json.JSONDecodeError:
            with warnings.catch_warnings(action="ignore"):
                values = ast.literal_eval(_NUMPY_SYNTAX.sub(r"\1", source))
        json.dumps(values, ensure_ascii=False).encode()  # Reject unpaired surrogates, and constants such as bytes.
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(f"it is not valid JSON or Python data: {error}. Is it truncated?") from None
    return values


def _insert_comma(match: re.Match[str]) -> str:
    """Separate adjacent values, except the parts of a long string, which pprint wraps after a space."""
    return f"{match[1]},{match[2]}" if match[2] and not match[1].endswith((" '", ' "')) else match[0]


def _make_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise ValueError("a key occurs twice in one object")
    return result
