"""Carnet as docs/operate/running.md installs it without a checkout: the last commit, with the newest dependencies."""

import json
import shutil
import sys

import pytest
from openai import OpenAI

from deploy.checks.containers import DEPLOY
from tests.support.chats import user
from tests.support.console import Browsing, chromium
from tests.support.scripted import ScriptedProvider
from tests.support.servers import Server, clean_environment

UV = shutil.which("uv") or DEPLOY.parent / ".tools/bin/uv"
RULE = "Never touch invoices."


@pytest.fixture(params=["wheel", "git URL"])
def installed(request, run, tmp_path):
    """The `bin` folder of a new environment. What it was installed from is gone."""
    run("git", "clone", "--quiet", ".", clone := tmp_path / "clone")
    source = f"git+{clone.as_uri()}"
    if request.param == "wheel":
        run(UV, "build", "--wheel", cwd=clone)
        (source,) = clone.glob("dist/*.whl")
    run(sys.executable, "-m", "venv", prefix := tmp_path / "environment")
    run(prefix / "bin/pip", "install", source, cwd=tmp_path)
    shutil.rmtree(clone)
    yield prefix / "bin"
    shutil.rmtree(prefix)


@pytest.mark.timeout(1200)
async def test_it_proxies_a_call_and_opens_the_console_outside_the_checkout(installed, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with ScriptedProvider(default="Hello, Ada.") as provider:
        server = Server(config=provider.config() | {"memory": {"semantic": {}}})
        server.command[0] = str(installed / "carnet")

        def carnet(*arguments):
            environment = clean_environment(CARNET_DATA=str(server.data))
            return json.loads(run(installed / "carnet", *arguments, "--json", cwd=tmp_path, env=environment))

        with server:
            carnet("rules", "set", RULE)
            key = carnet("keys", "create", "my-agent")["key"]
            with OpenAI(base_url=f"{server.url}/v1/projects/default/openai/v1", api_key=key, max_retries=0) as client:
                answer = client.chat.completions.create(model="main", messages=[user("I am Ada.")])
                chunks = client.chat.completions.create(model="main", messages=[user("Again.")], stream=True)
                streamed = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
            assert answer.choices[0].message.content == streamed == "Hello, Ada."
            assert [RULE in each.text for each in provider.requests] == [True, True]

            async with chromium() as browser:
                person = Browsing(await browser.new_page(), server.url)
                await person.page.goto(carnet("console")["url"])
                await person.page.wait_for_url("**/console/projects/**")
                await person.open("sessions")
                assert "I am Ada." in await person.text() and person.faults == []
