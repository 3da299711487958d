from carnet.context.matching.digest_cache import RUN, DigestCache
from carnet.context.matching.domain.fingerprints import Digester
from carnet.contracts.context.internal import ProxiedHistory
from tests.support.chats import exchanges, user


class Counting(Digester):
    digested = 0

    def of_message(self, message):
        self.digested += 1
        return super().of_message(message)


async def digests(cache, messages, digester):
    return (await cache.history(ProxiedHistory(format="openai", messages=messages), digester)).digests


async def test_a_growing_history_costs_only_its_newest_messages():
    cache, digester, messages = DigestCache(), Counting(b"key"), exchanges(0, 5 * RUN)
    await digests(cache, messages, digester)
    digester.digested = 0
    assert len(await digests(cache, [*messages, user("And then?")], digester)) == len(messages) + 1
    assert digester.digested == 1


async def test_an_edit_anywhere_and_another_persons_key_give_their_own_digests():
    cache, messages = DigestCache(), exchanges(0, RUN + 2)
    for digester in (Digester(b"key"), Digester(b"other")):
        for place in range(len(messages)):
            edited = [*messages[:place], messages[place] | {"content": "Edited."}, *messages[place + 1 :]]
            assert await digests(cache, edited, digester) == [*map(digester.message, edited)]
