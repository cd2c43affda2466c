"""The Lucene indexes that tests use, and functions that read a store into plain lists."""

import shutil

from index_builder.stores.chunks import ReusableBuffer, read_chunks
from index_builder.stores.protocol import DOCUMENT_SHIFT, POSITION_MASK, PackedTerms
from tests.reference import CONFORMANCE

LUCENE = CONFORMANCE / "lucene"


def copy_index(source, directory):
    """Copy an index and its histogram into `directory`, and return the writable copy."""
    target = directory / source.name
    target.mkdir(parents=True)
    for path in source.iterdir():
        shutil.copyfile(path, target / path.name)
    if (histogram := source.with_name(f"{source.name}.histogram")).exists():
        shutil.copyfile(histogram, directory / histogram.name)
    return target


def list_terms(segment):
    return [term for batch in segment.iter_terms() for term in batch]


def read_store_postings(store, with_positions=True, capacity=1 << 20):
    """{term: [[document, positions], ...]}, with documents numbered through the whole store."""
    postings = {}
    first_document = 0
    for segment in store.segments:
        terms = list_terms(segment)[::-1]
        for chunk in read_chunks(
            segment.open_cursor(PackedTerms.from_terms(terms), with_positions),
            segment.document_count,
            ReusableBuffer(),
            capacity,
        ):
            packed = chunk.postings.tolist()
            offsets = chunk.offsets.tolist()
            for term, start, stop in zip(terms, offsets, offsets[1:], strict=False):
                for posting in packed[start:stop]:
                    assert chunk.first_document <= posting >> DOCUMENT_SHIFT < chunk.stop_document
                    rows = postings.setdefault(term.decode(), [])
                    document = first_document + (posting >> DOCUMENT_SHIFT)
                    if not rows or rows[-1][0] != document:
                        rows.append([document, []])
                    rows[-1][1].append(posting & POSITION_MASK)
        first_document += segment.document_count
    return postings


def drop_positions(postings):
    return {term: [[document, [0]] for document, _ in rows] for term, rows in postings.items()}
