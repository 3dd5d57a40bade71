"""Runs a real sharded MongoDB on loopback until it is sent SIGTERM or SIGINT.

    sharded_cluster.py FOLDER_OF_PROGRAMS DATA_FOLDER

It has a router, a config server and two shards, each a replica set of one member. It prints its URI
once both shards have been added.
"""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ports import free_port, is_listening
from pymongo import MongoClient

SHARDS = ("shard1", "shard2")
PATIENCE_SECONDS = 120
POLL_SECONDS = 0.005


def wait_until(is_true: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_true():
        if time.monotonic() > deadline:
            sys.exit(f"Timed out waiting for {what}")
        time.sleep(POLL_SECONDS)


def connect(port: int) -> MongoClient[dict[str, Any]]:
    """A driver that finds nobody listening waits half a second, so this looks first."""
    wait_until(lambda: is_listening(port), f"port {port}")
    return MongoClient("127.0.0.1", port, directConnection=True)


def initiate(name: str, port: int) -> None:
    with connect(port) as client:
        members = [{"_id": 0, "host": f"127.0.0.1:{port}"}]
        client.admin.command("replSetInitiate", {"_id": name, "members": members})
        wait_until(lambda: client.admin.command("hello")["isWritablePrimary"], name)


@contextmanager
def sharded_cluster(programs: Path, data: Path) -> Iterator[str]:
    router_port = free_port()
    ports = {name: free_port() for name in ("config", *SHARDS)}
    with ExitStack() as running:

        def start(program: str, name: str, port: int, *options: str | Path) -> None:
            command = [programs / program, "--bind_ip", "127.0.0.1", "--port", str(port), *options]
            command += ["--nounixsocket", "--logpath", data / f"{name}.log"]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            running.callback(running.enter_context(process).kill)

        for name, port in ports.items():
            (data / name).mkdir(parents=True)
            role = "--configsvr" if name == "config" else "--shardsvr"
            start("mongod", name, port, role, "--replSet", name, "--dbpath", data / name)
        with ThreadPoolExecutor() as pool:
            list(pool.map(initiate, ports.keys(), ports.values()))
        start("mongos", "router", router_port, "--configdb", f"config/127.0.0.1:{ports['config']}")
        with connect(router_port) as router:
            for name in SHARDS:
                router.admin.command("addShard", f"{name}/127.0.0.1:{ports[name]}")
        yield f"mongodb://127.0.0.1:{router_port}"


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with sharded_cluster(Path(sys.argv[1]), Path(sys.argv[2])) as uri:
        print(uri, flush=True)
        signal.pause()
