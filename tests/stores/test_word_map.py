"""A lemmatized or ICU index answers with the same numbers when the library has another version."""

import random
import shutil

import pytest
import simplemma

import palmettopy
from index_builder.analysis import libraries, steps
from index_builder.utils import manifest

from ..file_server import run_file_server
from ..reference import ROOT

OLD_LEMMAS = {"rivers": "river", "lakes": "lake", "founded": "found", "found": "find", "data": "datum", "was": "be"}
NEW_LEMMAS = {"rivers": "river", "lakes": "lakes", "founded": "found", "news": "new", "seas": "sea", "was": "be"}
WORDS = ["rivers", "river", "lakes", "lake", "founded", "data", "news", "new", "was", "sea", "find"]


@pytest.fixture
def install_lemmatizer(monkeypatch):
    """Return a function that replaces simplemma, in this process, by a dictionary with a version."""

    def install(version, lemmas):
        monkeypatch.setattr(simplemma, "__version__", version)
        monkeypatch.setattr(
            steps.Lemmatise, "build_reducer", staticmethod(lambda language: lambda word: lemmas.get(word, word))
        )

    install("1.0", OLD_LEMMAS)
    return install


def make_texts(words, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(words, k=rng.randint(2, 12))) for _ in range(60)]


def build_index(texts, path, **options):
    return palmettopy.build_index(texts, path, lemmatize="en", jobs=1, **options)


def count_words(index, words):
    return index.counts(words, "sliding", 5).matrix.tolist()


def edit_manifest(path, **fields):
    manifest.write_manifest(path, manifest.read_manifest(path) | fields)
    return palmettopy.open_index(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"store": "whoosh"},
        {"stopwords": ["be", "the"]},
        {"stem": "en"},
        {"keep_case": True},
        {"shard_size": "200B"},
    ],
)
def test_counts_survive_upgrade(options, install_lemmatizer, tmp_path):
    """`found` is only a lemma in the corpus, and has another lemma itself."""
    texts = make_texts([*WORDS, "Lakes"])
    words = [*WORDS, "Lakes", "found", "rivers lakes"]
    index = build_index(texts, tmp_path / "idx", **options)
    expected = count_words(index, words)
    tokens = index.tokenize(texts)
    install_lemmatizer("2.0", NEW_LEMMAS)
    assert count_words(palmettopy.open_index(index.path), words) == expected
    assert palmettopy.open_index(index.path).tokenize(texts) == tokens
    assert count_words(build_index(texts, tmp_path / "new", **options), words) != expected


def test_word_map_is_not_read_with_recorded_version(install_lemmatizer, tmp_path):
    index = build_index(make_texts(WORDS), tmp_path / "idx")
    expected = count_words(index, WORDS)
    (attachment,) = index.store.attachments
    attachment.path.write_bytes(b"corrupt")
    assert count_words(palmettopy.open_index(index.path), WORDS) == expected
    install_lemmatizer("2.0", NEW_LEMMAS)
    with pytest.raises(palmettopy.BadIndexError, match="corrupt"):
        count_words(palmettopy.open_index(index.path), WORDS)


def test_remote_index_survives_upgrade(install_lemmatizer, monkeypatch, tmp_path):
    monkeypatch.setattr("index_builder.stores.range_cache.get_cache_directory", lambda: tmp_path / "cache")
    index = build_index(make_texts(WORDS), tmp_path / "idx")
    expected = count_words(index, WORDS)
    install_lemmatizer("2.0", NEW_LEMMAS)
    with run_file_server(monkeypatch) as server:
        server.files = {f"/idx/{path.name}": path.read_bytes() for path in index.path.iterdir()}
        assert count_words(palmettopy.open_index(f"{server.url}/idx"), WORDS) == expected


def test_word_outside_corpus_uses_installed_lemma_and_is_named(install_lemmatizer, tmp_path):
    index = build_index(make_texts(WORDS), tmp_path / "idx")
    install_lemmatizer("2.0", NEW_LEMMAS)
    with pytest.warns(palmettopy.PalmettoWarning, match=r"simplemma 1\.0, but 2\.0 .* changed: seas\. .*==1\.0"):
        scores = index.score([["lakes", "seas"], ["lakes", "sea"]], "npmi")
    assert scores["npmi"][0] == scores["npmi"][1]
    assert "changed: seas." in scores.notes[0]
    for query in (index.counts, index.documents_with):
        with pytest.warns(palmettopy.PalmettoWarning, match="changed: seas"):
            query(["lakes", "seas"])


@pytest.mark.filterwarnings("error")
def test_subset_uses_terms_of_whole_index(install_lemmatizer, tmp_path):
    """The subset lacks the term `news`, which must not become `new`."""
    corpus = tmp_path / "texts.csv"
    corpus.write_text("text,year\nnews lakes,1\nnew lakes,2\n")
    index = build_index(corpus, tmp_path / "idx", metadata_fields=["year"])
    install_lemmatizer("2.0", NEW_LEMMAS)
    assert count_words(index.filter_documents(["year=2"]), ["news", "lakes"]) == [[0, 0], [0, 1]]


def test_index_without_map_answers_and_names_guessed_words(install_lemmatizer, tmp_path):
    index = build_index(make_texts(WORDS[:-4]), tmp_path / "idx")
    words = ["river", "rivers", "lake", "news", "lakes"]
    expected = index.score([words[:-1]], "npmi")["npmi"]
    index = edit_manifest(index.path, attachments=[])
    install_lemmatizer("2.0", NEW_LEMMAS)
    scores = index.score([words[:-1], words], "npmi", warn=False)
    assert scores["npmi"][0] == expected[0]
    assert scores.unknown == [[], ["lakes"]]
    assert "changed: rivers, news, lakes." in scores.notes[0]
    assert "does not record the lemmas of simplemma 1.0" in index.score([["river", "lake"]], warn=False).notes[0]
    with pytest.raises(palmettopy.InputError, match=r"Cannot add text.*pip install simplemma==1\.0"):
        palmettopy.build_index(["seas lakes"], index.path, append=True)
    with pytest.raises(palmettopy.InputError, match="idx does not record the lemmas"):
        palmettopy.merge_indexes([index.path, build_index(["seas lakes"], tmp_path / "new").path], tmp_path / "all")


@pytest.mark.filterwarnings("error")
def test_word_map_survives_append_and_merge(install_lemmatizer, tmp_path):
    build_index(make_texts(WORDS[:3]), tmp_path / "a")
    build_index(make_texts(WORDS[3:6], 1), tmp_path / "a", append=True)
    build_index(make_texts(WORDS[6:], 2), tmp_path / "b")
    expected = count_words(palmettopy.merge_indexes([tmp_path / "a", tmp_path / "b"], tmp_path / "before"), WORDS)
    install_lemmatizer("2.0", NEW_LEMMAS)
    merged = palmettopy.merge_indexes([tmp_path / "a", tmp_path / "b"], tmp_path / "after")
    assert count_words(merged, WORDS) == expected


@pytest.mark.filterwarnings("error")
def test_append_after_upgrade_keeps_recorded_terms(install_lemmatizer, tmp_path):
    words = [*WORDS, "seas"]
    old_texts = make_texts(WORDS)
    new_texts = make_texts(words, 1)
    install_lemmatizer("1.0", OLD_LEMMAS | {"seas": "sea"})
    expected = count_words(build_index(old_texts + new_texts, tmp_path / "single"), words)
    install_lemmatizer("1.0", OLD_LEMMAS)
    build_index(old_texts, tmp_path / "idx")
    install_lemmatizer("2.0", NEW_LEMMAS)
    index = build_index(new_texts, tmp_path / "idx", append=True)
    assert "simplemma 1.0 and 2.0" in str(index.analysis)
    for version, lemmas in [("2.0", NEW_LEMMAS), ("1.0", OLD_LEMMAS), ("3.0", {})]:
        install_lemmatizer(version, lemmas)
        assert count_words(index, words) == expected


@pytest.mark.slow
def test_append_sends_word_map_to_worker_processes(install_lemmatizer, monkeypatch, tmp_path):
    """The real simplemma would turn `games` into `game`."""
    build_index(["games data"], tmp_path / "idx")
    monkeypatch.undo()
    texts = [f"games data seas w{number}" for number in range(100)]
    index = palmettopy.build_index(texts, tmp_path / "idx", append=True, jobs=2, shard_size="1KB")
    vocabulary = index.vocabulary(top=3)
    assert dict(zip(vocabulary, vocabulary.counts, strict=True)) == {"games": 101, "datum": 101, "sea": 100}


def test_merge_across_versions_requires_equal_terms(install_lemmatizer, tmp_path):
    old = build_index(["rivers lakes data"], tmp_path / "old")
    install_lemmatizer("2.0", NEW_LEMMAS)
    agreeing = build_index(["rivers seas"], tmp_path / "agreeing")
    merged = palmettopy.merge_indexes([old.path, agreeing.path], tmp_path / "merged")
    assert list(map(list, merged.documents_with(["rivers", "lakes", "seas"]))) == [[0, 1], [0], [1]]
    conflicting = build_index(["lakes seas"], tmp_path / "conflicting")
    for first in (old, merged):
        with pytest.raises(palmettopy.InputError, match=r"1\.0 and 2\.0 .* lakes \('lake' and 'lakes'\).*--append"):
            palmettopy.merge_indexes([first.path, conflicting.path], tmp_path / "all")


@pytest.mark.parametrize("store", ["native", "whoosh"])
def test_icu_index_answers_with_another_version(store, monkeypatch, tmp_path):
    path = shutil.copytree(ROOT / "tests" / "data" / "format-2" / store, tmp_path / "idx")
    monkeypatch.setattr(libraries, "get_installed_version", lambda library: "78.3")
    index = palmettopy.open_index(path)
    terms = [term for term in index.vocabulary() if not term.isascii()][:2]
    topics = [[*terms, "c++"], [terms[0], "河流湖泊"]]
    expected = index.score(topics, "npmi", warn=False)
    monkeypatch.setattr(libraries, "get_installed_version", lambda library: "99.1")
    scores = index.score(topics, "npmi", warn=False)
    assert scores["npmi"].tolist() == expected["npmi"].tolist()
    (note,) = set(scores.notes) - set(expected.notes)
    assert "ICU 78.3, but 99.1 is installed" in note
    assert "changed: 河流湖泊. To be sure, run: pip install icu4py==1.2.0" in note
    with pytest.warns(palmettopy.PalmettoWarning, match="made by ICU 78.3"):
        assert index.tokenize(["河流湖泊"]) == [["河流", "湖泊"]]


def test_icu_index_takes_no_text_from_another_version(tmp_path):
    index = palmettopy.build_index(["河流湖泊"], tmp_path / "idx", tokenizer="icu")
    other = palmettopy.build_index(["湖泊"], tmp_path / "other", tokenizer="icu")
    versions = dict(index.analysis.versions) | {"icu4py": "0.1"}
    edit_manifest(index.path, analysis=index.store.analysis | {"versions": versions})
    assert palmettopy.merge_indexes([index.path, other.path], tmp_path / "same").documents == 2
    edit_manifest(index.path, analysis=index.store.analysis | {"versions": versions | {"ICU": "1.0"}})
    with pytest.raises(palmettopy.InputError, match=r"Cannot merge indexes that ICU 1\.0 and"):
        palmettopy.merge_indexes([index.path, other.path], tmp_path / "all")
    with pytest.raises(palmettopy.InputError, match=r"Cannot add text.*pip install icu4py==0\.1"):
        palmettopy.build_index(["湖泊"], index.path, append=True)
