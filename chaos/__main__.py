"""`make chaos`: tenants work while faults strike two replicas of every service, and then a checker reads it all."""

import argparse
import logging
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import uvloop

from chaos.check.checker import Violation, violations
from chaos.check.history import History
from chaos.check.plants import EXPECTED, missed
from chaos.faults import KINDS
from chaos.run import Plan, run
from chaos.system.disks import enter_mount_namespace
from chaos.system.fleet import Stores
from tests.support.current_nats import current_nats_server

SHOWN = 6


def _plan() -> Plan:
    parser = argparse.ArgumentParser(prog="python -m chaos", description="Exits with 1 if anything is amiss.")
    add = parser.add_argument
    add("--seed", type=int, default=1, help="it fixes the faults and their order")
    add("--faults", type=int, default=300)
    add("--kinds", nargs="+", choices=KINDS, default=list(KINDS), help="strike only with these")
    add("--embedded-words", action="store_true", help="an index of words in each replica's folder, and no OpenSearch")
    add("--erasures-in-nats", action="store_true", help="keep the erasure log in JetStream, and not in a folder")
    add("--plant", nargs="*", choices=EXPECTED, help="break these promises, or all, and pass only if each is reported")
    options = parser.parse_args()
    plants = [*EXPECTED] if options.plant == [] else options.plant or []
    if "unindexed" in plants and options.embedded_words:
        parser.error("the plant `unindexed` needs OpenSearch, so leave out --embedded-words")
    stores = Stores(options.embedded_words, options.erasures_in_nats)
    return Plan(options.seed, options.faults, options.kinds, stores, plants)


def _summarize(history: History) -> None:
    kinds = ", ".join(f"{count} {kind}" for kind, count in history.faults.most_common())
    print(f"\nFaults: {history.faults.total()} ({kinds})")
    for name, count in history.counts().items():
        print(f"{name}: {count:,}")
    print(f"Slowest recovery: {max(history.recoveries, default=0):.1f} s")
    longest = defaultdict[str, float](float)
    for link, end, seconds in history.silences:
        place = f"{link.rpartition(' ')[2]}'s {end}"
        longest[place] = max(longest[place], seconds)
    for place, seconds in sorted(longest.items()):
        print(f"Longest that {place} kept a silent connection: {seconds:.0f} s")


def _show(found: list[Violation]) -> None:
    for kind in dict.fromkeys(each.kind for each in found):
        alike = [each for each in found if each.kind == kind]
        print(*alike[:SHOWN], *([f"{kind}: and {len(alike) - SHOWN} more"] if alike[SHOWN:] else []), sep="\n")


def main() -> int:
    plan = _plan()
    enter_mount_namespace()
    os.environ["PATH"] = f"{current_nats_server().parent}:{os.environ['PATH']}"
    logging.getLogger("carnet").setLevel(logging.ERROR)  # each restart would be a warning
    folder, began = Path(tempfile.mkdtemp(prefix="carnet-chaos-")), time.monotonic()
    print(f"Seed {plan.seed}. Logs are in {folder}, and are kept if it fails.", flush=True)
    _summarize(history := uvloop.run(run(folder, plan)))
    print(f"Seed {plan.seed} took {(time.monotonic() - began) / 60:.1f} minutes.\n")
    _show(found := list(violations(history)))
    if unreported := missed(plan.plants, found):
        print(f"FAILED. Planted and not reported: {'; '.join(unreported)}.")
    elif found and not plan.plants:
        print(f"FAILED, with {len(found)} violations.")
    else:
        print(f"Passed: {len(plan.plants)} planted, and each was reported." if plan.plants else "Passed.")
        shutil.rmtree(folder)
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
