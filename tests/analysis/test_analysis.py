"""Text to terms, and topic words to the same terms."""

import itertools
import pickle
import random
import string
from collections import Counter

import pytest
from whoosh import lang

import palmettopy
from index_builder.analysis import Analysis
from index_builder.utils import manifest

from ..counting import reference_impl
from ..reference import CONFORMANCE


def read_stored_terms(index):
    return {term.decode() for segment in index.store.segments for batch in segment.iter_terms() for term in batch}


def make_random_texts(alphabet, seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.randrange(30))) for _ in range(400)]


def test_english_stemmer_equals_whoosh_for_any_suffix():
    """The prefilter must not skip a word that the stemmer would change."""
    stemmer = lang.stemmer_for_language("en")
    tables = vars(type(stemmer.__self__))
    suffixes = [suffix for name, table in tables.items() if name.endswith("_suffixes") for suffix in table]
    endings = [*suffixes, *map("".join, itertools.product(string.ascii_lowercase + "'’1", repeat=2))]
    starts = ["", "b", "'quot", "generat", "yayy", "condition", "o’clock", "café", "É"]
    words = [*tables["_EnglishStemmer__special_words"], *map("".join, itertools.product(starts, endings))]
    assert len(suffixes) > 60
    plain = [word for word in words if "’" not in word and "É" not in word]
    for subset in (words, plain, [word for word in words if "’" not in word], list(filter(str.isascii, words))):
        stems = Analysis("whitespace", stem="English").reduce_words("\n".join(subset)).split("\n")
        assert stems == [stemmer(word) or word for word in subset]


def test_palmetto_tokenizer_equals_reference():
    for text in make_random_texts("abZΣİß“\xa0\0\x1c" * 2 + " \t\n\v\f\r" + "..--_'\\]^", seed=1):
        assert Analysis("palmetto").terms(text) == reference_impl.tokenize(text), text


def test_unicode_tokenizer_equals_palmetto_on_ascii():
    for text in make_random_texts(string.printable + "\0\x1c\x1f\x7f" + "ab " * 20, seed=2):
        assert Analysis("unicode").terms(text) == reference_impl.tokenize(text), text


@pytest.mark.parametrize(
    ("tokenizer", "text", "terms"),
    [
        ("unicode", "“War” and war—peace…", ["war", "and", "war", "peace"]),
        ("unicode", "don’t ‘quote’ e‑mail 1914–18", ["don't", "quote", "e-mail", "1914", "18"]),
        (
            "unicode",
            "cafe\u0301 no\xa0break 東京、大阪。 hy\xadphen",
            ["café", "no", "break", "東京", "大阪", "hyphen"],
        ),
        ("unicode", "हिन्दी। 5€", ["हिन्दी", "5€"]),
        ("icu", "河流和湖泊,都在2008年。E-mail", ["河流", "和", "湖泊", "都在", "2008", "年", "e-mail"]),
        ("icu", "東京の大学でコーヒーを飲む", ["東京", "の", "大学", "で", "コーヒー", "を", "飲む"]),
        ("icu", "ภาษาไทยง่าย", ["ภาษา", "ไทย", "ง่าย"]),
        ("whitespace", "C++ (U.S.)\t“War”", ["c++", "(u.s.)", "“war”"]),
    ],
)
def test_tokenizers_split_text(tokenizer, text, terms):
    assert Analysis(tokenizer).terms(text) == terms


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"tokenizer": "unicode"},
        {"tokenizer": "whitespace", "keep_case": True},
        {"tokenizer": "palmetto", "stopwords": ["a", "B"], "stem": "en"},
        {"stopwords": "en", "lemmatize": "en"},
    ],
    ids=str,
)
def test_build_index_equals_the_whoosh_analyzer(options, tmp_path):
    texts = make_random_texts([*"aAbs  \n.-’—\xa0\u0301Σ\0", "rivers ", "was ", "abcdefgh"], seed=3)
    analysis = Analysis.from_options(**options)
    documents = [analysis.terms(text) for text in texts if not analysis.is_blank(text)]
    index = palmettopy.build_index(texts, tmp_path / "idx", **options)
    assert index.store.segments[0].lengths.tolist() == [len(terms) for terms in documents]
    assert read_stored_terms(index) == {term for terms in documents for term in terms}


def test_build_index_skips_white_space_texts(tmp_path):
    texts = ["a", " \t", "", "... !!!", "\u3000"]
    assert palmettopy.build_index(texts, tmp_path / "unicode").documents == 2
    assert palmettopy.build_index(texts, tmp_path / "palmetto", tokenizer="palmetto").documents == 3


def test_topic_words_pass_the_filters_but_not_the_tokenizer(tmp_path):
    index = palmettopy.build_index(["C++ by Dr. Café, don't"], tmp_path / "idx")
    scores = index.score([["c++", "dr.", "CAFE\u0301", "don’t", "dr"]], "umass")
    assert scores.unknown == [["c++", "dr."]]


def test_token_lists_skip_the_tokenizer(tmp_path):
    index = palmettopy.build_index([["C++", "New York"], [], "C++ in new york"], tmp_path / "idx")
    assert (index.documents, index.terms) == (3, 6)
    assert index.counts(["c++", "c", "new york"]).matrix.diagonal().tolist() == [1, 1, 1]


def test_stop_words_leave_no_gap_and_are_reported(tmp_path):
    index = palmettopy.build_index(["The bank of the river", "a river bank"], tmp_path / "idx", stopwords="English")
    assert index.terms == 4
    assert index.counts(["bank", "river", "the"], "context", 1).matrix.tolist() == [[2, 2, 0], [2, 2, 0], [0, 0, 0]]
    assert index.counts(["bank of the river", "bank river", "of the"]).matrix.diagonal().tolist() == [1, 1, 0]
    scores = index.score([["the", "river", "absent"]], "umass")
    assert (scores.stop_words, scores.unknown) == ([["the"]], [["absent"]])


@pytest.mark.parametrize(
    "content", ["the\nof\n", "\ufeffThe\r\n\r\nOF", "# English\nthe | article\nof\n", '"the";"of";\n', "the, of"]
)
def test_stop_word_files_are_recorded_in_the_index(content, tmp_path):
    (tmp_path / "stop.txt").write_bytes(content.encode())
    palmettopy.build_index(["the bank of x"], tmp_path / "idx", stopwords=tmp_path / "stop.txt")
    (tmp_path / "stop.txt").unlink()
    assert palmettopy.open_index(tmp_path / "idx").analysis.stopwords == ("of", "the")


@pytest.mark.parametrize("option", ["stem", "lemmatize"])
def test_inflected_forms_share_a_term(option, tmp_path):
    index = palmettopy.build_index(["Rivers and lakes", "a river"], tmp_path / "idx", **{option: "en"})
    assert index.counts(["rivers", "river", "lake"]).matrix.tolist() == [[2, 2, 1], [2, 2, 1], [1, 1, 1]]
    assert index.score([["rivers", "lake", "river"]], "umass").merged == [[["rivers", "river"]]]
    assert [token.text for token in pickle.loads(pickle.dumps(index.analysis.analyzer))("Rivers")] == ["river"]


@pytest.mark.parametrize(
    ("options", "texts", "words"),
    [
        ({"stem": "en"}, ["Increases increased", "increase INCREASED"], [["increased"] * 2] * 2),
        ({"stem": "de"}, ["Regierung", "Regierungen!", "regieren"], [["regierung"], ["regierung"], ["regieren"]]),
        (
            {"lemmatize": "en", "stopwords": ["be"]},
            ["Rivers were rivers", "", "river"],
            [["rivers"] * 2, [], ["rivers"]],
        ),
        ({}, [["C++", "New York"], [], "C++"], [["c++", "new york"], [], ["c"]]),
    ],
    ids=str,
)
def test_tokenize_gives_a_real_word_for_each_term(options, texts, words, tmp_path):
    index = palmettopy.build_index(texts, tmp_path / "idx", **options)
    assert index.tokenize(texts) == words
    assert (index.tokenize([]), index.tokenize(["", "..."])) == ([], [[], []])
    assert index.counts(words[0][:1]).matrix.item() == sum(words[0][0] in document for document in words)


@pytest.mark.parametrize(
    "options",
    [{"stem": "en"}, {"stem": "de", "stopwords": "de"}, {"lemmatize": "en"}, {"keep_case": True}, {"tokenizer": "icu"}],
    ids=str,
)
def test_tokenize_and_score_is_an_exact_round_trip(options, tmp_path):
    parts = [
        *"    .’é\xa0\xad",
        "Increas",
        "regier",
        "lay",
        "found",
        "der ",
        "e",
        "s",
        "ed",
        "ing",
        "ung",
        "河流",
        "ー",
    ]
    texts = make_random_texts(parts, seed=5)
    index = palmettopy.build_index(texts, tmp_path / "idx", **options)
    documents = index.tokenize(texts)
    terms = [index.analysis.terms(text) for text in texts]
    assert [[index.analysis.filter_tokens(word) for word in document] for document in documents] == terms
    counts = Counter(word for document in documents for word in set(document))
    assert len(counts) == len(read_stored_terms(index)) > 100
    assert [len(document_ids) for document_ids in index.documents_with(list(counts))] == list(counts.values())


@pytest.mark.parametrize("store", ["native", "whoosh"])
@pytest.mark.parametrize(
    ("options", "library", "package"),
    [({"lemmatize": "en"}, "simplemma", "simplemma"), ({"tokenizer": "icu"}, "ICU", "icu4py")],
)
def test_analyzer_warns_of_another_library_version(store, options, library, package, tmp_path):
    path = palmettopy.build_index(["rivers 河流"], tmp_path / "idx", store=store, **options).path
    content = manifest.read_manifest(path)
    assert library in content["analysis"]["versions"]
    content["analysis"]["versions"] |= {library: "0.1", package: "0.1"}
    manifest.write_manifest(path, content)
    for index in (palmettopy.open_index(path), palmettopy.convert_index(path, tmp_path / "copy")):
        index.verify()
        assert index.counts(["rivers", "河流"]).matrix.tolist() == [[1, 1], [1, 1]]
        with pytest.warns(palmettopy.PalmettoWarning, match=f"made by {library} 0.1, .* pip install {package}==0.1"):
            assert index.analysis.terms("河流") == ["河流"]


@pytest.mark.parametrize(
    "language", ["da", "de", "en", "es", "fi", "fr", "hu", "it", "nl", "no", "pt", "ro", "ru", "sv"]
)
def test_every_stemmer_makes_one_term_of_any_word(language):
    words = " ".join(make_random_texts([*"aeiouysnrtlé'-1 ая", "gue ", "ț", "ő"], seed=4)).split()
    assert len(Analysis.from_options(stem=language).filter_tokens(" ".join(words)).split()) == len(words) > 100


@pytest.mark.parametrize(
    ("options", "text", "terms"),
    [
        ({"stem": "es"}, "argue ríos", "argue rios"),
        ({"stem": "hu"}, "erdőből erdő", "erdő erdő"),
        ({"stem": "ro"}, "Carpațiului Carpaţiului", "carp carp"),
        ({"stopwords": "hu"}, "ők először erdő", "erdő"),
    ],
)
def test_analysis_corrects_whoosh_language_data(options, text, terms):
    assert Analysis.from_options(**options).terms(text) == terms.split()


@pytest.mark.parametrize(
    "text",
    [
        "the  # an article\nc#\nit's | it is\n",
        "the|c#|it's",
        '["the", "c#", "it\'s"]',
        "['the', 'c#', \"it's\"]",
    ],
)
def test_stopword_files_accept_published_formats(text, tmp_path):
    (tmp_path / "stop.txt").write_text(text)
    assert Analysis.from_options(stopwords=tmp_path / "stop.txt").stopwords == ("c#", "it's", "the")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("word,lexicon\na,SMART\nthe,onix\n", ("a", "the")),
        ('"","word"\n"1","a"\n"2","the"\n', ("a", "the")),
        ("\ufeffStopwords\r\na\r\n\r\nthe", ("a", "the")),
        ("term;count\na;5\nthe;7\n", ("a", "the")),
        ("a\nword\nthe\n", ("a", "the", "word")),
        ("stopwords\nthe,and\na,of\n", ("a", "and", "of", "the")),
        ("word,a,the\n", ("a", "the", "word")),
    ],
)
def test_stopword_table_gives_only_its_word_column(text, words, tmp_path):
    (tmp_path / "stop.csv").write_bytes(text.encode())
    assert Analysis.from_options(stopwords=tmp_path / "stop.csv").stopwords == words


@pytest.mark.parametrize("tokenizer", ["unicode", "palmetto"])
@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "en",
            "I'm sure it’s John's, but they've said we WON'T and don't; I'd say she'll cannot",
            "sure john's said say",
        ),
        ("fr", "C'est qu’il n'y a d'un chat j'ai aujourd'hui", "a chat aujourd'hui"),
        ("it", "C'è un gatto, dov’era? L'ho visto all'una", "gatto visto"),
        ("hu", "kutya ill. macska", "kutya macska"),
    ],
)
def test_builtin_stopwords_include_contractions(tokenizer, language, text, expected):
    assert Analysis.from_options(tokenizer=tokenizer, stopwords=language).terms(text) == expected.split()


def test_index_keeps_its_recorded_stopwords(tmp_path):
    from whoosh.lang.stopwords import stoplists

    palmettopy.build_index(["don't stop the music"], tmp_path / "idx", stopwords=stoplists["en"])
    index = palmettopy.open_index(tmp_path / "idx")
    assert index.tokenize(["don't stop the music"]) == [["don't", "stop", "music"]]
    assert index.counts(["don't"]).matrix.item() == 1


def test_icu_compound_is_looked_up_as_a_phrase(tmp_path):
    texts = ["北京大学的哈利·波特在卡拉OK", "大学在北京 C++", ["北京大学生"]]
    index = palmettopy.build_index(texts, tmp_path / "idx", tokenizer="icu")
    assert index.tokenize(["北京大学"]) == [["北京", "大学"]]
    words = ["北京", "北京大学", "哈利·波特", "卡拉ok", "北京大学生", "c++", "大学北京"]
    assert index.counts(words).matrix.diagonal().tolist() == [2, 1, 1, 1, 1, 0, 0]


def test_keep_case_distinguishes_terms(tmp_path):
    index = palmettopy.build_index(["Apple apple", "apple"], tmp_path / "idx", keep_case=True)
    assert index.counts(["Apple", "apple", "APPLE"]).matrix.diagonal().tolist() == [1, 2, 0]


def test_score_lemmatizes_only_topic_words(conformance_index):
    scores = conformance_index.score([["rivers", "Lakes", "water"]], "c_v", lemmatize="en")
    assert scores["c_v"][0] == conformance_index.coherence(["river", "lake", "water"])
    assert scores.lemmatized == {"rivers": "river", "lakes": "lake"}
    assert "rivers → river" in scores.notes[0]


def test_counts_uses_the_phrase_separator(tmp_path):
    index = palmettopy.build_index(["the White House", "a house, white"], tmp_path / "idx")
    assert index.counts(["white_house"]).matrix.tolist() == [[1]]
    assert index.counts(["white+house"]).matrix.tolist() == [[0]]
    assert index.counts(["white+house"], phrase_separator="+").matrix.tolist() == [[1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tokenizer": "palmeto"}, "Did you mean 'palmetto'"),
        ({"stem": "klingon"}, "Choose from: .*en"),
        ({"stem": "ar"}, "Choose from: da"),
        ({"lemmatize": "klingon"}, "no such language"),
        ({"stopwords": "klingon"}, "no such file.*en"),
        ({"stem": "en", "keep_case": True}, "cannot be combined"),
    ],
)
def test_from_options_rejects_invalid_options(options, message):
    with pytest.raises(palmettopy.PalmettoError, match=message):
        Analysis.from_options(**options)


def test_score_suggests_lemmatize_on_the_official_index(monkeypatch):
    index = palmettopy.open_index(CONFORMANCE / "lucene" / "exact")
    assert index.score([["river", "lake"]], "c_v").notes == []
    monkeypatch.setattr("palmettopy.coherence.notes.OFFICIAL_DOCUMENT_COUNT", index.documents)
    assert "--lemmatize en" in index.score([["river", "lake"]], "c_v").notes[0]
    assert index.score([["river", "lake"]], "c_v", lemmatize="en").notes == []
