"""Corrupt and crafted indexes."""

import contextlib
import pickle
import random
import shutil
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from whoosh.fields import TEXT, Schema
from whoosh.index import create_in, open_dir

import palmettopy
from index_builder.errors import BadIndexError
from index_builder.indexer.merge import merge_stores
from index_builder.jit.toolchain import select_backend
from index_builder.stores.whoosh.term_dictionary import TERM_INFO
from index_builder.utils import manifest

from .support import build_test_index, generate_texts, read_segments, write_with_valid_checksums

WORDS = ["aa", "river", "lake"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The first posting list is that of `aa`, whose only value is large enough for a payload."""
    return build_test_index(tmp_path_factory.mktemp("original"), ["aa " * 400, *generate_texts(4, 200)])


@pytest.fixture
def directory(original, tmp_path):
    return shutil.copytree(original.path, tmp_path / "index")


def find_file(directory, pattern):
    (path,) = directory.glob(pattern)
    return path


def run_operations(directory):
    """Return which of score, verify and convert succeed. Anything but BadIndexError fails the test."""
    operations = {
        "score": lambda index: index.score([WORDS], ["umass", "c_v"]),
        "verify": lambda index: index.verify(),
        "convert": lambda index: merge_stores([index.store], directory.with_name("copy"), overwrite=True),
    }
    succeeded = set()
    for name, operation in operations.items():
        with contextlib.suppress(BadIndexError):
            operation(palmettopy.open_index(directory))
            succeeded.add(name)
    return succeeded


def patch_file(path, offset, patch):
    data = path.read_bytes()
    write_with_valid_checksums(path, data[:offset] + patch + data[offset + len(patch) :])


def patch_term_info(directory, term, **fields):
    path = find_file(directory, "*.trm")
    offset = path.read_bytes().index(TERM_INFO.itemsize.to_bytes(4) + b"\0\0" + term) + 6 + len(term)
    info = np.frombuffer(path.read_bytes(), TERM_INFO, 1, offset).copy()
    for name, value in fields.items():
        info[name] = value
    patch_file(path, offset, info.tobytes())
    return offset


def inject_into_schema(directory, payload):
    path = find_file(directory, "*.toc")
    patch_file(path, path.read_bytes().index(b"\x80\x02cwhoosh.fields"), payload)


def inject_into_segment_list(directory, payload):
    path = find_file(directory, "*.toc")
    generation = struct.pack(">ii", manifest.read_manifest(directory)["generation"], 0)
    patch_file(path, path.read_bytes().index(generation) + len(generation), payload)


def inject_into_term_file_extras(directory, payload):
    path = find_file(directory, "*.trm")
    data = path.read_bytes()
    patch_file(path, len(data) - 4 - int.from_bytes(data[-4:]), payload)


def inject_into_inlined_postings(directory, payload):
    offset = patch_term_info(directory, b"aa", is_inlined=1)
    patch_file(find_file(directory, "*.trm"), offset + TERM_INFO.fields["postings_offset"][1], payload)


def make_postings_injector(after):
    def inject(directory, payload):
        path = find_file(directory, "*.pst")
        data = path.read_bytes()
        patch_file(path, data.index(after, data.index(b"W3Bl")) + len(after), payload)

    return inject


def inject_into_block_header(directory, payload):
    path = find_file(directory, "*.pst")
    patch_file(path, path.read_bytes().index(b"W3Bl") + 8, payload)


def inject_into_stored_fields(directory, payload):
    path = find_file(directory, "*_stored.col")
    packed = zlib.compress(payload)
    write_with_valid_checksums(path, packed + bytes([len(packed)]) + path.read_bytes()[1:])


def inject_into_compound_file(directory, payload):
    path = find_file(directory, "*.toc")
    data = path.read_bytes()
    patch_file(path, data.index(pickle.NEWFALSE, data.index(b"compound")), pickle.NEWTRUE)
    find_file(directory, "*.trm").with_suffix(".seg").write_bytes(struct.pack(">qi", 12, len(payload)) + payload)


UNPARSED_TARGETS = [
    inject_into_schema,
    inject_into_segment_list,
    inject_into_term_file_extras,
    inject_into_stored_fields,
    inject_into_compound_file,
]
PARSED_TARGETS = {
    "inlined postings": inject_into_inlined_postings,
    "block header": inject_into_block_header,
    "block data": make_postings_injector(b"t."),
    "positions": make_postings_injector((400).to_bytes(4)),
}
INJECTORS = {**{inject.__name__: inject for inject in UNPARSED_TARGETS}, **PARSED_TARGETS}


@pytest.mark.slow
@pytest.mark.parametrize("target", INJECTORS)
def test_store_never_runs_pickle_that_whoosh_runs(directory, tmp_path, monkeypatch, target):
    monkeypatch.chdir(tmp_path)
    INJECTORS[target](directory, b"cos\nmkdir\n(Vran\ntR.")
    assert run_operations(directory) == (set() if target in PARSED_TARGETS else {"score", "verify", "convert"})
    assert not (tmp_path / "ran").exists()

    with contextlib.suppress(Exception), open_dir(str(directory)).reader() as reader:
        reader.stored_fields(0)
        reader.postings("text", "aa").value_as("positions")
    assert (tmp_path / "ran").exists()


@pytest.mark.skipif(select_backend() != "object", reason="numba's own cache is pickled")
def test_store_neither_unpickles_nor_imports_whoosh(original, tmp_path):
    code = """if True:
        import sys
        from index_builder.indexer.merge import merge_stores
        from index_builder.stores import open_store
        sys.addaudithook(lambda event, details: event == "pickle.find_class" and print(details))
        store = open_store(sys.argv[1])
        store.verify()
        merge_stores([store], sys.argv[2])
        print([name for name in sys.modules if name.startswith("whoosh")])
    """
    merge_stores([original.store], tmp_path / "warm")
    original.verify()
    result = subprocess.run([sys.executable, "-c", code, original.path, tmp_path / "copy"], capture_output=True)
    assert result.stdout.split() == [b"[]"], result.stderr


@pytest.mark.parametrize("name", ["MAIN", "articles"])
def test_open_index_rejects_foreign_whoosh_index(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    create_in(str(tmp_path), Schema(text=TEXT), name)
    path = find_file(tmp_path, "*.toc")
    path.write_bytes(path.read_bytes().replace(b"\x80\x02cwhoosh.fields\nSche", b"cos\nmkdir\n(Vran\ntR.."))
    with pytest.raises(BadIndexError, match=r"is a Whoosh index.*palmetto index CORPUS"):
        palmettopy.open_index(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("pattern", ["*.toc", "*.trm", "*.pst", "*_len.col", "*_stored.col"])
def test_store_detects_corruption_and_never_misreads(original, directory, pattern):
    path = find_file(directory, pattern)
    rng = random.Random(pattern)
    expected = read_segments(original.store)
    data = path.read_bytes()
    for size in 0, len(data) // 2, len(data) - 1:
        path.write_bytes(data[:size])
        with pytest.raises(BadIndexError, match=path.name):
            palmettopy.open_index(directory)
    for offset in 0, len(data) - 1, *rng.sample(range(len(data)), 20):
        path.write_bytes(data[:offset] + bytes([data[offset] ^ 1 << rng.randrange(8)]) + data[offset + 1 :])
        with contextlib.suppress(BadIndexError):
            assert read_segments(palmettopy.open_index(directory).store) == expected
        with pytest.raises(BadIndexError, match=path.name):
            palmettopy.open_index(directory).verify()
    path.unlink()
    with pytest.raises(BadIndexError, match=f"{path.name} is missing"):
        palmettopy.open_index(directory)


@pytest.mark.parametrize(
    "fields",
    [
        {"total_frequency": 2**62},
        {"total_frequency": 399},
        {"total_frequency": 401},
        {"document_frequency": 2**32 - 1},
        {"postings_size": 2**31 - 1},
        {"postings_size": -1},
        {"postings_offset": 2**63 - 1},
        {"postings_offset": -8},
    ],
    ids=str,
)
def test_store_rejects_wrong_term_statistics(directory, fields):
    patch_term_info(directory, b"aa", **fields)
    assert run_operations(directory) == set()


@pytest.mark.parametrize("length", [2**31 - 1, -1, 399])
def test_store_rejects_wrong_lengths(directory, length):
    patch_file(find_file(directory, "*.pst"), 0, np.int32(length).tobytes())
    assert run_operations(directory) == set()


def test_verify_rejects_terms_that_share_postings(directory):
    data = find_file(directory, "*.trm").read_bytes()
    first = np.frombuffer(data, TERM_INFO, 1, data.index(b"\0\0aa") + 4)
    patch_term_info(directory, b"lake", **{name: first[name] for name in TERM_INFO.names})
    assert run_operations(directory) == {"score"}


@pytest.mark.parametrize("value", [-1, 2**31, 10**30, None, "x", [], float("inf")], ids=repr)
def test_store_rejects_invalid_manifest_entries(directory, value):
    content = manifest.read_manifest(directory)
    (entry,) = content["segments"]
    changes = [{"segments": [{**entry, key: value}]} for key in entry]
    changes += [{key: value} for key in ("generation", "segments", "checksums", "files")]
    changes += [{"checksums": dict.fromkeys(content["files"], value)}, {"analysis": {"x": value}}]
    for change in [*changes, {"segments": [entry] * 2}]:
        manifest.write_manifest(directory, {**content, **change})
        assert run_operations(directory) == set(), change


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["*.trm", "*.pst"])
def test_crafted_bytes_give_valid_postings_or_error(tmp_path, pattern):
    directory = build_test_index(tmp_path / "index", ["aa river " * 30, *["river lake"] * 140]).path
    path = find_file(directory, pattern)
    rng = random.Random(pattern)
    rejected_count = 0
    data = path.read_bytes()
    offsets = [offset for offset in range(len(data) // 4104 * 4096) if any(data[offset : offset + 4])]
    for _ in range(300):
        offset = rng.choice(offsets)
        patch = rng.choice([b"\0", b"\xff", b"\x7f\xff\xff\xff", b"J", b"B", rng.randbytes(2)])
        write_with_valid_checksums(path, data[:offset] + patch + data[offset + len(patch) :])
        try:
            ((lengths, terms),) = read_segments(palmettopy.open_index(directory).store, capacity=100)
        except BadIndexError:
            rejected_count += 1
            continue
        for postings in terms.values():
            assert postings == sorted(set(postings))
            assert all(posting & 0xFFFFFFFF < lengths[posting >> 32] for posting in postings)
    assert rejected_count > 10
