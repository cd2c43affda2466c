"""The native store: a manifest and memory-mapped shard files, whose layout `writer` specifies.

A shard indexes a range of documents, like a Lucene segment. It has one or more sections, each with its own term
dictionary and posting lists.
"""

from typing import Any

from ...utils.remote_path import IndexPath
from ..manifest_store import ManifestStore
from ..protocol import TermFrequencyBatches
from .shard import Shard


class NativeStore(ManifestStore):
    kind = "native"
    can_seek = True
    segments: list[Shard]

    def __init__(self, path: IndexPath, content: dict[str, Any]) -> None:
        entries = zip(content["files"], content["shards"], strict=True)
        self.segments = [Shard(path / name, entry) for name, entry in entries]
        super().__init__(path, content, [shard.file for shard in self.segments])

    def iter_term_frequencies(self) -> list[TermFrequencyBatches]:
        # Each section's term dictionary stores the frequencies, so no lookup is needed.
        return [section.iter_term_frequencies() for shard in self.segments for section in shard.list_sections()]

    def verify(self) -> None:
        super().verify()
        for shard in self.segments:
            shard.verify()
