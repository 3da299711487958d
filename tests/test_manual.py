"""The manual's examples run, and what it names exists."""

import re
import shlex
import subprocess
from pathlib import Path

import openai
import pytest
import yaml

from carnet.contracts import registry
from carnet.contracts.config import Config
from scripts.__main__ import GENERATED, ROOT
from scripts.references import every_command
from tests.support.scripted import ScriptedProvider
from tests.support.servers import CARNET, Server, clean_environment
from tests.support.stack import WORDS_ONLY

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.parametrize("path", GENERATED)
def test_a_generated_file_is_up_to_date(path):
    assert (ROOT / path).read_text() == GENERATED[path](), "run `make generate`"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Each link within the repository, as its file and its anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def leads_somewhere(target, anchor):
    if not (target.exists() and anchor):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.M)
    return anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_links_lead_somewhere():
    assert [(page.name, *link) for page in PAGES for link in links(page) if not leads_somewhere(*link)] == []


def test_pages_that_code_and_deployment_files_name_exist():
    folders = ("libs", "services", "deploy", "helm", "examples", "scripts", "checks", "chaos")
    files = [ROOT / "docker-compose.yml", *(each for folder in folders for each in (ROOT / folder).rglob("*.*"))]
    named = [
        (file.name, *found)
        for file in files
        if file.suffix in {".py", ".html", ".yaml", ".yml", ".rego", ".sh", ".txt"}
        for found in re.findall(r"(?<![\w/])(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text())
    ]
    assert len(named) > 10
    assert [(file, path, anchor) for file, path, anchor in named if not leads_somewhere(ROOT / path, anchor)] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for target, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}


def test_the_api_page_names_every_route():
    """The page shortens the start of a path, so this goes by its last fixed part. The proxy has a page of its own."""
    page = prose(ROOT / "docs/reference/api.md")
    paths = [kind.route.path.replace(":path", "") for kind in registry.requests().values() if kind.route]
    assert len(paths) > 100
    assert [path for path in paths if re.search(r"/[^/{]+(?:/{[^/]+})*$", path)[0] not in page] == []


def test_commands_have_the_flags_that_are_shown():
    commands = dict(every_command())
    for page in PAGES:
        shown = re.findall(
            r"(?:^|`| )(carnet [a-z][^`#\n|>]*)",
            "\n".join([*blocks(page, "sh"), *re.findall(r"`carnet [^`]*`", page.read_text())]),
            re.M,
        )
        for words in (shlex.split(line.partition(" -- ")[0].rstrip("\\")) for line in shown if "helm/" not in line):
            named = [name for name in commands if f"{name} ".startswith(" ".join(words[: len(name.split())]) + " ")]
            assert named, (page.name, words)
            flags = {
                flag for name in named for each in commands[name].params for flag in (*each.opts, *each.secondary_opts)
            }
            assert {each for each in words if each.startswith("--")} <= flags | {"--help"}, (page.name, words)


def test_settings_that_are_shown_load():
    shown = [yaml.safe_load(block) for page in PAGES if page.name != "deploying.md" for block in blocks(page, "yaml")]
    assert len([Config.model_validate(each) for each in shown]) > 5


def test_getting_started(server):
    variables = {"CARNET_URL": server.url, "CARNET_KEY": server.tenant().key, "COLUMNS": "200"}
    script = "".join(blocks("docs/start/getting-started.md", "sh"))
    script = script.replace(". .venv/bin/activate", f"PATH={Path(CARNET).parent}:$PATH")
    shown = subprocess.check_output(["sh", "-ec", script], cwd=ROOT, env=clean_environment(**variables), text=True)
    assert "Leave the invoices folder alone" in shown and "Deploy to staging" in shown
    assert "The example agent calls gpt-4o. (by owner, source unchanged)" in shown
    cited = int(re.search(r"openai_agent.py:(\d+)", script)[1])
    assert "gpt-4o" in (ROOT / "examples/openai_agent.py").read_text().splitlines()[cited - 1]


@pytest.mark.parametrize(("page", "number"), [("README.md", 1), ("docs/connect/sdk.md", 0)])
def test_a_program_that_calls_its_own_model(server, monkeypatch, page, number):
    monkeypatch.setenv("CARNET_URL", server.url)
    monkeypatch.setenv("CARNET_KEY", server.tenant().key)
    with ScriptedProvider() as provider, openai.OpenAI(base_url=f"{provider.origin}/v1", api_key="k") as client:
        exec(blocks(page, "python")[number], {"openai": client})
    assert provider.requests[0].body["messages"][-1]["role"] == "user"


def test_the_readmes_steps_take_the_openai_client_through_a_long_conversation():
    answers = (f"Shelf {n} holds {n * 7} crates. " + "The count agrees with the ledger. " * 900 for n in range(40))
    with ScriptedProvider(key="provider-key", default=lambda _: next(answers)) as provider:
        first, second = (shlex.split(line, comments=True) for line in blocks("README.md", "sh")[0].splitlines())
        server = Server(
            config=WORDS_ONLY,
            environment={"OPENAI_API_KEY": "provider-key", "OPENAI_BASE_URL": f"{provider.origin}/v1"},
        )
        server.command += first[-1].removeprefix("ARGS=").split()
        with server:
            tenant = server.tenant()
            environment = clean_environment(CARNET_URL=server.url, CARNET_KEY=tenant.key)
            provider.script("It was returned.", "Five days.")
            wrapped = [word.replace(".venv/bin", str(Path(CARNET).parent)) for word in second]
            assert "Five days." in subprocess.check_output(
                wrapped, cwd=ROOT, env=environment | {"CARNET_PROJECT": "first"}, text=True
            )
            key = subprocess.check_output([CARNET, "keys", "create", "my-agent"], env=environment, text=True).strip()
            program, history = {"OpenAI": openai.OpenAI, "CARNET_KEY": key}, []
            exec(blocks("README.md", "python")[0].replace("http://127.0.0.1:7411", server.url), program)
            with program["client"] as client:
                for n in range(40):
                    history.append({"role": "user", "content": f"Count shelf {n}." if n else "Order A-1042 is late."})
                    history.append(client.chat.completions.create(model="gpt-4o", messages=history).choices[0].message)
            (session,) = tenant.http.get("/v1/projects/default/sessions").json()["items"]
    assert (session["messages"], session["branches"]) == (80, []) and session["snapshots"] > 1
    last = provider.requests[-1]
    assert len(last.body["messages"]) < 40 and "A-1042" in last.text and not provider.rejected


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(
        r"`((?:gateway|context|memory|policy|journal|effects)/[\w/.]+)`", (ROOT / "docs/architecture.md").read_text()
    )
    assert len(named) > 20
    assert [path for path in named if not [*ROOT.glob(f"*/*/carnet/{path}")]] == []
