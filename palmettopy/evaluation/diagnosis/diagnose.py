"""Compute a `Diagnosis` from the scores, random topics, themes and overlaps of all runs' topics.

A **run** is the topics of one training of a model. A topic's **baseline** is its standing among random topics with the
same word frequencies, its **themes** are the two groups of words that it mixes, if any, and its **overlap** describes
the words that it shares with other topics. Its **verdict** is coherent, mixed or poor.
"""

from collections.abc import Sequence

import numpy as np

from index_builder.errors import InputError, format_count
from index_builder.stores.protocol import Store

from ...coherence.guide import get_verdict
from ...coherence.lookup import look_up_terms
from ...coherence.options import Options
from ...coherence.provenance import TopicLength
from ...coherence.scoring import build_provenance, check_topic_lengths, score
from ...rendering.messages import merge_notes
from ...topics import Topics
from ..verdicts import compute_verdict_scores, get_verdict_warning
from .overlap import iter_overlaps
from .random_topics import iter_baselines
from .report import Diagnosis, TopicDiagnosis
from .themes import find_themes

# The cost of the random topics is quadratic in a topic's length.
MAX_DIAGNOSED_WORDS = 100


def diagnose_topics(store: Store, runs: Sequence[Topics], options: Options, seed: int) -> Diagnosis:
    """Diagnose every topic of `runs`, which are seeds of one model. `options` has one measure."""
    # `run.typed` has each topic's words in their original spelling.
    if not runs or not all(any(run.typed) for run in runs):
        raise InputError("There are no topics to diagnose. Give one model, or one for each seed.")
    for run in runs:
        check_topic_lengths(lambda _: MAX_DIAGNOSED_WORDS, run, "diagnose")
    names = [run.name for run in runs]
    if len(set(names)) < len(names):
        names = list(map(str, range(len(runs))))
    run_scores = [score(store, run, options) for run in runs]
    topics = Topics([words for run in runs for words in run.typed], [each for run in runs for each in run.ids])
    run_indices = [run_index for run_index, run in enumerate(runs) for _ in run.ids]
    provenance = build_provenance(store, options, TopicLength.from_topics(topics.typed))
    ((label, measure),) = provenance.measures.items()
    values = np.concatenate([scores[label] for scores in run_scores]).tolist()
    records = [record for scores in run_scores for record in scores.to_dict()["topics"]]

    # With `split_unknown`, `new_york` is read as a phrase if the index lacks that term.
    lookup = look_up_terms(store, topics, options, measure.split_unknown)
    # `lookup.slots` has each word's phrase: the sequence of index terms that it is analyzed into.
    # Words are compared by their terms, so inflections match on a stemmed index. A stop word has none.
    term_sets = [
        {phrase or word for word, phrase in zip(words, slots, strict=True)}
        for words, slots in zip(lookup.words, lookup.slots, strict=True)
    ]
    overlaps = list(iter_overlaps(term_sets, run_indices))
    baselines = list(iter_baselines(store, lookup.slots, values, options, seed))
    # Verdicts are always based on palmettopy's measure c_r, whichever measure `options` has.
    verdict_scores = compute_verdict_scores(store, topics, options).tolist()
    themes = find_themes(store, topics, options)

    rows = []
    for index, overlap in enumerate(overlaps):
        rows.append(
            TopicDiagnosis(
                run=names[run_indices[index]],
                id=topics.ids[index],
                words=lookup.words[index],
                score=values[index],
                # Footnote symbols: `<` if the minimum count changed the score, and `?` for an unknown word.
                marks=records[index]["marks"].get(label, ""),
                random_median=baselines[index].median,
                percentile=baselines[index].percentile,
                verdict=get_verdict(verdict_scores[index]),
                verdict_score=verdict_scores[index],
                themes=themes[index],
                nearest=None if overlap.nearest_index is None else topics.ids[overlap.nearest_index],
                shared_word_count=overlap.shared_word_count,
                is_duplicate=overlap.is_duplicate,
                recurrence_count=overlap.recurrence_count,
                unknown=records[index]["unknown"] + records[index]["stop_words"],
            )
        )
    warnings = list(filter(None, [get_verdict_warning(store)]))
    if unmatched_count := sum(np.isnan(row.percentile) and not np.isnan(row.score) for row in rows):
        warnings.append(
            f"No percentile for {format_count(unmatched_count, 'topic')}: the index has too few other terms with the "
            "same frequencies, or none of the words."
        )
    options.emit_warnings(warnings)
    notes = merge_notes({name: scores.notes for name, scores in zip(names, run_scores, strict=True)})
    read_as = {name: run.read_as for name, run in zip(names, runs, strict=True)}
    return Diagnosis(rows, read_as, provenance, seed, notes + warnings)
