"""The routes of Java Palmetto's web service. They are plain Starlette routes, which avoids FastAPI's overhead.

A request's operation is a measure's name, `DF` (each word's document ids) or `SHARED` (the joint document frequencies).
Its `release` is the version of Java Palmetto whose scores it gets.
"""

from collections import defaultdict
from collections.abc import AsyncIterator
from functools import partial
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from index_builder.errors import InputError

from ..coherence.compat_modes import resolve_java_release
from ..coherence.named_measures import get_canonical_name
from ..compat.service_protocol import (
    COMPAT_HEADER,
    DF,
    DOCUMENTS_HEADER,
    FINGERPRINT_HEADER,
    MEDIA_TYPES,
    SHARED,
    compute_reply,
    split_words,
)
from .batching import ScoreBatcher
from .queues import await_while_connected
from .schemas import ScoreRequest
from .service import Service

_PREFIXES = ("/service", "/palmetto-webapp/service", "")
_FORM_MEDIA_TYPE = "application/x-www-form-urlencoded"
_MAX_PARAMETERS = 2000
# A `df` response is computed in chunks of words that can have this many document ids, but of at least one word.
_DF_CHUNK_IDS = 250_000
# Unknown parameters are ignored, as in Java. These are rejected, because their sender expects them to take effect.
_JSON_ONLY_PARAMETERS = ScoreRequest.model_fields.keys() - {"compat"}


def create_palmetto_routes(service: Service) -> list[Route]:
    """Return one route for each URL prefix. The last has no prefix, and so matches any one-segment path."""
    batcher = ScoreBatcher(service.index, service.single_topic_queue)
    df_chunk_size = max(1, _DF_CHUNK_IDS // max(1, service.index.documents))

    async def compute_chunk(operation: str, words: list[str], release: str) -> bytes:
        return await service.single_topic_queue.run(partial(compute_reply, service.index, operation, words, release))

    async def stream_document_ids(first_chunk: bytes, words: list[str], release: str) -> AsyncIterator[bytes]:
        """Compute each chunk after the previous one was sent, so a client that does not read holds little memory."""
        yield first_chunk
        for start in range(df_chunk_size, len(words), df_chunk_size):
            yield await compute_chunk(DF, words[start : start + df_chunk_size], release)

    async def handle_request(request: Request) -> Response:
        parameters = await _read_parameters(request)
        if unsupported := _JSON_ONLY_PARAMETERS.intersection(parameters):
            raise InputError(f"This route does not take {', '.join(sorted(unsupported))}. Send JSON to /api/score.")
        operation = _resolve_operation(request.path_params["name"], parameters)
        words = split_words(parameters.get("words", ""))
        service.check_topic_length(words)
        release = resolve_java_release(parameters.get("compat", service.compat))
        if operation in MEDIA_TYPES:
            pending = compute_chunk(operation, words[:df_chunk_size] if operation == DF else words, release)
        else:
            pending = batcher.score_topic(operation, words, release)
        content = await await_while_connected(request, pending)
        headers = {
            COMPAT_HEADER: release,
            DOCUMENTS_HEADER: str(service.index.documents),
            FINGERPRINT_HEADER: str(service.index.store.fingerprint),
        }
        if operation == DF and len(words) > df_chunk_size:
            return StreamingResponse(stream_document_ids(content, words, release), 200, headers, MEDIA_TYPES[DF])
        return Response(content, 200, headers, MEDIA_TYPES.get(operation, "text/plain"))

    return [Route(prefix + "/{name}", handle_request, methods=["GET", "POST"]) for prefix in _PREFIXES]


def _resolve_operation(route_name: str, parameters: dict[str, str]) -> str:
    """Return `DF`, `SHARED` or the canonical name of a measure."""
    if route_name.lower() == DF:
        return SHARED if SHARED in parameters else DF
    if route_name.lower() == "calculate":
        return get_canonical_name(parameters.get("coherence", ""))
    try:
        return get_canonical_name(route_name)
    except InputError as error:
        raise HTTPException(404, f"There is no such route. {error}") from None


async def _read_parameters(request: Request) -> dict[str, str]:
    """Merge the query string and the form body. Empty values are dropped, because some clients POST to `?words=`."""
    parameters = _parse_query(request.scope["query_string"])
    if request.method == "POST" and (body := await request.body()):
        if not request.headers.get("content-type", _FORM_MEDIA_TYPE).lower().startswith(_FORM_MEDIA_TYPE):
            raise HTTPException(415, f"Send the words as a form ({_FORM_MEDIA_TYPE}), or send JSON to /api/score.")
        for name, value in _parse_query(body).items():
            if parameters.setdefault(name, value) != value:
                raise InputError(f"The URL and the form give different values for {name!r}. Give only one.")
    return parameters


def _parse_query(query: bytes) -> dict[str, str]:
    """Join the values of a repeated parameter with spaces, because HTTP clients encode a list as `words=a&words=b`."""
    values_by_name = defaultdict(list)
    try:
        for name, value in parse_qsl(query.decode(), errors="strict", max_num_fields=_MAX_PARAMETERS):
            values_by_name[name].append(value)
    except UnicodeDecodeError:
        raise InputError("The parameters are not UTF-8. Encode the words as UTF-8, and write % as %25.") from None
    except ValueError:
        raise InputError(f"There are over {_MAX_PARAMETERS:,} parameters. Send one topic, as words=a+b+c.") from None
    return {name: " ".join(values) for name, values in values_by_name.items()}
