"""Print the table of docs/reference-corpus.md: how well scores agree with people, as the reference grows."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import palmettopy

MEASURES = ["c_r", "c_v", "npmi"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("topics", type=Path, nargs="+", help="files NAME.topics.txt, each beside a NAME.gold.txt")
    parser.add_argument("--limits", type=int, nargs="+", default=[1000, 3000, 10_000, 30_000, 100_000, 1_000_000])
    arguments = parser.parse_args()
    ratings_by_path = {path: np.loadtxt(str(path).replace(".topics.", ".gold.")) for path in arguments.topics}
    sizes = [len(ratings) for ratings in ratings_by_path.values()]
    print(f"{sum(sizes):,} topics. r is Pearson's, averaged over the files by their number of topics.\n")
    header = ["articles", "tokens", "unknown words", *(f"r of `{name}`" for name in MEASURES), "mean `c_v`"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for limit in arguments.limits:
        with (
            tempfile.TemporaryDirectory() as directory,
            palmettopy.build_index(arguments.corpus, directory, limit=limit) as index,
        ):
            scores = [index.score(path, MEASURES, warn=False) for path in ratings_by_path]
            cells = [f"{index.documents:,}", f"{index.terms / 1e6:.1f} million"]
        unknown = sum(len(words) for each in scores for words in each.unknown)
        cells.append(f"{unknown / sum(len(words) for each in scores for words in each.topics):.1%}")
        for name in MEASURES:
            correlations = [
                _compute_pearson(each[name], ratings)
                for each, ratings in zip(scores, ratings_by_path.values(), strict=True)
            ]
            cells.append(f"{np.average(correlations, weights=sizes):.2f}")
        cells.append(f"{np.nanmean(np.concatenate([each['c_v'] for each in scores])):.2f}")
        print(f"| {' | '.join(cells)} |", flush=True)


def _compute_pearson(scores: np.ndarray, ratings: np.ndarray) -> float:
    """A topic with fewer than two words has no score, and is left out."""
    has_score = ~np.isnan(scores)
    return np.corrcoef(scores[has_score], ratings[has_score])[0, 1]


if __name__ == "__main__":
    main()
