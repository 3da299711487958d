"""`carnet backup`, `restore` and `migrate`: they work on the database itself, and need no key but the master key."""

import asyncio
import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from carnet.cli.files import STDIN as PIPE
from carnet.cli.launch import stores
from carnet.cli.launch.data_folder import DataFolder
from carnet.cli.options import ConfigFile, Data
from carnet.cli.private_files import private_file, write_private
from carnet.contracts.errors import CannotStart, JournalBroken
from carnet.runtime.configuration import load_config
from carnet.runtime.deployment import Deployment, read_secret
from carnet.runtime.maintenance import Restored, maintaining


def _key_beside(file: Path) -> Path:
    return file.with_name(f"{file.name}.key")


def migrate(data: Data = None, config: ConfigFile = None) -> None:
    """Check the configuration and the master key, then bring the database to this release's format."""
    load_config(config)

    async def run() -> list[int]:
        async with (
            stores.existing(Deployment.from_environment(), DataFolder.named(data)) as found,
            maintaining(found) as journal,
        ):
            return await journal.migrate()

    applied = asyncio.run(run())
    print(f"The database is now of format {applied[-1]}." if applied else "The database is up to date.")


def backup(file: Annotated[Path, typer.Argument(help="A new file, or `-` for a pipe.")], data: Data = None) -> None:
    """Write every tenant's journal and checkpoint to FILE, and the master key to FILE.key. Carnet may be running."""
    if file == PIPE and sys.stdout.isatty():
        raise CannotStart("A backup is not text. Name a file, or redirect the output.")
    if taken := [path for path in (file, _key_beside(file)) if file != PIPE and path.exists()]:
        raise CannotStart(f"{taken[0]} exists. Name a new file.")

    async def run(output: BinaryIO) -> str:
        async with (
            stores.existing(Deployment.from_environment(), DataFolder.named(data)) as found,
            maintaining(found) as journal,
        ):
            await journal.back_up(output)
            return f"{found.master_key}\n"

    if file == PIPE:
        asyncio.run(run(sys.stdout.buffer))
        print("The backup is whole. It cannot be read without the master key, which it does not hold.", file=sys.stderr)
        return
    with private_file(file) as output:
        write_private(_key_beside(file), asyncio.run(run(output)))
    print(f"Backed up to {file}. Its master key is in {_key_beside(file)}: keep the two apart.")


def restore(
    file: Annotated[Path, typer.Argument(help="From `carnet backup`, or `-` for a pipe.")],
    data: Data = None,
    key: Annotated[Path | None, typer.Option(help="Its master key's file. Unset, it is FILE.key.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Lose all that the database holds now.")] = False,
) -> None:
    """Load a backup, verify it, and start a new epoch in every tenant, so that indexes and caches fill again."""
    saved_key = read_secret(key or _key_beside(file)) if key or _key_beside(file).exists() else None

    async def run(source: BinaryIO) -> Restored:
        async with (
            stores.to_restore(Deployment.from_environment(), DataFolder.named(data), saved_key) as (found, checkpoints),
            maintaining(found) as journal,
        ):
            return await journal.restore(source, checkpoints, replace=replace)

    with _seekable(file) as source:
        restored = asyncio.run(run(source))
    print(f"Restored to {restored.made_at:%Y-%m-%d %H:%M:%S}Z. Repeat the erasures and revocations made since.")
    if restored.damaged:
        raise JournalBroken(
            f"These tenants do not verify, and are read-only: {', '.join(restored.damaged)}. "
            "See `carnet audit verify --tenant ID`."
        )


@contextlib.contextmanager
def _seekable(file: Path) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() if file == PIPE else file.open("rb") as source:
        if file == PIPE:
            shutil.copyfileobj(sys.stdin.buffer, source)
        yield source
