"""Small stand-ins for real files of labels and ratings, each with its expected result."""

import pytest

from palmettopy.clustering import score_clusters
from palmettopy.io.ratings import read_ratings
from palmettopy.topics import read_topics
from tests.reference import DATA

INPUTS = DATA / "inputs"


@pytest.mark.parametrize(
    ("name", "gold", "ami", "read_as"),
    [
        ("both.csv", "gold.csv", -0.5, "CSV, column 'pred'"),
        ("proportions.csv", "gold.csv", -0.5, "CSV, proportions from column 'topic_0' to column 'topic_1'"),
        ("pipes.csv", "pipes.csv", -0.5, "CSV, column 'cluster'"),
        ("shuffled.csv", "gold.csv", 1, "CSV, column 'cluster'"),
    ],
)
def test_score_clusters_reads_sample_files(name, gold, ami, read_as):
    scores = score_clusters(INPUTS / "labels" / name, INPUTS / "labels" / gold)
    assert scores.ami == pytest.approx(ami)
    paired = "in order" if name == "proportions.csv" else "by column 'id'"
    assert scores.read_as == f"clusters: {read_as}; labels: CSV, column 'label'; rows paired {paired}"


@pytest.mark.parametrize(
    ("name", "read_as"),
    [
        ("sorted.csv", "CSV, column 'rating', paired with the topics by 'topic_num'"),
        ("with-count.csv", "CSV, column 'mean', paired with the topics by 'topic'"),
    ],
)
def test_read_ratings_reads_sample_files(name, read_as):
    ratings = read_ratings(read_topics(INPUTS / "ratings" / "topics.txt"), INPUTS / "ratings" / name)
    assert (ratings.values, ratings.read_as) == ([3.0, 2.4, 1.1, 2.7], read_as)
