"""Parse metric specifications, such as `npmi@10` or `wiki:c_v,compat=0.1.5@5,10`, into table columns.

`metric.needs` names a metric's input, such as "index", "vectors" or "labels". A compatibility mode (`compat`) selects
the tool whose scores are reproduced.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from index_builder.errors import InputError, make_unknown_name_error
from index_builder.stores.protocol import Store

from ...coherence.measure import Measure, MeasureChoice
from ...coherence.named_measures import NAMED_MEASURES, get_canonical_name
from ...coherence.options import OptionKeywords, Options
from .metrics import COHERENCE, METRICS, Metric

# Matches the index name in `wiki:npmi`.
_INDEX_PREFIX = re.compile(r"([^:=,@]+):")
# Matches the text after `@`: topic lengths as in `5,10`, then an optional length for diversity, as in `10/25`.
_TOP_WORDS = re.compile(r"(?P<lengths>\d{1,6}(?:,\d{1,6})*)(?:/(?P<diversity>\d{1,6}))?", re.ASCII)


@dataclass(frozen=True, eq=False)
class Column:
    """One metric, on one index if it needs an index.

    Attributes:
        name: The specification without the index.
        options: The scoring options, with this column's compatibility mode and at most one measure.
        index: The index's name, which is "" for a single unnamed index.
        top_words: The topic lengths that the metric is averaged over.
        diversity_words: The M of `quality@N/M`, which is the NPMI of the top N words times the diversity of the top M.
    """

    name: str
    metric: Metric
    options: Options
    index: str | None = None
    top_words: tuple[int, ...] = ()
    diversity_words: int | None = None

    @property
    def label(self) -> str:
        return f"{self.index}:{self.name}" if self.index else self.name

    @property
    def measure(self) -> Measure | None:
        return next(iter(self.options.measures.values()), None)

    @property
    def compat(self) -> str | None:
        """The name of the compatibility mode, if the metric depends on one."""
        return self.options.compat.name if self.measure and self.options.compat else None

    @property
    def required_length(self) -> int:
        return max([*self.top_words, self.diversity_words or 0])

    @property
    def is_ranked(self) -> bool:
        """Whether higher is known to be better. A user-defined stage may be a distance."""
        stages = vars(self.measure).values() if self.measure else ()
        # `best` is "none" for a metric that does not rate the model, such as coverage.
        return self.metric.best != "none" and not any(map(callable, stages))

    @property
    def definition(self) -> str:
        """The metric's definition, with the topic lengths unless a single `@N` in `name` states them."""
        text = self.metric.definition
        lengths = ", ".join(map(str, self.top_words))
        if len(self.top_words) > 1:
            text += f", averaged over the top {lengths} words (Lau and Baldwin 2016)"
        elif self.top_words and "@" not in self.name:
            text += f", on the top {lengths} words"
        if self.diversity_words:
            text += f", with the diversity of the top {self.diversity_words} words"
        return text


def parse_columns(
    choices: Iterable[MeasureChoice], stores: Mapping[str, Store], keywords: OptionKeywords
) -> list[Column]:
    """Return the columns of each index in turn, followed by those that need no index."""
    columns: dict[str, Column] = {}
    for choice in choices:
        for column in _bind_indexes(_parse_column(choice, keywords), stores):
            if columns.setdefault(column.label, column).options != column.options:
                raise InputError(f"Two different metrics are named {column.label!r}. Give each a name of its own.")
    if not columns:
        raise InputError(f"No metric was given. Choose from: {', '.join([*NAMED_MEASURES, *METRICS])}.")
    order = [*stores, None]
    return sorted(columns.values(), key=lambda column: order.index(column.index))


def _bind_indexes(column: Column, stores: Mapping[str, Store]) -> list[Column]:
    """Return a column for each index that `column` applies to, with its compatibility mode on that index."""
    if column.index and column.index not in stores:
        raise InputError(f"{column.label}: no index is named {column.index!r}. Add --index {column.index}=PATH.")
    if column.metric.needs != "index":
        if column.index:
            raise InputError(f"{column.name} does not depend on an index, so leave out '{column.index}:'.")
        return [column]
    if not stores:
        raise InputError(f"{column.name} needs a reference corpus. Give its index with --index (indexes in Python).")
    return [
        # `resolve_mode` gives the requested mode, or else the default mode of that index.
        replace(column, index=name, options=replace(column.options, compat=column.options.resolve_mode(store)))
        for name, store in stores.items()
        if column.index in (name, None)
    ]


def _parse_column(choice: MeasureChoice, keywords: OptionKeywords) -> Column:
    if isinstance(choice, Measure):
        # `COHERENCE` is the metric of every coherence measure. `METRICS` has the others by name, such as "diversity".
        return Column(choice.label, COHERENCE, Options.from_keywords(choice, **keywords))
    text = str(choice).strip()
    prefix = _INDEX_PREFIX.match(text)
    name, at_sign, suffix = text[prefix.end() if prefix else 0 :].partition("@")
    column = replace(_parse_metric(name.strip(), keywords), index=prefix[1] if prefix else None)
    if not at_sign:
        return column

    suffix = suffix.replace(" ", "")
    match = _TOP_WORDS.fullmatch(suffix)
    is_quality = column.metric is METRICS["quality"]
    if not match or (match["diversity"] and not is_quality) or min(map(int, re.split("[,/]", suffix))) < 1:
        raise InputError(
            f"{choice}: after @ comes a number of top words, or several to average over, as in npmi@10 or "
            "c_v,compat=0.1.5@5,10. Give each metric an -m of its own."
        )
    if column.metric.needs == "labels":
        raise InputError(f"{choice}: {column.name} scores documents, not top words, so leave out '@{suffix}'.")
    return replace(
        column,
        name=f"{column.name}@{suffix}",
        top_words=tuple(dict.fromkeys(map(int, match["lengths"].split(",")))),
        diversity_words=int(match["diversity"]) if match["diversity"] else None,
    )


def _parse_metric(text: str, keywords: OptionKeywords) -> Column:
    base_name, comma, settings = text.partition(",")
    metric_name = base_name.strip().lower().replace("-", "_")
    if metric_name == "quality":
        # The settings are those of its NPMI factor.
        measure = Measure.parse(f"npmi{comma}{settings}", keywords.get("compat"))
        measure = replace(measure, name=f"quality{comma}{settings}")
        return Column(measure.label, METRICS["quality"], Options.from_keywords(measure, **keywords))
    if metric_name in METRICS:
        if comma:
            raise InputError(f"{text}: {metric_name} takes no settings. Give each metric an -m of its own.")
        return Column(metric_name, METRICS[metric_name], replace(Options.from_keywords(**keywords), measures={}))
    if "=" not in base_name:
        try:
            get_canonical_name(base_name)
        except InputError:
            raise make_unknown_name_error("metric", base_name, [*NAMED_MEASURES, *METRICS]) from None
    measure = Measure.parse(text, keywords.get("compat"))
    return Column(measure.label, COHERENCE, Options.from_keywords(measure, **keywords))
