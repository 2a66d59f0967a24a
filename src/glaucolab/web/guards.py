"""Keeps other sites, which the same browser may have open, away from the images and the log."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glaucolab.tracking.servers import HOST

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; img-src 'self' data:; style-src 'self'; script-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # The browser's cache is on disk.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guards() -> list[Middleware]:
    """For the whole application."""
    # The check of the host keeps a page from reaching the server under a name of its own.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"], www_redirect=False)
    return [hosts, Middleware(_own_pages_only)]


def _own_pages_only(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = PlainTextResponse("Only the review's own pages may ask for this.", 403)
        await (app if _is_allowed(scope) else refusal)(scope, receive, send_with_headers)

    return guarded


def _is_allowed(scope: Scope) -> bool:
    """Another site may link to a page, and do nothing else."""
    headers = Headers(scope=scope)
    if scope.get("method") not in ("GET", "HEAD"):
        return headers.get("origin") == f"http://{headers['host']}"
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return not is_foreign or headers.get("sec-fetch-dest") == "document"
