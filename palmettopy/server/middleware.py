"""Validation of the Host header and of the body size, before routing."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .responses import is_json_route, make_error_response
from .service import MAX_BODY_BYTES, MAX_FORM_BYTES

_PORT_SUFFIX = re.compile(r":\d*$")
# No web site can own these: `localhost`, an IPv4 or IPv6 literal, or an empty Host header.
_TRUSTED_HOST = re.compile(r"localhost|[0-9.]*|\[[0-9a-f:.]+\]")


@dataclass
class RequestGuard:
    """ASGI middleware that rejects oversized bodies, and host names that are not in `allowed_hosts`.

    The host check prevents DNS rebinding, where a web site resolves its own name to 127.0.0.1 to read a loopback
    server through a visitor's browser. `allowed_hosts` is in lower case; None disables the check.
    """

    app: ASGIApp
    allowed_hosts: Collection[str] | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Drop redundant slashes instead of redirecting, because curl does not follow redirects by default.
        scope["path"] = "/" + "/".join(filter(None, scope["path"].split("/")))
        headers = Headers(scope=scope)
        host = _PORT_SUFFIX.sub("", headers.get("host", "")).lower()
        if not (self.allowed_hosts is None or host in self.allowed_hosts or _TRUSTED_HOST.fullmatch(host)):
            message = f"The host name {host!r} is not allowed. Use localhost, or start the server with --allow-host."
            return await make_error_response(scope, 403, message)(scope, receive, send)
        max_bytes = MAX_BODY_BYTES if is_json_route(scope) else MAX_FORM_BYTES
        received_bytes = 0

        async def receive_with_limit() -> Message:
            nonlocal received_bytes
            if int(headers.get("content-length", 0)) <= max_bytes:
                event = await receive()
                received_bytes += len(event.get("body", b""))
                if received_bytes <= max_bytes:
                    return event
            raise HTTPException(
                413,
                f"The topics take more than {max_bytes / 1e6:g} MB, which is this server's limit. "
                "Score fewer at a time, or use `palmetto score`.",
            )

        return await self.app(scope, receive_with_limit, send)
