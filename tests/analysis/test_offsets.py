"""Token positions map back to the characters from which the indexer made the tokens."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from index_builder.analysis import Analysis
from index_builder.analysis.offsets import locate_tokens

ANALYSES = {
    "unicode": {},
    "keep_case": {"keep_case": True},
    "palmetto": {"tokenizer": "palmetto", "stopwords": "en"},
    "whitespace": {"tokenizer": "whitespace", "stopwords": ["the"]},
    "stem": {"stem": "en", "stopwords": "en"},
    "lemmatize": {"lemmatize": "en", "stopwords": ["be", "the"]},
    "icu": {"tokenizer": "icu", "stopwords": ["的", "the"]},
}
FRAGMENTS = [
    *["river", "Rivers", "LAKE", "the", "was", "running", "U.S.", "e-mail", "c++", "don’t", "İstanbul", "ΟΔΟΣ", "ß"],
    *["cafe\u0301", "\u1112\u1161\u11ab", "\u0958", "ri\xadver", "\xad", "\u200e", "=\u0338", "😀", "\x1b[0m", "\x00"],
    *[
        "北京的河流",
        "東京タワー",
        "แม่น้ำไหล",
        "。",
        "—",
        "“",
        ",",
        ".",
        "(",
        "-",
        "'",
        "\xa0",
        "\u2000",
        "\u2028",
        "\x1c",
    ],
    *[" ", " ", " ", " ", "\t", "\n", "\r\n"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


@pytest.mark.slow
@pytest.mark.parametrize("is_tokenized", [False, True])
@pytest.mark.parametrize("name", ANALYSES)
@settings(derandomize=True, deadline=None, max_examples=60)
@given(text=texts, start=st.integers(0, 8), size=st.integers(1, 8))
@example(text="the (river), cafe\u0301 " * 300, start=500, size=8)
def test_locate_tokens_gives_substrings_that_analyze_to_the_terms(name, is_tokenized, text, start, size):
    analysis = Analysis.from_options(**ANALYSES[name])
    analyzed = analysis.filter_tokens(text) if is_tokenized else analysis.analyze_lines(text)
    terms = [term.decode() for term in analyzed.encode().split()]
    offsets = locate_tokens(analysis, text, is_tokenized, range(len(text) + 1))
    assert [analysis.filter_tokens(text[slice(*span)]) for span in offsets] == terms
    boundaries = [offset for span in offsets for offset in span]
    assert boundaries == sorted(boundaries)
    assert locate_tokens(analysis, text, is_tokenized, range(start, start + size)) == offsets[start : start + size]


def test_locate_tokens_skips_stop_words_and_keeps_combining_marks():
    text = "The “cafe\u0301”—the ri\xadver's end."
    offsets = locate_tokens(Analysis.from_options(stopwords="en"), text, False, range(3))
    assert [text[start:stop] for start, stop in offsets] == ["cafe\u0301", "ri\xadver's", "end"]
