"""Which column holds the labels, the clusters or the proportions, and how their rows are paired."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from index_builder.errors import InputError, PalmettoWarning
from palmettopy.clustering import score_clusters
from palmettopy.io.label_files import encode_labels
from palmettopy.io.label_pairing import pair_with_labels, read_labels

from .writers import WRITERS, quick_settings

CLASSES = list("aaabbb")
CLUSTERS = [0, 0, 1, 1, 2, 2]
PROPORTIONS = np.eye(3)[CLUSTERS] * 0.625 + 0.125
IDS = [f"d{number}" for number in range(6)]
SHUFFLE = [3, 0, 5, 1, 4, 2]
EXPECTED = score_clusters(CLUSTERS, CLASSES)
CLASS_NAMES = ["sport", "world news", "a, b", '5" nails', "True", "label", "topic", "NA", "#1", "é"]


def join_rows(rows, delimiter):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def join_lines(*lines):
    return "".join(f"{line}\n" for line in lines)


def list_topic_pairs(row):
    return [value for topic in np.argsort(-row) for value in (topic, row[topic])]


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
@quick_settings
@given(
    documents=st.lists(st.tuples(st.sampled_from(CLASS_NAMES), st.integers(-1, 3)), min_size=2, max_size=8),
    rng=st.randoms(),
)
def test_labels_and_shuffled_clusters_round_trip(tmp_path, writer, documents, rng):
    classes, clusters = map(list, zip(*documents, strict=True))
    ids = [f"d{number}" for number in range(len(documents))]
    order = rng.sample(range(len(ids)), len(ids))
    (tmp_path / "true").write_bytes(WRITERS[writer]({"id": ids, "text": ['a "b",\nc'] * len(ids), "label": classes}))
    shuffled = {"cluster": [clusters[row] for row in order], "id": [ids[row] for row in order]}
    (tmp_path / "predicted").write_bytes(WRITERS[writer](shuffled))
    labels = read_labels(tmp_path / "true")
    assert labels.values.tolist() == classes
    assert pair_with_labels(tmp_path / "predicted", labels).labels_pred.tolist() == encode_labels(clusters).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
@quick_settings
@given(counts=st.lists(st.lists(st.integers(1, 9), min_size=3, max_size=3), min_size=2, max_size=6))
def test_proportions_round_trip(tmp_path, writer, counts):
    matrix = np.array(counts) / np.sum(counts, axis=1, keepdims=True)
    columns = dict(zip(["sport", "weight loss", "human"], matrix.T.tolist(), strict=True))
    (tmp_path / "both").write_bytes(WRITERS[writer]({**columns, "label": ["a"] * len(matrix)}))
    assert pair_with_labels(tmp_path / "both", read_labels(tmp_path / "both")).labels_pred == pytest.approx(matrix)


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        ("label", "pred"),
        ("y_true", "y_pred"),
        ("True Label", "Predicted Label"),
        ("category", "Dominant_Topic"),
        ("target", "kmeans"),
        ("target", "predicted_target"),
        ("gt", "label"),
        ("y", "y_hat"),
        ("newsgroup", "cluster_id"),
    ],
)
def test_one_table_serves_as_both_files(write_file, true, predicted):
    columns = {"doc_id": IDS, true: CLASSES, predicted: CLUSTERS, "confidence": np.linspace(0.4, 0.9, 6)}
    frame = pd.DataFrame(columns)
    reversed_tsv = write_file(frame.iloc[:, ::-1], "b.tsv", sep="\t", index=True)
    for table in (frame, pl.DataFrame(columns), write_file(frame), reversed_tsv):
        assert score_clusters(table, table) == EXPECTED


MATRICES = {
    "spaces": join_rows(PROPORTIONS, " "),
    "transposed": join_rows(PROPORTIONS.T, " "),
    "decimal commas": join_rows(PROPORTIONS, ";").replace(".", ","),
    "one-hot": join_rows(np.eye(3, dtype=int)[CLUSTERS], ","),
    "pandas": pd.DataFrame(PROPORTIONS).to_csv(),
    "pandas without an index": pd.DataFrame(PROPORTIONS).to_csv(index=False),
    "pandas with a named index": pd.DataFrame(PROPORTIONS, IDS).rename_axis("week").to_csv(),
    "names": pd.DataFrame(PROPORTIONS, [f"d, {n}" for n in range(6)], ["Topic 0", "Topic 1", "Topic 2"]).to_csv(),
    "R": '"V1"\t"V2"\t"V3"\n' + join_rows(([f'"{n}"', *row] for n, row in enumerate(PROPORTIONS, 1)), "\t"),
    "MALLET": join_rows(([n, f"file:/my texts/{n}.txt", *row] for n, row in enumerate(PROPORTIONS)), "\t"),
    "MALLET with numeric names": join_rows(([n, 900 - n, *row] for n, row in enumerate(PROPORTIONS)), "\t"),
    "MALLET's pairs": "#doc name topic proportion ...\n"
    + join_rows(([n, f"d{n}", *list_topic_pairs(row), ""] for n, row in enumerate(PROPORTIONS)), "\t"),
    "MALLET's pairs with spaces": "#doc source topic proportion ...\n"
    + join_rows(
        ([n, "null-source", *list_topic_pairs(row)[: 2 + 2 * (n % 2)]] for n, row in enumerate(PROPORTIONS)), " "
    ),
}
COLUMNS = {
    "lines": "0\n0\n1\n1\n2\n2",
    "names": "sea life\nsea life\n#sport\n#sport\nTopic 3\nTopic 3\n",
    "names like headers": "y\ny\ntopic\ntopic\nTrue\nTrue\n",
    "savetxt": join_lines(*(f"{cluster:.18e}" for cluster in CLUSTERS)),
    "unknown header": "kmeans\n0\n0\n1\n1\n2\n2\n",
    "concatenated": "label\na\na\nb\n\ufefflabel\nb\nc\nc\n",
    "pandas": pd.Series(CLUSTERS).to_csv(),
    "pandas without an index": pd.Series(list("aabbcc")).to_csv(index=False),
    "ids": join_rows(zip(range(100, 106), CLUSTERS, strict=True), "\t"),
    "ids and names like headers": join_rows(zip(IDS, ["True", "True", "b", "b", "c", "c"], strict=True), ","),
    "savetxt with ids": join_rows(([f"{n:.18e}", f"{c + 11:.18e}"] for n, c in enumerate(CLUSTERS)), " "),
    "named coordinates": pd.DataFrame({"east": np.arange(6) / 7, "north": 0.5, "labels": CLUSTERS}).to_csv(),
    "BERTopic": pd.DataFrame({"Document": list("uvwxyz"), "Topic": CLUSTERS, "Name": "x", "Probability": 0.5}).to_csv(),
    "coordinates": pd.DataFrame({"x": np.arange(6) / 7, "y": np.arange(6) / 9, "labels": CLUSTERS}).to_csv(),
}


@pytest.mark.parametrize("name", [*MATRICES, *(f"column: {name}" for name in COLUMNS)])
def test_layouts_give_same_scores(tmp_path, name):
    text = MATRICES.get(name) or COLUMNS[name.removeprefix("column: ")]
    for content in (text, "\ufeff" + text.replace("\n", "\r\n"), "\n" + text.replace("\n", "\n\n")):
        (tmp_path / "a").write_bytes(content.encode())
        assert score_clusters(tmp_path / "a", CLASSES) == EXPECTED
        if name not in MATRICES:
            assert score_clusters(CLUSTERS, tmp_path / "a").ami == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("0\n1\n", "has 2 documents, but labels has 6"),
        ("0.1,0.9\n0.2,n/a\n0.2,0.8\n", "document 2 has a value that is not a number"),
        ("0.1,0.9\n0.2,high\n0.2,0.8\n", "line 2 has 'high' in column 2"),
        ("0.1\n0.9\n", "line 1 has '0.1' in column 1, where exactly one name or integer"),
        ("0.1,0.7,12\n0.6,0.2,30\n" * 3, "column 3 of its matrix holds the numbers of clusters"),
        ("id,cluster\n0,1\n1,\n2,1\n", "line 3 has '' in column 'cluster'"),
        ("id,cluster\n0,1\n1,NaN\n2,1\n", "line 3 has 'NaN'"),
        ("id,cluster\n0,[1]\n1,[0]\n", r"line 2 has '\[1\]'"),
        ("document,topic,gamma\n1,1,0.2\n1,2,0.8\n", "a row for each topic of each document"),
        ("label,kmeans\n" + "a,0\na,1\nb,1\n" * 2, "column 'label' or column 'kmeans'.*--column"),
        ("0\tu\n0\tv\n1\tw\tand more\n1\tx\n2\ty\n2\tz\n", "column 1 or column 3.*--column"),
        ("sea,sport,label\n" + "0.5,2.5,a\n" * 3 + "1.5,0.5,b\n" * 3, "identical to the labels"),
        ("east,north,kmeans\n" + "0.5,2.5,0\n1.5,0.5,1\n" * 3, "column 3 of its matrix.*--column"),
        ("topic,kmeans\n" + "7,0\n" * 2 + "7,1\n" + "8,1\n" * 3, "identical to the labels"),
        (join_lines("gold", *CLASSES), "no column name says where the clusters are"),
        ("0\0\n\0", "not UTF-8"),
    ],
    ids=lambda value: value.replace("\0", ""),
)
def test_score_clusters_reports_invalid_file(write_file, text, message):
    with pytest.raises(InputError, match=f"a.csv.*{message}"):
        score_clusters(write_file(text), CLASSES)


def test_unused_columns_are_not_parsed(write_file):
    frame = pd.DataFrame({"label": CLASSES, "price": ["1,200", "900"] * 3, "share": [0.5] * 5 + ["unknown"]})
    assert score_clusters(CLUSTERS, write_file(frame)) == EXPECTED


def test_topic_that_starts_with_zeros_is_kept():
    frame = pd.DataFrame([[0.75, 0.25, 0]] * 1000 + [[0, 0.25, 0.75]], columns=["sea", "sport", "art"])
    assert score_clusters(frame, ["a"] * 1000 + ["b"]).accuracy == 1


def test_labels_are_not_their_own_clusters(write_file):
    path = write_file(pd.DataFrame({"id": IDS, "label": CLASSES}))
    with pytest.raises(InputError, match="identical to the labels"):
        score_clusters(path, path)


def test_perfect_prediction_beside_labels_is_scored(write_file):
    path = write_file(pd.DataFrame({"label": CLASSES, "pred": [1, 1, 1, 0, 0, 0]}))
    assert score_clusters(path, path).ari == 1


@pytest.mark.parametrize("rows", [[(cluster % 2, 0.8) for cluster in CLUSTERS], list(enumerate(CLUSTERS))])
def test_pairs_are_not_proportions(rows):
    with pytest.raises(InputError, match="column 1 of its matrix holds the numbers"):
        score_clusters(rows, CLASSES)


@pytest.mark.parametrize("convert", [list, pd.Series])
def test_nan_among_strings_is_missing_label(convert):
    with pytest.raises(InputError, match="document 6 has no label"):
        score_clusters(CLUSTERS, convert([*CLASSES[:5], np.nan]))


def test_texts_are_not_labels():
    with pytest.raises(InputError, match="every document has a label of its own"):
        score_clusters(CLUSTERS * 4, [f"__label__a text {number}" for number in range(24)])


def test_labels_are_compared_in_nfkc():
    assert score_clusters(CLUSTERS, ["\xe9", "e\u0301", "\xe9", "b b", "b\xa0b", "b b"]) == EXPECTED


def test_unknown_header_of_labels_follows_from_row_count(write_file):
    labels = write_file(join_lines("newsgroup", *CLASSES))
    with pytest.warns(PalmettoWarning, match="'newsgroup', is read as a header"):
        assert score_clusters(CLUSTERS, labels) == EXPECTED
    assert score_clusters([5, *CLUSTERS], labels).classes == 3


def test_csv_files_that_start_with_zero_are_read_with_warning(write_file):
    clusters = write_file(join_lines(*CLUSTERS), "b.csv")
    labels = write_file(join_lines(0, 0, 0, 1, 1, 1))
    with pytest.warns(PalmettoWarning, match="use --column 0 --labels-column '0'"):
        assert score_clusters(clusters, labels) == EXPECTED


@pytest.mark.parametrize("writer", ["csv", "csv-quoted-with-title", "tsv-utf-16", "workbook"])
def test_empty_rows_and_repeated_headers_may_have_clusters(tmp_path, writer):
    texts = [IDS[0], None, *IDS[1:3], "text", *IDS[3:]]
    classes = ["a", None, "a", "a", "label", "b", "b", "b"]
    (tmp_path / "corpus").write_bytes(WRITERS[writer]({"text": texts, "label": classes}))
    with pytest.warns(PalmettoWarning, match="2 rows of both are left out"):
        assert score_clusters([0, -1, 0, 1, 0, 1, 2, 2], tmp_path / "corpus") == EXPECTED
    assert score_clusters(CLUSTERS, tmp_path / "corpus") == EXPECTED


@pytest.mark.slow
def test_cluster_fit_input_serves_as_labels(palmetto, write_file):
    write_file(
        "text,label\nriver lake water,a\n,\ngame team coach,b\ntext,label\nlake water shore,a\nteam coach goal,b\n"
    )
    palmetto("cluster", "fit", "a.csv", "-o", "fit", "--clusters", "2")
    assert (
        json.loads(palmetto("cluster", "score", "fit/assignments.txt", "a.csv", "--format", "json").stdout)["ari"] == 1
    )


def test_pandas_default_header_above_integers(write_file):
    classes = [1, 1, 1, 2, 2, 2]
    clusters = write_file(pd.Series(CLUSTERS * 4), "b.csv")
    labels = write_file(pd.Series(classes * 4))
    with pytest.raises(InputError, match="If '0' is a header, pass it to --column"):
        score_clusters(clusters, CLASSES * 4)
    with pytest.raises(InputError, match="use --column 0 --labels-column '0'"):
        score_clusters(clusters, labels)
    assert score_clusters(clusters, labels, column=0, labels_column=0) == score_clusters(CLUSTERS * 4, CLASSES * 4)


def test_unnamed_columns_are_selected_by_number(write_file):
    path = write_file(pd.DataFrame({"id": range(6), "a": [5, 5, 5, 7, 7, 7], "b": CLUSTERS}), header=False)
    with pytest.raises(InputError, match="column 2 or column 3"):
        score_clusters(path, CLASSES)
    assert score_clusters(path, path, column=3, labels_column="2") == EXPECTED


@pytest.mark.parametrize("header", [True, False])
def test_rows_are_joined_on_ids(write_file, header):
    labels = read_labels(write_file(pd.DataFrame({"id": IDS, "label": CLASSES}), "gold.csv", header=header))
    clusters = pd.DataFrame({"Document ID": IDS, "cluster": CLUSTERS}).iloc[SHUFFLE]
    proportions = pd.DataFrame(PROPORTIONS, IDS).rename_axis("doc_id").iloc[SHUFFLE]
    mallet = join_rows(([row, f"file:/texts/d{n}.txt", *PROPORTIONS[n]] for row, n in enumerate(SHUFFLE)), "\t")
    assert score_clusters(write_file(clusters, header=header), labels) == EXPECTED
    assert score_clusters(write_file(clusters.reset_index(drop=True), index=True), labels) == EXPECTED
    assert score_clusters(write_file(proportions, index=True, header=header), labels) == EXPECTED
    assert score_clusters(write_file(mallet), labels) == EXPECTED
    assert score_clusters(clusters, labels, match="order") != EXPECTED
    with pytest.raises(InputError, match=r"ids in its .* differ .* only one has 'd3'.*--match order"):
        score_clusters(write_file(clusters.replace("d3", "d9"), header=header), labels)


def test_rows_are_joined_on_column_of_distinct_values():
    table = pd.DataFrame({"cluster": CLUSTERS, "label": CLASSES, "pmid": range(700, 706)})
    clusters = pl.from_pandas(table[["cluster", "pmid"]].iloc[SHUFFLE])
    assert score_clusters(clusters, table[["label", "pmid"]]) == EXPECTED


@pytest.mark.parametrize("labels", [CLASSES, pd.Series(CLASSES), pd.DataFrame({"text": IDS, "label": CLASSES})])
@pytest.mark.parametrize("rows", [pd.Series(CLUSTERS), pd.DataFrame(PROPORTIONS)])
def test_shuffled_row_numbers_are_ambiguous(write_file, rows, labels):
    for clusters in (rows.iloc[SHUFFLE], write_file(rows.iloc[SHUFFLE], index=True)):
        with pytest.raises(InputError, match="--match ids or --match order"):
            score_clusters(clusters, labels)
        assert score_clusters(clusters, labels, match="ids") == EXPECTED


def test_matlab_arrays_are_selected_by_name(tmp_path):
    io.savemat(tmp_path / "one.mat", {"theta": sparse.csr_array(PROPORTIONS.T)})
    io.savemat(both := tmp_path / "two.mat", {"theta": PROPORTIONS, "gold": [1, 1, 1, 2, 2, 2]})
    assert score_clusters(tmp_path / "one.mat", CLASSES) == EXPECTED
    with pytest.raises(InputError, match=r"the arrays \['theta', 'gold'\]\. Select one with --column"):
        score_clusters(both, CLASSES)
    assert score_clusters(both, both, column="theta", labels_column="gold") == EXPECTED


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (join_lines(*(json.dumps({"text": "a b", "label": label}) for label in CLASSES)), "label"),
        (join_lines(*(f'{label}\t"Cold" water' for label in CLASSES)), "1"),
    ],
)
@pytest.mark.slow
def test_command_reads_labels_from_corpus(palmetto, write_file, text, column):
    write_file(pd.DataFrame({"p": CLASSES, "q": CLUSTERS}))
    write_file(text, "corpus")
    result = palmetto(
        "cluster", "score", "a.csv", "corpus", "--column", "q", "--labels-column", column, "--format", "json"
    )
    assert json.loads(result.stdout)["ami"] == EXPECTED.ami
