"""Text to terms. An `Analysis` holds the settings that an index records, and builds their Whoosh analyzer."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from ..corpus.blocks import Block
from ..errors import InputError, make_unknown_name_error
from .lazy_steps import import_steps
from .libraries import get_icu_versions, get_simplemma_versions
from .stopwords import StopwordSource, load_stopwords
from .unspaced import SpacingStatistics

__all__ = ["TOKENIZERS", "Analysis"]

TOKENIZERS = ("unicode", "palmetto", "whitespace", "icu")


class WordReducer(Protocol):
    def reduce_words(self, lines: str) -> str:
        """Do what `Analysis.reduce_words` does."""


@dataclasses.dataclass(frozen=True)
class Analysis:
    """The settings of text analysis. Create one from a user's options with `Analysis.from_options`."""

    tokenizer: str = "unicode"
    keep_case: bool = False
    stopwords: tuple[str, ...] = ()
    lemmatize: str | None = None
    stem: str | None = None
    """The stemmer's language, as `lemmatize` is the lemmatizer's. None turns the step off."""
    versions: tuple[tuple[str, str], ...] = ()
    """The name and version of each library that produced the terms. Analysis with another version warns."""
    reducer: WordReducer | None = dataclasses.field(default=None, compare=False, repr=False)
    """Replaces the filters of `reduce_words`, to record their results or to replay them. It is not a setting."""

    def __post_init__(self) -> None:
        if self.tokenizer not in TOKENIZERS:
            raise make_unknown_name_error("tokenizer", self.tokenizer, TOKENIZERS)
        if self.stem and self.keep_case:
            raise InputError("Stemming lower-cases every word, so --stem and --keep-case cannot be combined.")
        object.__setattr__(self, "stopwords", tuple(self.stopwords))
        object.__setattr__(self, "versions", tuple(dict(self.versions).items()))

    @classmethod
    def from_options(cls, *, stopwords: StopwordSource | None = None, **settings: Any) -> "Analysis":
        """Validate the options. `stopwords` is a language, a file or the words; the resolved words are recorded."""
        normalizer = cls(settings.get("tokenizer", cls.tokenizer))
        words = () if stopwords is None else normalizer.filter_tokens(" ".join(load_stopwords(stopwords))).split(" ")
        versions = get_icu_versions() if normalizer.tokenizer == "icu" else {}
        versions |= get_simplemma_versions() if settings.get("lemmatize") else {}
        analysis = cls(stopwords=tuple(sorted(set(words) - {""})), versions=tuple(versions.items()), **settings)
        # An unknown language is an error only once its filter runs.
        analysis.filter_tokens("")
        return analysis

    @property
    def analyzer(self) -> Any:
        """The Whoosh analyzer."""
        return _build_analyzer(self)

    @property
    def _tokenizer_step(self) -> Any:
        return self.analyzer.items[0]

    @property
    def library_bytes(self) -> int:
        """The memory that the lemmatizer's dictionary takes in each process."""
        return import_steps().estimate_lemmatizer_bytes(self.lemmatize) if self.lemmatize else 0

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON-serializable constructor arguments of this analysis."""
        settings = {**vars(self), "stopwords": list(self.stopwords), "versions": dict(self.versions)}
        del settings["reducer"]
        if not self.versions:
            del settings["versions"]
        return settings

    def terms(self, text: str) -> list[str]:
        """Return the tokens of `text`, computed by the Whoosh analyzer."""
        return [token.text for token in self.analyzer(text)]

    def analyze_lines(self, lines: str) -> str:
        """Run the whole analyzer on one text per line. Tokens in the result are separated by ASCII white space."""
        return self.filter_tokens(self.tokenize_lines(lines))

    def filter_tokens(self, lines: str) -> str:
        """Run the analyzer without its tokenizer, for topic words and for tokenized text."""
        return self.reduce_words(self.normalize_tokens(lines))

    def tokenize_lines(self, lines: str) -> str:
        """Put spaces between the tokens. This is the first of the three stages of `analyze_lines`."""
        return self._tokenizer_step.separate(lines)

    def normalize_tokens(self, lines: str) -> str:
        """Normalize and lower-case the tokens. This is the second stage."""
        return _apply_filters(_build_filters(self).normalizing, lines)

    def reduce_words(self, lines: str) -> str:
        """Remove stop words, lemmatize and stem. This is the third stage."""
        if self.reducer:
            return self.reducer.reduce_words(lines)
        return _apply_filters(_build_filters(self).reducing, lines)

    @property
    def has_reducing_filters(self) -> bool:
        """Whether `reduce_words` can change its input."""
        return bool(_build_filters(self).reducing)

    def segment_word(self, word: str) -> str:
        """Return a topic word with spaces where the `icu` tokenizer would split it. Other tokenizers lack this."""
        return self._tokenizer_step.segment(word)

    def measure_spacing(self, block: Block) -> SpacingStatistics:
        """Estimate how many bytes of `block` this tokenizer cannot split into words."""
        # The user has already split such a block into tokens, so none of it counts as unspaced.
        if block.is_tokenized:
            return SpacingStatistics(all_bytes=len(block.data))
        return SpacingStatistics.from_text(block.data, self.tokenizer)

    def is_blank(self, text: str) -> bool:
        """Return whether `text` has only this tokenizer's white space, and so is not a document."""
        return not text.strip(self._tokenizer_step.spaces)

    def __str__(self) -> str:
        options = {
            "case kept": self.keep_case,
            f"{len(self.stopwords)} stop words": self.stopwords,
            f"lemmatised ({self.lemmatize})": self.lemmatize,
            f"stemmed ({self.stem})": self.stem,
            **{f"{library} {version}": True for library, version in self.versions},
        }
        return ", ".join([f"{self.tokenizer} tokenizer", *(label for label, is_set in options.items() if is_set)])


# Each filter's `rewrite` transforms all tokens of a text at once, and keeps its line feeds.
def _apply_filters(filters: Iterable[Any], lines: str) -> str:
    for step in filters:
        lines = step.rewrite(lines)
    return lines


class _Filters(NamedTuple):
    """The Whoosh filters of `normalize_tokens` and of `reduce_words`."""

    normalizing: list[Any]
    reducing: list[Any]


@functools.lru_cache(maxsize=16)
def _build_filters(analysis: Analysis) -> _Filters:
    steps = import_steps()
    # `Normalise` applies NFC, and replaces typographic apostrophes and hyphens by ASCII ones.
    normalize = [steps.Normalise()] if analysis.tokenizer in ("unicode", "icu") else []
    lower = [] if analysis.keep_case else [steps.Lowercase()]
    stop = [steps.Stop(analysis.stopwords)] if analysis.stopwords else []
    # A lemma can bring back a capital (German nouns) or be a stop word itself (was → be).
    lemmatize = (
        [steps.Lemmatise(analysis.lemmatize, dict(analysis.versions)), *lower, *stop] if analysis.lemmatize else []
    )
    stem = [steps.Stem(analysis.stem)] if analysis.stem else []
    return _Filters(normalize + lower, stop + lemmatize + stem)


@functools.lru_cache(maxsize=16)
def _build_analyzer(analysis: Analysis) -> Any:
    steps = import_steps()
    filters = _build_filters(analysis)
    name = analysis.tokenizer
    tokenizer = steps.IcuTokenizer(dict(analysis.versions)) if name == "icu" else steps.TOKENIZERS[name]()
    return steps.CompositeAnalyzer(tokenizer, *filters.normalizing, *filters.reducing)
