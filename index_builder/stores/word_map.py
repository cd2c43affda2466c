"""The word map: which term each word became, so that a lemmatized index does not depend on simplemma's version.

A term is a word as indexed, after the `Analysis` has reduced it: removed stop words, lemmatized (with the library
simplemma) and stemmed. A word reducer is an object that replaces this step. A shard is a file with the postings of a
range of documents, an attachment is any other data file, and the index's manifest has an entry for each.

Each shard of a build has one attachment of the kind `word_map`. Its content is a zlib-compressed JSON object from word
to term, where "" is the term of a stop word. Its manifest entry has `size`, the number of compressed bytes, and
`documents`, the number of documents that it covers.

The object has each word of the text, and each term, that the analysis changes. So if the maps cover all documents, a
term of the index that is not a key is its own term, and any other word that is not a key is not in the corpus.
"""

import dataclasses
import itertools
import json
import re
import weakref
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from ..analysis import Analysis, libraries
from ..errors import InputError
from . import open_store
from .page_checksums import seal_file
from .protocol import PackedTerms, Store

_KIND = "word_map"
# Matches a string between ASCII white space. A no-break space is part of a word.
_WORD = re.compile(r"\S+", re.ASCII)
_MAX_EXAMPLES = 3
_changes_by_store: weakref.WeakKeyDictionary[Store, dict[str, str]] = weakref.WeakKeyDictionary()


class WordMapWriter:
    """A word reducer that records what `analysis` does to each word."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._changes: dict[str, str] = {}

    def reduce_words(self, lines: str) -> str:
        """Return `Analysis.reduce_words(lines)`. Each line has one word."""
        terms = self._analysis.reduce_words(lines)
        pairs = zip(lines.split("\n"), terms.split("\n"), strict=True)
        self._changes.update({word: term for word, term in pairs if word != term})
        return terms

    def write_attachment(self, path: Path, document_count: int) -> dict[str, Any]:
        """Write the map of `document_count` documents to `path`, and return its manifest entry."""
        # A lemma can have another lemma: founded → found → find.
        self.reduce_words("\n".join(set(self._changes.values()) - self._changes.keys()))
        data = zlib.compress(json.dumps(self._changes, sort_keys=True, separators=(",", ":")).encode())
        self._changes.clear()
        with path.open("w+b") as file:
            file.write(data)
            return {"kind": _KIND, "size": len(data), "documents": document_count, **seal_file(file)}


class WordMap:
    """A word reducer that gives the terms of the lemmatized index `store`, whichever simplemma is installed."""

    def __init__(self, store: Store) -> None:
        assert store.analysis
        self._store = store.base  # The whole index, if `store` is a subset of its documents.
        recorded = Analysis(**store.analysis)
        self.version = dict(recorded.versions).get("simplemma")
        """The recorded version of simplemma. Indexes from palmettopy 4.0 have none."""
        self._installed_analysis = dataclasses.replace(recorded, versions=())
        self._attachments = [attachment for attachment in store.attachments if attachment.entry["kind"] == _KIND]

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_word_map, (self._store.path,)

    @property
    def is_needed(self) -> bool:
        """Whether the index was built with another version than the installed one. Otherwise nothing is read."""
        return self.version not in (None, libraries.get_installed_version("simplemma"))

    @property
    def is_complete(self) -> bool:
        """Whether the map covers all documents. Formats 1 and 2 have no map."""
        covered_count = sum(attachment.entry["documents"] for attachment in self._attachments)
        return covered_count == sum(segment.document_count for segment in self._store.segments)

    def reduce_words(self, lines: str) -> str:
        """Replace each word by its recorded term or, if there is none, by the most likely one."""
        if not self.is_needed:
            return self._installed_analysis.reduce_words(lines)
        terms, guesses = self._resolve_words(set(_WORD.findall(lines)))
        terms |= guesses
        return _WORD.sub(lambda word: terms[word[0]], lines)

    def list_guessed_words(self, lines: str) -> list[str]:
        """Return the words for which `reduce_words` may give another term than the index's own simplemma would."""
        return list(self._resolve_words(dict.fromkeys(_WORD.findall(lines)))[1])

    def read_changes(self) -> dict[str, str]:
        """Return the term of each recorded word that is not its own term."""
        if self._store not in _changes_by_store:
            changes = dict.fromkeys(self._installed_analysis.stopwords, "")
            for attachment in self._attachments:
                changes |= json.loads(zlib.decompress(attachment.file.read(0, attachment.entry["size"]).data))
            _changes_by_store[self._store] = changes
        return _changes_by_store[self._store]

    def find_recorded_terms(self, words: Collection[str]) -> dict[str, str]:
        """Return the term of each of `words` for which the index records it."""
        changes = self.read_changes()
        terms = {word: changes[word] for word in words if word in changes}
        if self.is_complete:
            terms |= {word: word for word in self._select_indexed([word for word in words if word not in changes])}
        return terms

    def _resolve_words(self, words: Collection[str]) -> tuple[dict[str, str], dict[str, str]]:
        """Return the terms that the index establishes, and a guess from the installed simplemma for the other words."""
        terms = self.find_recorded_terms(words)
        other_words = [word for word in words if word not in terms]
        lemmas = self._installed_analysis.reduce_words("\n".join(other_words)).split("\n")
        # With a complete map, no word that is left is a term.
        indexed = set() if self.is_complete else self._select_indexed([*other_words, *lemmas])
        guesses = {}
        for word, lemma in zip(other_words, lemmas, strict=False):
            if word == lemma and word in indexed:
                terms[word] = word
            else:
                guesses[word] = word if word in indexed and lemma not in indexed else lemma
        return terms, guesses

    def _select_indexed(self, words: Sequence[str]) -> set[str]:
        """Return those of `words` that are terms of the index."""
        packed_words = PackedTerms.from_terms(word.encode(errors="surrogatepass") for word in words)
        indexed: set[str] = set()
        for segment in self._store.segments if words else ():
            cursor = segment.open_cursor(packed_words, with_positions=True)
            # `posting_counts` has each word's number of occurrences in the segment.
            indexed.update(itertools.compress(words, cursor.posting_counts))
        return indexed


def _open_word_map(path: Any) -> WordMap:
    return WordMap(open_store(path))


def load_analysis(store: Store) -> Analysis:
    """Return the analysis that `store` records, which lemmatizes through its word map."""
    assert store.analysis
    return Analysis(**store.analysis, reducer=WordMap(store) if store.analysis["lemmatize"] else None)


def merge_analyses(stores: Sequence[Store]) -> dict[str, Any] | None:
    """Return the analysis settings of a merge of `stores`, whose own differ at most in the libraries' versions.

    Raise InputError if those versions may have made different terms of the same word.
    """
    analyses = [Analysis(**store.analysis) for store in stores if store.analysis]
    if not analyses:
        return None
    # A merged index records several versions of a library in one string, which `list_versions` splits into the distinct
    # ones.
    versions = libraries.merge_versions(*(dict(analysis.versions) for analysis in analyses))
    if len(libraries.list_versions([versions.get("ICU", "")])) > 1:
        raise InputError(
            f"Cannot merge indexes that ICU {versions['ICU']} segmented: they may split the same text into different "
            "words. Index all texts again with one version."
        )
    if analyses[0].lemmatize:
        _check_word_maps_agree(stores)
    return dataclasses.replace(analyses[0], versions=tuple(versions.items())).to_dict()


def _check_word_maps_agree(stores: Sequence[Store]) -> None:
    """Raise InputError unless each word has the same term in all of the lemmatized `stores`, as a merge requires."""
    word_maps = list(map(WordMap, stores))
    versions = libraries.list_versions(word_map.version or "unknown" for word_map in word_maps)
    if len(stores) == 1 or len(versions) == 1:
        return
    problem = f"Cannot merge indexes that simplemma {' and '.join(versions)} lemmatized"
    for store, word_map in zip(stores, word_maps, strict=True):
        if not word_map.is_complete:
            raise InputError(f"{problem}: {store.path} does not record the lemmas of its words. Rebuild it.")
    words = {word for word_map in word_maps for word in word_map.read_changes()}
    terms: dict[str, str] = {}
    for store, word_map in zip(stores, word_maps, strict=True):
        own_terms = word_map.find_recorded_terms(words)
        if conflicts := sorted(word for word, term in own_terms.items() if terms.setdefault(word, term) != term):
            examples = [f"{word} ({terms[word]!r} and {own_terms[word]!r})" for word in conflicts[:_MAX_EXAMPLES]]
            raise InputError(
                f"{problem}: they have different terms for words such as {', '.join(examples)}. Add the corpus of "
                f"{store.path} with `palmetto index --append` instead, which keeps the lemmas of the index."
            )
