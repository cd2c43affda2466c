"""Print the table of docs/clustering.md on how well `cluster predict --confidence` detects held-out classes."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from palmettopy.clustering import cluster_texts

HELD_OUT_CLASS_FRACTION = 0.25
TRAINING_FRACTION = 0.7


def measure_confidence(labels_path: Path, seed: int, method: str, vector_directory: Path | None) -> list[float]:
    """Return the AUC, and the median confidence of new texts of the fitted classes and of the held-out classes."""
    name = labels_path.name.removesuffix(".labels.txt")
    texts = np.array(labels_path.with_name(f"{name}.txt").read_text("utf-8").splitlines(), object)
    labels = np.array(labels_path.read_text("utf-8").splitlines())
    vectors = np.load(vector_directory / f"{name}.npy") if vector_directory else None
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.unique(labels))
    belongs = np.isin(labels, classes[round(HELD_OUT_CLASS_FRACTION * len(classes)) :])
    is_test = rng.random(len(labels)) > TRAINING_FRACTION
    is_training = belongs & ~is_test
    training_vectors, test_vectors = (None if vectors is None else vectors[mask] for mask in (is_training, is_test))
    clustering = cluster_texts(list(texts[is_training]), method, seed=seed, vectors=training_vectors)
    _, confidences = clustering.predict(list(texts[is_test]), vectors=test_vectors, return_confidence=True)
    medians = [np.median(confidences[belongs[is_test] == value]) for value in (True, False)]
    return [roc_auc_score(belongs[is_test], confidences), *medians]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="+", type=Path, help="NAME.labels.txt, with the texts in NAME.txt beside it")
    parser.add_argument("--method", default="gsdmm-merge")
    parser.add_argument("--vectors", type=Path, help="a directory with each set's text vectors as NAME.npy")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print("| set | AUC | median, fitted classes | median, held-out classes |\n|---|---|---|---|")
    for path in arguments.labels:
        runs = [measure_confidence(path, seed, arguments.method, arguments.vectors) for seed in range(arguments.seeds)]
        cells = [path.name.removesuffix(".labels.txt"), *(f"{mean:.2f}" for mean in np.mean(runs, axis=0))]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
