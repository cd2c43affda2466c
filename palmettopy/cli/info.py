"""`palmetto info`."""

import click

import palmettopy
from index_builder.errors import format_count

from ..rendering.table import escape_controls
from . import options
from .output import print_json


def summarize_index(index: "palmettopy.Index") -> str:
    """Return the document count, token count and size of `index`, for a message."""
    # `terms` is the token count. A Lucene index may lack it, and `missing_data` then names what is absent.
    tokens = f"no {index.store.missing_data}" if index.terms is None else format_count(index.terms, "token")
    return f"{format_count(index.documents, 'document')}, {tokens}, {_format_size(index.info()['bytes'])}"


def _format_size(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size / 2**10:,.1f} KiB"


@click.command("info")
@click.argument("index_path", metavar="INDEX")
@options.make_format_option("table", "json")
def command(index_path: str, output_format: str) -> None:
    """Describe an index: its size, fingerprint and sources."""
    from ..coherence.provenance import IndexIdentity

    index = palmettopy.open_index(index_path)
    info = index.info()
    if output_format == "json":
        print_json(info)
        return
    fields = {
        "path": info["path"],
        "store": info["store"],
        "documents": f"{index.documents:,}",
        "tokens": "unknown" if index.terms is None else f"{index.terms:,}",
        "measures": "all" if index.store.has_positions else f"umass only: it has no {index.store.missing_data}",
        "analysis": index.analysis if info["analysis"] else "not recorded; topic words are lower-cased",
        "ids": "stored" if info["has_ids"] else "not stored",
        "fields": ", ".join(info["metadata_fields"]) or "none",
        "text": "stored" if info["has_text"] else "not stored",
        "shards": f"{info['shards']:,}",
        "size": _format_size(info["bytes"]),
        "fingerprint": info["fingerprint"],
    }
    sources = IndexIdentity.from_store(index.store).list_sources() or ["not recorded"]
    for label, value in [*fields.items(), *(("source", source) for source in sources)]:
        print(f"{label:<13}{escape_controls(str(value))}")
