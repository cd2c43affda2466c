"""A small index with ids, metadata and stored text."""

import json

import palmettopy

from ..reference import CONFORMANCE

MARKUP = "<img src=x onerror=alert(1)>"


def build_stored_index(directory):
    """Index the conformance corpus, a misspelling that five documents have, and one document with markup."""
    texts = [*(CONFORMANCE / "corpus.txt").read_text("utf-8").split("\n"), *["the vally"] * 5]
    records = [
        {"id": f"record-{row}", "party": "Red" if row % 3 else "Blue", "year": 2000 + row % 4, "text": text}
        for row, text in enumerate(texts)
    ]
    # An emoji is one code point in Python and two code units in JavaScript.
    records.append({"id": MARKUP, "party": MARKUP, "text": f"🦓🦓 Zebra {MARKUP} &amp; okapi."})
    corpus = directory / "corpus.jsonl"
    corpus.write_text("".join(json.dumps(record) + "\n" for record in records))
    return palmettopy.build_index(
        corpus, directory / "small.idx", id_field="id", metadata_fields=["party", "year"], store_text=True, jobs=1
    )
