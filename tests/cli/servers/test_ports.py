import socket
import subprocess
import sys

from carnet.cli.servers.ports import LOOPBACK, free_port

SAME_ORDER = """
import random
random.seed(1)
from carnet.cli.servers.ports import free_port
print(*(free_port() for _ in range(5)))
"""


def test_processes_that_try_the_same_ports_get_different_ones():
    first, second = (set(subprocess.check_output([sys.executable, "-c", SAME_ORDER]).split()) for _ in range(2))
    assert len(first | second) == 10


def test_a_server_can_listen_on_a_reserved_port():
    with socket.create_server((LOOPBACK, port := free_port())), socket.create_connection((LOOPBACK, port)) as client:
        assert client.getpeername() == (LOOPBACK, port)
