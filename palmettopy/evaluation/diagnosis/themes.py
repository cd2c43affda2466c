"""Detect topics that mix two themes, by spectral bisection of their words' `c_r` associations.

`c_r` is palmettopy's own measure, and an **association** is its confirmation value for one pair of words. A word's
**phrase** is the sequence of index terms that it is analyzed into, and `slots` lists the phrases of a topic's words.
"""

import numpy as np

from index_builder.stores.protocol import Store

from ...coherence.batching import iter_batches
from ...coherence.confirmation import Values
from ...coherence.lookup import look_up_terms
from ...coherence.options import Options
from ...coherence.pipeline import Mask, compute_pair_confirmations
from ...counting.counter import count_cooccurrences
from ...topics import Topics
from ..verdicts import make_verdict_options

# A theme has at least this many words, and at least this fraction of the topic's known words.
MIN_THEME_WORDS = 3
MIN_THEME_FRACTION = 0.2
# Lower bounds on the mean association within each theme. Independent words have about 0.12, but on a small corpus the
# best split of a random topic often exceeds 0.3 in both groups. docs/diagnosis.md has the error rates.
MIN_STRONGER_ASSOCIATION = 0.65
MIN_WEAKER_ASSOCIATION = 0.25
# The lower bound on the weaker theme's mean association, divided by the mean association between the themes.
MIN_ASSOCIATION_RATIO = 1.8


def find_themes(store: Store, topics: Topics, options: Options) -> list[list[list[str]]]:
    """Return each topic's two groups of words, or an empty list. Unknown words are in neither group."""
    themes: list[list[list[str]]] = [[] for _ in topics]
    if not store.has_positions:
        return themes
    options = make_verdict_options(options)
    (measure,) = options.resolve_measures(store).values()
    lookup = look_up_terms(store, topics, options, measure.split_unknown)
    # Words with the same terms always co-occur, so they are counted once.
    distinct_slots = [list(dict.fromkeys(slots)) for slots in lookup.slots]
    # Each batch has the indices of topics of equal length.
    for indices in iter_batches(distinct_slots, [measure]):
        batch = [distinct_slots[index] for index in indices]
        # `posting_counts` has shape (topics, words), with 0 for unknown words. `matrices` has (topics, words, words).
        counts_by_model, posting_counts = count_cooccurrences(store, batch, [measure.count_model])
        matrices = compute_pair_confirmations(measure, counts_by_model[measure.count_model])
        for index, associations, topic_posting_counts in zip(indices, matrices, posting_counts, strict=True):
            known = np.flatnonzero(topic_posting_counts)
            is_first = split_themes(associations[np.ix_(known, known)])
            if is_first is None:
                continue
            slot_by_word = dict(zip(lookup.words[index], lookup.slots[index], strict=True))
            for positions in (known[is_first], known[~is_first]):
                phrases = {distinct_slots[index][position] for position in positions}
                themes[index].append([word for word, phrase in slot_by_word.items() if phrase in phrases])
    return themes


def split_themes(associations: Values) -> Mask | None:
    """Return which words share the first word's theme, or None unless the (n, n) `associations` show two themes.

    The words are sorted by the leading eigenvector of the double-centered matrix. Of the cuts in that order, the one
    with the largest sum of centered associations within a group is tested. This takes O(n³) time.
    """
    word_count = len(associations)
    min_size = max(MIN_THEME_WORDS, round(MIN_THEME_FRACTION * word_count))
    if word_count < 2 * min_size:
        return None
    is_diagonal = np.eye(word_count, dtype=bool)
    centering = is_diagonal - 1 / word_count
    centered = centering @ np.where(is_diagonal, 1, associations) @ centering
    ranks = np.linalg.eigh(centered).eigenvectors[:, -1].argsort().argsort()
    # Shape (cuts, words). Each row marks the words of the first group.
    cuts = ranks < np.arange(min_size, word_count - min_size + 1)[:, None]
    cut = cuts[(cuts @ centered * cuts).sum(axis=1).argmax()]

    weaker, stronger = sorted(associations[np.outer(group, group) & ~is_diagonal].mean() for group in (cut, ~cut))
    between = associations[np.outer(cut, ~cut)].mean()
    if stronger < MIN_STRONGER_ASSOCIATION or weaker < max(MIN_WEAKER_ASSOCIATION, MIN_ASSOCIATION_RATIO * between):
        return None
    return cut == cut[0]
