"""`Origin`: the input of one build of an index. The key `origins` of its `manifest.json` lists them in document order.

Merging and appending concatenate these lists, so each `limit` stays with the sources that it applied to.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..utils.home_directory import abbreviate_home


class Origin(NamedTuple):
    """The input from which consecutive documents of an index were read. No URL in it has credentials or a query."""

    sources: Sequence[str]
    """The inputs as the user named them, with `~` for the home directory."""
    documents: int
    """The number of documents that they gave."""
    downloads: Sequence[str] = ()
    """The URLs that were read."""
    limit: int | None = None
    """The maximum number of documents to read (`--limit`)."""
    skipped: int = 0
    """The number of bad records that were skipped."""


def read_origins(content: dict[str, Any]) -> list[Origin]:
    """Return the origins in the manifest `content`. Formats 1 and 2 have one, whose fields are top-level keys."""
    entries = content.get("origins", [content])
    origins = [Origin(**{field: entry[field] for field in Origin._fields if field in entry}) for entry in entries]
    # Formats 1 and 2 record the home directory in full.
    return [origin._replace(sources=list(map(abbreviate_home, origin.sources))) for origin in origins]
