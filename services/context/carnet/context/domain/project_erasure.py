"""The job that erases a project."""

from carnet.contracts.erasure import ErasedCounts, ErasureAdvanced, ErasureStarted, ProjectErasure
from carnet.contracts.streams import Recorded


def evolve(job: ProjectErasure | None, recorded: Recorded) -> ProjectErasure | None:
    if isinstance(event := recorded.event, ErasureStarted):
        return ProjectErasure(status="running", started_at=recorded.at, erased=ErasedCounts())
    if job and isinstance(event, ErasureAdvanced):
        status = "done" if event.done else job.status
        return ProjectErasure(status=status, started_at=job.started_at, erased=job.erased.plus(event.erased))
    return job


def start(job: ProjectErasure | None) -> list[ErasureStarted]:
    return [] if job and job.status == "running" else [ErasureStarted()]
