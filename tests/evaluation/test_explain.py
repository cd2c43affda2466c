import json
import math

import numpy as np
import pytest

import palmettopy
from palmettopy.coherence.compat_modes import NATIVE_MODE
from tests.reference import CONFORMANCE

from .conftest import TEXTS


@pytest.mark.parametrize("measure", [*NATIVE_MODE.default_measures, "model=document,segmentation=one_all"])
def test_without_matches_scores_of_subtopics(conformance_index, java_rows, measure):
    words = java_rows[0]["words"]
    explanation = conformance_index.explain(words, measure)
    expected = [
        conformance_index.coherence(words[:position] + words[position + 1 :], measure) for position in range(len(words))
    ]
    assert explanation.score == conformance_index.coherence(words, measure)
    assert explanation.without.tolist() == expected
    assert explanation.documents.all()
    assert (explanation.weakest, explanation.score_without_weakest) == (words[np.argmax(expected)], max(expected))


@pytest.mark.parametrize("measure", ["umass", "c_p", "npmi", "uci"])
def test_pair_values_average_to_java_score(conformance_index, java_rows, measure):
    for row in java_rows[:5]:
        values = conformance_index.explain(row["words"], measure).pair_values
        assert values[np.tril_indices(10, -1)].mean() == pytest.approx(float(row[measure]), abs=1e-9)


def test_counts_and_pair_values_match_manual_calculation(small_index):
    explanation = small_index.explain("river the team", "umass", compat="0.1.5")
    assert explanation.documents.tolist() == [40, 71, 30]
    assert explanation.counts.tolist() == [[40, 40, 0], [40, 71, 30], [0, 30, 30]]
    assert explanation.pair_values[0, 1] == pytest.approx(math.log(40 / 71))
    assert np.argwhere(explanation.under_minimum).tolist() == [[0, 2], [2, 0]]


def test_unknown_word_is_weakest_even_if_it_raises_the_score(small_index):
    explanation = small_index.explain("river lake team rivers", "umass", compat="0.1.5", min_count=0)
    assert explanation.weakest == "rivers"
    assert explanation.score_without_weakest < explanation.score
    assert "inflates" in explanation.text()
    assert "unknown; the index has: river" in explanation.text()


def test_explain_applies_options_to_all_attributes(small_index):
    explanation = small_index.explain("fresh_water lake team xx", "umass", phrase_separator="_", min_count=35, topn=3)
    assert explanation.documents.tolist() == [40, 40, 30]
    assert explanation.under_minimum[2].all()
    assert explanation.without[0] == small_index.coherence("lake team", "umass", min_count=35)


@pytest.mark.parametrize("words", ["river", "river lake"])
def test_short_topics_have_no_weakest_word(small_index, words):
    data = json.loads(json.dumps(small_index.explain(words).to_dict(), allow_nan=False))
    assert (data["weakest"], data["score_without_weakest"]) == (None, None)


@pytest.mark.parametrize(("words", "message"), [([], "no words"), (["river"] * 101, "at most 100")])
def test_explain_rejects_empty_and_long_topics(small_index, words, message):
    with pytest.raises(palmettopy.InputError, match=message):
        small_index.explain(words)


EXPECTED_CLOSE_TERMS = {
    "rivers": "river",
    "cities": "city",
    "flow": "flows",
    "color": "colour",
    "cafe": "café",
    "ríver": "river",
    "univrsity": "university",
    "univresity": "university",
    "coachh": "coach",
    "моснва": "москва",
    "white_house": "white house",
    "fresh waters": "fresh water",
    "lake.": "lake",
}


def test_close_terms_cover_spelling_variants(small_index):
    close = small_index.explain(
        [*EXPECTED_CLOSE_TERMS, "qqqq", "house_white", "x" * 5000], "c_v,split_unknown=false"
    ).close_terms
    assert {word: close[word][0] for word in EXPECTED_CLOSE_TERMS} == EXPECTED_CLOSE_TERMS
    assert close["qqqq"] == close["house_white"] == close["x" * 5000] == []


def test_close_terms_of_rare_word_are_far_more_frequent(tmp_path):
    index = palmettopy.build_index(["water " * 2000, "watter creek", "greek " * 50], tmp_path / "i", jobs=1)
    assert index.explain("watter creek").close_terms == {"watter": ["water"]}


@pytest.mark.parametrize("times", [1, 40])
def test_close_terms_must_fit_the_topic(tmp_path, times):
    """`vale` is as close to the common `value` as `vally` is to `valley`, but `value` does not fit the topic."""
    texts = ["river lake valley", "price value", "game team"] * 30 * times + ["the vally", "the vale"]
    index = palmettopy.build_index(texts, tmp_path / "i", jobs=1)
    assert index.explain("river lake vally vale").close_terms == {"vally": ["valley"]}


@pytest.mark.parametrize(
    ("topic", "expected"),
    [
        (["leter", "mail", "stamp"], {"leter": ["letter"]}),
        (["climate chnage", "carbon"], {"climate chnage": ["climate change"]}),
        (["лодка", "река"], {"лодка": [], "река": []}),
        (["реками", "вода"], {"реками": []}),
    ],
)
def test_corrections_depend_on_the_topic(tmp_path, topic, expected):
    texts = ["letter mail stamp", "climate change carbon", "вода озеро"] * 20 + ["later that year"] * 200
    index = palmettopy.build_index([*texts, "водка", "века", *["руками делать"] * 50], tmp_path / "i", jobs=1)
    assert index.explain(topic).close_terms == expected


def test_close_terms_are_omitted_if_topic_has_the_correction(tmp_path):
    texts = ["river lake valley"] * 3000 + ["river lake valle"] * 2000 + ["game team"] * 9000 + ["the vally"]
    index = palmettopy.build_index(texts, tmp_path / "i", jobs=1)
    assert index.explain("river lake vally").close_terms == {"vally": ["valley", "valle"]}
    assert index.explain("river valley vally lake").close_terms == {}


@pytest.mark.parametrize(
    ("settings", "word", "close"),
    [
        ({"keep_case": True}, "москва", "Москва"),
        ({"stem": "en"}, "univrsity", "university"),
        ({"store": "whoosh"}, "rivers", "river"),
    ],
)
def test_close_terms_in_other_indexes(tmp_path, settings, word, close):
    index = palmettopy.build_index(TEXTS, tmp_path / "i", jobs=1, **settings)
    assert index.explain([word, "lake"], "umass").close_terms[word] == [close]


@pytest.mark.parametrize("name", ["exact", "no-positions"])
def test_close_terms_in_lucene_indexes(java_rows, name):
    word = max(java_rows[0]["words"], key=len)
    other = java_rows[0]["words"][0]
    index = palmettopy.open_index(CONFORMANCE / "lucene" / name)
    assert index.explain([f"{word}'s", f"{word}_{other}"], "umass").close_terms[f"{word}'s"][0] == word


def test_explanation_escapes_words(small_index):
    explanation = small_index.explain(["<img src=x>", "\x1b[2J", "river"])
    assert "<img" not in explanation._repr_html_()
    assert "&lt;img" in explanation._repr_html_()
    assert "\x1b" not in repr(explanation)


def test_explain_selects_lowest_scoring_topic(small_index, tmp_path):
    good = ["river", "lake"]
    bad = ["river", "team"]
    (path := tmp_path / "model.txt").write_text("river lake\nriver team\n")
    printed = [(0, '0.6*"river" + 0.4*"lake"'), (1, '0.6*"river" + 0.4*"team"')]
    for source in (path, str(path), [good, bad], iter([good, bad]), {0: good, 1: bad}, printed):
        explanation = small_index.explain(source, "umass")
        assert explanation.words == bad
        assert "topic 1 of" in explanation.notes[0]
    matrix = np.array([[3, 2, 1], [3, 1, 2]])
    assert small_index.explain(matrix, "umass", vocabulary=[*good, "team"], topn=2).words == bad
    assert small_index.explain(path, "umass", topic=0).words == good
    with pytest.raises(palmettopy.PalmettoError, match="no topics file"):
        small_index.explain("absent.txt")


def test_explain_accepts_one_topic_in_any_form(small_index):
    words = ["river", "lake"]
    weights = [0.6, 0.4]
    pairs = list(zip(words, weights, strict=True))
    for source in (iter(words), np.array(words), [*words, None], pairs, dict(pairs), [pair[::-1] for pair in pairs]):
        explanation = small_index.explain(source, "umass")
        assert (explanation.words, explanation.notes) == (words, [])


def test_tokenize_uses_index_analysis(tmp_path):
    (corpus := tmp_path / "corpus.jsonl").write_text('{"body": "The Rivers,\\nand lakes"}\n{"body": "Of teams"}\n')
    index = palmettopy.build_index(corpus, tmp_path / "idx", field="body", stopwords="en", stem="en", jobs=1)
    assert index.tokenize(corpus, field="body") == [["rivers", "lakes"], ["teams"]]


@pytest.mark.parametrize("command", [[], ["cluster"]])
def test_help_summaries_are_not_truncated(palmetto, command):
    assert "..." not in palmetto(*command, "--help").stdout.split("Commands:")[1]


@pytest.fixture
def run_explain(palmetto, small_index, tmp_path):
    (tmp_path / "topics.txt").write_text("Topic 4: river lake water\nTopic 7: river team coach\nTopic 9: lone\n")
    return lambda *arguments, **options: palmetto("explain", small_index.path, "-m", "umass", *arguments, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [["river", "team", "coach"], ["river team coach"], ["river,", "team,", "coach"], ["topics.txt"]],
)
def test_command_accepts_words_string_or_file(run_explain, small_index, tmp_path, arguments):
    (tmp_path / "river").write_text("a b\n")
    result = run_explain(*arguments, "--format", "json")
    data = json.loads(result.stdout)
    if arguments == ["topics.txt"]:
        assert data["notes"].pop(0).startswith("This is topic 7 of topics.txt")
        assert data["read_as"] == "labelled topics"
        data["read_as"] = ""
    assert data == small_index.explain("river team coach", "umass").to_dict()
    assert ("topic 7 of topics.txt" in result.stderr) == (arguments == ["topics.txt"])


@pytest.mark.slow
def test_command_selects_and_plots_topic(run_explain, tmp_path):
    result = run_explain("topics.txt", "--topic", "4", "--plot", "map.svg")
    assert "3  water" in result.stdout
    assert "<svg" in (tmp_path / "map.svg").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["topcis.txt"], "no topics file 'topcis.txt'"),
        (["runs/lda"], "no topics file 'runs/lda'"),
        (["topics.txt", "4"], "topics.txt is a file"),
        (["topics.txt", "--topic", "0"], "Its topics are: 4, 7, 9"),
        (["river", "lake", "--topic", "0"], "one topic file"),
        (["river lake", "-m", "npmi"], "one measure"),
    ],
)
def test_command_rejects_bad_arguments(run_explain, arguments, message):
    result = run_explain(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
