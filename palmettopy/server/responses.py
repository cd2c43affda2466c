"""JSON responses and error responses."""

import json
from typing import Any

from starlette.responses import Response
from starlette.types import Scope

# The OpenAPI description of a route that can also respond with CSV.
CSV_RESPONSE: Any = {200: {"content": {"text/csv": {}}}}
_encode = json.JSONEncoder(allow_nan=False).encode


def make_json_response(data: dict[str, Any], status: int = 200) -> Response:
    """Encode `data` as ASCII JSON. UTF-8 cannot encode the lone surrogates that a JSON request may contain."""
    return Response(_encode_incrementally(data), status, media_type="application/json")


def _encode_incrementally(data: dict[str, Any]) -> str:
    """Encode one model or topic for each encoder call, because a call holds the GIL until it returns."""
    for list_key in ("models", "topics"):
        if list_key in data:
            items = ", ".join(map(_encode_incrementally, data[list_key]))
            other_fields = _encode({key: value for key, value in data.items() if key != list_key})
            return f'{{"{list_key}": [{items}], {other_fields[1:]}'
    return _encode(data)


def make_error_response(scope: Scope, status: int, message: str) -> Response:
    """Return `message` as JSON on the JSON routes, and as plain text on Palmetto's routes."""
    if is_json_route(scope):
        return make_json_response({"detail": message}, status)
    return Response(f"{message}\n", status, {"X-Content-Type-Options": "nosniff"}, "text/plain")


def is_json_route(scope: Scope) -> bool:
    return scope["path"].startswith(("/api/", "/health"))
