"""Write arbitrary topics in each format, and read them back without naming the format."""

import csv
import io
import json
import pprint
from itertools import zip_longest
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palmettopy.topics import parse_topics

HEADER_WORDS = ["topic", "topics", "words", "word", "terms", "features", "weight", "rank", "id", "Total", "w1", "V1"]
NUMBER_WORDS = ["0", "1", "2", "-1", "1993", "0.5", "1,000", "1e5", "7:30"]
MARKUP_WORDS = ["<unk>", "</b>", "c++", "#", ":", "said,", "**", "[ca2+]i", "(a)", "at&amp;t", "it's", '"type=', "|"]
PHRASES = ["new york", "<td link=", "bank of the united states of america"]
LETTERS = st.text("abcXYZéж河", min_size=1, max_size=6)
SPECIAL_TOKENS = st.sampled_from(HEADER_WORDS + NUMBER_WORDS + MARKUP_WORDS)
SPECIAL_WORDS = SPECIAL_TOKENS | st.sampled_from(PHRASES)
SEEDED = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def add_weights(words):
    """Return (word, weight) pairs. The weights end in 3, 2, 1, which must not be taken for ranks."""
    return [(word, len(words) - rank) for rank, word in enumerate(words)]


def write_csv(rows, delimiter=","):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(rows)
    return output.getvalue()


def write_lines(template, separator=" ", word_template="{}"):
    def write(topics):
        texts = (separator.join(map(word_template.format, words)) for words in topics)
        return "\n".join(template.format(number=number, words=text) for number, text in enumerate(texts))

    return write


def write_long_table(topics):
    rows = [[number, *pair] for number, words in enumerate(topics) for pair in add_weights(words)[::-1]]
    return write_csv([["topic", "word", "weight"], *rows])


def write_word_columns(topics):
    header = ["Topic", *(f"Word {rank + 1}" for rank in range(max(map(len, topics))))]
    return write_csv([header, *([number, *words] for number, words in enumerate(topics))], ";")


def write_topic_columns(topics):
    rows = ([rank, *cells] for rank, cells in enumerate(zip_longest(*topics), 1))
    return write_csv([["", *(f"Topic {number}" for number in range(len(topics)))], *rows])


def write_mallet_xml(topics):
    escaped = [list(map(escape, words)) for words in topics]
    elements = write_lines("<topic id='{number}'>{words}</topic>", "", "<word>{}</word>")(escaped)
    return f"<topicModel>{elements}</topicModel>"


def write_gensim(topics):
    return pprint.pformat(list(enumerate(" + ".join(f'0.1*"{word}"' for word in words) for words in topics)), width=50)


# These formats delimit every word, so any word may be anywhere.
QUOTING_WRITERS = {
    "JSON lists": json.dumps,
    "JSON Lines": lambda topics: "\n".join(json.dumps({"id": n, "words": words}) for n, words in enumerate(topics)),
    "JSON by name": lambda topics: json.dumps(dict(zip(HEADER_WORDS[1:], topics, strict=False))),
    "JSON weights": lambda topics: json.dumps([dict(add_weights(words)[::-1]) for words in topics]),
    "OCTIS": lambda topics: json.dumps({"topics": topics, "topic-word-matrix": [[0.5, 0.5]]}),
    "Python pairs": lambda topics: repr(list(map(add_weights, topics))),
    "gensim": write_gensim,
    "BERTopic": lambda topics: write_csv([["Topic", "Representation"], *enumerate(topics)]),
    "MALLET XML": write_mallet_xml,
}
# In these, a word that has a delimiter's shape in every topic is syntax. So one topic has such a word.
PHRASE_WRITERS = {
    "long table": write_long_table,
    "word columns": write_word_columns,
    "topic columns": write_topic_columns,
    "CSV grid": write_csv,
    "TSV grid": lambda topics: write_csv(topics, "\t"),
    "commas": write_lines("{words}", ", "),
    "jLDADMM": write_lines("Topic{number}: {words}\n", " ", "{}(0.1)"),
    "GibbsLDA++": write_lines("Topic {number}th:\n{words}", "\n", "\t{} 0.01"),
    "stm": write_lines("Topic {number} Top Words:\n Highest Prob: {words}\n FREX: x, y", ", "),
}
TOKEN_WRITERS = {
    "plain": write_lines("{words}"),
    "labelled": write_lines("Topic #{number}: {words}"),
    "numbered": write_lines("{number}. {words}"),
    "MALLET keys": write_lines("{number}\t0.25\t{words} "),
}
WRITERS = QUOTING_WRITERS | PHRASE_WRITERS | TOKEN_WRITERS


def make_topic_strategy(words, min_size):
    return st.lists(st.lists(words, min_size=min_size, max_size=6, unique=True), min_size=min_size, max_size=6)


@pytest.mark.slow
@pytest.mark.parametrize("name", QUOTING_WRITERS)
@SEEDED
@given(topics=make_topic_strategy(SPECIAL_WORDS | LETTERS, 1))
def test_quoting_format_round_trips_any_words(name, topics):
    assert parse_topics(WRITERS[name](topics)).typed == topics


@pytest.mark.slow
@pytest.mark.parametrize("name", PHRASE_WRITERS | TOKEN_WRITERS)
@SEEDED
@given(topics=make_topic_strategy(LETTERS, 2), data=st.data())
def test_unquoted_format_round_trips_one_special_word(name, topics, data):
    words = data.draw(st.sampled_from(topics))
    special = data.draw(SPECIAL_WORDS if name in PHRASE_WRITERS else SPECIAL_TOKENS)
    words.insert(data.draw(st.integers(0, len(words))), special)
    assert parse_topics(WRITERS[name](topics)).typed == topics


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITERS)
def test_format_round_trips_every_small_shape(name):
    for topic_count in range(1 + (name == "numbered"), 7):  # A single `0.` may be a word.
        for word_count in range(1, 7):
            topics = [[f"{row}{column}" for column in "abcdef"[:word_count]] for row in "ghijkl"[:topic_count]]
            assert parse_topics(WRITERS[name](topics)).typed == topics, (topic_count, word_count)
