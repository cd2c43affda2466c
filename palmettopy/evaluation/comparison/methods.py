"""Generate the paragraph that describes a results table in a paper's methods section.

A row of the table averages the runs of one model, each trained with another seed. A column is a metric on the index
named `column.index`. A compatibility mode is the tool whose scores are reproduced, such as gensim.
"""

from collections.abc import Mapping, Sequence

from index_builder.errors import format_count
from index_builder.stores.protocol import Store

from ... import __version__
from ...coherence.named_measures import NAMED_MEASURES
from ...coherence.scoring import build_provenance
from ...rendering.messages import group_names
from .columns import Column


def format_methods(run_counts: Sequence[int], columns: Sequence[Column], stores: Mapping[str, Store]) -> str:
    """Describe the seeds, the metrics and each index that `columns` use. `run_counts` has each row's number of runs."""
    seeds = " to ".join(map(str, sorted({min(run_counts), max(run_counts)})))
    values = f"the mean ± sample standard deviation over {seeds} seeds" if max(run_counts) > 1 else "of one run each"
    names_by_definition = group_names(dict.fromkeys((column.name, column.definition) for column in columns))
    metrics = "; ".join(f"{' and '.join(names)}, {definition}" for definition, names in names_by_definition.items())
    sentences = [
        f"Values are {values}, computed with palmettopy {__version__}.",
        f"The metrics{', where @N means the top N words,' if '@' in metrics else ''} are {metrics}.",
    ]
    for name, store in stores.items():
        if index_columns := [column for column in columns if column.index == name]:
            sentences.append(_describe_index(name, store, index_columns))
    return " ".join(sentences)


def _describe_index(name: str, store: Store, columns: Sequence[Column]) -> str:
    """Describe the corpus, its sources, its analysis, and each measure's settings and compatibility mode."""
    measures = []
    for column in columns:
        # The settings as they are applied on `store`, with every default resolved.
        provenance = build_provenance(store, column.options)
        for label, measure in provenance.measures.items():
            # A label such as `npmi,window=20` starts with a predefined measure. Any other is described by all settings.
            is_named = label.partition(",")[0] in NAMED_MEASURES
            settings = f"{measure.count_model}, minimum count {measure.min_count}" if is_named else measure
            measures.append((f"{label}: {settings}", provenance.describe_mode()))
    modes = " and ".join(f"{mode} ({'; '.join(texts)})" for mode, texts in group_names(dict.fromkeys(measures)).items())
    identity = provenance.identity
    properties = [
        format_count(identity.document_count, "document"),
        f"{identity.token_count:,} tokens" if identity.token_count else None,
        f"fingerprint {identity.fingerprint}" if identity.fingerprint else None,
        provenance.analysis,
        f"topic words lemmatized ({provenance.options.lemmatize})" if provenance.options.lemmatize else None,
        f"{provenance.options.phrase_separator} joins phrases" if provenance.options.phrase_separator else None,
        "topic words taken as stems" if provenance.options.stemmed else None,
    ]
    subject = f"The reference corpus {name}".rstrip()
    corpus = f"{subject} is {identity.format_name()} ({', '.join(filter(None, properties))})"
    sentence = f"{corpus}, with {modes}." if modes else f"{corpus}."
    # `origins` has the input of each build, if the index records it.
    return f"{sentence} The index was built from {identity.format_sources()}." if identity.origins else sentence
