"""Stop-word lists: the built-in ones by language, and the parser for users' files."""

import functools
import os
import re
from collections.abc import Iterable, Mapping

from ..errors import InputError, MissingFileError
from ..utils.tables import DELIMITERS, Table, is_binary_table, normalize_name, parse_table
from ..utils.text_files import decode_text, prefix_errors, read_input_file
from .lazy_steps import import_steps

type StopwordSource = str | os.PathLike[str] | Iterable[str]

# Published stop lists start comments with # or, Snowball's, with |.
_COMMENT = re.compile(r"(?:^|\s)[#|].*|\|\s.*")
_LISTED_WORD = re.compile(r"[^\s,;|]+")
_COLUMN_NAME = re.compile(r"(?:stop)?words?|term|token")
# A quoted word, possibly with a list's bracket, such as `["the"`. Group 2 is the word.
_QUOTED = re.compile(r"""^\[?(["'])(.+)\1\]?$""")

# Whoosh's English, French and Italian lists assume a tokenizer that splits at apostrophes: they have `don` and `t`, or
# `qu` and `il`. Ours keep `don't` and `qu'il` as one token, so the lists need the contracted forms.
_ENGLISH_HOSTS_BY_CLITIC = {
    "'m": "i",
    "'re": "you we they who what there",
    "'ve": "i you we they who what there should could would",
    "'ll": "i you he she it we they who what that there this",
    "'d": "i you he she it we they who what that there how where why",
    "'s": "he she it who what that there here how when where why let",
    "n't": "ai are ca could did do does had has have is might must need sha should was were wo would",
    "not": "can",
}
_ELIDED_FORMS = {
    "fr": "c d j l m n s t qu",
    "it": "c d l m n s t v un all agl dall dagl dell degl nell negl sull sugl com dov anch quest quell quant tutt",
}
_VOWELS_AND_H = "aàeéèêhiouy"
_MIN_DETECTED_FRACTION = 0.1
_MIN_DETECTED_WORDS = 10


@functools.cache
def get_builtin_stopwords() -> dict[str, frozenset[str]]:
    """Return the built-in lists by ISO 639-1 code: Whoosh's, plus the forms in which our tokenizers emit the words."""
    steps = import_steps()
    from whoosh.lang.stopwords import stoplists

    contractions = {
        "en": {host + clitic for clitic, hosts in _ENGLISH_HOSTS_BY_CLITIC.items() for host in hosts.split()}
    }
    for language, elided_forms in _ELIDED_FORMS.items():
        hosts = [word for word in stoplists[language] if word[0] in _VOWELS_AND_H]
        contractions[language] = {f"{elided}'{host}" for elided in elided_forms.split() for host in hosts}
    lists = dict(stoplists)
    for language, words in contractions.items():
        # Only the `unicode` and `icu` tokenizers normalize the typographic apostrophe.
        lists[language] |= words | {word.replace("'", "’") for word in words}
    # Whoosh's Hungarian list spells ő and ű with the substitutes õ and û of a legacy code page.
    letters, substitutes = steps.LEGACY_LETTERS["hu"]
    lists["hu"] |= {word.translate(str.maketrans(substitutes, letters)).rstrip(".") for word in lists["hu"]}
    return lists


def detect_stopword_language(word_counts: Mapping[str, int]) -> str | None:
    """Return the language whose built-in list covers the most tokens, or None if none covers as many as in prose."""
    coverages = {}
    for language, stopwords in get_builtin_stopwords().items():
        # Single letters also occur as symbols and initials.
        counts = [word_counts[word] for word in stopwords if len(word) > 1 and word in word_counts]
        coverages[language] = sum(counts) if len(counts) >= _MIN_DETECTED_WORDS else 0
    language = max(coverages, key=coverages.__getitem__)
    return language if coverages[language] > _MIN_DETECTED_FRACTION * sum(word_counts.values()) else None


def load_stopwords(source: StopwordSource) -> Iterable[str]:
    """Return the stop words of `source`, which is a language, a file path, "none" or the words themselves."""
    if not isinstance(source, str | os.PathLike):
        return source
    if source == "none":
        return ()
    lists = get_builtin_stopwords()
    if isinstance(source, str) and (language := import_steps().get_language_code(source)) in lists:
        return lists[language]
    if not os.path.exists(source) or os.path.isdir(source):
        raise MissingFileError(
            f"--stopwords {source}: no such file, and none of the built-in languages: {', '.join(sorted(lists))}."
        )
    with prefix_errors(source):
        return _read_stopword_file(source)


def _read_stopword_file(path: str | os.PathLike[str]) -> list[str]:
    """Return the words of a plain list, a JSON or Python list, or a table's column of words."""
    content = read_input_file(path, "stop words")
    # A binary table is a workbook or Parquet. `parse_table` takes a row as the header if the predicate is true.
    if is_binary_table(content):
        return _get_table_words(parse_table(content, _find_word_columns))
    text = decode_text(content)
    if re.match(r"""\s*\{\s*["']\w""", text):
        raise InputError("this is a JSON or Python object, not a list of words. Write one word per line.")
    lines = text.splitlines()
    # Outside a table, a first line such as `word` is as likely to be a stop word as a header.
    if os.fspath(path).lower().endswith((".csv", ".tsv")) and len(lines) > 1:
        has_name = [bool(_find_word_columns(re.split(f"[{DELIMITERS}]", line)[:2])) for line in lines]
        if any(has_name) and len((table := parse_table(text, _find_word_columns)).header) > 1 and table.has_header:
            lines = _get_table_words(table)
        elif has_name[0]:
            lines = lines[1:]
    entries = (word for line in lines for word in _LISTED_WORD.findall(_COMMENT.sub("", line)))
    # Spreadsheets, JSON and Python add quotes, and the last two also add brackets.
    words = [_QUOTED.sub(r"\2", entry).strip('"') for entry in entries]
    if not words:
        raise InputError("no stop words found. Write one word per line.")
    return words


def _find_word_columns(header: list[str]) -> list[int]:
    # `normalize_name` lower-cases a name, and keeps only its letters and digits.
    return [index for index, name in enumerate(header) if _COLUMN_NAME.fullmatch(normalize_name(name))]


def _get_table_words(table: Table) -> list[str]:
    indices = _find_word_columns(table.header) or range(len(table.header))
    if len(indices) != 1:
        raise InputError("it is a table, but not exactly one column is named 'word'. Rename the column of stop words.")
    return list(filter(None, table.get_strings(indices[0])))
