"""HTTP. Only the method and the address are looked at, and a request that fails moves no data."""

from __future__ import annotations

from .files import note_dataset, of_address
from .patching import Call, after, awaited

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KINDS = {
    **dict.fromkeys(["GET", "HEAD", "OPTIONS"], "read"),
    **dict.fromkeys(["POST", "PUT", "PATCH", "DELETE"], "write"),
}


def _answered(method: str, url: object, status: int | None) -> None:
    if method.upper() in KINDS and str(url).lower().startswith("http") and (status or 0) < 400:
        note_dataset(KINDS[method.upper()], of_address(str(url)))


def _of_urllib(call: Call) -> None:
    request = call.given(1, "fullurl")
    if isinstance(request, str):
        _answered("GET" if call.given(2, "data") is None else "POST", request, getattr(call.result, "status", None))
    else:
        _answered(request.get_method(), request.full_url, getattr(call.result, "status", None))


def _of_response(call: Call) -> None:
    """That of requests or of httpx, with those that redirected to it."""
    for response in [*call.result.history, call.result]:
        _answered(response.request.method, response.request.url, call.result.status_code)


def _of_aiohttp(call: Call) -> None:
    for response in [*call.result.history, call.result]:
        _answered(response.method, response.url, call.result.status)


def patch_httpx(httpx: Any) -> None:
    after(httpx.Client, "send", _of_response)
    after(httpx.AsyncClient, "send", _of_response, awaited)


def patch_urllib(request: Any) -> None:
    after(request.OpenerDirector, "open", _of_urllib)


def patch_requests(requests: Any) -> None:
    after(requests.Session, "send", _of_response)


def patch_aiohttp(aiohttp: Any) -> None:
    after(aiohttp.ClientSession, "_request", _of_aiohttp, awaited)
