"""Find the bands of c_r from people's ratings, and print how often their verdicts agree with those ratings."""

import argparse
from pathlib import Path

import numpy as np

import palmettopy
from palmettopy.coherence.guide import BANDS, VERDICT_MEASURE

# On the raters' scale from 1 to 3, a topic is bad under the first of these, and good from the second.
RATING_THRESHOLDS = (2, 2.5)
CANDIDATES = np.arange(1, 20) / 20


def find_best_thresholds(scores: np.ndarray, ratings: np.ndarray) -> list[float]:
    """Return, for each rating threshold, the score threshold that misclassifies the fewest topics."""
    return [
        float(min(CANDIDATES, key=lambda candidate: np.count_nonzero((scores >= candidate) != (ratings >= threshold))))
        for threshold in RATING_THRESHOLDS
    ]


def score_rating_sets(index: palmettopy.Index, sets: list[Path]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the score, the rating and the index of the set, for each topic that has a score."""
    scores = [index.score(path, VERDICT_MEASURE, warn=False)[VERDICT_MEASURE] for path in sets]
    ratings = np.concatenate([np.loadtxt(str(path).replace(".topics.", ".gold.")) for path in sets])
    set_indices = np.repeat(range(len(sets)), list(map(len, scores)))
    has_score = ~np.isnan(np.concatenate(scores))
    return np.concatenate(scores)[has_score], ratings[has_score], set_indices[has_score]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", help="the index on which to find the bands")
    parser.add_argument("sets", type=Path, nargs="+", help="files NAME.topics.txt, each beside its NAME.gold.txt")
    parser.add_argument("--also", nargs="+", default=[], metavar="INDEX", help="try the bands on these too")
    arguments = parser.parse_args()
    thresholds = [band.least for band in BANDS[-2::-1]]

    scores, ratings, set_indices = score_rating_sets(palmettopy.open_index(arguments.index), arguments.sets)
    rated_levels = np.digitize(ratings, RATING_THRESHOLDS)
    print(
        f"{len(scores)} topics. The best thresholds are {find_best_thresholds(scores, ratings)}; "
        f"those in use are {thresholds}."
    )
    cross_validated = np.zeros_like(rated_levels)
    for number in range(len(arguments.sets)):
        is_held_out = set_indices == number
        cross_validated[is_held_out] = np.digitize(
            scores[is_held_out], find_best_thresholds(scores[~is_held_out], ratings[~is_held_out])
        )
    print(f"With cross-validated thresholds, {np.mean(cross_validated == rated_levels):.0%} of the verdicts agree.")
    print(f"The majority baseline agrees for {np.bincount(rated_levels).max() / len(rated_levels):.0%}.")

    print("\n| verdict | topics | mean rating | rated good | in between | rated bad |")
    for level, band in zip((2, 1, 0), BANDS, strict=True):
        is_in_band = np.digitize(scores, thresholds) == level
        fractions = " | ".join(f"{np.mean(rated_levels[is_in_band] == each):.0%}" for each in (2, 1, 0))
        print(f"| {band.verdict} | {is_in_band.sum()} | {ratings[is_in_band].mean():.2f} | {fractions} |")

    print("\n| tokens | verdicts that agree | good topics called poor | bad topics called coherent |")
    for index in map(palmettopy.open_index, [arguments.index, *arguments.also]):
        scores, ratings, _ = score_rating_sets(index, arguments.sets)
        predicted_levels = np.digitize(scores, thresholds)
        rated_levels = np.digitize(ratings, RATING_THRESHOLDS)
        fractions = (
            np.mean(predicted_levels == rated_levels),
            np.mean(predicted_levels[rated_levels == 2] == 0),
            np.mean(predicted_levels[rated_levels == 0] == 2),
        )
        print(f"| {index.terms:,} | {' | '.join(f'{fraction:.0%}' for fraction in fractions)} |")


if __name__ == "__main__":
    main()
