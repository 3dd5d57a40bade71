"""The load of a long run: the live data stays the same size, but nothing else repeats.

Keys, names, sessions, scripts and statements are ever new, and clients leave things open. So
whatever the server forgets to let go of piles up.
"""

import random
from contextlib import closing

from bare_clients import PATIENCE_SECONDS, Connection, Cql, Mongo
from stress_tests.clients import Texts, Transaction, create_keyspace, new_session
from stress_tests.server import Server, expect_equal

RECORD_BYTES = 8000
RECORDS_IN_GROUP = 25
GROUPS_IN_BEAT = 4
LIVE_GROUPS = 120
POINT_REQUESTS_IN_BEAT = 8
BEATS_BETWEEN_SCANS = 15
# A worker collects its garbage after some hundreds of scripts. A third must see that many times.
SCRIPTS_IN_BEAT = 8
# With these the 16 MiB that a server keeps of prepared statements are full in five minutes.
STATEMENTS_IN_BEAT, STATEMENT_BYTES = 8, 7000


class Load:
    """One protocol's share. Records come in numbered groups, and a new group ends the oldest."""

    service: str

    def __init__(self, server: Server, chance: random.Random) -> None:
        self.server = server
        self.chance = chance
        self.texts = Texts(chance)
        self.groups = range(0)

    def beat(self, number: int) -> None:
        for _ in range(GROUPS_IN_BEAT):
            self.insert_group(self.groups.stop)
            self.groups = range(self.groups.start, self.groups.stop + 1)
            if len(self.groups) > LIVE_GROUPS:
                self.delete_group(self.groups.start)
                self.groups = self.groups[1:]
        for _ in range(POINT_REQUESTS_IN_BEAT):
            self.update(self.any_key(), number)
            key = self.any_key()
            expect_equal(self.read(key), self.text(key), f"{self.service}, record {key}")
        if number % BEATS_BETWEEN_SCANS == 0:
            live = len(self.groups) * RECORDS_IN_GROUP
            expect_equal(self.count_by_scanning(), live, f"{self.service}, the number of records")
        self.do_the_rest(number)
        with closing(Connection(self.server.port(self.service))) as visitor:
            visitor.send(self.half_a_request())

    def keys_of(self, group: int) -> range:
        return range(group * RECORDS_IN_GROUP, (group + 1) * RECORDS_IN_GROUP)

    def any_key(self) -> int:
        return self.chance.choice(self.keys_of(self.chance.choice(self.groups)))

    def text(self, key: int) -> str:
        return self.texts.numbered(key, RECORD_BYTES)

    def insert_group(self, group: int) -> None:
        raise NotImplementedError

    def delete_group(self, group: int) -> None:
        raise NotImplementedError

    def update(self, key: int, revision: int) -> None:
        raise NotImplementedError

    def read(self, key: int) -> object:
        raise NotImplementedError

    def count_by_scanning(self) -> object:
        raise NotImplementedError

    def do_the_rest(self, number: int) -> None:
        raise NotImplementedError

    def half_a_request(self) -> bytes:
        raise NotImplementedError


class DocumentLoad(Load):
    service = "documents"

    def __init__(self, server: Server, chance: random.Random) -> None:
        super().__init__(server, chance)
        self.mongo = server.mongo()
        indexes = [{"key": {field: 1}, "name": field} for field in ("group", "revision")]
        self.mongo.command(createIndexes="records", indexes=indexes)
        expiry = {"key": {"at": 1}, "name": "expiry", "expireAfterSeconds": 60}
        self.mongo.command(createIndexes="brief", indexes=[expiry])
        self.mongo.command(create="capped", capped=True, size=1 << 20)
        self.stream = self.watch(self.mongo)

    def insert_group(self, group: int) -> None:
        records = [
            {"_id": key, "group": group, "text": self.text(key)} for key in self.keys_of(group)
        ]
        self.mongo.command(insert="records", documents=records, **new_session(self.chance))

    def delete_group(self, group: int) -> None:
        self.mongo.command(delete="records", deletes=[{"q": {"group": group}, "limit": 0}])

    def update(self, key: int, revision: int) -> None:
        change = {"q": {"_id": key}, "u": {"$set": {"revision": revision}}}
        self.mongo.command(update="records", updates=[change], **new_session(self.chance))

    def read(self, key: int) -> object:
        return next(self.mongo.read(find="records", filter={"_id": key}))["text"]

    def count_by_scanning(self) -> object:
        pipeline = [{"$match": {"text": {"$type": "string"}}}, {"$count": "n"}]
        return next(self.mongo.read(aggregate="records", pipeline=pipeline, cursor={}))["n"]

    def do_the_rest(self, number: int) -> None:
        self.transact(number)
        self.mongo.command(insert="capped", documents=[{"text": self.text(number)}])
        with closing(Mongo(self.server.port(self.service))) as visitor:
            visitor.command(hello=1)
            for place in range(SCRIPTS_IN_BEAT):
                self.query(visitor, number * SCRIPTS_IN_BEAT + place)
            self.watch(visitor)
            visitor.command(find="records", batchSize=1, lsid=new_session(self.chance)["lsid"])
            visitor.command(find="capped", tailable=True, batchSize=1)
        index = {"key": {"text": "hashed"}, "name": f"index{number}"}
        self.mongo.command(insert=f"passing{number}", documents=[{"text": self.text(number)}])
        self.mongo.command(createIndexes=f"passing{number}", indexes=[index])
        self.mongo.command(drop=f"passing{number}")

    def transact(self, number: int) -> None:
        """Three transactions write what soon expires. One commits, one aborts, one is left open."""
        committed, aborted, _ = transactions = [Transaction(self.mongo, self.chance) for _ in "abc"]
        for place, transaction in enumerate(transactions):
            change = {"$currentDate": {"at": True}, "$set": {"text": self.text(number)}}
            upsert = {"q": {"_id": f"{number}.{place}"}, "u": change, "upsert": True}
            transaction.command(update="brief", updates=[upsert])
        committed.commit()
        aborted.abort()
        patience = PATIENCE_SECONDS * 1000
        more = self.mongo.command(getMore=self.stream, collection="brief", maxTimeMS=patience)
        inserted = [event["documentKey"]["_id"] for event in more["cursor"]["nextBatch"]]
        expect_equal(inserted, [f"{number}.0"], "the change stream's events")

    def watch(self, mongo: Mongo) -> object:
        pipeline = [{"$changeStream": {}}, {"$match": {"operationType": "insert"}}]
        return mongo.command(aggregate="brief", pipeline=pipeline, cursor={})["cursor"]["id"]

    def query(self, mongo: Mongo, number: int) -> None:
        """Each has a shape, a regular expression and a script that were never seen before."""
        group = self.chance.choice(self.groups)
        conditions = {
            "group": group,
            "revision": {"$ne": -1},
            f"field{number}": {"$not": {"$regex": f"^{number}"}},
            "$where": f"this._id == {self.keys_of(group).start}",
        }
        found = mongo.read(find="records", filter=conditions, projection={"group": 1})
        expect_equal([record["group"] for record in found], [group], "a script's matches")

    def half_a_request(self) -> bytes:
        return self.mongo.frame({"find": "records", "comment": self.text(0)})[: RECORD_BYTES // 2]


class RowLoad(Load):
    service = "columns"
    INSERT = "INSERT INTO soak.records (bucket, id, text) VALUES (?, ?, ?)"

    def __init__(self, server: Server, chance: random.Random) -> None:
        super().__init__(server, chance)
        self.cql = server.cql()
        create_keyspace(self.cql, "soak")
        grace = "gc_grace_seconds = 60"
        for statement in (
            "CREATE TABLE soak.records (bucket int, id int, revision int, text text, "
            f"PRIMARY KEY (bucket, id)) WITH {grace}",
            "CREATE INDEX ON soak.records (revision)",
            "CREATE MATERIALIZED VIEW soak.by_id AS SELECT id, bucket, revision FROM soak.records "
            f"WHERE id IS NOT NULL AND bucket IS NOT NULL PRIMARY KEY (id, bucket) WITH {grace}",
            "CREATE TABLE soak.brief (id int PRIMARY KEY, text text) "
            f"WITH default_time_to_live = 60 AND {grace}",
            "CREATE TABLE soak.counts (id int PRIMARY KEY, n counter)",
        ):
            self.cql.execute(statement)

    def insert_group(self, group: int) -> None:
        rows = [(group, key, self.text(key)) for key in self.keys_of(group)]
        self.cql.execute_batch(self.cql.prepare(self.INSERT), rows)

    def delete_group(self, group: int) -> None:
        self.cql.execute(f"DELETE FROM soak.records WHERE bucket = {group}")

    def where(self, key: int) -> str:
        return f"WHERE bucket = {key // RECORDS_IN_GROUP} AND id = {key}"

    def update(self, key: int, revision: int) -> None:
        self.cql.execute(f"UPDATE soak.records SET revision = {revision} {self.where(key)}")

    def read(self, key: int) -> object:
        return next(self.cql.read(f"SELECT text FROM soak.records {self.where(key)}"))[0]

    def count_by_scanning(self) -> object:
        return next(self.cql.read("SELECT count(*) FROM soak.records"))[0]

    def do_the_rest(self, number: int) -> None:
        for statement in (
            f"INSERT INTO soak.brief (id, text) VALUES ({number}, '{self.text(number)}') "
            "IF NOT EXISTS",
            "UPDATE soak.counts SET n = n + 1 WHERE id = 0",
            f"SELECT id FROM soak.records WHERE revision = {number}",
            f"CREATE TABLE soak.passing{number} (id int PRIMARY KEY, text text)",
            f"INSERT INTO soak.passing{number} (id, text) VALUES (0, '{self.text(number)}')",
            f"CREATE INDEX ON soak.passing{number} (text)",
            f"DROP TABLE soak.passing{number}",
        ):
            self.cql.execute(statement)
        with closing(Cql(self.server.port(self.service))) as visitor:
            next(visitor.read("SELECT id FROM soak.by_id", rows_in_page=2))
            for place in range(STATEMENTS_IN_BEAT):
                text = f"{number}.{place}".ljust(STATEMENT_BYTES)
                visitor.prepare(f"UPDATE soak.brief SET text = '{text}' WHERE id = ?")

    def half_a_request(self) -> bytes:
        return self.cql.frame(self.text(0))[: RECORD_BYTES // 2]


class HbaseLoad(Load):
    service = "hbase"

    def __init__(self, server: Server, chance: random.Random) -> None:
        super().__init__(server, chance)
        self.hbase = server.hbase()
        self.hbase.create_table(
            "records", {"f": {"max_versions": 1}, "brief": {"time_to_live": 60}}
        )
        self.table = self.hbase.table("records")

    def insert_group(self, group: int) -> None:
        with self.table.batch() as batch:
            for key in self.keys_of(group):
                batch.put(str(key), {"f:text": self.text(key)})

    def delete_group(self, group: int) -> None:
        with self.table.batch() as batch:
            for key in self.keys_of(group):
                batch.delete(str(key), ["f", "brief"])

    def update(self, key: int, revision: int) -> None:
        self.table.put(str(key), {"brief:revision": str(revision)})

    def read(self, key: int) -> object:
        return self.table.row(str(key))[b"f:text"].decode()

    def count_by_scanning(self) -> object:
        return sum(1 for _ in self.table.scan(columns=["f"], filter="KeyOnlyFilter()"))

    def do_the_rest(self, number: int) -> None:
        self.hbase.client.scannerOpen(b"records", b"", [], {})
        self.hbase.create_table(f"passing{number}", {"f": {}})
        self.hbase.table(f"passing{number}").counter_inc("row", "f:n")
        self.hbase.delete_table(f"passing{number}", disable=True)

    def half_a_request(self) -> bytes:
        return b"\x80\x01\x00\x01\x00\x00\x00\x09mutate"
