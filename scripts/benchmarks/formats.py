"""Each corpus format's throughput, and big MediaWiki dumps."""

import bz2
import csv
import json
import multiprocessing
import re
import shutil
import statistics
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.sax.saxutils import escape

from xopen import xopen

import palmettopy
from index_builder.utils.cores import count_usable_cores

from .context import BenchmarkContext
from .timing import PALMETTO, format_duration, measure_seconds, print_header, print_row, run_command

_DOCUMENTS = 50_000
_DUMP_BYTES = 200_000_000


def _create_writers(texts: list[str]) -> dict[str, object]:
    def create_line_writer(format_line: object, before: str = "", after: str = "") -> object:
        def write(path: Path) -> None:
            with xopen(path, "wt", encoding="utf-8") as file:
                file.writelines([before, *(format_line(number, text) for number, text in enumerate(texts)), after])

        return write

    def write_table(path: Path, cells: Iterable[str] = texts) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(cells)])

    def write_short_rows(path: Path) -> None:
        lists = map(str.split, texts)
        write_table(
            path, (" ".join(words[first : first + 15]) for words in lists for first in range(0, len(words), 15))
        )

    def write_parquet(path: Path) -> None:
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path, row_group_size=5000)

    def write_files(path: Path) -> None:
        path.mkdir(exist_ok=True)
        for number, text in enumerate(texts):
            (path / f"{number}.txt").write_text(text, "utf-8")

    plain = create_line_writer(lambda _, text: text + "\n")
    page = "<page>\n<title>{0}</title>\n<ns>0</ns>\n<revision><text>{1}</text></revision>\n</page>\n"
    return {
        **{f"lines.txt{suffix}": plain for suffix in ("", ".zst", ".gz", ".xz", ".bz2")},
        "files": write_files,
        "records.jsonl": create_line_writer(lambda number, text: json.dumps({"id": number, "text": text}) + "\n"),
        "table.csv": write_table,
        "rows-of-15-words.csv": write_short_rows,
        "table.parquet": write_parquet,
        "cirrussearch.json": create_line_writer(
            lambda _, text: '{"index": {}}\n' + json.dumps({"namespace": 0, "text": text}) + "\n"
        ),
        "wikiextractor": create_line_writer(
            lambda number, text: f'<doc id="{number}" url="u" title="T">\nT\n\n{text}\n</doc>\n'
        ),
        "mediawiki.xml": create_line_writer(
            lambda number, text: page.format(number, escape(text)), "<mediawiki>\n", "</mediawiki>\n"
        ),
    }


def run(context: BenchmarkContext) -> None:
    texts = list(context.iter_texts(_DOCUMENTS))
    path = context.directory / "format.idx"
    size = sum(len(text.encode()) for text in texts)

    def create_build_action(name: str, *options: str) -> Callable[[], object]:
        return lambda: run_command(PALMETTO, "index", context.directory / name, "-o", path, "--overwrite", *options)

    def print_result(name: str, build: Callable[[], object]) -> None:
        """Time `build`, interleaved with a build from plain lines."""
        rounds = [(measure_seconds(create_build_action("lines.txt")), measure_seconds(build)) for _ in range(3)]
        plain, time = map(statistics.median, zip(*rounds, strict=True))
        token_count = palmettopy.open_index(path).terms
        print_row(
            name, format_duration(time), f"{size / time / 1e6:.0f} MB/s", f"{time / plain:.2f}", f"{token_count:,}"
        )

    print_header(
        f"{len(texts):,} documents, {size / 1e6:.0f} MB of text", "build", "text", "times plain lines", "tokens"
    )
    for name, write in _create_writers(texts).items():
        context.get_or_create(name, write)
        print_result(name, create_build_action(name, *["--format", "files"] * (name == "files")))
    for name, documents in {"Python texts": texts, "Python token lists": [text.split() for text in texts]}.items():
        print_result(name, lambda each=documents: palmettopy.build_index(each, path, overwrite=True))
    for option in ("--stopwords", "--stem", "--lemmatize"):
        print_result(f"lines.txt {option} en", create_build_action("lines.txt", option, "en"))


def run_dump(context: BenchmarkContext) -> None:
    """The sample's pages, repeated. A bzip2 block is shorter than the sample, so repeats compress no better."""
    if not context.arguments.dump:
        print("Skipped: it needs --dump.")
        return
    sample = bz2.decompress(context.arguments.dump.read_bytes())
    pages = re.findall(rb" *<page>.*?</page>\n", sample, re.DOTALL)
    head = sample[: sample.index(pages[0])]
    tail = b"</mediawiki>\n"
    body = b"".join(pages)
    streams = [bz2.compress(b"".join(pages[first : first + 100])) for first in range(0, len(pages), 100)]
    repeats = _DUMP_BYTES // sum(map(len, streams)) + 2

    def write(path: Path, opener: object, parts: Iterable[bytes]) -> None:
        with opener(path, "wb") as file:
            file.writelines(parts)

    single = context.get_or_create(
        "single.xml.bz2", lambda path: write(path, bz2.open, [head, *[body] * repeats, tail])
    )
    parts = [bz2.compress(head), *streams * repeats, bz2.compress(tail)]
    multi = context.get_or_create("multi.xml.bz2", lambda path: write(path, open, parts))
    with ThreadPoolExecutor(count_usable_cores()) as pool:
        decompression_seconds = measure_seconds(lambda: sum(pool.map(lambda part: len(bz2.decompress(part)), parts)))
    gensim_seconds = measure_seconds(lambda: _read_with_gensim(single))

    print(
        f"Decompressing on all cores: {format_duration(decompression_seconds)}. "
        f"gensim's WikiCorpus, reading: {format_duration(gensim_seconds)}.\n"
    )
    print_header("dump", "size", "build", "times decompression", "speed beside gensim")
    for name, dump in {"single stream": single, "multistream": multi}.items():
        shutil.rmtree(path := context.directory / "dump.idx", ignore_errors=True)
        time = measure_seconds(lambda dump=dump, path=path: run_command(PALMETTO, "index", dump, "-o", path))
        size = f"{dump.stat().st_size / 1e6:.0f} MB"
        print_row(
            name, size, format_duration(time), f"{time / decompression_seconds:.2f}", f"{gensim_seconds / time:.1f}x"
        )


def _read_with_gensim(dump: Path) -> None:
    from gensim.corpora import WikiCorpus

    for _ in WikiCorpus(str(dump), dictionary={}, processes=multiprocessing.cpu_count()).get_texts():
        pass
