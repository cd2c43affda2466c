"""Extract one topic's words from a Python value, or from a string in one of the word list syntaxes.

An annotated word has a weight or quotes. `typed` is a list of words for each topic, in their original case.
"""

import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from numbers import Integral, Number
from typing import Any

from index_builder.errors import InputError
from index_builder.utils.tables import NUMBER, WHITESPACE, format_cell

from .literals import parse_literals

WORD_KEYS = ("word", "term", "token", "keyword", "feature")
WEIGHT_KEYS = ("weight", "probability", "prob", "beta", "phi", "score", "value", "count", "frequency", "freq")

split_plain: Callable[[str], list[str]] = re.compile(f"[^{WHITESPACE}]+").findall
"""Split at ASCII white space, as Java Palmetto does."""

# R and pandas pad a short topic with these.
_PADDING = ("NA", "NaN", "None")
# The possible last characters of an annotated word.
_ANNOTATION_ENDS = ")\"'0123456789"
# `0.3*"river"` or `0.3*river`. Group 1 or 2 is the word.
_FORMULA_TERM = re.compile(rf'{NUMBER} ?\* ?(?:"(.*)"|(\S+))')
# The weight after a word, with any separator that follows: `(0.3)`, `: 0.3`, `=0.3` or ` 0.3`.
_WEIGHT_SUFFIX = re.compile(
    rf"(?:[(（]{NUMBER}%?[)）]|[:：=] ?-?\d++\.\d++(?:[eE]-\d++)?|\s-?0\.\d++(?:[eE]-\d++)?)(?:[,;，；、]|\s|$)"
)
# Group 1 is a phrase in quotes, such as `"new york"`. Group 2 is any other token.
_PHRASE_OR_WORD = re.compile(rf'"(\w[\w.-]*+(?: [\w.-]++)++)"(?!\S)|([^{WHITESPACE}]+)')
# By precedence. A delimiter that could be a word or part of one, as in `a , b` and `1,000 april`, does not match.
_DELIMITERS = (
    r"(?<=\S),(?: |$)",
    r"(?<=\S);(?: |$)",
    r" \| ",
    "[\t，、；｜\u3000]",
    r"(?<=\S)(?!(?<=\d),\d)[,;|](?=\S)",
)
# The end of a list in prose: the final full stop, and "and" before the last word.
_PROSE_ENDINGS = {
    re.compile(r"([,，、][^,，、.。]++)[.。]$"): r"\1",
    re.compile(r"(, [^,]+?),? and( [^,]++)$"): r"\1,\2",
}


def extract_words(topic: Any) -> list[str]:
    """Return the words of a string, a list of words or of (word, weight) pairs, or a mapping from word to weight."""
    if type(topic) is not list:
        if isinstance(topic, str):
            return split_word_lists([topic])[0]
        if isinstance(topic, set | frozenset):
            raise InputError("a set has no order, and the order of words changes some scores. Use a list.")
        if not isinstance(topic, Iterable):
            raise InputError(f"expected a list of words, found {reprlib.repr(topic)}.")
        topic = list(topic.items() if isinstance(topic, Mapping) else topic)
    try:
        return [word for item in topic if (word := str.strip(item, WHITESPACE))]
    except TypeError:
        # `format_cell` gives "" for a missing value: None, NaN or pandas' NA.
        items = [item for item in topic if format_cell(item)]
    if all(isinstance(item, str) for item in items):
        return extract_words(items)
    pairs = list(map(_parse_pair, items))
    if all(isinstance(item, list | tuple) and isinstance(item[0], Integral) for item in items):
        return extract_words([word for word, _ in pairs])  # enumerate(words): positions, not weights.
    return sort_by_weight(pairs)


def _parse_pair(item: Any) -> tuple[str, float]:
    """Return (word, weight) from a pair in either order, or from a record such as {"word": ..., "weight": ...}."""
    parts = item
    if isinstance(item, Mapping):
        parts = [next((item[key] for key in keys if key in item), None) for keys in (WORD_KEYS, WEIGHT_KEYS)]
    if isinstance(parts, list | tuple) and len(parts) == 2:
        for word, weight in (parts, parts[::-1]):
            if isinstance(word, str) and isinstance(weight, Number) and format_cell(weight):
                return word, float(weight)  # type: ignore[arg-type]
    raise InputError(
        f"expected only words, or only (word, weight) pairs, found {reprlib.repr(item)}. "
        "Words are strings; numbers need a vocabulary."
    )


def sort_by_weight(pairs: Sequence[tuple[str, float]]) -> list[str]:
    """Return the words by descending weight. Signed loadings (LSI) that descend in magnitude keep their order."""
    weights = [weight for _, weight in pairs]
    are_logarithms = max(weights, default=1) <= 0 and min(weights) < -1
    if are_logarithms or not is_descending(weights):
        pairs = sorted(pairs, key=lambda pair: -pair[1])
    return extract_words([word for word, _ in pairs])


def is_descending(weights: Iterable[float]) -> bool:
    """Return whether `weights` never increase in magnitude."""
    return not any(abs(first) < abs(second) for first, second in pairwise(weights))


def clean_cells(topics: Iterable[Iterable[str]]) -> list[list[str]]:
    """Return the words in each topic's table cells, without padding, or quotes or weights that every cell has."""
    typed = [list(filter(None, cells)) for cells in topics]
    for words in typed:
        while words and words[-1] in _PADDING:
            words.pop()
    texts = [", ".join(words) for words in typed]
    if sum(map(len, typed)) > 1 and all(word[-1] in _ANNOTATION_ENDS for word in chain(*typed)):
        return apply_splitters(texts, _ANNOTATED_SPLITTERS) or typed
    return typed


def _split_formula(text: str) -> list[str] | None:
    """Split gensim's `0.3*"river" + 0.2*"lake"`."""
    terms = [_FORMULA_TERM.fullmatch(part.strip()) for part in text.split(" + ")]
    return extract_words([term[1] or term[2] for term in terms if term]) if all(terms) else None


def _split_literal(text: str) -> list[str] | None:
    """Split `['river', 'lake']`, `"river" "lake"`, or Java's `[river, lake]`."""
    if text[0] not in "[(\"'" or text[-1] not in "])\"',":
        return None
    try:
        # The top-level JSON or Python values: one for a list, and several for adjacent strings.
        values = parse_literals(text)
        return extract_words(values[0] if len(values) == 1 else values)
    except InputError:
        is_bare_list = text[0] + text[-1] == "[]" and not re.search(r"[\[\]]|^['\"]", text[1:-1])
        return split_word_lists([text[1:-1]])[0] if is_bare_list else None


def _split_weighted(text: str) -> list[str] | None:
    """Split `river(0.3) lake(0.2)`, `river: 0.3, lake: 0.2` or `river 0.3 lake 0.2`."""
    *parts, rest = _WEIGHT_SUFFIX.split(text)
    # Remove the `| ` before a word, and a single colon after it.
    words = [re.sub(r"^\| |(?<=[^:]):$", "", part.strip(WHITESPACE)) for part in parts]
    # A single bare number at the end of a line is a word: `version 0.9`.
    return words if not rest and all(words) and (len(words) > 1 or text[-1] in ")）") else None


def _split_delimited(delimiter: str, text: str) -> list[str] | None:
    cells = re.split(delimiter, text)
    return extract_words(cells) if len(cells) > 1 else None


type Splitter = Callable[[str], list[str] | None]
"""Returns the words in a non-empty string, or None if it has another syntax."""

_ANNOTATED_SPLITTERS: list[Splitter] = [_split_formula, _split_literal, _split_weighted]
_DELIMITED_SPLITTERS: list[Splitter] = [partial(_split_delimited, delimiter) for delimiter in _DELIMITERS]
COMMA_SPLITTERS: list[Splitter] = [*_DELIMITED_SPLITTERS, partial(_split_delimited, ",")]
"""For text that is known to be delimited, so that any comma is a delimiter."""


def apply_splitters(texts: Sequence[str], splitters: Iterable[Splitter]) -> list[list[str]] | None:
    """Split all `texts` with the first splitter that accepts each. An empty text or a single word fits any."""
    for splitter in splitters:
        topics: list[list[str]] = []
        match_count = 0
        for text in texts:
            words = splitter(text) if text else None
            match_count += words is not None
            if words is None and len(split_plain(text)) > 1:
                break
            topics.append(split_plain(text) if words is None else words)
        else:
            if match_count * 2 >= sum(map(bool, texts)) > 0:
                return topics
    return None


def split_word_lists(texts: Iterable[str]) -> list[list[str]]:
    """Split each text in the first syntax that all of them have, or else at white space outside of "quotes"."""
    stripped = [text.strip(WHITESPACE) for text in texts]
    for ending, replacement in _PROSE_ENDINGS.items():
        if len(stripped) > 1 and all(map(ending.search, stripped)):
            stripped = [ending.sub(replacement, text) for text in stripped]
    typed = apply_splitters(stripped, _ANNOTATED_SPLITTERS)
    if typed is None:
        typed = apply_splitters(stripped, _DELIMITED_SPLITTERS)
        # One delimiter among many spaces, in a single text, is part of a word such as `at&amp;t`.
        if typed and sum(map(len, typed)) <= 2 < stripped[0].count(" "):
            typed = None
    return typed or [[phrase or word for phrase, word in _PHRASE_OR_WORD.findall(text)] for text in stripped]
