"""The three HTTP endpoints that run a model."""

import asyncio
import re

from pbconform.kserve.http import generate as http_generate
from pbconform.kserve.http import messages as http_messages
from pbconform.kserve.http.exchange import JSON, Exchange
from pbconform.kserve.inference import Inbox, Order, first_response, forwarded, only_response
from pbconform.kserve.service import Service
from pbconform.kserve.settings import HEADER_LENGTH
from pbconform.kserve.status import invalid
from pbconform.protocol.errors import StatusError

_NOT_ONE = (
    "generate expects model to produce exactly 1 response, "
    "use generate stream for model that generates various number of responses"
)


async def infer(service: Service, exchange: Exchange, name: str, version: str) -> None:
    model = service.find(name, version)
    if model.decoupled:
        text = "HTTP end point doesn't support models with decoupled transaction policy"
        raise StatusError("UNSUPPORTED", text)
    body = await exchange.decompressed_body()
    length = exchange.headers.get(HEADER_LENGTH, str(len(body)))
    if not re.match("[-+]?[0-9]", length):
        raise invalid(f"Unable to parse Inference-Header-Content-Length, got: {length}")
    if not (re.fullmatch("[0-9]{1,19}", length) and int(length) <= len(body)):
        text = f"inference header size should be in range (0, {len(body)}), got: {length}"
        raise invalid(text)
    order = http_messages.read_request(service, model, body, int(length), exchange.limit)
    if pattern := service.settings.http_forwarded:
        order.request.verbatim = forwarded(pattern, exchange.spelt_headers())
    result = await only_response(service, order)
    header, *data = http_messages.write_response(service, order, result)
    if data:
        kind, headers = "application/octet-stream", {HEADER_LENGTH: str(len(header))}
        await exchange.answer_compressed(b"".join([header, *data]), kind, headers)
    else:
        await exchange.answer_compressed(header, JSON, {})


async def generate(service: Service, exchange: Exchange, name: str, version: str) -> None:
    order = await _generate_order(service, exchange, name, version)
    first, count = await first_response(service, order)
    status, body = http_generate.write_response(service, order, first) if first else (200, b"")
    if count == 1:
        await exchange.answer(status, body)
    else:
        await exchange.answer_json({"error": _NOT_ONE}, status)


async def generate_stream(service: Service, exchange: Exchange, name: str, version: str) -> None:
    order = await _generate_order(service, exchange, name, version)
    with Inbox(service) as inbox:
        inbox.submit(order)
        # As on Triton, a client that has gone is noticed only at the next response.
        hung_up = asyncio.ensure_future(exchange.hung_up())
        try:
            while not (inbox.is_idle or hung_up.done()):
                answers = [
                    http_generate.write_response(service, order, result)
                    for _, result, _ in await inbox.take()
                    if result
                ]
                if not exchange.has_begun:
                    status = answers[0][0] if answers else 200
                    await exchange.begin(status, "text/event-stream; charset=utf-8")
                events = b"".join(b"data: %s\n\n" % data for _, data in answers)
                await exchange.write(events, last=inbox.is_idle)
        finally:
            hung_up.cancel()
            inbox.cancel()


async def _generate_order(service: Service, exchange: Exchange, name: str, version: str) -> Order:
    model = service.find(name, version)
    if exchange.encoding != "identity":
        raise invalid("Unsupported content-encoding, only 'identity' is supported.")
    return http_generate.read_request(model, await exchange.json(), exchange.limit)
