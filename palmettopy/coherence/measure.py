"""`Measure`: a choice for each stage of a coherence measure, and its text form.

A compatibility mode (`compat`) selects the tool whose scores are reproduced: palmettopy, gensim or a release of Java
Palmetto.
"""

import contextlib
import dataclasses
import functools
import math
import re
from collections.abc import Callable, Collection, Iterable
from numbers import Real
from typing import Any

from index_builder.errors import InputError, make_unknown_name_error, validate_integer

from ..counting.count_models import MAX_WORDS, CountModel
from .aggregation import AGGREGATIONS
from .compat_modes import NATIVE_MODE, get_compat_mode
from .confirmation import CONFIRMATIONS, SIMILARITIES, CustomSimilarity, Evidence, Values
from .named_measures import NAMED_MEASURES, get_canonical_name
from .segmentation import MAX_TOPIC_LENGTHS, SEGMENTATIONS, CustomSegmentation, segment_topic

MAX_SUBSET_WORDS = 20
_CHOICES_BY_STAGE: dict[str, Collection[str]] = {
    "segmentation": SEGMENTATIONS,
    "confirmation": CONFIRMATIONS,
    "similarity": SIMILARITIES,
    "aggregation": AGGREGATIONS,
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Measure:
    """Any point in the space of coherence measures of Röder, Both and Hinneburg (WSDM 2015).

    Each of the four stages is a name from docs/measures.md, or a custom function.

    Args:
        model: How co-occurrence is counted: "document", "sliding", "context", "short_context" or "gensim".
        window: The window size in tokens, for every model but "document".
        min_count: A count below this is set to 0. The default depends on the index and on `compat`.
        segmentation: Which word sets S are confirmed by which sets C. A function takes the topic's length, and returns
            pairs of collections of word positions.
        confirmation: How strongly C supports S. A function takes an `Evidence`, and returns an array of its shape.
        similarity: If given, S and C are compared by their vectors of confirmation values. A function takes two arrays
            of vectors, and compares them along the last axis.
        gamma: The power to which those vectors are raised.
        aggregation: How a topic's values become its score. A function takes them as an array, and returns a number.
        zero_cosine: The cosine of two zero vectors.
        zero_rule: Give words that never co-occur, and unknown words, a fixed low value. The default depends on
            `compat`, and is False for a custom confirmation function.
        split_unknown: Look up `new_york` as a phrase if the index lacks that term. The default depends on `compat`.
        name: The label in results. Without one, the settings are the label.
        compat: The compatibility mode of this measure. It overrides the option `compat`.
        default_window: Set by `parse` if the text names no window. While `window` equals it, scoring may reduce the
            window to suit the index's document lengths.

    >>> lowest_pair = palmettopy.Measure(window=20, confirmation="npmi", aggregation=min)
    >>> print(lowest_pair)
    model=sliding,window=20,segmentation=one_one,confirmation=npmi,aggregation=<function min>
    >>> index.coherence(["river", "lake", "water"], lowest_pair) > 0
    True
    """

    model: str = "sliding"
    window: int | None = None
    min_count: int | None = None
    segmentation: str | CustomSegmentation = "one_one"
    confirmation: str | Callable[[Evidence], Values] = "npmi"
    similarity: str | CustomSimilarity | None = None
    gamma: float = 1
    aggregation: str | Callable[[Values], float] = "mean"
    zero_cosine: float = 0
    zero_rule: bool | None = None
    split_unknown: bool | None = None
    name: str = dataclasses.field(default="", compare=False)
    compat: str | None = dataclasses.field(default=None, compare=False)
    default_window: int | None = None

    def __post_init__(self) -> None:
        # Values are normalized to Python's types, so that equal measures have equal labels and can be written as JSON.
        set_field = functools.partial(object.__setattr__, self)
        set_field("window", self.count_model.window)
        if self.compat is not None:
            set_field("compat", get_compat_mode(self.compat).name)
        if self.min_count is not None:
            set_field("min_count", validate_integer("min_count", self.min_count, 0))
        for stage, choices in _CHOICES_BY_STAGE.items():
            choice = getattr(self, stage)
            if not callable(choice) and choice not in choices and (stage, choice) != ("similarity", None):
                raise make_unknown_name_error(stage, choice, choices)
        for setting in ("gamma", "zero_cosine"):
            value = getattr(self, setting)
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise InputError(f"{setting} must be a finite number, not {value!r}.")
            set_field(setting, float(value) if value % 1 else round(value))
        for setting in ("zero_rule", "split_unknown"):
            if (value := getattr(self, setting)) not in (True, False, None):
                raise InputError(f"{setting} must be true or false, not {value!r}.")
        if self.aggregation == "by_word" and self.segmentation != "one_one":
            raise InputError("aggregation=by_word needs every word's pairs. Use it with segmentation=one_one.")
        if self.gamma != 1 and self.similarity is None:
            raise InputError("gamma has no effect on direct confirmation. Omit it, or choose a similarity.")

    @classmethod
    @functools.lru_cache
    def parse(cls, text: str, compat: str | None = None) -> "Measure":
        """Parse a measure's name, its settings (`model=sliding,window=20`), or a name and the settings to change.

        Args:
            text: The argument of `-m` on the command line.
            compat: The compatibility mode that defines the name, since `c_v` differs between modes. The default is
                "palmettopy". A setting such as `npmi,compat=gensim` in `text` overrides it.

        Returns:
            The `Measure`.

        >>> palmettopy.Measure.parse("c_v,window=50", compat="0.1.0").gamma
        2
        """
        # Matches trailing topic lengths, as in `npmi@10`, `c_v@5,10` and `quality@10/25`.
        if suffix := re.search(r"@(\d+)[\d,/ ]*$", text):
            raise InputError(
                f"{text!r}: only palmetto compare takes '{suffix[0]}'. Here, use --top {suffix[1]} (topn={suffix[1]})."
            )
        assignments = text.split(",")
        base_name = None if "=" in assignments[0] else get_canonical_name(assignments.pop(0))
        settings: dict[str, Any] = {"name": text.strip() if assignments else base_name}
        for assignment in assignments:
            setting, equals_sign, value = map(str.strip, assignment.partition("="))
            setting = setting.lower().replace("-", "_")
            if not equals_sign:
                raise InputError(f"{text!r}: write each setting as name=value, and give each measure an -m of its own.")
            if setting not in _TEXT_FIELDS:
                raise make_unknown_name_error("measure setting", setting, _TEXT_FIELDS)
            settings[setting] = _parse_value(value.lower()) if setting in _SCORE_FIELDS else value
        if base_name is None:
            return cls(**settings)

        _, window, segmentation, confirmation, other_settings = NAMED_MEASURES[base_name]
        defaults: dict[str, Any] = {
            "window": None if settings.get("model") == "document" else window,
            "default_window": None if settings.keys() & {"model", "window"} else window,
            "segmentation": segmentation,
            "confirmation": confirmation,
        }
        # By measure name, the settings in which the mode's tool differs from `NAMED_MEASURES`.
        overrides = get_compat_mode(settings.get("compat") or compat or NATIVE_MODE.name).overrides
        return cls(**(defaults | other_settings | overrides.get(base_name, {}) | settings))

    @functools.cached_property
    def count_model(self) -> CountModel:
        """How co-occurrence is counted: `model` with its `window`."""
        return CountModel(self.model, self.window)

    @property
    def label(self) -> str:
        """The key of this measure's scores in results."""
        return self.name or str(self)

    def needs_subsets(self, length: int) -> bool:
        """Return whether a topic of `length` words needs the counts of all its subsets, and not only of its pairs."""
        # `is_pairwise` means that S and C are single words in every segment.
        if length < 2 or self.similarity is not None or segment_topic(self.segmentation, length).is_pairwise:
            return False
        # gensim's model defines no joint count of three or more words.
        if self.count_model.spec.subset_counts == "undefined":
            raise InputError(f"model={self.model} counts only pairs. Choose a similarity, or segmentation=one_one.")
        return True

    def get_max_length(self, length: int) -> int:
        """Return the maximum number of words in a topic. With a custom segmentation, it can depend on `length`."""
        # That table has the segmentations with exponentially many segments. `MAX_WORDS` limits any topic.
        if self.segmentation in MAX_TOPIC_LENGTHS:
            return MAX_TOPIC_LENGTHS[self.segmentation]
        return MAX_SUBSET_WORDS if self.needs_subsets(min(length, MAX_WORDS)) else MAX_WORDS

    def to_settings(self) -> dict[str, object]:
        """Return the settings that determine the scores, as plain data. A custom function appears by its name."""
        return {
            setting: f"<function {getattr(value, '__name__', type(value).__name__)}>" if callable(value) else value
            for setting, value in vars(self).items()
            if setting in _SCORE_FIELDS
        }

    def __str__(self) -> str:
        """Return the settings as `parse` reads them, without those that have no effect."""
        no_effect = {"gamma": None if self.similarity else 1, "zero_cosine": 0}
        settings = self.to_settings() | {"compat": self.compat}
        return ",".join(f"{key}={value}" for key, value in settings.items() if value not in (None, no_effect.get(key)))


# The settings that `Measure.parse` accepts, and those of them that `to_settings` returns.
_TEXT_FIELDS = [field.name for field in dataclasses.fields(Measure) if field.name != "default_window"]
_SCORE_FIELDS = set(_TEXT_FIELDS) - {"name", "compat"}


def _parse_value(text: str) -> object:
    for number_type in (int, float):
        with contextlib.suppress(ValueError):
            return number_type(text)
    return {"": None, "none": None, "true": True, "false": False}.get(text, text)


MeasureChoice = str | Measure
Measures = MeasureChoice | Iterable[MeasureChoice] | None
