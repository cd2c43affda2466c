"""`id_field` and `metadata_fields` in each corpus format."""

import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import palmettopy
from index_builder.corpus.fields import format_value
from index_builder.errors import InputError
from index_builder.stores.stored_documents import StoredDocuments
from tests.reference import SHARED, needs_shared

from .support import WRITERS, write_content, write_parquet

FRAME = pd.DataFrame(
    {
        "key": ["a", "b"],
        "text": ["the river", "the lake"],
        "year": [2001, None],
        "day": pd.to_datetime(["2020-01-02", None]),
        "time": pd.to_datetime(["2020-01-02 03:04:05", None]),
        "rate": [0.00001, None],
    }
)
TYPED_VALUES = {"year": "2001", "day": "2020-01-02", "time": "2020-01-02T03:04:05", "rate": "0.00001"}


@pytest.fixture
def read_fields(tmp_path_factory):
    def build_and_read(corpus, **options):
        index = palmettopy.build_index(corpus, tmp_path_factory.mktemp("idx"), jobs=1, **options)
        documents = map(StoredDocuments(index.store).read_document, range(index.documents))
        return [(document.id, document.metadata) for document in documents]

    return build_and_read


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((missing, "") for missing in (None, np.nan, np.float32("nan"), pd.NA, pd.NaT, Decimal("NaN"), " ")),
        (1e21, "1000000000000000000000"),
        (100.0, "100"),
        (np.float32(0.1), "0.1"),
        (np.int64(2**60 + 1), "1152921504606846977"),
        (Decimal("1.50"), "1.5"),
        (np.True_, "true"),
        ("007", "007"),
        (datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), "2020-01-02T00:00:00+00:00"),
        (["a", None, 2.0], "a; 2"),
        (np.array(["a", "b"]), "a; b"),
        ({"day": datetime.date(2020, 1, 2)}, '{"day": "2020-01-02"}'),
    ],
)
def test_format_value_gives_plain_text(value, expected):
    assert format_value(value) == expected


@pytest.mark.parametrize("source", ["pandas", "pandas index", "pyarrow", "parquet", "xlsx"])
def test_typed_sources_give_iso_dates_and_plain_numbers(source, read_fields, tmp_path):
    corpus = tmp_path / f"a.{source}"
    match source:
        case "parquet":
            FRAME.astype({"rate": "float32"}).to_parquet(corpus)
        case "xlsx":
            FRAME.to_excel(corpus, index=False, startrow=2)
        case "pandas":
            corpus = FRAME.astype({"rate": "float32", "year": "Int64"})
        case "pandas index":
            corpus = FRAME.set_index(["key", "day"])
        case "pyarrow":
            corpus = pa.table(FRAME)
    assert read_fields(corpus, id_field="KEY", metadata_fields=list(TYPED_VALUES)) == [("a", TYPED_VALUES), ("b", {})]


def test_frame_keeps_large_integers_beside_nulls(read_fields):
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64"), "text": ["river", "lake"]})
    assert read_fields(frame, id_field="id") == [("1152921504606846977", {}), (None, {})]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet"])
def test_nested_and_sparse_fields_are_stored(suffix, read_fields, tmp_path):
    rows = [{"text": "river"}, {"text": "lake", "user": {"name": "Ann\nLee", "age": 3}}]
    path = tmp_path / f"a.{suffix}"
    if suffix == "parquet":
        write_parquet(path, text=["river", "lake"], user=[None, rows[1]["user"]])
    else:
        write_content(path, json.dumps(rows) if suffix == "json" else "\n".join(map(json.dumps, rows)))
    assert read_fields(path, metadata_fields="user.name") == [(None, {}), (None, {"user.name": "Ann Lee"})]
    with pytest.raises(InputError, match=r"'name'.* are: 'text', 'user.name', 'user.age'"):
        read_fields(path, metadata_fields="name")


def test_table_fields_are_selected_by_number_or_name(read_fields, tmp_path):
    path = write_content(
        tmp_path / "a.csv", "\ufeffMy export\r\n\r\nid;Party;text\r\n7; Green ;the river\r\n;;\r\n8;;a lake\r\n"
    )
    assert read_fields(path, id_field=1, metadata_fields=["party"]) == [("7", {"party": "Green"}), ("8", {})]


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "lines.txt"])
@pytest.mark.parametrize("option", ["id_field", "metadata_fields"])
def test_unknown_field_error_lists_fields(name, option, read_fields, tmp_path):
    path = write_content(tmp_path / name, WRITERS[name](["the river", "the lake"]))
    with pytest.raises(InputError, match=rf"{name}: .*'year'.* are: .*'(id|title)'.*{option}"):
        read_fields(path, **{option: "year"})


def test_sources_without_fields_reject_field_options(read_fields, tmp_path):
    with pytest.raises(InputError, match="read as lines, which have no field 'id'"):
        read_fields(write_content(tmp_path / "a.txt", "the river\n"), id_field="id")
    with pytest.raises(InputError, match="pass the texts in a data frame"):
        read_fields(["the river"], metadata_fields=["year"])
    with pytest.raises(InputError, match=r"no column 'id'\. The columns are: 'key', 'text'"):
        read_fields(FRAME, id_field="id")


def test_undecodable_value_is_bad_record(read_fields, tmp_path):
    path = write_content(tmp_path / "a.csv", b"id,text\nok,the river\ncaf\xe9,the lake\n")
    with pytest.raises(InputError, match=r"a\.csv, line 3: .*--encoding"):
        read_fields(path, id_field="id")


@pytest.mark.parametrize("name", ["dump.xml", "cirrus.json", "wiki_00", "wiki_01"])
def test_articles_keep_titles_among_plain_lines(name, read_fields, tmp_path):
    lines = [write_content(tmp_path / f"{number}.txt", "a line\n\nanother line\n") for number in range(2)]
    title = "A&B" if name == "cirrus.json" else "A&amp;B"
    dump = write_content(tmp_path / name, WRITERS[name](["the river", "", "the lake"]).replace("Title", title))
    assert [pair[0] for pair in read_fields([lines[0], dump, lines[1]])] == [None, None, "A&B", "A&B", None, None]


@needs_shared
def test_real_dump_gives_titles_and_fields(read_fields):
    [path] = (SHARED / "dumps").glob("enwiki-latest-*")
    [(title, metadata)] = read_fields(path, metadata_fields=["id", "timestamp"], limit=1)
    assert (title, metadata["id"], metadata["timestamp"][:2]) == ("Anarchism", "12", "20")


@pytest.mark.parametrize(("argument", "prefix"), [("news", "news"), ("~/news", "~/news"), ("{home}/news", "~/news")])
def test_files_keep_paths_without_home_directory(argument, prefix, read_fields, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for name, text in {"art/1.txt": "a\nsong", "art/2.txt": "", "sport/1.txt": "a game"}.items():
        write_content(tmp_path / "news" / name, text)
    assert read_fields(argument.format(home=tmp_path), format="files", metadata_fields="directory") == [
        (f"{prefix}/{group}/1.txt", {"directory": f"{prefix}/{group}"}) for group in ("art", "sport")
    ]


def test_parquet_struct_gives_both_text_and_fields(read_fields, tmp_path):
    path = write_parquet(tmp_path / "a.parquet", article=[{"text": "the river", "year": 2001}, None])
    assert read_fields(path, field="article.text", id_field="article.year") == [("2001", {})]


@pytest.mark.slow
def test_info_shows_fields_of_appended_index(palmetto, tmp_path):
    write_content(tmp_path / "a.csv", "id,year,party,text\n1,2001,Green,the river\n")
    write_content(tmp_path / "b.csv", "id,year,party,text\n2,2002,Red,a lake\n")
    palmetto("index", "a.csv", "-o", "idx", "--id-field", "id", "--metadata-field", "year", "--store-text")
    palmetto("index", "b.csv", "-o", "idx", "--append", "--metadata-field", "party")
    assert "ids          stored\nfields       year, party\ntext         stored\n" in palmetto("info", "idx").stdout
    document = StoredDocuments(palmettopy.open_index(tmp_path / "idx").store).read_document(1)
    assert (document.id, document.metadata, document.text) == ("2", {"year": "2002", "party": "Red"}, "a lake")
