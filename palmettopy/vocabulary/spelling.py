"""Spelling suggestions from an index's term dictionary.

A dictionary can hold tens of millions of terms, so it is never scanned: candidates are generated and looked up.
"""

import functools
import itertools
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from index_builder.stores.protocol import Store

from ..coherence.lookup import get_analysis, look_up_terms
from ..coherence.options import Options
from ..counting import counter
from ..counting.count_models import DOCUMENT_MODEL, Phrase
from ..counting.totals import count_occurrences
from ..topics import Topics

MAX_SUGGESTIONS = 3
_MAX_WORD_LENGTH = 40
_MIN_TYPO_LENGTH = 4
_MIN_STEM_LENGTH = 3
# A candidate's score is its frequency times the weight of the change that produced it.
_VARIANT_WEIGHT = 1.0
_INFLECTION_WEIGHT = 0.1
_TYPO_WEIGHT = 0.001
# A suggestion must exceed this fraction of the best candidate's score.
_MIN_RELATIVE_SCORE = 0.02

# Matches characters other than letters and digits, such as the hyphen of `e-mail`.
_SEPARATORS = re.compile(r"[\W_]+")
# Matches `nning` in `running` and `pped` in `stopped`.
_DOUBLED_BEFORE_SUFFIX = re.compile(r"(.)\1(?:ing|ed)$")
# English inflections, and British and American spellings. Each pair is substituted in both directions.
_SUFFIX_PAIRS = [
    *(("", suffix) for suffix in ("s", "es", "ed", "ing", "ly", "'s", "’s")),
    *(("e", suffix) for suffix in ("ed", "ing")),
    *(("y", suffix) for suffix in ("ies", "ied", "ier", "iest", "ily")),
    *[("f", "ves"), ("fe", "ves"), ("man", "men"), ("is", "es"), ("um", "a"), ("on", "a"), ("us", "i")],
    *[("our", "or"), ("re", "er"), ("ise", "ize"), ("isation", "ization"), ("ogue", "og")],
]


class Candidate(NamedTuple):
    """A spelling that occurs in the index, its terms (`phrase`), and the weight of the change that produced it."""

    word: str
    phrase: Phrase
    frequency: int
    weight: float

    @property
    def score(self) -> float:
        return self.weight * self.frequency

    @property
    def is_typo(self) -> bool:
        """Whether it differs by an arbitrary edit, as opposed to a variant or an inflection."""
        return self.weight == _TYPO_WEIGHT


def has_word(store: Store, word: str) -> bool:
    """Return whether the index has the word or phrase, after the same analysis as in scoring."""
    options = Options({})
    # `slots` has, for each topic, each word's phrase: its tuple of index terms, which is empty for a stop word.
    # `should_split_unknown` says whether an unknown `new_york` is looked up as two terms.
    (phrases,) = look_up_terms(
        store, Topics([[word]]), options, options.resolve_mode(store).should_split_unknown(store)
    ).slots
    return count_phrases(store, phrases)[phrases[0]] > 0


def suggest_terms(store: Store, words: Sequence[str]) -> dict[str, list[str]]:
    """Return up to `MAX_SUGGESTIONS` similar terms of the index for each of `words`, best first."""
    return {
        word: [each.word for each in ranked[:MAX_SUGGESTIONS] if each.score > _MIN_RELATIVE_SCORE * ranked[0].score]
        for word, ranked in rank_spellings(store, words).items()
    }


def rank_spellings(store: Store, words: Sequence[str]) -> dict[str, list[Candidate]]:
    """Return all the candidate spellings of each of `words` that occur in the index, by descending score."""
    if not words:
        return {}
    weights_by_word = {word: _weigh_spellings(store, word) for word in words}
    spellings = list(itertools.chain(*weights_by_word.values()))
    phrases = dict(zip(spellings, look_up_terms(store, Topics([spellings]), Options({})).slots[0], strict=True))
    frequencies = count_phrases(store, list(dict.fromkeys(phrases.values())))
    ranked = {}
    for word, weights in weights_by_word.items():
        candidates = [
            Candidate(spelling, phrases[spelling], frequency, weight)
            for spelling, weight in weights.items()
            if (frequency := frequencies[phrases[spelling]])
        ]
        best: dict[Phrase, Candidate] = {}
        # Many spellings can have one stem. The shortest is the most likely to be a real word.
        for candidate in sorted(candidates, key=lambda each: (-each.score, len(each.word))):
            best.setdefault(candidate.phrase, candidate)
        ranked[word] = list(best.values())
    return ranked


def count_phrases(store: Store, phrases: Sequence[Phrase]) -> Counter[Phrase]:
    """Return the token count of each single term, and the document frequency of each longer phrase."""
    terms = list(dict.fromkeys(itertools.chain.from_iterable(phrases)))
    counts: dict[Phrase, int] = {
        (term,): count for term, count in zip(terms, count_occurrences(store, terms).tolist(), strict=True)
    }
    possible = [phrase for phrase in phrases if len(phrase) > 1 and all(counts[term,] for term in phrase)]
    if possible and store.has_positions:
        # Each phrase is a one-word topic, so `batch.pairs` has shape (phrases, 1, 1).
        (batch,) = counter.count_cooccurrences(store, [[phrase] for phrase in possible], [DOCUMENT_MODEL])[0].values()
        counts.update(zip(possible, batch.pairs.ravel().tolist(), strict=True))
    return Counter(counts)


def _weigh_spellings(store: Store, word: str) -> dict[str, float]:
    """Return each candidate spelling of `word` with the weight of the change that produces it."""
    if len(word) > _MAX_WORD_LENGTH:
        return {}
    variants = list(dict.fromkeys(_generate_variants(word, get_analysis(store).keep_case)))
    weights = dict.fromkeys(_generate_typos(store, word), _TYPO_WEIGHT)
    weights |= {form: _INFLECTION_WEIGHT for variant in variants for form in generate_inflections(variant)}
    weights |= dict.fromkeys([*variants, *_generate_accented_forms(word)], _VARIANT_WEIGHT)
    return {spelling: weight for spelling, weight in weights.items() if spelling.strip() and spelling != word}


def _generate_variants(word: str, keep_case: bool) -> Iterator[str]:
    """Yield `word` without accents, with other separators and, if `keep_case`, in other letter cases."""
    for form in (word, unicodedata.normalize("NFKC", word), strip_accents(word)):
        parts = _SEPARATORS.sub(" ", form).split()
        for joined in (form, *(separator.join(parts) for separator in ("", " ", "-", "_"))):
            yield joined
            if keep_case:
                yield from (joined.lower(), joined.title(), joined.upper())


def generate_inflections(word: str) -> Iterator[str]:
    """Yield the possible English inflections and regional spellings of `word`. Most are not real words."""
    for pair in _SUFFIX_PAIRS:
        for old, new in (pair, pair[::-1]):
            stem = word.removesuffix(old)
            if word.endswith(old) and len(stem.rpartition(" ")[2]) >= _MIN_STEM_LENGTH:
                yield stem + new
    yield _DOUBLED_BEFORE_SUFFIX.sub(r"\1", word)


def _generate_typos(store: Store, word: str) -> Iterator[str]:
    """Yield the edits of `word`. In a phrase, only the rarest part is edited, because phrases are slow to count."""
    parts = word.split() or [word]
    index = 0
    if len(parts) > 1:
        (phrases,) = look_up_terms(store, Topics([parts]), Options({})).slots
        frequencies = count_phrases(store, phrases)
        index = min(range(len(parts)), key=lambda i: (not phrases[i], frequencies[phrases[i]]))
    if len(parts[index]) >= _MIN_TYPO_LENGTH:
        yield from (" ".join([*parts[:index], edit, *parts[index + 1 :]]) for edit in _generate_edits(parts[index]))


def _generate_edits(word: str) -> Iterator[str]:
    """Yield the strings within one deletion, transposition, insertion or substitution of `word`."""
    letters = sorted({*word, *itertools.chain.from_iterable(map(_get_alphabet, word))})
    for index in range(len(word) + 1):
        prefix = word[:index]
        suffix = word[index:]
        yield prefix + suffix[1:]
        yield prefix + suffix[1:2] + suffix[:1] + suffix[2:]
        yield from (prefix + letter + rest for letter in letters for rest in (suffix, suffix[1:]))


@functools.cache
def _get_alphabet(letter: str) -> str:
    """Return the lower-case letters in the same block of 128 code points as `letter`, or none if it has no case."""
    if letter.lower() == letter.upper():
        return ""
    if strip_accents(letter).isascii():
        return string.ascii_lowercase
    block_start = ord(letter) & ~127
    return "".join(filter(str.islower, map(chr, range(block_start, block_start + 128))))


def strip_accents(word: str) -> str:
    """Return the NFKD form of `word` without combining marks."""
    return "".join(itertools.filterfalse(unicodedata.combining, unicodedata.normalize("NFKD", word)))


def _generate_accented_forms(word: str) -> Iterator[str]:
    """Yield `word` with an accent on one letter, or on every occurrence of that letter, as in résumé."""
    for accented, base in _get_base_letters().items():
        if base in word:
            yield word.replace(base, accented)
            yield from (word[:i] + accented + word[i + 1 :] for i, letter in enumerate(word) if letter == base)


@functools.cache
def _get_base_letters() -> dict[str, str]:
    """Return the base letter of each accented lower-case Latin letter."""
    latin = filter(str.islower, map(chr, range(0xE0, 0x17F)))
    return {letter: strip_accents(letter) for letter in latin} | {"ø": "o", "ł": "l", "đ": "d", "ı": "i"}
