"""Commit finished files as an index: stage the shards, or a Whoosh copy of them, and write the manifest.

A shard is a file with the postings of a range of documents. An attachment is a file with other data, such as stored
texts.
"""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..jit import Int64Matrix
from ..stores.attachments import ATTACHMENT_SUFFIX, shift_entry
from ..stores.native.shard import Shard
from ..stores.native.writer import SUFFIX
from ..stores.origins import Origin
from ..stores.protocol import compute_length_histogram
from .workspace import Workspace


@dataclass
class IndexContent:
    """Everything that makes up an index. A shard or an attachment is a pair of its path and its manifest entry."""

    fields: dict[str, Any]
    """Manifest keys, with at least `analysis` and `missing` (None, "positions" or "document lengths")."""
    shards: list[tuple[Path, dict[str, Any]]] = field(default_factory=list)
    attachments: list[tuple[Path, dict[str, Any]]] = field(default_factory=list)
    empty_rows: list[tuple[int, str]] = field(default_factory=list)
    """The input rows that are not documents, as pairs of a partition's first document and its encoded rows."""
    origins: list[Origin] = field(default_factory=list)
    """The input of each build that contributed documents."""
    histogram: Int64Matrix | None = None
    """Rows of (document length, document count). By default it is computed from the shards."""

    def add_document_data(
        self,
        attachments: Iterable[tuple[Path, dict[str, Any]]],
        empty_rows: Iterable[tuple[int, str]],
        first_document: int,
    ) -> None:
        """Add the attachments and empty rows of an index whose document 0 becomes `first_document` of this one."""
        self.attachments += [(path, shift_entry(entry, first_document)) for path, entry in attachments]
        self.empty_rows += [(first_document + document, gaps) for document, gaps in empty_rows]


def commit_index(workspace: Workspace, content: IndexContent, store: str = "native") -> None:
    """Make `content` the index at the workspace's destination. Files that are not there yet are moved."""

    def open_shards() -> Iterator[Shard]:
        return (Shard(path, entry) for path, entry in content.shards)

    def stage_file(path: Path, entry: dict[str, Any], index: int, suffix: str) -> str:
        if path.parent.resolve() == workspace.destination:
            return path.name
        # The checksum in the name keeps a new file from replacing a different one of the old index.
        name = f"{index:06}-{entry['checksum']:08x}{suffix}"
        # `workspace.commit` moves the staged files to the destination, and the manifest last.
        shutil.move(path, workspace.staging_directory / name)
        return name

    histogram = compute_length_histogram(open_shards()) if content.histogram is None else content.histogram
    fields = {
        "store": store,
        **content.fields,
        "origins": [origin._asdict() for origin in content.origins],
        "documents": sum(entry["documents"] for _, entry in content.shards),
        # This manifest key is the number of tokens.
        "terms": sum(length * document_count for length, document_count in histogram.tolist()),
        "empty_rows": content.empty_rows,
    }
    if store == "whoosh":
        from ..stores.whoosh.writer import write_whoosh

        fields |= write_whoosh(open_shards(), fields["analysis"], workspace.staging_directory, workspace.destination)
        fields["files"] = sorted(path.name for path in workspace.staging_directory.iterdir())
    else:
        fields["shards"] = [entry for _, entry in content.shards]
        fields["files"] = [stage_file(path, entry, index, SUFFIX) for index, (path, entry) in enumerate(content.shards)]
    fields["attachments"] = [
        entry | {"file": stage_file(path, entry, index, ATTACHMENT_SUFFIX)}
        for index, (path, entry) in enumerate(content.attachments)
    ]
    workspace.commit({**fields, "histogram": histogram.T.tolist()})
