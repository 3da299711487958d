"""A project's synced files, and the sources that memories cite in them."""

from carnet.memory.workspace.files import Files
from carnet.memory.workspace.handlers import FileHandlers
from carnet.memory.workspace.rules import RulesFileHandlers
from carnet.memory.workspace.sources import Workspace

__all__ = ["FileHandlers", "Files", "RulesFileHandlers", "Workspace"]
