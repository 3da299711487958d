"""Model calls through the real policy service, to a scripted provider on loopback."""

import asyncio
import gzip
import secrets
import ssl
import subprocess
import threading
from types import SimpleNamespace

import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletion

from carnet.contracts.calls import Actor, Call, Role, new_id
from carnet.contracts.config import Config
from carnet.contracts.errors import Unavailable
from carnet.contracts.policy.api.effects import ListEffects
from carnet.contracts.policy.api.settings import ChangeSettings
from carnet.contracts.policy.internal.effects import StartEffect
from carnet.effects import permits
from carnet.effects.chat_types import Chat
from carnet.effects.egress import Egress, Outbound
from carnet.effects.failures import EffectFailure, ModelFailure
from carnet.effects.models import ClientRequest, Models
from carnet.effects.permits import Permits, PolicyRecorder
from carnet.messages import codec_of_provider
from tests.support.scripted import Drops, Errs, Hangs, Raw, Says, ScriptedProvider, TooLong
from tests.support.stack import stack
from tests.support.waiting import eventually

KEY = "provider-" + secrets.token_hex(12)
HELLO = Chat([{"role": "user", "content": "marzipan"}], system="Be brief.")
KINDS = ["open_ai_compatible", "anthropic"]


@pytest.fixture(scope="module")
def running():
    with ScriptedProvider(key=KEY) as provider:
        yield provider


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    certificate, key = (tmp_path_factory.mktemp("tls") / name for name in ("cert.pem", "key.pem"))
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-out", certificate, "-keyout", key]
    subprocess.run(request + subject, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ScriptedProvider(tls=context) as provider:
        yield provider, str(certificate)


@pytest.fixture(scope="module")
async def bus(postgres, running, tls):
    origins = [running.origin, tls[0].origin, f"http://localhost:{running.port}"]
    url = await postgres.database(f"effects_{secrets.token_hex(4)}")
    async with stack(
        ["journal", "policy"], database_url=url, config={"sandbox": {"networkDestinations": origins}}
    ) as s:
        yield s.bus("context")


@pytest.fixture
def provider(running, monkeypatch):
    monkeypatch.setenv("TRIAL_MODEL_KEY", KEY)
    running.script()
    return running


@pytest.fixture
def call():
    return Call(tenant=new_id(), actor=Actor(id="k", name="owner", role=Role.OWNER, person="p"), project="demo")


def config_of(provider, kind="open_ai_compatible", **changes):
    return Config.model_validate(provider.config(kind, credentialReference="env:TRIAL_MODEL_KEY") | changes)


@pytest.fixture
def ask(bus, call, provider):
    async def chat(config=None, **options):
        async with Models(bus, config or config_of(provider)) as models:
            return await models.chat(call, "context_summarizer", HELLO, **options)

    return chat


async def failure_of(attempt):
    with pytest.raises(EffectFailure) as raised:
        await attempt
    return raised.value


async def effects(bus, call):
    return (await bus.ask(call, ListEffects())).items


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stop", ["complete", "cut_off", "refused", "tool_call"])
async def test_an_answer_is_read_and_its_usage_recorded_without_its_content(bus, call, provider, ask, kind, stop):
    provider.script(Says("Hello.", stop, input_tokens=30, output_tokens=7, cached_tokens=10))
    answer = await ask(config_of(provider, kind))
    assert (answer.stop, answer.usage.output_tokens, answer.usage.cached_input_tokens) == (stop, 7, 10)
    (effect,) = await effects(bus, call)
    assert (effect.action, effect.status, effect.usage) == ("provider.chat", "completed", answer.usage)
    assert "marzipan" not in effect.model_dump_json() and KEY not in effect.model_dump_json()


def forward(models, bus, call, request):
    body, effect = models.forwarding("main", request)
    recorder = PolicyRecorder(bus, call, effect)
    codec = codec_of_provider(models.profile_for("primary")[1].kind)
    return models.forward(
        "main", ClientRequest(codec), SimpleNamespace(body=body, start=recorder.start, end=recorder.end)
    )


@pytest.mark.parametrize(("kind", "form"), [*zip(KINDS, [ChatCompletion, Message], strict=True)], ids=KINDS)
async def test_the_scripted_answers_are_what_the_official_sdks_expect(bus, call, provider, kind, form):
    request = {"messages": list(HELLO.messages), "max_tokens": 10}
    async with Models(bus, config_of(provider, kind)) as models, forward(models, bus, call, request) as answer:
        body = b"".join([chunk async for chunk in answer.chunks])
    assert form.model_validate_json(body).usage is not None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("step", "category", "status"),
    [
        (Errs(429, headers={"Retry-After": "7"}), "rate_limited", "failed"),
        (Errs(529), "unavailable", "failed"),
        (TooLong(), "context_length", "failed"),
        (Raw(b"<html>"), "invalid_answer", "failed"),
        (Raw(status=307, headers={"Location": "/v1/messages"}), "redirected", "failed"),
        (Drops(), "unavailable", "outcome_unknown"),
        (Hangs(), "timeout", "outcome_unknown"),
    ],
    ids=["limit", "overloaded", "too long", "html", "redirect", "dropped", "hung"],
)
async def test_a_failure_has_a_category_and_is_never_repeated(bus, call, provider, ask, kind, step, category, status):
    provider.script(step)
    failure = await failure_of(ask(config_of(provider, kind), timeout=1 if category == "timeout" else 20))
    assert isinstance(failure, ModelFailure) and failure.category == category
    assert failure.retry_after == (7 if category == "rate_limited" else None)
    assert len(provider.requests) == 1 and [effect.status for effect in await effects(bus, call)] == [status]


async def test_a_denial_comes_before_the_credential_and_the_connection(bus, call, provider, ask, monkeypatch):
    monkeypatch.delenv("TRIAL_MODEL_KEY")
    assert (await failure_of(ask())).category == "not_configured"
    await bus.ask(call, ChangeSettings(access={"actions": {"deny": ["provider.chat"]}}))
    assert (await failure_of(ask())).category == "denied" and not provider.requests


async def test_an_origin_must_be_in_the_permit(ask):
    with ScriptedProvider() as unknown_to_policy:
        failure = await failure_of(ask(config_of(unknown_to_policy)))
    assert "is not in the permit's origins" in failure.reason and not unknown_to_policy.requests


async def test_a_credential_that_comes_back_is_masked(provider, ask):
    provider.script(Says(f"Your key is {KEY}."))
    assert KEY not in (await ask()).text


async def test_an_ambient_proxy_is_not_used(provider, ask, monkeypatch):
    with ScriptedProvider() as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        assert (await ask()).text == "Noted." and not proxy.requests


async def test_size_is_bounded_after_decompression(provider, ask):
    provider.script(Raw(gzip.compress(bytes(80 << 20), 1), headers={"Content-Encoding": "gzip"}))
    assert (await failure_of(ask())).category == "too_large"


async def test_only_the_configured_authorities_are_trusted(tls, ask):
    provider, certificate = tls
    assert "TLS" in (await failure_of(ask(config_of(provider)))).reason
    sandbox = {"networkDestinations": [provider.origin], "caBundle": certificate}
    assert (await ask(config_of(provider, sandbox=sandbox))).text == "Noted."


async def test_a_permit_is_needed_and_works_once_on_the_address_that_was_checked(bus, call, provider):
    origin, looked_up = f"http://localhost:{provider.port}", []

    async def lookup(host):
        looked_up.append(host)
        return ["127.0.0.1"]

    egress = Egress(config_of(provider, sandbox={"networkDestinations": [origin]}), lookup)
    provider.script(Raw(b"page"))
    with pytest.raises(TypeError):
        await egress.fetch(origin, Outbound())
    async with Permits(bus).granted(call, StartEffect(action="provider.chat", resource="main"), url=origin) as permit:
        assert (await egress.fetch(permit, Outbound())).body == b"page"
        assert (await failure_of(egress.fetch(permit, Outbound()))).category == "denied"
    await egress.aclose()
    assert looked_up == ["localhost"] and len(provider.requests) == 1


async def test_a_stream_is_passed_on_as_it_comes_and_its_usage_recorded(bus, call, provider):
    gate = threading.Event()
    provider.script(Says("One two three.", gate=gate))
    request = {"messages": list(HELLO.messages), "max_tokens": 10, "stream": True}
    async with Models(bus, config_of(provider, "anthropic")) as models, forward(models, bus, call, request) as answer:
        first = await anext(answer.chunks)
        gate.set()
        whole = first + b"".join([chunk async for chunk in answer.chunks])
    assert b"message_stop" in whole and b"message_stop" not in first
    assert (await effects(bus, call))[0].usage.output_tokens == 5


async def test_a_cancelled_call_hangs_up_and_its_outcome_is_unknown(bus, call, provider, ask):
    provider.script(Hangs())
    task = asyncio.create_task(ask())
    await eventually(lambda: provider.requests)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    await eventually(provider.requests[0].hung_up.is_set)
    assert (await effects(bus, call))[0].status == "outcome_unknown"


async def test_echo_needs_no_provider_and_no_profile_is_said(provider, ask):
    echo = Config.model_validate({"models": {"profiles": {"e": {"kind": "echo"}}, "roles": {"primary": "e"}}})
    assert "marzipan" in (await ask(echo)).text
    assert (await failure_of(ask(Config()))).category == "not_configured"


async def test_an_outcome_that_meets_an_outage_is_reported_after_it(bus, call, provider, ask, monkeypatch):
    end, outages = PolicyRecorder.end, [Unavailable("Away.")] * 3

    async def once_back(self, report):
        if outages:
            raise outages.pop()
        return await end(self, report)

    async def completed():
        return [effect.status for effect in await effects(bus, call)] == ["completed"]

    monkeypatch.setattr(permits, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(PolicyRecorder, "end", once_back)
    provider.script(Says("Hello."))
    assert (await failure_of(ask())).category == "unavailable"
    await eventually(completed)
