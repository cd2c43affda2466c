"""Which column or field of a table holds the documents."""

import pytest
import tomotopy

from index_builder.analysis import Analysis
from index_builder.corpus import Corpus
from index_builder.errors import InputError
from tests.reference import DATA

from .support import read_texts, write_parquet

INPUTS = DATA / "inputs"
LONG_TEXT = "the river feeds the cold lake"


@pytest.mark.parametrize(
    ("content", "field", "read_as"),
    [
        ("1\ta b\n2\tc d\n", 2, "TSV, column 2, from line 1"),
        ("a b\t1\nc d\t1\n", 1, "TSV, column 1, from line 1"),
        ("n,review\n1,a b\n2,c d\n", 2, "CSV, column 'review'"),
        ("body,author\na b,ann\nc d,bob\n", 1, "CSV, column 'body'"),
        ('{"a": [{"p": ["a", "b"]}, {"p": null}]}\n{"a": [{"p": ["c", "d"]}]}', "a.p", "jsonl, field 'a.p'"),
        ("0,1\n7,a b\n8,c d\n", 1, "CSV, column '1'"),
        ("Exported,today\n\nid,text\n1,a b\n2,c d\n", None, "CSV, column 'text', from line 4"),
        ('{"a": {"Text": "a b"}}\n{"a": [{"text": "c"}, {"text": "d"}]}', "a.text", "jsonl, field 'a.text'"),
        ('{"a.b": "a b"}\n{"a.b": [["c"], ["d"]]}', "a.b", "jsonl, field 'a.b'"),
    ],
)
def test_field_selects_column_or_nested_key(write_file, content, field, read_as):
    corpus = Corpus(write_file(content), field=field)
    assert (read_texts(corpus), corpus.read_as) == (["a b", "c d"], read_as)


def test_field_selects_nested_parquet_key(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", body=[{"text": "a b"}, None, {"text": None}])
    assert read_texts(Corpus(path, field="body.text")) == ["a b", "", ""]


def test_corpus_distinguishes_sentence_lists_from_token_lists():
    def is_tokenized(document):
        return next(Corpus([document]).iter_blocks()).is_tokenized

    assert not any(map(is_tokenized, [["It rains.", "Yes"], ["the river feeds the cold lake"], ["河流进入湖泊。"]]))
    assert not any(map(is_tokenized, [["the river feeds the lake"], ["the team won", "a band played"]]))
    assert is_tokenized(["new york", "city", "."])
    assert is_tokenized(["j. doe jr.", "addressed", "parliament", "about", "education", "yesterday"])


def test_corpus_reads_tomotopy_corpus():
    corpus = tomotopy.utils.Corpus(tokenizer=tomotopy.utils.SimpleTokenizer(), stopwords=["the"])
    corpus.process(["The river, the lake", "game"])
    assert read_texts(Corpus(corpus)) == ["river lake", "game"]


def test_corpus_reads_cell_larger_than_sample_and_rejects_lfs_pointer(write_file):
    long = "word, " * 20_000
    assert read_texts(Corpus(write_file(f'text;id\n"{long}";1\n'))) == [long]
    with pytest.raises(InputError, match="Git LFS pointer"):
        read_texts(Corpus(write_file("version https://git-lfs.github.com/spec/v1\nsize 9", "a.txt")))


def test_stopwords_accept_utf16(tmp_path):
    (tmp_path / "stop").write_text("the\nof\n", "utf-16", newline="\r\n")
    assert Analysis.from_options(stopwords=tmp_path / "stop").stopwords == ("of", "the")


def join_lines(*cells):
    return "".join(f"{cell}\n" for cell in cells)


def test_skip_bad_does_not_skip_reordered_header(write_file):
    with pytest.raises(InputError, match="another order"):
        read_texts(Corpus(write_file("text,id\na b,1\nid,text\n2,c d\n"), skip_bad=True))


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("id,text\n1,a b\nid,text\n2,c d\n", None),
        ('id,text\n1,a b\n\ufeff"ID","Text"\r\n2,c d\n', 2),
        ("text\na b\ntext\nc d\n", None),
    ],
)
def test_corpus_keeps_rows_of_concatenated_files(write_file, text, field):
    assert read_texts(Corpus(write_file(text), field=field))[::2] == ["a b", "c d"]


@pytest.mark.parametrize("first", ["d1\thi", "1\treview"])
def test_corpus_keeps_short_first_document(write_file, first):
    path = write_file(join_lines(first, *(f"{first[:-1].partition('1')[0]}{n}\t{LONG_TEXT}" for n in (2, 3))), "a.tsv")
    assert read_texts(Corpus(path, field=2)) == [first.split()[1], LONG_TEXT, LONG_TEXT]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,id\na b,1\nid,text\n2,c d\n", "line 3: the header is repeated in another order"),
        ("id,text\n1,a b\nid,text,n\n2,c d,5\n", "line 3: the row has 3 cells"),
        (join_lines("hi", f"{LONG_TEXT} 1", LONG_TEXT), "line 1 may be a header or a document"),
        (
            join_lines("hi\tann", f"{LONG_TEXT}\tbob", f"{LONG_TEXT}\teve"),
            "line 1 may be a header or a document.*--field 'hi'",
        ),
        (join_lines("hi\ttrain", f"{LONG_TEXT}\ttrain\ta", f"{LONG_TEXT}\ttest\tb"), "line 1: the row has 2 cells"),
    ],
)
def test_corpus_rejects_ambiguous_row(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_texts(Corpus(write_file(text), field=1))


def test_corpus_reads_headerless_tsv():
    corpus = Corpus(INPUTS / "corpora" / "headerless.tsv", field="1")
    assert read_texts(corpus) == ["the river feeds the lake", "the team won the game"]
    assert corpus.read_as == "TSV, column 1, from line 1"


def test_corpus_joins_sections_as_text():
    (block,) = Corpus(INPUTS / "corpora" / "sections.jsonl", field="section_texts").iter_blocks()
    assert block.data == b"The river feeds the lake. The water is cold.\nThe team won the game.\n"
    assert not block.is_tokenized


def test_corpus_keeps_rows_with_unpaired_quotes():
    path = INPUTS / "corpora" / "stray-quotes.tsv"
    assert read_texts(Corpus(path)) == ['"river lake', "game team", 'he is 6 feet 3"', "cake"]
    assert len(read_texts(Corpus(path, format="tsv-unquoted"))) == 4
    assert len(read_texts(Corpus(path, format="csv"))) == 2
