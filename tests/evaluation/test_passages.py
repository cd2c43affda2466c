"""`Index.find_passages`, `palmetto passages`, and the passage in an explanation."""

import csv
import io
import json
import random

import pytest

import palmettopy
from index_builder.corpus.blocks import INNER_SPACE
from index_builder.stores.stored_documents import StoredDocuments

from ..analysis.test_offsets import ANALYSES, FRAGMENTS
from ..reference import CONFORMANCE

ROWS = [
    ("far", "red", "River one two three lake, four water."),
    ("empty", "red", ""),
    ("common", "blue", "The river and lake."),
    ("near", "blue", "“The Water—of a LAKE\nand river.”"),
    ("rare", "red", "A lake and water."),
    ("single", "blue", "A river, a river and a river."),
    ("hostile", "=1+1\x1b[2J", "=cmd() \x1b]0;title\x07 <script>\x9b fresh salmon</script>"),
]
TOPIC = ["river", "lake", "water"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    directory = tmp_path_factory.mktemp("passages")
    with (directory / "corpus.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "party", "text"), *ROWS])
    options = {"id_field": "id", "metadata_fields": ["party"], "store_text": True}
    return palmettopy.build_index(directory / "corpus.csv", directory / "idx", jobs=1, **options)


def list_highlighted(passage):
    return [passage.text[start:stop] for start, stop in passage.highlights]


def test_find_passages_ranks_by_words_then_span_then_rarity(index):
    passages = index.find_passages(TOPIC, top=10)
    assert [passage.id for passage in passages] == ["near", "far", "rare", "common", "single"]
    assert [passage.document for passage in passages] == [3, 0, 4, 2, 5]
    assert (passages[0].metadata, passages[0].words) == ({"party": "blue"}, TOPIC)
    assert passages[0].text.split() == ROWS[3][2].split()
    assert list_highlighted(passages[0]) == ["Water", "LAKE", "river"]
    assert index.find_passages(TOPIC, top=2) == passages[:2]


def test_find_passages_cuts_text_to_window(index):
    passages = index.find_passages("two three", window=4)
    assert passages.text() == "1. far (party: red) has two, three:\n    …one **two** **three** lake…"
    assert (passages[0].start, passages[0].stop, passages[0].matches) == (1, 5, [("two", 2), ("three", 3)])


def test_find_passages_highlights_whole_overlapping_phrases(index):
    passages = index.find_passages(["one_two_three", "two"], window=2)
    assert list_highlighted(passages[0]) == ["one two three", "two"]
    assert passages.text().endswith("…**one two three**…")


def test_find_passages_counts_repeated_term_once_and_warns_of_unknown_words(index):
    with pytest.warns(palmettopy.PalmettoWarning, match="left out: absent"):
        passages = index.find_passages(["River", "river", "absent", "salmon"], top=1)
    assert (passages.words, passages[0].id) == (["River", "salmon"], "hostile")


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ("rivr", {}, "Not in the index: rivr. It has: river"),
        ([], {}, "no words"),
        ("river", {"top": 0}, "number of passages"),
        ("river", {"window": 0}, "window"),
        (["river"] * 1001, {}, "at most 1,000"),
    ],
)
def test_find_passages_rejects_bad_arguments(index, words, options, message):
    with pytest.raises(palmettopy.InputError, match=message):
        index.find_passages(words, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", ANALYSES)
def test_find_passages_highlights_exactly_the_matched_tokens(name, tmp_path):
    """The corpus mixes texts and token lists, and each highlight must analyze to the term that the index matched."""
    rng = random.Random(name)
    texts = ["".join(rng.choices(FRAGMENTS, k=40)) + " river lake" * 3 for _ in range(40)]
    documents = [text if row % 3 else [*text.split(" "), "fresh water", "lake"] for row, text in enumerate(texts)]
    index = palmettopy.build_index(documents, tmp_path / "idx", store_text=True, jobs=1, **ANALYSES[name])
    vocabulary = list(index.vocabulary())
    for _ in range(10):
        topic = rng.sample(vocabulary, 8)
        passages = index.find_passages(topic, top=40, window=rng.randint(1, 12), stemmed=True, warn=False)
        assert passages
        for passage in passages:
            terms = [index.analysis.filter_tokens(text.replace(" ", INNER_SPACE)) for text in list_highlighted(passage)]
            assert terms == [match.word.replace(" ", INNER_SPACE) for match in passage.matches]
            source = documents[passage.document]
            assert " ".join(passage.text.split()) in " ".join(
                (source if passage.document % 3 else " ".join(source)).split()
            )


def test_find_passages_reads_only_the_returned_documents(index, monkeypatch):
    numbers = []
    read_document = StoredDocuments.read_document
    monkeypatch.setattr(
        StoredDocuments, "read_document", lambda self, number: numbers.append(number) or read_document(self, number)
    )
    index.find_passages(TOPIC, top=2)
    assert numbers == [2, 0]


def test_find_passages_on_subset_keeps_rows_and_ids(index):
    passages = index.filter_documents(["party=blue"]).find_passages(TOPIC)
    assert [(passage.document, passage.id) for passage in passages] == [(3, "near"), (2, "common"), (5, "single")]
    assert list_highlighted(passages[1]) == ["river", "lake"]
    assert passages.to_dict()["where"] == "party=blue"


@pytest.mark.parametrize("store", ["native", "whoosh"])
def test_find_passages_without_text_gives_rows_and_positions(store, tmp_path):
    texts = [text for _, _, text in ROWS]
    passages = palmettopy.build_index(texts, tmp_path / "idx", store=store, jobs=1).find_passages(TOPIC, top=1)
    assert passages.text() == "1. Document 3 has river, lake, water:\n    Positions: water 1, lake 4, river 6"
    assert (passages[0].id, passages[0].text, passages[0].highlights) == (None, None, [])
    assert "--store-text" in passages.notes[0]


def test_find_passages_on_lucene_says_that_numbers_are_not_rows(conformance_index):
    passages = palmettopy.open_index(CONFORMANCE / "lucene" / "exact").find_passages(TOPIC)
    assert passages[0].words == conformance_index.find_passages(TOPIC)[0].words == TOPIC
    assert "reorder" in passages.notes[0]
    with pytest.raises(palmettopy.InputError, match="has no positions"):
        palmettopy.open_index(CONFORMANCE / "lucene" / "no-positions").find_passages(TOPIC)


def test_passages_escape_corpus_text_in_every_format(index):
    passages = index.find_passages("fresh")
    table = passages.records().to_csv()
    for output in (passages.text(), repr(passages), table, passages._repr_html_(), index.explain("fresh river").text()):
        assert output.replace("\n", "").isprintable()
    assert "<script>" not in passages._repr_html_()
    assert "<mark>fresh</mark>" in passages._repr_html_()
    assert "\x1b[1mfresh\x1b[0m" in passages.text(ansi=True)
    (row,) = csv.DictReader(io.StringIO(table))
    assert (row["metadata.party"][:2], row["text"][:2]) == ("'=", "'=")


def test_passages_command_prints_json_with_conditions(index, palmetto):
    output = palmetto("passages", index.path, "fresh, lake", "--top", 1, "--where", "party!=blue", "--format", "json")
    assert output.stdout.strip().isprintable()
    (passage,) = json.loads(output.stdout)["passages"]
    assert passage == index.find_passages("fresh")[0].to_dict()
    assert (passage["document"], passage["id"], passage["words"], passage["text"]) == (
        6,
        "hostile",
        ["fresh"],
        ROWS[6][2],
    )


def test_explain_shows_best_passage_only_with_stored_text(index, conformance_index):
    explanation = index.explain(TOPIC, warn=False)
    assert explanation.passage == index.find_passages(TOPIC)[0]
    assert explanation.to_dict()["passage"]["id"] == "near"
    assert "“The **Water**—of a **LAKE** and **river**.”" in explanation.text()
    assert "<mark>LAKE</mark>" in explanation._repr_html_()
    assert index.explain("absent missing", warn=False).passage is None
    assert conformance_index.explain(TOPIC, warn=False).passage is None
