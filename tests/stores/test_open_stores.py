"""What happens to an open store when its files change, when it is closed, and at the system's limits."""

import gc
import os
import random
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from index_builder.errors import BadIndexError
from index_builder.stores import open_store
from index_builder.stores.chunks import ReusableBuffer, read_chunks
from index_builder.stores.protocol import PackedTerms

from .lucene.indexes import LUCENE, copy_index
from .whoosh.support import build_test_index, generate_texts

TERMS = PackedTerms.from_terms([b"river", b"lake", b"water", b"w1"])
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc, or sets limits as Linux has them")


@pytest.fixture(scope="module", params=["native", "whoosh", "lucene"])
def originals(request, tmp_path_factory):
    """Two different indexes of one kind, each with several segments."""
    if request.param == "lucene":
        return LUCENE / "exact", LUCENE / "loose"
    options = {"store": request.param, "shard_size": 30_000}
    return [
        build_test_index(tmp_path_factory.mktemp("open") / "index", generate_texts(seed), **options).path
        for seed in (0, 1)
    ]


@pytest.fixture
def directory(originals, tmp_path):
    return copy_index(originals[0], tmp_path)


def read_store(store):
    """Return some postings, and everything else that a store reads lazily."""
    values = [store.histogram.tolist()]
    for segment in store.segments:
        chunks = read_chunks(segment.open_cursor(TERMS, True), segment.document_count, ReusableBuffer(), 500)
        values += [segment.lengths.tolist(), *(chunk.postings[: chunk.offsets[-1]].tolist() for chunk in chunks)]
    return values


def run_query(store):
    store.require_unchanged()
    return read_store(store)


@pytest.mark.slow
def test_require_unchanged_detects_any_modified_file(directory):
    rng = random.Random(0)
    for _ in range(300):
        for path in directory.parent.rglob("*"):
            # Some file systems give two writes within a few milliseconds the same mtime.
            os.utime(path, (1e9, 1e9))
        store = open_store(directory)
        run_query(store)
        path = rng.choice(store.list_files())
        original_bytes = path.read_bytes()
        with path.open("r+b") as file:
            offset = file.seek(rng.randrange(len(original_bytes)))
            file.write(bytes([original_bytes[offset] ^ 1 << rng.randrange(8)]))
        with pytest.raises(BadIndexError, match=f"has changed since it was opened: {path.name} .*Open the index again"):
            run_query(store)
        store.close()
        path.write_bytes(original_bytes)


@needs_linux
def test_store_raises_instead_of_bus_error_after_overwrite(directory, tmp_path):
    """The other index's files take the same names, and are shorter, so that mapped pages lose their backing."""
    other = shutil.copytree(directory, tmp_path / "other")
    for path in other.iterdir():
        os.truncate(path, 10)
    store = open_store(directory)
    run_query(store)
    subprocess.run(["cp", "-r", f"{other}/.", directory], check=True)
    for operation in run_query, type(store).verify:
        with pytest.raises(BadIndexError, match="has changed since"):
            operation(store)


@pytest.mark.parametrize("kind", ["native", "whoosh"])
def test_store_rejects_queries_after_rebuild(kind, tmp_path):
    path = build_test_index(tmp_path / "index", generate_texts(0), store=kind).path
    expected = run_query(open_store(path))
    unused_store = open_store(path)
    build_test_index(path, generate_texts(1), store=kind, overwrite=True)
    with pytest.raises(BadIndexError, match="has changed since"):
        run_query(unused_store)
    # A query that was past the check when the rebuild ended still sees only the old index.
    assert read_store(unused_store) == expected != run_query(open_store(path))
    assert unused_store.fingerprint != open_store(path).fingerprint


def test_store_opens_no_file_after_construction(directory):
    expected = run_query(open_store(directory))
    unused_store = open_store(directory)
    shutil.rmtree(directory.parent)
    assert read_store(unused_store) == expected
    with pytest.raises(BadIndexError, match="moved or deleted"):
        unused_store.require_unchanged()


def test_require_unchanged_ignores_reads_and_permissions(directory):
    store = open_store(directory)
    for path in store.list_files():
        path.read_bytes()
        path.chmod(0o444)
    (directory / "notes.txt").write_text("Built on Monday.")
    store.require_unchanged()


def test_fingerprint_depends_only_on_content(originals, directory):
    first, other, copy = (open_store(path).fingerprint for path in (*originals, directory))
    assert first == copy != other


def list_open_files(directory):
    process = psutil.Process()
    return {file.path for file in (*process.memory_maps(), *process.open_files()) if str(directory) in file.path}


@needs_linux
def test_close_releases_files_despite_live_cursors(directory, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    store = open_store(directory)
    run_query(store)
    store.verify()
    segment = store.segments[0]
    fingerprint = open_store(directory).fingerprint
    cursor = segment.open_cursor(TERMS, True)
    assert list_open_files(directory.parent)
    store.close()
    store.close()
    assert not list_open_files(directory.parent)
    assert store.fingerprint == fingerprint
    for operation in (
        store.require_unchanged,
        store.verify,
        lambda: read_store(store),
        lambda: list(segment.iter_terms()),
        lambda: list(read_chunks(cursor, segment.document_count, ReusableBuffer(), 500)),
    ):
        with pytest.raises(BadIndexError, match=r"has been closed\. Open it again"):
            operation()


def test_close_during_queries_gives_correct_postings_or_error(directory):
    expected = run_query(open_store(directory))

    def read_until_closed(store, has_started):
        while read_store(store) == expected:
            has_started.set()

    with ThreadPoolExecutor(3) as pool:
        for _ in range(10):
            store = open_store(directory)
            has_started = threading.Event()
            readers = [pool.submit(read_until_closed, store, has_started) for _ in range(3)]
            has_started.wait(10)
            store.close()
            for reader in readers:
                with pytest.raises(BadIndexError, match="has been closed"):
                    reader.result()


@pytest.fixture(scope="module")
def many_shards(tmp_path_factory):
    index = build_test_index(
        tmp_path_factory.mktemp("many") / "index", generate_texts(0), store="native", shard_size=1000, merge=False
    )
    assert len(index.store.segments) > 40
    index.score([["river", "lake"]])
    return index.path


def run_with_limit(setup, statement):
    """Run `setup` and `statement` in a subprocess, and return the message of the PalmettoError, if any."""
    code = (
        "import resource, psutil, palmettopy\nfrom index_builder.stores import open_store, native, lucene\n"
        f"{setup}\ntry: {statement}\nexcept palmettopy.PalmettoError as error: print(error)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
@needs_linux
def test_open_store_raises_soft_file_limit_and_reports_hard_limit(many_shards):
    setup = "resource.setrlimit(resource.RLIMIT_NOFILE, (12, {}))"
    assert run_with_limit(setup.format(1000), f"stores = [open_store({str(many_shards)!r}) for _ in range(3)]") == ""
    for path in many_shards, LUCENE / "exact":
        assert "only 12 files open. Raise that limit (ulimit -n)" in run_with_limit(
            setup.format(12), f"open_store({str(path)!r})"
        )


LIMIT_ADDRESS_SPACE = "resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 30_000_000] * 2)"


@needs_linux
def test_open_store_reports_address_space_limit(tmp_path):
    directory = copy_index(LUCENE / "exact", tmp_path)
    os.truncate(directory / "_a_Lucene41_0.pos", 1 << 30)
    message = run_with_limit(LIMIT_ADDRESS_SPACE, f"open_store({str(directory)!r})")
    assert message.startswith(f"Cannot open the index {directory}")
    assert "address space. Raise that limit (ulimit -v" in message


@needs_linux
def test_kernel_loading_reports_address_space_limit(many_shards):
    message = run_with_limit(LIMIT_ADDRESS_SPACE, f"open_store({str(many_shards)!r}).verify()")
    assert "address space. Raise that limit (ulimit -v" in message
