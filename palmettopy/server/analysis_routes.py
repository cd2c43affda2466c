"""The JSON routes for diagnoses, passages, groups and metadata fields.

Their cost depends more on the index than on the size of the body, so they do not use the queues of the scoring routes.
"""

import dataclasses
import functools
from typing import Literal

from fastapi import APIRouter, Response

from index_builder.errors import InputError
from index_builder.stores.protocol import Store

from ..coherence.named_measures import get_canonical_name
from ..subsets.fields import read_field
from ..subsets.grouping import Grouping, group_documents
from . import schemas
from .parameters import check_limit, get_measures, get_options, read_models
from .responses import CSV_RESPONSE, make_json_response
from .service import Service

# A diagnosis scores 200 random topics for each topic, and a grouping scores each topic on each sample of each group.
_MAX_TOPICS = 1_000
_MAX_GROUPS = 200


def add_analysis_routes(router: APIRouter, service: Service) -> None:
    """Add the routes of `service` to `router`. An endpoint's docstring is its description at /docs."""

    @router.post("/api/diagnose", response_model=schemas.DiagnoseResponse)
    async def diagnose_topics(body: schemas.DiagnoseRequest) -> Response:
        """Find the weak, mixed and duplicate topics of one model.

        The response is the output of `palmetto diagnose --format json`.
        """

        def run_job() -> Response:
            (topics,) = read_models(service, body, {"topics": body}, _MAX_TOPICS).values()
            index = service.filter_index(body.where)
            diagnosis = index.diagnose_topics(
                topics, measure=get_canonical_name(body.measure), **get_options(service, body)
            )
            return make_json_response(diagnosis.to_dict())

        return await service.analysis_queue.run(run_job)

    @router.post("/api/passages", response_model=schemas.PassagesResponse)
    async def find_passages(body: schemas.PassagesRequest) -> Response:
        """Find the passages that contain the most of a topic's words.

        The response is the output of `palmetto passages --format json`, with each passage's `parts`. The status is
        403 if the server does not publish text.
        """
        # Even without stored text, the positions of the matches would let a client reconstruct a document.
        service.require_published("text")
        service.check_topic_length(body.words)

        def run_job() -> Response:
            passages = service.filter_index(body.where).find_passages(**body.model_dump(exclude={"where"}), warn=False)
            if not service.publishes("metadata"):
                passages[:] = [dataclasses.replace(passage, id=None, metadata={}) for passage in passages]
            result = passages.to_dict()
            for passage, record in zip(passages, result["passages"], strict=True):
                record["parts"] = passage.split_text()
            return make_json_response(result)

        return await service.suggestion_queue.run(run_job)

    @router.post("/api/groups", response_model=schemas.GroupsResponse, responses=CSV_RESPONSE)
    async def score_by_group(body: schemas.GroupsRequest, format: Literal["json", "csv"] = "json") -> Response:
        """Score topics on each group of documents.

        The response is the output of `palmetto score --group-by FIELD --format json` with a `footer`, or with
        `?format=csv` of `--format csv`. The status is 403 if the server does not publish metadata.
        """
        service.require_published("metadata")

        def run_job() -> Response:
            (topics,) = read_models(service, body, {"topics": body}, _MAX_TOPICS).values()
            index = service.filter_index(body.where)
            grouping = Grouping(body.group_by, body.bin_width, body.bin_edges)
            groups = group_documents(read_field(index.get_store(), body.group_by), grouping)
            check_limit(len(groups), _MAX_GROUPS, "groups", "Use larger groups (--bin-width) or a filter")
            settings = body.model_dump(
                include={"bin_width", "bin_edges", "whole_groups", "sample_tokens", "sample_count", "seed"}
            )
            scores = index.score_by_group(
                topics, body.group_by, get_measures(service, body), **settings, **get_options(service, body)
            )
            if format == "csv":
                return Response(scores.records().to_csv(), media_type="text/csv")
            return make_json_response(scores.to_dict() | {"footer": scores.footer()})

        return await service.group_queue.run(run_job)

    @functools.cache
    def describe_fields() -> dict[str, str]:
        return {name: _describe_field(service.index.get_store(), name) for name in service.documents.field_names}

    @router.get("/api/fields", response_model=schemas.FieldsResponse)
    async def list_fields() -> Response:
        """Describe the metadata fields. The status is 403 if the server does not publish metadata."""
        service.require_published("metadata")
        return make_json_response({"fields": await service.analysis_queue.run(describe_fields)})


def _describe_field(store: Store, name: str) -> str:
    try:
        return read_field(store, name).describe_values()
    except InputError as error:
        return str(error)
