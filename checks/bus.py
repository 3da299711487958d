"""Runs the bus's tests on a current nats-server, once with each form of acknowledgement subjects."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.current_nats import current_nats_server

# The server reads one file, so the flag goes into a copy of the one that it is given: `--config FILE ...`.
WRAPPER = """#!/bin/sh
flagged="$2.flagged"
{{ cat "$2"; echo 'feature_flags {{ js_ack_fc_v2: {second_form} }}'; }} > "$flagged"
shift 2
exec {server} --config "$flagged" "$@"
"""


def main():
    server = current_nats_server()
    version, failed = subprocess.check_output([server, "--version"], text=True).strip(), False
    for second_form in ("false", "true"):
        print(f"{version}, js_ack_fc_v2: {second_form}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            wrapper = Path(folder, "nats-server")
            wrapper.write_text(WRAPPER.format(second_form=second_form, server=shlex.quote(str(server))))
            wrapper.chmod(0o755)
            tests = [sys.executable, "-m", "pytest", "-q", "tests/runtime/bus", *sys.argv[1:]]
            failed |= bool(subprocess.call(tests, env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
