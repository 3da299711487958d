"""What a release stored opens, whole, in this one."""

import gzip
import io
import json
import re
import subprocess
import zipfile

import httpx

from carnet.contracts import registry
from carnet.contracts.calls import Call
from carnet.contracts.journal.internal.event_store import ReadEventsByType
from carnet.contracts.topology import START_ORDER
from carnet.journal.backup import archive
from carnet.journal.storage.database import open_database
from carnet.runtime.eventstore.client import decode
from scripts.fixture.servers import models
from scripts.fixture.team import P
from tests.support.scripted import ScriptedProvider
from tests.support.servers import CARNET, clean_environment
from tests.support.stack import stack

RUNS = f"{P}/research"
KINDS = ["fact", "note", "message", "file"]
LOCAL_PATH = re.compile(r"/(tmp|root|home|work|Users)/")
# Keys, and with them their approvals' and effects' names, stay behind in an export.
NOT_EXPORTED = ("/v1/keys", "/v1/approvals", f"{P}/effects")


def holds(now, then):
    """Replies may have gained fields."""
    if isinstance(then, dict):
        return {name: holds(now[name], value) for name, value in then.items()}
    if isinstance(then, list):
        return [holds(*pair) for pair in zip(now, then, strict=True)]
    return now


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def new_key(reply):
    return bearer(reply.raise_for_status().json()["key"])


def runs_by_role(release):
    """The owner's research runs, as a new agent of hers and a new member find them."""
    runs = [reply["id"] for path, reply in release.replies.items() if "/research/" in path]
    assert runs
    return ("agent", runs), ("member", [])


async def load(release, database_url):
    with zipfile.ZipFile(io.BytesIO(release.backup)) as source:
        manifest = archive.BackupManifest.model_validate_json(source.read(archive.MANIFEST))
        async with (
            open_database(database_url) as database,
            database.dedicated() as connection,
            connection.transaction(),
        ):
            await archive.load(connection, source, manifest)
    return manifest


async def check_events(release, manifest, bus):
    types = set()
    for tenant, checkpoint in manifest.checkpoints.items():
        asked = ReadEventsByType(after=0, types=list(registry.events()), limit=10_000)
        events = (await bus.ask(Call.by_service("gateway", tenant), asked)).events[: checkpoint.position]
        assert len(events) == checkpoint.position
        for stored in (each for each in events if each.payload):
            types.add(stored.type)
            written = json.loads(stored.payload)
            kind = registry.events()[stored.type]
            assert holds(kind.model_validate_json(stored.payload).model_dump(mode="json"), written) == written
            assert decode(stored).event and not LOCAL_PATH.search(json.dumps(written))
    assert set(release.event_types) - types == set()


async def check_reads(release, http):
    migrated = (await http.get("/v1/storage")).json()["used_bytes"]
    assert (await http.post("/v1/audit/verify")).json()["ok"]
    assert (await http.get("/v1/storage")).json()["used_bytes"] == migrated > 0
    for path, reply in release.replies.items():
        assert holds((await http.get(path)).json(), reply) == reply, path
    for path, reply in release.members_replies.items():
        assert holds((await http.get(path, headers=bearer(release.keys["member"]))).json(), reply) == reply, path
    budgets = {each["id"]: each for each in (await http.get("/v1/budgets")).json()["items"]}
    for budget in release.budgets:
        assert holds(budgets[budget["id"]], budget) == budget
    for role, seen in runs_by_role(release):
        key = new_key(await http.post("/v1/keys", json={"name": f"new-{role}", "role": role}))
        assert [each["id"] for each in (await http.get(RUNS, headers=key)).json()["items"]] == seen


async def check_work_goes_on(release, http, provider):
    turn = {"messages": [{"role": "user", "content": "And today?"}], "model": {"context_window": 8000}}
    assert "Use euros." in (await http.post(f"{P}/sessions/s/prepare", json=turn)).raise_for_status().text
    if release.searches:
        (await http.post("/v1/index/sync")).raise_for_status()
    for query, words in release.searches.items():
        found = (await http.post(f"{P}/search", json={"query": query, "kinds": KINDS})).json()
        assert any(words in hit["text"] for hit in found["items"]), found
    for call in release.continuations:
        provider.script()
        reply = await http.post(call["path"], json=call["body"], headers=bearer(release.keys["agent"]))
        assert reply.raise_for_status().headers["x-carnet-session"] == call["session"]
        (sent,) = provider.requests
        assert call["sent"] in sent.text and not (call["withheld"] and call["withheld"] in sent.text)


async def test_its_database_verifies_reads_back_and_goes_on(release, database_url):
    manifest = await load(release, database_url)
    with ScriptedProvider() as provider:
        async with (
            stack(
                START_ORDER, database_url=database_url, master_key=release.master_key, config=models(provider)
            ) as services,
            httpx.AsyncClient(base_url=services.url, headers=bearer(release.owner_key), timeout=60) as http,
        ):
            await check_events(release, manifest, services.bus())
            await check_reads(release, http)
            await check_work_goes_on(release, http, provider)


def imported(server, *arguments, secret=None):
    tenant = server.tenant()
    environment = clean_environment(CARNET_URL=server.url, CARNET_KEY=tenant.key)
    subprocess.run([CARNET, "import", *arguments], input=secret, text=True, env=environment, check=True)
    return tenant.http


def test_its_export_imports(release, server, tmp_path):
    (file,) = release.folder.glob("export.*")
    (identity := tmp_path / "identity").write_text(release.identity or "")
    http = imported(server, file, *(["--identity", identity] if release.identity else []))
    exporter = release.person or json.loads(gzip.decompress(file.read_bytes()).splitlines()[0]).get("person")
    for path, reply in release.replies.items():
        if "/sessions/" in path or "/memories" in path or (release.person and not path.startswith(NOT_EXPORTED)):
            found = http.get(path).text
            if exporter:  # what was the exporter's is the importer's
                found = found.replace(http.get("/v1/me").json()["person"], exporter)
            assert holds(json.loads(found), reply) == reply, path
    for role, seen in runs_by_role(release):
        key = new_key(http.post("/v1/keys", json={"name": f"new-{role}", "role": role}))
        assert [each["id"] for each in http.get(RUNS, headers=key).json()["items"]] == seen


def test_exports_with_a_passphrase_import(releases, server):
    encrypted = [each for each in releases if each.passphrase]
    assert encrypted
    for release in encrypted:
        file = release.folder / "small-export.jsonl.age"
        http = imported(server, file, "--passphrase-file", "-", secret=release.passphrase)
        (message,) = http.get(f"{P}/sessions/moved/messages").json()["items"]
        assert message["message"]["content"] == "This came from another Carnet."
