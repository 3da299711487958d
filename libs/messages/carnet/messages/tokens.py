"""What JSON, attachments and tool schemas cost in a model's window, by a given counter of text."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from carnet.messages.media import AUDIO_KINDS, IMAGE_KINDS, MEDIA_KINDS, read_media
from carnet.messages.parts import Media
from carnet.messages.pdf import pdf_size

TokenCounter = Callable[[str], int]

MESSAGE_OVERHEAD = 4
CALL_OVERHEAD = 8
TOOL_OVERHEAD = 8
LOW_DETAIL_IMAGE = 85
IMAGE = 1_600
AUDIO = 2_000
DOCUMENT = 3_000
"""For one whose content Carnet cannot see."""
QUICK_CHARACTERS, VALUE_CHARACTERS = 32 << 10, 32
_FILE_KINDS = (*MEDIA_KINDS.difference(IMAGE_KINDS),)


def is_slow_to_count(messages: object) -> bool:
    """Whether it may take over a few milliseconds: there is much text, or a file, which may have to be opened."""
    size, pending = 0, [messages]
    while pending and size <= QUICK_CHARACTERS:
        if isinstance(value := pending.pop(), str):
            size += len(value)
        elif isinstance(value, (dict, list, tuple)):
            size += VALUE_CHARACTERS * len(value)
            if size > QUICK_CHARACTERS or (isinstance(value, dict) and value.get("type") in _FILE_KINDS):
                return True
            pending += [*value, *value.values()] if isinstance(value, dict) else value
    return size > QUICK_CHARACTERS


def tools_tokens(tools: Sequence[Any] | None, count: TokenCounter) -> int:
    """The cost of a request's tool schemas. A deferred one costs nothing until a message loads it."""
    return sum(tool_tokens(tool, count) for tool in tools or () if not _is_deferred(tool))


def tool_tokens(tool: Any, count: TokenCounter) -> int:
    return TOOL_OVERHEAD + data_tokens(tool, count, media=False)


def deferred_tools(tools: Sequence[Any] | None) -> dict[str, Any]:
    """By name."""
    return {str(tool.get("name")): tool for tool in tools or () if _is_deferred(tool)}


def _is_deferred(tool: Any) -> bool:
    return isinstance(tool, dict) and tool.get("defer_loading") is True


def data_tokens(data: Any, count: TokenCounter, *, media: bool = True) -> int:
    """The cost of any JSON value as its text. With `media`, attachments inside it cost their allowance instead."""
    pieces = list(_pieces(data, count, media))
    return sum(p for p in pieces if isinstance(p, int)) + count("".join(p for p in pieces if isinstance(p, str)))


def _pieces(data: Any, count: TokenCounter, media: bool) -> Iterator[str | int]:
    pending: list[tuple[str, Any]] = [("", data)]  # a stack, since a client chooses the depth
    while pending:
        lead, value = pending.pop()
        if media and (allowance := _allowance(value, count)):
            yield allowance
        elif isinstance(value, dict):
            yield lead + "{} "
            pending += [(f'"{key}": ', item) for key, item in reversed(value.items())]
        elif isinstance(value, list):
            yield lead + "[] "
            pending += [("", item) for item in reversed(value)]
        else:
            yield f'{lead}"{value}", '


def _allowance(value: Any, count: TokenCounter) -> int:
    match value:
        case {"type": str(kind)} if kind in MEDIA_KINDS:
            return media_tokens(read_media(value), count)
        case {"type": "base64"} | {"mime_type": _, "data": _} | {"mimeType": _, "data": _} | {"mimeType": _, "blob": _}:
            return DOCUMENT
        case str() if value.startswith("data:") and ";base64," in value[:128]:
            return IMAGE if value.startswith("data:image/") else DOCUMENT
    return 0


def media_tokens(media: Media, count: TokenCounter) -> int:
    """A model is given each page of a PDF twice: as its text, and as an image."""
    if media.is_image:
        return IMAGE
    if media.kind in AUDIO_KINDS:
        return AUDIO
    if not media.is_pdf:
        return CALL_OVERHEAD + count(text) if (text := media.text) else DOCUMENT
    size = pdf_size(media.data)
    text_tokens = count(size.sample) * size.characters // max(len(size.sample), 1)
    return size.pages * IMAGE + text_tokens if size.pages else DOCUMENT
