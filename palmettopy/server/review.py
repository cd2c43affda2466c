"""Per-topic reviews for the web page: a verdict, and spelling corrections.

A verdict is the label of the range that contains the topic's `VERDICT_MEASURE` score. In a lookup, `words` has each
topic's words, and `slots` has each of those words' index terms.
"""

from typing import Any

from ..api.index import Index
from ..coherence.guide import VERDICT_MEASURE, get_verdict
from ..coherence.lookup import look_up_terms
from ..coherence.options import Options
from ..counting.threads import raise_if_cancelled
from ..evaluation.verdicts import compute_verdict_scores
from ..rendering.table import to_json_number
from ..topics import Topics
from ..vocabulary.corrections import suggest_corrections


def add_reviews(index: Index, topics: Topics, results: list[dict[str, Any]], keywords: dict[str, Any]) -> None:
    """Add the key `review` to each of `results`, the output of scoring `topics` with the options `keywords`."""
    # A comparison may have truncated the topics.
    topics = Topics([words[: len(result["words"])] for words, result in zip(topics.typed, results, strict=True)])
    store = index.get_store()
    options = Options.from_keywords(**keywords)
    lookup = look_up_terms(store, topics, options, options.resolve_mode(store).should_split_unknown(store))
    scores = compute_verdict_scores(store, topics, options)
    for topic_index, result in enumerate(results):
        raise_if_cancelled()
        score = scores[topic_index]
        corrections = suggest_corrections(store, lookup.words[topic_index], lookup.slots[topic_index])
        result["review"] = {
            VERDICT_MEASURE: to_json_number(score),
            "verdict": get_verdict(score),
            "misspelt": {
                word: terms[0] for word, terms in corrections.items() if terms and terms[0] not in result["words"]
            },
        }
