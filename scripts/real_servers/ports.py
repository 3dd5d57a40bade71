"""Finds loopback ports for servers that must be told theirs before they start.

    ports.py COUNT

A port that the system picked could go to somebody else before its server has bound it. So these lie
below the range that Linux picks from, and a process hands out each only once.
"""

import os
import socket
import sys

LOWEST, FIRST_PICKED_BY_LINUX = 10_000, 32_768
# Processes that run side by side start far apart.
PORTS_FOR_A_PROCESS = 100
SHARES = (FIRST_PICKED_BY_LINUX - LOWEST) // PORTS_FOR_A_PROCESS - 1

unused = iter(range(LOWEST + os.getpid() % SHARES * PORTS_FOR_A_PROCESS, FIRST_PICKED_BY_LINUX))


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def free_ports(count: int) -> list[int]:
    """They follow one another."""
    while True:
        ports = [next(unused) for _ in range(count)]
        if all(map(is_free, ports)):
            return ports


def free_port() -> int:
    return free_ports(1)[0]


def is_listening(port: int, address: str = "127.0.0.1") -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


if __name__ == "__main__":
    print(*free_ports(int(sys.argv[1])))
