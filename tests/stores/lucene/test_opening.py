import os
import zlib
from pathlib import Path

import pytest

from index_builder.errors import BadIndexError
from index_builder.stores.lucene import LuceneStore, find_index_directory

from .indexes import LUCENE, copy_index


@pytest.fixture
def exact(tmp_path):
    return copy_index(LUCENE / "exact", tmp_path / "unzipped")


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


@pytest.mark.parametrize(
    "path_argument", ["unzipped/exact", "unzipped/exact/", "unzipped", "unzipped/exact/../exact/."]
)
@pytest.mark.parametrize("histogram", ["exact.histogram", "exact/.histogram", "exact/exact.histogram"])
def test_discovery_accepts_each_path_form(exact, path_argument, histogram, tmp_path, monkeypatch):
    moved = (exact.parent / "exact.histogram").rename(exact.parent / histogram)
    monkeypatch.chdir(tmp_path)
    store = LuceneStore(find_index_directory(Path(path_argument)))
    assert store.path.samefile(exact)
    assert moved in store.list_files()


def test_discovery_finds_histogram_from_cwd_and_symlink(exact, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(exact)
    monkeypatch.chdir(exact)
    for path_argument in (Path("."), tmp_path / "link"):
        assert exact.parent / "exact.histogram" in LuceneStore(find_index_directory(path_argument)).list_files()


def test_discovery_returns_none_for_other_paths(tmp_path):
    (tmp_path / "corpus.txt").touch()
    assert [find_index_directory(path) for path in (tmp_path, tmp_path / "corpus.txt", tmp_path / "absent")] == [
        None
    ] * 3


def test_discovery_rejects_directory_with_several_indexes():
    with pytest.raises(BadIndexError, match=r"several Lucene indexes.*exact.*loose"):
        find_index_directory(LUCENE)


def test_store_uses_highest_commit_generation(exact):
    (exact / "segments_c").rename(exact / "segments_10")
    (exact / "segments_z").write_bytes(b"older")
    assert [segment.document_count for segment in LuceneStore(exact).segments] == [1000, 100, 97]


def test_store_writes_nothing_and_ignores_unused_files(exact):
    for suffix in ("tip", "fdx", "tvd", "tvx", "nvd", "nvm"):
        next(exact.glob(f"*.{suffix}")).unlink()
    before = {path: path.stat().st_mtime_ns for path in exact.parent.rglob("*")}
    store = LuceneStore(exact)
    store.verify()
    assert {path: path.stat().st_mtime_ns for path in exact.parent.rglob("*")} == before
    assert set(store.list_files()) == set(before) - {exact, exact / "segments.gen"}


@pytest.mark.parametrize(
    ("directory", "reason"),
    [
        (LUCENE / "deletions", "has deletions"),
        (LUCENE / "lucene-4.10", "Lucene 4.9 or 4.10 wrote it"),
        (LUCENE / "lucene-8.8", "Lucene 8.8.1 wrote it"),
    ],
)
def test_store_names_unsupported_format(directory, reason):
    with pytest.raises(BadIndexError, match=reason):
        LuceneStore(find_index_directory(directory))


@pytest.mark.parametrize(("flags", "feature"), [(b"\x07", "offsets"), (b"\x23", "payloads")])
def test_store_rejects_offsets_and_payloads(exact, flags, feature):
    replace_bytes(exact / "_a.fnm", b"\x04text\x00\x03", b"\x04text\x00" + flags)
    with pytest.raises(BadIndexError, match=f"have {feature}"):
        LuceneStore(exact)


def test_store_rejects_older_lucene_releases(exact):
    commit = exact / "segments_c"
    body = commit.read_bytes()[:-8].replace(b"Lucene42", b"Lucene40")
    for content, release in [(body + zlib.crc32(body).to_bytes(8), "4.0"), (b"\xff\xff\xff\xf5", "3 or older")]:
        commit.write_bytes(content)
        with pytest.raises(BadIndexError, match=f"Lucene {release} wrote it"):
            LuceneStore(exact)


def test_store_lists_fields_of_foreign_index(tmp_path):
    directory = copy_index(LUCENE / "edges", tmp_path)
    replace_bytes(directory / "_0.cfs", b"\x04text", b"\x04body")
    with pytest.raises(BadIndexError, match=r"no field 'text', only .*'body'"):
        LuceneStore(directory)


@pytest.mark.parametrize(
    "name",
    ["segments_c", "_a.fnm", "_a.fdt", "_b.cfe", "_b.cfs", "../exact.histogram"]
    + [f"_a_Lucene41_0.{suffix}" for suffix in ("tim", "doc", "pos")],
)
@pytest.mark.parametrize("kept_fraction", [0, 0.6])
def test_store_names_truncated_file(exact, name, kept_fraction):
    os.truncate(exact / name, int((exact / name).stat().st_size * kept_fraction))
    with pytest.raises(BadIndexError, match=f"{Path(name).name} is corrupt"):
        LuceneStore(exact).verify()


def test_store_names_missing_file(exact):
    (exact / "_a_Lucene41_0.pos").unlink()
    with pytest.raises(BadIndexError, match=r"_a_Lucene41_0.pos is missing"):
        LuceneStore(exact)


def test_foreign_histogram_is_used_as_in_java_but_fails_verify(exact):
    (exact.parent / "exact.histogram").write_bytes((LUCENE / "loose.histogram").read_bytes())
    store = LuceneStore(exact)
    assert store.histogram.tolist() == LuceneStore(LUCENE / "loose").histogram.tolist()
    with pytest.raises(BadIndexError, match="does not match the document lengths"):
        store.verify()
