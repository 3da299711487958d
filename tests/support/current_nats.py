"""A nats-server as new as the one that Compose pins. Debian's stable release has a far older one."""

import os
import subprocess
from pathlib import Path

from tests.support.debian import unpacked


def current_nats_server():
    return Path(os.environ.get("NATS_SERVER") or _from_debian_unstable()).absolute()


def _from_debian_unstable():
    """Through the mirror that this machine already uses."""
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirror = next(each for each in subprocess.check_output(listing, text=True).split() if each.endswith("/debian/"))
    source = f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} unstable main"
    return next(unpacked("nats-server", source).glob("usr/*bin/nats-server"))
