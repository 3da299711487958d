import gzip
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import pytest
from packaging.version import Version

from scripts.fixture import STORED
from tests.support.servers import CARNET, Server, clean_environment


@dataclass
class Release:
    """What `scripts.fixture` saved."""

    folder: Path
    # The first releases saved none of these.
    keys = person = identity = passphrase = None
    members_replies = searches = MappingProxyType({})
    budgets = continuations = ()

    def __post_init__(self):
        self.backup = gzip.decompress((self.folder / "backup.zip.gz").read_bytes())
        vars(self).update(json.loads(gzip.decompress((self.folder / "expected.json.gz").read_bytes())))


FOLDERS = sorted(STORED.iterdir(), key=lambda folder: Version(folder.name))


@pytest.fixture(scope="session")
def releases():
    return [*map(Release, FOLDERS)]


@pytest.fixture(scope="session", params=FOLDERS, ids=lambda folder: folder.name)
def release(request):
    return Release(request.param)


@pytest.fixture(scope="module")
def restored():
    """A server with the newest release's backup, and the release."""
    newest = Release(FOLDERS[-1])
    server = Server(
        environment={"CARNET_MASTER_KEY": newest.master_key}, config={"limits": {"requestsPerSecond": 10**6}}
    )
    environment = clean_environment(CARNET_MASTER_KEY=newest.master_key)
    subprocess.run([CARNET, "restore", "-", "--data", server.data], input=newest.backup, env=environment, check=True)
    with server:
        yield server, newest
