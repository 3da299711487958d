"""Small file systems in memory, which only this run sees, and which it can leave without a free block."""

import asyncio
import contextlib
import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SIZE = 1 << 30
MS_REMOUNT, MNT_DETACH = 32, 2
INSIDE = "CHAOS_IN_NAMESPACE"

_libc = ctypes.CDLL(None, use_errno=True)


def enter_mount_namespace() -> None:
    """Start this program again in a namespace of its own, so that its mounts end with it, however it ends."""
    if not os.environ.get(INSIDE):
        as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        command = ["unshare", *as_user, "--mount", sys.executable, *sys.orig_argv[1:]]
        os.execvpe(command[0], command, os.environ | {INSIDE: "1"})


@dataclass
class Disk:
    path: Path

    @contextlib.contextmanager
    def mounted(self) -> Iterator["Disk"]:
        """The servers' logs lie on their disks, so they are copied out at the end."""
        self.path.mkdir(parents=True)
        self._mount(0, f"size={SIZE},mode=700")
        (self.path / "in-use").write_text("A size of 0 would mean no limit.")
        try:
            yield self
        finally:
            for log in self.path.glob("*.log"):
                shutil.copy(log, self.path.parent)
            _libc.umount2(bytes(self.path), MNT_DETACH)

    async def keep_full(self, seconds: float) -> None:
        """Shrink it to what it holds, and again whenever something is deleted. The kernel then answers ENOSPC."""
        was_full, until = False, asyncio.get_running_loop().time() + seconds
        try:
            while not was_full or asyncio.get_running_loop().time() < until:
                self._mount(MS_REMOUNT, f"size={shutil.disk_usage(self.path).used}")
                was_full = was_full or not shutil.disk_usage(self.path).free
                await asyncio.sleep(0.05)
        finally:
            self._mount(MS_REMOUNT, f"size={SIZE}")

    def _mount(self, flags: int, options: str) -> None:
        failed = _libc.mount(b"tmpfs", bytes(self.path), b"tmpfs", ctypes.c_ulong(flags), options.encode())
        # Shrinking fails with EINVAL if the files have just grown, and is tried again.
        if failed and (flags, code := ctypes.get_errno()) != (MS_REMOUNT, errno.EINVAL):
            raise OSError(code, os.strerror(code), str(self.path))
