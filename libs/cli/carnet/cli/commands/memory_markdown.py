"""`carnet memories export` and `import`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from carnet.cli import files, markdown_lists, notebooks, output
from carnet.cli.invocation import Invocation, client_command
from carnet.cli.markdown_lists import Entry
from carnet.cli.text import one_line
from carnet.client import Carnet, Invalid
from carnet.client.types import Imported

ITEMS_AT_ONCE = 200


@client_command
def export(
    cli: Invocation,
    folder: Annotated[Path, typer.Argument(help="Where MEMORY.md goes.")] = Path(),
    notebook: Annotated[bool, typer.Option("--notebook", help="Also the digest, topic pages and daily logs.")] = False,
) -> None:
    """Write the facts to MEMORY.md. Text outside the generated markers is never touched."""
    pages = {name: text for name, text in cli.carnet.get_notebook().pages.items() if notebook or name == "MEMORY.md"}
    notebooks.write_pages(folder, pages, tidy=notebook)
    cli.result({"pages": list(pages)}, f"Wrote {output.counted(len(pages), 'page')} in {folder}.")


@client_command
def import_(
    cli: Invocation,
    path: Annotated[Path, typer.Argument(help="A Markdown file, a folder of them, or - for stdin.")],
    preview: Annotated[bool, typer.Option("--preview", help="Show what would be added, and add nothing.")] = False,
    facts: Annotated[bool, typer.Option("--facts", help="Make facts of `**subject**: text`, as in MEMORY.md.")] = False,
) -> None:
    """Make a note of each item of each list. An exported line that you edited corrects its memory."""
    found = [
        (f"{files.name_of(file)}:{entry.line}", entry)
        for file in _markdown_files(path)
        for entry in markdown_lists.entries(files.read_text(file), facts=facts or file.name.lower() == "memory.md")
    ]
    if not found:
        raise Invalid(f"{files.name_of(path)} holds no list items. Only those are imported.")
    outcomes = _send(cli.carnet, [entry for _, entry in found], preview=preview)
    rows = [
        {"where": where, "text": entry.text, **dict(outcome)}
        for (where, entry), outcome in zip(found, outcomes, strict=True)
    ]
    shown = [
        [row["where"], row["outcome"], one_line(row["text"], 100), row["detail"]]
        for row in rows
        if preview or row["outcome"] == "refused"
    ]
    table = [output.table(["Line", "Outcome", "Text", "Why"], shown)] if shown else []
    counts = ", ".join(f"{name} {count:,}" for name, count in Counter(each.outcome for each in outcomes).items())
    cli.result({"items": rows}, *table, f"{'Would be' if preview else 'Items'}: {counts}.")


def _markdown_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    unhidden = (each for each in sorted(path.rglob("*")) if "/." not in f"/{each.relative_to(path)}")
    return [each for each in unhidden if each.suffix.lower() == ".md" and each.is_file()]


def _send(carnet: Carnet, entries: list[Entry], *, preview: bool) -> list[Imported]:
    """An outcome for each entry, in their order."""
    items = [entry.item for entry in entries if entry.item]
    batches = (items[start : start + ITEMS_AT_ONCE] for start in range(0, len(items), ITEMS_AT_ONCE))
    answers = (answer for batch in batches for answer in carnet.import_memories(items=batch, preview=preview).items)
    return [next(answers) if entry.item else Imported(outcome="refused", detail=entry.fault) for entry in entries]
