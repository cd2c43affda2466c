"""Compatibility modes. Tools agree on the formulas, but not on the rules that papers omit; a mode is one tool's rules.

The minimum count is the threshold below which a co-occurrence count becomes 0. This module does not import NumPy, since
help texts use it.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from index_builder.errors import InputError, make_unknown_name_error

from .named_measures import NATIVE_MEASURES, PALMETTO_MEASURES

if TYPE_CHECKING:
    from index_builder.stores.protocol import Store

COMPAT_VARIABLE = "PALMETTO_COMPAT"
LATEST_RELEASE = "0.1.5"
RELEASE_DEPENDENT_MEASURES = ("c_v", "c_a")
_JAVA_MIN_COUNT = 10
# Java's minimum count was chosen for a corpus of a billion tokens.
_TOKENS_PER_MIN_COUNT = 100_000_000


class CompatMode(NamedTuple):
    """One tool's rules. The option `compat` selects a mode by its `name`."""

    name: str
    tool: str
    overrides: Mapping[str, dict[str, Any]]
    """By measure name, the settings in which this tool differs from `NAMED_MEASURES`."""
    minimum: Literal["java", "scaled", "none"] = "java"
    """The default minimum count: Java's constant, one in proportion to the index size, or 0."""
    drops_unknown_words: bool = False
    """Whether unknown words are removed from their topic. Otherwise their counts are 0."""
    supported_measures: tuple[str, ...] = ()
    """The tool's measures, or empty if it supports every measure."""
    min_topic_length: int = 2
    """A shorter topic scores NaN, even if the formula has a value."""
    merges_repeated_words: bool = False
    """Whether a word that a topic has several times is one vector dimension, which holds the sum."""
    keeps_token_case: bool = False
    """Whether token lists that are scored without an index keep their letter case."""

    @property
    def default_measures(self) -> tuple[str, ...]:
        # Java Palmetto's six measures, then palmettopy's own, c_r.
        return self.supported_measures or PALMETTO_MEASURES + NATIVE_MEASURES

    def should_split_unknown(self, store: "Store") -> bool:
        """Return whether an unknown `new_york` is looked up as a phrase by default. Phrases need positions."""
        return self is NATIVE_MODE and store.has_positions

    def compute_min_count(self, token_count: int | None, window: int | None) -> int:
        """Return the count below which a probability is 0, on an index of `token_count` tokens."""
        if self.minimum == "none":
            return 0
        if self.minimum == "java" or token_count is None:
            return _JAVA_MIN_COUNT * (window or 1)
        return min(_JAVA_MIN_COUNT, token_count // _TOKENS_PER_MIN_COUNT) * (window or 1)


# Java's releases. `gamma` is the exponent of context vectors, and `zero_cosine` the cosine of two zero vectors.
RELEASES = {
    release: CompatMode(release, f"Java Palmetto {release}", dict.fromkeys(RELEASE_DEPENDENT_MEASURES, settings))
    for releases, settings in [
        (["0.1.0", "0.1.1"], {"gamma": 2, "zero_cosine": 1}),
        (["0.1.2", "0.1.3"], {"gamma": 2}),
        (["0.1.4", "0.1.5"], {}),
    ]
    for release in releases
}
NATIVE_MODE = CompatMode("palmettopy", "palmettopy", {}, minimum="scaled")
GENSIM = CompatMode(
    "gensim",
    "gensim",
    {name: {"model": "gensim"} for name in ("c_v", "uci", "npmi")},
    minimum="none",
    drops_unknown_words=True,
    supported_measures=("c_v", "uci", "npmi", "umass"),
    min_topic_length=1,
    merges_repeated_words=True,
    keeps_token_case=True,
)
COMPAT_MODES = {NATIVE_MODE.name: NATIVE_MODE, **RELEASES, GENSIM.name: GENSIM}


def get_compat_mode(compat: str) -> CompatMode:
    """Return the mode named `compat`, in any letter case."""
    try:
        return COMPAT_MODES[str(compat).strip().lower()]
    except KeyError:
        raise make_unknown_name_error("compat", compat, COMPAT_MODES) from None


def infer_compat_mode(analysis: Mapping[str, Any] | None) -> CompatMode:
    """Return the default mode of an index whose recorded text analysis is `analysis`.

    An index that Java built records none. Users of such an index, or of Palmetto's tokenizer, expect Java's scores.
    """
    return RELEASES[LATEST_RELEASE] if analysis is None or analysis["tokenizer"] == "palmetto" else NATIVE_MODE


def resolve_java_release(compat: str | None) -> str:
    """Return the release that an emulation of Java Palmetto reproduces. Any other mode is an `InputError`."""
    name = LATEST_RELEASE if compat is None else str(compat).strip().lower()
    if name not in COMPAT_MODES:
        raise make_unknown_name_error("Palmetto release", compat, RELEASES)
    if name not in RELEASES:
        raise InputError(
            f"This interface emulates Java Palmetto, so it cannot give {name}'s numbers. Set compat or "
            f"{COMPAT_VARIABLE} to one of {', '.join(RELEASES)}; or use `palmetto score`, `Index.score` or /api/score."
        )
    return name
