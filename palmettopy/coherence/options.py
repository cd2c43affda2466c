"""Scoring options. The public functions validate them once, and lower layers receive them as `Options`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

from index_builder.errors import InputError, make_unknown_name_error, validate_integer, warn_user
from index_builder.stores.protocol import Store

from ..counting.count_models import CountModel
from ..counting.totals import compute_total, count_tokens
from .compat_modes import NATIVE_MODE, CompatMode, get_compat_mode, infer_compat_mode
from .measure import Measure, MeasureChoice, Measures
from .named_measures import NAMED_MEASURES
from .window import MAX_C_R_DISPERSION, MAX_DISPERSION, fit_window


class OptionKeywords(TypedDict, total=False):
    """The keyword options of the public functions. They become the fields of `Options`."""

    compat: str | None
    min_count: int | None
    topn: int | None
    lemmatize: str | None
    phrase_separator: str | None
    stemmed: bool
    progress: bool | None
    warn: bool


@dataclass(frozen=True)
class Options:
    """Validated measures and options. They do not depend on an index, so one instance serves for several."""

    measures: dict[str, Measure]
    """The measures by their labels in results."""
    compat: CompatMode | None = None
    """The tool whose numbers to reproduce, such as Java Palmetto or gensim, or None for the index's default."""
    min_count: int | None = None
    """The user's threshold below which a count becomes 0. It is already applied to all `measures`."""
    topn: int | None = None
    """How many of each topic's first words to keep."""
    lemmatize: str | None = None
    """The language in which to lemmatize the topic words."""
    phrase_separator: str | None = None
    """The character that joins the words of a phrase, as in `white_house`."""
    stemmed: bool = False
    """Whether the topic words are stems or lemmas already, which the index must not reduce again."""
    progress: bool | None = None
    warn: bool = True

    @classmethod
    def from_keywords(cls, measures: Measures = None, **keywords: Unpack[OptionKeywords]) -> "Options":
        """Validate the arguments of a public function. The error names the first invalid one."""
        for name in keywords.keys() - OptionKeywords.__optional_keys__:
            raise TypeError(str(make_unknown_name_error("option", name, sorted(OptionKeywords.__optional_keys__))))
        fields: dict[str, Any] = {**keywords, "stemmed": bool(keywords.get("stemmed"))}
        if fields.get("phrase_separator") == "":
            raise InputError("The phrase separator is empty. Give the character that joins a phrase, such as _.")
        if fields["stemmed"] and fields.get("lemmatize"):
            raise InputError("--stemmed says that the words are reduced already, so leave out --lemmatize.")
        if fields.get("topn") is not None:
            fields["topn"] = validate_integer("The number of top words", fields["topn"], 1)

        compat = fields.pop("compat", None)
        requested_mode = None if compat is None else get_compat_mode(compat)
        measure_by_label = _parse_measures(measures, requested_mode or NATIVE_MODE, fields.get("min_count"))
        return cls(measure_by_label, _get_shared_mode(measure_by_label, requested_mode), **fields)

    def resolve_mode(self, store: Store) -> CompatMode:
        """Return the requested compatibility mode, or else the default mode of `store`."""
        return self.compat or infer_compat_mode(store.analysis)

    def resolve_measures(self, store: Store) -> dict[str, Measure]:
        """Return the measures by label, with a value for every setting that depends on the mode or on `store`."""
        mode = self.resolve_mode(store)
        return {label: resolve_measure(measure, mode, store) for label, measure in self.measures.items()}

    def emit_warnings(self, messages: Iterable[str]) -> None:
        """Issue each message as a `PalmettoWarning`, unless `warn` is False."""
        if self.warn:
            for message in messages:
                warn_user(message)


def resolve_measure(measure: Measure, mode: CompatMode, store: Store) -> Measure:
    """Return `measure` with its count model adapted to `store`, and the default of `mode` for each unset setting."""
    # `NATIVE_MODE` has palmettopy's own rules. The other modes reproduce Java Palmetto or gensim.
    is_native = mode is NATIVE_MODE
    model = measure.model
    window = measure.window
    if window and store.has_positions:
        # `default_window` is the window of a named measure, if the user chose neither a window nor a model.
        if model == "sliding" and window == measure.default_window:
            # Windows of unequal size make independent words seem related, so the default window shrinks to fit short
            # documents. The limit is on the dispersion of the sizes, and is stricter for c_r ("association").
            if measure.confirmation == "association":
                window = fit_window(store, window, MAX_C_R_DISPERSION)
            elif is_native:
                window = fit_window(store, window, MAX_DISPERSION)
        if model == "context" and is_native:
            # Documents shorter than the window subtract from this model's total. Near 0, that reverses the ranking.
            # "short_context" has the same counts, and a total to which no document adds a negative number.
            # A model's total is the denominator of its probabilities.
            clipped_total = compute_total(store, CountModel("short_context", window))
            if 2 * compute_total(store, measure.count_model) < clipped_total:
                model = "short_context"
    # Reading a Lucene index's token count is slow, so it is read only if the minimum count depends on it.
    token_count = count_tokens(store) if is_native else None
    defaults: dict[str, Any] = {
        "min_count": mode.compute_min_count(token_count, window),
        # Whether words that never co-occur get a fixed low value. A callable confirmation is the user's own formula.
        "zero_rule": is_native and not callable(measure.confirmation),
        # Whether to look up `new_york` as a phrase if the index lacks that term.
        "split_unknown": mode.should_split_unknown(store),
    }
    unset = {setting: value for setting, value in defaults.items() if getattr(measure, setting) is None}
    return replace(measure, model=model, window=window, default_window=None, **unset)


def _parse_measures(choices: Measures, mode: CompatMode, min_count: int | None) -> dict[str, Measure]:
    """Return the measures by label, with `min_count` applied."""
    if isinstance(choices, MeasureChoice):
        choices = [choices]
    measure_by_label: dict[str, Measure] = {}
    for choice in mode.default_measures if choices is None else choices:
        measure = choice if isinstance(choice, Measure) else Measure.parse(str(choice), mode.name)
        if min_count is not None:
            measure = replace(measure, min_count=min_count)
        _check_supported(measure, get_compat_mode(measure.compat or mode.name))
        previous = measure_by_label.setdefault(measure.label, measure)
        if previous != measure or previous.compat != measure.compat:
            raise InputError(f"Two different measures are named {measure.label!r}. Give each a name of its own.")
    if not measure_by_label:
        raise InputError(f"No measure was given. Choose from: {', '.join(NAMED_MEASURES)}.")
    return measure_by_label


def _get_shared_mode(measures: dict[str, Measure], default: CompatMode | None) -> CompatMode | None:
    """Return the one compatibility mode of `measures`. A measure without `compat` has the mode `default`."""
    first, *others = (get_compat_mode(measure.compat) if measure.compat else default for measure in measures.values())
    if any(mode is not first for mode in others):
        raise InputError(
            "These measures do not all name the same compatibility mode, and this result has only one. Score each mode "
            "separately, or get their means in one table: "
            f"palmetto compare TOPICS --index INDEX -m {' -m '.join(measures)}"
        )
    return first


def _check_supported(measure: Measure, mode: CompatMode) -> None:
    """Raise `InputError` if the tool of `mode` cannot compute `measure`, since the result would bear its name."""
    if measure.min_count and mode.minimum == "none":
        raise InputError(f"{mode.tool} has no minimum count. Leave out --min-count, or --compat {mode.name}.")
    # `supported_measures` is empty if the mode supports every measure.
    formulas = [_get_formula(Measure.parse(name, mode.name)) for name in mode.supported_measures]
    if formulas and _get_formula(measure) not in formulas:
        # A `Measure` can have the name of a supported measure, and another tool's settings.
        description = measure if measure.label in mode.supported_measures else measure.label
        raise InputError(
            f"{mode.tool} has no measure {description}. Choose from {', '.join(mode.supported_measures)}, with any "
            f"window, or leave out --compat {mode.name} (compat='{mode.name}')."
        )


def _get_formula(measure: Measure) -> dict[str, object]:
    """Return the settings of `measure`, without its window and without those that are unset or off."""
    return {setting: value for setting, value in measure.to_settings().items() if value and setting != "window"}
