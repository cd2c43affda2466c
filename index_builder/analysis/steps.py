"""The steps of the Whoosh analyzer chain.

Each step rewrites a text whose tokens are separated by ASCII white space, and keeps every line feed. Whoosh applies it
token by token, while the build applies the same method to thousands of strings at once, one on each line.

Whoosh indexes pickle these classes, so their module, their names and their attributes must stay as they are.
"""

import functools
import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from whoosh import lang
from whoosh.analysis import CompositeAnalyzer, Filter, RegexTokenizer

from ..errors import InputError, import_extra, make_unknown_name_error
from ..utils.lowercase import lowercase_like_java
from . import libraries, unspaced

__all__ = ["CompositeAnalyzer"]

_TOKEN = re.compile(r"\S+", re.ASCII)
_SPACE, _PUNCTUATION, _WORD = range(3)
_BYTE_CLASSES = bytes(
    _SPACE if chr(byte) in string.whitespace else _PUNCTUATION if chr(byte) in string.punctuation else _WORD
    for byte in range(256)
)
# A non-ASCII character that is not a letter or digit.
_NON_ASCII_SYMBOL = re.compile(r"[^\x00-\x7f\w]")
_UNICODE_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
_PLAIN_FORMS = {
    **dict.fromkeys("‘’‛ʼ＇", "'"),
    **dict.fromkeys("‐‑﹣－", "-"),
    # The soft hyphen, the direction marks and the word joiner are invisible hints for typesetting.
    **dict.fromkeys("\xad\u200e\u200f\u2060", ""),
}

# Whoosh's stemmers and stop lists date from code pages that lacked these letters, and spell them with substitutes.
LEGACY_LETTERS = {"hu": ("őű", "õû"), "ro": ("șț", "şţ")}
# Its Arabic stemmer fails on most words, and it has no Turkish one.
_STEMMER_LANGUAGES = sorted(set(lang.languages) - {"ar", "tr"})
# The English stemmer changes only a word with one of these endings, a leading apostrophe, a capital or a curly quote.
_ENGLISH_INFLECTED = re.compile(
    r"""(?<!\S)('\S*|\S++(?:(?<=[e'])|(?<=[^us]s|[^aeiou]y|ed|er|ic|li|al|ll)
        |(?<=ing|ion|ism|ant|ent|iti|nci|ogi|tor|ous|ful)|(?<=ness)))""",
    re.ASCII | re.VERBOSE,
)
_CAPTURED_TOKEN = re.compile(r"(\S+)", re.ASCII)
_BYTES_PER_LEMMA = 130


class WhitespaceTokenizer(RegexTokenizer):
    """Splits at ASCII white space only. A text that consists of a tokenizer's `spaces` is not a document."""

    spaces = string.whitespace

    def __init__(self) -> None:
        super().__init__(_TOKEN)

    def separate(self, text: str) -> str:
        """Replace each token separator other than ASCII white space by a space."""
        return text

    def __call__(self, value: str, tokenize: bool = True, **options: Any) -> Iterator[Any]:
        return super().__call__(self.separate(value) if tokenize else value, tokenize=tokenize, **options)


class PalmettoTokenizer(WhitespaceTokenizer):
    """Also splits at ASCII punctuation, but keeps `u.s` and `e-mail` whole."""

    def separate(self, text: str) -> str:
        """Replace punctuation by spaces, unless it has a word character on both sides."""
        data = bytearray(f" {text} ", "utf-8", "surrogatepass")
        classes = np.frombuffer(data.translate(_BYTE_CLASSES), np.uint8)
        separates = (classes[1:-1] == _PUNCTUATION) & ((classes[:-2] != _WORD) | (classes[2:] != _WORD))
        np.frombuffer(data, np.uint8)[1 + np.flatnonzero(separates)] = ord(" ")
        return data[1:-1].decode("utf-8", "surrogatepass")


class UnicodeTokenizer(PalmettoTokenizer):
    """Also splits at all other punctuation and spaces."""

    spaces = string.whitespace + _UNICODE_SPACES

    def separate(self, text: str) -> str:
        if not text.isascii():
            text = _NON_ASCII_SYMBOL.sub(lambda match: _replace_separator(match[0]), _normalize_text(text))
        return super().separate(text)


class IcuTokenizer(UnicodeTokenizer):
    """Also splits the scripts that have no spaces into words, by ICU's dictionaries."""

    def __init__(self, versions: Mapping[str, str]) -> None:
        super().__init__()
        self.versions = versions

    def separate(self, text: str) -> str:
        # UNSPACED_RUN matches consecutive letters of Chinese, Japanese, Thai, Lao, Burmese or Khmer.
        if not text.isascii() and unspaced.UNSPACED_RUN.search(text):
            libraries.warn_of_version_change("ICU", self.versions)
            text = unspaced.insert_word_spaces(_normalize_text(text))
        return super().separate(text)

    def segment(self, word: str) -> str:
        """Split a topic word that has letters of those scripts, with any version of ICU."""
        return " ".join(_TOKEN.findall(super().separate(unspaced.insert_word_spaces(_normalize_text(word))))) or word


TOKENIZERS = {"unicode": UnicodeTokenizer, "palmetto": PalmettoTokenizer, "whitespace": WhitespaceTokenizer}


@functools.cache
def _replace_separator(character: str) -> str:
    return " " if character in _UNICODE_SPACES or unicodedata.category(character)[0] == "P" else character


def _normalize_text(text: str) -> str:
    for typographic, plain in _PLAIN_FORMS.items():
        text = text.replace(typographic, plain)
    return unicodedata.normalize("NFC", text)


class _RewritingFilter(Filter):
    """A Whoosh filter that applies `rewrite` to each token. A token that becomes empty is removed without a gap."""

    def rewrite(self, text: str) -> str:
        raise NotImplementedError

    def __call__(self, tokens: Iterable[Any]) -> Iterator[Any]:
        removed_count = 0
        for token in tokens:
            token.text = self.rewrite(token.text)
            if not token.text:
                removed_count += 1
                continue
            if token.positions:
                token.pos -= removed_count
            yield token


class Normalise(_RewritingFilter):
    """Normalizes to NFC, with plain apostrophes and hyphens. The tokenizer does so too, but topic words skip that."""

    def rewrite(self, text: str) -> str:
        return _normalize_text(text)


class Lowercase(_RewritingFilter):
    """Lower-cases as Java does."""

    def rewrite(self, text: str) -> str:
        return lowercase_like_java(text)


class Stop(_RewritingFilter):
    """Drops the listed words, in any letter case, and leaves no gap in the positions."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = frozenset(words)

    def rewrite(self, text: str) -> str:
        return _TOKEN.sub(lambda token: "" if lowercase_like_java(token[0]) in self.words else token[0], text)


class _BaseFormFilter(_RewritingFilter):
    """Maps each word to its base form. It holds the language and not the library, so that Whoosh can pickle it."""

    def __init__(self, language: str) -> None:
        self.language = language

    @staticmethod
    def build_reducer(language: str) -> Callable[[str], str]:
        """Return the function from a word to its base form."""
        raise NotImplementedError

    def rewrite(self, text: str) -> str:
        parts = self.get_candidate_pattern(text).split(text)
        parts[1::2] = map(_get_cached_reducer(self.build_reducer, self.language), parts[1::2])
        return "".join(parts)

    def get_candidate_pattern(self, text: str) -> re.Pattern[str]:
        """Return a pattern that captures the tokens of `text` that the reducer may change. The others skip it."""
        return _CAPTURED_TOKEN


@functools.cache
def _get_cached_reducer(build_reducer: Callable[[str], Callable[[str], str]], language: str) -> Callable[[str], str]:
    reduce = build_reducer(language)
    # Keep the word if the library returns anything but exactly one token, so positions do not shift.
    return functools.lru_cache(1 << 15)(lambda word: base if _TOKEN.fullmatch(base := reduce(word)) else word)


class Stem(_BaseFormFilter):
    """Applies Whoosh's Snowball stemmer."""

    def get_candidate_pattern(self, text: str) -> re.Pattern[str]:
        is_plain = text.isascii() or (text == text.lower() and not any(map(text.__contains__, "‘’‛")))
        return _ENGLISH_INFLECTED if is_plain and get_language_code(self.language) == "en" else _CAPTURED_TOKEN

    @staticmethod
    def build_reducer(language: str) -> Callable[[str], str]:
        code = get_language_code(language)
        if code not in _STEMMER_LANGUAGES:
            raise make_unknown_name_error("--stem language", language, _STEMMER_LANGUAGES)
        stemmer = lang.stemmer_for_language(code)
        letters, substitutes = LEGACY_LETTERS.get(code, ("", ""))
        to_legacy = str.maketrans(letters, substitutes)
        from_legacy = str.maketrans(substitutes, letters)

        def stem(word: str) -> str:
            try:
                return stemmer(word.translate(to_legacy)).translate(from_legacy) if letters else stemmer(word)
            except IndexError:  # The Spanish stemmer fails on a few short words, such as `argue`.
                return word

        return stem


class Lemmatise(_BaseFormFilter):
    """Applies the installed simplemma, and warns if its version is not the one in `versions`."""

    # The pickles of palmettopy 4.0 lack this attribute.
    versions: Mapping[str, str] = {}

    def __init__(self, language: str, versions: Mapping[str, str]) -> None:
        super().__init__(language)
        self.versions = versions

    def rewrite(self, text: str) -> str:
        libraries.warn_of_version_change("simplemma", self.versions)
        return super().rewrite(text)

    @staticmethod
    def build_reducer(language: str) -> Callable[[str], str]:
        simplemma = import_extra("simplemma", "lemmatize")
        strategy = simplemma.strategies.DefaultStrategy(dictionary_factory=_get_dictionary_factory())
        lemmatizer = simplemma.Lemmatizer(cache_max_size=0, lemmatization_strategy=strategy)
        lemmatize = functools.partial(lemmatizer.lemmatize, lang=get_language_code(language))
        try:
            lemmatize("words")
        except ValueError:
            raise InputError(
                f"--lemmatize {language}: simplemma has no such language. Give an ISO 639-1 code such as en, de or fr."
            ) from None
        return lemmatize


@functools.cache
def _get_dictionary_factory() -> Any:
    return import_extra("simplemma.strategies", "lemmatize").DefaultDictionaryFactory()


def estimate_lemmatizer_bytes(language: str) -> int:
    """Return the approximate memory of simplemma's dictionary for `language`."""
    return _BYTES_PER_LEMMA * len(_get_dictionary_factory().get_dictionary(get_language_code(language)))


def get_language_code(name: str) -> str:
    """Return the ISO 639-1 code for `name`, such as `English` or `eng`. An unknown name is only lower-cased."""
    return lang.two_letter_code(name.lower()) or name.lower()
