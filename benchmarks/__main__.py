"""Runs the benchmarks: `python -m benchmarks [NAME...]`.

A benchmark is a module of this folder with a function `rows()`, plain or async, that returns or yields `Row`s.
"""

import argparse
import importlib
import inspect
import pkgutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvloop
from rich.console import Console
from rich.table import Table

from benchmarks.harness import Row


def find_benchmarks() -> dict[str, Callable[[], Any]]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__"]
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in names}
    return {name: module.rows for name, module in modules.items() if hasattr(module, "rows")}


def measure(rows: Callable[[], Any]) -> list[Row]:
    async def gathered() -> list[Row]:
        return [row async for row in rows()] if inspect.isasyncgenfunction(rows) else list(await rows())

    is_async = inspect.isasyncgenfunction(rows) or inspect.iscoroutinefunction(rows)
    return uvloop.run(gathered()) if is_async else list(rows())


def table_of(rows: list[Row]) -> Table:
    table = Table("Benchmark", "Figures", "Ratio", "Target", "", show_lines=True)
    for row in rows:
        figures = (f"{label}: {value:,.{0 if value >= 100 else 2}f}" for label, value in row.figures.items())
        verdict = "" if not row.target else "met" if row.met else "MISSED"
        table.add_row(row.name, "\n".join(figures), f"{row.ratio:.2f}", row.target, verdict)
    return table


def main() -> int:
    benchmarks = find_benchmarks()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Exits with 1 if a target is missed.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(benchmarks)}; all by default")
    names = parser.parse_args().names or list(benchmarks)
    if unknown := [name for name in names if name not in benchmarks]:
        parser.error(f"there is no benchmark {unknown[0]!r}; there are: {', '.join(benchmarks)}")
    rows: list[Row] = []
    try:
        for name in names:
            print(f"Measuring {name}...", end="", file=sys.stderr, flush=True)
            start = time.monotonic()
            rows += measure(benchmarks[name])
            print(f" {time.monotonic() - start:.0f} s", file=sys.stderr)
    finally:  # a failure or Ctrl-C does not lose what was measured
        Console(markup=False, width=None if sys.stdout.isatty() else 140).print(table_of(rows))
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
