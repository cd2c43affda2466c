"""Write small Lucene 4.4 indexes of kinds that the conformance data lacks, without the parts that are never read."""

import random
import re
import zlib

POSITIONS = 0x01
FREQUENCIES = 0x81
DOCUMENTS_ONLY = 0x41
# Each term is in more than 128 documents, so its postings have packed blocks as well as a vint block.
TEXTS = [[f"w{document * position % 7}" for position in range(document % 9)] for document in range(400)]
# The indexed fields' flags, and whether there are stored fields.
KINDS = {
    "documents-only": ({"text": DOCUMENTS_ONLY}, False),
    "no-lengths": ({"text": POSITIONS}, False),
    "other-fields": ({"id": DOCUMENTS_ONLY, "tags": FREQUENCIES, "text": POSITIONS, "title": POSITIONS}, True),
}


def write_index(kind, parent):
    """An index of one segment, whose field `text` holds TEXTS."""
    indexed, has_stored_fields = KINDS[kind]
    fields = {"extra": 0, "length": 0, **indexed} if has_stored_fields else indexed
    commit = (
        encode_header("segments")
        + bytes(12)
        + encode_int32(1)
        + prefix_size(b"_0")
        + prefix_size(b"Lucene42")
        + b"\xff" * 8
        + bytes(8)
    )
    files = {
        "segments_1": commit + zlib.crc32(commit).to_bytes(8),
        "_0.si": encode_header("Lucene40SegmentInfo")
        + prefix_size(b"4.4")
        + encode_int32(len(TEXTS))
        + b"\xff"
        + bytes(12),
        "_0.fnm": encode_field_infos(fields),
        **encode_postings_files(fields),
    }
    if has_stored_fields:
        files["_0.fdt"] = encode_stored_fields(extra=0, length=1)
    (parent / kind).mkdir()
    for name, content in files.items():
        (parent / kind / name).write_bytes(content)
    return parent / kind


def invert_texts(texts):
    """{term: [[document, positions], ...]}, in the order of the terms."""
    postings = {}
    for document, terms in enumerate(texts):
        for position, term in enumerate(terms):
            postings.setdefault(term, {}).setdefault(document, []).append(position)
    return {term: [list(row) for row in postings[term].items()] for term in sorted(postings)}


def encode_vint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode_vint(value >> 7)


def encode_int32(value):
    return value.to_bytes(4)


def prefix_size(content):
    return encode_vint(len(content)) + content


def encode_header(name, version=0):
    return bytes.fromhex("3fd76c17") + prefix_size(name.encode()) + encode_int32(version)


def encode_bits(values, width):
    stream = "".join(f"{value:0{width}b}" for value in values)
    return bytes(int(stream[offset : offset + 8].ljust(8, "0"), 2) for offset in range(0, len(stream), 8))


def encode_packed_block(values):
    width = max(values).bit_length()
    if len(set(values)) == 1:
        return b"\0" + encode_vint(values[0])
    if width in (1, 2, 4):
        values = [
            value for offset in range(0, 128, 64 // width) for value in values[offset : offset + 64 // width][::-1]
        ]
    return bytes([width]) + encode_bits(values, width)


def compute_deltas(values):
    return [value - previous for previous, value in zip([0, *values], values, strict=False)]


def encode_field_infos(fields):
    keys = [b"PerFieldPostingsFormat.format", b"Lucene41", b"PerFieldPostingsFormat.suffix", b"0"]
    content = encode_header("Lucene42FieldInfos") + encode_vint(len(fields))
    for number, (name, flags) in enumerate(fields.items()):
        attributes = encode_int32(2) + b"".join(map(prefix_size, keys)) if flags else encode_int32(0)
        content += prefix_size(name.encode()) + encode_vint(number) + bytes([flags, 0]) + attributes
    return content


def encode_documents(rows, frequencies):
    deltas = compute_deltas([document for document, _ in rows])
    term_frequencies = [len(positions) for _, positions in rows]
    packed = len(rows) // 128 * 128
    content = b""
    for offset in range(0, packed, 128):
        content += encode_packed_block(deltas[offset : offset + 128]) + (
            encode_packed_block(term_frequencies[offset : offset + 128]) if frequencies else b""
        )
    for delta, count in zip(deltas[packed:], term_frequencies[packed:], strict=True):
        content += (
            encode_vint(delta)
            if not frequencies
            else encode_vint(delta << 1 | 1)
            if count == 1
            else encode_vint(delta << 1) + encode_vint(count)
        )
    return content


def encode_positions(rows):
    deltas = [delta for _, positions in rows for delta in compute_deltas(positions)]
    packed = len(deltas) // 128 * 128
    return b"".join(
        [
            *(encode_packed_block(deltas[offset : offset + 128]) for offset in range(0, packed, 128)),
            *map(encode_vint, deltas[packed:]),
        ]
    )


def encode_postings_files(fields):
    """A leaf block for each indexed field. The others have the terms of `text` too, but in other documents."""
    tim = encode_header("BLOCK_TREE_TERMS_DICT", 1) + encode_header("Lucene41PostingsWriterTerms") + encode_vint(128)
    doc = encode_header("Lucene41PostingsWriterDoc") + bytes([1, 0x20, 0x21, 0x02, 0x23, *range(4, 32)])
    pos = encode_header("Lucene41PostingsWriterPos")
    summaries = []
    for number, (name, flags) in enumerate(fields.items()):
        if not flags:
            continue
        texts = TEXTS if name == "text" else TEXTS[number:]
        postings = invert_texts(texts)
        frequencies = flags != DOCUMENTS_ONLY
        positions = flags == POSITIONS
        stats = b""
        meta = b""
        doc_pointer = 0
        pos_pointer = 0
        for rows in postings.values():
            df = len(rows)
            ttf = sum(len(term_positions) for _, term_positions in rows)
            stats += encode_vint(df) + (encode_vint(ttf - df) if frequencies else b"")
            meta += encode_vint(len(doc) - doc_pointer) + (encode_vint(len(pos) - pos_pointer) if positions else b"")
            # Placeholders for the offsets of the last position block and of the skip list.
            meta += encode_vint(200) * ((positions and ttf > 128) + (df > 128))
            doc_pointer = len(doc)
            pos_pointer = len(pos)
            doc += encode_documents(rows, frequencies)
            pos += encode_positions(rows) if positions else b""
        totals = [sum(map(len, texts))] * frequencies + [sum(map(len, postings.values())), sum(map(bool, texts))]
        summaries.append(
            encode_vint(number)
            + encode_vint(len(postings))
            + prefix_size(encode_vint(len(tim) << 2 | 2))
            + b"".join(map(encode_vint, totals))
        )
        suffixes = b"".join(prefix_size(term.encode()) for term in postings)
        tim += (
            encode_vint(len(postings) << 1 | 1)
            + encode_vint(len(suffixes) << 1 | 1)
            + suffixes
            + prefix_size(stats)
            + prefix_size(meta)
        )
    tim += encode_vint(len(summaries)) + b"".join(summaries) + len(tim).to_bytes(8)
    return {"_0_Lucene41_0.tim": tim, "_0_Lucene41_0.doc": doc, "_0_Lucene41_0.pos": pos}


def encode_stored_fields(extra, length):
    """Each length lies among values of every type, and some have a second length after them."""
    # A long literal and a long match, each of which makes a reader's buffer grow.
    large = {100: random.Random(0).randbytes(70_000), 200: b"x" * 300_000}
    documents = []
    for number, terms in enumerate(TEXTS):
        values = [
            prefix_size(b"t" * (number % 150)),
            prefix_size(large.get(number, b"")),
            encode_int32(77),
            bytes(4),
            bytes(8),
            bytes(8),
        ]
        fields = [encode_vint(extra << 3 | kind) + value for kind, value in enumerate(values)]
        fields.insert(number % 7, encode_vint(length << 3 | 2) + encode_int32(len(terms)))
        documents.append(fields + [encode_vint(length << 3 | 2) + encode_int32(99)] * (number % 3 == 0))
    content = encode_header("Lucene41StoredFieldsData") + encode_vint(1)
    for first, stop in [(0, 1), (1, 3), (3, 101), (101, 201), (201, 400)]:
        counts = list(map(len, documents[first:stop]))
        bodies = list(map(b"".join, documents[first:stop]))
        content += (
            encode_vint(first)
            + encode_vint(stop - first)
            + encode_int_list(counts)
            + encode_int_list(list(map(len, bodies)))
            + compress_lz4(b"".join(bodies))
        )
    return content


def encode_int_list(values):
    if len(set(values)) == 1:
        return encode_vint(0) * (len(values) > 1) + encode_vint(values[0])
    return encode_vint(max(values).bit_length()) + encode_bits(values, max(values).bit_length())


def compress_lz4(content):
    """Only a run of one byte becomes a match."""

    def encode_length_extension(count):
        return b"" if count < 15 else b"\xff" * ((count - 15) // 255) + bytes([(count - 15) % 255])

    def encode_sequence(literals, match=0):
        return bytes([min(len(literals), 15) << 4 | min(match, 15)]) + encode_length_extension(len(literals)) + literals

    block = b""
    offset = 0
    for run in re.finditer(rb"(.)\1{4,}(?=.{5})", content, re.DOTALL):
        match = len(run[0]) - 5
        block += encode_sequence(content[offset : run.start() + 1], match) + b"\1\0" + encode_length_extension(match)
        offset = run.end()
    return block + encode_sequence(content[offset:])
