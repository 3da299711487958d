"""Digests a client's history. What it sent before costs one quick hash, however it would have to be normalized."""

from collections.abc import Sequence
from itertools import chain

from cachetools import LRUCache

from carnet.context.matching.domain.client_history import ClientHistory, SentMessage
from carnet.context.matching.domain.fingerprints import Digester
from carnet.contracts.base import JsonObject
from carnet.contracts.context.internal import ProxiedHistory
from carnet.domain.cache_keys import cache_key
from carnet.domain.json_slices import is_large
from carnet.runtime.processes.large_input import in_thread_if

RUN, CACHED_RUNS = 16, 8192
"""Messages are looked up so many at a time, and those that are left over one by one."""
QUICK_COST = 128 << 10


class DigestCache:
    """It holds no text, so an erasure has nothing to take from it."""

    def __init__(self) -> None:
        self._runs: LRUCache[tuple[str, bytes], list[SentMessage]] = LRUCache(CACHED_RUNS)

    async def history(self, sent: ProxiedHistory, digester: Digester) -> ClientHistory:
        messages, whose, end = sent.messages, digester.of(), len(sent.messages) // RUN * RUN
        runs = [*(messages[at : at + RUN] for at in range(0, end, RUN)), *([each] for each in messages[end:])]
        keys = await in_thread_if(sent.is_large, lambda: [(whose, cache_key(run)) for run in runs])
        known = [*map(self._runs.get, keys)]
        new = [at for at, each in enumerate(known) if each is None]

        def digested(run: Sequence[JsonObject]) -> list[SentMessage]:
            return [SentMessage.of(message, digester) for message in run]

        def history() -> ClientHistory:
            for at in new:
                known[at] = digested(runs[at])
            return ClientHistory(sent, digester, [*chain.from_iterable(filter(None, known))])

        made = await in_thread_if(sent.is_large or is_large([runs[at] for at in new], QUICK_COST), history)
        self._runs.update({keys[at]: known[at] or [] for at in new[: CACHED_RUNS // 4]})
        return made
