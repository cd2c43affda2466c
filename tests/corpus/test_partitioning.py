import bz2
import gzip
import os
import random
import re
import tracemalloc

import pytest

from index_builder.corpus import Corpus, bzip2, partitioning
from index_builder.corpus.blocks import BLOCK_BYTES, SkippedRecords
from index_builder.corpus.records import MAX_TOKEN_BYTES
from index_builder.errors import InputError

from .support import WRITERS, generate_documents, read_partitions, read_texts, write_content


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_partitioning_preserves_lines(tmp_path, seed):
    rng = random.Random(seed)
    paths = []
    expected = []
    for number in range(rng.randint(1, 4)):
        text = "".join(rng.choices(["\n", "\r", "\r\n", " ", "é", "水", "word" * 20], k=rng.randrange(200)))
        expected += re.split("\r\n|\r|\n", text)[: -1 if text[-1:] in "\r\n" else None]
        compress = rng.choice([bytes, bytes, gzip.compress])
        paths.append(write_content(tmp_path / f"{number}.{compress.__name__}", compress(text.encode())))
    assert read_partitions(paths, partition_bytes=rng.choice([20, 100, 3000, 9000])).texts == expected


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_partitioning_preserves_csv_rows(tmp_path, seed):
    """Cells have line breaks and doubled quotes, and some rows have stray or unpaired quotes."""
    rng = random.Random(seed)
    end = rng.choice(["\n", "\r\n", "\r"])
    compress = rng.choice([bytes, bytes, gzip.compress])

    def generate_cell():
        text = "".join(rng.choices(["a", "ÿ", " ", ",", '"', "\n"], [9, 1, 2, 1, 2, 1], k=rng.randrange(12)))
        return text if rng.random() < 0.05 else rng.choice(["", " "]) + '"' + text.replace('"', '""') + '"'

    lines = [
        'A "title"',
        "",
        'id,"text",more',
        *['1,"a b",c'] * 120,
        *(f"1,{generate_cell()},{generate_cell()}" for _ in range(300)),
    ]
    text = "\n".join(lines).replace("\n", end)
    path = write_content(tmp_path / "table", compress(text.encode(rng.choice(["utf-8", "utf-8-sig"]))))
    unpartitioned, partitioned = (
        read_partitions(path, size, format="csv", skip_bad=True) for size in (None, rng.choice([10, 100, 900]))
    )
    assert len(unpartitioned.partitions) == 1 < len(partitioned.partitions)
    assert len(unpartitioned.texts) > 300
    assert (partitioned.texts, partitioned.skipped) == (unpartitioned.texts, unpartitioned.skipped)


@pytest.mark.parametrize(
    ("row", "format", "is_seekable"),
    [('1,"a, b"', "csv", True), ("1\ta b", "tsv-unquoted", True), ("1,a b", "csv", False)],
)
def test_csv_with_unambiguous_row_boundaries_is_not_spooled(tmp_path, row, format, is_seekable):
    path = write_content(tmp_path / "table", f"id{row[1]}text\n" + f"{row}\n" * 1000)
    next(Corpus(path, format).iter_partitions(tmp_path / "spool", 2, 2000))
    assert (tmp_path / "spool").exists() != is_seekable


def test_partitions_are_equal_and_multiple_of_worker_count(tmp_path):
    path = write_content(tmp_path / "a.txt", b"a line of text.\n" * (50 << 16))
    assert read_partitions(path, worker_count=2).sizes == pytest.approx([25 << 20] * 2, abs=16)
    assert len(list(Corpus(path).iter_partitions(tmp_path, 64))) == 3
    assert len(list(Corpus([path] * 7).iter_partitions(tmp_path, 2))) == 4


def test_small_files_form_one_partition(tmp_path):
    paths = [write_content(tmp_path / f"{number}.txt", text) for number, text in enumerate(generate_documents(100))]
    assert len(read_partitions(paths).partitions) == 1


@pytest.mark.parametrize("partition_bytes", [None, 2000])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_partition_identity_depends_on_content_and_options(tmp_path, compress, partition_bytes):
    content = WRITERS["objects.jsonl"](generate_documents(50)).replace('"id": 1', '"id": "x"').encode()
    path = write_content(tmp_path / "a", compress(content))
    first = read_partitions(path, partition_bytes).identities
    assert read_partitions(path, partition_bytes).identities == first
    assert len(set(first)) == len(first)
    assert not set(read_partitions(path, partition_bytes, field="id").identities) & set(first)
    write_content(path, compress(content.replace(b"doc", b"cod")))
    os.utime(path, (1, 1))
    assert not set(read_partitions(path, partition_bytes).identities) & set(first)


def test_partition_identity_depends_on_documents_not_container():
    assert (
        read_partitions(["a b"]).identities
        == read_partitions(iter(["a b"])).identities
        != read_partitions([["a", "b"]]).identities
    )


def test_partition_rejects_modified_file(tmp_path):
    path = write_content(tmp_path / "a.txt", "a\n")
    [partition] = Corpus(path).iter_partitions(tmp_path, 1)
    write_content(path, "a\nb\n")
    with pytest.raises(InputError, match="changed"):
        list(partition.iter_blocks(SkippedRecords()))


@pytest.mark.parametrize(("format", "skip_bad"), [("lines", False), ("lines", True), ("files", False)])
@pytest.mark.slow
def test_line_reader_memory_is_bounded(tmp_path, format, skip_bad):
    path = write_content(tmp_path / "a.txt", "naïve words ".encode() * (5 << 20))
    tracemalloc.start()
    try:
        partitions = Corpus(path, format, skip_bad=skip_bad).iter_partitions(tmp_path, 2)
        sizes = [len(block.data) for partition in partitions for block in partition.iter_blocks(SkippedRecords())]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(sizes) == path.stat().st_size + 1
    assert max(sizes) <= 2 * BLOCK_BYTES
    assert peak < 24 << 20


def test_long_text_spans_several_blocks():
    text = "naïve words " * 400_000
    assert len(read_partitions([text]).blocks) > 3
    assert read_partitions([text]).texts == read_texts(Corpus([text])) == [text]


def test_long_line_with_invalid_bytes_is_skipped_whole(tmp_path):
    path = write_content(
        tmp_path / "a.txt", b"first\n" + b"word " * (1 << 20) + b"\xff " + b"word " * (1 << 20) + b"\nlast"
    )
    result = read_partitions(path, skip_bad=True)
    assert (result.texts, result.skipped.count) == (["first", "", "last"], 1)


@pytest.mark.slow
def test_oversized_token_is_bad_record(tmp_path):
    texts = ["a b", "c " + "x" * MAX_TOKEN_BYTES + " d", "c " + "x" * (MAX_TOKEN_BYTES + 1) + " d", "e f"]
    for source in texts, write_content(tmp_path / "a.txt", "\n".join(texts)):
        result = read_partitions(source, skip_bad=True)
        assert list(map(len, result.texts)) == [3, MAX_TOKEN_BYTES + 4, 0, 3]
        assert "16 MiB without white space" in result.skipped.examples[0]


class TestBzip2:
    """Level 1 has blocks of 100 kB, so these files have about ten."""

    texts = generate_documents(3000)

    @pytest.fixture(autouse=True)
    def _split_small_files(self, monkeypatch):
        monkeypatch.setattr(partitioning, "_MIN_BZIP2_SPLIT_BYTES", 0)

    def compress_texts(self, name, stream_bytes=1 << 30):
        data = WRITERS[name](self.texts).encode()
        return b"".join(
            bz2.compress(data[offset : offset + stream_bytes], 1) for offset in range(0, len(data), stream_bytes)
        )

    @pytest.mark.parametrize("stream_bytes", [1 << 30, 150_001, 7_001])
    @pytest.mark.parametrize("name", ["lines.txt", "dump.xml"])
    @pytest.mark.slow
    def test_bzip2_file_is_split_without_spooling(self, tmp_path, name, stream_bytes):
        path = write_content(tmp_path / "a.bz2", self.compress_texts(name, stream_bytes) + bz2.compress(b""))
        assert len(list(Corpus(path).iter_partitions(tmp_path / "spool", 2, 70_000))) > 5
        assert not (tmp_path / "spool").exists()
        assert read_partitions(path, 70_000).texts == self.texts

    def test_decompressor_ignores_false_magic_numbers(self, tmp_path, monkeypatch):
        find_magic_numbers = bzip2._find_magic_numbers

        def insert_false_matches(raw, start):
            for bit, magic in find_magic_numbers(raw, start):
                if magic == bzip2._BLOCK_MAGIC and bit > 8 * start + 900:
                    yield from [(bit - 900, bzip2._BLOCK_MAGIC), (bit - 400, bzip2._END_MAGIC)]
                yield bit, magic

        monkeypatch.setattr(bzip2, "_find_magic_numbers", insert_false_matches)
        assert (
            read_partitions(write_content(tmp_path / "a.bz2", self.compress_texts("lines.txt")), 200_000).texts
            == self.texts
        )

    @pytest.mark.slow
    def test_decompressor_detects_corruption_at_any_offset(self, tmp_path, monkeypatch):
        monkeypatch.setattr(partitioning, "_profile_file", lambda *_: partitioning._FileProfile(1))
        self.texts = generate_documents(7000)
        data = self.compress_texts("lines.txt", 150_001)
        last_stream = data.rindex(b"BZh1")
        versions = [data[:-1], data[:-500], data[: last_stream + 6]]
        for offset in last_stream + 5, last_stream - 8, *range(len(data) * 4 // 5, len(data) - 20, len(data) // 25):
            versions.append(data[:offset] + bytes([data[offset] ^ 16]) + data[offset + 1 :])
        for version in versions:
            corpus = Corpus(write_content(tmp_path / "a.bz2", version), skip_bad=True)
            partitions = list(corpus.iter_partitions(tmp_path, 2, len(data) // 10))
            with pytest.raises(InputError, match="corrupt or truncated"):
                [list(partition.iter_blocks(SkippedRecords())) for partition in partitions[6:]]

    def test_bad_record_reports_line_number(self, tmp_path):
        data = WRITERS["lines.txt"](self.texts).encode().replace(b"doc 2900", b"\xff")
        with pytest.raises(InputError, match="line 2901:"):
            read_partitions(write_content(tmp_path / "a.bz2", bz2.compress(data, 1)), 200_000)
