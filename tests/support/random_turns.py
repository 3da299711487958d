"""Seeded turns of every shape and size, in each format."""

import json

from tests.support.chats import answering, assistant, loop, system, turn_calling, user

WORDS = ["crate", "pallet\n", "dock", "north", "倉庫", "naïve", "🦩", "SKU-2291", '"late"', "the"]


def prose(rng):
    return "Note " + " ".join(rng.choices(WORDS, k=rng.choices([5, 100, 900, 5_000], [6, 4, 2, 1])[0]))


def text(form, words):
    return {"type": "input_text" if form == "responses" else "text", "text": words}


def image(form, data="QUJD"):
    url = f"data:image/png;base64,{data}"
    return {
        "openai": {"type": "image_url", "image_url": {"url": url}},
        "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}},
        "responses": {"type": "input_image", "image_url": url},
    }[form]


def document(form, words):
    return {
        "openai": {"type": "file", "file": {"file_id": "file-1"}},
        "anthropic": {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": words}},
        "responses": {"type": "input_file", "file_id": "file-1"},
    }[form]


def unknown(form, words):
    if form == "responses":
        return [user("Odd."), {"type": "hologram", "id": "h", "frames": words}, assistant("So.")]
    block = {"type": "hologram", "frames": words}
    return [user([text(form, "Odd."), block]), assistant([text(form, "So."), block])]


def thought(form, words):
    if form == "responses":
        return [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": words}, assistant("So.")]
    if form == "anthropic":
        return [assistant([{"type": "redacted_thinking", "data": words}, text(form, "So.")])]
    return [assistant("So.") | {"reasoning_content": words}]


def anything(rng, form, n):
    many = rng.choice([2, 9, 300])
    ids = [f"c{n}_{place}" for place in range(many)]
    return rng.choice(
        [
            lambda: [user(prose(rng))],
            lambda: [user("Go on."), assistant(prose(rng))],
            lambda: [user("Go on."), system(prose(rng)), assistant("Noted.")],
            lambda: [user([text(form, f"Part {place}.") for place in range(many)])],
            lambda: [user([text(form, "See."), *[image(form)] * many])],
            lambda: [user([text(form, "Read."), document(form, prose(rng))])],
            lambda: unknown(form, prose(rng)),
            lambda: [user("Think."), *thought(form, prose(rng))],
            lambda: [user("Go on."), assistant("Done.") | {"vendor": prose(rng)}],
            lambda: loop(form, n, [prose(rng), json.dumps({"rows": prose(rng).split()})]),
            lambda: loop(form, n, [[text(form, prose(rng)), *[image(form)] * 3]] if form != "openai" else ["ok"]),
            lambda: [*turn_calling(form, ids[:1], prose(rng)), *answering(form, ids[:1], ["Written."])],
            lambda: [*turn_calling(form, ids), *answering(form, ids, ["It is in stock."] * many)],
        ]
    )()
