"""A text's vector as the sum of its tokens' vectors, which WordLlama's package holds.

The `static` embedder stores these, so its `SPACE` must change with them.
"""

import hashlib
import importlib.metadata
from collections.abc import Sequence
from functools import cache

import numkong
import numpy as np
import regex
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

from carnet.retrieval.languages import COMMON_WORDS
from carnet.retrieval.normalization import normalized

Vector = NDArray[np.float32]
DIMENSIONS = 256

_WEIGHTS = "wordllama/weights/l2_supercat_256.safetensors"
_TOKENIZER = "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
_OTHER_SCRIPT = regex.compile(r"([\p{L}--\p{Latin}--\p{Common}][[\p{L}\p{M}]--\p{Latin}]*+)", regex.V1)
_SYLLABIC = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_FOREIGN_SHARE = 0.42
"""Up to this much of an English text's vector lies along those directions by chance, and is meaning."""
_GRAM_WEIGHT = 0.5
"""A word of a few n-grams then weighs what an English one does."""


class WordVectors:
    def __init__(self, tokenizer: CompiledTokenizer, weights: NDArray[np.float16]) -> None:
        self._tokenizer, self._weights = tokenizer, weights
        self._languages = np.linalg.qr(np.array([*map(self._of_tokens, COMMON_WORDS.values())]).T).Q

    def direction(self, text: str) -> Vector:
        """Of length 1, or zeros for a blank text."""
        vector = self.of(text)
        return vector / np.float32(np.linalg.norm(vector) or 1)

    def of(self, text: str) -> Vector:
        """To the model, any two texts in one language other than English are alike.

        In Latin letters, the directions that stand for those languages are taken out. Other scripts it only spells, so
        their words are hashed instead, and are near where they are spelled alike.
        """
        plain = normalized("NFKC", text.encode(errors="replace").decode()).lower()
        pieces = [plain] if plain.isascii() else _OTHER_SCRIPT.split(plain)
        known, others = pieces[::2], pieces[1::2]
        # The punctuation of a sentence in another script says nothing.
        words = [word for word in " ".join(known).split() if not others or any(map(str.isalnum, word))]
        total = self._of_tokens(" ".join(words))
        if np.linalg.norm(foreign := total @ self._languages) > _FOREIGN_SHARE * np.linalg.norm(total):
            total -= self._languages @ foreign
        return total + _hashed(others) if others else total

    def _of_tokens(self, text: str) -> Vector:
        tokens = self._tokenizer.encode(text, add_special_tokens=False).ids
        rows = numkong.astype(self._weights.take(tokens, axis=0), "float32")  # NumPy takes five times as long
        total: Vector = np.asarray(rows).sum(axis=0)
        return total


@cache
def word_vectors() -> WordVectors:
    """The first call takes a fifth of a second, so it belongs in a thread.

    The package is not imported: that would configure logging, and its loader asks the model hub.
    """
    package = importlib.metadata.distribution("wordllama")
    tokenizer = Tokenizer.from_file(str(package.locate_file(_TOKENIZER))).compile()
    return WordVectors(tokenizer, load_file(str(package.locate_file(_WEIGHTS)))["embedding.weight"])


def _hashed(words: Sequence[str]) -> Vector:
    """Each distinct n-gram's digest is a direction, with one bit for each dimension."""
    grams = {gram for word in words for gram in _grams(word)}
    digests = b"".join(hashlib.blake2s(gram.encode(), digest_size=DIMENSIONS // 8).digest() for gram in grams)
    ones = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, DIMENSIONS).sum(axis=0, dtype=np.float32)
    signs: Vector = _GRAM_WEIGHT * (2 * ones - len(grams))
    return signs


def _grams(word: str) -> list[str]:
    size, marked = (2, word) if _SYLLABIC.match(word) else (3, f" {word} ")
    return [marked[start : start + size] for start in range(max(1, len(marked) - size + 1))]
