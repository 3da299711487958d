"""What the dashboards and alerts ask for is what a real cluster exports."""

import re

from carnet.contracts import registry
from tests.support.monitoring import TELEMETRY, alerts, dashboard_queries
from tests.support.otlp import Receiver
from tests.support.scripted import ScriptedProvider
from tests.support.servers import Server
from tests.support.waiting import wait_until

PRIVATE = "okapi9917"
P = f"/v1/projects/{PRIVATE}"


def config(provider):
    profiles = {"main": {"kind": "echo", "model": "echo"}, "paid": provider.profile(model="gpt-4o")}
    models = {"profiles": profiles, "roles": {"primary": "main"}}
    return provider.config() | {"models": models, "limits": {"sweepSeconds": 0.2}}


def work(server):
    owner = server.tenant().http
    agent = server.http(owner.post("/v1/keys", json={"name": PRIVATE, "role": "agent"}).json()["key"])
    said = [{"role": "user", "content": f"Where is {PRIVATE}?"}]
    for http, path, body in [
        (agent, f"{P}/sessions/{PRIVATE}/prepare", {"messages": said, "model": "unheard-of"}),
        (agent, f"{P}/search", {"query": PRIVATE}),
        (agent, f"{P}/effects", {"action": "shell.run", "resource": PRIVATE, "arguments": {"command": PRIVATE}}),
        (owner, "/v1/audit/verify", {}),
    ]:
        http.post(path, json=body).raise_for_status()
    capped = {"name": PRIVATE, "role": "agent", "budget": {"tokens": 1, "period": "month"}}
    spender, chat = server.http(owner.post("/v1/keys", json=capped).json()["key"]), {"model": "paid", "messages": said}
    assert [spender.post(f"{P}/openai/v1/chat/completions", json=chat).status_code for _ in range(2)] == [200, 429]
    run = owner.post(f"{P}/research", json={"question": f"Where is {PRIVATE}?"}).json()["id"]
    assert owner.get(f"{P}/research/{run}", params={"wait": 60}).json()["status"] == "completed"
    assert owner.get(f"{P}/memories/{'0' * 24}").status_code == 404


def test_every_metric_and_label_that_is_asked_for_is_exported_and_holds_no_text():
    environment = {"OTEL_METRIC_EXPORT_INTERVAL": "1000"}
    with (
        Receiver() as otlp,
        ScriptedProvider() as provider,
        Server("cluster", config=config(provider), environment=otlp.environment | environment) as server,
    ):
        work(server)
        wait_until(lambda: any(value for _, value in otlp.series()["carnet_approvals_waiting"]))
        wait_until(lambda: len({labels["job"] for labels, _ in otlp.series()["carnet_service_replicas"]}) == 7)
    series, queries = otlp.series(), [*alerts().values(), *dashboard_queries()]
    labels_of = {name: {label for labels, _ in points for label in labels} for name, points in series.items()}
    every_label = set().union(*labels_of.values())
    for query in queries:
        words = set(re.findall(r"\b(?:carnet|http|gen_ai|rpc|span|error)_\w+", re.sub(r'"[^"]*"', "", query)))
        assert (metrics := words - every_label), query
        assert metrics <= labels_of.keys(), query
        assert words - metrics <= set().union(*(labels_of[name] for name in metrics)), query
        for label, known in (("carnet_event", registry.events()), ("rpc_method", registry.requests())):
            for values in re.findall(rf'{label}=~?"([^"]*)"', query):
                assert set(values.split("|")) <= known.keys(), query
    assert PRIVATE.encode() not in otlp.everything()
    values = {value for points in series.values() for labels, _ in points for value in labels.values()}
    assert not [value for value in values if re.search("[0-9a-f]{24}", str(value))]


def test_every_alert_has_its_entry_in_the_runbook():
    runbook = (TELEMETRY.parents[1] / "docs/operate/monitoring.md").read_text()
    assert re.findall(r"^#+ (Carnet\w+)", runbook, re.M) == list(alerts())
