"""Converts each document in a process of its own, which a file may stall, exhaust or crash without harm."""

import asyncio
import json
import signal
from dataclasses import dataclass
from weakref import WeakValueDictionary

from carnet.contracts.config.limits import Limits
from carnet.contracts.errors import CarnetError, Invalid, TooLarge
from carnet.domain.document_kinds import REFUSAL
from carnet.memory.documents.conversion import worker
from carnet.runtime.processes.worker_process import run_worker

AT_ONCE, AT_ONCE_FOR_A_TENANT = 3, 2
CLOCK_FACTOR = 2
"""A process that waits uses no processor time, so it is also ended after this multiple of its time by the clock."""
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # a library that loads NumPy must not reserve memory for each core
    "MALLOC_TOP_PAD_": str(4 << 20),  # or glibc returns each PDF page's memory to the system, and asks for it again
}


@dataclass(frozen=True, slots=True)
class Converted:
    text: str
    bytes: int
    pages: int | None
    warnings: list[str]


class Converter:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._slots = limits, asyncio.Semaphore(AT_ONCE)
        self._tenant_slots = WeakValueDictionary[str, asyncio.Semaphore]()

    async def convert(self, tenant: str, kind: str, content: bytes) -> Converted:
        async with self._tenant_slots.setdefault(tenant, asyncio.Semaphore(AT_ONCE_FOR_A_TENANT)), self._slots:
            output, status = await self._run(kind, content)
        if status:
            raise self._failure(status)
        line, _, text = output.partition(b"\n")
        if code := (head := json.loads(line)).get("code"):
            raise refusal(head["message"], code)
        return Converted(text.decode(), len(text), head["pages"], head["warnings"])

    async def _run(self, kind: str, content: bytes) -> tuple[bytes, int]:
        limits = self._limits
        sizes = limits.document_memory_bytes, limits.document_text_bytes, limits.document_unpacked_bytes
        arguments = kind, *map(str, (limits.document_seconds, *sizes))
        try:
            async with asyncio.timeout(CLOCK_FACTOR * limits.document_seconds):
                return await run_worker(worker.__name__, *arguments, content=content, environment=_TUNING)
        except TimeoutError:
            return b"", -signal.SIGXCPU

    def _failure(self, status: int) -> CarnetError:
        memory = f"needs more than {self._limits.document_memory_bytes:,} bytes of memory (limits.documentMemoryBytes)"
        if status == -signal.SIGXCPU:
            seconds = self._limits.document_seconds
            return refusal(f"reading it takes more than {seconds} s (limits.documentSeconds)", "document_too_large")
        if status == worker.OUT_OF_MEMORY:
            return refusal(f"reading it {memory}", "document_too_large")
        return refusal(f"its reader crashed: it is damaged, or {memory}", "damaged")


def refusal(cause: str, code: str) -> CarnetError:
    return (TooLarge if code == "document_too_large" else Invalid)(f"{REFUSAL}{cause}.", code=code)
