import gzip
import json
import math
import random
from contextlib import suppress

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from index_builder.analysis import Analysis
from index_builder.errors import InputError
from index_builder.utils.tables import Table, escape_formula, is_data_frame, parse_table, unescape_formula
from index_builder.utils.text_files import read_input_file
from palmettopy.io.label_pairing import pair_with_labels, read_labels
from palmettopy.io.ratings import read_ratings
from palmettopy.io.word_lists import read_words
from palmettopy.topics import Topics

from .writers import WRITERS, quick_settings, write_parquet

# Spaces at the end of a line are not preserved.
TEXTS = st.text("ab1é,;|\t\n\"' #", max_size=6).map(str.strip).filter(lambda text: text and " \n" not in text)
CELLS = TEXTS | st.sampled_from(["Total", "NA", "0", "1,200", "# x", "name"])


def has_name(row):
    return "name" in row


def parse_numbers(*cells):
    return Table("CSV", ["x"], [cells], range(2, len(cells) + 2)).get_numbers(0).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
@quick_settings
@given(rows=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=5), width=st.integers(2, 3))
def test_table_round_trip(tmp_path, writer, rows, width):
    columns = {name: [row[index] for row in rows] for index, name in enumerate(["name", "second", "third"][:width])}
    (tmp_path / "table").write_bytes(WRITERS[writer](columns))
    table = parse_table(read_input_file(tmp_path / "table", "a table"), has_name)
    assert {name: table.get_strings(index) for index, name in enumerate(table.header)} == columns


@pytest.mark.parametrize("texts", [['"Cold" water', "lake"], ['"open', "middle", 'closed"'], ['"open', "lake"]])
def test_tsv_keeps_unpaired_quotes(texts):
    assert parse_table("".join(f"a\t{text}\n" for text in texts), has_name).get_strings(1) == texts


@pytest.mark.parametrize(
    ("text", "header", "first_column"),
    [
        ("x,y\na,1\nb,2", ["x", "y"], ["a", "b"]),
        ("x,y\na,b", ["", ""], ["x", "a"]),
        (",y\n0,a\n1,b", ["", "y"], ["0", "1"]),
        ("0,1\na,b", ["0", "1"], ["a"]),
        ("0,1\n1,0", ["", ""], ["0", "1"]),
        ("week,0,1\nd1,0.5,0.5", ["week", "0", "1"], ["d1"]),
        ("0\na\nb", ["0"], ["a", "b"]),
        ("x\ty\n1\ta\t5\n2\tb\t6", ["", "x", "y"], ["1", "2"]),
        ("sep=;\nname;y\na;b", ["name", "y"], ["a"]),
        ("Details,Values\nname,count\na,1\nb,2", ["name", "count"], ["a", "b"]),
        ("My data\n\na,b\nc,d", ["", ""], ["a", "c"]),
        ("a,b\nname,c\nd,e", ["", ""], ["a", "name", "d"]),
        ("name,y\na,1\n,\nName,Y\nb,2", ["name", "y"], ["a", "b"]),
        ("```\n| name | y |\n|---|---|\n| a | 1 |\n```", ["name", "y"], ["a"]),
        ('name\na\n""\nname\n', ["name"], ["a", "", "name"]),
        ('[{"a": {"b": 1}}, {"c": 2}]', ["a.b", "c"], ["1", ""]),
    ],
)
def test_parse_table_finds_header(text, header, first_column):
    table = parse_table(text, has_name)
    assert (table.header, table.get_strings(0)) == (header, first_column)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,y\n1,2,5\n2,1,5", "line 2 has more cells"),
        (b"name,y\na,1\ny,name\n2,b", "repeated in another order"),
        (b'name,y\na,"b\nc,d', "line 2 has a quotation mark"),
        (b'{"a": 1}\n\n{"a": }', "line 3 is not valid JSON"),
        (b'{"a": 1}\n[1]', "must be an object"),
        (write_parquet({"a": [1]})[:-9], "truncated Parquet"),
        (gzip.compress(b"name,y\n")[:-9], "corrupt or truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parse_table_names_error(tmp_path, content, message):
    (tmp_path / "table").write_bytes(content)
    with pytest.raises(InputError, match=message):
        parse_table(read_input_file(tmp_path / "table", "a table"), has_name)


def test_read_input_file_limits_decompressed_size(tmp_path):
    (tmp_path / "table").write_bytes(gzip.compress(b"a" * 2000))
    with pytest.raises(InputError, match="larger than"):
        read_input_file(tmp_path / "table", "a table", limit=1000)


def test_get_numbers_decides_comma_per_column():
    assert parse_numbers("1,200", "2,5") == [1.2, 2.5]
    assert parse_numbers("1,200", "0,125") == [1.2, 0.125]
    assert parse_numbers("1,200", "1,200,000") == [1200, 1_200_000]
    assert parse_numbers("1,200", "1,200.5") == [1200, 1200.5]
    assert math.isnan(parse_numbers("NA", "1")[0])
    with pytest.raises(InputError, match=r"line 3 has '1,200' in column 'x'.* 1200 or 1\.200"):
        parse_numbers("900", "1,200")
    with pytest.raises(InputError, match="line 2 has '1,200,000'"):
        parse_numbers("1,200,000", "2,5")


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_from_frame_accepts_any_library(make_frame):
    frame = make_frame({"name": ["a", None], "value": [0.5, None]})
    table = Table.from_frame(frame)
    assert is_data_frame(frame)
    assert (table.header, table.get_strings(0), table.get_strings(1)) == (["name", "value"], ["a", ""], ["0.5", ""])


def test_from_frame_appends_pandas_index():
    table = Table.from_frame(pd.DataFrame({"value": [1, 2]}, ["b", "a"]))
    assert (table.header, table.get_strings(1)) == (["value", "index"], ["b", "a"])


@quick_settings
@given(st.text("'@= a", max_size=4))
def test_escape_formula_round_trip(cell):
    assert not escape_formula(cell).lstrip().startswith(("@", "="))
    assert unescape_formula(escape_formula(cell)) == cell


@pytest.mark.parametrize("writer", ["csv-quoted-with-title", "tsv-utf-16", "parquet", "workbook"])
def test_stopwords_from_table(tmp_path, writer):
    (tmp_path / "stop.csv").write_bytes(WRITERS[writer]({"word": ["the", "of"], "lexicon": ["x", "y"]}))
    assert Analysis.from_options(stopwords=tmp_path / "stop.csv").stopwords == ("of", "the")


@pytest.mark.slow
def test_readers_raise_only_input_error_on_corrupt_tables(write_file):
    rng = random.Random(0)
    frame = pd.DataFrame({"id": range(4), "label": list("abab"), "pred": [0, 1, 1, 0], "rating": [2.5, 1, 3, 2]})
    texts = [frame.to_csv(), frame.to_csv(sep="\t", header=False), "0 a 1 0.5 0 0.5\n" * 4, "2,5\n1\n3\n1,5"]
    texts += ["word\nriver 3\nlake 2\n", json.dumps(frame.to_dict("records")), "0.5 0.5\n" * 4]
    insertions = [*'\n\t ,;|"#', "nan", "1e999", "²", "0.5", "text", ""]
    readers = [
        lambda path, column: pair_with_labels(path, read_labels(path), column),
        lambda path, column: pair_with_labels(path, read_labels(list("abab")), column),
        lambda path, column: read_ratings(Topics([["a", "b"]] * 4), path, column),
        lambda path, column: read_words(path),
    ]
    success_count = 0
    for _ in range(300):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 3)):
            offset = rng.randrange(len(text) + 1)
            text = text[:offset] + rng.choice(insertions) + text[offset + rng.choice([0, 1, 5, 90]) :]
        for read in readers:
            with suppress(InputError):
                read(write_file(text), rng.choice([None, None, 1, "label"]))
                success_count += 1
    assert success_count > 100
