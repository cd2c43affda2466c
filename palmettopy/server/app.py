"""The ASGI application: Palmetto's routes, the JSON routes, the page's static files and the error handler."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from index_builder.errors import BadIndexError, PalmettoError

from .. import __version__
from .json_routes import create_json_router
from .palmetto_routes import create_palmetto_routes
from .responses import make_error_response
from .service import Service

# The media types are explicit, because `mimetypes` reads them from the registry on Windows, where .js is often wrong.
_STATIC_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_STATIC_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-cache",
}


def create_app(service: Service) -> FastAPI:
    """Create the application that serves `service`."""
    # FastAPIOffline serves the scripts of /docs from the installed package instead of a CDN.
    app = FastAPIOffline(
        title="palmettopy",
        version=__version__,
        description="Topic coherence. Palmetto's own routes, such as `/service/cv?words=a+b`, are served too.",
        swagger_ui_parameters={"validatorUrl": None},
        redoc_url=None,
    )
    for error_type in (PalmettoError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(error_type, _handle_error)
    *prefixed_routes, catch_all_route = create_palmetto_routes(service)
    # Routes are matched in order, so the latency-critical ones go first.
    app.router.routes[:0] = prefixed_routes
    app.include_router(create_json_router(service))
    static_files = [path for path in Path(__file__).with_name("page").iterdir() if path.suffix in _STATIC_MEDIA_TYPES]
    app.router.routes += [*map(_create_static_route, static_files), catch_all_route]
    return app


def _create_static_route(path: Path) -> Route:
    async def send_file(request: Request) -> Response:
        return FileResponse(path, headers=_STATIC_HEADERS, media_type=_STATIC_MEDIA_TYPES[path.suffix])

    return Route("/" if path.name == "index.html" else f"/page/{path.name}", send_file)


async def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = make_error_response(request.scope, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        match error.errors()[0]:
            # `loc` starts with "body" or "query". The path of a field follows, unless the whole body is invalid.
            case {"loc": [_, str(), *_] as location, "msg": reason}:
                message = f"`{'.'.join(map(str, location[1:]))}`: {reason}."
            case details:
                message = f"{details['msg']}. Send application/json, as /docs describes."
        return make_error_response(request.scope, 422, message)
    return make_error_response(request.scope, 503 if isinstance(error, BadIndexError) else 400, str(error))
