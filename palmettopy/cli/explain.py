"""`palmetto explain`."""

import os
from typing import Any

import click

import palmettopy
from index_builder.errors import InputError

from ..topics import Topics, as_topics
from ..topics.sources import PATH_PATTERN, is_topic_file_name
from ..topics.words import extract_words
from . import options
from .output import print_result


@click.command("explain")
@click.argument("index")
@click.argument("words", nargs=-1, required=True, metavar="WORD...|TOPICS")
@click.option(
    "--topic", metavar="ID", help="The topic of the file to explain.  [default: the one with the lowest score]"
)
@options.make_measure_option("c_v")
@click.option("--suggest", is_flag=True, help="List the best replacements for the weakest word.")
@options.scoring
@options.where
@options.topic_files
@options.make_format_option("table", "json")
@options.details
@options.make_plot_option("a heat map")
def command(
    index: str,
    words: tuple[str, ...],
    topic: str | None,
    output_format: str,
    details: bool,
    plot: str | None,
    **settings: Any,
) -> None:
    """Show why a topic scores as it does.

    Give its words, as separate arguments or as one quoted string, or give a topic file.
    """
    opened_index = palmettopy.open_index(index).filter_documents(settings.pop("where"))
    has_file_options = (topic, settings["topics_format"], settings["topics_column"]) != (None, None, None)
    reader_arguments = options.pop_reader_arguments(settings)
    if _is_topic_file(words, has_file_options):
        topics = palmettopy.read_topics(words[0], **reader_arguments)
    else:
        topics = parse_word_arguments(words)
    explanation = opened_index.explain(topics, topic=topic, warn=False, **settings)
    print_result(explanation, output_format, details)
    if plot is not None:
        explanation.plot(plot)


def _is_topic_file(words: tuple[str, ...], has_file_options: bool) -> bool:
    """Return whether the arguments `words` are the name of a topic file. Raise an error if that is ambiguous."""
    if len(words) == 1:
        return has_file_options or is_topic_file_name(words[0])
    if has_file_options:
        raise InputError("--topic and --topics-format apply to one topic file, not to words or several files.")
    for word in words:
        if PATH_PATTERN.fullmatch(word) and os.path.isfile(word):
            raise InputError(
                f"{word} is a file. Give it alone, and pick a topic with --topic ID. "
                "If it is a word of the topic, put all the words in one quoted string."
            )
    return False


def parse_word_arguments(words: tuple[str, ...]) -> Topics:
    """Return the arguments as one topic. A single string, or `river, lake, water`, is parsed as a line of a file."""
    return as_topics([extract_words(" ".join(words) if all(word.endswith(",") for word in words[:-1]) else words)])
