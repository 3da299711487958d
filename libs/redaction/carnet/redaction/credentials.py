"""Recognises credentials in text, so that they are never recorded, remembered or shown to a model.

Every pattern starts at a fixed word or after a boundary, and never backtracks far: time is linear in the text.
"""

from collections.abc import Callable, Iterator

from carnet.redaction.assignments import assigned_in
from carnet.redaction.kubernetes import secret_data_in
from carnet.redaction.logins import logins_in
from carnet.redaction.token_formats import tokens_in
from carnet.redaction.values import Span

MASK = "[credential]"
LONGEST_PLAIN_WORD = 15
"""A token is longer, and any other credential is told by the words around it."""


def holds_credential(text: str) -> bool:
    return any(True for _ in credentials_in(text))


def masked(text: str, *, keep_lines: bool = False) -> str:
    """The text with each credential replaced by a marker, and all else as it was.

    A key may span lines. With `keep_lines`, the lines after it keep their numbers.
    """
    return replaced(text, lambda start, end: MASK + "\n" * text.count("\n", start, end) if keep_lines else MASK)


def replaced(text: str, replacement: Callable[[int, int], str]) -> str:
    """The text with `replacement(start, end)` for each credential. Those that overlap count as one."""
    spans: list[Span] = []
    for start, end in sorted(credentials_in(text)):
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    pieces, shown = [], 0
    for start, end in spans:
        pieces += [text[shown:start], replacement(start, end)]
        shown = end
    return "".join([*pieces, text[shown:]])


def credentials_in(text: str) -> Iterator[Span]:
    if len(text) <= LONGEST_PLAIN_WORD and text.isidentifier():  # as most keys and many values of JSON are
        return
    # Every line then ends in LF and starts with its own first character, and no character has moved.
    text = text.replace("\r\n", " \n").replace("\r", "\n").replace("\ufeff", "\n")
    for find in (tokens_in, logins_in, assigned_in, secret_data_in):
        yield from find(text)
