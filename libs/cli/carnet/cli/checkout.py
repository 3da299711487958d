"""The text files of a checkout, as `carnet sync` sends them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec
from pydantic import TypeAdapter, ValidationError

from carnet.cli import files
from carnet.client import Invalid
from carnet.contracts.sources import FilePath
from carnet.contracts.workspace_text import FILE_BYTES, cleaned, content_hash, decoded, is_key_file

_PATH = TypeAdapter[str](FilePath)
_NEVER = (".git", ".hg", ".svn")

Ignores = list[tuple[Path, GitIgnoreSpec]]


class Skipped(Exception):
    """Its message says why a file is not sent."""


@dataclass
class Scan:
    files: dict[str, tuple[Path, str]] = field(default_factory=dict)
    """Each file's place on the disk and its hash, by its path in the workspace."""
    skipped: dict[str, str] = field(default_factory=dict)


def top_of(folder: Path) -> Path:
    """Paths count from the top of the checkout, wherever in it the command is run."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


class Checkout:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise Invalid(f"{root} is not a folder.")
        self.root = root.resolve()
        self._hashes: dict[tuple[Path, int, int], str] = {}

    def scan(self) -> Scan:
        """A file is read again only if it has changed since the last scan."""
        scan, known, self._hashes = Scan(), self._hashes, {}
        found = dict.fromkeys(self._walk(self.root, _ignores(self.root, ".git/info/exclude"), scan))
        for file in found:
            shown = file.relative_to(self.root).as_posix()
            try:
                path, target = _in_workspace(shown), Path(os.path.realpath(file)) if file.is_symlink() else file
                if not target.is_relative_to(self.root):
                    raise Skipped("a link that leaves the checkout")
                if target not in found or not target.is_file():
                    raise Skipped("not a regular file, or a link to what is not synced")
                if is_key_file(path):
                    raise Skipped("a file of keys")
                if path in scan.files:
                    raise Skipped("its name is another spelling of a file that is synced")
                key = target, (stat := target.stat()).st_ctime_ns, stat.st_size
                self._hashes[key] = known.get(key) or content_hash(self.text_of(target))
                scan.files[path] = target, self._hashes[key]
            except (Skipped, OSError) as reason:
                scan.skipped[shown] = _why(reason)
        return scan

    def text_of(self, file: Path) -> str:
        with file.open("rb") as opened:
            content = opened.read(FILE_BYTES + 1)
        if len(content) > FILE_BYTES:
            raise Skipped(f"larger than {FILE_BYTES >> 20} MiB")
        try:
            text = cleaned(decoded(content))
        except Invalid:
            raise Skipped("not UTF-8 text") from None
        if "\0" in text:
            raise Skipped("not UTF-8 text")
        if is_key_file(file.relative_to(self.root).as_posix(), text):
            raise Skipped("a file of keys")
        return text

    def _walk(self, folder: Path, ignores: Ignores, scan: Scan) -> Iterator[Path]:
        try:
            ignores, entries = [*_ignores(folder, ".gitignore"), *ignores], sorted(folder.iterdir())
        except OSError as error:
            scan.skipped[f"{folder.relative_to(self.root).as_posix()}/"] = _why(error)
            return
        for entry in entries:
            is_folder = entry.is_dir() and not entry.is_symlink()
            if entry.name not in _NEVER and not _ignored(entry, is_folder, ignores):
                yield from self._walk(entry, ignores, scan) if is_folder else (entry,)


def _ignores(folder: Path, name: str) -> Ignores:
    if not (file := folder / name).is_file():
        return []
    try:
        return [(folder, GitIgnoreSpec.from_lines(files.read_text(file).split("\n")))]
    except ValueError as error:
        raise Invalid(f"{file} has a pattern that cannot be read: {error}") from None


def _ignored(entry: Path, is_folder: bool, ignores: Ignores) -> bool:
    """The nearest file that has anything to say decides, as in git."""
    verdicts = (spec.check_file(entry.relative_to(at).as_posix() + "/" * is_folder).include for at, spec in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _in_workspace(path: str) -> str:
    try:
        return _PATH.validate_python(path)
    except ValidationError:
        raise Skipped("its name is too long, not UTF-8, or holds a control character") from None


def _why(reason: Exception) -> str:
    return (reason.strerror or "unreadable").lower() if isinstance(reason, OSError) else str(reason)
