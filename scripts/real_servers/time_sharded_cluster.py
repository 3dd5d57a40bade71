"""Times how soon a cluster of two shards takes its first write.

    time_sharded_cluster.py ROUNDS GEMEL_PROGRAM FOLDER_OF_MONGODB_PROGRAMS...

Each has a router, a config server and two shards of one member. All keep their data on disk and
sync it, and the write is PyMongo's.
"""

import time
from pathlib import Path
from typing import Any

from pymongo import MongoClient
from sharded_cluster import SHARDS, sharded_cluster
from timing import compare, gemel_serve


def time_write(uri: str, started: float) -> list[float]:
    with MongoClient[dict[str, Any]](uri) as client:
        client.shop.orders.insert_one({})
        return [time.perf_counter() - started]


def on_gemel(program: Path, data: Path) -> list[float]:
    started = time.perf_counter()
    with gemel_serve(program, data, "--shards", str(len(SHARDS))) as places:
        return time_write(places["documents"], started)


def on_mongodb(programs: Path, data: Path) -> list[float]:
    started = time.perf_counter()
    with sharded_cluster(programs, data) as uri:
        return time_write(uri, started)


if __name__ == "__main__":
    compare(["Start to first write"], on_gemel, on_mongodb)
