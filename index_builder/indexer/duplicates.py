"""Detect that text which is about to be appended or merged is already in the index.

The inverted index itself is the evidence, so file names, formats and the history of the index do not matter. A sample
of the new terms is looked up in the new shards and in the old ones. A document's signature is a hash of its length and
of the positions of these terms in it. A new document matches if exactly one old document has its signature, which
excludes boilerplate and keeps the probability of a chance match under about 1/e.

The new text is a duplicate if most of its documents match, or if it has runs of old documents: consecutive matches
with the same difference between the old and the new document number. Chance matches and reposts do not form runs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..jit import Int64Array
from ..stores.chunks import ReusableBuffer, read_chunks
from ..stores.native.shard import Shard
from ..stores.protocol import DOCUMENT_SHIFT, POSITION_MASK, PackedTerms

_SAMPLED_BLOCK_COUNT = 16
# More frequent terms are not sampled, so that the check takes about the same time on any index.
_MAX_TERM_FREQUENCY = 20_000
# The fraction of the signatures that must match in any order, and the number of postings that they must cover.
_MIN_MATCH_FRACTION = 0.8
_MIN_MATCHED_POSTINGS = 8
# The fraction of the sampled postings that must be in runs, and the number of matches that make a run.
_MIN_RUN_FRACTION = 0.01
_MIN_RUN_LENGTH = 10
# In place of the old document that matches a signature: no document has it, or several do.
_ABSENT = -1
_AMBIGUOUS = -2
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class _Signatures(NamedTuple):
    """Parallel arrays with one item for each distinct signature of the documents that have a sampled term."""

    hashes: Int64Array
    first_documents: Int64Array
    """The first document with the signature. Documents are numbered across the shards."""
    posting_counts: Int64Array
    """The number of sampled postings in that document."""
    document_counts: Int64Array


def find_duplicate_document(new_shards: Sequence[Shard], old_shards: Sequence[Shard]) -> int | None:
    """Return the number of an old document that `new_shards` repeat, if they repeat a part of `old_shards`."""
    terms = _sample_rare_terms(new_shards, old_shards)
    if not len(terms):
        return None
    new = _compute_signatures(new_shards, terms)
    old = _compute_signatures(old_shards, terms)
    _, new_indices, old_indices = np.intersect1d(new.hashes, old.hashes, return_indices=True)
    matches = np.full(len(new.hashes), _ABSENT)
    matches[new_indices] = np.where(old.document_counts[old_indices] == 1, old.first_documents[old_indices], _AMBIGUOUS)
    is_match = matches >= 0

    # An ambiguous signature neither extends a run nor ends it.
    order = np.argsort(new.first_documents)
    order = order[matches[order] != _AMBIGUOUS]
    run_indices = order[_compute_run_mask(new.first_documents[order], matches[order])]
    if new.posting_counts[run_indices].sum() >= _MIN_RUN_FRACTION * new.posting_counts.sum():
        return int(matches[run_indices[0]])
    # A few postings can match by chance, unless they are the whole text.
    posting_count = new.posting_counts[is_match].sum()
    token_count = sum(shard.lengths.sum() for shard in new_shards)
    is_significant = posting_count >= _MIN_MATCHED_POSTINGS or posting_count == token_count
    return int(matches[is_match].min()) if is_significant and is_match.mean() >= _MIN_MATCH_FRACTION else None


def _compute_run_mask(new_documents: Int64Array, old_documents: Int64Array) -> NDArray[np.bool_]:
    """Return whether each match is in a run. The arrays are parallel, and `new_documents` ascends."""
    starts_run = np.ones(len(new_documents), bool)
    starts_run[1:] = (np.diff(old_documents) != np.diff(new_documents)) | (old_documents[:-1] == _ABSENT)
    run_ids = np.cumsum(starts_run)
    return np.bincount(run_ids)[run_ids] >= _MIN_RUN_LENGTH


def _sample_rare_terms(new_shards: Sequence[Shard], old_shards: Sequence[Shard]) -> PackedTerms:
    """Return the terms of evenly spaced blocks in the dictionaries of `new_shards`, except the frequent ones."""
    # A shard consists of sections. Each has its own sorted term dictionary, which is stored in blocks of terms.
    sections = [section for shard in new_shards for section in shard.list_sections()]
    stride = -(-sum(section.block_count for section in sections) // _SAMPLED_BLOCK_COUNT)
    sampled_terms: set[bytes] = set()
    preceding_blocks = 0
    for section in sections:
        for block in range(-preceding_blocks % stride, section.block_count, stride):
            sampled_terms.update(section.read_entries(block, block + 1).terms)
        preceding_blocks += section.block_count
    terms = sorted(sampled_terms)
    sample = PackedTerms.from_terms(terms)
    # With positions (True), `posting_counts` has each term's number of occurrences in the shard.
    frequencies = np.sum([shard.open_cursor(sample, True).posting_counts for shard in (*new_shards, *old_shards)], 0)
    return PackedTerms.from_terms(terms[index] for index in np.flatnonzero(frequencies <= _MAX_TERM_FREQUENCY))


def _compute_signatures(shards: Sequence[Shard], terms: PackedTerms) -> _Signatures:
    # Each table has shape (3, documents). Its rows are the hash, the document number and the posting count.
    tables = [np.empty((3, 0), np.int64)]
    first_document = 0
    for shard in shards:
        for chunk in read_chunks(shard.open_cursor(terms, True), shard.document_count, ReusableBuffer()):
            # A chunk covers a range of documents, and term i's postings are `postings[offsets[i]:offsets[i + 1]]`. A
            # posting is `document << DOCUMENT_SHIFT | position`. `shard.lengths` has each document's token count.
            term_indices = np.repeat(np.arange(len(terms)), np.diff(chunk.offsets))
            postings = chunk.postings[: len(term_indices)]
            documents, rows, counts = np.unique(postings >> DOCUMENT_SHIFT, return_inverse=True, return_counts=True)
            hashes = shard.lengths[documents].astype(np.int64)
            np.add.at(hashes, rows, _hash_integers((term_indices + 1) << DOCUMENT_SHIFT | postings & POSITION_MASK))
            tables.append(np.stack([hashes, first_document + documents, counts]))
        first_document += shard.document_count
    hashes, documents, posting_counts = np.concatenate(tables, axis=1)
    hashes, first_rows, document_counts = np.unique(hashes, return_index=True, return_counts=True)
    return _Signatures(hashes, documents[first_rows], posting_counts[first_rows], document_counts)


def _hash_integers(values: Int64Array) -> Int64Array:
    """Return a multiply-xorshift hash of each value. It is not linear, so sums of hashes rarely collide."""
    products = values * _HASH_MULTIPLIER
    return (products ^ (products >> 32)) * _HASH_MULTIPLIER
