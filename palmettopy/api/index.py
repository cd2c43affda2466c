"""`Index`: an open reference corpus and its queries."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from index_builder.errors import BadIndexError, InputError, format_count, validate_integer
from index_builder.stores import open_store
from index_builder.stores.empty_rows import convert_to_row_numbers
from index_builder.stores.protocol import Store
from index_builder.stores.stored_documents import StoredDocuments
from index_builder.utils.defaults import PASSAGE_WINDOW

from ..coherence.lookup import get_analysis, look_up_terms
from ..coherence.measure import MeasureChoice, Measures
from ..coherence.notes import is_official_index
from ..coherence.options import OptionKeywords, Options
from ..coherence.scores import Scores
from ..coherence.scoring import score
from ..counting.count_models import CountModel
from ..counting.documents import find_documents
from ..counting.totals import count_documents, count_tokens
from ..io.default_index import DEFAULT, resolve_index_path
from ..topics import as_topics
from ..topics.sources import parse_single_topic
from ..vocabulary.counts import Counts
from .inputs import convert_word_list, convert_words_or_topics

# The other queries import their modules lazily, so that a process that scores one topic starts quickly.
if TYPE_CHECKING:
    from ..evaluation.comparison.summary import Comparison
    from ..evaluation.correlation import Evaluation
    from ..evaluation.diagnosis.report import Diagnosis
    from ..evaluation.explanation import Explanation
    from ..evaluation.passages import Passages
    from ..subsets.group_scores import GroupScores
    from ..vocabulary.word_lists import Related, Vocabulary
    from ..vocabulary.word_matrix import Matrix

__all__ = ["Index", "open_index"]


def open_index(path: str | os.PathLike[str] = DEFAULT) -> "Index":
    """Open an index, read-only. This reads neither its postings nor its vocabulary.

    Args:
        path: The directory of a native, Whoosh or Java Palmetto index, or the URL of a native one, such as
            "https://example.org/wiki.idx" or "s3://bucket/wiki.idx". "default" is the index that `PALMETTO_INDEX`
            names, or else the one that `palmetto download` fetched.

    Returns:
        The `Index`.

    >>> with palmettopy.open_index(index.path) as opened:
    ...     opened.documents
    1197
    """
    return Index(open_store(resolve_index_path(path)))


class Index:
    """A reference corpus on disk, against which topics are scored. Get one from `open_index` or `build_index`.

    Threads may share it, and it pickles as its path, so it can be sent to worker processes. If its files change while
    it is open, its methods raise `BadIndexError`.

    Attributes:
        path: Its directory. That of a remote index prints as its URL, without credentials.
        documents: The number of documents.
        analysis: The text analysis that converted text to terms.
        reused_shards: The number of shards that `build_index` reused from an interrupted build.
        read_as: The formats and fields in which `build_index` read the corpus. It is empty for an opened index.

    >>> index.documents, index.terms
    (1197, 120129)
    """

    def __init__(self, store: Store) -> None:
        # `store` reads one index format. Its `fingerprint` is a hash of the content, its `origins` are the inputs of
        # its builds, and its `conditions` are those of `filter_documents`.
        self.store = store
        self.path = store.path
        self.documents = count_documents(store)
        self.analysis = get_analysis(store)
        self.reused_shards = 0
        self.read_as = ""

    def get_store(self) -> Store:
        """Return the store, or raise `BadIndexError` if its files have changed. Every query calls this first."""
        self.store.require_unchanged()
        return self.store

    @cached_property
    def terms(self) -> int | None:
        """The number of tokens, or None if the index has no document lengths.

        >>> index.terms > index.documents
        True
        """
        return count_tokens(self.get_store())

    @property
    def looks_official(self) -> bool:
        """Whether this seems to be the Wikipedia index that Palmetto's authors publish.

        >>> index.looks_official
        False
        """
        return is_official_index(self.store)

    def info(self) -> dict[str, Any]:
        """Return what `palmetto info --format json` prints.

        >>> index.info()["store"]
        'native'
        """
        store = self.get_store()
        documents = StoredDocuments(store)
        return {
            "path": str(self.path),
            "store": store.kind,
            "documents": self.documents,
            "terms": self.terms,
            "positions": store.has_positions,
            "shards": len(store.segments),
            "bytes": store.count_bytes(),
            "analysis": store.analysis,
            "has_ids": documents.has_ids,
            "metadata_fields": documents.field_names,
            "has_text": documents.has_text,
            "fingerprint": store.fingerprint,
            "origins": [origin._asdict() for origin in store.origins],
        }

    def score(
        self, topics: Any, measures: Measures = None, *, vocabulary: Any = None, **options: Unpack[OptionKeywords]
    ) -> Scores:
        """Score topics. One call for many topics is faster than a loop, and gives bit-identical scores.

        Args:
            topics: Lists of words, the path of a topic file, a fitted model, or a topic-word matrix.
            measures: Names such as "c_v", settings such as "c_v,window=50", or `Measure` objects. The default is
                Palmetto's six and `c_r`.
            vocabulary: The words of a matrix's columns, or of a model that does not store them.
            compat: The compatibility mode: a release of Java Palmetto such as "0.1.5", "gensim" or "palmettopy". The
                default is "0.1.5" on an index that Java or Palmetto's tokenizer made, and otherwise "palmettopy".
            min_count: Replaces every measure's minimum count. It is not multiplied by the window.
            topn: Keep each topic's first words.
            lemmatize: Lemmatise the topic words in this language, for an index of lemmas such as the official one.
            phrase_separator: Read words that this character joins, such as `white_house`, as phrases.
            stemmed: The words are stems or lemmas already, so the index must not reduce them again.
            progress: Whether to show a progress bar. By default only a terminal gets one.
            warn: Whether notes that affect the interpretation of the scores are also issued as a `PalmettoWarning`.

        Returns:
            `Scores`, which maps each measure's name to an array with a value for each topic.

        >>> scores = index.score([["river", "lake", "water"], ["river", "coach", "cake"]], ["c_v", "npmi"])
        >>> bool(scores["c_v"][0] > scores["c_v"][1]), scores.compat
        (True, '0.1.5')
        """
        validated = Options.from_keywords(measures, **options)
        return score(self.get_store(), as_topics(topics, vocabulary=vocabulary, topn=validated.topn), validated)

    def filter_documents(self, conditions: str | Iterable[str]) -> "Index":
        """Restrict every query to some documents. The results are those of an index built from them alone.

        Args:
            conditions: Conditions on metadata fields, such as "year>=2000" or "party=Labour|Liberal". All must hold.

        Returns:
            An `Index` that shares this one's files, and leaves them open when it is closed. Without any condition,
            this index itself.

        >>> import pandas
        >>> frame = pandas.DataFrame({"text": ["river lake", "game team", "river water"], "year": [1999, 2000, 2001]})
        >>> years = palmettopy.build_index(frame, "years.idx", metadata_fields=["year"])
        >>> years.filter_documents("year>=2000").documents
        2
        """
        conditions = [conditions] if isinstance(conditions, str) else list(conditions)
        if not conditions:
            return self
        from ..subsets.conditions import filter_store

        return Index(filter_store(self.get_store(), conditions))

    def score_by_group(
        self,
        topics: Any,
        field: str,
        measures: Measures = None,
        *,
        bin_width: float | str | None = None,
        bin_edges: Iterable[Any] = (),
        whole_groups: bool = False,
        sample_tokens: int | None = None,
        sample_count: int | None = None,
        seed: int = 0,
        vocabulary: Any = None,
        **options: Unpack[OptionKeywords],
    ) -> "GroupScores":
        """Score topics on each group of documents. Scores rise with corpus size, so each is sampled to one size.

        Args:
            field: The metadata field whose values are the groups.
            bin_width: Group a number by bins of this width. For a date it is a number of years, or "decade", "year",
                "quarter", "month", "week" or "day".
            bin_edges: Group a number or a date by bins that start at these values.
            whole_groups: Score all documents of each group, and take no samples.
            sample_tokens: The size of each sample. The default is half of the smallest group that is large enough.
            sample_count: The number of samples from each group. The default is 20.
            seed: The seed of the samples.
            topics, measures, vocabulary, options: As for `score`.

        Returns:
            `GroupScores`, which maps each measure's name to an array with a row per topic and a column per group.

        >>> import pandas
        >>> frame = pandas.DataFrame({"text": ["river lake water", "game team"] * 2, "year": [1991, 1992, 2001, 2002]})
        >>> decades = palmettopy.build_index(frame, "decades.idx", metadata_fields=["year"])
        >>> scores = decades.score_by_group([["river", "lake"]], "year", "npmi", bin_width=10, whole_groups=True)
        >>> [group.name for group in scores.groups], scores["npmi"].shape
        (['1990 to 1999', '2000 to 2009'], (1, 2))
        """
        from ..subsets.group_scoring import Sampling, score_groups
        from ..subsets.grouping import Grouping

        validated = Options.from_keywords(measures, **options)
        grouping = Grouping(field, bin_width, [bin_edges] if isinstance(bin_edges, str) else list(bin_edges))
        sampling = Sampling.from_arguments(whole_groups, sample_tokens, sample_count, seed)
        topics = as_topics(topics, vocabulary=vocabulary, topn=validated.topn)
        return score_groups(self.get_store(), topics, grouping, sampling, validated)

    def coherence(
        self, words: str | Iterable[str], measure: MeasureChoice = "c_v", **options: Unpack[OptionKeywords]
    ) -> float:
        """Score one topic with one measure.

        Args:
            words: The topic, as a list or as one string with spaces between the words.
            measure, options: As for `score`.

        Returns:
            The score. A float cannot list unknown words, so a warning names them.

        >>> round(index.coherence("river lake water stream valley", "c_v", compat="0.1.0"), 5)
        0.90244
        """
        validated = Options.from_keywords([measure], **options)
        scores = score(self.get_store(), as_topics(parse_single_topic(words), topn=validated.topn), validated)
        # Both lists have an item for each topic. `mode` has the rules of the tool that `compat` selects.
        if missing := scores.unknown[0] + scores.stop_words[0]:
            treatment = "dropped" if scores.provenance.mode.drops_unknown_words else "counted as 0"
            validated.emit_warnings([f"Not in the index, so {treatment}: {', '.join(missing)}."])
        (values,) = scores.values()
        return float(values[0])

    def explain(
        self,
        words: Any,
        measure: MeasureChoice = "c_v",
        *,
        topic: str | int | None = None,
        suggest: bool = False,
        passage: bool = True,
        vocabulary: Any = None,
        **options: Unpack[OptionKeywords],
    ) -> "Explanation":
        """Show why one topic, of up to 100 words, scores as it does.

        Args:
            words: The topic's words, or several topics in any form that `score` takes.
            topic: The id of the one to explain among several. The default is the one with the lowest score.
            suggest: Also find the best words to replace the weakest word, with the scores that they give.
            passage: Also find the topic's best passage, if the index stores text.
            measure, vocabulary, options: As for `score`.

        Returns:
            An `Explanation`, with the value of each pair of words and the score without each word.

        >>> index.explain(["river", "lake", "water", "coach"], "npmi").weakest
        'coach'
        """
        from ..evaluation.explain import explain

        validated = Options.from_keywords([measure], **options)
        topics = convert_words_or_topics(words, vocabulary, validated.topn)
        return explain(self.get_store(), topics, None if topic is None else str(topic), validated, suggest, passage)

    def find_passages(
        self,
        words: str | Iterable[str],
        *,
        top: int = 5,
        window: int = PASSAGE_WINDOW,
        lemmatize: str | None = None,
        phrase_separator: str | None = None,
        stemmed: bool = False,
        warn: bool = True,
    ) -> "Passages":
        """Find the passages that contain the most of a topic's words, at most one for each document.

        Args:
            words: A list, or one string with spaces between the words.
            top: How many passages to give.
            window: The length of a passage in tokens.
            lemmatize, phrase_separator, stemmed, warn: As for `score`.

        Returns:
            `Passages`, best first. Each has its document's row, id and metadata, the matched words and their positions,
            and its text if the index was built with `store_text=True`.

        >>> index.find_passages(["river", "lake"], top=1)[0].words
        ['river', 'lake']
        """
        from ..evaluation.passage_search import find_passages

        top = validate_integer("The number of passages", top, 1)
        window = validate_integer("The window", window, 1)
        options = Options.from_keywords(
            lemmatize=lemmatize, phrase_separator=phrase_separator, stemmed=stemmed, warn=warn
        )
        return find_passages(self.get_store(), parse_single_topic(words), top, window, options)

    def diagnose_topics(
        self,
        *runs: Any,
        measure: MeasureChoice = "c_r",
        seed: int = 0,
        vocabulary: Any = None,
        **options: Unpack[OptionKeywords],
    ) -> "Diagnosis":
        """Find the weak, mixed and duplicate topics of a model. A topic has at most 100 words.

        Args:
            runs: The topics, in any form that `score` takes. Further arguments are runs with other seeds.
            measure: The measure of the score and the percentile. Verdicts and themes always use `c_r`.
            seed: The seed of the random topics.
            vocabulary, options: As for `score`.

        Returns:
            A `Diagnosis`, with each topic's score, percentile among random topics, verdict, themes and nearest topic.

        >>> diagnosis = index.diagnose_topics([["river", "lake", "water", "game", "team", "coach"]])
        >>> diagnosis.topics[0].themes
        [['river', 'lake', 'water'], ['game', 'team', 'coach']]
        """
        from ..evaluation.diagnosis.diagnose import diagnose_topics

        validated = Options.from_keywords([measure], **options)
        seed = validate_integer("The seed", seed, 0)
        topics = [as_topics(run, vocabulary=vocabulary, topn=validated.topn) for run in runs]
        return diagnose_topics(self.get_store(), topics, validated, seed)

    def compare(
        self,
        models: Any,
        measures: Measures = None,
        *,
        seed: int = 0,
        vocabulary: Any = None,
        **options: Unpack[OptionKeywords],
    ) -> "Comparison":
        """Score several topic models at one topic length, and summarize each.

        Args:
            models: A mapping from each model's name to its topics, in any form that `score` takes, or a list of paths.
            seed: The seed of the bootstrap.
            measures, vocabulary, options: As for `score`.

        Returns:
            A `Comparison`, with each model's means and their intervals, its diversity and its coverage.

        >>> index.compare({"a": [["river", "lake"], ["river", "water"]], "b": "topics.txt"}, "npmi").diversity["a"]
        0.75
        """
        from ..evaluation.comparison.summary import compare_models

        validated = Options.from_keywords(measures, **options)
        seed = validate_integer("The seed", seed, 0)
        return compare_models(self.get_store(), models, vocabulary, seed, validated)

    def evaluate(
        self,
        topics: Any,
        ratings: Any,
        measures: Measures = None,
        *,
        vocabulary: Any = None,
        ratings_column: str | int | None = None,
        **options: Unpack[OptionKeywords],
    ) -> "Evaluation":
        """Correlate each measure with people's ratings of the topics. This needs the extra `evaluate`.

        Args:
            ratings: A file or a DataFrame of ratings, a number for each topic, or a mapping from topic id to rating.
            ratings_column: The name of the ratings' column, or its number counted from 1, if a table is ambiguous.
            topics, measures, vocabulary, options: As for `score`.

        Returns:
            An `Evaluation`, which maps each measure to its correlations.

        >>> index.evaluate([["river", "lake"], ["river", "coach"]], [3, 1], "npmi")["npmi"]["kendall"]
        1.0
        """
        from ..evaluation.correlation import evaluate

        validated = Options.from_keywords(measures, **options)
        topics = as_topics(topics, vocabulary=vocabulary, topn=validated.topn)
        return evaluate(self.get_store(), topics, ratings, validated, ratings_column)

    def counts(
        self,
        words: str | Iterable[str],
        model: str = "document",
        window: int | None = None,
        *,
        lemmatize: str | None = None,
        phrase_separator: str | None = None,
        stemmed: bool = False,
    ) -> Counts:
        """Count how often each two words occur together, before any minimum count.

        Args:
            words: A list of up to 50,000, or one string with spaces between the words.
            model, window: How to count: "document", or "sliding", "context" or "gensim" with the window's size.
            lemmatize, phrase_separator, stemmed: As for `score`.

        Returns:
            `Counts`, whose `matrix` has a row and a column for each word.

        >>> index.counts(["river", "lake"]).total
        1197
        """
        from ..vocabulary.matrix import count_topic
        from ..vocabulary.word_lists import Vocabulary

        options = Options.from_keywords(lemmatize=lemmatize, phrase_separator=phrase_separator, stemmed=stemmed)
        word_list = words if isinstance(words, Vocabulary) else parse_single_topic(words)
        return count_topic(self.get_store(), word_list, CountModel(model, window), options)

    def matrix(
        self,
        words: Any,
        measure: MeasureChoice = "npmi",
        *,
        counts: bool = False,
        path: str | os.PathLike[str] | None = None,
        dtype: DTypeLike | None = None,
        **options: Unpack[OptionKeywords],
    ) -> "Matrix":
        """Score every two of up to 50,000 words. A matrix that cannot fit is refused before any counting.

        Args:
            words: A list, a `Vocabulary`, a file of words, a dict of columns, a vectorizer or a gensim Dictionary.
            counts: Give the raw counts of the measure's count model instead, as `counts` does.
            path: A `.npy` file to write, so that the matrix need not fit in memory. The result then maps that file.
            dtype: "float64", which is the default and exact, "float32" or "float16". Counts are "int64".
            measure, options: As for `score`, without `topn`.

        Returns:
            A `Matrix`: an array whose entry [i, j] is the score of the topic `[words[i], words[j]]`.

        >>> matrix = index.matrix(["river", "lake", "coach"], "npmi")
        >>> float(matrix[0, 1]) == index.coherence(["river", "lake"], "npmi")
        True
        """
        from ..vocabulary.matrix import compute_matrix

        validated = _parse_pair_options(measure, options)
        return compute_matrix(self.get_store(), convert_word_list(words), validated, bool(counts), path, dtype)

    def related(
        self,
        words: str | Iterable[str],
        measure: MeasureChoice | None = None,
        *,
        top: int = 10,
        among: Any = None,
        **options: Unpack[OptionKeywords],
    ) -> "Related":
        """Find the words that go best with a word or a whole topic.

        Args:
            words: A list, or one string with spaces between the words.
            measure: As for `score`. The default is NPMI in a window of 110, or in documents without positions.
            top: How many words to give.
            among: The words to choose from, as for `matrix`. The default is the 20,000 most frequent, if not rare.
            options: As for `score`, without `topn`.

        Returns:
            `Related`: (word, value) pairs, best first. A value is the word's mean score beside each of `words`.

        >>> "water" in dict(index.related("river lake", top=20))
        True
        """
        from ..vocabulary.related import find_related_words, get_default_measure

        store = self.get_store()
        top = validate_integer("The number of related words", top, 1)
        validated = _parse_pair_options(measure or get_default_measure(store), options)
        return find_related_words(
            store, parse_single_topic(words), top, None if among is None else convert_word_list(among), validated
        )

    def vocabulary(
        self,
        top: int | None = None,
        *,
        min_count: int | None = None,
        max_count: int | None = None,
        min_documents: float | None = None,
        max_documents: float | None = None,
    ) -> "Vocabulary":
        """List the index's words, most frequent first.

        Args:
            top: Keep this many of the words that are within the limits.
            min_count, max_count: Bounds on a word's frequency.
            min_documents, max_documents: Bounds on its document frequency. A float is a fraction of all documents.

        Returns:
            A `Vocabulary`: a sequence of the words, with their `counts` and `documents`.

        >>> "the" in index.vocabulary(10), "the" in index.vocabulary(10, max_documents=0.5)
        (True, False)
        """
        from ..vocabulary.listing import VocabularyLimits, list_vocabulary

        return list_vocabulary(
            self.get_store(), VocabularyLimits(top, min_count, max_count, min_documents, max_documents)
        )

    def __contains__(self, word: object) -> bool:
        """Return whether scoring would find this word or phrase. A stop word that the index removed is not in it.

        >>> "River" in index, "absent" in index
        (True, False)
        """
        from ..vocabulary.spelling import has_word

        return isinstance(word, str) and has_word(self.get_store(), word)

    def documents_with(self, words: str | Iterable[str], *, skip_empty: bool = False) -> list[NDArray[np.int64]]:
        """Find the documents that contain each word.

        Args:
            words: A list, or one string with spaces between the words.
            skip_empty: Leave empty texts out of the numbering, as Java Palmetto and Whoosh do.

        Returns:
            For each word, the ascending row numbers of its documents in the corpus, from 0, as in `tokenize`'s result.

        >>> [len(documents) for documents in index.documents_with(["absent"])]
        [0]
        """
        store = self.get_store()
        options = Options({})
        lookup = look_up_terms(store, parse_single_topic(words), options)
        options.emit_warnings(lookup.warnings)
        # `slots[0]` has each word's index terms. A filtered store renumbers the documents of the whole index, `base`,
        # and `empty_rows` records the corpus rows that were not indexed because they are empty.
        documents = list(map(store.to_base_documents, find_documents(store, lookup.slots[0])))
        return documents if skip_empty else convert_to_row_numbers(documents, store.base.empty_rows)

    def tokenize(
        self,
        corpus: Any,
        *,
        format: str | None = None,
        field: str | int | None = None,
        encoding: str | None = None,
        limit: int | None = None,
    ) -> list[list[str]]:
        """Split texts into words as this index does, so that a model trained on them has words that the index contains.

        Args:
            corpus, format, field, encoding, limit: As for `build_index`.

        Returns:
            A list of words for each text, all held in memory. If the index stems or lemmatises, each term is given as
            its most frequent word, which scores with exactly that term's counts.

        >>> index.tokenize(["The river's mouth, in the U.S."])
        [['the', "river's", 'mouth', 'in', 'the', 'u.s']]
        """
        from index_builder.corpus import Corpus
        from index_builder.indexer.tokenization import tokenize_corpus

        return tokenize_corpus(Corpus(corpus, format, field, encoding, limit=limit).iter_blocks(), self.analysis)

    def verify(self) -> None:
        """Read the whole index, and raise `BadIndexError` if any of it is corrupt.

        >>> index.verify()
        """
        self.get_store().verify()

    def close(self) -> None:
        """Release the files, which Windows needs before it can replace or delete them. `with` calls this at its end.

        >>> palmettopy.open_index(index.path).close()
        """
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen_index, (self.path, self.get_store().fingerprint, self.store.conditions)

    def __repr__(self) -> str:
        # `store.analysis` is None if the index does not record its text analysis, as Java Palmetto's do not.
        analysis = f", {self.analysis}" if self.store.analysis else ""
        where = f" where {' and '.join(self.store.conditions)}" if self.store.conditions else ""
        return f"<Index {self.path}{where}: {self.store.kind}, {format_count(self.documents, 'document')}{analysis}>"


def _parse_pair_options(measure: MeasureChoice, keywords: OptionKeywords) -> Options:
    """Validate the options of a query that scores word pairs and not topics."""
    if keywords.get("topn") is not None:
        raise InputError("topn cuts topics, and is no option here. Give fewer words instead.")
    return Options.from_keywords([measure], **keywords)


def _reopen_index(path: Path, fingerprint: str, conditions: tuple[str, ...] = ()) -> Index:
    """Unpickle an index. A different index at `path` would give different scores, so that is an error."""
    index = open_index(path)
    if index.store.fingerprint != fingerprint:
        raise BadIndexError(f"{path} now holds another index than the one that was pickled. Open it again.")
    return index.filter_documents(conditions)
