"""Convert topic words to index terms.

Words pass through the index's filters but not through its tokenizer, so `c++` stays `c++`. A word with spaces is a
phrase, and so is one that the `icu` tokenizer would split, such as a Chinese word from another segmenter.

`topics.typed` has the words in their original spelling, and iterating `topics` gives them in lower case. A lemmatized
index has a `WordMap`, which records the lemma of each corpus word. A term is guessed if it comes from the installed
library, whose version may differ from the one that built the index.
"""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Iterable

from index_builder.analysis import Analysis
from index_builder.analysis.libraries import describe_version_change, format_install_command
from index_builder.analysis.unspaced import UNSPACED_RUN
from index_builder.corpus.blocks import INNER_SPACE
from index_builder.errors import InputError
from index_builder.stores.protocol import Store
from index_builder.stores.word_map import WordMap, load_analysis

from ..counting.count_models import Phrase
from ..counting.totals import count_occurrences
from ..rendering.messages import join_names
from ..topics import Topics
from .compat_modes import RELEASES, infer_compat_mode
from .options import Options

MAX_PHRASE_TERMS = 100
PHRASE_JOINER = "_"
_MAX_NAMED_WORDS = 100
_WHITESPACE = re.compile(r"\s+", re.ASCII)
_TermCounter = Callable[[list[str]], Iterable[int]]
"""A function that returns each term's frequency in the index."""


@dataclasses.dataclass(frozen=True)
class TermLookup:
    """The words of some topics, and their index terms."""

    words: list[list[str]]
    """The words as results show them: in lower case, unless the index keeps case."""
    slots: list[list[Phrase]]
    """For each word, its terms: one for a plain word, several for a phrase, and none for a stop word."""
    lemmatized: dict[str, str]
    """The words that the option `lemmatize` changed, with their lemmas."""
    warnings: list[str]
    """Names the words whose terms may differ from those that the index's own simplemma or ICU would give."""


def get_analysis(store: Store) -> Analysis:
    """Return the text analysis of `store`. Java Palmetto records none, and only lower-cases topic words."""
    return load_analysis(store) if store.analysis else Analysis("palmetto")


def look_up_terms(store: Store, topics: Topics, options: Options, split_unknown: bool | None = False) -> TermLookup:
    """Return each word's terms. With `split_unknown`, `new_york` is a phrase unless the index has it as one term."""
    count_terms = functools.partial(count_occurrences, store)
    return _analyze_topics(get_analysis(store), count_terms, topics, options, split_unknown)


def list_candidate_terms(analysis: Analysis, topics: Topics, options: Options) -> list[str]:
    """Return every term that scoring `topics` can request from any index with this `analysis`."""
    candidates: list[str] = []

    def record_as_unknown(terms: list[str]) -> Iterable[int]:
        candidates.extend(terms)
        return [0] * len(terms)

    has_joined_words = any(PHRASE_JOINER in "".join(words) for words in topics.typed)
    for split_unknown in {False, has_joined_words}:
        lookup = _analyze_topics(analysis, record_as_unknown, topics, options, split_unknown)
        candidates.extend(term for topic in lookup.slots for phrase in topic for term in phrase)
    return list(dict.fromkeys(candidates))


def _analyze_topics(
    analysis: Analysis, count_terms: _TermCounter, topics: Topics, options: Options, split_unknown: bool | None
) -> TermLookup:
    # The user has declared that the words are stems or lemmas already.
    if options.stemmed:
        # A stem can equal a stop word, as that of `being` does, so stop words are not removed either.
        analysis = dataclasses.replace(analysis, stem=None, lemmatize=None, stopwords=(), reducer=None)

    def find_single_terms(text_by_word: dict[str, str]) -> dict[str, Phrase]:
        """Return the term of each word whose whole text is one term of the index."""
        term_by_word = _apply_filters(analysis, text_by_word)
        counts = count_terms(list(term_by_word.values())) if term_by_word else ()
        return {word: (term,) for word, term in itertools.compress(term_by_word.items(), counts)}

    words = topics.typed if analysis.keep_case else list(topics)
    distinct_words = dict.fromkeys(itertools.chain.from_iterable(words))
    # Each word's text, in which a single space separates the tokens of a phrase.
    texts = {word: _normalize_spaces(word, options.phrase_separator) for word in distinct_words}
    if split_unknown:
        joined = {word: text for word, text in texts.items() if PHRASE_JOINER in text}
        for word in joined.keys() - find_single_terms(joined):
            texts[word] = _normalize_spaces(texts[word], PHRASE_JOINER)
    lemmatized = {}
    if options.lemmatize:
        lemmas = _apply_filters(Analysis("whitespace", analysis.keep_case, lemmatize=options.lemmatize), texts)
        lemmatized = {word: lemma for word, lemma in lemmas.items() if lemma != texts[word]}
        texts = lemmas
    warnings = []
    if analysis.tokenizer == "icu":
        # The regex matches letters of scripts that are written without spaces, such as Chinese and Thai.
        unspaced_texts = {word: text for word, text in texts.items() if UNSPACED_RUN.search(text)}
        single_terms = find_single_terms(unspaced_texts)
        segmented_words = [word for word in unspaced_texts if word not in single_terms]
        texts |= {word: analysis.segment_word(texts[word]) for word in segmented_words}
        warnings += _describe_guesses(analysis, "ICU", segmented_words)
    # `reducer` maps words to stems or lemmas. The map `is_needed` if the installed simplemma is not the index's
    # version, and `is_complete` if it covers all documents.
    if isinstance(word_map := analysis.reducer, WordMap) and word_map.is_needed:
        guessed_words = word_map.list_guessed_words(analysis.normalize_tokens(" ".join(texts.values())))
        warnings += _describe_guesses(analysis, "simplemma", guessed_words)
        if not word_map.is_complete:
            warnings.append(
                f"This index does not record the lemmas of simplemma {word_map.version}. A word that is one of its "
                "terms, and that the installed version leaves unchanged, is taken as its own lemma. Rarely, it was not."
            )

    phrases = {
        word: (text,) if text.isalnum() else tuple(filter(None, text.split(" ")))
        for word, text in _apply_filters(analysis, texts).items()
    }
    if spaced := {word: text.replace(" ", INNER_SPACE) for word, text in texts.items() if " " in text}:
        if (max_length := max(map(len, phrases.values()))) > MAX_PHRASE_TERMS:
            raise InputError(f"A phrase has {max_length:,} words, over the limit of {MAX_PHRASE_TERMS}. Is it a topic?")
        # A corpus of token lists can have `new york` as a single term, whose space is stored as `INNER_SPACE`.
        phrases |= find_single_terms(spaced)
    # A mode has the rules of the tool whose scores are reproduced. Palmetto's tokenizer implies Java's by default.
    mode = options.compat or infer_compat_mode({"tokenizer": analysis.tokenizer})
    # The modes that reproduce a release of Java Palmetto keep the terms unchanged.
    if mode.name not in RELEASES and not analysis.keep_case:
        phrases = _correct_case_folding(count_terms, phrases)
    return TermLookup(words, [[phrases[word] for word in topic] for topic in words], lemmatized, warnings)


def _describe_guesses(analysis: Analysis, library: str, words: list[str]) -> list[str]:
    """Return a warning if the terms of `words` come from another version of `library` than the index's."""
    versions = dict(analysis.versions)
    if not (words and (change := describe_version_change(library, versions))):
        return []
    return [
        f"{change}. The index does not record the terms of these words, so their scores may have changed: "
        f"{join_names(words, limit=_MAX_NAMED_WORDS)}. To be sure, run: {format_install_command(library, versions)}"
    ]


def _correct_case_folding(count_terms: _TermCounter, phrases: dict[str, Phrase]) -> dict[str, Phrase]:
    """Return `phrases` with the index's spelling of the terms that `str.lower` spells differently.

    `str.lower` turns İ into i with a combining dot, and a final Σ into ς, where the index has i and σ. A term is
    replaced only if the index lacks it and has the other spelling.
    """
    terms = [term for phrase in phrases.values() for term in phrase if not term.isascii()]
    spellings = {term: other for term in terms if (other := term.replace("i\u0307", "i").replace("ς", "σ")) != term}
    if not spellings:
        return phrases
    candidates = [*spellings, *spellings.values()]
    indexed = set(itertools.compress(candidates, count_terms(candidates)))
    replacements = {term: other for term, other in spellings.items() if term not in indexed and other in indexed}
    return {word: tuple(map(replacements.get, phrase, phrase)) for word, phrase in phrases.items()}


def _normalize_spaces(word: str, separator: str | None) -> str:
    """Return `word` with one space for each run of whitespace or `separator`. A word of only separators is kept."""
    if word.isalnum() and not separator:
        return word
    text = _WHITESPACE.sub(" ", word.replace(separator, " ") if separator else word).strip(" ")
    return text or _WHITESPACE.sub("", word)


def _apply_filters(analysis: Analysis, text_by_word: dict[str, str]) -> dict[str, str]:
    """Apply the token filters of `analysis` to all texts in one call, and return the results by word."""
    lines = analysis.filter_tokens("\n".join(text_by_word.values())).split("\n") if text_by_word else ()
    return dict(zip(text_by_word, lines, strict=True))
