"""The table of count models, the ways to count co-occurrence. It does not import NumPy, since help texts use it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from index_builder.errors import InputError, make_unknown_name_error, validate_integer

# The maximum number of words in a topic.
MAX_WORDS = 1000
# A sliding window of this size covers any document.
MAX_DOCUMENT_LENGTH = 2**31 - 1
# The window types that the kernels implement. A context window counts pairs of tokens at most `window` positions apart.
SLIDING_WINDOW, GENSIM_WINDOW, CONTEXT_WINDOW = range(3)

Phrase = tuple[str, ...]
"""The index terms of a topic word: one for a plain word, several for a phrase, none for a stop word."""


class CountModelSpec(NamedTuple):
    """The properties of one count model."""

    window_type: int | None
    """Its window type, or None for the document model, which needs no positions."""
    count_windows: Callable[[Any, int], Any] | None
    """`count_windows(lengths, window)`: what a document of each length adds to the denominator of the probabilities."""
    has_overlapping_windows: bool
    """Whether adjacent windows overlap, so that one co-occurrence is counted many times."""
    subset_counts: Literal["counted", "zero", "undefined"]
    """What the joint count of three or more words is."""


def _count_sliding_windows(lengths: Any, window: int) -> Any:
    return (lengths - (window - 1)).clip(1)


def _count_context_windows(lengths: Any, window: int) -> Any:
    """Negative for a document shorter than the window, as in Java Palmetto."""
    return lengths - (window - 1)


# The first three are those of Röder, Both and Hinneburg (WSDM 2015), as Java Palmetto counts them. gensim's window
# slides too, but evicts a word as soon as any of its occurrences leaves the window.
COUNT_MODELS = {
    "document": CountModelSpec(
        None,
        None,
        has_overlapping_windows=False,
        subset_counts="counted",
    ),
    "sliding": CountModelSpec(
        SLIDING_WINDOW, _count_sliding_windows, has_overlapping_windows=True, subset_counts="counted"
    ),
    "context": CountModelSpec(
        CONTEXT_WINDOW, _count_context_windows, has_overlapping_windows=False, subset_counts="zero"
    ),
    "gensim": CountModelSpec(
        GENSIM_WINDOW, _count_sliding_windows, has_overlapping_windows=True, subset_counts="undefined"
    ),
    # The counts of "context" over the total of "sliding", to which a short document cannot add a negative number.
    "short_context": CountModelSpec(
        CONTEXT_WINDOW, _count_sliding_windows, has_overlapping_windows=False, subset_counts="zero"
    ),
}


@dataclass(frozen=True)
class CountModel:
    """A key of `COUNT_MODELS`, and a window size in tokens."""

    name: str
    window: int | None = None

    def __post_init__(self) -> None:
        if self.name not in COUNT_MODELS:
            raise make_unknown_name_error("count model", self.name, COUNT_MODELS)
        if self.spec.window_type is not None:
            object.__setattr__(self, "window", validate_integer(f"The window of the {self.name} model", self.window, 1))
        elif self.window is not None:
            raise InputError(
                f"The document model has no window, but window={self.window!r} was given. "
                "Omit it, or choose the sliding or context model."
            )

    @property
    def spec(self) -> CountModelSpec:
        return COUNT_MODELS[self.name]

    @property
    def capped_window(self) -> int:
        """The window size for the kernels: capped at MAX_DOCUMENT_LENGTH, and equal to it for the document model."""
        return min(self.window or MAX_DOCUMENT_LENGTH, MAX_DOCUMENT_LENGTH)

    def __str__(self) -> str:
        return f"{self.name} window {self.window}" if self.window else "documents"


DOCUMENT_MODEL = CountModel("document")
