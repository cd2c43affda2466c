"""What scoring adds to reading: the checks for transposed grids and titles, and a result for each model in a table."""

import json

import pandas as pd
import pytest

import palmettopy
from index_builder.errors import InputError
from palmettopy.topics import as_topics, parse_topics, read_models, read_topics
from tests.reference import DATA

INPUTS = DATA / "inputs" / "topics"
THEMES = [
    "nature river lake water stream shore",
    "sport game team coach season goal",
    "song album band guitar",
    "church bishop priest parish",
    "ship navy fleet",
    "film actor movie",
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return palmettopy.build_index(THEMES * 50, tmp_path_factory.mktemp("topics") / "index")


@pytest.mark.parametrize(
    ("name", "format"), [("columns-lowercase.csv", "transposed"), ("named-columns.csv", "columns")]
)
def test_score_refuses_transposed_grid(index, name, format):
    path = INPUTS / name
    for call in (
        lambda: index.score(path, "npmi", topn=2),
        lambda: index.explain(path, topic=0),
        lambda: index.evaluate(path, [1, 2, 3, 4], "npmi"),
        lambda: palmettopy.score(path, texts=THEMES * 50),
    ):
        with pytest.raises(InputError, match=f"{name}: its columns .*--topics-format columns .*transposed .* csv"):
            call()
    assert index.score(read_topics(path, format=format, topn=3), "npmi").topics[0] == ["river", "lake", "water"]
    assert len(index.score(read_topics(path, format="csv"), "npmi").topics) == 4


@pytest.mark.parametrize(
    ("template", "line"),
    [
        ("{line}\n{topics}", "LDA results, K=10"),
        ("{line}\n{topics}", "top words for each topic"),
        ("{line}\n{topics}", "My Final Model"),
        ("{line}\n\n{topics}", "my final model"),
        ("{line}\n{topics}", "results"),
        ("{topics}\n{line}", "Saved by me"),
    ],
)
def test_score_refuses_title_read_as_topic(index, template, line):
    text = template.format(line=line, topics="river lake water\ngame team coach\nship navy fleet")
    assert repr(line) in parse_topics(text).notes[0]
    with pytest.raises(InputError, match=f"{line}' differs in form .*--topics-format plain"):
        index.score(parse_topics(text), "npmi")
    assert len(index.score(parse_topics(text, format="plain"), "npmi", warn=False).topics) == 4


def test_score_refuses_unknown_header_above_grid(index):
    topics = parse_topics("Best,Next,Last\nriver,lake,water\ngame,team,coach\nship,navy,fleet", topn=2)
    with pytest.raises(InputError, match="'Best Next' differs in form"):
        index.score(topics, "npmi")


@pytest.mark.parametrize("line", ["river lake water stream", "River Lake water", "river coach fleet"])
def test_score_accepts_first_line_that_is_coherent_or_usual_in_form(index, line):
    assert len(index.score(parse_topics(f"{line}\ngame team coach\nship navy fleet"), "npmi").topics) == 3


@pytest.mark.parametrize(
    "text",
    ["zzq qqz\nriver lake water\ngame team coach", "river lake water\ngame team coach\nship navy fleet\nzzq qqz"],
)
def test_score_accepts_short_incoherent_topic(index, text):
    assert ["zzq", "qqz"] in index.score(parse_topics(text), "npmi", warn=False).topics


def test_score_accepts_tall_grid_of_rows(index):
    assert len(index.score(INPUTS / "six-by-three.csv", "npmi").topics) == 6


@pytest.mark.parametrize(
    "text",
    [
        "model,seed,topic,share,words\n"
        "a,0,0,0.6,x y\na,0,1,0.4,z w\na,1,0,0.7,y x\na,1,1,0.3,w z\nb,0,0,0.8,p q\nb,0,1,0.2,r s",
        "model,seed,topic,word\n"
        "a,0,0,x\na,0,0,y\na,0,1,z\na,0,1,w\na,1,0,y\na,1,0,x\na,1,1,w\na,1,1,z\nb,0,0,p\nb,0,0,q\nb,0,1,r\nb,0,1,s",
        "model,seed,topic,word 1,word 2\na,0,0,x,y\na,0,1,z,w\na,1,0,y,x\na,1,1,w,z\nb,0,0,p,q\nb,0,1,r,s",
    ],
)
def test_read_models_splits_table_by_group_columns(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    models = list(read_models(tmp_path / "a.csv").values())
    assert models == [[["x", "y"], ["z", "w"]], [["y", "x"], ["w", "z"]], [["p", "q"], ["r", "s"]]]
    assert [model.group for model in models] == [{"model": model, "seed": seed} for model, seed in ("a0", "a1", "b0")]
    with pytest.raises(InputError, match="a model for each value of 'model' and 'seed'"):
        parse_topics(text)


@pytest.mark.parametrize(
    "text",
    [
        "model,topic,words\na,0,x y\na,1,z w\nb,2,p q\nb,3,r s",
        "model,words\na,x y\na,z w\nb,p q\nb,r s",
        "model,topic,word\na,0,x\na,0,y\na,1,z\na,1,w\nb,2,p\nb,2,q\nb,3,r\nb,3,s",
    ],
)
def test_read_models_splits_by_model_column_without_repeated_ids(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert list(read_models(tmp_path / "a.csv").values()) == [[["x", "y"], ["z", "w"]], [["p", "q"], ["r", "s"]]]


def test_parse_topics_ignores_constant_model_column():
    assert parse_topics("model,topic,words\na,0,x y\na,1,z w") == [["x", "y"], ["z", "w"]]


def test_as_topics_drops_default_rows_of_ldavis_frame():
    frame = pd.read_csv(INPUTS / "ldavis-topic-info.csv", index_col=0)
    assert as_topics(frame).ids == ["1", "2"]


def test_parse_topics_prefers_topic_column_to_category():
    with pytest.raises(InputError, match="each value of 'Category'"):
        parse_topics("Category,Topic,Words\na,0,x y\na,1,z w\nb,0,p q\nb,1,r s")


@pytest.mark.slow
def test_score_command_scores_each_model_as_separate_file(palmetto, index, tmp_path):
    (tmp_path / "lda.txt").write_text("river lake water shore stream\ngame team coach goal season")
    grouped = palmetto("score", index.path, INPUTS / "two-models-short.csv", "-m", "npmi", "--format", "json")
    lda, nmf = json.loads(grouped.stdout)["models"]
    assert "method=LDA" in lda["name"]
    assert "method=NMF" in nmf["name"]
    assert lda["mean"]["npmi"] == index.score(tmp_path / "lda.txt", "npmi")["npmi"].mean()
