"""Find the files of runs by a pattern such as `runs/{model}/k{k}/seed{seed}.txt`.

A run is one training of a topic model. Each name in braces is a field, and a path's field values are its run's key.
"""

import glob
import os
import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from index_builder.errors import InputError, MissingFileError

from .runs import Key, Run

# Matches a decimal number, such as `50`, `-.5` or `1e-3`.
_NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?", re.ASCII)
# The lookarounds keep a field from matching part of a longer number.
_DIGITS = r"(?<![0-9])[0-9]+(?![0-9])"
# The regex of a field, by its format type. `{lazy}` is replaced by "?" or "".
_REGEX_BY_TYPE = {"s": "[^/]+{lazy}", "d": _DIGITS}
# If `seed` matched any text, `seed{seed}.txt` would read `seed0.theta.txt` as a run. `k` may be a word such as `auto`.
_REGEX_BY_FIELD = {"seed": _DIGITS, "k": f"{_DIGITS}|[A-Za-z]+{{lazy}}"}


class _Segment(NamedTuple):
    """The literal text of a pattern up to a field, and that field if there is one."""

    literal: str
    field: str | None
    format_type: str


def find_runs(patterns: Sequence[str], documents_pattern: str = "") -> tuple[list[Run], list[str]]:
    """Return the runs in natural path order, and the paths that match the wildcards but not the fields' types.

    `documents_pattern` names each run's document-topic file. A path without fields is one run, with that path as model.
    """
    fields_by_path: dict[str, dict[str, str]] = {}
    mismatches = []
    for pattern in patterns:
        pattern_matches, pattern_mismatches = _match_files(pattern)
        fields_by_path |= pattern_matches
        mismatches += pattern_mismatches
    documents = {}
    if documents_pattern:
        documents = {path: _fill_pattern(documents_pattern, fields, path) for path, fields in fields_by_path.items()}
    # The topics pattern may match the document-topic files too.
    excluded = {os.path.normpath(file) for path, file in documents.items() if file != path}
    paths = [path for path in fields_by_path if os.path.normpath(path) not in excluded]
    keys = parse_keys([fields_by_path[path] for path in paths])
    runs = [Run(path, key, documents=documents.get(path)) for path, key in zip(paths, keys, strict=True)]
    return runs, [path for path in mismatches if path not in paths and os.path.normpath(path) not in excluded]


def parse_keys(records: Sequence[Mapping[str, str]]) -> list[Key]:
    """Convert numeric text to numbers, except in a field where that would merge floats, such as 1.1 and 1.10."""
    values = {(field, text): _parse_value(text) for record in records for field, text in record.items()}
    spellings = Counter((field, value) for (field, _), value in values.items() if isinstance(value, float))
    text_fields = {field for (field, _), count in spellings.items() if count > 1}
    return [
        {field: text if field in text_fields else values[field, text] for field, text in record.items()}
        for record in records
    ]


def _parse_value(text: str) -> str | int | float:
    if not _NUMBER.fullmatch(text):
        return text
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _parse_pattern(pattern: str) -> list[_Segment]:
    try:
        parsed = list(string.Formatter().parse(os.path.expanduser(pattern).replace(os.sep, "/")))
        segments = [_Segment(literal, field, format_type or "") for literal, field, format_type, _ in parsed]
        if all(
            field is None or (field.isidentifier() and format_type in ("", *_REGEX_BY_TYPE))
            for _, field, format_type in segments
        ):
            return segments
    except ValueError:
        pass
    raise InputError(
        f"{pattern}: a field is a name in braces, such as {{model}}; {{n:d}} matches only digits, and {{seed:s}} any "
        "text. For a literal brace, write two."
    )


def _match_files(pattern: str) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return the fields of each matching path, and the paths that match only the wildcards."""
    if os.path.isfile(pattern):
        return {pattern: {"model": pattern}}, []
    segments = _parse_pattern(pattern)
    wildcards = "".join(
        glob.escape(literal).replace("[*]", "*") + ("?*" if field else "") for literal, field, _ in segments
    )
    paths = sorted((path for path in glob.glob(wildcards) if not os.path.isdir(path)), key=get_natural_sort_key)
    # A match is unambiguous if lazy and greedy matching give the same fields.
    lazy_regex = _compile_pattern(segments, lazy="?")
    greedy_regex = _compile_pattern(segments, lazy="")
    matches = {}
    mismatches = []
    for path in paths:
        lazy, greedy = (regex.fullmatch(path.replace(os.sep, "/")) for regex in (lazy_regex, greedy_regex))
        if not (lazy and greedy):
            mismatches.append(path)
        elif lazy.groupdict() != greedy.groupdict():
            raise InputError(
                f"{path} matches {pattern} in two ways: {lazy.groupdict()} and {greedy.groupdict()}. Mark a field of "
                "digits as {name:d}, or give a more specific pattern for each model."
            )
        else:
            matches[path] = lazy.groupdict() or {"model": path}
    if matches:
        return matches, mismatches
    hint = "Give a pattern of topic files, in quotes, such as 'runs/{model}/k{k}/seed{seed}.txt'."
    if os.path.isdir(pattern):
        raise MissingFileError(f"{pattern} is a directory. {hint} An index goes after --index.")
    if mismatches:
        hint = f"{mismatches[0]} comes close, but {{seed}} and {{k}} are numbers. For any text, write {{seed:s}}."
    raise MissingFileError(f"No file matches {pattern}. {hint}")


def _compile_pattern(segments: Sequence[_Segment], lazy: str) -> re.Pattern[str]:
    """Return a regex with a named group for each field. `lazy` is "?" for lazy quantifiers and "" for greedy ones."""
    parts = []
    seen_fields = set()
    for literal, field, format_type in segments:
        # In literal text, `/` matches repeated slashes too, and `*` matches within one path component.
        parts.append(re.escape(re.sub("/+", "/", literal)).replace("/", "/+").replace(r"\*", f"[^/]*{lazy}"))
        if field:
            regex = _REGEX_BY_TYPE.get(format_type) or _REGEX_BY_FIELD.get(field.lower(), _REGEX_BY_TYPE["s"])
            # A repeated field is a backreference, so it must have the same text each time.
            parts.append(f"(?P={field})" if field in seen_fields else f"(?P<{field}>{regex.format(lazy=lazy)})")
            seen_fields.add(field)
    return re.compile("".join(parts))


def get_natural_sort_key(path: str) -> list[str | int]:
    """Return a key that sorts `seed10` after `seed9`."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split("([0-9]+)", path))]


def _fill_pattern(pattern: str, fields: dict[str, str], topics_path: str) -> str:
    """Substitute the `fields` of the file `topics_path` into `pattern`, which must use all of them."""
    segments = _parse_pattern(pattern)
    if {segment.field for segment in segments if segment.field} != fields.keys():
        raise InputError(
            f"{pattern} must have the same fields as the pattern of {topics_path}, so that each run has its own "
            f"documents: {', '.join(f'{{{field}}}' for field in fields)}."
        )
    return "".join(literal + (fields[field] if field else "") for literal, field, _ in segments)
