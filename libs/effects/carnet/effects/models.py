"""Calls to language models, each under its own permit."""

import asyncio
import contextlib
import hashlib
import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol, Self
from urllib.parse import urlencode, urlsplit

from pydantic_core import to_json

from carnet.contracts.base import JsonObject
from carnet.contracts.calls import Call
from carnet.contracts.config import Config
from carnet.contracts.config.models import ModelRole, Profile
from carnet.contracts.policy.api.effects import Usage
from carnet.contracts.policy.events.usage import PROXY_EMBEDDINGS, ModelCall
from carnet.contracts.policy.internal.effects import StartEffect
from carnet.domain.json_slices import json_slices
from carnet.effects.chat_types import Answer, Chat
from carnet.effects.echo import echo
from carnet.effects.egress import Credential, Egress, Outbound, Response, Streamed, assess_by_status
from carnet.effects.failures import EffectFailure, ModelFailure
from carnet.effects.first_byte import FirstByteTimeout
from carnet.effects.model_calls import estimated_call
from carnet.effects.model_responses import ModelOutcome, outcome_of
from carnet.effects.model_telemetry import ModelCallTelemetry, trace_model_call
from carnet.effects.permits import Assessment, Authority, EffectRecorder, Permits
from carnet.messages import CODECS, Codec, Prompt, codec_of_provider
from carnet.messages.codec import Operation

__all__ = ["CREDENTIAL_HEADERS", "Answer", "Chat", "ClientRequest", "ModelFailure", "Models"]

CREDENTIAL_HEADERS = ("authorization", "x-api-key")
DESCRIBE_AGENT = "carnet (server check)"
"""Explains, in a server's log, requests for paths that it may not have."""


@dataclass(frozen=True, repr=False)
class ClientRequest:
    """What a provider may get of a client's request, besides its body."""

    codec: Codec
    operation: Operation = "answer"
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)
    login: Mapping[str, str] = field(default_factory=dict)
    """The headers of the client's own login, which only a profile with `passLogin` gets."""
    credential: int = 0
    """Which of the profile's credentials goes with it: 0 is `credentialReference`, and the fallbacks follow."""

    def login_for(self, profile: Profile) -> Mapping[str, str]:
        """Empty where the operator's credential is to be used."""
        host = urlsplit(profile.base_url or "").hostname
        refused = any(mark in self.login and host == by for mark, by in self.codec.refused_logins.items())
        return self.login if profile.pass_login and not refused else {}


class Forwarded(EffectRecorder, Protocol):
    """A client's request, whose body is known once its effect has started."""

    @property
    def body(self) -> bytes: ...


class Models:
    """Every failure is a ModelFailure. Nothing is retried."""

    def __init__(self, authority: Authority, config: Config) -> None:
        self._models = config.models
        self._permits, self._egress = Permits(authority), Egress(config, for_providers=True)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._egress.aclose()
        await self._permits.settle()

    async def drain(self, seconds: float) -> None:
        """Wait until the calls that have ended are recorded."""
        await self._permits.drain(seconds)

    def profile_for(self, role: ModelRole) -> tuple[str, Profile] | None:
        name, model_id = self._models.playing(role)
        return (name, self._models.serving(name, model_id)) if name else None

    async def chat(self, call: Call, role: ModelRole, chat: Chat, *, timeout: float | None = None) -> Answer:
        """Ask the model that plays a role. The permit's own time limit holds as well."""
        if (found := self.profile_for(role)) is None:
            raise ModelFailure("not_configured", f"No model profile plays the role {role}.")
        name, profile = found
        limit = min(filter(None, (chat.max_output_tokens, profile.max_output_tokens)), default=None)
        ask = self._echo if profile.kind == "echo" else partial(self._ask, role)
        async with trace_model_call(profile, role) as telemetry:
            outcome = await ask(call, name, profile, chat, limit, timeout, telemetry)
            if outcome.failure:
                raise outcome.failure
        return Answer(outcome.text, outcome.stop, outcome.usage or Usage(), name)

    def forwarding(
        self, name: str, request: JsonObject, model: str = "", *, large: bool = True
    ) -> tuple[bytes, StartEffect]:
        """The body of a request in a profile's protocol, and the effect of sending it. Only `model` changes."""
        request = request | {"model": model or self._models.profiles[name].model}
        body = b"".join(json_slices(request, to_json)) if large else to_json(request)
        return body, _effect(name, body)

    @contextlib.asynccontextmanager
    async def forward(
        self, name: str, client: ClientRequest, forwarded: Forwarded, first_byte: FirstByteTimeout | None = None
    ) -> AsyncIterator[Streamed]:
        """Yield the provider's answer as it comes, even an error. Leaving before the end cancels the call."""
        profile = self._provider(name)
        async with (
            self._permits.recorded_by(forwarded, _url(name, profile, client)) as permit,
            trace_model_call(profile) as telemetry,
        ):
            outbound = _outbound(profile, client, forwarded.body)
            assess = partial(_read, client.codec, telemetry=telemetry)
            # An answer that waits for a release decision comes all at once, so its first byte is not seen.
            timed = first_byte and not permit.obligations.release_decision
            timeout = first_byte.running() if first_byte and timed else contextlib.nullcontext()
            async with timeout, self._egress.stream(permit, outbound, assess) as answer:
                yield answer

    async def pass_through(
        self,
        call: Call,
        name: str,
        client: ClientRequest,
        body: JsonObject | None = None,
        *,
        timeout: float | None = None,
    ) -> Response:
        """A request for embeddings, or with no body for the list of models. Nothing of either is stored."""
        profile, codec = self._provider(name), client.codec
        if body is None:
            client, content = replace(client, query={**client.query, **codec.models_query}), None
            effect = _list_effect(name)
        else:
            content = await asyncio.to_thread(_encoded, body)
            model_call = estimated_call(PROXY_EMBEDDINGS, name, str(body.get("model", "")), content, 0)
            effect = _effect(name, content, "provider.embed", model_call)

        def assess(answer: Response) -> Assessment:
            assessed = assess_by_status(answer)
            counted = body and not assessed.failure
            return replace(assessed, usage=codec.read_embedding_usage(answer.body) if counted else None)

        async with self._permits.granted(call, effect, url=_url(name, profile, client), timeout=timeout) as permit:
            return await self._egress.fetch(permit, _outbound(profile, client, content), assess)

    async def describe(self, call: Call, name: str, path: str, timeout: float) -> Response:
        """What a server says of itself at a path from its root, which lies above the base URL's `/v1`."""
        profile = self._provider(name)
        url = (profile.base_url or "").partition("?")[0].rstrip("/").removesuffix("/v1") + path
        client = ClientRequest(codec_of_provider(profile.kind), headers={"user-agent": DESCRIBE_AGENT})
        async with self._permits.granted(call, _list_effect(name), url=url, timeout=timeout) as permit:
            return await self._egress.fetch(permit, _outbound(profile, client, None))

    def _provider(self, name: str) -> Profile:
        if (profile := self._models.profiles.get(name)) is None or profile.kind == "echo":
            raise ModelFailure("not_configured", "No profile of that name has a provider to forward to.")
        return profile

    async def _ask(
        self,
        role: ModelRole,
        call: Call,
        name: str,
        profile: Profile,
        chat: Chat,
        limit: int | None,
        timeout: float | None,
        telemetry: ModelCallTelemetry,
    ) -> ModelOutcome:
        codec = CODECS[chat.format] if chat.format else codec_of_provider(profile.kind)
        if codec.provider_kind != profile.kind:
            raise EffectFailure("invalid_request", f"The profile {name} does not take {chat.format} form.")
        request = codec.write_own_request(Prompt(chat.messages, chat.system, chat.tools), profile, limit)
        outbound = _outbound(profile, ClientRequest(codec), self.forwarding(name, request, profile.model)[0])
        url = _url(name, profile, ClientRequest(codec))
        content = outbound.body or b""
        effect = _effect(name, content, model_call=estimated_call(role, name, profile.model, content, limit))
        async with self._permits.granted(call, effect, url=url, timeout=timeout) as permit:
            await self._egress.fetch(permit, outbound, lambda whole: _read(codec, whole, telemetry))
        return telemetry.outcome

    async def _echo(
        self,
        call: Call,
        name: str,
        profile: Profile,
        chat: Chat,
        limit: int | None,
        timeout: float | None,
        telemetry: ModelCallTelemetry,
    ) -> ModelOutcome:
        content = _encoded({"system": chat.system, "messages": chat.messages})
        async with self._permits.granted(call, _effect(name, content), timeout=timeout) as permit:
            outcome = telemetry.outcome = echo(chat, len(content), limit)
            output = outcome.text.encode(errors="replace")
            permit.admit(len(output))
            await permit.conclude(output, outcome)
        return outcome


def _url(name: str, profile: Profile, client: ClientRequest) -> str:
    if profile.base_url is None:
        raise ModelFailure("not_configured", f"The profile {name} has no baseUrl.")
    base, _, own_query = profile.base_url.partition("#")[0].partition("?")
    query = "&".join(filter(None, (own_query, urlencode(client.query))))
    return "?".join(filter(None, (client.codec.url(base.rstrip("/"), client.operation), query)))


def _effect(name: str, body: bytes, action: str = "provider.chat", model_call: ModelCall | None = None) -> StartEffect:
    # Policy holds the tenant's key, and records what stands under a secret-looking name as a keyed hash.
    arguments = {"profile": name, "size": len(body), "secret_digest": hashlib.sha256(body).hexdigest()}
    return StartEffect(action=action, resource=name, arguments=arguments, model_call=model_call)


def _list_effect(name: str) -> StartEffect:
    return StartEffect(action="provider.list", resource=name, arguments={"profile": name})


def _encoded(request: JsonObject) -> bytes:
    return b"".join(json_slices(request, lambda part: json.dumps(part, separators=(",", ":")).encode()))


def _outbound(profile: Profile, client: ClientRequest, body: bytes | None) -> Outbound:
    codec, login = client.codec, client.login_for(profile)
    reference = None if login else (profile.credential_reference, *profile.fallback_credentials)[client.credential]
    given = {name.lower(): value for name, value in client.headers.items() if name.lower() not in CREDENTIAL_HEADERS}
    return Outbound(
        "GET" if body is None else "POST",
        {**codec.required_headers, **given, **login, **({} if body is None else {"content-type": "application/json"})},
        body,
        Credential(reference, *(() if profile.bearer else codec.credential_header)) if reference else None,
        next((login[name].rpartition(" ")[2] for name in CREDENTIAL_HEADERS if name in login), ""),
    )


def _read(codec: Codec, response: Response, telemetry: ModelCallTelemetry) -> ModelOutcome:
    telemetry.outcome = outcome_of(response, codec)
    return telemetry.outcome
