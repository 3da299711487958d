import asyncio
import json
import threading
from pathlib import Path

import pytest

from carnet.client import AsyncCarnet, Carnet, EffectDenied


@pytest.fixture
def key(server):
    return server.tenant().key


@pytest.fixture
def carnet(server, key):
    with Carnet(server.url, key) as client:
        yield client


def answering(carnet, verdict):
    def answer(decided):
        fields = {"id": decided.approval_id, "verdict": verdict, "reason": "Because."}
        threading.Thread(target=carnet.answer_approval, kwargs=fields).start()

    return answer


def outcomes(carnet):
    return sorted(each.status for each in carnet.list_effects())


def test_a_function_runs_only_once_approved_and_its_outcome_is_reported(carnet):
    ran = []

    def copy(source: Path, *, force: bool = False) -> str:
        ran.append(source)
        return source.read_text() if force else "Copied."

    with pytest.raises(EffectDenied, match="Because"):
        carnet.guard("shell.run", on_wait=answering(carnet, "deny"))(copy)(Path("a"))
    guarded = carnet.guard("shell.run", lambda source, **_: source.name, on_wait=answering(carnet, "approve"))(copy)
    assert guarded(Path("b")) == "Copied." and guarded.__name__ == "copy"
    with pytest.raises(FileNotFoundError):
        guarded(Path("no/c"), force=True)
    assert ran == [Path("b"), Path("no/c")]
    effects = {each.resource: (each.status, each.arguments) for each in carnet.list_effects()}
    assert effects["b"] == ("completed", {"source": "b", "force": False})
    assert (effects["copy"][0], effects["c"][0]) == ("denied", "failed")


async def test_either_client_guards_either_kind_of_function(server, key, carnet):
    carnet.change_settings(access={"profile": "allow_all"}, confirm=True)
    started = asyncio.Event()

    async def double(number):
        started.set()
        await asyncio.sleep(0 if number else 60)
        return number * 2

    async with AsyncCarnet(server.url, key) as awaiting:
        assert await carnet.guard("shell.run")(double)(1) == 2
        assert await awaiting.guard("shell.run")(double)(2) == 4
        assert await awaiting.guard("shell.run", "abs")(lambda number: abs(number))(-3) == 3
        assert await awaiting.guard("repo.read")(double)(4) == 8
        started.clear()
        interrupted = asyncio.create_task(awaiting.guard("shell.run")(double)(0))
        await started.wait()
        interrupted.cancel()
        await asyncio.wait([interrupted])
    assert outcomes(carnet) == ["completed"] * 3 + ["outcome_unknown"]


def test_a_result_over_the_permits_bound_is_withheld(carnet):
    carnet.change_settings(access={"profile": "allow_all"}, confirm=True)
    with pytest.raises(EffectDenied, match="withheld"):
        carnet.guard("filesystem.write", "a.txt")(lambda: "x" * (2 << 20))()


def test_a_generator_is_refused(carnet):
    with pytest.raises(TypeError, match="generator"):
        carnet.guard("shell.run")(lambda: (yield))


def test_carnets_tools_are_defined_and_dispatched_in_either_form(carnet):
    carnet.append_messages(session="s", messages=[{"role": "user", "content": "Hello"}])
    tools = {tool["name"]: tool["input_schema"] for tool in carnet.tool_definitions(format="anthropic", session="s")}
    assert tools["show_context"]["properties"] == {} and tools["propose_fact"]["required"] == ["subject", "text"]
    use = {"type": "tool_use", "id": "t1", "name": "show_context", "input": {"session": "another"}}
    result = carnet.call_tool(use, session="s")
    assert (result["tool_use_id"], result["is_error"], json.loads(result["content"])["session"]) == ("t1", False, "s")
    result = carnet.call_tool({"id": "c1", "function": {"name": "remember", "arguments": '{"text": '}})
    assert result["tool_call_id"] == "c1" and "not valid JSON" in result["content"]


def test_a_result_with_a_file_name_that_is_not_utf8_is_returned_and_reported(carnet):
    carnet.change_settings(access={"profile": "allow_all"}, confirm=True)
    assert carnet.guard("shell.run", "workspace")(lambda: ["caf\udce9"])() == ["caf\udce9"]
    assert outcomes(carnet) == ["completed"]
