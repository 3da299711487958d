"""A provider for all three formats, in a process of its own. It does not parse a request, so that it costs little."""

import asyncio
import contextlib
import json
import multiprocessing
import re
import socket
from collections.abc import Iterator

import uvloop
from aiohttp import web

from benchmarks.gateways.conversations import MARK, PATHS, TOOL, answer_to
from carnet.cli.servers.ports import free_port
from carnet.contracts.base import JsonObject
from carnet.contracts.context.api.sessions import Format
from carnet.messages import CODECS
from carnet.messages.sse import write_event
from tests.support.waiting import wait_until

SLOW = "Take your time."
"""In a history, it makes a Chat Completions stream last, as a model's does."""
SLOW_CHUNKS, SLOW_SECONDS = 10, 1.0
_STREAMED = re.compile(rb'"stream": ?true')


def _envelope(form: Format, mark: str, tokens: int, calls_tool: bool) -> JsonObject:
    if form == "anthropic":
        usage = {"input_tokens": tokens, "output_tokens": 20}
        ending = "tool_use" if calls_tool else "end_turn"
        return {"id": f"msg_{mark}", "model": "m", "stop_reason": ending, "usage": usage}
    if form == "responses":
        usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20}
        return {"id": f"resp_{mark}", "model": "m", "created_at": 1, "status": "completed", "usage": usage}
    usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
    ending = "tool_calls" if calls_tool else "stop"
    return {"id": f"chatcmpl-{mark}", "model": "m", "created": 1, "finish_reason": ending, "usage": usage}


def _slow_events(answer: JsonObject, whole: bytes) -> list[bytes]:
    """The text in several chunks, in place of the one that opens the stream."""
    text, head = answer["choices"][0]["message"]["content"], json.loads(whole[5 : whole.index(b"\n\n")])
    step = len(text) // SLOW_CHUNKS + 1
    deltas = ({"role": "assistant", "content": text[at : at + step]} for at in range(0, len(text), step))
    chunks = [write_event(head | {"choices": [{"index": 0, "delta": delta}]}) for delta in deltas]
    return [*chunks, whole.partition(b"\n\n")[2]]


async def _answer(request: web.Request) -> web.StreamResponse:
    body = await request.read()
    form = next(form for form, path in PATHS.items() if path == request.path)
    mark, calls_tool = MARK.match(body, body.rindex(b"turn_"))[0].decode(), TOOL.encode() in body
    codec, envelope = CODECS[form], _envelope(form, mark, len(body) // 4, calls_tool)
    answer = codec.write_answer(envelope, [answer_to(form, mark, calls_tool=calls_tool)])
    if not _STREAMED.search(body):
        return web.json_response(answer)
    fields = {"stream": True, "stream_options": {"include_usage": b"include_usage" in body}}
    whole, reply = codec.write_stream(answer, fields), web.StreamResponse(headers={"content-type": "text/event-stream"})
    await reply.prepare(request)
    for number, event in enumerate(_slow_events(answer, whole) if SLOW.encode() in body else [whole]):
        await asyncio.sleep(SLOW_SECONDS / SLOW_CHUNKS if number else 0)
        await reply.write(event)
    return reply


def _serve(port: int) -> None:
    app = web.Application(client_max_size=1 << 24)
    app.add_routes([web.post(path, _answer) for path in PATHS.values()])
    web.run_app(
        app, host="127.0.0.1", port=port, print=None, access_log=None, backlog=1024, loop=uvloop.new_event_loop()
    )


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def provider() -> Iterator[str]:
    """Gives its origin."""
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=[port := free_port()], daemon=True)
    process.start()
    try:
        wait_until(lambda: is_listening(port), 60, "the provider")
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
