"""Compute the scores that verdicts are based on.

A verdict is the label of a range of scores: coherent, mixed or poor. The ranges, which `coherence.guide` defines, are
calibrated for `VERDICT_MEASURE` (palmettopy's own measure, c_r) in the native compatibility mode.
"""

from dataclasses import replace

import numpy as np

from index_builder.stores.protocol import Store

from ..coherence.compat_modes import NATIVE_MODE
from ..coherence.confirmation import Values
from ..coherence.guide import MIN_TOKENS_FOR_VERDICTS, VERDICT_MEASURE
from ..coherence.options import Options
from ..coherence.scoring import score
from ..counting.totals import count_tokens
from ..topics import Topics


def make_verdict_options(options: Options) -> Options:
    """Return the word lookup settings of `options`, with the measure and mode for which verdicts are calibrated."""
    measures = Options.from_keywords(VERDICT_MEASURE).measures
    return replace(options, measures=measures, compat=NATIVE_MODE, min_count=None, warn=False)


def compute_verdict_scores(store: Store, topics: Topics, options: Options) -> Values:
    """Return each topic's score under `VERDICT_MEASURE`, which is NaN on an index without positions."""
    if not store.has_positions:
        return np.full(len(topics), np.nan)
    # Repeats are dropped, because a word always co-occurs with itself. `typed` has the words as the user gave them.
    distinct_words = [
        list(dict(zip(words, typed_words, strict=True)).values())
        for words, typed_words in zip(topics, topics.typed, strict=True)
    ]
    return score(store, Topics(distinct_words), make_verdict_options(options))[VERDICT_MEASURE]


def get_verdict_warning(store: Store) -> str | None:
    """Return a warning if the verdicts are unreliable on `store`."""
    token_count = count_tokens(store)
    # `missing_data` is then "positions" or "document lengths".
    if token_count is None:
        return f"This index has no {store.missing_data}, so it gives neither {VERDICT_MEASURE} nor verdicts."
    if token_count < MIN_TOKENS_FOR_VERDICTS:
        return (
            f"This index has only {token_count:,} tokens. Under {MIN_TOKENS_FOR_VERDICTS:,}, a good topic can get a "
            "poor verdict because the corpus says too little about its subject."
        )
    return None
