"""An index by URL gives the local scores or a clear error, whatever the server and the cache do."""

import base64
import contextlib
import json
import os
import pickle
import random
import shutil
import socket
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

import palmettopy
from index_builder.stores.native.shard import Shard
from index_builder.stores.page_checksums import PAGE_SIZE
from index_builder.stores.protocol import PackedTerms
from index_builder.stores.stored_documents import StoredDocuments
from index_builder.utils.remote_path import RemotePath
from palmettopy.palmetto import Palmetto

from ..file_server import run_file_server
from ..reference import CONFORMANCE, DATA, SHARED, needs_shared
from ..waiting import wait_until

TOPICS = [["river", "lake", "water"], ["game", "team", "coach"]]
MEASURES = ["npmi", "c_v", "umass"]


def compute_scores(index, topics=TOPICS, measures=MEASURES):
    """Return each measure's scores as bytes, which compare exactly, including NaN."""
    return [values.tobytes() for values in index.score(topics, measures, warn=False).values()]


def publish_index(server, directory, name="corpus.idx"):
    """Replace the index `name` on the server with the one in `directory`, and return its URL."""
    server.files = {path: content for path, content in server.files.items() if not path.startswith(f"/{name}/")}
    server.files |= {f"/{name}/{path.name}": path.read_bytes() for path in directory.iterdir()}
    return f"{server.url}/{name}"


def list_shard_keys(server):
    return [path for path in server.files if path.endswith(".shard")]


def count_cached_bytes(cache_directory):
    return sum(512 * path.stat().st_blocks for path in cache_directory.iterdir())


def add_secrets(url):
    return url.replace("://", "://me:secret@") + "?signature=secret"


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    """Give this process an empty cache of pages, but keep the compiled kernels."""
    monkeypatch.setattr("index_builder.stores.range_cache.get_cache_directory", lambda: tmp_path / "cache")
    monkeypatch.setattr("index_builder.utils.range_requests.sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache" / "remote"


@pytest.fixture
def server(monkeypatch):
    with run_file_server(monkeypatch) as file_server:
        yield file_server


@pytest.fixture
def url(server, conformance_index):
    return publish_index(server, conformance_index.path)


@pytest.fixture(scope="module")
def expected(conformance_index):
    return compute_scores(conformance_index)


@pytest.fixture(scope="module")
def large_index(tmp_path_factory):
    """A merged index of 60,000 random terms, whose dictionary was written in several ranges."""
    directory = tmp_path_factory.mktemp("large")
    rng = random.Random(0)
    texts = [" ".join(f"w{rng.randrange(10**9):x}" for _ in range(100)) for _ in range(600)]
    built = palmettopy.build_index(texts, directory / "built.idx", jobs=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("index_builder.indexer.budget._MAX_RANGE_BYTES", 300_000)
        return palmettopy.merge_indexes([built.path], directory / "merged.idx")


def test_remote_index_scores_as_the_local_one(url, conformance_index):
    index = palmettopy.open_index(url)
    topics = CONFORMANCE / "topics.txt"
    assert compute_scores(index, topics, None) == compute_scores(conformance_index, topics, None)
    assert index.vocabulary().words == conformance_index.vocabulary().words
    assert index.info() == conformance_index.info() | {"path": url}


@pytest.mark.parametrize("suffix", ["/", "/manifest.json"])
def test_open_index_accepts_other_spellings_of_the_url(suffix, url):
    assert str(palmettopy.open_index(url + suffix).path) == url


@pytest.mark.parametrize("has_term_index", [True, False])
def test_remote_look_up_equals_the_local_one(has_term_index, server, large_index, cache_directory):
    """Each term is looked up with an empty cache, so a page that was not requested is a hole."""
    (local,) = large_index.store.segments
    terms = [term for batch in local.iter_terms() for term in batch]
    path = RemotePath(publish_index(server, large_index.path)) / local.file.path.name
    entry = {key: value for key, value in local.entry.items() if has_term_index or key != "term_indexes"}
    indexed_terms = local._term_index._terms_by_section[0]
    ranks = [terms.index(term) + step for term in random.Random(0).sample(indexed_terms, 4) for step in (-1, 0, 1)]
    for term in [b"", terms[0], terms[-1], terms[-1] + b"z", terms[999] + b"z", *(terms[rank] for rank in ranks)]:
        shutil.rmtree(cache_directory, ignore_errors=True)
        cursor = Shard(path, entry).open_cursor(PackedTerms.from_terms([term]), True)
        assert bool(cursor.posting_counts[0]) == (term in terms)
    assert Shard(path, entry).open_cursor(PackedTerms.from_terms(terms), True).posting_counts.sum() == 60_000
    assert not len(Shard(path, entry).open_cursor(PackedTerms.from_terms([]), True).posting_counts)


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_remote_index_of_an_old_format_opens(version, server):
    local = palmettopy.open_index(DATA / version / "native")
    remote = palmettopy.open_index(publish_index(server, local.path))
    words = ["river", "lake", "河流"]
    assert remote.counts(words).matrix.tolist() == local.counts(words).matrix.tolist()
    assert remote.counts(words).matrix.any()


def test_remote_attachments_are_read_and_merged(server, tmp_path):
    texts = [f"river lake number{number}" for number in range(5000)]
    local = palmettopy.build_index(texts, tmp_path / "texts.idx", store_text=True, jobs=1)
    remote = palmettopy.open_index(publish_index(server, local.path))
    assert remote.info()["bytes"] == local.info()["bytes"]
    assert StoredDocuments(remote.store).read_document(4321).text == texts[4321]
    copy = palmettopy.merge_indexes(remote.path, tmp_path / "copy.idx")
    copy.verify()
    assert StoredDocuments(copy.store).read_document(7).text == texts[7]


@needs_shared
@pytest.mark.slow
def test_one_wikipedia_topic_stays_within_the_transfer_budget(server, wikipedia_index, tmp_path):
    merged = palmettopy.merge_indexes([wikipedia_index.path], tmp_path / "merged.idx")
    topics = [(SHARED / "wikipedia" / "topics.txt").read_text("utf-8").splitlines()[0].split()]
    remote = palmettopy.open_index(publish_index(server, merged.path))
    assert compute_scores(remote, topics, None) == compute_scores(merged, topics, None)
    assert len(server.headers) <= 60
    assert server.sent_bytes <= 4_000_000


def test_cache_serves_a_later_opening(server, url, expected):
    compute_scores(palmettopy.open_index(url))
    server.headers.clear()
    assert compute_scores(palmettopy.open_index(url)) == expected
    assert [headers["Range"] for headers in server.headers] == [None]


@pytest.mark.parametrize("damage", ["torn pages", "truncated", "deleted"])
def test_cache_recovers_from_damage(damage, url, expected, cache_directory):
    """A killed writer leaves a short file or a partly written page."""
    with palmettopy.open_index(url) as index:
        compute_scores(index)
    for path in cache_directory.iterdir():
        data = bytearray(path.read_bytes())
        data[100::PAGE_SIZE] = b"\x55" * len(data[100::PAGE_SIZE])
        path.write_bytes(data if damage == "torn pages" else data[:5000])
        if damage == "deleted":
            path.unlink()
    assert compute_scores(palmettopy.open_index(url)) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot delete an open file")
def test_cache_evicts_down_to_its_limit_under_open_readers(server, large_index, cache_directory, monkeypatch):
    monkeypatch.setenv("PALMETTO_REMOTE_CACHE_MB", "1")
    words = large_index.vocabulary().words
    indexes = [palmettopy.open_index(publish_index(server, large_index.path, name)) for name in "abc"]
    for index in indexes:
        assert index.vocabulary().words == words
        assert 0 < count_cached_bytes(cache_directory) <= 1_000_000
    assert len(list(cache_directory.iterdir())) < len(indexes)
    for index in indexes:
        assert compute_scores(index, [words[:3]]) == compute_scores(large_index, [words[:3]])


def test_cache_falls_back_to_a_temporary_file(url, expected, cache_directory):
    cache_directory.parent.write_text("not a directory")
    assert compute_scores(palmettopy.open_index(url)) == expected


def test_cache_reports_a_full_disk(url, monkeypatch):
    def fail_write(*_):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr("index_builder.stores.range_cache._write_at", fail_write)
    with pytest.raises(palmettopy.PalmettoError, match=r"No space left.*PALMETTO_CACHE_DIR"):
        palmettopy.open_index(url)


def test_cache_rejects_an_invalid_limit(url, monkeypatch):
    monkeypatch.setenv("PALMETTO_REMOTE_CACHE_MB", "lots")
    with pytest.raises(palmettopy.InputError, match="PALMETTO_REMOTE_CACHE_MB"):
        palmettopy.open_index(url)


def test_cache_is_shared_by_concurrent_readers(url, expected):
    shared = palmettopy.open_index(url)
    with ThreadPoolExecutor(6) as executor:
        indexes = [shared] * 3 + list(executor.map(palmettopy.open_index, [url] * 3))
        assert list(executor.map(compute_scores, indexes)) == [expected] * 6


@pytest.mark.slow
def test_cache_survives_a_killed_process(server, large_index, palmetto):
    """The process is killed in the middle of a response, with earlier pages already in the cache."""
    # A new name, because the commands share their cache with earlier test runs.
    url = publish_index(server, large_index.path, os.urandom(8).hex())
    is_killed = threading.Event()

    def kill_reader():
        process.kill()
        is_killed.set()

    # Only a large response, which is the dictionary's, calls the function.
    server.failures = [kill_reader] * 100
    process = subprocess.Popen([sys.executable, "-m", "palmettopy", "vocabulary", url], stdout=subprocess.DEVNULL)
    process.wait()
    assert is_killed.wait(60)
    server.failures = []
    assert palmetto("vocabulary", url).stdout == palmetto("vocabulary", large_index.path).stdout != ""


@pytest.mark.parametrize("failure", ["drop", 100, (503, {"Content-Length": 0})])
def test_request_is_retried_and_then_fails_clearly(failure, server, url, expected):
    index = palmettopy.open_index(url)
    server.failures = [failure] * 1000
    with pytest.raises(palmettopy.BadIndexError, match=r"Cannot read .*\.shard: .*try again"):
        compute_scores(index)
    server.failures = [failure] * 3
    assert compute_scores(index) == expected


def test_server_without_ranges_is_refused(server, url):
    server.has_ranges = False
    with pytest.raises(palmettopy.BadIndexError, match="does not support range requests"):
        palmettopy.open_index(url)


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize(
    "change",
    [lambda data: data[1:] + b"\0", lambda data: data[:100], lambda data: None],
    ids=["shifted", "cut", "gone"],
)
def test_file_that_changes_on_the_server_is_detected(change, is_open, server, url):
    index = palmettopy.open_index(url) if is_open else None
    server.files |= {key: change(server.files[key]) for key in list_shard_keys(server)}
    with pytest.raises(palmettopy.BadIndexError, match="changed on the server"):
        compute_scores(index or palmettopy.open_index(url))


def test_replaced_index_never_mixes_with_cached_pages(server, url, expected, tmp_path):
    old_index = palmettopy.open_index(url)
    compute_scores(old_index)
    replacement = palmettopy.build_index(["river lake game", "water team coach lake"] * 9, tmp_path / "new.idx")
    publish_index(server, replacement.path)
    assert compute_scores(palmettopy.open_index(url)) == compute_scores(replacement) != expected
    assert compute_scores(old_index) == expected
    with pytest.raises(palmettopy.BadIndexError, match="another index"):
        pickle.loads(pickle.dumps(old_index))


def test_verify_reads_the_server_and_not_the_cache(server, url):
    index = palmettopy.open_index(url)
    compute_scores(index)
    index.verify()
    key = list_shard_keys(server)[0]
    server.files[key] = bytes([server.files[key][0] ^ 1]) + server.files[key][1:]
    with pytest.raises(palmettopy.BadIndexError, match="fails a checksum"):
        index.verify()


def test_closed_remote_index_refuses_queries(url):
    with palmettopy.open_index(url) as index:
        pass
    with pytest.raises(palmettopy.BadIndexError, match="closed"):
        compute_scores(index)


@pytest.mark.parametrize("directory", [DATA / "format-1" / "whoosh", CONFORMANCE / "lucene" / "exact"])
def test_remote_whoosh_or_lucene_index_gets_a_hint(directory, server):
    with pytest.raises(palmettopy.PalmettoError, match="palmetto merge"):
        palmettopy.open_index(publish_index(server, directory))


def test_credentials_are_sent_but_never_shown(server, url, expected, tmp_path, cache_directory):
    index = palmettopy.open_index(add_secrets(url))
    assert compute_scores(pickle.loads(pickle.dumps(index))) == expected
    assert all(headers["Authorization"] for headers in server.headers)
    merged = palmettopy.merge_indexes(index.path, tmp_path / "copy.idx")
    assert compute_scores(merged) == expected
    shown = [index, index.path, index.info(), index.score(TOPICS).to_dict(), list(cache_directory.iterdir())]
    assert "secret" not in repr(shown) + (merged.path / "manifest.json").read_text()


@pytest.mark.parametrize("failure", ["drop", (403, {"Content-Length": 0}), (404, {"Content-Length": 0}), "bad port"])
def test_errors_show_no_credentials(failure, server, url):
    server.failures = [failure] * 10
    location = add_secrets("http://127.0.0.1:port/corpus.idx" if failure == "bad port" else url)
    with pytest.raises(palmettopy.PalmettoError, match=r"corpus\.idx") as caught:
        palmettopy.open_index(location)
    assert "secret" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("user", ["", "token@", "me:secret@", "me:sec/ret@", "me:se?c#ret@", "me:sec@ret@"])
@pytest.mark.parametrize("location", ["host/a.idx", "host:80/a@main/a.idx", "[::1]:80/a@b"])
def test_remote_path_prints_without_secrets(user, location):
    assert str(RemotePath(f"https://{user}{location}?sig=secret")) == f"https://{location}"


@pytest.mark.parametrize("password", ["sec#ret", "sec?ret", "sec/ret"])
def test_password_with_url_delimiter_is_sent(password, server, url, expected):
    index = palmettopy.open_index(url.replace("://", f"://me:{password}@"))
    assert compute_scores(index) == expected
    assert str(index.path) == url
    token = base64.b64encode(f"me:{password}".encode()).decode()
    assert {headers["Authorization"] for headers in server.headers} == {f"Basic {token}"}


@pytest.mark.slow
def test_url_given_as_a_file_shows_no_credentials(url, conformance_index, palmetto):
    for arguments in (["score", "topics.txt"], ["related", conformance_index.path, "river", "--among"]):
        run = palmetto(*arguments, add_secrets(url))
        assert url in run.stderr
        assert "secret" not in run.stderr


def test_client_takes_a_signed_url_only_of_the_manifest(url, conformance_index):
    client = Palmetto(add_secrets(f"{url}/manifest.json"))
    assert client.get_coherence(TOPICS[0]) == Palmetto(conformance_index.path).get_coherence(TOPICS[0])
    with pytest.raises(palmettopy.InputError, match=r"manifest\.json") as caught:
        Palmetto(add_secrets(url))
    assert "secret" not in f"{client!r} {caught.value}"


def test_remote_path_keeps_the_query_for_its_files():
    path = RemotePath("https://host/a/b.idx/?sig=x/y") / "manifest.json"
    assert path.url == "https://host/a/b.idx/manifest.json?sig=x/y"
    assert path.parent.url == "https://host/a/b.idx?sig=x/y"


@pytest.mark.parametrize("append", [True, False])
def test_build_refuses_a_url_as_its_destination(append, url):
    with pytest.raises(palmettopy.InputError, match="Cannot write to the URL"):
        palmettopy.build_index(["river lake"], url, append=append)


def test_python_interfaces_take_a_url(url, conformance_index, monkeypatch):
    def compute_results(location):
        monkeypatch.setenv("PALMETTO_INDEX", str(location))
        clients = [Palmetto(location), Palmetto()]
        return [
            compute_scores(palmettopy.open_index()),
            palmettopy.CoherenceModel(topics=TOPICS, index=location).get_coherence(),
            palmettopy.compare({"model": TOPICS}, location, ["npmi@3"]).rows[0].values["npmi@3"].mean,
            [client.get_coherence(TOPICS[0], "cv") for client in clients],
        ]

    assert compute_results(url) == compute_results(conformance_index.path)


@pytest.mark.slow
def test_commands_take_a_signed_url(url, conformance_index, palmetto, write_file):
    topics = write_file("river lake water\ngame team coach\n", "topics.txt")
    for arguments in (["score", "INDEX", topics], ["compare", topics, "-m", "npmi@3", "--index", "INDEX"]):
        local, remote = (
            palmetto(*(location if argument == "INDEX" else argument for argument in arguments), "--format", "json")
            for location in (conformance_index.path, add_secrets(url))
        )
        assert remote.returncode == 0, remote.stderr
        assert "secret" not in remote.stdout + remote.stderr
        assert json.loads(remote.stdout.replace(url, str(conformance_index.path))) == json.loads(local.stdout)


@contextlib.contextmanager
def run_server_program(program, build_arguments):
    """Run `program` with `build_arguments(address)`, and yield its URL once it accepts connections."""
    executable = shutil.which(program)
    if executable is None:
        pytest.skip(f"needs {program}, which .ci/run installs")
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        host, port = placeholder.getsockname()

    def is_listening():
        assert process.poll() is None, f"{program} exited"
        with socket.socket() as client:
            return client.connect_ex((host, port)) == 0

    with subprocess.Popen([executable, *build_arguments(f"{host}:{port}")]) as process:
        try:
            wait_until(is_listening)
            yield f"http://{host}:{port}"
        finally:
            process.kill()


def test_nginx_serves_an_index(conformance_index, expected, tmp_path):
    def build_arguments(address):
        modules = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}\n"
            f"http {{ access_log off; gzip on; gzip_types *; {' '.join(f'{name}_temp_path .;' for name in modules)}\n"
            f"server {{ listen {address}; root {conformance_index.path.parent}; }} }}"
        )
        return ["-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]

    with run_server_program("nginx", build_arguments) as server_url:
        index = palmettopy.open_index(f"{server_url}/{conformance_index.path.name}")
        assert compute_scores(index) == expected
        index.verify()


@pytest.mark.slow
def test_s3_serves_an_index(conformance_index, palmetto, write_file, tmp_path):
    shutil.copytree(conformance_index.path, tmp_path / "root" / "bucket" / "wiki.idx")
    topics = write_file("river lake water\ngame team coach\n", "topics.txt")

    def build_arguments(address):
        options = ["--auth-key", "key,secret", "--config", tmp_path / "rclone.conf", "--cache-dir", tmp_path]
        return ["serve", "s3", tmp_path / "root", "--addr", address, *options]

    with run_server_program("rclone", build_arguments) as server_url:
        environment = {
            "AWS_ENDPOINT_URL": server_url,
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        scored = palmetto("score", "s3://bucket/wiki.idx", topics, "--format", "csv", env=environment)
        assert scored.returncode == 0, scored.stderr
        local = palmetto("score", conformance_index.path, topics, "--format", "csv")
        assert scored.stdout.replace("s3://bucket/wiki.idx", str(conformance_index.path)) == local.stdout
        assert palmetto("verify", "s3://bucket/wiki.idx", env=environment).returncode == 0
        assert "is not an index" in palmetto("info", "s3://bucket/absent.idx", env=environment).stderr
        denied = palmetto("info", "s3://bucket/wiki.idx", env=environment | {"AWS_SECRET_ACCESS_KEY": "wrong-secret"})
        assert "Check the credentials" in denied.stderr
        assert "secret" not in denied.stderr
        embedded = palmetto("info", "s3://key:secret/1@bucket/wiki.idx", env=environment)
        assert "s3://bucket/wiki.idx" in embedded.stderr
        assert "secret" not in embedded.stderr
