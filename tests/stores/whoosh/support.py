import random

import numpy as np

import palmettopy
from index_builder.stores.chunks import ReusableBuffer, read_chunks
from index_builder.stores.page_checksums import PAGE_SIZE, compute_page_checksums
from index_builder.stores.whoosh import files
from index_builder.utils import manifest


def generate_texts(seed, document_count=400):
    """Return documents of 0 to 700 tokens, with a Zipf distribution of words."""
    rng = random.Random(seed)
    words = ["river", "lake", "água", "湖", *(f"w{number}" for number in range(300))]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    sizes = rng.choices([0, 1, 3, 20, 111, 700], [1, 3, 5, 8, 3, 1], k=document_count)
    return [" ".join(rng.choices(words, weights, k=size)) or "..." for size in sizes]


def build_test_index(path, texts, **options):
    corpus = iter(texts) if isinstance(texts, list) else texts
    return palmettopy.build_index(corpus, path, **{"store": "whoosh", "jobs": 1, **options})


def read_segments(store, with_positions=True, capacity=1 << 16):
    """Return each segment's (lengths, postings by term)."""
    result = []
    for segment in store.segments:
        postings = {}
        for batch in segment.iter_terms():
            for chunk in read_chunks(
                segment.open_cursor(batch, with_positions), segment.document_count, ReusableBuffer(), capacity
            ):
                for term, term_postings in zip(batch, np.split(chunk.postings, chunk.offsets[1:]), strict=False):
                    postings.setdefault(term, []).extend(term_postings.tolist())
        result.append((segment.lengths.tolist(), postings))
    return result


def write_with_valid_checksums(path, data):
    """Replace a file's content, and recompute all checksums."""
    array = np.frombuffer(bytearray(data), np.uint8)
    if path.suffix in (files.TERMS_SUFFIX, files.POSTINGS_SUFFIX):
        page_count = len(array) // (PAGE_SIZE + 8)
        compute_page_checksums(array, array[page_count * PAGE_SIZE : page_count * (PAGE_SIZE + 8)].view(np.int64))
    path.write_bytes(array.tobytes())
    content = manifest.read_manifest(path.parent)
    content["checksums"][path.name] = files.sync_and_checksum_file(path)
    manifest.write_manifest(path.parent, content)
