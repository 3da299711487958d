"""A search costs the gateway's request, one question to the indexes, one read, and a session's look-up record."""

from dataclasses import replace
from datetime import timedelta

import pytest

from carnet.contracts.errors import Forbidden
from carnet.contracts.memory.api.citations import Lines
from carnet.contracts.memory.api.memories import CreateFact, EraseMemory
from carnet.contracts.memory.api.search import Search
from carnet.contracts.memory.api.workspace import SyncFiles
from carnet.contracts.memory.events.index_inputs import contents_stream
from carnet.contracts.policy.api.settings import ChangeSettings
from carnet.memory.search import candidates
from carnet.memory.search.other_checkouts import OtherCheckouts
from carnet.retrieval import analyzer
from tests.support.checkouts import sync
from tests.support.round_trips import round_trips
from tests.support.searching import found, hold_indexing, note, say, settle

EVERY_KIND = ("fact", "note", "message", "file")
READ = ["Search", "FindCandidates", "BatchedRead"]


async def write_every_kind(owner, word, session):
    await owner.ask(SyncFiles(write=[{"path": f"docs/{word}.md", "text": f"The {word} is tall.\n"}]))
    await owner.ask(CreateFact(subject=word, text=f"Nobody fells the {word}."))
    await note(owner, f"Water the {word} weekly.", source=Lines(path=f"docs/{word}.md", first_line=1, last_line=1))
    await say(owner, session, f"Where is the {word}?", "By the gate.")


async def counted(owner, query, **fields):
    with round_trips(owner.services) as trips:
        reply = await owner.ask(Search(query=query, kinds=EVERY_KIND, **fields))
    assert reply.degraded == ()
    return trips.names, reply.items


@pytest.mark.parametrize("session", [None, "mine", "not-begun"])
@pytest.mark.parametrize("indexed", [True, False], ids=["indexed", "just written"])
async def test_hits_of_every_kind_come_in_one_read(owner, monkeypatch, session, indexed):
    await found(owner, "anything", kinds=EVERY_KIND)
    await say(owner, "mine", "Good morning.", "Hello.")
    await settle(owner)
    hold_indexing(monkeypatch)
    await write_every_kind(owner, "oak", "mine")
    if indexed:
        await settle(owner)
    names, hits = await counted(owner, "oak", session=session)
    assert names == READ + ["Append"] * bool(session)
    assert {hit.kind for hit in hits} == set(EVERY_KIND)
    assert {hit.id for hit in hits if hit.kind == "message"} == {"mine/1", "mine/2", "mine/3"}


@pytest.mark.parametrize("session", [None, "mine"])
async def test_text_that_has_no_vectors_yet_costs_one_question_more(owner, monkeypatch, session):
    await found(owner, "anything", kinds=EVERY_KIND)
    await say(owner, "mine", "Good morning.", "Hello.")
    await settle(owner)
    run = candidates.CandidateSearch.run  # feature hashing stands in for a model
    monkeypatch.setattr(candidates.CandidateSearch, "run", lambda self: run(replace(self, sees_meaning=True)))
    monkeypatch.setattr(candidates, "JUST_WRITTEN", timedelta(hours=1))
    hold_indexing(monkeypatch)
    await write_every_kind(owner, "oak", "mine")
    names, _ = await counted(owner, "oak", session=session)
    assert names == [*READ, "ScorePassages"] + ["Append"] * bool(session)


async def test_other_checkouts_files_cost_no_second_question(owner):
    member = await owner.make("member")
    await sync(member, "shop", {f"{number}.txt": f"An oak, and oak {number}." for number in range(60)})
    await sync(owner, "shop", {"own.txt": "There is an oak by the gate."})
    await settle(owner)
    await found(owner, "anything", kinds=EVERY_KIND)
    names, hits = await counted(owner, "oak")
    assert names == READ and [hit.path for hit in hits] == ["own.txt"]


async def test_a_file_that_was_another_checkouts_is_found_once_it_is_the_callers(owner, monkeypatch):
    await sync(await owner.make("member"), "shop", {"a.txt": "An oak."})
    await sync(owner, "shop", {"a.txt": "An elm."})
    with monkeypatch.context() as patch:  # as on a replica that has not seen the next sync
        patch.setattr(OtherCheckouts, "last_known", lambda *_: {(contents_stream("demo"), 1)})
        await sync(owner, "shop", {"a.txt": "An oak."})
        await settle(owner)
        assert [hit.text for hit in (await counted(owner, "oak"))[1]] == ["An oak."]


async def test_an_erasure_is_seen_in_the_same_read(owner):
    noted = await note(owner, "An oak.")
    await settle(owner)
    assert await found(owner, "oak", kinds=EVERY_KIND) == [noted]
    await owner.ask(EraseMemory(id=noted))
    assert await counted(owner, "oak") == (READ, [])


async def test_a_decision_is_not_used_again_once_the_settings_change(owner):
    await say(await owner.make("member"), "theirs", "An oak.")
    agent = await owner.make("agent")
    for visibility, wanted in (("project", ["theirs/0"]), ("private", [])):
        await owner.ask(ChangeSettings(session={"visibility": visibility}))
        assert [await found(agent, "oak") for _ in range(2)] == [wanted] * 2
    await owner.ask(ChangeSettings(access={"actions": {"deny": ["memory.search"]}}))
    with pytest.raises(Forbidden):
        await found(agent, "oak")


async def test_of_a_long_message_only_the_proposed_passages_are_analyzed(owner, monkeypatch):
    filler = "".join(f"Line {number} of the build's log says nothing new.\n" for number in range(8000))
    await say(owner, "s", f"{filler}\nThe marzipan login is password=Xk29fLq7Zr41\n\n{filler}")
    await settle(owner)
    analyzed, terms = [], analyzer.terms
    monkeypatch.setattr(analyzer, "terms", lambda text: analyzed.append(text) or terms(text))
    (hit,) = (await owner.ask(Search(query="marzipan"))).items
    assert "marzipan login is password=[credential]" in hit.text
    assert sum(map(len, analyzed)) < len(filler) / 4
