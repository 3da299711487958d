"""A NATS user for each service, allowed the subjects that it needs and no others."""

import json
import re
from collections.abc import Mapping

from carnet.contracts.topology import ASKS
from carnet.runtime.bus import subjects

# By default a server keeps a silent replica for six minutes, and all that time gives it its share of the requests.
PINGS = 'ping_interval: "2s"\nping_max: 5\n'


def _stream_permissions(stream: str) -> list[str]:
    return [f"$JS.API.STREAM.CREATE.{stream}", f"$JS.API.STREAM.INFO.{stream}"]


def _consumer_permissions(stream: str) -> list[str]:
    actions = ("CREATE", "INFO", "MSG.NEXT")
    # From 2.14, a server may put its domain and the account's hash before the stream (js_ack_fc_v2).
    acknowledgements = (f"$JS.ACK.{stream}.>", f"$JS.ACK.*.*.{stream}.>")
    return [*(f"$JS.API.CONSUMER.{action}.{stream}.>" for action in actions), *acknowledgements]


def publishes(service: str) -> list[str]:
    work = subjects.work_stream(service)
    allowed = [
        subjects.work(service, "*"),
        *_stream_permissions(work),
        *_consumer_permissions(work),
        *_consumer_permissions(subjects.EVENTS_STREAM),
    ]
    for lower in ASKS[service]:
        allowed += [subjects.ask(service, lower, ">"), subjects.replica(service, lower, ">")]
    allowed += [subjects.reply(asker, service, ">") for asker in ASKS if service in ASKS[asker]]
    if service == subjects.EVENT_PUBLISHER:
        allowed += [subjects.EVENTS, *_stream_permissions(subjects.EVENTS_STREAM)]
    for bucket in subjects.BUCKETS.get(service, ()):
        allowed += [f"$KV.{bucket}.>", f"$JS.API.STREAM.MSG.GET.KV_{bucket}", *_stream_permissions(f"KV_{bucket}")]
    return allowed


def subscribes(service: str) -> list[str]:
    return [
        subjects.ask("*", service, ">"),
        subjects.replica("*", service, ">"),
        subjects.reply(service, "*", ">"),
        f"{subjects.inbox(service)}.>",
    ]


def server_configuration(passwords: Mapping[str, str]) -> str:
    """What Carnet needs in a nats-server's configuration file, from each service's password."""
    users = [
        {
            "user": service,
            "password": passwords[service],
            "permissions": {"publish": {"allow": publishes(service)}, "subscribe": {"allow": subscribes(service)}},
        }
        for service in ASKS
    ]
    return f"{PINGS}authorization {json.dumps({'users': users}, indent=2, ensure_ascii=False)}\n"


def configuration_from_variables() -> str:
    """The same, for a server that has the passwords in its environment. It expands only what is not in quotes."""
    variables = {service: f"$NATS_PASSWORD_{service.upper().replace('-', '_')}" for service in ASKS}
    return re.sub(r'"(\$NATS_PASSWORD_\w+)"', r"\1", server_configuration(variables))
