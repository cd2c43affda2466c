"""Which column holds the ratings, and how its rows are paired with the topics."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from index_builder.errors import InputError
from palmettopy.io.ratings import read_ratings
from palmettopy.topics import Topics

from .writers import WRITERS, quick_settings

TOPICS = Topics([["river", "lake"], ["team", "game"], ["river", "team"], ["1999", "coach"]])
RATINGS = [2.5, 1.25, 3, 2.75]
KEYS = [
    ("topic", [0, 1, 2, 3]),
    ("id", [1, 2, 3, 4]),
    ("Topic", ["T1", "topic-2", "#3", "Topic.4"]),
    ("words", ["lake river", "Team, game", "river team", "1999 coach"]),
    ("terms", [f'0.3*"{first}" + 0.2*"{second}"' for first, second in TOPICS]),
]


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
@quick_settings
@given(
    ratings=st.lists(st.integers(0, 500).map(lambda value: value / 100), min_size=4, max_size=4),
    order=st.permutations(range(4)),
    key=st.sampled_from(KEYS),
    name=st.sampled_from(["rating", "Human score", "AvgRating", "mean", "coherence"]),
)
def test_shuffled_ratings_round_trip(tmp_path, writer, ratings, order, key, name):
    columns = {key[0]: key[1], "n_raters": [9, 8, 9, 7], name: ratings, "Std. Dev.": [0.5] * 4, "rank": [2, 1, 4, 3]}
    shuffled = {name: [cells[row] for row in order] for name, cells in columns.items()}
    (tmp_path / "ratings").write_bytes(WRITERS[writer](shuffled))
    for source in (tmp_path / "ratings", pd.DataFrame(shuffled), pl.DataFrame(shuffled)):
        assert read_ratings(TOPICS, source).values == ratings


FILES = {
    "windows": "\ufeff2.5\r\n1.25\r\n\r\n 3 \r\n2.75\r\n\r\n",
    "title": "Ratings of 2024\n\nGold\n2.5\n1.25\n3\n2.75",
    "title with a comma": "Survey, wave 2\n2.5\n1.25\n3\n2.75",
    "decimal commas": "2,5\n1,25\n3\n2,75",
    "decimal commas under a title": "Ratings, mean of three\n2,5\n1,25\n3\n2,75",
    "semicolons": "Topic;Rating\n3;2,75\n0;2,5\n1;1,25\n2;3",
    "ids as floats": "topic,rating\n3.0,2.75\n0.0,2.5\n1.0,1.25\n2.0,3",
    "ids after pandas' row numbers": ",topic,rating\n0,3,2.75\n1,0,2.5\n2,1,1.25\n3,2,3",
    "ids without a header": "0 2.5\n1 1.25\n2 3\n3 2.75",
    "words without a header": "1999 coach\t2.75\nRiver lake\t2.5\nteam game\t1.25\nriver team\t3",
    "remarks": "remark,rating\nking queen,2.5\ncar road,1.25\nfilm actor,3\ncake oven,2.75",
    "R": '"rating"\n"1" 2.5\n"2" 1.25\n"3" 3\n"4" 2.75',
}


@pytest.mark.parametrize("name", FILES)
def test_layouts_give_same_ratings(tmp_path, name):
    (tmp_path / "ratings").write_bytes(FILES[name].encode())
    assert read_ratings(TOPICS, tmp_path / "ratings").values == RATINGS


@pytest.mark.parametrize("text", ["topic,rating\n0,3\n1,NA\n2,1\n3,2\n", 'rating\n3\n""\n1\n2\n'])
def test_missing_rating_is_nan(write_file, text):
    assert read_ratings(TOPICS, write_file(text)).values == pytest.approx([3, math.nan, 1, 2], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no ratings"),
        ("1\n2\n3\n", "3 ratings, but topics has 4 topics"),
        ("0\n1\n2\n3\n2\n", "5 ratings.*use --ratings-column 0"),
        ("1\n2\ngood\n3\n", "line 3 has 'good'"),
        ("1\n2\ninf\n3\n", "line 3 has 'inf'"),
        ("NA\nNA\nNA\n2\n", "at least two"),
        ("0,3\n1,2\n2,1\n3,3\n", "could be one number"),
        ("topic,rating\n0,2,5\n1,1,5\n2,3,0\n3,2,5\n", "line 2 has more cells"),
        ("topic,rating\n0,1\n0,2\n1,3\n2,3\n", "the ids are not those"),
        ("topic,variance\n0,0.1\n1,0.2\n2,0.5\n3,0.1", "no column name says where the ratings are"),
        (",note\n2,a\n3,b\n5,c\n9,d", "no column name says where the ratings are"),
        ("ann,bob\n1,2\n3,3\n2,2\n1,1\n", "column 'ann' or column 'bob'.*--ratings-column"),
        ("ratings,value\n11,2.5\n12,1.25\n15,3\n9,2.75", "column 'ratings' or column 'value'"),
        ("score,rating time\n2.5,11\n1,12\n3,15\n2,9", "column 'score' or column 'rating time'"),
        ("judgement,score\n2.5,0.1\n1,0.2\n3,0.1\n2,0", "column 'judgement' or column 'score'"),
        (",k,rating\n2,0,2.5\n0,1,1\n3,2,3\n1,3,2", "ids could be in .*'column 1', 'k'"),
        ("x,rating\n1999 coach,1\nriver lake,2\nteam game,3\ncake oven,1", "has no topic 'cake oven'"),
        ("words,rating\nking queen,1\ncar road,2\nfilm actor,3\ncake oven,1", "has no topic 'king queen'"),
    ],
)
def test_read_ratings_reports_invalid_file(write_file, text, message):
    with pytest.raises(InputError, match=rf"a\.csv.*{message}"):
        read_ratings(TOPICS, write_file(text))


def test_column_option_selects_ratings(write_file):
    assert read_ratings(TOPICS, write_file("ann;bob\n1;2,5\n1;1,25\n2;3\n2;2,75"), "Bob").values == RATINGS
    assert read_ratings(TOPICS, write_file("0,3\n1,2\n2,1\n3,3"), 2).values == [3, 2, 1, 3]
    assert read_ratings(TOPICS, write_file("0,3\n1,2\n2,1\n3,3"), 1).values == [0.3, 1.2, 2.1, 3.3]
    assert read_ratings(TOPICS, write_file(pd.Series(RATINGS)), 0).values == RATINGS


def test_cell_with_words_of_two_topics_matches_by_prefix():
    frame = pd.DataFrame({"words": ["team game river lake", "river lake team game"], "rating": [1, 2]})
    assert read_ratings(TOPICS[:2], frame).values == [2, 1]


def test_duplicate_topics_keep_their_order():
    frame = pd.DataFrame({"words": ["river lake"] * 3, "rating": [1, 2, 3]})
    assert read_ratings(Topics([["river", "lake"]] * 3), frame).values == [1, 2, 3]


@pytest.mark.parametrize(
    "source",
    [np.array(RATINGS), {3: 2.75, 0: 2.5, 1: 1.25, 2: 3}, pd.Series(RATINGS).sort_values(), pl.Series(RATINGS)],
)
def test_ratings_from_python(source):
    assert read_ratings(TOPICS, source).values == RATINGS


@pytest.mark.parametrize("source", [None, set(RATINGS), [[1, 2]] * 4, [1, 2, 3, math.inf]])
def test_bad_ratings_from_python(source):
    with pytest.raises(InputError, match=r"ratings: .*expected"):
        read_ratings(TOPICS, source)
