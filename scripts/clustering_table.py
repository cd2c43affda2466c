"""Print the tables of docs/clustering.md: each method's AMI on each set, with and without the number of classes."""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from palmettopy.clustering import METHODS, cluster_texts, count_words, score_clusters
from palmettopy.io.vectors import load_encoder, load_text_vectors

STAGES = ["lda", "gsdmm", "lflda", "lfdmm", "lctm", "tolda", "hdp"]
# For each row, the options of `cluster_texts`. "texts" and "words" stand for the two kinds of vectors.
ROWS: dict[str, dict[str, Any]] = {
    "default, encoder": {"vectors": "texts"},
    "default, word vectors": {"vectors": "words"},
    "default": {},
    **{name: {"method": name} for name in METHODS if name not in ("gsdmm-merge", "embedding", "two-stage")},
    "embedding, encoder": {"method": "embedding", "vectors": "texts"},
    "embedding, word vectors": {"method": "embedding", "vectors": "words"},
    **{f"gsdmm + {name}": {"method": "two-stage", "second": name} for name in STAGES},
    "gsdmm + embedding": {"method": "two-stage", "second": "embedding", "vectors": "texts"},
}


def get_run_scores(
    arguments: argparse.Namespace, row: str, labels: Path, is_k_known: bool, seed: int
) -> dict[str, Any]:
    """Return the scores of one run. They are kept in the cache directory, since the whole table takes many minutes."""
    name = labels.name.removesuffix(".labels.txt")
    cached = arguments.cache / f"{name}, {row}, {'known k' if is_k_known else 'estimated k'}, {seed}.json"
    if not cached.exists():
        texts = labels.with_name(f"{name}.txt")
        options = dict(ROWS[row])
        if options.get("vectors") == "texts":
            options["vectors"] = cache_text_vectors(arguments, texts)
        elif options.get("vectors") or {"lflda", "lfdmm", "lctm"} & {*options.values()}:
            options["vectors"] = arguments.vectors or cache_word_vectors(arguments)
        clusters = len(set(labels.read_text("utf-8").splitlines())) if is_k_known else None
        clustering = cluster_texts(texts, clusters=clusters, seed=seed, stopwords=arguments.stopwords, **options)
        cached.write_text(json.dumps(score_clusters(clustering.assignments, labels).to_dict()))
    return json.loads(cached.read_text())


def cache_text_vectors(arguments: argparse.Namespace, texts: Path) -> Path:
    path = arguments.cache / f"{texts.stem}.npy"
    if not path.exists():
        np.save(path, load_text_vectors(load_encoder(arguments.encoder), texts.read_text("utf-8").splitlines()))
    return path


def cache_word_vectors(arguments: argparse.Namespace) -> Path:
    """Return a file of word vectors of GloVe's size: the encoder's on 100 principal axes, with mean norm 5."""
    path = arguments.cache / "words.txt"
    if not path.exists():
        sets = [texts for texts in arguments.directory.glob("*.txt") if not texts.name.endswith(".labels.txt")]
        words = count_words(sets)[1]
        vectors = PCA(100, svd_solver="full").fit_transform(load_text_vectors(load_encoder(arguments.encoder), words))
        vectors *= 5 / np.linalg.norm(vectors, axis=1).mean()
        np.savetxt(path, np.column_stack([words, vectors.round(5)]), "%s", encoding="utf-8")
    return path


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="holds NAME.txt and NAME.labels.txt, one text or label per line")
    parser.add_argument("cache", type=Path, help="keeps vectors and results; use a new one when an option changes")
    parser.add_argument("--vectors", type=Path, help="a file of word vectors; by default, they are made by the encoder")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--stopwords")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--known-k", "--told", action="store_true", help="pass the number of classes as --clusters")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=[*ROWS], metavar="ROW")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    sets = sorted(arguments.directory.glob("*.labels.txt"))
    if not sets:
        parser.error(f"{arguments.directory} holds no NAME.labels.txt")
    print_row("method", *(labels.name.removesuffix(".labels.txt") for labels in sets), "mean")
    print_row(*["---"] * (len(sets) + 2))
    for row in arguments.only:
        amis = []
        cells = []
        for labels in sets:
            runs = [get_run_scores(arguments, row, labels, arguments.known_k, seed) for seed in range(arguments.seeds)]
            amis.append(statistics.mean(run["ami"] for run in runs))
            clusters = statistics.mean(run["clusters"] for run in runs)
            cells.append(f"{amis[-1]:.3f}" + ("" if arguments.known_k else f" ({clusters:.0f})"))
        print_row(row, *cells, f"{statistics.mean(amis):.3f}")


if __name__ == "__main__":
    main()
