"""Scoring, with the index open, beside the peers."""

import functools
import statistics
from collections.abc import Callable

import numpy as np

import palmettopy
from index_builder.stores.filtered import FilteredStore
from index_builder.utils.cores import count_usable_cores
from palmettopy.coherence.named_measures import PALMETTO_MEASURES

from .context import BenchmarkContext, count_topic_tokens
from .timing import format_duration, measure_seconds, measure_warm_seconds, print_header, print_row

_PEER_NAMES = {"c_v": "c_v", "uci": "c_uci", "npmi": "c_npmi", "umass": "u_mass"}
_SLICE_DOCUMENTS = 2000


def time_scoring(index: palmettopy.Index, topics: list[list[str]], measures: object) -> float:
    return measure_warm_seconds(lambda: index.score(topics, measures, warn=False))


def _time_java_and_ours(context: BenchmarkContext, measure: str) -> tuple[float, float]:
    """Return the time that the jar reports, which excludes its start-up, and our time. The scores must be equal.

    The runs are interleaved, since a shared machine's speed drifts from one minute to the next.
    """
    java_times = []
    our_times = []
    for _ in range(3):
        lines = context.run_java(
            "org.aksw.palmetto.Palmetto", context.java_index, measure, context.topics_file
        ).splitlines()
        java_times.append(int(lines[1]) / 1000)
        our_times.append(time_scoring(context.index, context.topics, measure))
    own = context.index.score(context.topics, measure, warn=False)[measure]
    if any(abs(float(line.split("\t")[1]) - score) > 1e-5 for line, score in zip(lines[2:], own, strict=True)):
        raise SystemExit(f"Java's {measure} differs from ours.")
    return statistics.median(java_times), statistics.median(our_times)


def _format_peer_time(peer: float | None, own: float) -> str:
    return f"{format_duration(peer)} ({peer / own:,.0f}x)" if peer else ""


def run(context: BenchmarkContext) -> None:
    import topica

    index = context.index
    topics = context.topics
    topn = max(map(len, context.topics))
    posting_count = count_topic_tokens(index, topics)
    pairs = {name: _time_java_and_ours(context, name) for name in PALMETTO_MEASURES if context.arguments.java}
    java = {name: pair[0] for name, pair in pairs.items()}
    times = {name: pair[1] for name, pair in pairs.items()}
    java["all six"] = sum(java.values())
    times["all six"] = time_scoring(index, topics, PALMETTO_MEASURES)
    documents = _tokenize_corpus(context, None)
    topica_times = {
        name: measure_seconds(functools.partial(topica.coherence, topics, documents, coherence_type=peer, n=topn))
        for name, peer in _PEER_NAMES.items()
    }
    del documents

    print_header(
        f"{len(topics)} topics, {posting_count:,} postings",
        "palmettopy",
        "per posting",
        "Java",
        "topica",
        "topica's c_v",
    )
    for name in [*PALMETTO_MEASURES, "all six", "c_r"]:
        own = times.get(name) or time_scoring(index, topics, name)
        peers = (
            _format_peer_time(java.get(name), own),
            _format_peer_time(topica_times.get(name), own),
            f"{topica_times['c_v'] / own:,.0f}x",
        )
        print_row(name, format_duration(own), f"{own / posting_count * 1e9:.1f} ns", *peers)
    print()
    _run_slow_peers(context)


def _tokenize_corpus(context: BenchmarkContext, limit: int | None) -> list[list[str]]:
    interned: dict[str, str] = {}
    lines = (context.index.analysis.analyze_lines(text).split() for text in context.iter_texts(limit))
    return [[interned.setdefault(term, term) for term in terms] for terms in lines]


def _run_slow_peers(context: BenchmarkContext) -> None:
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel
    from tomotopy import coherence, utils

    documents = [terms for terms in _tokenize_corpus(context, _SLICE_DOCUMENTS) if terms]
    index = context.get_or_build_index("slice", documents)
    dictionary = Dictionary(documents)
    corpus = utils.Corpus()
    for terms in documents:
        corpus.add_doc(terms)
    # Both peers fail on a word that the corpus lacks.
    topics = [words for words in context.topics if all(word in dictionary.token2id for word in words)]

    def score_with_gensim(name: str) -> None:
        options = {"dictionary": dictionary, "coherence": name, "processes": count_usable_cores()}
        CoherenceModel(topics=topics, texts=documents, **options).get_coherence_per_topic()

    def score_with_tomotopy(name: str) -> None:
        scorer = coherence.Coherence(corpus, name, targets={word for words in topics for word in words})
        for words in topics:
            scorer.get_score(words)

    peers: list[Callable[[str], None]] = [score_with_gensim, score_with_tomotopy]
    print_header(f"{len(topics)} topics, first {len(documents):,} documents", "palmettopy", "gensim", "tomotopy")
    for name in ("c_v", "npmi", "umass"):
        own = time_scoring(index, topics, name)
        print_row(
            name,
            format_duration(own),
            *(_format_peer_time(measure_seconds(functools.partial(peer, _PEER_NAMES[name])), own) for peer in peers),
        )


def run_lucene(context: BenchmarkContext) -> None:
    """A Java Palmetto index, read in place and after `convert`."""
    if not (context.arguments.lucene or context.arguments.java):
        print("Skipped: it needs --lucene or --java.")
        return
    path = context.arguments.lucene or context.java_index
    in_place = palmettopy.open_index(path)
    converting = measure_seconds(
        lambda: palmettopy.convert_index(path, context.directory / "converted.idx", overwrite=True)
    )
    native = palmettopy.open_index(context.directory / "converted.idx")
    print_header(f"{path.name}, {in_place.documents:,} documents", "in place", "converted", "ratio")
    for name in ("c_v", "npmi", "c_a", "umass"):
        peer, own = (time_scoring(index, context.topics, name) for index in (in_place, native))
        print_row(name, format_duration(peer), format_duration(own), f"{peer / own:.2f}")

    def open_with_lengths() -> None:
        store = palmettopy.open_index(path).store
        _ = store.histogram, [segment.lengths for segment in store.segments]

    opening = measure_warm_seconds(open_with_lengths)
    print(
        f"\nOpening, with all lengths: {format_duration(opening)}, "
        f"{opening / in_place.documents * 1e9:.0f} ns a document."
    )
    print(f"Converting: {format_duration(converting)}.")


def run_subsets(context: BenchmarkContext) -> None:
    """Scoring on a filtered index, relative to the whole index. The selections stand in for metadata conditions."""
    index = context.index
    draws = np.random.default_rng(0).random(index.documents)
    masks = {f"random {fraction:.0%}": draws < fraction for fraction in (0.99, 0.5, 0.1)}
    masks["last 10%"] = np.arange(index.documents) >= 0.9 * index.documents
    subsets = [palmettopy.Index(FilteredStore(index.store, np.flatnonzero(mask))) for mask in masks.values()]
    print_header(f"{len(context.topics)} topics", "unfiltered", *masks)
    for name in ("c_v", "npmi", "c_a", "umass", "c_r"):
        unfiltered = time_scoring(index, context.topics, name)
        ratios = (f"{time_scoring(subset, context.topics, name) / unfiltered:.2f}x" for subset in subsets)
        print_row(name, format_duration(unfiltered), *ratios)
