"""Request and response models of the JSON routes, from which /docs and /openapi.json are generated.

An attribute's docstring is its description. Responses are built by the results' own `to_dict`, so the response models
only document them; the tests check that the two match.
"""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from index_builder.utils.defaults import PASSAGE_WINDOW

from ..coherence.compat_modes import COMPAT_MODES
from ..coherence.named_measures import NAMED_MEASURES
from ..topics import FORMATS, Topics, parse_topics

WordList = Annotated[list[str], Field(fail_fast=True)]
NullableFloat = float | None
_RIVER_TOPIC = ["river", "lake", "water"]
_GAME_TOPIC = ["game", "team", "coach"]


class _Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class _Request(_Schema, extra="forbid"):
    pass


class LookupOptions(_Request):
    """The options that select the documents, and that convert words to terms."""

    where: list[Annotated[str, Field(max_length=2000)]] = Field([], fail_fast=True, max_length=20)
    """Use only the documents whose metadata matches all these conditions, such as `year>=2000` or `party=A|B`."""
    lemmatize: str | None = None
    """Lemmatise the words in this language, such as `en`."""
    phrase_separator: str | None = None
    """Read words joined by this, such as `_`, as phrases."""
    stemmed: bool = False
    """The words are stems or lemmas already, and are not reduced again."""


class ScoringOptions(LookupOptions):
    """The options that all scoring routes take. They mean what they do in `Index.score`."""

    compat: str | None = Field(
        None, description=f"The compatibility mode: {', '.join(COMPAT_MODES)}. Default: the server's."
    )
    min_count: int | None = Field(None, ge=0, lt=2**53)
    """Replaces every measure's minimum count."""


class _FormatOptions(_Request):
    topics_format: str | None = Field(
        None, description=f"The format of `text`: {', '.join(FORMATS)}. Default: detected from the content."
    )
    topics_column: str | None = None
    """In a table, the name or the number of the words' column."""

    def parse_text(self, text: str, **options: Any) -> Topics:
        """Parse `text` with these options."""
        return parse_topics(text, format=self.topics_format, column=self.topics_column, **options)


class TopicOptions(_FormatOptions, ScoringOptions):
    """The options of the routes that read many topics."""

    topn: int | None = Field(None, ge=1, lt=2**53)
    """Use only each topic's first words."""


class BatchOptions(TopicOptions):
    """The options of the routes that score many topics with many measures."""

    measures: list[str] | None = Field(
        None,
        fail_fast=True,
        max_length=100,
        description=f"Any of {', '.join(NAMED_MEASURES)}. /api/guide lists the defaults.",
    )


class _ReviewOptions(BatchOptions):
    review: bool = False
    """Add each topic's `review` (its verdict, and words that look misspelt), and a `caution`."""


class TopicSource(_FormatOptions):
    """Topics, given as either `topics` or `text`."""

    topics: list[WordList] | None = Field(
        None,
        fail_fast=True,
        examples=[[_RIVER_TOPIC, _GAME_TOPIC]],
        description="Each topic's words. One with spaces is a phrase.",
    )
    text: str | None = None
    """The content of a topic file, instead of `topics`."""


class ScoreRequest(_ReviewOptions, TopicSource):
    pass


class NamedModel(TopicSource):
    """One model's topics. Its own `topics_format` and `topics_column` override those of the request."""

    name: str = Field(min_length=1, max_length=300)
    """The model's name in the response."""


class CompareRequest(_ReviewOptions):
    models: list[NamedModel] = Field(
        fail_fast=True,
        examples=[
            [{"name": "lda", "topics": [_RIVER_TOPIC, _GAME_TOPIC]}, {"name": "nmf", "text": "river team\ngame lake"}]
        ],
        description="The models to compare.",
    )


class ExplainRequest(ScoringOptions):
    words: WordList = Field(examples=[[*_RIVER_TOPIC, "coach"]])
    """The topic. A word with spaces is a phrase."""
    measure: str = Field("c_v", examples=["npmi"], description=f"One of {', '.join(NAMED_MEASURES)}.")
    suggest: bool = False
    """Also look for replacements for the weakest word. This takes longer."""


class DiagnoseRequest(TopicOptions, TopicSource):
    measure: str = "c_r"
    """The named measure of the score and the percentile."""


class PassagesRequest(LookupOptions):
    words: WordList = Field(examples=[_RIVER_TOPIC])
    """The topic. A word with spaces is a phrase."""
    top: int = Field(5, ge=1, le=50)
    """The number of passages."""
    window: int = Field(PASSAGE_WINDOW, ge=1, le=500)
    """The length of a passage in tokens."""


class GroupsRequest(BatchOptions, TopicSource):
    """The fields mean what they do in `Index.score_by_group`."""

    group_by: str = Field(examples=["year"])
    """The metadata field whose values are the groups."""
    bin_width: Annotated[str, Field(max_length=50)] | float | None = None
    """Group a number or a date by bins of this width, such as `10` or `decade`."""
    bin_edges: list[Annotated[str, Field(max_length=50)] | float] = Field([], fail_fast=True, max_length=200)
    """Group a number or a date by bins that start at these values."""
    whole_groups: bool = False
    """Score whole groups instead of samples of equal size."""
    sample_tokens: int | None = Field(None, ge=1, lt=2**53)
    """The size of each sample."""
    sample_count: int | None = Field(None, ge=2, le=100)
    """The number of samples from each group."""
    seed: int = Field(0, ge=0, lt=2**53)
    """The seed of the samples."""


class ReplaceRequest(_FormatOptions):
    text: str = Field(examples=["river lake vally\ngame team coach"])
    """The content of a topic file."""
    topic: int = Field(ge=0, examples=[0])
    """The topic's zero-based index in the file."""
    old: str = Field(examples=["vally"])
    """The word to replace."""
    new: str = Field(min_length=1, examples=["valley"])
    """The replacement word or phrase."""


class Review(_Schema):
    """An assessment of a topic. It does not depend on the request's measures or compatibility mode."""

    c_r: NullableFloat
    """The score of the topic's distinct words, which determines the verdict."""
    verdict: str | None
    """One of the verdicts of /api/guide, or null if there is no score."""
    misspelt: dict[str, str]
    """Unknown and rare words, each with a more likely spelling."""


class ScoredTopic(_Schema):
    """One topic's result."""

    id: str
    """The topic's name in its file, or else its index."""
    words: list[str]
    """The words that were scored."""
    scores: dict[str, NullableFloat]
    """The score under each measure, with null for NaN."""
    marks: dict[str, str]
    """By measure, `<` if the minimum count changed the score, and `?` if an unknown word did."""
    unknown: list[str]
    """The words that are not in the index."""
    stop_words: list[str]
    """The words that the index excludes as stop words."""
    pairs: int
    """How many pairs of words the topic has."""
    below_minimum: dict[str, int]
    """By measure, how many pairs are under the minimum count."""
    review: Review | None = None
    """Only if the request asks for it."""


class _Provenance(_Schema):
    notes: list[str]
    """Warnings about the result, such as why a score is NaN."""
    index: str
    """The path of the index."""
    index_fingerprint: str
    """A hash that identifies the index and its copies."""
    index_sources: str | None
    """The inputs that the index was built from, if it records them."""
    index_documents: int
    """The number of documents in the index that match `where`."""
    where: str | None = None
    """The conditions that selected the documents, if there are any."""
    index_tokens: int | None
    """The number of tokens in the index, if it has document lengths."""
    compat: str
    """The compatibility mode."""
    min_topic_length: int
    """The number of words in the shortest scored topic."""
    max_topic_length: int
    """The number of words in the longest scored topic."""
    measures: dict[str, dict[str, object]]
    """All settings of each measure."""


class _ReviewedProvenance(_Provenance):
    caution: str | None = None
    """With `review`, a warning if the verdicts are unreliable on the selected documents."""


class _ScoredTopics(_Schema):
    topics: list[ScoredTopic]
    """The topics, in the order given."""
    mean: dict[str, NullableFloat]
    """By measure, the mean of the scores that are not NaN."""
    read_as: str
    """The format and the columns that `text` was read as."""


class ScoreResponse(_ReviewedProvenance, _ScoredTopics):
    pass


class ComparedModel(_ScoredTopics):
    """One model's result."""

    name: str
    """The name that the request gave it."""
    interval: dict[str, list[NullableFloat]]
    """By measure, the mean's 95% bootstrap interval over topics."""
    diversity: NullableFloat
    """The fraction of the model's words that are distinct."""
    coverage: NullableFloat
    """The fraction of the model's words that are in the index."""


class Lead(_Schema):
    """The model with the highest mean under one measure."""

    model: str
    """The model's name."""
    caveat: str | None
    """Why it is not clearly better than the others, or null if it is."""
    runner_up: str
    """The name of the model with the second highest mean."""
    difference: float
    """The leader's mean minus the runner-up's."""
    interval: list[NullableFloat]
    """The 95% bootstrap interval of that difference."""


class CompareResponse(_ReviewedProvenance):
    models: list[ComparedModel]
    """The models, in the order given."""
    leads: dict[str, Lead]
    """By measure, the leading model. A tied measure has no entry."""


class Replacement(_Schema):
    """A replacement for the weakest word."""

    word: str
    """The word."""
    score: NullableFloat
    """The topic's score with it."""


class ExplainResponse(_Provenance):
    words: list[str]
    """The words that were scored. The lists below follow their order."""
    measure: str
    """The measure's name."""
    score: NullableFloat
    """The topic's score, with null for NaN."""
    weakest: str | None
    """An unknown word, or else the one whose removal gives the best score."""
    weakest_place: int | None
    """That word's zero-based index."""
    score_without_weakest: NullableFloat
    """The topic's score without that word."""
    without: list[NullableFloat]
    """The topic's score without each word."""
    documents: list[int]
    """Each word's document frequency."""
    counts: list[list[int]]
    """The co-occurrence count of each pair of words, in the measure's count model."""
    total: int
    """The number of documents or windows, by which the counts are divided."""
    pair_values: list[list[NullableFloat]]
    """How strongly the column's word confirms the row's."""
    caption: str
    """What those values are, and how the measure uses them."""
    headline: str
    """The score and its main cause, in a few sentences."""
    remarks: list[str]
    """The remarks on each word, such as `unknown`."""
    dominated_by_minimum: bool
    """Whether the minimum count affects the score more than the weakest word does."""
    under_minimum: list[list[bool]]
    """Where a count is under the minimum, and so is taken as 0."""
    unknown: list[str]
    """The words that are not in the index."""
    close_terms: dict[str, list[str]]
    """For unknown and rare words, more likely spellings."""
    suggestions: list[Replacement] | None = None
    """With `suggest`, the best replacements first."""


class DiagnoseResponse(_Provenance):
    topics: list[dict[str, object]]
    """Each topic's `score`, `percentile`, `random_median`, `verdict`, `themes`, `nearest` topic and `is_duplicate`."""
    random_topic_count: int
    """The number of random topics with which each topic is compared."""


class PassagesResponse(_Schema):
    passages: list[dict[str, object]]
    """Each passage's `document`, `id`, `metadata`, `words` and `text`, best first. `parts` is the text for display:
    plain and highlighted strings in turn. If the server does not publish metadata, `id` and `metadata` are empty."""
    words: list[str]
    """The words that were searched for."""
    notes: list[str]
    """Warnings about the result."""


class GroupsResponse(_Provenance):
    topics: list[dict[str, object]]
    """Each topic's `id` and `words`, and by measure and group its `scores`, their `spread` and their `marks`."""
    mean: dict[str, object]
    """The same statistics for the mean of the topics."""
    groups: list[dict[str, object]]
    """Each scored group's `name`, `documents` and `tokens`."""
    skipped: list[dict[str, object]]
    """The groups that are too small to judge."""
    footer: list[str]
    """The sentences that `palmetto score --group-by` prints under its table."""


class FieldsResponse(_Schema):
    fields: dict[str, str]
    """For each metadata field, its range or its first values, or else why it cannot be used."""


class TextResponse(_Schema):
    text: str
    """The content of the topic file."""


class GuideResponse(_Schema):
    measures: dict[str, dict[str, str]]
    """For each measure: `what` it is, its `range` and `use`."""
    verdict_measure: str
    """The measure that determines the verdicts."""
    bands: list[dict[str, object]]
    """Each `verdict`, the `least` c_r for it, and its `meaning`."""
    caution: str | None
    """A warning if the verdicts are unreliable on this index."""
    conventions: dict[str, dict[str, object]] = Field(
        description="For each value of `compat`: the `tool`, the `measures` that it offers here, its `defaults`, "
        "whether it `has_minimum`, and how it treats `unknown_words`."
    )


class HealthResponse(_Schema):
    status: str
    """`ok`. If the index has changed on disk, the response has status 503 instead."""
    index: str
    """The path of the index."""
    fingerprint: str
    """A hash that identifies the index and its copies."""
    documents: int
    """The number of documents."""
    compat: str
    """The default compatibility mode of the JSON routes."""
    palmettopy: str
    """The version of this server."""
    measures: list[str]
    """The default measures."""
    topics_formats: list[str]
    """The values of `topics_format`."""
    limits: dict[str, int]
    """The maximum number of `words` in a topic, `topics`, `models` and `body_bytes`."""
    fields: list[str]
    """The names of the metadata fields, if the server publishes metadata."""
    has_text: bool
    """Whether the index stores text."""
    publishes_text: bool
    """Whether clients may use /api/passages."""


class ErrorResponse(_Schema):
    """The response to invalid input, with a 4xx status, and when the index is unusable, with status 503."""

    detail: str
    """The cause of the error, and how to fix it."""
