"""Splitting texts into words to train on, beside gensim's preprocessing."""

from .context import BenchmarkContext
from .timing import format_duration, measure_seconds, print_header, print_row

_DOCUMENTS = 10_000


def run(context: BenchmarkContext) -> None:
    from gensim.parsing.preprocessing import stem_text
    from gensim.utils import simple_preprocess

    texts = list(context.iter_texts(_DOCUMENTS))
    peers = {None: simple_preprocess, "en": lambda text: stem_text(" ".join(simple_preprocess(text))).split()}
    print_header(f"{len(texts):,} documents", "`tokenize`", "gensim", "speed beside gensim")
    for stem, peer in peers.items():
        index = context.get_or_build_index(f"tokenizing-{stem}", ["any text"], stem=stem)
        ours = measure_seconds(lambda index=index: index.tokenize(texts))
        theirs = measure_seconds(lambda peer=peer: list(map(peer, texts)))
        print_row(
            "stemmed" if stem else "plain", format_duration(ours), format_duration(theirs), f"{theirs / ours:.1f}x"
        )
