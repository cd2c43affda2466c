"""Suggest replacements for a topic's weakest word.

In an `Explanation`, `weakest_place` is the index of a word that the corpus lacks, or else of the one whose removal
raises the score most. `documents` has each word's document frequency, and `close_terms` its spelling corrections. A
`Phrase` is a word's tuple of index terms.
"""

import math
from dataclasses import replace

from index_builder.stores.protocol import Store

from ..coherence.lookup import look_up_terms
from ..coherence.measure import Measure
from ..coherence.options import Options, resolve_measure
from ..coherence.scoring import score
from ..counting.count_models import Phrase
from ..counting.counter import count_cooccurrences
from ..topics import Topics
from ..vocabulary.axis import build_axis
from ..vocabulary.related import get_default_candidates, get_default_measure, rank_candidates
from ..vocabulary.spelling import generate_inflections
from .explanation import Explanation, Suggestion

MAX_SUGGESTIONS = 5
_RELATED_WORD_COUNT = 100


def suggest_replacements(
    store: Store, words: list[str], slots: list[Phrase], explanation: Explanation, options: Options
) -> list[Suggestion]:
    """Return the replacements with the highest scores. `words` are in their original spelling; `slots` are their terms.

    Over a whole vocabulary, the highest score often comes from a word that exploits the measure, as `the` does under
    UMass. So the candidates are the words most related to the rest of the topic, and the weakest word's close terms.
    """
    weakest = explanation.weakest_place
    context = [phrase for index, phrase in enumerate(slots) if index != weakest and explanation.documents[index]]
    if weakest is None or not context:
        return []
    # NPMI in a window of 110 tokens, or in documents if the index has no positions.
    relatedness = resolve_measure(Measure.parse(get_default_measure(store)), explanation.scores.provenance.mode, store)
    # The index's most frequent terms. `related` has (word with its value, phrase) pairs, best first.
    vocabulary = get_default_candidates(store)
    related = rank_candidates(store, context, vocabulary, relatedness, _RELATED_WORD_COUNT, options.progress)
    # `rivers` would raise the score of a topic that has `river`, without adding information.
    inflections = {
        form for index, word in enumerate(explanation.words) if index != weakest for form in generate_inflections(word)
    }
    word_by_phrase = {phrase: entry.word for entry, phrase in related if entry.word not in inflections}
    if close_terms := explanation.close_terms.get(explanation.words[weakest]):
        word_by_phrase |= zip(build_axis(store, Topics([close_terms]), Options({})).slots, close_terms, strict=True)

    # Scoring would stem a stem such as `dioces` again, and so look up another term.
    (analyzed,) = look_up_terms(store, Topics([list(word_by_phrase.values())]), options).slots
    phrases = [
        phrase for phrase, term in zip(word_by_phrase, analyzed, strict=True) if phrase == term and term not in slots
    ]
    candidates = [word_by_phrase[phrase] for phrase in _filter_by_min_count(store, phrases, explanation.measure)]
    topics = Topics([[*words[:weakest], word, *words[weakest + 1 :]] for word in candidates])
    (scores,) = score(store, topics, replace(options, warn=False)).values()
    suggestions = [item for item in map(Suggestion, candidates, scores.tolist()) if not math.isnan(item.score)]
    return sorted(suggestions, key=lambda item: -item.score)[:MAX_SUGGESTIONS]


def _filter_by_min_count(store: Store, phrases: list[Phrase], measure: Measure) -> list[Phrase]:
    """Drop the phrases below `measure.min_count`. Java Palmetto gives their pairs 0, which can exceed real values."""
    if not (phrases and measure.min_count):
        return phrases
    # Each phrase is a one-word topic, so `counts.pairs` has shape (phrases, 1, 1), and holds the marginal counts.
    (counts,) = count_cooccurrences(store, [[phrase] for phrase in phrases], [measure.count_model])[0].values()
    return [phrase for phrase, count in zip(phrases, counts.pairs.ravel(), strict=True) if count >= measure.min_count]
