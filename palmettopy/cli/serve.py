"""`palmetto serve`: the web service and its page."""

from typing import Any

import click

import palmettopy
from index_builder.errors import import_extra
from index_builder.utils.remote_path import RemotePath

from ..coherence.compat_modes import LATEST_RELEASE, RELEASES
from ..counting.count_models import MAX_WORDS
from . import options
from .output import print_stderr


@click.command("serve")
@click.argument("index")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on; 0.0.0.0 is all.")
@click.option("--port", type=click.IntRange(0, 65535), default=7777, show_default=True, help="0 selects a free port.")
@options.compat
@click.option(
    "--max-words", type=click.IntRange(1, MAX_WORDS), default=100, show_default=True, help="The maximum topic length."
)
@click.option(
    "--allow-host",
    "host_names",
    metavar="NAME",
    multiple=True,
    help="On a loopback address, also accept this host name, such as a reverse proxy's.",
)
@click.option(
    "--publish",
    "publication",
    type=click.Choice(["none", "metadata", "text", "all"]),
    help="Which stored data clients may read: metadata (ids, filters and groups), text (passages), or both.  "
    "[default: all on a loopback address without --allow-host, otherwise none]",
)
def command(
    index: str, host: str, port: int, compat: str | None, max_words: int, host_names: tuple[str, ...], publication: Any
) -> None:
    """Serve Palmetto's web service, a JSON API and a page."""
    for module in ("fastapi", "fastapi_offline", "uvicorn", "httptools"):
        import_extra(module, "serve")
    from index_builder.jit import load_kernels

    from ..server.listener import bind_socket, run_server
    from ..server.service import Service, get_default_publication

    reference = palmettopy.open_index(index)

    def announce_url(url: str) -> None:
        documents = service.documents
        if publication is None and service.publication == "none" and (documents.has_text or documents.field_names):
            print_stderr("Other machines may reach this server, so it withholds stored text and metadata (--publish).")
        # `mode` is the compatibility mode of `--compat`, or else the index's default. RELEASES has the modes of Java
        # Palmetto's releases. The routes that imitate Java's service use only those, so they can differ from `mode`.
        if compat is None and mode.name not in RELEASES:
            print_stderr(f"Palmetto's own routes, such as /service/cv, give Java Palmetto {LATEST_RELEASE}'s numbers.")
        elif mode.name not in RELEASES:
            print_stderr("Palmetto's own routes, such as /service/cv, accept only requests that name a Java release.")
        print_stderr(f"The page and the JSON routes give {mode.tool}'s numbers at {url} (Ctrl+C stops it).")

    with bind_socket(host, port) as listener:
        default_publication = get_default_publication(listener.getsockname()[0], host_names)
        service = Service(reference, compat, max_words, publication or default_publication)
        mode = service.default_mode
        # Verifying a remote index would download it. Its pages are verified as they arrive.
        if not isinstance(service.index.path, RemotePath):
            print_stderr(f"Checking {service.index.path} ({service.index.documents:,} documents).")
            service.index.verify()
        # Warm up, so that the first request does not wait for imports or compilation.
        service.index.score([["warm", "up"]], service.get_default_measures(mode), compat=compat, warn=False)
        service.index.documents_with("warm")
        load_kernels()
        run_server(service, listener, [host, *host_names], announce_url)
