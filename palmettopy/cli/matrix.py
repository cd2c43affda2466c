"""`palmetto matrix`."""

from pathlib import Path
from typing import Any

import click

import palmettopy
from index_builder.errors import InputError

from ..rendering.table import wrap_paragraph
from . import options
from .output import print_notes


@click.command("matrix")
@click.argument("index")
@click.argument("words", required=False)
@click.option("-o", "--output", "path", metavar="FILE.npy", required=True, help="The output file.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Use the index's N most frequent words.")
@options.make_measure_option("npmi")
@click.option("--counts", is_flag=True, help="Write the raw counts of the measure's count model, not its scores.")
@click.option(
    "--dtype", type=options.make_choice(["float64", "float32", "float16"]), help="For scores.  [default: float64]"
)
@options.scoring
@options.where
def command(index: str, words: str | None, top: int | None, path: str, **settings: Any) -> None:
    """Write the scores of all word pairs as a NumPy array.

    WORDS is a file with a word on each line, or - for standard input. FILE.words.txt and FILE.settings.json are written
    beside the array.
    """
    from ..vocabulary.matrix_files import MatrixPaths

    if (words is None) == (top is None):
        raise InputError("Give either a file of words, or --top N for the index's most frequent words.")
    words_path = MatrixPaths.from_path(path).words
    opened_index = palmettopy.open_index(index).filter_documents(settings.pop("where"))
    word_source = opened_index.vocabulary(top) if words is None else Path(words)
    matrix = opened_index.matrix(word_source, path=path, warn=False, **settings)
    assert matrix.provenance is not None
    ((label, measure),) = matrix.provenance.measures.items()
    entries = f"Counts ({measure.count_model})" if settings["counts"] else label
    summary = f"{entries} of {len(matrix):,} × {len(matrix):,} words in {path}, with the words in {words_path}."
    print(wrap_paragraph([summary, matrix.provenance.format_summary()]))
    print_notes(matrix.notes or ())
