"""Assign new texts to fitted clusters, and save and load the data that this needs.

`fit.npz` is a NumPy archive without pickle. Its member `header` is JSON in UTF-8, with `format`, `analysis`,
`vocabulary` and `encoder`. Its other members are the arrays of the `Assigner` and of the `Predictor`, by their names.

Formats 1 and 2 have the same members, and differ in how the vocabulary was made. In format 2 it has an index's terms.
In format 1, token lists also passed through the tokenizer, and only the space character separated terms.
"""

import dataclasses
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from index_builder.analysis import Analysis
from index_builder.corpus import Corpus
from index_builder.corpus.blocks import Block
from index_builder.errors import InputError, MissingFileError
from index_builder.utils.addresses import Address

from ..io.vectors import Vectors, load_encoder, load_text_vectors
from .assigner import Assigner
from .partitions import NO_CLUSTER
from .texts import decode_texts, encode_texts, is_text_matrix, sum_word_vectors
from .validation import check_prediction_vectors

FIT_FILE = "fit.npz"
_TERM_PATTERNS = {1: "[^ ]+", 2: r"(?a)\S+"}
"""For each format version, the regular expression of one term in an analyzed text."""
_PROBE_TEXT = "A river runs into the lake, while the team plays its last game."
# The axes of each array of a saved fit: t for topics, w for words and d for vector dimensions.
_ARRAY_AXES = {
    "clusters": "t",
    "bias": "t",
    "log_words": "wt",
    "mixed_words": "wt",
    "idf": "w",
    "tfidf_directions": "wt",
    "centre": "d",
    "vector_directions": "dt",
    "word_vectors": "wd",
    "probe": "d",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Predictor:
    """Assigns new texts to fitted clusters. Get one from `load_fit`, or as `Clustering.predictor`.

    >>> from palmettopy.clustering import cluster_texts
    >>> predictor = cluster_texts(["river lake water", "lake river shore", "game team coach"]).predictor
    >>> predictor.predict(["The team's coach", "A lake", "Unheard of"]).tolist()
    [1, 0, -1]
    """

    analysis: Analysis
    """The tokenizer and the token filters of the fitted texts."""
    vocabulary: list[str]
    assigner: Assigner
    """The model's arrays, which map word counts and text vectors to clusters."""
    encoder: Any = None
    """The encoder of the fitted texts. A saved fit has only its name."""
    encoder_name: str | None = None
    probe: Vectors | None = None
    """The encoder's vector for a fixed sentence, which identifies the encoder."""
    word_vectors: Vectors | None = None
    """The vocabulary's vectors, if the fitted texts' vectors were the means of these."""
    format_version: int = 2

    def predict(
        self,
        texts: Any,
        *,
        encoder: Any = None,
        vectors: Any = None,
        format: str | None = None,
        field: str | None = None,
        encoding: str | None = None,
        progress: bool | None = None,
        return_confidence: bool = False,
    ) -> Any:
        """Assign new texts to the fitted clusters. They are analyzed as the fitted texts were.

        Args:
            texts: Texts or token lists, or a file. `format`, `field` and `encoding` are as for `build_index`.
            encoder: The fit's encoder, if it has moved, is not on this machine yet, or was an object.
            vectors: A row for each text, as an array or a `.npy` file, if the fit was given such vectors.
            progress: Whether to show a progress bar. By default, only a terminal gets one.
            return_confidence: Also return each text's cosine similarity to its cluster, from 0 to 1. An off-topic text
                has a low one.

        Returns:
            An array with each text's cluster. It is -1 if the text has no words, or neither a known word nor a vector.
            With `return_confidence`, the pair of that array and the confidences.
        """
        # An `Address` is a string that is marked as a corpus to download.
        if isinstance(texts, list | tuple) and not any(isinstance(text, os.PathLike | Address) for text in texts):
            # A new text is often one word or one link, which a corpus would take for the name of a file.
            texts = iter(texts)
        blocks = list(Corpus(texts, format, field, encoding).iter_blocks())
        raw_texts = decode_texts(blocks)
        if not raw_texts:
            labels = np.empty(0, np.int64)
            return (labels, np.empty(0, np.float32)) if return_confidence else labels
        lines = "".join(map(self._analyze_block, blocks)).split("\n")[:-1]
        pattern = _TERM_PATTERNS[self.format_version]
        vectorizer = CountVectorizer(token_pattern=pattern, lowercase=False, vocabulary=self.vocabulary)
        counts = sparse.csr_array(vectorizer.transform(lines))
        if encoder is not None or (vectors is None and self.probe is not None):
            vectors = encode_texts(self._load_matching_encoder(encoder), raw_texts, progress)
        elif vectors is not None:
            # `is_text_matrix` accepts an array, a sequence or a `.npy` path, as opposed to a source of word vectors.
            if self.word_vectors is not None or not is_text_matrix(vectors):
                raise InputError(
                    "--vectors is only for the text vectors of a fit that was given such vectors. Omit it."
                )
            vectors = load_text_vectors(vectors, raw_texts)
        elif self.word_vectors is not None:
            vectors = sum_word_vectors(counts, self.word_vectors)
        vectors = check_prediction_vectors(self.assigner, vectors, len(raw_texts))
        token_counts = np.array([len(re.findall(pattern, line)) for line in lines])
        labels = np.where(token_counts, self.assigner.assign_clusters(counts, vectors), NO_CLUSTER)
        if not return_confidence:
            return labels
        return labels, self.assigner.compute_confidences(labels, counts, token_counts - counts.sum(axis=1), vectors)

    def _analyze_block(self, block: Block) -> str:
        """Return the terms of a batch of texts. `block.data` and the result both have one text per line."""
        # `is_tokenized` means that the texts were token lists. `filter_tokens` is `analyze_lines` without the
        # tokenizer.
        if block.is_tokenized and self.format_version > 1:
            return self.analysis.filter_tokens(block.data.decode())
        return self.analysis.analyze_lines(block.data.decode())

    def _load_matching_encoder(self, override: Any) -> Any:
        """Load `override`, or else the fit's own encoder, and check it against `probe`."""
        if self.probe is None:
            raise InputError("This fit was made without an encoder. Omit --encoder.")
        if override is None and self.encoder is None and self.encoder_name is None:
            raise InputError("This fit was made with an encoder object. Give the same encoder again.")
        # A fit may come from someone else, so the name in it never starts a download.
        recorded = self.encoder_name if self.encoder is None else self.encoder
        encoder = load_encoder(recorded, download=False) if override is None else load_encoder(override)
        probe = compute_probe_vector(encoder)
        if probe.shape != self.probe.shape or probe @ self.probe < 0.99:
            raise InputError(f"This is not the encoder that the fit was made with: {self.encoder_name or 'an object'}.")
        return encoder

    def write(self, path: Path) -> None:
        """Write the file that `load_fit` reads. `Clustering.save` calls this."""
        header = {
            "format": self.format_version,
            "analysis": self.analysis.to_dict(),
            "vocabulary": self.vocabulary,
            "encoder": self.encoder_name,
        }
        arrays = {**vars(self.assigner), "word_vectors": self.word_vectors, "probe": self.probe}
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        with path.open("wb") as file:
            np.savez_compressed(file, **{name: array for name, array in arrays.items() if array is not None})


def compute_probe_vector(encoder: Any) -> Vectors:
    """Return the encoder's unit vector for a fixed sentence."""
    return normalize(load_text_vectors(encoder, [_PROBE_TEXT]))[0]


def load_fit(directory: str | os.PathLike[str]) -> Predictor:
    """Read a saved fit. It holds only arrays and JSON, so loading it runs no code.

    Args:
        directory: The output directory of `Clustering.save` or `palmetto cluster fit`, or the file `fit.npz` itself.

    Returns:
        The object that assigns new texts.

    >>> from palmettopy.clustering import cluster_texts
    >>> cluster_texts(["river lake water", "lake river shore", "game team coach"]).save("clusters")
    >>> load_fit("clusters").predict(["team game", "river bank"]).tolist()
    [1, 0]
    """
    path = Path(directory) if Path(directory).is_file() else Path(directory, FIT_FILE)
    if not path.exists():
        raise MissingFileError(f"{path} does not exist. Name the directory that `palmetto cluster fit` wrote.")
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                return _deserialize_predictor(dict(archive))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except Exception as error:  # The archive, the arrays and the JSON each have error classes of their own.
            raise InputError(f"{path} is not a saved fit, or is corrupt. Run `palmetto cluster fit` again.") from error


def _deserialize_predictor(arrays: dict[str, Any]) -> Predictor:
    """Build a predictor from the members of `fit.npz`. Raise if their shapes disagree or a value is not finite."""
    header = json.loads(arrays.pop("header").tobytes())
    if header["format"] not in _TERM_PATTERNS:
        raise InputError(f"this release cannot read fits of format {header['format']}. Upgrade palmettopy.")
    sizes = {"w": len(set(header["vocabulary"]))}
    for name, array in arrays.items():
        shape = tuple(sizes.setdefault(axis, size) for axis, size in zip(_ARRAY_AXES[name], array.shape, strict=True))
        if shape != array.shape or not np.isfinite(array).all():
            raise ValueError(name)
    predictor_arrays = {name: arrays.pop(name, None) for name in ("word_vectors", "probe")}
    return Predictor(
        Analysis(**header["analysis"]),
        header["vocabulary"],
        Assigner(**arrays),
        encoder_name=header["encoder"],
        format_version=header["format"],
        **predictor_arrays,
    )
