"""Providers limit a request's images, pages and bytes, whatever its window."""

from collections.abc import Sequence

from carnet.context.view.domain.cached_part import EXCERPT_BYTES, CachedPart
from carnet.context.view.domain.collapsed_group import group_key
from carnet.context.view.domain.fold_steps import parts_in
from carnet.context.view.domain.fold_to_fit import newest_rows
from carnet.context.view.domain.view import View
from carnet.messages import Media

BYTES_PER_TOKEN = 8
"""Set aside for the text around the media, with its JSON."""


def within_media_limits(view: View) -> View:
    """The oldest go first, and down to half of the limit, or the prefix would change with every new one."""
    rows = [row for row in view.rows if row.has_media and row.shown.messages]
    rows = [row for row in rows if group_key(row.group.head.index) not in view.keeps]
    shown = [
        (part, media) for part in parts_in(rows) if (media := part.resource.media) and part.handle not in view.keeps
    ]
    if not shown:
        return view
    limits, new = view.codec.limits, {part.handle for part in parts_in(newest_rows(view))}
    # A damaged document is sent once, so that its sender learns of it from the provider.
    refused = {
        part
        for part, media in shown
        if (media.is_image and media.size > limits.image_bytes) or (part.handle not in new and media.is_damaged)
    }
    shown = [(part, media) for part, media in shown if part not in refused]
    pinned = {part.handle for part in parts_in(row for row in rows if row.pinned)}
    shown.sort(key=lambda each: (each[0].handle in new, each[0].handle in pinned))
    text = min(BYTES_PER_TOKEN * min(view.tokens, view.settings.budget.total), limits.body_bytes // 2)
    for limit, amounts in (
        (limits.images, [int(_counts_as_image(media)) for _, media in shown]),
        (limits.pdf_pages, [media.pages for _, media in shown]),
        (limits.body_bytes - text, [part.size for part, _ in shown]),
    ):
        left = [(part, amount) for (part, _), amount in zip(shown, amounts, strict=True) if part not in refused]
        refused.update(_over(left, limit, new | pinned))
    return view.folding({part.handle: EXCERPT_BYTES if part.has_text else 0 for part in refused})


def _counts_as_image(media: Media) -> bool:
    return media.is_image or media.is_pdf


def _over(amounts: Sequence[tuple[CachedPart, int]], limit: int, wanted: set[str]) -> list[CachedPart]:
    """One that is past the limit by itself goes first, since the others' going would not help."""
    gone = [part for part, amount in amounts if amount > limit]
    total = sum(amount for _, amount in amounts if amount <= limit)
    for part, amount in amounts if total > limit else ():
        if 0 < amount <= limit and total > (limit if part.handle in wanted else limit // 2):
            gone.append(part)
            total -= amount
    return gone
