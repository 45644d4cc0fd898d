"""The HTTP service and the Prometheus page, each on a uvicorn server of its own.

The application is a bare ASGI function. Triton's routes are regular expressions over the undecoded
path, which the routers of web frameworks do not match in the same way.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from typing import Any

import psutil
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from pbconform.host.metrics import sample_line
from pbconform.kserve.http.exchange import CHUNKS, SPELT_HEADERS, Exchange, InputLimit
from pbconform.kserve.http.routes import Routes
from pbconform.kserve.service import Service
from pbconform.kserve.settings import Address, show_address
from pbconform.kserve.status import HTTP_STATUS, HttpError
from pbconform.protocol.errors import StatusError, TargetError

# Triton never closes an idle connection, so its clients do not expect that.
_KEEP_ALIVE_SECONDS = 365 * 86400


class _Protocol(HttpToolsProtocol):
    """Adds to the scope what ASGI hides: how the headers were spelt, and the number of chunks."""

    def on_header(self, name: bytes, value: bytes) -> None:
        scope: Any = self.scope
        scope.setdefault(SPELT_HEADERS, []).append((name, value))
        super().on_header(name, value)

    def on_chunk_header(self) -> None:
        scope: Any = self.scope
        scope[CHUNKS] = scope.get(CHUNKS, 0) + 1


class HttpFront:
    def __init__(self, service: Service, address: Address, is_metrics: bool) -> None:
        self._service = service
        self._limit = InputLimit(service.settings.max_http_input)
        try:
            family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
            self._socket = socket.create_server(address, family=family)
        except OSError as error:
            raise TargetError(
                f"failed to start {'Metrics' if is_metrics else 'HTTP'} service: "
                f"cannot listen on {show_address(address)}: {error.strerror}"
            ) from None
        self.address: Address = self._socket.getsockname()[:2]
        self._dispatch: Callable[[Exchange], Awaitable[None]] = (
            self._metrics if is_metrics else Routes(service, self.address[0]).dispatch
        )
        self._server = uvicorn.Server(
            uvicorn.Config(
                self._handle,
                interface="asgi3",
                http=_Protocol,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                date_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            )
        )

    async def start(self) -> None:
        self._serving = asyncio.ensure_future(self._server.serve([self._socket]))

    def stop_listening(self) -> None:
        """Idle connections are closed. Requests in flight are still answered."""
        self._server.should_exit = True

    def open_calls(self) -> int:
        return len(self._server.server_state.tasks)

    async def stop(self, grace: float) -> None:
        self.stop_listening()
        await asyncio.wait([self._serving], timeout=grace)
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()
        await self._serving

    async def _handle(self, scope: Any, receive: Any, send: Any) -> None:
        exchange = Exchange(scope, receive, send, self._limit)
        try:
            await self._dispatch(exchange)
        except StatusError as error:
            status = error.status if isinstance(error, HttpError) else HTTP_STATUS[error.code]
            await exchange.fail(status, error.message)

    async def _metrics(self, exchange: Exchange) -> None:
        if exchange.method != "GET":
            raise HttpError(405, "Method Not Allowed")
        settings, page = self._service.settings, ""
        if exchange.path in ("/metrics", "/metrics/"):
            page = self._service.host.metrics(settings.latency_counters)
            page += _render_cpu_metrics() if settings.cpu_metrics else ""
        await exchange.answer(200, page.encode(), "text/plain; charset=utf-8")


def _render_cpu_metrics() -> str:
    """Renders the machine's gauges. The utilization is the mean since the page was last read."""
    memory = psutil.virtual_memory()
    gauges = (
        ("nv_cpu_utilization", "The busy share of all cores", psutil.cpu_percent() / 100),
        ("nv_cpu_memory_total_bytes", "The machine's memory", memory.total),
        ("nv_cpu_memory_used_bytes", "The part that is in use", memory.total - memory.available),
    )
    return "".join(
        f"# HELP {name} {meaning}\n# TYPE {name} gauge\n{sample_line(name, (), value)}\n"
        for name, meaning, value in gauges
    )
