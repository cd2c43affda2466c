"""Formats that are not one document a line are parsed or refused, and never indexed as lines."""

import json
import random

import narwhals
import pandas as pd
import pyarrow as pa
import pytest

import palmettopy
from index_builder.corpus.formats import json_formats
from index_builder.errors import InputError

from .support import generate_documents, read_partitions, write_content, write_parquet

TEXTS = ["The river feeds the lake.", "", '"Cold" water, by the shore']
FRAME = pd.DataFrame({"stars": [5, 2, 1], "body": [TEXTS[0], None, TEXTS[2]]})
TAGGED_FILES = {
    "RIS": "Provider: X\n\nTY  - JOUR\nT1  - Rivers\nAB  - Sand and\nwater\nN2  - Copy\nER  -\n\nTY  - BOOK\nER  - \n"
    "\nTY  - JOUR\nAU  - Doe, J.\nTI  - Teams\nER  -\n",
    "Web of Science": "FN Export\nVR 1.0\nPT J\nTI Rivers\nAB Sand and\n   water\nER\n\nPT B\nPY 2020\nER\n\n"
    "PT J\nAU Doe, J.\nTI Teams\nER\n\nEF",
    "PubMed": "PMID- 1\nOWN - NLM\nTI  - Rivers\nAB  - Sand and \n      water\nAUID- 7\n\nPMID- 2\nOWN - NLM\n\n"
    "PMID- 3\nAU  - Doe, J.\nTI  - Teams\n",
    "RefWorks": "RT Journal Article\nT1 Rivers\nAB Sand and water\n\nRT Book, Whole\nYR 2020\n\nRT Report\nT1 Teams\n",
    "EndNote": "%0 Journal Article\n%T Rivers\n%X Sand and\nwater\n\n%0 Book\n%D 2020\n\n%0 Report\n%T Teams\n",
}


@pytest.mark.parametrize("dialect", TAGGED_FILES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tagged_export_is_rejected_by_name(tmp_path, dialect, newline):
    path = write_content(tmp_path / "a.txt", "\ufeff" + TAGGED_FILES[dialect].replace("\n", newline))
    with pytest.raises(InputError, match=f"{dialect}.*--format lines"):
        read_partitions(path)


@pytest.mark.parametrize(
    "row", ["pos\t{}", "7\tpos\t{}", "pos|{}", '7,"{}"', "pos;{}", "体育\t河流进入湖泊以后水很清{}"]
)
def test_columns_in_plain_text_need_an_option(tmp_path, row):
    texts = ["" if "体育" in row else text for text in ["the river, the lake", "a team won", "rain fell all day"]]
    path = write_content(tmp_path / "a.txt", "\n".join(map(row.format, texts)))
    number = 3 if row.count("\t") == 2 else 2
    with pytest.raises(InputError, match=f"--field {number}.*--format lines"):
        read_partitions(path)
    assert len(read_partitions(path, format="lines").texts) == 3
    assert read_partitions(path, field=number).texts == [text or "河流进入湖泊以后水很清" for text in texts]


def test_quotes_in_tab_separated_text_are_literal(tmp_path):
    path = write_content(tmp_path / "a.txt", 'nature\tThe river\nnature\t"Cold" water by the shore\nsport\t"A goal\n')
    assert read_partitions(path, field=2).texts == ["The river", '"Cold" water by the shore', '"A goal']


@pytest.mark.parametrize(
    "text",
    [
        "river\tlake\twater\ngame\tteam\tcoach",
        "new york\tcity\nriver\tlake\tsea\ngame\tteam\tcoach\tgoal",
        "\tAn indented paragraph.\n\tAnother one.\t",
        "Yes, the river is cold\nNo, the lake is warm",
        "It rained; we left\nIt snowed; we stayed",
        "1,000 people came\n2,500 people left",
        "RT Great game\nRT So sad\nRT OK then",
        "RT Great game\nOK then\nUS wins",
        "PT J\nis a line of text",
    ],
)
def test_ordinary_lines_are_not_mistaken_for_structure(tmp_path, text):
    assert read_partitions(write_content(tmp_path / "a.txt", text)).texts == text.split("\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("% Export\n@article{doe2020,\n  title = {Rivers},\n}", "BibTeX"),
        ("FN\tExport\nVR\t1.0\nPT\tJ\nAU\tDoe, J.\n", "Web of Science"),
        ("__label__sport the team won\n", "fastText"),
        ("1\n00:00:01,000 --> 00:00:02,000\nHello\n", "subtitles"),
        ("From a@example.org Mon Jan  1 00:00:00 2020\nSubject: Hi\n", "mailbox"),
        ("# sent_id = 1\n1\tThe\tthe\n", "CoNLL"),
        ("2 0:1 5:2\n1 3:1\n", "word counts"),
        ("2\n9\n3\n1 4 2\n", "word counts"),
    ],
)
def test_unsupported_formats_are_named(tmp_path, text, message):
    path = write_content(tmp_path / "a.txt", text)
    with pytest.raises(InputError, match=message):
        read_partitions(path)
    assert read_partitions(path, format="lines").texts == text.splitlines()


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["records", "index"])
def test_json_reader_reads_pandas_layouts(tmp_path, orient, indent):
    path = write_content(tmp_path / "a.json", FRAME.to_json(orient=orient, indent=indent))
    assert read_partitions(path, field="body").texts == TEXTS
    with pytest.raises(InputError, match=r"field 'text'.*--field"):
        read_partitions(path)


@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_json(orient=orient) for orient in ("columns", "split", "table")),
        json.dumps({"body": TEXTS, "id": [1, 2, 3]}),
        json.dumps({"count": 3, "articles": [{"body": text} for text in TEXTS]}),
    ],
)
def test_unsupported_json_layout_is_rejected(tmp_path, content):
    with pytest.raises(InputError, match=r"neither one record nor records by id.*JSON array"):
        read_partitions(write_content(tmp_path / "a.json", content), field="body", skip_bad=True)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(TEXTS),
        json.dumps({name: {"text": text} for name, text in zip(["a", "text", "c"], TEXTS, strict=True)}),
        json.dumps([text.split() for text in TEXTS]),
    ],
)
def test_json_reader_reads_arrays_and_records_by_id(tmp_path, content):
    assert read_partitions(write_content(tmp_path / "a.json", content)).texts == TEXTS


def test_json_reader_reads_one_record_per_file(tmp_path):
    for number, text in enumerate(TEXTS):
        write_content(
            tmp_path / f"{number}.json", json.dumps({"authors": [{"name": "x"}], "text": text}, indent=number or None)
        )
    assert read_partitions(tmp_path).texts == TEXTS


def test_json_reader_reports_errors(tmp_path, monkeypatch):
    path = write_content(tmp_path / "a.json", '[\n{"text": "a"},\n{"text": 7}]')
    with pytest.raises(InputError, match=r"a.json, record 2: .*not 7"):
        read_partitions(path)
    assert read_partitions(path, skip_bad=True).texts == ["a", ""]
    with pytest.raises(InputError, match="line 2: invalid JSON"):
        read_partitions(write_content(tmp_path / "b.json", '[\n{"text": "a'), skip_bad=True)
    monkeypatch.setattr(json_formats, "MAX_JSON_BYTES", 10)
    with pytest.raises(InputError, match="Save it as JSON Lines"):
        read_partitions(path)


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary()])
def test_parquet_reader_decodes_binary_columns(tmp_path, kind):
    path = write_parquet(
        tmp_path / "a.parquet",
        text=pa.array(["naïve river".encode(), None, b"\xff"], kind),
        tokens=pa.array([[b"new york", b"city"], [], None], pa.list_(kind)),
    )
    with pytest.raises(InputError, match=r"row 3: .*not UTF-8"):
        read_partitions(path)
    assert read_partitions(path, skip_bad=True).texts == ["naïve river", "", ""]
    assert read_partitions(path, field="tokens").texts == ["new␣york city", "", ""]


def test_workbook_reader_reads_column(tmp_path):
    pytest.importorskip("openpyxl")
    FRAME.assign(stars=[5, None, 1]).to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    assert (
        read_partitions(tmp_path / "a.xlsx", field="body").texts
        == read_partitions(tmp_path / "a.xlsx", field=2).texts
        == TEXTS
    )


@pytest.mark.parametrize("library", ["pandas", "pyarrow", "polars", "lazy"])
def test_corpus_reads_data_frames_and_series(library):
    pytest.importorskip("polars" if library == "lazy" else library)
    frame = narwhals.from_dict(
        {"stars": [5, 2, 1], "Text": [TEXTS[0], None, TEXTS[2]]}, backend=library.replace("lazy", "polars")
    )
    assert read_partitions(frame["Text"].to_native()).texts == TEXTS
    native = (frame.lazy() if library == "lazy" else frame).to_native()
    assert read_partitions(native).texts == read_partitions(native, field=2).texts == TEXTS
    topics = [["river", "lake"]]
    assert (
        palmettopy.score(topics, "npmi", texts=native)["npmi"] == palmettopy.score(topics, "npmi", texts=TEXTS)["npmi"]
    )


@pytest.mark.parametrize("seed", range(30))
def test_csv_round_trip_keeps_every_row(tmp_path, seed):
    rng = random.Random(seed)
    texts = rng.choices([*generate_documents(5, seed), "", "text", "id", "7", "# note"], k=rng.randint(1, 30))
    frame = pd.DataFrame({"text": texts, "id": rng.choices(["", "id", "3"], k=len(texts))})
    columns = rng.choice([["text"], ["text", "id"], ["id", "text"]])
    path = write_content(tmp_path / "a.csv", frame[columns].to_csv(sep=rng.choice(",\t"[: len(columns)]), index=False))
    assert read_partitions(path).texts == texts
