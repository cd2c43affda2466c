"""The whole call from token lists to C_V, with no index to begin with, beside gensim and topica."""

import functools

import palmettopy
from index_builder.utils.cores import count_usable_cores

from .context import BenchmarkContext
from .timing import format_duration, measure_seconds, measure_warm_seconds, print_header, print_row

_TOKENS = (270_000, 1_900_000)
_TOPICS = 50


def run(context: BenchmarkContext) -> None:
    print_header("tokens", "`CoherenceModel`", "`score(texts=...)`", "gensim", "gensim on all cores", "topica")
    for tokens in _TOKENS:
        _run_size(context, tokens)


def _run_size(context: BenchmarkContext, tokens: int) -> None:
    import topica
    from gensim import corpora, models

    # Documents from all over the corpus, each token an object of its own, as `split` leaves them.
    lines = list(context.iter_texts(None))[:: max(1, context.index.terms // tokens)]
    texts = [context.index.analysis.analyze_lines(line).split() for line in lines]
    dictionary = corpora.Dictionary(texts)
    filtered_topics = ([word for word in words if word in dictionary.token2id] for words in context.topics)
    topics = [words for words in filtered_topics if len(words) > 1][:_TOPICS]
    scores = {}

    def run_coherence_model(model_class: type, processes: int = -1) -> None:
        model = model_class(topics=topics, texts=texts, dictionary=dictionary, processes=processes)
        scores[model_class] = model.get_coherence()

    model_seconds = measure_warm_seconds(functools.partial(run_coherence_model, palmettopy.CoherenceModel))
    score_seconds = measure_warm_seconds(lambda: palmettopy.score(topics, "c_v", texts=texts, warn=False))
    gensim = measure_seconds(functools.partial(run_coherence_model, models.CoherenceModel))
    parallel = measure_seconds(functools.partial(run_coherence_model, models.CoherenceModel, count_usable_cores()))
    topica_seconds = measure_warm_seconds(lambda: topica.coherence(topics, texts, coherence_type="c_v"))
    if abs(scores[palmettopy.CoherenceModel] - scores[models.CoherenceModel]) > 1e-9:
        raise SystemExit("gensim's C_V differs from ours.")
    peers = (
        f"{format_duration(peer)} ({peer / model_seconds:,.1f}x; {peer / score_seconds:,.1f}x)"
        for peer in (gensim, parallel, topica_seconds)
    )
    print_row(f"{sum(map(len, texts)):,}", format_duration(model_seconds), format_duration(score_seconds), *peers)
