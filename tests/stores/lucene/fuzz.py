"""Corrupt indexes and read them: `python -m tests.stores.lucene.fuzz TRIALS [SEED]`, on Linux.

A trial may succeed or raise BadIndexError. It fails the run if it raises anything else, violates the store protocol,
takes 10 seconds or 256 MiB, or touches a byte past the end of a file or of the postings: a guard page follows each.
"""

import collections
import ctypes
import faulthandler
import functools
import mmap
import random
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np

from index_builder.errors import BadIndexError
from index_builder.stores import mapped_file
from index_builder.stores.chunks import read_chunks
from index_builder.stores.lucene import LuceneStore
from index_builder.stores.protocol import DOCUMENT_SHIFT, POSITION_MASK, PackedTerms
from palmettopy import Index

from .indexes import LUCENE, list_terms
from .writer import write_index

INDEXES = [LUCENE / name for name in ("exact", "edges", "empty-segment", "no-positions")]
_GUARDED_SIZE = 1 << 22
TOPICS = [["river", "lake", "water", "the"], ["a", "b", "c"], ["w0", "w1", "w2"]]


@functools.cache
def get_guarded_memory(_owner):
    """Return memory that is followed by an unreadable guard page."""
    memory = np.frombuffer(mmap.mmap(-1, _GUARDED_SIZE + mmap.PAGESIZE), np.uint8)
    assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + _GUARDED_SIZE), mmap.PAGESIZE, 0)
    return memory[:_GUARDED_SIZE]


class GuardedBuffer:
    def get_array(self, size):
        return (
            get_guarded_memory("postings").view(np.int64)[-size:]
            if 8 * size <= _GUARDED_SIZE
            else np.empty(size, np.int64)
        )


def corrupt_bytes(content, rng):
    """Truncate `content`, or change a few bytes. Most of a file's structure is near its ends."""
    size = len(content)
    offset = rng.choice([rng.randrange(size)] * 3 + [rng.randrange(min(size, 100)), -rng.randint(1, 40) % size])
    kind = rng.randrange(5)
    if kind == 0:
        return content[:offset]
    patches = [bytes([content[offset] ^ 1 << rng.randrange(8)]), rng.randbytes(1), rng.randbytes(8), b"\xff" * 4]
    return (content[:offset] + patches[kind - 1] + content[offset + len(patches[kind - 1]) :])[:size]


def read_postings(segment, terms, with_positions):
    for chunk in read_chunks(
        segment.open_cursor(terms, with_positions), segment.document_count, GuardedBuffer(), 20_000
    ):
        postings = chunk.postings[: chunk.offsets[-1]]
        assert (postings >> DOCUMENT_SHIFT >= chunk.first_document).all()
        assert (postings >> DOCUMENT_SHIFT < chunk.stop_document).all()
        assert (postings & POSITION_MASK < 2**31).all()
        assert np.isin(np.flatnonzero(np.diff(postings) < 0) + 1, chunk.offsets).all()


def score_topics(store):
    Index(store).score(TOPICS, ["umass", "c_v", "c_a"] if store.has_positions else ["umass"], warn=False)


def assert_non_negative(read):
    assert (read() >= 0).all()


def raises_bad_index(step):
    try:
        step()
    except BadIndexError:
        return True
    return False


def read_everything(directory, terms):
    """Run each read path separately, so that an error in one does not mask the others."""
    try:
        store = LuceneStore(directory)
    except BadIndexError:
        return "rejected on opening"
    steps = [store.verify, functools.partial(score_topics, store)]
    if store.has_positions:
        steps.append(functools.partial(assert_non_negative, lambda: store.histogram))
    for segment in store.segments:
        steps += [functools.partial(list_terms, segment), functools.partial(read_postings, segment, terms, False)]
        if store.has_positions:
            steps.append(functools.partial(read_postings, segment, terms, True))
            steps.append(functools.partial(assert_non_negative, lambda segment=segment: segment.lengths))
    return "rejected on reading" if sum(map(raises_bad_index, steps)) else "read"


def main(scratch, trials, seed=0):
    faulthandler.enable()
    targets = []
    words = {}
    for directory in INDEXES + [write_index(kind, scratch) for kind in ("documents-only", "other-fields")]:
        store = LuceneStore(directory)
        store.verify()
        score_topics(store)
        words[directory] = PackedTerms.from_terms(
            {term: None for segment in store.segments for term in list_terms(segment)}
        )
        # The files with postings and lengths are the ones that compiled code reads, so they get a higher weight.
        for path in store.list_files():
            targets += [(directory, path)] * (8 if path.suffix in (".tim", ".doc", ".pos", ".fdt", ".cfs") else 1)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (256 << 20),) * 2)

    outcomes = collections.Counter()
    map_file = mapped_file.map_file
    for trial in range(trials):
        directory, target_file = targets[trial % len(targets)]
        content = corrupt_bytes(target_file.read_bytes(), random.Random(f"{seed} {trial}"))
        data = get_guarded_memory("file")[_GUARDED_SIZE - len(content) :]
        data[:] = np.frombuffer(content, np.uint8)
        mapped_file.map_file = lambda path, target=target_file, data=data: (
            data if path.name == target.name else map_file(path)
        )
        print(f"trial {trial}: {target_file}", file=sys.stderr)
        faulthandler.dump_traceback_later(10, exit=True)
        outcomes[read_everything(directory, words[directory])] += 1
    for outcome, count in sorted(outcomes.items()):
        print(f"{outcome}: {count}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
