"""Find the documents that contain a word or phrase.

A phrase is a tuple of terms. A posting is `document << 32 | position`, with documents numbered within their segment. A
chunk holds the postings of a range of documents, in one list for each distinct term or phrase.
"""

from collections.abc import Sequence

import numpy as np

from index_builder.jit import Int64Array
from index_builder.stores.chunks import ReusableBuffer, read_chunks
from index_builder.stores.protocol import DOCUMENT_SHIFT, Store

from .count_models import Phrase
from .posting_lists import PostingLists, require_positions

# The capacity of a chunk, in postings.
_CHUNK_CAPACITY = 1 << 20


def find_documents(store: Store, phrases: Sequence[Phrase]) -> list[Int64Array]:
    """Return, for each phrase, the ascending index-wide numbers of the documents that contain it."""
    lists = PostingLists([phrases])
    buffer = ReusableBuffer()
    # Positions are needed only if a phrase has several terms.
    if lists.needs_positions:
        require_positions(store)
    # Each phrase's list in a chunk. The cursor reads the terms' lists, and `append_phrase_lists` intersects them.
    list_ids = lists.list_ids[0].tolist()
    parts_by_list = {list_id: [np.empty(0, np.int64)] for list_id in list_ids}
    first_document = 0
    for segment in store.segments:
        cursor = segment.open_cursor(lists.terms, lists.needs_positions)
        for chunk in map(
            lists.append_phrase_lists, read_chunks(cursor, segment.document_count, buffer, _CHUNK_CAPACITY)
        ):
            for list_id, parts in parts_by_list.items():
                documents = chunk.postings[chunk.offsets[list_id] : chunk.offsets[list_id + 1]] >> DOCUMENT_SHIFT
                parts.append(documents[np.diff(documents, prepend=-1) > 0] + first_document)
        first_document += segment.document_count
    return [np.concatenate(parts_by_list[list_id]) for list_id in list_ids]
