"""Replays agents in a small window. Before each call, does the view hold every earlier value that the call uses?

The baseline drops old messages down to the same size. `python -m benchmarks.compaction FILE` replays recorded agents
instead of generated ones: a JSON array, perhaps gzipped, of transcripts in OpenAI form or of objects that hold one
under `messages` or `traj`.
"""

import argparse
import gzip
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import httpx

from benchmarks.coding_sessions import coding_session
from benchmarks.harness import Row
from carnet.context.budget.domain.token_counts import estimate
from carnet.context.sessions.domain.parsed_message import parse_message
from carnet.messages import message_tokens
from tests.support.chats import window
from tests.support.servers import Server

Transcript = list[dict[str, Any]]

CONTEXT = {"preserve_recent_messages": 2, "protected_recent_loops": 1}
WITHOUT_FILES = CONTEXT | {"compact_recent_file_limit": 0}
GENERATED_SESSIONS = 8


def text_of(messages: Transcript) -> str:
    entries = [parse_message(index, message) for index, message in enumerate(messages)]
    parts = ([e.text, *(call.arguments for call in e.calls), *(result.text for result in e.results)] for e in entries)
    return "\n".join(text for part in parts for text in part)


def short_strings(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from short_strings(item)
    elif isinstance(data, str) and 3 <= len(data) <= 40:
        yield data


def trimmed(history: Transcript, tokens: int) -> Transcript:
    start = len(history)
    while start and (tokens := tokens - message_tokens(history[start - 1], estimate)) >= 0:
        start -= 1
    return history[start:]


def replay(
    http: httpx.Client, session: str, transcript: Transcript, context: dict[str, int]
) -> Iterator[tuple[bool, bool]]:
    """For each call that needs an earlier value under a snapshot: whether the view holds all, and trimming does."""
    path, sent = f"/v1/projects/bench/sessions/{session}", 0
    for step, message in enumerate(transcript):
        if not (calls := parse_message(step, message).calls):
            continue
        earlier = text_of(transcript[:step])
        needed = {value for call in calls for value in short_strings(json.loads(call.arguments)) if value in earlier}
        if not needed:
            continue
        body = {"messages": transcript[sent:step], "model": window(3_072), "context": context}
        reply = http.post(f"{path}/prepare", json=body)
        prepared, sent = reply.raise_for_status().json(), step
        if prepared["snapshot"]:
            ours = text_of(prepared["request"]["messages"])
            theirs = text_of(trimmed(transcript[:step], prepared["tokens"]["prepared"]))
            yield all(value in ours for value in needed), all(value in theirs for value in needed)


def measure(name: str, transcripts: Iterable[Transcript], context: dict[str, int] = CONTEXT) -> Row:
    with Server() as server:
        http = server.tenant().http
        steps = [step for n, each in enumerate(transcripts) for step in replay(http, f"run-{n}", each, context)]
    if not steps:
        raise SystemExit("No call in these transcripts needs an earlier value after a compaction.")
    kept, baseline = (sum(column) for column in zip(*steps, strict=True))
    figures = {"kept by a snapshot": kept / len(steps), "kept by trimming": baseline / len(steps), "calls": len(steps)}
    return Row(f"Values kept, {name}", figures, kept / max(baseline, 1), at_least=1)


def rows() -> list[Row]:
    sessions = [*map(coding_session, range(GENERATED_SESSIONS))]
    return [measure("generated coding sessions", sessions), measure("with no file kept whole", sessions, WITHOUT_FILES)]


def recorded(path: Path) -> Iterator[Transcript]:
    content = path.read_bytes()
    for run in json.loads(gzip.decompress(content) if path.suffix == ".gz" else content):
        messages = run if isinstance(run, list) else run.get("messages") or run["traj"]
        yield [message for message in messages if message["role"] != "system"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    file = parser.parse_args().file
    row = measure(file.name, recorded(file))
    print(f"{row.name}:", ", ".join(f"{label} {round(value, 3)}" for label, value in row.figures.items()))
