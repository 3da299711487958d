"""Keys under which to remember what was worked out from JSON, without keeping the JSON."""

import hashlib
import marshal
from typing import Any


def exact_form(value: Any) -> bytes:
    """Equal only for values that are written alike, with their keys in one order. Never store it."""
    return marshal.dumps(value, 2)  # later versions also write which parts are one object


def cache_key(value: Any) -> bytes:
    return hashlib.sha256(exact_form(value)).digest()
