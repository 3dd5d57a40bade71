"""What was acknowledged is still there after a full disk."""

import itertools
import resource
from contextlib import closing

import pymongo
import pytest

from cql_sessions import cluster_at
from gemel_server import GemelServer, on_engine
from waiting import eventually


def payload(key):
    return f"{key:08}" * (1 + key % 300)


class Documents:
    def __init__(self, server):
        self.client = pymongo.MongoClient(server.mongo_uri, serverSelectionTimeoutMS=1000)
        self.log = self.client.crash.log
        eventually(lambda: self.client.nodes)

    def create(self):
        self.log.create_index("twin", unique=True)

    def write(self, key):
        self.log.insert_one({"_id": key, "twin": key, "payload": payload(key)})

    def read_all(self):
        found = {entry["_id"]: entry["payload"] for entry in self.log.find()}
        indexed = [entry["twin"] for entry in self.log.find({"twin": {"$gte": 0}}).sort("twin")]
        assert indexed == sorted(found)
        return found

    def close(self):
        self.client.close()


class Rows:
    def __init__(self, server):
        self.cluster = cluster_at(server.cql_port)
        self.session = self.cluster.connect()

    def create(self):
        self.session.execute(
            "CREATE KEYSPACE IF NOT EXISTS crash "
            "WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
        )
        self.session.execute(
            "CREATE TABLE IF NOT EXISTS crash.log (p int, k int, payload text, PRIMARY KEY (p, k))"
        )

    def write(self, key):
        self.session.execute(
            "INSERT INTO crash.log (p, k, payload) VALUES (%s, %s, %s)",
            (key % 7, key, payload(key)),
        )

    def read_all(self):
        return dict(self.session.execute("SELECT k, payload FROM crash.log"))

    def close(self):
        self.cluster.shutdown()


def write_until_refused(database, keys, acknowledged):
    for key in itertools.islice(keys, 100_000):
        try:
            database.write(key)
        except Exception as error:
            return error
        acknowledged.append(key)
    return None


def assert_holds(database, acknowledged):
    found = database.read_all()
    assert set(acknowledged) <= set(found)
    assert all(value == payload(key) for key, value in found.items())


@pytest.mark.parametrize("engine", ["lmdb", "rocksdb"])
@pytest.mark.parametrize("connect", [Documents, Rows])
def test_a_write_that_does_not_fit_is_refused_and_the_rest_stay(tmp_path, engine, connect):
    acknowledged = []
    with (
        GemelServer("--dir", tmp_path, *on_engine(engine)) as server,
        closing(connect(server)) as database,
    ):
        database.create()
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
        error = write_until_refused(database, itertools.count(), acknowledged)
        assert "LMDB" in str(error) or "RocksDB" in str(error)
        assert_holds(database, acknowledged)

    with GemelServer("--dir", tmp_path) as server, closing(connect(server)) as database:
        assert_holds(database, acknowledged)
        database.write(10**7)
