"""Bind a socket, and run uvicorn on it until a signal stops it."""

import gc
import ipaddress
import signal
import socket
import sys
from collections.abc import Callable, Iterable

import uvicorn

from index_builder.errors import InputError

from .app import create_app
from .middleware import RequestGuard
from .service import Service

_KEEP_ALIVE_SECONDS = 75
_SHUTDOWN_TIMEOUT_SECONDS = 30
# A small request acquires the GIL dozens of times, and by default a busy thread holds it for 5 ms each time.
_GIL_SWITCH_SECONDS = 0.0002


def bind_socket(host: str, port: int) -> socket.socket:
    """Bind without listening, so that a port conflict is reported before the slow start-up and no client connects."""
    try:
        # asyncio sets TCP_NODELAY only on a socket that was created with an explicit protocol.
        family, socket_type, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, socket_type, protocol)
        # SO_REUSEADDR lets a restarted server rebind at once, but on Windows it lets two servers share a port.
        # Only Windows has SO_EXCLUSIVEADDRUSE, which forbids that.
        listener.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --host or --port.") from None
    return listener


def run_server(
    service: Service, listener: socket.socket, host_names: Iterable[str], on_ready: Callable[[str], None]
) -> None:
    """Call `on_ready` with the URL, then serve until SIGINT or SIGTERM, and finish the requests in progress.

    On a loopback address, the Host header must be `localhost`, an IP address or one of `host_names`.
    """
    address, port = listener.getsockname()[:2]
    allowed_hosts = set(map(str.lower, host_names)) if ipaddress.ip_address(address).is_loopback else None
    config = uvicorn.Config(
        RequestGuard(create_app(service), allowed_hosts),
        http="httptools",
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    config.load()
    server = uvicorn.Server(config)
    # uvicorn re-raises the signal after shutdown. Python's default handlers would then exit with a non-zero status.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, server.handle_exit)
    listener.listen(config.backlog)
    sys.setswitchinterval(_GIL_SWITCH_SECONDS)
    # A full garbage collection pauses every request, so exclude the imported libraries' objects from it.
    gc.freeze()
    on_ready(f"http://{f'[{address}]' if ':' in address else address}:{port}/")
    server.run([listener])
