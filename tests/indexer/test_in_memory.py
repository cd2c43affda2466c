"""`score(texts=...)` indexes a list in memory, and must give the same scores as an index on disk."""

import random

import pytest

import palmettopy
from index_builder.corpus import records
from index_builder.errors import InputError
from palmettopy.counting import topic_group

WORDS = ["River", "river,", "lake", "new", "york", "new york", "é", "e\u0301", "--", "u.s."]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_memory_store_scores_match_disk_index(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    if seed % 2:
        monkeypatch.setattr(topic_group, "POSTINGS_BATCH_SIZE", 8)
        monkeypatch.setattr(records, "BLOCK_BYTES", 50)
    token_lists = [rng.choices(WORDS, k=rng.choice([0, 1, 8, 150])) for _ in range(30)]
    texts = [tokens if rng.random() < seed % 3 / 2 else " ".join(tokens) for tokens in token_lists]
    topics = [rng.sample([*WORDS, "absent", "new_york"], rng.choice([2, 5])) for _ in range(6)]
    tokenizer = rng.choice([None, "palmetto", "whitespace"])
    with palmettopy.build_index(texts, tmp_path / "index", tokenizer=tokenizer) as index:
        index.store.name = "the given texts"
        expected = index.score(topics).to_dict() | {"index_fingerprint": None, "index_sources": None}
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    assert palmettopy.score(topics, texts=texts, tokenizer=tokenizer).to_dict() == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_memory_store_finds_requested_terms_among_thousands(seed, tmp_path):
    """Hashes collide and the hash table grows. Every spelling of a requested word must be counted."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("ab0-_", k=rng.choice([1, 7, 8, 9, 16, 17]))) for _ in range(3000)]
    spellings = [str, str, str.upper, str.title, "{}\xad".format, lambda word: f"{word}é{rng.randrange(99)}"]
    texts = [[rng.choice(spellings)(word) for word in rng.choices(words, k=200)] for _ in range(500)]
    topics = [rng.sample(words, 10) for _ in range(200)]
    options = {"phrase_separator": rng.choice([None, "-"]), "warn": False}
    with palmettopy.build_index(texts, tmp_path / "index") as index:
        expected = index.score(topics, ["npmi", "c_r"], **options).to_dict()["topics"]
    assert palmettopy.score(topics, ["npmi", "c_r"], texts=texts, **options).to_dict()["topics"] == expected


@pytest.mark.parametrize(
    ("options", "tokenizer"), [({"lemmatize": "en"}, None), ({}, "icu"), ({"stemmed": True}, None)]
)
def test_memory_store_supports_options_that_change_terms(options, tokenizer, tmp_path):
    texts = [["river", "lake", "new", "york"], ["北京", "大学", "river"], ["new_york", "lakes", "机器学习"], ["x"]]
    topics = [["rivers", "lakes", "new_york"], ["北京大学", "river", "机器学习", "river_lake"]]
    with palmettopy.build_index(texts, tmp_path / "index", tokenizer=tokenizer) as index:
        expected = index.score(topics, **options).to_dict()["topics"]
    assert palmettopy.score(topics, texts=texts, tokenizer=tokenizer, **options).to_dict()["topics"] == expected


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "the corpus is empty"),
        (["- !", "?!"], "only punctuation"),
        ([[], []], "have no tokens"),
        (["这是一个很长的没有空格的句子，" * 9] * 3, "--tokenizer icu"),
        ([["a"], ["b", 7]], "index 1:.* must be a string"),
    ],
)
def test_memory_store_rejects_unusable_texts_like_build(texts, message):
    for source in (texts, iter(texts)):
        with pytest.raises(InputError, match=message):
            palmettopy.score([["a", "b"]], texts=source)
