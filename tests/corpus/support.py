"""Read a corpus as a build does, and write the same documents in every format."""

import csv
import io
import json
import pickle
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq

from index_builder.corpus import Corpus
from index_builder.corpus.blocks import SkippedRecords


@dataclass
class ReadResult:
    partitions: list
    """The non-empty blocks of each partition."""
    identities: list
    skipped: SkippedRecords

    @property
    def blocks(self):
        return [block for partition in self.partitions for block in partition]

    @property
    def texts(self):
        return decode_blocks(self.blocks)

    @property
    def sizes(self):
        return [sum(len(block.data) for block in partition) for partition in self.partitions]


def decode_blocks(blocks):
    return b"".join(block.data for block in blocks).decode().split("\n")[:-1]


def read_texts(corpus, skipped=None):
    """Return the records of a `Corpus`, read in this process."""
    return decode_blocks(corpus.iter_blocks(skipped))


def read_partitions(source, partition_bytes=None, worker_count=2, download_directory=None, **options):
    """Read every partition from a pickled copy, and check the invariants of `Partition` and `Block`."""
    corpus = Corpus(source, **options)
    result = ReadResult([], [], SkippedRecords())
    progress = []
    with tempfile.TemporaryDirectory() as spool_directory:
        for partition in corpus.iter_partitions(
            Path(spool_directory), worker_count, partition_bytes, download_directory
        ):
            blocks = list(pickle.loads(pickle.dumps(partition)).iter_blocks(result.skipped))
            progress += [block.progress for block in blocks]
            blocks = [block for block in blocks if block.data]
            assert all(block.data.decode()[-1] in " \t\n\v\f" for block in blocks)
            assert not blocks or blocks[-1].data.endswith(b"\n")
            result.partitions.append(blocks)
            result.identities.append(partition.identity)
            partition.release()
        assert not list(Path(spool_directory).iterdir())
    assert min(progress) >= 0
    assert corpus.size in (None, sum(progress))
    return result


def generate_documents(count, seed=0):
    rng = random.Random(seed)
    words = ["river", "Lake,", "naïve", "вода", "水", "🌊", '"quoted"', "a;b", "x&y", "1<2", "back\\slash"]
    return [" ".join(["doc", str(number), *rng.choices(words, k=rng.randrange(60))]) for number in range(count)]


def format_page(text, title="Title", namespace=0, extra=""):
    return (
        f"  <page>\n    <title>{title}</title>\n    <ns>{namespace}</ns>{extra}\n"
        f'    <revision>\n      <text xml:space="preserve">{escape(text)}</text>\n    </revision>\n  </page>\n'
    )


def format_dump(pages, header=""):
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">\n{header}{"".join(pages)}</mediawiki>\n'


def _format_table(texts, delimiter):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    return output.getvalue()


def _format_json_lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def _generate_cirrus_entries(texts):
    for text in texts:
        yield from ({"index": {"_id": "1"}}, {"namespace": 0, "title": "Title", "text": text})
        yield from ({"index": {"_id": "2"}}, {"namespace": 1, "title": "Title", "text": "talk"})


WRITERS = {
    "lines.txt": lambda texts: "".join(text + "\n" for text in texts),
    "objects.jsonl": lambda texts: _format_json_lines({"id": 1, "text": text} for text in texts),
    "table.csv": lambda texts: _format_table(texts, ","),
    "table.tsv": lambda texts: _format_table(texts, "\t"),
    "dump.xml": lambda texts: format_dump(format_page(text) + format_page("talk", namespace=1) for text in texts),
    "cirrus.json": lambda texts: _format_json_lines(_generate_cirrus_entries(texts)),
    "wiki_00": lambda texts: "".join(
        f'<doc id="1" url="u" title="Title">\nTitle\n\n{escape(text)}\n\n</doc>\n' for text in texts
    ),
    "wiki_01": lambda texts: _format_json_lines(
        {"id": "1", "revid": "2", "url": "w?curid=1", "title": "Title", "text": escape(text)} for text in texts
    ),
}


def write_parquet(path, row_group_size=None, **columns):
    pq.write_table(pa.table(columns), path, row_group_size=row_group_size)
    return path


def write_content(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
