"""Runs a real replica set of three members on loopback until it is sent SIGTERM or SIGINT.

    replica_set.py FOLDER_OF_PROGRAMS DATA_FOLDER

It prints the set's URI once there is a primary. Tests import the class, to stop and start members.
"""

import signal
import subprocess
import sys
from pathlib import Path
from typing import Self

from ports import free_port
from pymongo import MongoClient
from sharded_cluster import connect

NAME = "rs0"


class RealReplicaSet:
    """It has MongoDB's default settings. A member is named by its port."""

    def __init__(self, programs: Path, data: Path) -> None:
        self.programs = programs
        self.data = data
        self.ports = [free_port() for _ in range(3)]
        self.hosts = [f"127.0.0.1:{port}" for port in self.ports]
        self.uri = f"mongodb://{','.join(self.hosts)}/?replicaSet={NAME}"
        self.processes: dict[int, subprocess.Popen[bytes]] = {}

    def start(self, port: int) -> None:
        folder = self.data / str(port)
        folder.mkdir(parents=True, exist_ok=True)
        command = [str(self.programs / "mongod"), "--bind_ip", "127.0.0.1", "--port", str(port)]
        command += ["--replSet", NAME, "--dbpath", str(folder), "--nounixsocket"]
        command += ["--logpath", f"{folder}.log", "--logappend"]
        self.processes[port] = subprocess.Popen(command)

    def crash(self, port: int) -> None:
        process = self.processes.pop(port)
        process.kill()
        process.wait()

    def advance(self, seconds: int) -> None:
        """A real clock cannot be turned, so whoever needs a primary waits for one."""

    def __enter__(self) -> Self:
        try:
            for port in self.ports:
                self.start(port)
            for port in self.ports:
                connect(port).close()
            members = [{"_id": number, "host": host} for number, host in enumerate(self.hosts)]
            with connect(self.ports[0]) as first:
                first.admin.command("replSetInitiate", {"_id": NAME, "members": members})
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for port in list(self.processes):
            self.crash(port)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with RealReplicaSet(Path(sys.argv[1]), Path(sys.argv[2])) as running:
        client: MongoClient[dict[str, object]]
        with MongoClient(running.uri) as client:
            client.admin.command("ping")
        print(running.uri, flush=True)
        signal.pause()
