"""LFLDA and LFDMM beside their authors' program (github.com/datquocnguyen/LFTM), on the same texts and vectors."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

from .context import BenchmarkContext
from .timing import PALMETTO, format_duration, measure_seconds, print_header, print_row, run_command

_TOPICS = 100
# Each setting's name here, its name in the jar, and its value.
_SETTINGS = [
    ("alpha", "alpha", 0.1),
    ("beta", "beta", 0.1),
    ("latent_share", "lambda", 0.6),
    ("initial_sweeps", "initers", 200),
    ("sweeps", "niters", 5),
]


def run(context: BenchmarkContext) -> None:
    if not context.arguments.lftm:
        print("Skipped: this needs --lftm.")
        return
    from palmettopy.clustering import count_words, word_vectors

    jar, texts, vectors_file = (path.absolute() for path in context.arguments.lftm)
    vectors = word_vectors(vectors_file, count_words(texts, tokenizer="whitespace")[1])
    if vectors.missing:
        raise SystemExit(f"The jar needs a vector for every word, and {vectors.missing[0]!r} has none.")
    with tempfile.TemporaryDirectory() as name:
        # The jar writes beside its corpus. Both sides get a file with only the vectors that they need.
        directory = Path(name)
        (directory / "texts.txt").write_bytes(texts.read_bytes())
        lines = (
            f"{word} {' '.join(map(str, vector))}\n" for word, vector in zip(vectors.words, vectors.matrix, strict=True)
        )
        (directory / "vectors.txt").write_text("".join(lines), "utf-8")
        print_header("model", "jar", "AMI", "`cluster_texts`", "ratio", "whole command", "ratio", "AMI over 5 seeds")
        for model in ("LFLDA", "LFDMM"):
            _compare_model(model, jar, directory, texts.with_suffix(".labels.txt"))


def _compare_model(model: str, jar: Path, directory: Path, labels: Path) -> None:
    from palmettopy.clustering import cluster_texts, score_clusters

    texts = directory / "texts.txt"
    vectors = directory / "vectors.txt"
    java = ["java", "-jar", jar, "-model", model, "-corpus", texts, "-vectors", vectors, "-ntopics", _TOPICS]
    jar_seconds = measure_seconds(
        lambda: run_command(*java, *(part for _, name, value in _SETTINGS for part in (f"-{name}", value)))
    )
    jar_ami = score_clusters(np.loadtxt(directory / "model.theta"), labels).ami

    clusterings = []
    settings = {name: value for name, _, value in _SETTINGS}
    options = {"max_clusters": _TOPICS, "vectors": vectors, "tokenizer": "whitespace", "settings": settings}
    call = measure_seconds(
        lambda: clusterings.append(cluster_texts(texts, model.lower(), seed=len(clusterings), **options)), 5
    )
    amis = [score_clusters(clustering.assignments, labels).ami for clustering in clusterings]

    fit = [PALMETTO, "cluster", "fit", texts, "-o", directory / "out", "--overwrite", "--tokenizer", "whitespace"]
    fit += ["--method", model.lower(), "--max-clusters", _TOPICS, "--vectors", vectors]
    command = measure_seconds(
        lambda: run_command(*fit, *(f"--set={name}={value}" for name, value in settings.items())), 3
    )
    times = (cell for time in (call, command) for cell in (format_duration(time), f"{jar_seconds / time:.0f}x"))
    print_row(
        model,
        format_duration(jar_seconds),
        f"{jar_ami:.3f}",
        *times,
        f"{statistics.mean(amis):.3f} ± {statistics.stdev(amis):.3f}",
    )
