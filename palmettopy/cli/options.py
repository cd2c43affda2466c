"""Options that several commands share. Their names are the keywords of the Python API."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from index_builder.analysis import TOKENIZERS
from index_builder.corpus.options import FORMATS as CORPUS_FORMATS
from index_builder.errors import InputError
from index_builder.utils.addresses import Address, is_address, is_url

from ..coherence.compat_modes import COMPAT_MODES, COMPAT_VARIABLE, LATEST_RELEASE, NATIVE_MODE
from ..coherence.named_measures import NAMED_MEASURES
from ..topics import FORMATS as TOPIC_FORMATS
from ..topics import Topics, read_models

Decorator = Callable[[Any], Any]


def _combine_options(*options: Decorator) -> Decorator:
    """Return a decorator that adds all `options`, in this order in the help."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def make_choice(names: Iterable[str]) -> click.Choice[str]:
    """Return a case-insensitive choice among `names`."""
    return click.Choice(list(names), case_sensitive=False)


def make_format_option(*formats: str) -> Decorator:
    """Return `--format`, passed as `output_format`. The first of `formats` is the default."""
    return click.option(
        "--format", "output_format", type=make_choice(formats), default=formats[0], help="The output format."
    )


destination = _combine_options(
    click.option("-o", "--output", "path", metavar="INDEX", required=True, help="The index directory to create."),
    click.option("--overwrite", is_flag=True, help="Replace an existing index once the new one is complete."),
)

corpus = _combine_options(
    click.option(
        "--format", type=make_choice(CORPUS_FORMATS), help="The corpus format.  [default: from the name or content]"
    ),
    click.option("--field", metavar="NAME|N", help="The column or JSON field with the text.  [default: text]"),
    click.option("--encoding", metavar="NAME", help="The text encoding.  [default: utf-8]"),
)

analysis = _combine_options(
    click.option(
        "--tokenizer",
        type=make_choice(TOKENIZERS),
        default=TOKENIZERS[0],
        show_default=True,
        help="palmetto is Java Palmetto's; unicode also splits at non-ASCII punctuation; icu also segments "
        "Chinese, Japanese and Thai; whitespace is for pre-tokenized text.",
    ),
    click.option("--stopwords", metavar="LANG|FILE", help="Remove these words before positions are assigned."),
    click.option("--stem", metavar="LANG", help="Reduce words to their Snowball stems."),
    click.option("--lemmatize", metavar="LANG", help="Reduce words to their lemmas, with simplemma."),
    click.option("--keep-case", is_flag=True, help="Do not lower-case."),
)

compat = click.option(
    "--compat",
    type=make_choice(COMPAT_MODES),
    envvar=COMPAT_VARIABLE,
    show_envvar=True,
    help="The compatibility mode: palmettopy's own, a release of Java Palmetto, or gensim.  "
    f"[default: {LATEST_RELEASE} for a Java or --tokenizer palmetto index, otherwise {NATIVE_MODE.name}]",
)

_MEASURE_HELP = (
    f"One of {', '.join(NAMED_MEASURES)}; or settings, such as c_v,window=50 or model=document,confirmation=pmi."
)
measures = click.option(
    "-m",
    "--measure",
    "measures",
    metavar="MEASURE",
    multiple=True,
    callback=lambda context, option, values: values or None,
    help=f"{_MEASURE_HELP} Repeat for several.  [default: Palmetto's six, and c_r]",
)


def make_measure_option(default: str | None, default_label: str | None = None) -> Decorator:
    """Return `-m` for a command that takes one measure. Click alone would silently keep the last of several."""

    def select_measure(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
        if len(values) > 1:
            raise InputError(f"{context.info_name} takes one measure at a time. Give -m once.")
        return values[0] if values else default

    help_text = f"{_MEASURE_HELP}  [default: {default_label or default}]"
    return click.option("-m", "--measure", metavar="MEASURE", multiple=True, callback=select_measure, help=help_text)


def make_plot_option(subject: str) -> Decorator:
    """Return `--plot`. Its path is validated during parsing, before any scoring."""

    def validate_path(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path is not None:
            from ..rendering.plots import check_plot_path

            check_plot_path(path)
        return path

    return click.option("--plot", metavar="FILE", callback=validate_path, help=f"Plot {subject} as .png, .svg or .pdf.")


word_lookup = _combine_options(
    click.option("--lemmatize", metavar="LANG", help="Lemmatize the topic words, for a lemmatized index."),
    click.option("--phrase-separator", metavar="CHAR", help="Treat words joined by CHAR, such as _, as phrases."),
    click.option("--stemmed", is_flag=True, help="The words are already stems or lemmas: do not stem them again."),
)

scoring = _combine_options(
    compat,
    click.option("--min-count", type=click.IntRange(0), metavar="N", help="Override every measure's minimum count."),
    word_lookup,
)

where = click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    help="Use only the documents whose metadata matches, such as 'year>=2000', 'party=A|B' or 'party!=A'. "
    "Repeat for conditions that must all hold.",
)

details = click.option("--details", is_flag=True, help="In a table, show all words, decimals and settings.")

topic_files = _combine_options(
    click.option("--top", "topn", type=click.IntRange(1), metavar="N", help="Use each topic's first N words."),
    click.option(
        "--topics-format", type=make_choice(TOPIC_FORMATS), help="The topic file's format, if it is ambiguous."
    ),
    click.option("--topics-column", metavar="NAME|N", help="The column with the words, if it is ambiguous."),
)

label_files = _combine_options(
    click.option("--column", metavar="NAME|N", help="The column with the clusters, if it is ambiguous."),
    click.option("--labels-column", metavar="NAME|N", help="The column with the true labels."),
    click.option("--match", type=make_choice(["ids", "order"]), help="How to pair rows.  [default: by ids, if any]"),
)


def pop_reader_arguments(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the `topic_files` options as keywords of `read_topics`. Only `topn` stays in `settings`."""
    return {"format": settings.pop("topics_format"), "column": settings.pop("topics_column"), "topn": settings["topn"]}


def read_topic_files(files: Sequence[str], settings: dict[str, Any]) -> dict[str, Topics]:
    """Return the models in `files` by name. The `topic_files` options are popped from `settings`."""
    if repeated := [file for position, file in enumerate(files) if file in files[:position]]:
        raise InputError(f"{repeated[0]} is given twice. Give each topic file once.")
    reader_arguments = pop_reader_arguments(settings)
    return {name: topics for file in files for name, topics in read_models(file, **reader_arguments).items()}


def parse_corpus_arguments(names: Sequence[str]) -> list[str | Path]:
    """Convert a command's CORPUS arguments. Files become `Path` objects, so that no name is taken for a document."""
    if "" in names:  # As a path, it would be the working directory.
        raise click.UsageError("CORPUS is an empty name. Is a shell variable unset?")
    return [Address(name) if is_address(name) or is_url(name) else Path(name) for name in names]
