"""Convert the body of a JSON request to arguments for the methods of `Index`, and enforce the limits."""

from typing import Any

from index_builder.errors import InputError

from ..coherence.compat_modes import get_compat_mode
from ..coherence.named_measures import get_canonical_name
from ..topics import Topics, as_topics
from . import schemas
from .service import MAX_TOPICS, Service

# Format detection takes time for each word, so this limit is checked before parsing.
MAX_TEXT_WORDS = 50 * MAX_TOPICS


def get_options(service: Service, body: schemas.ScoringOptions) -> dict[str, Any]:
    """Return the options in `body` as keyword arguments for the methods of `Index`."""
    options = body.model_dump(include={*schemas.ScoringOptions.model_fields, "topn"}, exclude={"where"})
    return options | {"compat": body.compat or service.default_mode.name, "warn": False, "progress": False}


def get_measures(service: Service, body: schemas.BatchOptions) -> list[str]:
    """Accept named measures only: a custom measure can take time exponential in the topic length."""
    defaults = service.get_default_measures(get_compat_mode(body.compat or service.default_mode.name))
    return list(map(get_canonical_name, defaults if body.measures is None else body.measures))


def read_models(
    service: Service, body: schemas.TopicOptions, sources: dict[str, schemas.TopicSource], max_topics: int = MAX_TOPICS
) -> dict[str, Topics]:
    """Parse the topics of each named source. The limits apply to all sources together."""
    check_limit(sum(len((source.text or "").split()) for source in sources.values()), MAX_TEXT_WORDS, "words")
    models = {}
    for name, source in sources.items():
        if (source.topics is None) == (source.text is None):
            raise InputError("Give either `topics` (lists of words) or `text` (the content of a topic file).")
        if source.text is None:
            models[name] = as_topics(source.topics, topn=body.topn)
        else:
            format_options = source if source.topics_format or source.topics_column else body
            models[name] = format_options.parse_text(source.text, name=name, topn=body.topn)
    check_limit(sum(map(len, models.values())), max_topics, "topics")
    for name, topics in models.items():
        for topic_id, words in zip(topics.ids, topics.typed, strict=True):
            topic_label = f"{name}, topic {topic_id}" if len(models) > 1 else f"Topic {topic_id}"
            service.check_topic_length(words, topic_label, "If it is one topic, add --top 10 (topn=10)")
    return models


def check_limit(count: int, limit: int, unit: str, hint: str = "Send fewer at a time") -> None:
    """Raise InputError if `count` exceeds `limit`."""
    if count > limit:
        raise InputError(
            f"There are {count:,} {unit}; the limit is {limit:,}. {hint}, or use the command line "
            "on the same index, with the same --compat."
        )
