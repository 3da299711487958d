"""Runs in the peers' environment. Each line in names a function with its arguments; each line out is its seconds."""

import atexit
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MODEL = "Xenova/all-MiniLM-L6-v2"


def mem0(folder: str, stop_words: list[str]) -> dict[str, Callable[..., Any]]:
    from fastembed import SparseTextEmbedding, TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from mem0 import Memory

    graph = "onnx/model_quantized.onnx"
    TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), 384, model_file=graph)
    memory = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": MODEL}},
            "vector_store": {
                "provider": "qdrant",
                "config": {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384},
            },
            "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}},
            "history_db_path": f"{folder}/history.db",
        }
    )
    # Its word search would download a list of stop words.
    Path(folder, "english.txt").write_text("\n".join(stop_words))
    words = SparseTextEmbedding("Qdrant/bm25", specific_model_path=folder)
    memory.vector_store._bm25_encoder = words
    atexit.register(memory.vector_store.client.close)

    def add(messages: list[dict[str, str]]) -> None:
        assert len(memory.add(messages, user_id="bench", infer=False)["results"]) == len(messages)

    def search(query: str, by_words_too: bool) -> None:
        memory.vector_store._bm25_encoder = by_words_too and words  # False is what mem0 sets when that download fails
        assert memory.search(query, top_k=10, filters={"user_id": "bench"})["results"]

    return {"add": add, "search": search}


def langchain(history: list[dict[str, str]]) -> dict[str, Callable[..., Any]]:
    import tiktoken
    from langchain_core.messages import convert_to_messages, trim_messages

    messages, encoding = convert_to_messages(history), tiktoken.get_encoding("o200k_base")

    def count(some: list[Any]) -> int:
        return sum(4 + len(encoding.encode_ordinary(each.content)) for each in some)

    def trim(tokens: int) -> None:
        assert trim_messages(messages, max_tokens=tokens, token_counter=count, strategy="last", start_on="human")

    return {"trim": trim}


if __name__ == "__main__":
    functions: dict[str, Callable[..., Any]] = {"mem0": mem0, "langchain": langchain}
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        (name, *arguments), start = json.loads(line), time.perf_counter()
        functions |= functions[name](*arguments) or {}
        print(time.perf_counter() - start, file=replies, flush=True)
