"""Corpora from a server, and the first documents of any corpus."""

import bz2
import datetime
import gzip
import hashlib
import io
import itertools
import json
import lzma
import random
import shutil
import socket
import time
import types

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import palmettopy
from index_builder.corpus import Corpus
from index_builder.utils import download
from index_builder.utils.download import DownloadError

from ..file_server import run_file_server
from .support import format_dump, format_page, generate_documents, read_partitions, read_texts

TEXTS = generate_documents(2000)
LINES = "".join(f"{text}\n" for text in TEXTS).encode()
THIS_MONTH = datetime.datetime.now(datetime.UTC).date().replace(day=1)
LAST_MONTH = (THIS_MONTH - datetime.timedelta(days=1)).replace(day=1)
PERSISTENT_FAILURE = ["drop"] * (len(download.RETRY_DELAYS) + 1)


@pytest.fixture
def server(monkeypatch):
    with run_file_server(monkeypatch) as server:
        server.files["/c.txt"] = LINES
        server.corpus = f"{server.url}/c.txt"
        yield server


@pytest.fixture(scope="module")
def large_corpus():
    """10 MB in 1,000 lines, which is more than a build reads ahead."""
    rng = random.Random(0)
    return b"".join(b"%b needle\n" % rng.randbytes(2).hex().encode().ljust(10_000, b".") for _ in range(1000))


def build_parquet():
    pq.write_table(pa.table({"text": TEXTS}), file := io.BytesIO(), row_group_size=300)
    return file.getvalue()


def publish_export(server, wiki, month, parts, complete=True):
    directory = f"/other/mediawiki_content_current/{wiki}/{month}/xml/bzip2"
    names = [f"{wiki}-{month}-{pages}.xml.bz2" for pages in parts]
    for name, texts in zip(names, parts.values(), strict=True):
        pages = [format_page("talk", namespace=1), *map(format_page, texts)]
        server.files[f"{directory}/{name}"] = bz2.compress(format_dump(pages).encode())
    if complete:
        lines = (
            f"{hashlib.sha256(server.files[f'{directory}/{name}']).hexdigest()}  {name}\n" for name in sorted(names)
        )
        server.files[f"{directory}/SHA256SUMS"] = "".join(lines).encode()
    return [f"{server.url}{directory}/{name}" for name in names]


def read_manifest(index):
    return json.loads((index.path / "manifest.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("missing_feature", ["nothing", "has_ranges", "has_etags", "has_lengths"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("c.txt", LINES), ("c.gz", gzip.compress(LINES)), ("c.xz", lzma.compress(LINES)), ("c", bz2.compress(LINES, 1))],
    ids=["plain", "gzip", "xz", "bzip2"],
)
def test_download_recovers_from_transient_failures(server, name, content, missing_feature):
    server.files[f"/{name}"] = content
    setattr(server, missing_feature, False)
    server.failures = ["drop", (503, {}), 0, len(content) // 2, (429, {"Retry-After": "7"})]
    assert read_url(f"{server.url}/{name}") == TEXTS
    assert server.retry_delays[:2] == [1, 2]
    assert server.retry_delays[-1] >= 7


def read_url(url, **options):
    corpus = Corpus(url, **options)
    return read_texts(corpus)


@pytest.mark.parametrize("kind", ["lines", "chunked", "parquet", "table"])
def test_build_index_partitions_download(server, kind, tmp_path):
    server.has_lengths = kind != "chunked"
    table = "\n".join(["id,text", *('1,"{}"'.format(text.replace('"', '""')) for text in TEXTS)]).encode()
    server.files["/c.txt"] = {"parquet": build_parquet(), "table": table}.get(kind, LINES)
    (tmp_path / "own.txt").write_text("one more\n")
    index = palmettopy.build_index([server.corpus, tmp_path / "own.txt"], tmp_path / "idx", shard_size=100_000, jobs=1)
    assert len(index.store.segments) > 3
    lengths = [length for segment in index.store.segments for length in segment.lengths]
    assert lengths == [*map(len, index.tokenize(TEXTS)), 2]
    assert (server.starts, sorted(path.name for path in tmp_path.iterdir())) == ([0], ["idx", "own.txt"])


@pytest.mark.slow
def test_indexing_continues_during_the_download(server, large_corpus, tmp_path):
    finished = []

    def wait_for_a_shard():
        deadline = time.monotonic() + 60
        while not finished and time.monotonic() < deadline:
            finished.extend(tmp_path.glob("**/finished/*.json"))
            time.sleep(0.01)

    server.files["/c.txt"] = large_corpus * 2
    server.failures = [wait_for_a_shard]
    assert palmettopy.build_index(server.corpus, tmp_path / "idx", shard_size="2MB", jobs=2).documents == 2000
    assert finished
    assert server.starts == [0]


def test_worker_downloads_rest_of_long_line(server, large_corpus, tmp_path):
    server.files["/c.txt"] = large_corpus.replace(b"\n", b" ") + b"\nlast\n"
    assert read_partitions(server.corpus, 1_000_000, download_directory=tmp_path).texts == [
        large_corpus.replace(b"\n", b" ").decode(),
        "last",
    ]
    assert len(server.starts) > 1


@pytest.mark.parametrize("event", ["nothing", "new file", "has_ranges", "has_etags"])
@pytest.mark.parametrize("limit", [None, 990])
@pytest.mark.slow
def test_interrupted_build_reuses_only_valid_data(server, large_corpus, event, limit, tmp_path):
    server.files["/c.txt"] = large_corpus
    server.failures = [8 << 20, *PERSISTENT_FAILURE]
    setattr(server, event, False)
    options = {"shard_size": "1MB", "jobs": 1, "limit": limit}
    with pytest.raises(DownloadError, match="connection failed") as raised:
        palmettopy.build_index(server.corpus, tmp_path / "idx", **options)
    assert ("resumes after the 8.39MB" in str(raised.value)) == server.has_etags
    assert server.retry_delays == list(download.RETRY_DELAYS)

    server.starts.clear()
    word = "thread" if event in ("new file", "has_etags") else "needle"
    server.files["/c.txt"] = large_corpus.replace(b"needle", word.encode())
    index = palmettopy.build_index(server.corpus, tmp_path / "idx", **options)
    assert index.documents == index.counts([word]).matrix.item() == (limit or 1000)
    assert (index.reused_shards > 2) == (word == "needle")
    assert server.starts[-1] == ((8 << 20) - 1 if event == "nothing" else 0)


def replace_file_during_download(server, content):
    def replace_file():
        server.files["/c.txt"] = content
        raise ConnectionError

    server.failures = [replace_file]


@pytest.mark.parametrize(("has_etags", "limit"), [(True, None), (False, 1999)])
def test_download_rejects_file_modified_during_read(server, has_etags, limit):
    server.has_etags = has_etags
    replace_file_during_download(server, LINES.upper())
    with pytest.raises(DownloadError, match="changed on the server"):
        read_url(server.corpus, limit=limit)


@pytest.mark.parametrize("has_lengths", [True, False])
@pytest.mark.parametrize("content", [LINES.upper(), LINES.upper() * 2, b"short\n"], ids=["same", "longer", "shorter"])
def test_retry_without_a_validator_restarts(server, content, has_lengths):
    server.has_etags = False
    server.has_lengths = has_lengths
    replace_file_during_download(server, content)
    assert read_url(server.corpus) == content.decode().splitlines()
    assert server.starts == [0, 0]


def test_limited_retry_without_a_validator_continues_on_equal_content(server):
    server.has_etags = False
    server.failures = [len(LINES) // 2]
    assert read_url(server.corpus, limit=1999) == TEXTS[:1999]
    assert server.starts == [0, 0]


def test_download_fails_after_repeated_restarts(server):
    server.has_etags = False
    server.failures = [70_000, 140_000] * 20
    with pytest.raises(DownloadError, match="Try again later"):
        read_url(server.corpus)


@pytest.mark.parametrize("limit", [None, 1])
def test_dump_must_match_sha256sums(server, tmp_path, monkeypatch, limit):
    monkeypatch.setattr("tests.file_server.compute_etag", lambda _: '"constant"')
    [url] = publish_export(server, "simplewiki", THIS_MONTH, {"p1p9": ["river"]})
    path = url.removeprefix(server.url)
    original = server.files[path]
    server.files[path] = bz2.compress(format_dump([format_page("altered")]).encode())
    with pytest.raises(DownloadError, match="is corrupt: its SHA-256 is"):
        palmettopy.build_index("wikipedia:simple", tmp_path / "idx", limit=limit)
    server.files[path] = original
    assert (
        palmettopy.build_index("wikipedia:simple", tmp_path / "idx", limit=limit).counts(["river"]).matrix.item() == 1
    )


def test_contact_is_percent_encoded(server, monkeypatch):
    monkeypatch.setenv("PALMETTO_CONTACT", "Łukasz\n<l@example.org>")
    assert read_url(server.corpus) == TEXTS
    assert "%C5%81ukasz%0A<l@example.org>" in server.headers[0]["User-Agent"]


@pytest.mark.parametrize(("code", "wiki"), [("gsw", "als"), ("sgs", "bat_smg"), ("vro", "fiu_vro"), ("rup", "roa_rup")])
def test_wikipedia_address_accepts_language_aliases(server, code, wiki):
    publish_export(server, f"{wiki}wiki", THIS_MONTH, {"p1p9": ["one"]})
    assert read_url(f"wikipedia:{code}") == ["one"]


def test_shan_is_unspaced():
    assert Corpus("wikipedia:shn").is_unspaced


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((404, {}), "404 Not Found. Check the address"),
        ((403, {}), "set PALMETTO_CONTACT"),
        ((401, {}), "401 Unauthorized"),
        ((429, {"Retry-After": "86400"}), "delay of .* set PALMETTO_CONTACT.* Try again later"),
    ],
)
def test_permanent_errors_are_not_retried(server, failure, message, tmp_path):
    server.failures = [failure]
    with pytest.raises(DownloadError, match=message):
        palmettopy.build_index(server.corpus, tmp_path / "idx")
    assert (server.retry_delays, list(tmp_path.iterdir())) == ([], [])


def test_refused_connection_is_not_retried(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(DownloadError, match=r"connection failed \(.*refused.*Check the address"):
            read_url(f"http://127.0.0.1:{unused.getsockname()[1]}/c.txt")
    assert server.retry_delays == []


def test_download_checks_disk_space_unless_limited(server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=1000))
    with pytest.raises(DownloadError, match=r"needs .* free.*--limit"):
        read_url(server.corpus)
    assert read_url(server.corpus, limit=2) == TEXTS[:2]


def test_manifest_omits_url_credentials(server, tmp_path):
    index = palmettopy.build_index(server.corpus.replace("//", "//me:secret@") + "?token=secret", tmp_path / "idx")
    (origin,) = read_manifest(index)["origins"]
    assert origin["sources"] == origin["downloads"] == [server.corpus]
    assert index.score([["a", "b"]], "npmi", warn=False).to_dict()["index_sources"] == server.corpus
    assert "Authorization" in server.headers[0]


@pytest.mark.slow
def test_wikipedia_address_selects_newest_complete_export(server, palmetto, tmp_path):
    publish_export(server, "simplewiki", THIS_MONTH, {"p1p9": ["unfinished"]}, complete=False)
    urls = publish_export(
        server, "simplewiki", LAST_MONTH, {"p2p9": ["one", "two"], "p10p99": ["three"], "p100p200": ["x"]}
    )
    assert read_url("wikipedia:simple") == ["one", "two", "three", "x"]

    arguments = "index", "wikipedia:Simple", "-o", "idx", "--limit", "3", "--url", f"{server.url}/"
    run = palmetto(*arguments, env={"PALMETTO_CONTACT": "me@example.org", "PALMETTO_WIKIPEDIA_URL": "unused"})
    assert "3 documents" in run.stderr
    (recorded,) = read_manifest(palmettopy.open_index(tmp_path / "idx"))["origins"]
    assert (recorded["sources"], recorded["downloads"], recorded["limit"]) == (["wikipedia:Simple"], urls[:2], 3)
    source = f"wikipedia:Simple, the first 3 documents, downloaded from {urls[0]} and 1 more"
    assert source in palmetto("info", "idx").stdout
    client, about = server.headers[-1]["User-Agent"].split(" (")
    assert (client.partition("/")[0], "me@example.org) python-requests/" in about) == ("palmettopy", True)


def test_wikipedia_address_falls_back_to_legacy_dump(server):
    name = "/be_x_oldwiki/latest/be_x_oldwiki-latest-pages-articles-multistream.xml.bz2"
    server.files[name] = bz2.compress(format_dump([format_page("рака")]).encode())
    assert read_url("wikipedia:be-tarask") == ["рака"]


@pytest.mark.slow
def test_chinese_wikipedia_chooses_its_tokenizer(server, palmetto, tmp_path):
    publish_export(server, "zhwiki", THIS_MONTH, {"p1p9": ["河流和湖泊都在山下"]})
    assert palmetto("index", "wikipedia:zh", "-o", "idx").returncode == 0
    assert palmettopy.open_index(tmp_path / "idx").counts(["湖泊"]).matrix.item() == 1
    assert "--tokenizer icu" in palmetto("index", "wikipedia:zh", "-o", "other", "--tokenizer", "unicode").stderr


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ("wikipedia:english", {}, "give the language's code"),
        ("wikipedia:", {}, "give the language's code"),
        ("wikipedia:../x", {}, "give the language's code"),
        ("wikipedia:xx", {}, "no export of xxwiki.*Check the language's code"),
        ("wikipedia:en", {"mirror": "/data"}, "not an http or https address"),
        (["some text"], {"mirror": "http://127.0.0.1/"}, "names a mirror for wikipedia:LANG"),
        ("ftp://127.0.0.1/c.txt", {}, "Only http and https"),
        ("http://", {}, "Check the address"),
        (["some text"], {"limit": 0}, "1 or more"),
    ],
)
def test_corpus_rejects_invalid_address(server, corpus, options, message):
    with pytest.raises(palmettopy.PalmettoError, match=message):
        read_url(corpus, **options)


@pytest.mark.parametrize("other", ["a tweet", "word"])
def test_address_among_texts_is_text(server, other):
    assert read_url([f"{server.url}/page", other]) == [f"{server.url}/page", other]
    assert server.headers == []


def test_limit_downloads_little_more_than_it_needs(server, large_corpus, tmp_path):
    server.files["/c.txt"] = large_corpus * 5
    assert palmettopy.build_index(server.corpus, tmp_path / "idx", limit=10).documents == 10
    assert server.sent_bytes < len(large_corpus)


@pytest.mark.parametrize("limit", [1, 2, 3, 4, 5, 99])
@pytest.mark.parametrize("tokenizer", ["unicode", "palmetto"])
def test_limit_counts_documents_like_index(limit, tokenizer, tmp_path):
    (tmp_path / "a.txt").write_text("\n a\n\u3000\n\n...\n", "utf-8")
    (tmp_path / "b.jsonl").write_text('{"text": null}\n{"text": []}\n{"text": ["b", "c"]}\n{"text": "d"}\n')
    files = sorted(tmp_path.iterdir())
    complete = palmettopy.build_index(files, tmp_path / "whole", tokenizer=tokenizer)
    first = palmettopy.build_index(files, tmp_path / "first", tokenizer=tokenizer, limit=limit)
    assert first.store.segments[0].lengths.tolist() == complete.store.segments[0].lengths.tolist()[:limit]


def test_limit_stops_reading(tmp_path):
    (tmp_path / "c.txt").write_bytes(b"long " * 600_000 + b"\nshort\n\xff\n")
    assert palmettopy.build_index(tmp_path / "c.txt", tmp_path / "file", limit=2).terms == 600_001
    assert (
        palmettopy.build_index(itertools.repeat("a b"), tmp_path / "endless", limit=5000, shard_size=5000, jobs=1).terms
        == 10_000
    )
