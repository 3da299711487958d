"""Starts each gateway before the same provider, with its default settings."""

import contextlib
import json
import os
import secrets
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.gateways.conversations import MODELS, PATHS
from benchmarks.gateways.provider import is_listening
from benchmarks.harness import Connection, resident
from carnet.cli.servers.ports import free_port
from carnet.contracts.context.api.sessions import Format
from carnet.messages import CODECS
from tests.support.servers import Server
from tests.support.waiting import wait_until

LITELLM = Path(__file__).parents[2] / ".tools/litellm/bin/litellm"
PROJECT = "/v1/projects/bench"
_NO_DOWNLOADS = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


@dataclass(frozen=True)
class Gateway:
    name: str
    url: str
    key: str = ""
    project: str = ""
    resident: Callable[[], float] = float
    """MiB."""

    def connection(self) -> Connection:
        return Connection(self.url, self.key)

    def path(self, form: Format) -> str:
        return (f"{self.project}/{CODECS[form].base_path}" if self.project else "") + PATHS[form]


@contextlib.contextmanager
def carnet(provider: str, mode: str) -> Iterator[Gateway]:
    """It stores and indexes every message, with the default embedder."""
    profiles = {
        "openai": {"kind": "open_ai_compatible", "baseUrl": f"{provider}/v1", "model": "*"},
        "anthropic": {"kind": "anthropic", "baseUrl": provider, "model": "*"},
    }
    config = {
        "sandbox": {"networkDestinations": [provider]},
        "memory": {"semantic": {}},
        "models": {"profiles": profiles},
    }
    with Server(mode, config=config) as server:
        tenant = server.tenant()
        allowed = {"access": {"profile": "allow_all"}, "confirm": True}
        tenant.http.patch(f"{PROJECT}/settings", json=allowed).raise_for_status()
        yield Gateway(mode, server.url, tenant.key, PROJECT, lambda: resident(server))


@contextlib.contextmanager
def litellm(provider: str) -> Iterator[Gateway]:
    """With one worker, as `carnet serve` has, and no database, so it stores nothing."""
    key, port = f"sk-{secrets.token_hex(16)}", free_port()
    url = f"http://127.0.0.1:{port}"
    targets = {MODELS["openai"]: ("openai", f"{provider}/v1"), MODELS["anthropic"]: ("anthropic", provider)}
    models = [
        {"model_name": name, "litellm_params": {"model": f"{kind}/{name}", "api_base": base, "api_key": "unused"}}
        for name, (kind, base) in targets.items()
    ]
    environment = os.environ | {f"LITELLM_LOCAL_{each}": "True" for each in _NO_DOWNLOADS} | {"LITELLM_LOG": "ERROR"}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
        print(json.dumps({"model_list": models, "general_settings": {"master_key": key}}), file=config, flush=True)
        command = [LITELLM, "--host", "127.0.0.1", "--port", str(port), "--config", config.name]
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
            try:
                wait_until(lambda: is_listening(port), 180, "LiteLLM")
                memory = psutil.Process(server.pid).memory_info
                yield Gateway("LiteLLM", url, key, resident=lambda: memory().rss / 2**20)
            finally:
                server.kill()
