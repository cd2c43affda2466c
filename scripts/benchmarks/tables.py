"""What a results table costs beyond the scoring of its topics."""

import random

import palmettopy

from .context import BenchmarkContext
from .timing import format_duration, measure_seconds, print_header, print_row

MODELS = 20
SEEDS = 10
TOPICS = 50
WORDS = 25
TRAINING_DOCUMENTS = 10_000
MEASURES = ["npmi", "c_v"]


def run(context: BenchmarkContext) -> None:
    """Each topic is a real one with two of its top words replaced, so that hardly any two are the same."""
    from topica import evaluate

    rng = random.Random(0)
    vocabulary = sorted({word for words in context.topics for word in words})
    runs = []
    for number in range(MODELS * SEEDS):
        topics = []
        for real_topic in rng.choices(context.topics, k=TOPICS):
            words = [*rng.sample(real_topic, max(0, len(real_topic) - 2)), *rng.sample(vocabulary, WORDS)]
            topics.append(list(dict.fromkeys(words))[:WORDS])
        path = context.directory / "runs" / f"model{number // SEEDS}" / f"seed{number % SEEDS}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(map(" ".join, topics)), "utf-8")
        runs.append(palmettopy.Run(topics, f"model{number // SEEDS}", number % SEEDS))

    top_words = [words[:10] for each in runs for words in each.topics]
    pattern = f"{context.directory}/runs/{{model}}/seed{{seed}}.txt"
    metrics = [*(f"{measure}@10" for measure in MEASURES), f"diversity@{WORDS}"]
    indexes = {
        "train": context.get_or_build_index("train", context.iter_texts(TRAINING_DOCUMENTS)),
        "wiki": context.index,
    }

    def score_topics() -> None:
        for index in indexes.values():
            index.score(top_words, MEASURES, warn=False, progress=False)

    def build_table() -> None:
        palmettopy.compare(pattern, indexes, metrics, warn=False, progress=False).to_latex()

    build_table()  # This loads the kernels, and fills the file cache.
    scoring = measure_seconds(score_topics, 3)
    table = measure_seconds(build_table, 3)
    print_header(f"{MODELS * SEEDS} runs of {TOPICS} topics, two indexes", "time")
    print_row("scoring their topics, from memory, in one call for each index", format_duration(scoring))
    print_row(
        "the table, from the files to LaTeX, with diversity and tests",
        f"{format_duration(table)} ({table / scoring:.2f}x)",
    )

    ours = measure_seconds(lambda: palmettopy.compare(runs, None, [f"diversity@{WORDS}", "irbo@10"], warn=False), 3)
    peer = measure_seconds(
        lambda: [(evaluate.topic_diversity(each.topics), evaluate.inverted_rbo(each.topics)) for each in runs]
    )
    print_row("diversity and `irbo` alone, from memory", format_duration(ours))
    print_row("the same with topica", f"{format_duration(peer)} ({peer / ours:.1f}x)")
