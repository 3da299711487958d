"""Who may read what a run found, and how one of its claims becomes a note."""

from carnet.contracts.calls import Actor
from carnet.contracts.errors import Forbidden, NotFound
from carnet.contracts.memories import CreateNote
from carnet.contracts.research import Claim
from carnet.contracts.searchable import TENANT_WIDE
from carnet.contracts.sources import Lines
from carnet.research.domain.run import State
from carnet.retrieval.documents import project_of


def require_readable(state: State, reader: Actor) -> None:
    """A link between projects grants nothing, and neither does a run that followed it."""
    if state.started is None:
        raise NotFound("There is no such run in this project.")
    homes = {project_of(stream) for stream, _ in state.origins.values()} - {TENANT_WIDE}
    if not all(map(reader.reaches, homes)):
        raise Forbidden("The run has a source in a linked project that this key does not reach. Start your own run.")


def claim_at(state: State, index: int) -> Claim:
    if index >= len(state.claims):
        raise NotFound(f"There is no claim {index} in this run.")
    return state.claims[index]


def note_of(claim: Claim, state: State) -> CreateNote:
    """A claim from a file cites the lines of its quote. Any other names its source in its text."""
    if (evidence := state.source(claim.label).evidence) is None:
        raise NotFound("The claim's source was erased.")
    if evidence.lines is None:
        return CreateNote(text=f"{claim.text} (from {evidence.uri})", tags=("research",))
    first = evidence.lines.first_line + evidence.text.count("\n", 0, evidence.text.find(claim.quote))
    lines = Lines(path=evidence.lines.path, first_line=first, last_line=first + claim.quote.count("\n"))
    return CreateNote(text=claim.text, source=lines, tags=("research",))
