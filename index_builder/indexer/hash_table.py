"""The kernels of `StringTable`: split a text at white space, and intern each string in a hash table.

The table uses open addressing with linear probing. Its arrays are:

- `buckets`, of shape (a power of 2, 3). A row is (head, tail, `size << 32 | string ID`), or zeros if it is empty. The
  head is the string's first 8 bytes, padded with zeros. The tail is its last 8 bytes, or 0 if it has at most 8.
  Head, tail and size identify a string of up to 16 bytes, so most look-ups never read the string pool.
- `pool`, the strings in the order of their IDs, each followed by a line feed.
- `offsets`, where string i starts in `pool`, with one more entry for the end.

A positive `target_count` turns on filtering: only the first `target_count` strings matter, so an unknown string in
lower-case ASCII is not stored and gets the ID 0.
"""

import numpy as np

from ..jit import Int32Array, Int64Array, Int64Matrix, UInt8Array, helper, kernel
from ..jit.bits import (
    count_ones,
    count_trailing_zeros,
    load_word,
    match_byte_range,
    prefetch,
    shift_right_logical,
    store_word,
)
from ..jit.byte_arrays import count_common_prefix, truncate_word

LINE_END = -1
"""Stands for a line feed in an array of IDs."""
BATCH_BYTES = 2048
PADDING = bytes(64)
"""Must follow every text, because the kernels read up to 64 bytes past its end."""
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
# ASCII lower-case letters and digits have this bit in each byte, and capitals lack it.
_LOWERCASE_BITS = 0x2020202020202020
_NON_ASCII_BITS = 0x8080808080808080 - 2**64
_ID_MASK = 0x7FFFFFFF
_LINE_FEED = 10


@helper
def _load_ends(text: UInt8Array, offset: int, size: int) -> tuple[int, int]:
    """Return the 8 bytes from the start of a string, and the 8 bytes up to its end, before masking."""
    # A word is 8 bytes as a little-endian int64. `truncate_word` zeroes all but its first `size` bytes.
    return load_word(text, offset), load_word(text, offset + max(size - 8, 0))


@helper
def _mask_ends(first_word: int, last_word: int, size: int) -> tuple[int, int]:
    """Convert the result of `_load_ends` to the string's head and tail."""
    return truncate_word(first_word, size), last_word & -int(size > 8)


@helper
def _mix_hash(hash_value: int, word: int) -> int:
    hash_value = (hash_value ^ word) * _HASH_MULTIPLIER
    return hash_value ^ shift_right_logical(hash_value, 32)


@helper
def _hash_ends(head: int, tail: int, size: int) -> int:
    """Return the hash of a string of up to 16 bytes."""
    return _mix_hash(_mix_hash(size, head), tail)


@helper
def _hash_string(text: UInt8Array, offset: int, size: int) -> tuple[int, int, int]:
    """Return the hash, the head and the tail of a string of any size."""
    first_word, last_word = _load_ends(text, offset, size)
    head, tail = _mask_ends(first_word, last_word, size)
    hash_value = _hash_ends(head, tail, size)
    for word_offset in range(8, size - 8, 8):
        hash_value = _mix_hash(hash_value, load_word(text, offset + word_offset))
    return hash_value, head, tail


@helper
def _is_lowercase_ascii(head: int, tail: int, size: int) -> bool:
    """Test for ASCII without capitals. It is also False for a string of over 16 bytes, or with a sign such as `_`."""
    lowercase_head, lowercase_tail = _mask_ends(_LOWERCASE_BITS, _LOWERCASE_BITS, size)
    differences = (head ^ lowercase_head) | (tail ^ lowercase_tail)
    return (size <= 16) & (differences & (_NON_ASCII_BITS | _LOWERCASE_BITS) == 0)


@helper
def _find_delimiters(text: UInt8Array, start: int, stop: int, delimiters: Int64Array) -> int:
    """Write the offsets of the ASCII white space to `delimiters`, and return their number.

    Up to 16 entries after those are overwritten with garbage.
    """
    delimiter_count = 0
    for block in range((stop - start + 63) // 64):
        offset = start + 64 * block
        # Bit i is set if `text[offset + i]` is in one of the inclusive ranges: TAB to CR, or the space.
        space_mask = match_byte_range(text, offset, 9, 13) | match_byte_range(text, offset, 32, 32)
        index = delimiter_count
        delimiter_count += count_ones(space_mask)
        # A fixed inner loop avoids branch mispredictions: the outer loop nearly always runs once.
        while space_mask:
            for _ in range(16):
                delimiters[np.uint64(index)] = offset + count_trailing_zeros(space_mask)
                space_mask &= space_mask - 1
                index += 1
    return delimiter_count


@helper
def _matches_bucket(buckets: Int64Matrix, bucket: int, head: int, tail: int, size: int) -> bool:
    row = buckets[np.uint64(bucket)]
    return (row[0] ^ head) | (row[1] ^ tail) | (row[2] >> 32 ^ size) == 0


@helper
def _store_bucket(row: Int64Array, head: int, tail: int, size: int, string_id: int) -> None:
    row[0] = head
    row[1] = tail
    row[2] = size << 32 | string_id


@helper
def _find_or_insert(
    text: UInt8Array,
    offset: int,
    size: int,
    buckets: Int64Matrix,
    pool: UInt8Array,
    offsets: Int64Array,
    next_id: int,
    target_count: int,
) -> int:
    """Probe for the string at `offset`, and return its ID. A new string is inserted with the ID `next_id`."""
    hash_value, head, tail = _hash_string(text, offset, size)
    bucket = hash_value & (len(buckets) - 1)
    while buckets[np.uint64(bucket), 2]:
        string_id = buckets[np.uint64(bucket), 2] & _ID_MASK
        if _matches_bucket(buckets, bucket, head, tail, size) and (
            size <= 16 or count_common_prefix(text, offset, pool, offsets[string_id], size) == size
        ):
            return string_id
        bucket = (bucket + 1) & (len(buckets) - 1)
    if target_count and _is_lowercase_ascii(head, tail, size):
        return 0
    _store_bucket(buckets[bucket], head, tail, size, next_id)
    for word_offset in range(0, size, 8):
        store_word(pool, offsets[next_id] + word_offset, load_word(text, offset + word_offset))
    pool[offsets[next_id] + size] = _LINE_FEED
    offsets[next_id + 1] = offsets[next_id] + size + 1
    return next_id


@kernel
def intern_strings(
    text: UInt8Array,
    buckets: Int64Matrix,
    pool: UInt8Array,
    offsets: Int64Array,
    state: Int64Array,
    scratch: Int64Matrix,
    target_count: int,
    output_ids: Int32Array,
) -> int:
    """Write the ID of each string in `text` to `output_ids`, and LINE_END for each line feed.

    Each batch of `BATCH_BYTES` is hashed and prefetched before it is probed, so that its cache misses overlap.
    `state` is (bytes read, IDs written, strings in the table), and `scratch` has shape (6, BATCH_BYTES + 24).
    Returns 1 if the table reached a load factor of 2/3 first: grow it, and call again with the same `state`.
    """
    # String i of a batch lies between delimiters[i] and delimiters[i + 1].
    delimiters = scratch[0]
    heads = scratch[1]
    tails = scratch[2]
    home_buckets = scratch[3]
    is_filterable = scratch[4]
    misses = scratch[5]
    delimiters[0] = state[0] - 1
    batch_start = state[0]
    output_size = state[1]
    next_id = state[2]
    bucket_mask = len(buckets) - 1
    text_size = len(text) - len(PADDING)
    while batch_start < text_size and 3 * (next_id + BATCH_BYTES) <= 2 * len(buckets):
        string_count = _find_delimiters(text, batch_start, min(batch_start + BATCH_BYTES, text_size), delimiters[1:])
        batch_start += BATCH_BYTES
        for i in range(string_count):
            heads[i], tails[i] = _load_ends(text, delimiters[i] + 1, delimiters[i + 1] - delimiters[i] - 1)
        # This loop is separate so that the compiler can vectorize it.
        for i in range(string_count):
            size = delimiters[i + 1] - delimiters[i] - 1
            head, tail = heads[i], tails[i] = _mask_ends(heads[i], tails[i], size)
            home_buckets[i] = _hash_ends(head, tail, size) & bucket_mask
            is_filterable[i] = (target_count > 0) & _is_lowercase_ascii(head, tail, size)
        for bucket in home_buckets[:string_count]:
            prefetch(buckets, bucket)
            prefetch(buckets, bucket + 1)
        # The fast path has no branches: most strings are in their home bucket. The others are listed as misses.
        miss_count = 0
        for i in range(string_count):
            size = delimiters[i + 1] - delimiters[i] - 1
            size_and_id = buckets[np.uint64(home_buckets[i]), 2]
            string_id = size_and_id & _ID_MASK
            is_hit = _matches_bucket(buckets, home_buckets[i], heads[i], tails[i], size) & (size <= 16)
            # The targets were inserted first, so none lies beyond a later string or an empty bucket.
            is_resolved = is_hit | (is_filterable[i] & ((size_and_id == 0) | (string_id >= target_count)))
            output_ids[np.uint64(output_size)] = string_id * is_hit
            misses[np.uint64(miss_count)] = output_size << 32 | i
            output_size += size > 0
            miss_count += (size > 0) & (not is_resolved)
            output_ids[np.uint64(output_size)] = LINE_END
            output_size += text[np.uint64(delimiters[i + 1])] == _LINE_FEED
        for miss in misses[:miss_count]:
            start = delimiters[miss & _ID_MASK] + 1
            size = delimiters[(miss & _ID_MASK) + 1] - start
            string_id = _find_or_insert(text, start, size, buckets, pool, offsets, next_id, target_count)
            output_ids[miss >> 32] = string_id
            next_id += string_id == next_id
        delimiters[0] = delimiters[string_count]
    state[0] = delimiters[0] + 1
    state[1] = output_size
    state[2] = next_id
    return int(batch_start < text_size)


@kernel
def rehash_strings(pool: UInt8Array, offsets: Int64Array, buckets: Int64Matrix) -> int:
    """Insert all strings of `pool` into the empty table `buckets`. `offsets` has no spare entries."""
    bucket_mask = len(buckets) - 1
    string_count = len(offsets) - 1
    for string_id in range(string_count):
        ahead = min(string_id + 16, string_count - 1)
        prefetch(buckets, _hash_string(pool, offsets[ahead], offsets[ahead + 1] - offsets[ahead] - 1)[0] & bucket_mask)
        size = offsets[string_id + 1] - offsets[string_id] - 1
        bucket, head, tail = _hash_string(pool, offsets[string_id], size)
        while buckets[bucket & bucket_mask, 2]:
            bucket += 1
        _store_bucket(buckets[bucket & bucket_mask], head, tail, size, string_id)
    return 0
