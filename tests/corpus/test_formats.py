import codecs
import io
import random
import re
import subprocess
import sys

import pytest
from xopen import xopen

from index_builder.corpus import Corpus, streams
from index_builder.corpus.blocks import SkippedRecords
from index_builder.corpus.formats.base import MAX_RECORD_BYTES
from index_builder.errors import InputError

from .support import (
    WRITERS,
    format_dump,
    format_page,
    generate_documents,
    read_partitions,
    read_texts,
    write_content,
    write_parquet,
)

TEXTS = generate_documents(120)


@pytest.mark.slow
@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("name", WRITERS)
def test_corpus_reads_every_format_and_compression(tmp_path, monkeypatch, name, compression):
    path = tmp_path / (name + compression)
    with xopen(path, "wb", threads=0) as file:
        file.write(WRITERS[name](TEXTS).encode())
    assert read_texts(Corpus(path)) == TEXTS
    assert read_partitions(path).texts == TEXTS
    partitioned = read_partitions(path, partition_bytes=2000)
    assert partitioned.texts == TEXTS
    assert max(partitioned.sizes) < 5000
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(path.read_bytes()))))
    assert read_partitions("-", partition_bytes=2000).texts == TEXTS


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("byte_order_mark", "encoding", "line_end"),
    [
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (b"", "utf-8", "\r"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\r\n"),
        (codecs.BOM_UTF32_LE, "utf-32-le", "\n"),
    ],
)
def test_corpus_accepts_byte_order_marks_and_line_endings(tmp_path, name, byte_order_mark, encoding, line_end):
    content = WRITERS[name](TEXTS).replace("\r\n", "\n").replace("\n", line_end)
    path = write_content(tmp_path / name, byte_order_mark + content.encode(encoding))
    assert read_partitions(path).texts == read_partitions(path, partition_bytes=333).texts == TEXTS


def test_encoding_option_decodes_file(tmp_path):
    path = write_content(tmp_path / "a.txt", b"caf\xe9\n\x81\nend")
    with pytest.raises(InputError, match=r"a\.txt, line 1: the bytes after 'caf' .*--encoding"):
        read_partitions(path)
    with pytest.raises(InputError, match="line 2"):
        read_partitions(path, encoding="cp1252")
    assert read_partitions(path, encoding="cp1252", skip_bad=True).texts == ["café", "", "end"]


@pytest.mark.parametrize("partition_bytes", [None, 2000])
def test_parquet_reader_reads_column_and_reports_errors(tmp_path, partition_bytes):
    path = write_parquet(tmp_path / "part-0", 50, Text=[*TEXTS, None], id=range(121))
    assert read_partitions(path, partition_bytes).texts == [*TEXTS, ""]
    with pytest.raises(InputError, match=r"no column 'body'.*'Text', 'id'"):
        read_partitions(path, partition_bytes, field="body")
    with pytest.raises(InputError, match=r"part-0, row 1: .*not 0 \(int\)"):
        read_partitions(path, partition_bytes, field="id")
    write_content(path, path.read_bytes()[:-20])
    with pytest.raises(InputError, match="as Parquet"):
        read_partitions(path, partition_bytes)


def test_field_of_token_lists_is_tokenized(tmp_path):
    parquet = write_parquet(tmp_path / "a.parquet", text=[["New York", "c++"], []])
    for path in parquet, write_content(tmp_path / "a.jsonl", '{"text": ["New York", "c++"]}\n{"text": []}'):
        assert [(block.data.decode(), block.is_tokenized) for block in read_partitions(path).blocks] == [
            ("New␣York c++\n\n", True)
        ]


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.csv", 'Report\n\nid; Text \n1;"a\r\nb ""c"""\n;\n\n2;\n', {}, ['a b "c"', "", ""]),
        ("a.csv", 'sep=,\ntext\n"a, b"\n""\n5" disk', {}, ["a, b", "", '5" disk']),
        ("a.csv", "text,label\na,1\n,\ntext,label\nb,2\n", {}, ["a", "", "text", "b"]),
        ("a.csv", "text\na\n\nb\n", {}, ["a", "", "b"]),
        ("a.dat", "id\tbody\n1\ta, b\n", {"field": "body"}, ["a, b"]),
        ("a.tsv", 'id\ttext\n1\t"Hi" she said\n', {"format": "tsv-unquoted"}, ['"Hi" she said']),
        ("a.jsonl", '\n{"TEXT": "a\\nb"}\n\n{"text": null}', {}, ["a b", ""]),
        ("a.txt", "<unk> a\n\n \n[b]\n{c}", {}, ["<unk> a", "", " ", "[b]", "{c}"]),
        ("a.txt", "a text, or two\n", {}, ["a text, or two"]),
        ("a.xml", "<a>b</a>", {"format": "lines"}, ["<a>b</a>"]),
        ("a.txt", "a\r\nb\n", {"format": "files"}, ["a b"]),
        ("a.txt", "", {"format": "files"}, [""]),
        ("a.csv", "", {}, []),
        (
            "a.xml",
            format_dump(['<page><ns>0</ns><revision><text bytes="9"/></revision></page>', format_page("b")]),
            {},
            ["", "b"],
        ),
        ("a.txt", "a\0b", {}, ["a\0b"]),
        ("wiki_00", '<doc id="1" url="u" title="A"> \nA \n\nb \n</doc> \n', {}, ["b"]),
    ],
)
def test_corpus_reads_format_variants(tmp_path, name, content, options, expected):
    assert read_partitions(write_content(tmp_path / name, content), **options).texts == expected


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", '<?xml version="1.0"?>\n<feed>', {}, "looks like markup"),
        ("a.txt", "<!DOCTYPE html>", {}, "looks like markup"),
        ("a", "<DOC>\n<DOCNO>1", {}, "looks like markup"),
        ("a.html", "Hello <b>you</b>", {}, "looks like markup"),
        ("a.txt", "['a', 'b']\n", {}, "JSON Lines"),
        ("a.zip", b"PK\3\4\x14\0\0\0", {}, "Unpack"),
        ("a.txt", "river".encode("utf-16-le"), {}, "--encoding utf-16-le"),
        ("a.txt", "river".encode("utf-16-le"), {"encoding": "utf-16"}, "--encoding utf-16-le"),
        ("a.txt.gz", "river", {}, "corrupt"),
        ("a.csv", "kind,body\ntext,river\n", {}, "no column 'text'.*'kind', 'body'"),
        ("a.csv", "text,text\na,b\n", {}, "several columns"),
        ("a.tsv", 'id\ttext\n1\t"Hi" she said\n', {"format": "tsv"}, "line 2.*tsv-unquoted"),
        ("a.csv", 'id,text\n1,a\n2,"b\n3,c\n', {}, "line 3.*quotes.*over 2 lines"),
        ("a.jsonl", '{"body": "a"}', {}, "line 1.*no field 'text'.*'body'"),
        ("a.jsonl", '{"text": "\\ud83d"}', {}, "lone surrogate"),
        pytest.param("a.jsonl", '{"text": ' + "[" * 100_000, {}, "nested too deeply", id="deep"),
        ("a.xml", format_dump([format_page("a")])[:-13], {}, "truncated"),
        ("a.xml", format_dump([format_page("a")])[:-12], {}, "truncated"),
        ("a.xml", format_dump([format_page("a")])[:-30], {}, "truncated"),
        ("a.txt", "a", {"format": "mediawiki"}, "not a MediaWiki dump"),
        ("a.txt", "a", {"format": "lines", "field": "x"}, "no fields"),
        ("a.txt", "a", {"format": "jsonll"}, "Did you mean 'jsonl'"),
        ("a.txt", "a", {"encoding": "hex"}, "Unknown encoding"),
    ],
)
def test_corpus_rejects_invalid_file(tmp_path, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read_partitions(write_content(tmp_path / name, content), **options)


@pytest.mark.slow
@pytest.mark.parametrize("compression", ["", ".gz"])
@pytest.mark.parametrize("partition_bytes", [None, 2000])
@pytest.mark.parametrize("name", WRITERS)
def test_bad_record_is_reported_by_line_or_skipped(tmp_path, name, partition_bytes, compression):
    content = WRITERS[name](TEXTS).encode()
    line = content[: content.index(b"doc 100")].count(b"\n") + 1
    path = tmp_path / (name + compression)
    with xopen(path, "wb", threads=0) as file:
        file.write(content.replace(b"doc 100", b"doc \xff"))
    with pytest.raises(InputError, match=f"{path.name}, line {line}: .*--skip-bad"):
        read_partitions(path, partition_bytes, skip_bad=False)
    result = read_partitions(path, partition_bytes, skip_bad=True)
    assert result.texts == [*TEXTS[:100], "", *TEXTS[101:]]
    assert result.skipped.count == 1
    assert f"line {line}:" in result.skipped.examples[0]


@pytest.mark.parametrize("name", ["objects.jsonl", "table.csv", "dump.xml"])
@pytest.mark.slow
def test_oversized_record_is_skipped(tmp_path, name):
    path = write_content(tmp_path / name, WRITERS[name](["first", "abcdefg " * (MAX_RECORD_BYTES // 8), "last"]))
    result = read_partitions(path, skip_bad=True)
    assert (result.texts, result.skipped.count) == (["first", "", "last"], 1)
    assert "limit of 32 MiB" in result.skipped.examples[0]


@pytest.mark.parametrize("seed", range(20))
def test_csv_reader_is_independent_of_chunk_size(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    texts = {b"river lake": "river lake", b'"two\nlines, ""x"""': 'two lines, "x"', b'"a\n\n\nb"': "a   b", b"": ""}
    error_line_offsets = {b"bad \xff": 0, b'"x\ny \xfe\nz"': 1, b"three,cells": 0, b'"a\nb"c': 0}
    content = b"id,text\n" + b"1,some text\n" * 30
    expected = ["some text"] * 30
    limit = rng.choice([None, 70])
    lines = []
    for cell in rng.choices([*texts] * 8 + [*error_line_offsets], k=100):
        if sum(map(bool, expected)) != limit:
            expected += [texts.get(cell, "")]
            lines += [content.count(b"\n") + 1 + error_line_offsets[cell]] if cell in error_line_offsets else []
        content += b"1,%b\n" % cell
    monkeypatch.setattr(streams, "BLOCK_BYTES", rng.randrange(100, 200))
    path = write_content(tmp_path / "t.csv", content)
    skipped = SkippedRecords()
    assert read_texts(Corpus(path, skip_bad=True, limit=limit), skipped) == expected
    assert skipped.count == len(lines)
    assert [int(re.search(r"line (\d+):", each)[1]) for each in skipped.examples] == lines[:5]


@pytest.mark.slow
def test_oversized_multiline_row_is_skipped_whole(tmp_path):
    half = "abcdefg " * (MAX_RECORD_BYTES // 15)
    path = write_content(tmp_path / "t.csv", f'id,text\n1,first\n2,"{half}\nand, {half}"\n3,last\n')
    result = read_partitions(path, skip_bad=True)
    assert (result.texts, result.skipped.count) == (["first", "", "last"], 1)


@pytest.mark.parametrize("source", ["unquoted", "limited", "tokens"])
def test_batched_records_respect_partition_size(tmp_path, source):
    texts = [f"text number {number}" for number in range(1000)]
    table = write_content(tmp_path / "t.csv", "\n".join(["id,text", *(f"1,{text}" for text in texts)]))
    documents = [*map(str.split, texts)] if source == "tokens" else table
    corpus = Corpus(documents, limit=1000 if source == "limited" else None)
    blocks = [
        block
        for partition in corpus.iter_partitions(tmp_path / "spool", 2, 200)
        for block in partition.iter_blocks(SkippedRecords())
        if block.data
    ]
    assert b"".join(block.data for block in blocks).decode().splitlines() == texts
    assert {block.is_tokenized for block in blocks} == {source == "tokens"}
    # A file's partitions may be a quarter larger than asked for, and each ends with a whole record.
    assert max(len(block.data) for block in blocks) <= 250 + len(texts[-1])


def test_corpus_import_loads_no_heavy_library():
    code = (
        "import sys; from index_builder.corpus import Corpus; print({'numpy', 'xopen', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
