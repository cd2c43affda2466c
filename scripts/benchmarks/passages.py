"""Finding a topic's passages, with the index open."""

import functools
import statistics

from .context import BenchmarkContext
from .timing import format_duration, measure_seconds, print_header, print_row


def run(context: BenchmarkContext) -> None:
    indexes = {
        "passages": context.get_or_build_index("stored-text", context.corpus, store_text=True),
        "passages, without stored text": context.index,
    }
    print_header(f"each of {len(context.topics)} topics, top 5", "median", "slowest")
    for name, index in indexes.items():
        queries = [functools.partial(index.find_passages, words, warn=False) for words in context.topics]
        times = [measure_seconds(query, 3) for query in queries]
        print_row(name, format_duration(statistics.median(times)), format_duration(max(times)))
