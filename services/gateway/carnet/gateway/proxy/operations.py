"""What the proxy does for each of a provider's routes."""

import asyncio
import re
from dataclasses import dataclass, replace
from typing import assert_never

from pydantic import ValidationError
from starlette.requests import Request

from carnet.contracts.base import JsonObject
from carnet.contracts.calls import Call, Idempotency
from carnet.contracts.config import Config
from carnet.contracts.config.models import ANY_MODEL
from carnet.contracts.context.internal import (
    MOST_MESSAGES,
    CountProxyTokens,
    FindRepeatedAnswer,
    ProxiedHistory,
    ReadAnswer,
    StartProxyCall,
    StoredAnswer,
)
from carnet.contracts.errors import CannotFit, CarnetError, Invalid, NotFound
from carnet.domain.model_routing import ModelRoute, route_model, why_unrouted
from carnet.effects.egress import Response
from carnet.effects.models import ClientRequest, Models
from carnet.gateway.http import idempotency
from carnet.gateway.proxy.client_reply import ClientReply
from carnet.gateway.proxy.fallback.chain import FallbackChain
from carnet.gateway.proxy.fallback.cooldowns import Cooldowns
from carnet.gateway.proxy.fallback.targets import require_fallback_credentials, targets_for
from carnet.gateway.proxy.model_lists import list_models
from carnet.gateway.proxy.open_calls import OpenCalls
from carnet.gateway.proxy.provider_request import ProviderRequests
from carnet.gateway.proxy.proxied_call import ProxiedCall
from carnet.gateway.proxy.session_headers import SESSION_HEADER, session_of_call
from carnet.messages import Codec, sse
from carnet.runtime.bus import Bus


class UpgradeRefused(CarnetError):
    """The status on which Codex goes back to HTTP at once."""

    status, code = 426, "websocket_unsupported"


@dataclass(frozen=True)
class ProxyRequest:
    http: Request
    call: Call
    client: ClientRequest
    reply: ClientReply
    body: JsonObject
    name: str
    """Of the answer or the model in the path."""
    is_large: bool


class Operations:
    def __init__(self, bus: Bus, config: Config, models: Models, calls: OpenCalls) -> None:
        self._bus, self._config, self._models, self._calls = bus, config, models, calls
        self._without_usage: set[str] = set()
        self._cooldowns = Cooldowns()
        require_fallback_credentials(config.models)

    async def run(self, asked: ProxyRequest) -> None:
        bus, call, codec, reply = self._bus, asked.call, asked.client.codec, asked.reply
        match operation := asked.client.operation:
            case "answer" | "compact":
                try:
                    await self._answer(asked)
                except CannotFit as error:
                    error.code = codec.overflow_code
                    raise
            case "count_tokens":
                start = self._start_of(asked)
                count = await bus.ask(
                    call, CountProxyTokens(history=start.history, profile=start.profile, model=start.model)
                )
                await reply.json(codec.write_token_count(count.input_tokens))
            case "get_answer":
                streamed = asked.http.query_params.get("stream") == "true"
                await _replay(await bus.ask(call, ReadAnswer(id=asked.name)), reply, {}, streamed=streamed)
            case "list_inputs":
                stored = await bus.ask(call, ReadAnswer(id=asked.name, inputs=True))
                await reply.json(codec.write_inputs(stored.messages, asked.http.query_params))
            case "cancel_answer":
                await bus.ask(call, ReadAnswer(id=asked.name))
                raise Invalid("This response has ended already. To cancel a call, close its connection.")
            case "open_websocket":
                raise UpgradeRefused("Carnet serves no WebSocket. Send the request by POST.")
            case "list_models" | "get_model":
                await self._list_models(asked)
            case "embed":
                route = self._route(codec, asked.body.get("model"))
                body = asked.body | {"model": route.model}
                await reply.whole(await self._models.pass_through(call, route.profile, asked.client, body))
            case _:
                assert_never(operation)

    async def _answer(self, asked: ProxyRequest) -> None:
        http, call, start = asked.http, asked.call, self._start_of(asked)
        if (header := start.history.idempotency_key) is None:
            await self._proxy(asked, start, None)
            return
        route = f"{asked.client.codec.format} {asked.client.operation}"
        scope = call.actor, http.method, route
        keyed = await asyncio.to_thread(idempotency.idempotency, header, *scope, asked.body, call.end_user)
        async with self._calls.in_turn(keyed):
            if earlier := (await self._bus.ask(call, FindRepeatedAnswer(idempotency=keyed))).answer:
                asked.reply.headers["idempotent-replayed"] = "true"
                streamed = asked.client.codec.is_streamed(asked.body)
                await _replay(earlier, asked.reply, asked.body, streamed=streamed)
            else:
                await self._proxy(asked, start, keyed)

    async def _proxy(self, asked: ProxyRequest, start: StartProxyCall, keyed: Idempotency | None) -> None:
        models, client, reply = self._config.models, asked.client, asked.reply
        targets = targets_for(models, start.profile, start.model, client)
        chain = FallbackChain(models, self._cooldowns, targets, reply, client.codec.is_streamed(asked.body))
        requests = ProviderRequests(self._bus, self._models, asked.call, client, reply, self._without_usage, keyed)
        await ProxiedCall(requests, chain).run(start)

    async def _list_models(self, asked: ProxyRequest) -> None:
        client = replace(asked.client, operation="list_models")
        listed = await list_models(self._models, self._config, asked.call, client, asked.reply)
        if asked.client.operation == "list_models":
            await asked.reply.json(client.codec.write_models([*listed.values()]))
        else:  # providers serve aliases that they do not list
            self._route(client.codec, asked.name)
            await asked.reply.json(listed.get(asked.name) or client.codec.write_model(asked.name))

    def _start_of(self, asked: ProxyRequest) -> StartProxyCall:
        """What Carnet prepares, and the other fields, which pass as they are."""
        codec, headers = asked.client.codec, asked.http.headers
        prompt, rest = codec.read_request(asked.body)
        passed = codec.provider_fields(rest)
        # Validation would copy each message, only to find that it is an object.
        sound = (
            type(messages := prompt.messages) is list
            and len(messages) <= MOST_MESSAGES
            and {*map(type, messages)} == {dict}
        )
        fields: JsonObject = {
            "messages": messages[:1] if sound else messages,
            "system": prompt.system,
            "tools": prompt.tools,
        }
        fields |= session_of_call(headers, prompt)._asdict()
        fields |= {"idempotency_key": headers.get(idempotency.HEADER), "previous": codec.previous_answer(rest)}
        try:
            history = ProxiedHistory(format=codec.format, is_large=asked.is_large, **fields).model_copy(
                update={"messages": messages}
            )
        except ValidationError as error:
            raise _in_clients_terms(Invalid.explaining(error), codec) from None
        profile, model = self._route(codec, rest.get("model"))
        model = model if self._config.models.profiles[profile].model == ANY_MODEL else ""
        output = codec.output_limit(rest)
        return StartProxyCall(history=history, profile=profile, model=model, fields=passed, max_output_tokens=output)

    def _route(self, codec: Codec, model: object) -> ModelRoute:
        if isinstance(model, str) and (route := route_model(self._config.models, codec.provider_kind, model)):
            return route
        reason = why_unrouted(self._config.models, codec.provider_kind, codec.base_path)
        raise NotFound(f"model: {reason}", code="model_not_found")


def _in_clients_terms(error: Invalid, codec: Codec) -> Invalid:
    names = {"messages": codec.history_field, "system": codec.system_field or "system"}
    return Invalid(re.sub(r"(?:^|(?<=; ))(messages|system)\b", lambda found: names[found[1]], error.detail))


async def _replay(stored: StoredAnswer, reply: ClientReply, fields: JsonObject, *, streamed: bool) -> None:
    answer = reply.codec.write_answer(stored.envelope, stored.messages)
    reply.headers[SESSION_HEADER] = stored.session
    if streamed:
        await reply.whole(Response(200, {"content-type": sse.MEDIA_TYPE}, reply.codec.write_stream(answer, fields)))
    else:
        await reply.json(answer)
