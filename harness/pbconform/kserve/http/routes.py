"""Triton's HTTP routes, and the endpoints that run no model.

Unlike Triton, the routes also keep web pages from using a server on their reader's machine. A page
can POST to any address, although it cannot read the answer. If it points a host name of its own at
127.0.0.1, it can read the answer too. Since loading a model runs code, requests that change the
server are refused if they have a browser's headers, or name a foreign host on a loopback address.
"""

import base64
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import msgspec

from pbconform.host.core.log import FORMATS
from pbconform.kserve.http import json_values
from pbconform.kserve.http.exchange import TEXT, Exchange
from pbconform.kserve.http.generate import generate, generate_stream
from pbconform.kserve.http.infer import infer
from pbconform.kserve.http.json_values import expect, lenient
from pbconform.kserve.service import Service, refuse_log_file, refuse_repository_name
from pbconform.kserve.status import HttpError, invalid, unsupported
from pbconform.modelconfig import config_to_json
from pbconform.protocol.errors import StatusError

_MODEL = r"/v2/models/([^/]+)(?:/versions/([0-9]+))?"
_REPOSITORY = r"/v2/repository(?:/([^/]+))?"
_REGION = r"/v2/(system|cuda)sharedmemory(?:/region/([^/]+))?"
_KINDS = {"system": "system", "cuda": "CUDA"}

_Route = tuple[str, str, Callable[..., Awaitable[None]]]
"""The methods, the pattern of the path, and the handler, which takes the pattern's groups."""


class Routes:
    def __init__(self, service: Service, listening_on: str) -> None:
        self._service = service
        self._listening_on = listening_on
        changing_nothing: list[_Route] = [
            ("POST", _MODEL + "/infer", partial(infer, service)),
            ("POST", _MODEL + "/generate", partial(generate, service)),
            ("POST", _MODEL + "/generate_stream", partial(generate_stream, service)),
            ("POST", _REPOSITORY + "/index", self._index),
        ]
        others: list[_Route] = [
            ("GET", "/v2/health/(live|ready)", self._health),
            ("GET", "/v2", _as_json(service.metadata)),
            ("GET", "/v2/models/stats()()", _as_json(service.statistics)),
            ("GET", _MODEL, _as_json(service.model_metadata)),
            ("GET", _MODEL + "/ready", self._ready),
            ("GET", _MODEL + "/config", _as_json(self._config)),
            ("GET", _MODEL + "/stats", _as_json(service.statistics)),
            ("POST", _REPOSITORY + "/models/([^/]+)/load", self._load),
            ("POST", _REPOSITORY + "/models/([^/]+)/unload", self._unload),
            ("GET", _REGION + "/status", _as_json(self._region_status)),
            ("POST", _REGION + "/register", self._register),
            ("POST", _REGION + "/unregister", self._unregister),
            ("GET POST", "/v2/logging", self._logging),
            ("GET POST", f"(?:/v2|{_MODEL})/trace/setting", self._trace),
        ]
        self._table = [
            (m.split(), re.compile(path), handle) for m, path, handle in changing_nothing + others
        ]
        self._changing_nothing = {handle for _, _, handle in changing_nothing}

    async def dispatch(self, exchange: Exchange) -> None:
        for methods, path, handle in self._table:
            if found := path.fullmatch(exchange.path):
                if exchange.method not in methods:
                    raise HttpError(405, "Method Not Allowed")
                if handle in self._changing_nothing:
                    _check_inference(exchange.headers)
                elif exchange.method == "POST":
                    _check_control(exchange.headers, self._listening_on)
                return await handle(exchange, *found.groups(""))
        raise HttpError(404, "Not Found")

    async def _health(self, exchange: Exchange, which: str) -> None:
        service = self._service
        fine = service.is_live() if which == "live" else await service.is_server_ready()
        await exchange.answer(200 if fine else 400, kind=TEXT)

    async def _ready(self, exchange: Exchange, name: str, version: str) -> None:
        if not await self._service.is_ready(name, version):
            raise invalid("Model version not ready")
        await exchange.answer(200, kind=TEXT)

    def _config(self, name: str, version: str) -> object:
        return config_to_json(self._service.find(name, version).config)

    async def _index(self, exchange: Exchange, _: str) -> None:
        only_ready = lenient(await exchange.json(b"{}")).get("ready", False)
        if not isinstance(only_ready, bool):
            raise invalid("Invalid value for 'ready': expected a boolean")
        lines = msgspec.to_builtins(self._service.index(only_ready))
        await exchange.answer_json([{k: v for k, v in line.items() if v} for line in lines])

    async def _load(self, exchange: Exchange, repository: str, name: str) -> None:
        refuse_repository_name(repository)
        given = await _parameters(exchange)
        config, files = expect(given.pop("config", ""), str), {}
        for key, value in given.items():
            if not key.startswith("file:"):
                raise StatusError("INTERNAL", "unexpected error on creating Triton parameter")
            try:
                files[key] = base64.b64decode(expect(value, str))
            except ValueError as error:
                raise invalid(f"load parameter '{key}' is not base64: {error}") from None
        await self._service.load(name, config, files)
        await exchange.answer(200)

    async def _unload(self, exchange: Exchange, repository: str, name: str) -> None:
        refuse_repository_name(repository)
        given = await _parameters(exchange)
        await self._service.unload(name, json_values.optional(given, "unload_dependents", False))
        await exchange.answer(200)

    def _region_status(self, kind: str, name: str) -> object:
        return self._service.regions.status(_KINDS[kind], name)

    async def _register(self, exchange: Exchange, kind: str, name: str) -> None:
        self._service.require_client_shm()
        if not name:
            raise invalid(f"'region name' is necessary to register {kind} shared memory region")
        given = lenient(await exchange.json())
        if kind == "cuda":
            handle = _raw_handle(_field(_field(given, "raw_handle", dict), "b64", str))
            size, device = _field(given, "byte_size", int), _field(given, "device_id", int)
            self._service.register_cuda_region(name, handle, device, size)
        else:
            key, size = _field(given, "key", str), _field(given, "byte_size", int)
            offset = expect(given.get("offset", 0), int)
            self._service.register_system_region(name, key, offset, size)
        await exchange.answer(200)

    async def _unregister(self, exchange: Exchange, kind: str, name: str) -> None:
        self._service.unregister_region(_KINDS[kind], name)
        await exchange.answer(200)

    async def _logging(self, exchange: Exchange) -> None:
        if exchange.method == "POST":
            given = lenient(await exchange.json())
            refuse_log_file(given)
            changes = {
                key: expect(given[key], type(value))
                for key, value in self._service.log.settings.items()
                if key in given
            }
            if changes.get("log_format", "default") not in FORMATS:
                text = f"invalid argument for --log_format, got: {changes['log_format']}"
                raise StatusError("UNAVAILABLE", text)
            if "log_verbose_level" in changes:
                # The gRPC front reports the level in 32 bits, so it must fit them.
                changes["log_verbose_level"] = given["log_verbose_level"] % 2**32
            self._service.change_log(changes)
        await exchange.answer_json(self._service.log.settings)

    async def _trace(self, *_: object) -> None:
        raise unsupported("tracing")


def _as_json(query: Callable[..., object]) -> Callable[..., Awaitable[None]]:
    return lambda exchange, *groups: exchange.answer_json(query(*groups))


def _check_inference(headers: Mapping[str, str]) -> None:
    """Only a page that this machine serves may infer, as one behind a development proxy does."""
    if "origin" in headers and not _is_local(_host_of(headers["origin"])):
        raise HttpError(403, "requests from web pages of other machines are not allowed")


def _check_control(headers: Mapping[str, str], listening_on: str) -> None:
    """Guards the endpoints that load code or change the server."""
    if "origin" in headers or "sec-fetch-site" in headers:
        raise HttpError(403, "this endpoint does not take requests from web pages")
    host = _host_of("//" + headers.get("host", "localhost"))
    # Clients are often pointed at 0.0.0.0, which is the address in Triton's log.
    if _is_local(listening_on) and not (_is_local(host) or host == "0.0.0.0"):
        raise HttpError(403, "this endpoint must be addressed as localhost or 127.0.0.1")


def _host_of(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


async def _parameters(exchange: Exchange) -> dict[str, Any]:
    given = lenient(await exchange.json(b"{}"))
    return json_values.members(given.get("parameters", {}))


def _raw_handle(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise invalid("'raw_handle' must be a valid base64 encoded cudaIpcMemHandle_t") from None


def _field(given: dict[str, Any], key: str, kind: type) -> Any:
    if key not in given:
        raise invalid(f"Shared memory register request has no '{key}' field")
    return expect(given[key], kind)
