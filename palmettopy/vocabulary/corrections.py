"""Correct the spelling of a topic's unknown and rare words, with its other words as the context.

Frequency is not enough: in Wikipedia, `valley` is 1,000 times as frequent as `vally`, but `will` is 2,000 times as
frequent as `rill`. So a correction needs a high NPMI with the context, unless the typo is obvious.
"""

from collections.abc import Sequence

from index_builder.stores.protocol import Store

from ..coherence import pipeline
from ..coherence.measure import Measure
from ..counting import counter
from ..counting.count_models import Phrase
from ..counting.totals import count_tokens
from .related import get_default_measure
from .spelling import MAX_SUGGESTIONS, Candidate, count_phrases, rank_spellings, strip_accents

# A term is rare if it occurs at most once in 2 million tokens. Words with up to 5 occurrences are checked too.
_TOKENS_PER_RARE_OCCURRENCE = 2_000_000
_MAX_CHECKED_FREQUENCY = 5
_MIN_NPMI = 0.1
# Ratios of a correction's frequency to the word's.
_MIN_FREQUENCY_RATIO = 20
_OBVIOUS_FREQUENCY_RATIO = 1000
_MIN_OBVIOUS_TYPO_LENGTH = 5


def suggest_corrections(store: Store, words: Sequence[str], phrases: Sequence[Phrase]) -> dict[str, list[str]]:
    """Return the corrections, best first, for each of a topic's `words` that is unknown, or rare and misspelled.

    `phrases` has the index terms of each word. The list of an unknown word may be empty.
    """
    # A single term's frequency is its number of occurrences, and a longer phrase's is its document frequency.
    frequencies = count_phrases(store, phrases)
    max_rare_frequency = (count_tokens(store) or 0) // _TOKENS_PER_RARE_OCCURRENCE
    suspects = {
        word: phrase
        for word, phrase in zip(words, phrases, strict=True)
        # A stop word has an empty phrase.
        if phrase and frequencies[phrase] <= max(max_rare_frequency, _MAX_CHECKED_FREQUENCY)
    }
    corrections = {}
    # `ranked` has the similar spellings that occur in the index, in descending order of their frequency times a weight
    # for the kind of change: highest for a variant, such as other accents, then an inflection, then a typo.
    for word, ranked in rank_spellings(store, list(suspects)).items():
        phrase = suspects[word]
        frequency = frequencies[phrase]
        candidates = [each for each in ranked if _is_plausible(word, frequency, each, max_rare_frequency)]
        context = [other for other in phrases if frequencies[other] and other != phrase]
        word_npmi, *npmis = _compute_mean_npmi(store, [phrase, *(each.phrase for each in candidates)], context)
        min_npmi = max(word_npmi, _MIN_NPMI) if frequency else _MIN_NPMI
        npmi_by_candidate = dict(zip(candidates, npmis, strict=True))
        fitting = [each for each in candidates if npmi_by_candidate[each] > min_npmi or each.phrase in context]
        obvious = [each for each in candidates if _is_obvious(word, frequency, each, max_rare_frequency, bool(context))]
        # An unknown word adds nothing to its topic, so any common term that fits better than chance is an improvement.
        fallbacks = [
            each
            for each in sorted(candidates, key=npmi_by_candidate.__getitem__, reverse=True)
            if not frequency and npmi_by_candidate[each] > 0 and each.frequency > max_rare_frequency
        ]
        accepted = list(dict.fromkeys([*fitting, *obvious])) or fallbacks
        # If the topic already has the best correction, the others would be wrong.
        if accepted and accepted[0].phrase not in context:
            corrections[word] = [each.word for each in accepted if each.phrase not in context][:MAX_SUGGESTIONS]
        elif not frequency:
            corrections[word] = [each.word for each in accepted[:1]]
    return corrections


def _compute_mean_npmi(store: Store, phrases: list[Phrase], context: list[Phrase]) -> list[float]:
    """Return the mean NPMI of each of `phrases` with the `context` words, or 0 if there is nothing to compare."""
    if not context or len(phrases) == 1:
        return [0.0] * len(phrases)
    # NPMI without a minimum count, in a window of 110 tokens, or in documents if the index has no positions.
    measure = Measure.parse(get_default_measure(store))
    (counts,) = counter.count_cooccurrences(store, [[*phrases, *context]], [measure.count_model])[0].values()
    # The NPMI array has shape (1 topic, words, words). The slice has `phrases` as rows and `context` as columns.
    return pipeline.compute_pair_confirmations(measure, counts)[0, : len(phrases), len(phrases) :].mean(axis=1).tolist()


def _has_same_initial(word: str, candidate: Candidate) -> bool:
    """Return whether `candidate` has the first letter of `word`, which most typos keep."""
    return strip_accents(word).lower()[:1] == strip_accents(candidate.word).lower()[:1]


def _is_plausible(word: str, frequency: int, candidate: Candidate, max_rare_frequency: int) -> bool:
    """Return whether `candidate` may correct `word`, if it fits the context."""
    if frequency:
        return _has_same_initial(word, candidate) and candidate.frequency >= _MIN_FREQUENCY_RATIO * frequency
    # `is_typo` means that it differs by an arbitrary one-letter edit, and is not a variant or an inflection.
    return not candidate.is_typo or _has_same_initial(word, candidate) or candidate.frequency > max_rare_frequency


def _is_obvious(word: str, frequency: int, candidate: Candidate, max_rare_frequency: int, has_context: bool) -> bool:
    """Return whether `candidate` corrects `word` even if it does not fit the context.

    A substitution often produces another real word, unlike an insertion, a deletion or a transposition.
    """
    if not frequency and not candidate.is_typo:
        return True
    is_substitution = len(word) == len(candidate.word) and sorted(word) != sorted(candidate.word)
    if len(word) < _MIN_OBVIOUS_TYPO_LENGTH or (is_substitution and (has_context or frequency)):
        return False
    min_frequency = max(_OBVIOUS_FREQUENCY_RATIO * frequency, max_rare_frequency + 1)
    return _has_same_initial(word, candidate) and candidate.frequency >= min_frequency
