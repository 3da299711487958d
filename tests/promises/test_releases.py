"""The stored releases cover every type of event, and stay as they were saved."""

import hashlib

import yaml

from carnet.contracts import registry
from scripts.fixture import ROOT, STORED, VERSION

# Of each folder's files, in the order of their names. A release is added when the version moves past it.
DIGESTS = {
    "stored/0.1.0": "0b6c9342324178e58a2bf2c7e484209a0f3d529c55d2e9c04a151476490702a0",
    "stored-forks": "4df4e56ab256f905e0d457c4ed18ecdbcc88d980e41047d8da9d7a6a07c75748",
    # Commit 07f4207 wrote three versions of events that no release writes.
    "stored/0.2.0.dev1": "87cc0d5d946a88d52ae1f2eb0ad9c707360276f05e66602dd60bcfe1e4cc873e",
}


def test_every_type_of_event_is_in_a_stored_release(releases):
    """That a release's backup holds the types which it names is checked as it is read back."""
    stored = {name for release in releases for name in release.event_types}
    declared = {name for name, kind in registry.events().items() if kind.__module__.startswith("carnet.")}
    assert declared == stored, "see The two promises in CONTRIBUTING.md"


def test_no_earlier_release_has_been_edited():
    folders = [STORED.parent / "stored-forks", *(each for each in STORED.iterdir() if each.name != VERSION)]
    assert {
        str(folder.relative_to(STORED.parent)): hashlib.sha256(
            b"".join(file.read_bytes() for file in sorted(folder.iterdir()))
        ).hexdigest()
        for folder in folders
    } == DIGESTS


def test_the_deployment_files_name_this_version():
    chart = yaml.safe_load((ROOT / "helm/carnet/Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == VERSION
    assert f"image: carnet:{VERSION}\n" in (ROOT / "docker-compose.yml").read_text()
