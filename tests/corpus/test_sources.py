import bz2
import os
import random
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from index_builder.corpus import Corpus
from index_builder.corpus.blocks import SkippedRecords
from index_builder.errors import InputError, MissingFileError, PalmettoWarning

from .support import format_dump, format_page, generate_documents, read_partitions, read_texts, write_content


@pytest.fixture(autouse=True)
def corpus_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "data/b.txt", "data/a.txt", "data/sub/c.txt", "data/.hidden", "my [1].txt":
        write_content(tmp_path / name, f"{Path(name).stem}\nend")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("data", ["a end", "b end", "c end"]),
        ("data/**", ["a end", "b end", "c end"]),
        (Path("data/*.txt"), ["a end", "b end"]),
        (["data/b.txt", "my [1].txt", "data/a.txt"], ["b end", "my [1] end", "a end"]),
        ({"data/b.txt", "data/a.txt"}, ["a end", "b end"]),
        (map(Path, ["data/b.txt"]), ["b end"]),
    ],
)
def test_files_are_read_in_stable_order(source, expected):
    assert read_partitions(source, format="files").texts == expected


def test_plain_text_directory_requires_format():
    with pytest.raises(InputError, match=r"--format files.*--format lines"):
        read_partitions("data")
    assert read_partitions("data", format="lines").texts == ["a", "end", "b", "end", "c", "end"]


def test_symlink_cycle_is_not_followed():
    os.symlink("..", "data/sub/up")
    assert len(read_partitions("data", format="files").texts) == 3


@pytest.mark.parametrize(
    "source", ["nope", "*.gz", ["data/a.txt", "data/typo"], ["corpsu.txt"], ["my corpus.txt"], ["data/a typo"]]
)
def test_missing_path_is_reported_by_constructor(source):
    with pytest.raises(MissingFileError, match="does not exist"):
        Corpus(source)


@pytest.mark.parametrize(
    "texts", [["data", "is a word"], ["What?", "*"], ["see data/a.txt now", "and/or"], ["水很深"], ["", ""], []]
)
def test_texts_are_not_read_as_files(texts):
    assert read_partitions(texts).texts == texts


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["data"], "files or texts"),
        (["dta"], "files or texts"),
        (["data/a.txt", "some text"], "files or texts"),
        (iter(["data/a.txt"]), "names a file"),
        ([Path("data"), ["a"]], "mixes paths"),
        (pd.DataFrame({"body": ["a b"]}), "no column 'text'.*'body'"),
        ({"a": "b c"}, "not dict"),
        (None, "not NoneType"),
        (["a b", 7], r"index 1: .*7 \(int\).*skip_bad=True"),
        ([[(0, 1), (4, 2)]], "bag of words"),
        ([{"text": "a"}], r"\(dict\)"),
        ([b"a \xff"], "not UTF-8"),
        ([["a", None]], "token must be a string"),
    ],
)
def test_corpus_rejects_invalid_source(source, message):
    with pytest.raises(InputError, match=message):
        read_partitions(source, skip_bad=False)


def test_corpus_accepts_mixed_texts_and_token_lists():
    source = ["a\nb\r\nc", ["New\tYork", "", "x"], (), np.array(["y", "z"]), iter(["", "w w"]), "", 7]
    result = read_partitions(source, skip_bad=True)
    assert [(block.data.decode(), block.is_tokenized) for block in result.blocks] == [
        ("a b c\n", False),
        ("New␣York x\n\ny z\nw␣w\n", True),
        ("\n\n", False),
    ]
    assert result.skipped.count == 1


@pytest.mark.parametrize("seed", range(20))
def test_batched_encoding_equals_single_document_encoding(seed):
    rng = random.Random(seed)
    unusual_tokens = ["", "new york", "a\vb", "line\nbreak", "\0", "这是一个很长的句子。", "\ud800", None]
    source = [
        rng.choices(["river", "é", *unusual_tokens], [2000, 200, *[1] * 8], k=rng.choice([0, 1, 9])) for _ in range(500)
    ]
    batched, unbatched = (read_partitions(each, skip_bad=True) for each in (source, iter(source)))
    assert (batched.texts, batched.skipped) == (unbatched.texts, unbatched.skipped)
    assert [block.is_tokenized for block in batched.blocks] == [block.is_tokenized for block in unbatched.blocks]


@pytest.mark.parametrize("container", [list, tuple, iter, pd.Series, lambda rows: map(np.array, rows)])
def test_lists_of_sentences_are_texts_in_any_container(container):
    rows = [["Short"], ["The river feeds the cold lake.", "It is deep."], ["The team won the game."]]
    result = read_partitions(container(rows))
    assert result.texts == list(map(" ".join, rows))
    assert not any(block.is_tokenized for block in result.blocks)


def test_generator_may_reuse_one_list():
    def reuse_list():
        tokens = []
        for number in range(50):
            tokens[:] = ["doc", str(number)]
            yield tokens

    assert read_partitions(reuse_list()).texts == [f"doc {number}" for number in range(50)]


@pytest.mark.parametrize("missing", [None, np.nan, np.float32("nan"), pd.NA])
def test_missing_value_is_empty_text(missing):
    assert read_partitions(["a b", missing, "c d"]).texts == ["a b", "", "c d"]


def test_iterable_is_consumed_lazily(tmp_path):
    texts = iter(generate_documents(1000))
    partition = next(Corpus(texts).iter_partitions(tmp_path / "spool", 2, 2000))
    assert next(partition.iter_blocks(SkippedRecords())).data.startswith(b"doc 0")
    assert len(list(texts)) > 940


def test_list_can_be_read_twice():
    corpus = Corpus(["a b", ["c", "d"]])
    assert read_texts(corpus) == read_texts(corpus) == ["a b", "c d"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipe_between_files_keeps_order():
    os.mkfifo("pipe")
    writer = threading.Thread(target=Path("pipe").write_text, args=["piped\n"], daemon=True)
    writer.start()
    assert read_partitions(["data/a.txt", "pipe", "data/b.txt"]).texts == ["a", "end", "piped", "b", "end"]


@pytest.mark.parametrize(
    ("name", "dumps", "others"),
    [
        (
            "dump",
            ["enwiki-latest-pages-articles-multistream.xml.bz2"],
            ["enwiki-latest-pages-articles-multistream-index.txt.bz2", "enwiki-latest-md5sums.txt"],
        ),
        ("parts", ["w-multistream1.xml-p1p9.bz2"], ["w-multistream-index1.txt-p1p9.bz2"]),
        (
            "export",
            ["enwiki-2026-12-01-p10p19.xml.bz2", "enwiki-2026-12-01-p20p29.xml.bz2"],
            ["SHA256SUMS", "_SUCCESS"],
        ),
    ],
)
def test_dump_metadata_files_are_excluded(name, dumps, others, tmp_path):
    (tmp_path / name).mkdir()
    for file in dumps:
        Path(name, file).write_bytes(bz2.compress(format_dump([format_page("an article")]).encode()))
    for file in others:
        Path(name, file).write_bytes(b"" if file == "_SUCCESS" else b"617:10:AccessibleComputing\n")
    for source in (name, f"{name}/*", sorted(Path(name).iterdir())):
        with pytest.warns(PalmettoWarning, match="Left out"):
            assert read_partitions(source).texts == ["an article"] * len(dumps)
    with pytest.raises(InputError, match="only describes a dump"):
        read_partitions(Path(name, others[0]))
