"""Times how soon a replica set of three takes a write: after a start, and after its primary dies.

    time_replica_set.py ROUNDS GEMEL_PROGRAM FOLDER_OF_MONGODB_PROGRAMS...

Both keep their data on disk and sync it, and PyMongo asks for a majority. Gemel's clock is advanced
past the election time-out, which is what a test would do.
"""

import time
import urllib.request
from pathlib import Path
from typing import Any

from pymongo import MongoClient
from replica_set import RealReplicaSet
from sharded_cluster import wait_until
from timing import compare, gemel_serve

PAST_ELECTION_SECONDS = 12
MEMBERS = 3


class GemelReplicaSet:
    def __init__(self, places: dict[str, str]) -> None:
        self.uri = places["documents"]
        self.control = places["control"]

    def post(self, path: str) -> None:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{self.control}/{path}", data=b"", timeout=60).close()

    def crash(self, port: int) -> None:
        self.post(f"crash/127.0.0.1:{port}")

    def advance(self, seconds: int) -> None:
        self.post(f"advance/{seconds}s")


def time_writes(members: GemelReplicaSet | RealReplicaSet, started: float) -> list[float]:
    with MongoClient[dict[str, Any]](members.uri) as client:
        client.shop.orders.insert_one({})
        first_write = time.perf_counter() - started

        wait_until(lambda: len(client.secondaries) == MEMBERS - 1, "the secondaries")
        assert client.primary is not None
        crashed = time.perf_counter()
        members.crash(client.primary[1])
        members.advance(PAST_ELECTION_SECONDS)
        client.shop.orders.insert_one({})
        return [first_write, time.perf_counter() - crashed]


def on_gemel(program: Path, data: Path) -> list[float]:
    started = time.perf_counter()
    options = ["--replica-set", str(MEMBERS), "--allow-test-controls"]
    with gemel_serve(program, data, *options) as places:
        return time_writes(GemelReplicaSet(places), started)


def on_mongodb(programs: Path, data: Path) -> list[float]:
    started = time.perf_counter()
    with RealReplicaSet(programs, data) as members:
        return time_writes(members, started)


if __name__ == "__main__":
    compare(["Start to first write", "Crash to next write"], on_gemel, on_mongodb)
