"""Works on far more data than the heap may hold.

The server runs under a hard limit on its data segment, which counts all private memory that it may
write and no mapped file. Every answer is checked against what the records' numbers imply.
"""

import random
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from bare_clients import Document, Row
from stress_tests.clients import Texts, create_keyspace
from stress_tests.server import MIB, Engines, Server, bytes_on_disk, expect_equal

HEAP_LIMIT_BYTES = 1536 * MIB
RECORD_BYTES = 8000
RECORDS_IN_BATCH = 250
POINT_READS = 10_000
SHADES = 1000
# Each record is a group, whose key alone is a fifth of it.
GROUP_KEY_BYTES = RECORD_BYTES // 5
SECONDS_BETWEEN_SAMPLES = 0.05


class Records:
    def __init__(self, count: int, seed: int) -> None:
        self.count = count
        self.chance = random.Random(seed)
        self._texts = Texts(self.chance)

    def connect(self, server: Server) -> None:
        raise NotImplementedError

    def load(self) -> None:
        raise NotImplementedError

    def read(self, key: int) -> object:
        raise NotImplementedError

    def phases(self) -> dict[str, Callable[[], None]]:
        """What follows the point reads."""
        raise NotImplementedError

    def batches(self) -> list[range]:
        keys = range(self.count)
        return [keys[first : first + RECORDS_IN_BATCH] for first in keys[::RECORDS_IN_BATCH]]

    def text(self, key: int) -> str:
        return self._texts.numbered(key, RECORD_BYTES)

    def read_points(self) -> None:
        for key in self.chance.choices(range(self.count), k=min(POINT_READS, self.count)):
            expect_equal(self.read(key), self.text(key), f"record {key}")

    def expect_one_shade(self, keys: list[int]) -> None:
        expect_equal(sorted(keys), list(range(0, self.count, SHADES)), "the keys in the index")


class Documents(Records):
    def connect(self, server: Server) -> None:
        self.mongo = server.mongo()

    def load(self) -> None:
        for keys in self.batches():
            records = [{"_id": key, "shade": key % SHADES, "text": self.text(key)} for key in keys]
            self.mongo.command(insert="records", documents=records)

    def read(self, key: int) -> object:
        return next(self.mongo.read(find="records", filter={"_id": key}))["text"]

    def phases(self) -> dict[str, Callable[[], None]]:
        return {
            "aggregation": self.add_up,
            "index build": self.build_index,
            "sort": self.sort,
            "group": self.group,
            "drop": self.drop,
        }

    def aggregate(self, *stages: Document) -> list[Document]:
        return list(self.mongo.read(aggregate="records", pipeline=stages, cursor={}))

    def add_up(self) -> None:
        sums = {"keys": {"$sum": "$_id"}, "bytes": {"$sum": {"$strLenBytes": "$text"}}}
        expected = {"_id": 0, "keys": sum(range(self.count)), "bytes": self.count * RECORD_BYTES}
        expect_equal(self.aggregate({"$group": {"_id": 0, **sums}}), [expected], "the sums")

    def build_index(self) -> None:
        self.mongo.command(createIndexes="records", indexes=[{"key": {"shade": 1}, "name": "i"}])
        found = self.mongo.read(find="records", filter={"shade": 0}, hint="i")
        self.expect_one_shade([record["_id"] for record in found])

    def sort(self) -> None:
        """The last stage needs the texts, so all of them go through the sort."""
        lengths = {"$project": {"bytes": {"$strLenBytes": "$text"}}}
        found = self.aggregate({"$sort": {"shade": 1, "_id": -1}}, lengths)
        keys = sorted(reversed(range(self.count)), key=lambda key: key % SHADES)
        expected = [{"_id": key, "bytes": RECORD_BYTES} for key in keys]
        expect_equal(list(found), expected, "the sorted records")

    def group(self) -> None:
        key = {"id": "$_id", "start": {"$substrBytes": ["$text", 0, GROUP_KEY_BYTES]}}
        found = self.aggregate({"$group": {"_id": key}}, {"$count": "groups"})
        expect_equal(found, [{"groups": self.count}], "the number of groups")

    def drop(self) -> None:
        self.mongo.command(drop="records")
        expect_equal(list(self.mongo.read(find="records")), [], "the records after a drop")


class Rows(Records):
    """Each batch is a partition."""

    CREATE = "CREATE TABLE large.records (p int, k int, shade int, text text, PRIMARY KEY (p, k))"

    def connect(self, server: Server) -> None:
        self.cql = server.cql()

    def load(self) -> None:
        create_keyspace(self.cql, "large")
        self.cql.execute(self.CREATE)
        insert = self.cql.prepare("INSERT INTO large.records (p, k, shade, text) VALUES (?,?,?,?)")
        for p, keys in enumerate(self.batches()):
            self.cql.execute_batch(insert, [(p, k, k % SHADES, self.text(k)) for k in keys])

    def select(self, selectors: str, rest: str = "") -> list[Row]:
        return list(self.cql.read(f"SELECT {selectors} FROM large.records {rest}"))

    def read(self, key: int) -> object:
        return self.select("text", f"WHERE p = {key // RECORDS_IN_BATCH} AND k = {key}")[0][0]

    def phases(self) -> dict[str, Callable[[], None]]:
        return {
            "aggregation": self.add_up,
            "index build": self.build_index,
            "group": self.group,
            "drop": self.drop,
        }

    def add_up(self) -> None:
        found = self.select("sum(CAST(k AS bigint)), count(text)")
        expect_equal(found, [(sum(range(self.count)), self.count)], "the sums")

    def build_index(self) -> None:
        self.cql.execute("CREATE INDEX ON large.records (shade)")
        self.expect_one_shade([key for (key,) in self.select("k", "WHERE shade = 0")])

    def group(self) -> None:
        expected = [(p, keys[-1], len(keys)) for p, keys in enumerate(self.batches())]
        found = self.select("p, max(k), count(text)", "GROUP BY p")
        expect_equal(sorted(found), expected, "the groups")

    def drop(self) -> None:
        self.cql.execute("DROP TABLE large.records")
        self.cql.execute(self.CREATE)
        expect_equal(self.select("k"), [], "the rows after a drop")


def measure(server: Server, phase: str, work: Callable[[], None]) -> None:
    began = time.monotonic()
    most_heap = 0
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(work)
        while not job.done():
            wait([job], SECONDS_BETWEEN_SAMPLES)
            most_heap = max(most_heap, server.heap_bytes())
        job.result()
    seconds = time.monotonic() - began
    disk = bytes_on_disk(Path(server.addresses["folder"])) / 1e9
    print(f"  {phase:12}{seconds:7.1f} s {most_heap // MIB:6} MiB of heap {disk:6.1f} GB on disk")


def exercise(folder: Path, engines: Engines, records: Records) -> None:
    def serve() -> Server:
        launcher = ["prlimit", f"--data={HEAP_LIMIT_BYTES}"]
        return Server("--dir", folder, *engines.arguments(), launcher=launcher).wait_until_ready()

    with serve() as server:
        records.connect(server)
        measure(server, "load", records.load)
    began = time.monotonic()
    with serve() as server:
        print(f"  {'reopen':12}{time.monotonic() - began:7.1f} s, after a kill")
        records.connect(server)
        for phase, work in {"point reads": records.read_points, **records.phases()}.items():
            measure(server, phase, work)
    shutil.rmtree(folder)


def run(folder: Path, all_engines: list[Engines], seed: int, gigabytes: float) -> None:
    count = int(gigabytes * 1e9 / RECORD_BYTES)
    for engines in all_engines:
        for layer, engine in (Documents, engines.documents), (Rows, engines.columns):
            print(f"{layer.__name__} on {engine}: {count} records of {RECORD_BYTES} bytes")
            exercise(folder / "data", engines, layer(count, seed))
