import gzip
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from index_builder.errors import InputError, MissingFileError
from palmettopy.io.vectors import load_text_vectors, word_vectors

GLOVE = "river 1 0.5\nlake -2e-1 .25\nZürich 3 4\n"


class LengthEncoder:
    def encode(self, texts):
        return [[len(text), 1] for text in texts]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("test_glove.txt", {"no_header": True}),
        ("lee_fasttext.vec", {}),
        ("crime-and-punishment.vec", {}),
        ("word2vec_pre_kv_c", {}),
        ("euclidean_vectors.bin", {"binary": True}),
    ],
)
@pytest.mark.gensim
def test_word_vectors_match_gensim(name, options):
    from gensim.models import KeyedVectors
    from gensim.test.utils import datapath

    expected = KeyedVectors.load_word2vec_format(datapath(name), **options)
    words = expected.index_to_key[::-2]
    for source in (datapath(name), expected):
        vectors = word_vectors(source, [*words, "xqzt"])
        assert np.array_equal(vectors.matrix[:-1], expected[words])
        assert vectors.missing == ["xqzt"]


@pytest.mark.parametrize(
    "content",
    [
        GLOVE.encode(),
        GLOVE.strip().encode(),
        gzip.compress(GLOVE.encode()),
        f"\ufeff3 2\n{GLOVE}\n\n".replace("\n", " \r\n").encode(),
        f"\ufeff\n{GLOVE}".replace(" ", "\t").encode(),
        f"a 0 1\nlake house 9 9\n{GLOVE}lake 7 7\n".encode(),
        b"2 2\nlake " + np.float32([-0.2, 0.25]).tobytes() + "\nZürich ".encode() + np.float32([3, 4]).tobytes(),
    ],
)
def test_word_vectors_read_each_file_variant(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    vectors = word_vectors(tmp_path / "vectors", ["Zürich", "sea", "lake"])
    assert np.array_equal(vectors.matrix, np.float32([[3, 4], [0, 0], [-0.2, 0.25]]))
    assert vectors.has_vector.tolist() == [True, False, True]


def test_word_vectors_allow_any_byte_in_binary_file(tmp_path):
    for first in (b"\n", b" ", b"1\n", b"1 2\n"):
        vector = np.frombuffer(first.ljust(11, b"\x01") + b"\x3f", "<f4")
        (tmp_path / "vectors").write_bytes(b"2 3\nlake " + vector.tobytes() + b"sea " + vector.tobytes())
        assert np.array_equal(word_vectors(tmp_path / "vectors", ["lake", "sea"]).matrix, [vector, vector])


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.slow
def test_word_vectors_keep_only_requested_words_in_memory(tmp_path, binary):
    vector = np.ones(1000, "<f4").tobytes() if binary else b"1.0 " * 1000
    (tmp_path / "vectors").write_bytes(b"5000 1000\n" + b"".join(b"w%d %b\n" % (n, vector) for n in range(5000)))
    tracemalloc.start()
    vectors = word_vectors(tmp_path / "vectors", [f"w{n}" for n in range(0, 5000, 100)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (vectors.matrix == 1).all()
    assert peak < 8e6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1 is not a word"),
        (GLOVE.encode("utf-16"), "UTF-8"),
        (GLOVE.replace(" ", ",").encode(), "separated by spaces"),
        (b"river 1 2\nlake 1\n", "line 2 is not a word and 2 numbers"),
        (b"river 1 2\nlake 1 2 3\n", "line 2 is not"),
        (b"river 1 2\nlake 1 nan\n", "line 2 is not"),
        (b"lake 1 2\nriver 1", "line 2 is not"),
        (b"lake 1e99 2\n", "not a finite number"),
        (f"4 2\n{GLOVE}".encode(), "declares 4 words, but it holds 3"),
        (b"2 2\nlake " + bytes(8) + b"sea " + bytes(7), "declares 2 words, but it holds 1"),
        (gzip.compress(GLOVE.encode())[:-9], "Cannot read"),
        (b"LAKE 1 2\n", "none of the words has a vector"),
    ],
)
def test_word_vectors_report_invalid_file(tmp_path, content, message):
    (tmp_path / "bad.vec").write_bytes(content)
    with pytest.raises(InputError, match=message) as raised:
        word_vectors(tmp_path / "bad.vec", ["lake"])
    assert "bad.vec" in str(raised.value)


def test_load_text_vectors_accepts_encoders_arrays_and_npy(tmp_path):
    np.save(tmp_path / "texts.npy", [[1, 1], [3, 1]])
    for source in (LengthEncoder(), [[1, 1], [3, 1]], tmp_path / "texts.npy"):
        assert load_text_vectors(source, ["a", "b c"]).tolist() == [[1, 1], [3, 1]]
    assert word_vectors(LengthEncoder(), ["lake"]).matrix.tolist() == [[4, 1]]
    with pytest.raises(InputError, match="expected 1 rows"):
        load_text_vectors(tmp_path / "texts.npy", ["a"])
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    with pytest.raises(InputError, match="as a matrix saved by"):
        load_text_vectors(tmp_path / "pickled.npy", ["a"])
    with pytest.raises(InputError, match="not ndarray"):
        word_vectors(np.ones((1, 2)), ["lake"])
    with pytest.raises(MissingFileError):
        word_vectors(tmp_path / "none.txt", ["lake"])


def test_vectors_module_imports_no_heavy_library():
    script = "import sys, palmettopy.io.vectors; sys.exit(bool({'sklearn', 'torch', 'gensim'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("frame_class", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_vectors_accept_any_data_frame(frame_class):
    dimensions = {"x": [1.0, 3.0], "y": [2.0, 4.0]}
    assert load_text_vectors(frame_class(dimensions), ["a", "b"]).tolist() == [[1, 2], [3, 4]]
    for frame in (
        frame_class({"word": ["river", "lake"], **dimensions}),
        frame_class({"river": [1.0, 2.0], "lake": [3.0, 4.0]}),
        pd.DataFrame(dimensions, ["river", "lake"]),
    ):
        assert word_vectors(frame, ["lake", "sea", "river"]).matrix.tolist() == [[3, 4], [0, 0], [1, 2]]


@pytest.mark.parametrize("series_class", [pd.Series, pl.Series])
def test_load_text_vectors_accepts_series_of_lists(series_class):
    assert load_text_vectors(series_class([[1, 2], [3, 4]]), ["a", "b"]).tolist() == [[1, 2], [3, 4]]
