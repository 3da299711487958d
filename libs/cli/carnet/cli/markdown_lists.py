"""Reads the items of Markdown lists as memories: those that a person wrote, and those that Carnet exported."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import ValidationError

from carnet.client import Invalid
from carnet.client.types import ImportItem

_EXPORTED = re.compile(r"(?P<text>.*?) ?(?<!\\)<small>(?P<about>.*)</small>(?: \^\w+)?")
_ABOUT = re.compile(
    r"(?P<kind>fact|note) (?P<id>\w+)(?:.* · source (?P<path>.+):(?P<first>\d+)-(?P<last>\d+) (?P<state>\w+)$)?"
)
_SUBJECT = re.compile(r"\*\*(?P<subject>(?:\\.|[^*\\]){1,400}?)(?:\*\*:|:\*\*) +(?P<text>\S.*)")
_OTHER_BULLETS = re.compile(r"^([ \t]*)[•◦▪‣–·][ \t\xa0]+|^([ \t]*)[-*+]\xa0+", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A\n*--- *\n\w[\w -]*:.*?\n--- *\n", re.DOTALL)


@dataclass(frozen=True)
class Entry:
    line: int
    text: str
    item: ImportItem | None = None
    fault: str | None = None
    """Why there is no item."""


def entries(markdown: str, *, facts: bool) -> Iterator[Entry]:
    """With `facts`, a line that a person wrote as `**subject**: text` is a fact."""
    for line, words, heading in _list_items(markdown):
        if not (exported := _EXPORTED.fullmatch(words)):
            fact = _SUBJECT.fullmatch(words) if facts else None
            fields = fact.groupdict() | {"kind": "fact"} if fact else {"text": words}
            yield _entry(line, fields | {"tags": [heading] if heading else []})
        elif about := _ABOUT.match(exported["about"]):  # a line of the digest or of a daily log only points at notes
            yield _exported_entry(line, exported["text"], about)


def _list_items(markdown: str) -> Iterator[tuple[int, str, str]]:
    """Each item's line, words and heading. An item that ends in a colon leads into each of those under it."""
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), markdown)
    tree, heading = SyntaxTreeNode(MarkdownIt().parse(_OTHER_BULLETS.sub(r"\1\2- ", text))), ""
    for node in tree.walk():
        if node.type == "heading":
            heading = "" if node.tag == "h1" else " ".join(node.children[0].content.split())[:64].strip()
        elif node.type == "list_item" and (own := _words(node)) and not (own.endswith(":") and len(node.children) > 1):
            outer = node.parent.parent if node.parent else None
            lead = _words(outer) if outer and outer.type == "list_item" else ""
            yield (node.map or (0, 0))[0] + 1, f"{lead} {own}" if lead.endswith(":") else own, heading


def _words(item: SyntaxTreeNode) -> str:
    parts = (
        each.children[0].content if each.children else each.content
        for each in item.children
        if not each.type.endswith("_list")
    )
    return re.sub(r"^\[[ xX]\] ", "", " ".join(" ".join(parts).split()))


def _exported_entry(line: int, words: str, about: re.Match[str]) -> Entry:
    parts = found.groupdict() if (found := _SUBJECT.fullmatch(words)) else {"text": words}
    fields: dict[str, Any] = {name: _unescaped(value) for name, value in parts.items()}
    if about["state"] not in (None, "unchanged"):
        return Entry(line, fields["text"], fault=f"its source had {about['state']}")
    if about["path"]:
        lines = {"first_line": int(about["first"]), "last_line": int(about["last"])}
        fields["source"] = {"path": _unescaped(about["path"]), **lines}
    return _entry(line, fields | {"kind": about["kind"], "id": about["id"]})


def _entry(line: int, fields: dict[str, Any]) -> Entry:
    try:
        return Entry(line, fields["text"], ImportItem(**fields))
    except ValidationError as error:
        return Entry(line, fields["text"], fault=str(Invalid.explaining(error)))


def _unescaped(text: str) -> str:
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", text)
