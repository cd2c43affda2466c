"""The JSON routes. An endpoint's docstring is its description at /docs.

A verdict is a label for a topic's score, and a band is the range of scores that has one verdict. A review is a topic's
verdict and spelling corrections. A compatibility mode selects whose scores to reproduce.
"""

import asyncio
from collections.abc import Callable
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from index_builder.errors import InputError

from .. import __version__
from ..coherence.compat_modes import COMPAT_MODES
from ..coherence.guide import BANDS, DESCRIPTIONS, VERDICT_MEASURE
from ..coherence.named_measures import get_canonical_name
from ..evaluation.verdicts import get_verdict_warning
from ..topics import FORMATS
from . import schemas
from .analysis_routes import add_analysis_routes
from .editing import decode_topic_file, replace_topic_word
from .parameters import MAX_TEXT_WORDS, check_limit, get_measures, get_options, read_models
from .queues import await_while_connected
from .responses import CSV_RESPONSE, make_json_response
from .review import add_reviews
from .service import LARGE_BODY_BYTES, MAX_BODY_BYTES, MAX_MODELS, MAX_TOPICS, Service

_BINARY_BODY: Any = {"requestBody": {"content": {"application/octet-stream": {}}}}


class _CancellableRoute(APIRoute):
    """A route that is cancelled when its client disconnects, and that handles one large body at a time.

    FastAPI parses bodies on the event loop, so several large ones at once would block all other requests.
    """

    _large_body_lock = asyncio.Lock()

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle_request = super().get_route_handler()

        async def handle_exclusively(request: Request) -> Response:
            async with self._large_body_lock:
                return await handle_request(request)

        async def handle_while_connected(request: Request) -> Response:
            handler = handle_exclusively if len(await request.body()) > LARGE_BODY_BYTES else handle_request
            return await await_while_connected(request, handler(request))

        return handle_while_connected


def create_json_router(service: Service) -> APIRouter:
    """Create the JSON routes of `service`."""
    router = APIRouter(
        route_class=_CancellableRoute,
        responses={"4XX": {"model": schemas.ErrorResponse, "description": "Invalid input, or a limit was exceeded"}},
    )

    async def run_queued(request: Request, job: Callable[[], Response], is_filtered: bool = False) -> Response:
        return await service.select_queue(await request.body(), is_filtered).run(job)

    @router.post("/api/score", response_model=schemas.ScoreResponse, responses=CSV_RESPONSE)
    async def score_topics(
        body: schemas.ScoreRequest, request: Request, format: Literal["json", "csv"] = "json"
    ) -> Response:
        """Score many topics with many measures.

        The response is the output of `palmetto score --format json`, or with `?format=csv` of `--format csv`.
        """

        def run_job() -> Response:
            (topics,) = read_models(service, body, {"topics": body}).values()
            options = get_options(service, body)
            index = service.filter_index(body.where)
            scores = index.score(topics, get_measures(service, body), **options)
            if format == "csv":
                return Response(scores.records().to_csv(), media_type="text/csv")
            result = scores.to_dict()
            if body.review:
                add_reviews(index, topics, result["topics"], options)
                result["caution"] = get_verdict_warning(index.store)
            return make_json_response(result)

        return await run_queued(request, run_job, bool(body.where))

    @router.post("/api/compare", response_model=schemas.CompareResponse, responses=CSV_RESPONSE)
    async def compare_models(
        body: schemas.CompareRequest, request: Request, format: Literal["json", "csv", "topics-csv"] = "json"
    ) -> Response:
        """Score and summarize several models.

        The response is `index.compare(...).to_dict()`. With `?format=csv` it is a CSV file with a row for each model,
        and with `?format=topics-csv` one with a row for each topic.
        """
        check_limit(len(body.models), MAX_MODELS, "models")
        sources: dict[str, schemas.TopicSource] = {model.name: model for model in body.models}
        if len(sources) < len(body.models):
            raise InputError("Two models have the same name. Give each a unique name.")

        def run_job() -> Response:
            models = read_models(service, body, sources)
            options = get_options(service, body)
            index = service.filter_index(body.where)
            comparison = index.compare(models, get_measures(service, body), **options)
            if format != "json":
                table = comparison.records() if format == "csv" else comparison.topic_records()
                return Response(table.to_csv(), media_type="text/csv")
            result = comparison.to_dict()
            if body.review:
                for model in result["models"]:
                    add_reviews(index, models[model["name"]], model["topics"], options)
                result["caution"] = get_verdict_warning(index.store)
            return make_json_response(result)

        return await run_queued(request, run_job, bool(body.where))

    @router.post("/api/explain", response_model=schemas.ExplainResponse)
    async def explain_topic(body: schemas.ExplainRequest, request: Request) -> Response:
        """Explain the score of one topic.

        The response is `index.explain(..., passage=False).to_dict()`, with the sentences of `palmetto explain`.
        """
        service.check_topic_length(body.words)

        def run_job() -> Response:
            options = get_options(service, body)
            index = service.filter_index(body.where)
            measure = get_canonical_name(body.measure)
            # Stored text is served only by /api/passages, which checks that it is published.
            explanation = index.explain(body.words, measure, suggest=body.suggest, passage=False, **options)
            descriptions = {
                "headline": explanation.describe_score(),
                "caption": explanation.describe_pairs(),
                "remarks": list(map(explanation.describe_word, range(len(explanation.words)))),
                "dominated_by_minimum": explanation.is_dominated_by_minimum,
            }
            return make_json_response(explanation.to_dict() | descriptions)

        if body.suggest:
            # The search for replacement words reads much of the index, however small the request is.
            return await service.suggestion_queue.run(run_job)
        return await run_queued(request, run_job, bool(body.where))

    add_analysis_routes(router, service)

    @router.post("/api/replace", response_model=schemas.TextResponse)
    async def replace_word(body: schemas.ReplaceRequest, request: Request) -> Response:
        """Replace one word of one topic in a topic file.

        The file keeps its format if that can represent the new word. Plain lines cannot represent a phrase.
        If the new word occurs later in the topic, the two words are swapped.
        """

        def run_job() -> Response:
            check_limit(len(body.text.split()), MAX_TEXT_WORDS, "words")
            text = replace_topic_word(body.text, body.parse_text, body.topic, body.old, body.new)
            return make_json_response({"text": text})

        return await run_queued(request, run_job)

    @router.post("/api/text", response_model=schemas.TextResponse, openapi_extra=_BINARY_BODY)
    async def decode_file(request: Request) -> Response:
        """Convert a topic file to the `text` that the other routes take.

        The body is the file itself: UTF-8 text, text with a byte order mark, or a workbook, which becomes CSV.
        """
        content = await request.body()
        return await run_queued(request, lambda: make_json_response({"text": decode_topic_file(content)}))

    @router.get("/api/guide", response_model=schemas.GuideResponse)
    async def get_guide() -> object:
        """Describe the measures, the verdicts and the compatibility modes."""
        index = service.index
        available_measures = DESCRIPTIONS if index.store.has_positions else ["umass"]
        return {
            "measures": {name: description._asdict() for name, description in DESCRIPTIONS.items()},
            "verdict_measure": VERDICT_MEASURE,
            "bands": [band._asdict() for band in BANDS],
            "caution": get_verdict_warning(index.store),
            "conventions": {
                name: {
                    "tool": mode.tool,
                    "measures": [
                        measure
                        for measure in available_measures
                        if not mode.supported_measures or measure in mode.supported_measures
                    ],
                    "defaults": service.get_default_measures(mode),
                    "has_minimum": mode.minimum != "none",
                    "unknown_words": "are dropped" if mode.drops_unknown_words else "count as 0",
                }
                for name, mode in COMPAT_MODES.items()
            },
        }

    @router.head("/health", include_in_schema=False)
    @router.get("/health", response_model=schemas.HealthResponse)
    async def get_health() -> Response:
        """Report the server's index, defaults and limits."""
        index = service.index
        limits = {"words": service.max_words, "topics": MAX_TOPICS, "models": MAX_MODELS, "body_bytes": MAX_BODY_BYTES}
        return make_json_response(
            {
                "status": "ok",
                "index": str(index.path),
                "fingerprint": index.get_store().fingerprint,
                "documents": index.documents,
                "compat": service.default_mode.name,
                "palmettopy": __version__,
                "measures": service.get_default_measures(service.default_mode),
                "topics_formats": list(FORMATS),
                "limits": limits,
                "fields": service.documents.field_names if service.publishes("metadata") else [],
                "has_text": service.documents.has_text,
                "publishes_text": service.publishes("text"),
            }
        )

    return router
