"""Rounds that store something for an end user, erase it, and look for it at once. The checker judges what shows."""

import time

from chaos.load import proxied
from chaos.load.balancer import Caller, P, said


async def of_a_message(caller: Caller) -> None:
    """A branch shares it, and the client then sends it again as history."""
    name, word = caller.owner.user, caller.new_word()
    asked = await proxied.ask(caller, opening := [said(word), {"role": "assistant", "content": "Go on."}], name)
    body = {"messages": [said(caller.new_word())], "fork": 2}
    branch = (await caller.insist("POST", f"{P}/sessions/{name}/branches", body, once=word)).json["session"]
    await erase(caller, f"sessions/{name}/messages/0", "Messages erased", word)
    await _look(caller, word, name, branch)
    await proxied.ask(caller, opening + proxied.exchange(asked.word), name, stream=True)


async def of_a_session(caller: Caller) -> None:
    name, word, other = caller.owner.user, caller.new_word(), caller.new_word()
    await caller.insist("POST", f"{P}/sessions/{name}/messages", {"messages": [said(word)]}, once=word)
    await caller.insist("POST", f"{P}/sessions/{name}/branches", {"messages": [said(other)], "fork": 1}, once=other)
    await erase(caller, f"sessions/{name}", "Sessions erased", word, other)
    await _look(caller, word, name)


async def of_a_note(caller: Caller) -> None:
    word = caller.new_word()
    note = (await caller.insist("POST", f"{P}/notes", {"text": said(word)["content"]}, once=word)).json
    await proxied.ask(caller, [])
    await erase(caller, f"memories/{note['id']}", "Notes erased", word)
    await _look(caller, word)


async def of_a_user(caller: Caller) -> None:
    """The words of proxied attempts that failed are not held to it: such a call may yet arrive, and start afresh."""
    name, word, noted = caller.owner.user, caller.new_word(), caller.new_word()
    await caller.insist("POST", f"{P}/sessions/{name}/messages", {"messages": [said(word)]}, once=word)
    await caller.insist("POST", f"{P}/notes", {"text": said(noted)["content"]}, once=noted)
    asked = await proxied.ask(caller, [], stream=True)
    await erase(caller, f"users/{name}", "Users erased", word, noted, asked.word, f"{asked.word}a")
    await _look(caller, word, name)


async def erase(caller: Caller, what: str, count: str, *words: str) -> None:
    await caller.insist("POST", f"{P}/{what}/erase", once=words[0])
    caller.history.erased.update(dict.fromkeys(words, time.monotonic()))
    caller.history.tenants[caller.owner.tenant].done[count] += 1


async def _look(caller: Caller, word: str, *sessions: str) -> None:
    await caller.insist("POST", f"{P}/search", {"query": said(word)["content"]})
    for session in sessions:
        await caller.insist("GET", f"{P}/sessions/{session}/messages", refusals=[404])
    await proxied.ask(caller, [])  # a new conversation is given what the user said before


ROUNDS = (of_a_message, of_a_session, of_a_note, of_a_user)
